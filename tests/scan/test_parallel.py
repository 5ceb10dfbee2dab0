import contextlib
import io
import json
import os
import subprocess
import sys
import time

import pytest
from rich.console import Console

from tests.transcripts.writers import HEALTHY, STUCK, step_log
from unspin.scan import display, parallel


def write_logs(folder, count, repeats=1):
    for n in range(count):
        (folder / f"{n:03}.jsonl").write_text(step_log((STUCK if n % 3 else HEALTHY) * repeats, f"r{n}"))
    (folder / "050.jsonl").write_text(step_log(STUCK, "torn") + "junk\n")


def test_several_cores_give_the_output_of_one(scan, logs, monkeypatch):
    monkeypatch.setattr(parallel, "_BUNDLE_FILES", 3)
    monkeypatch.setattr(parallel, "_ROUND", 2)
    write_logs(logs, 30)
    one, two = (scan("--json", "--steps", "--jobs", jobs, "logs") for jobs in (1, 2))
    assert len(one.runs) == 33
    assert (two.out, two.err) == (one.out, one.err)


def test_no_worker_outlives_a_scan_that_is_killed(logs):
    write_logs(logs, 60)
    command = [sys.executable, "-m", "unspin", "scan", "--json", "--jobs", "2", logs, "-"]
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE) | {"stdout": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as scanning:
        assert b"050.jsonl" in scanning.stderr.readline()
        scanning.kill()
        scanning.communicate(timeout=60)  # The pipes stay open for as long as a worker lives.


def test_the_progress_bar_appears_only_once_a_scan_is_long(monkeypatch):
    def drawn():
        screen = io.StringIO()
        with display.progress_bar(200, Console(file=screen, force_terminal=True, _environ={})) as show:
            show(100)
        return screen.getvalue()

    monkeypatch.setattr(display, "_BAR_AFTER_SECONDS", 3600)
    assert drawn() == ""
    monkeypatch.setattr(display, "_BAR_AFTER_SECONDS", 0)
    assert "50%" in drawn()


def test_a_cluster_without_dask_names_the_extra(scan, logs, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = scan("--cluster", "tcp://127.0.0.1:8786", logs)
    assert done.code == 2
    assert "unspin[dask]" in done.err


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@pytest.fixture
def dask_cluster(tmp_path):
    """A real scheduler and two worker processes, which work in another folder than the scan."""
    distributed = pytest.importorskip("distributed")
    card = tmp_path / "scheduler.json"
    with contextlib.ExitStack() as stack:

        def start(role, *arguments):
            common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", role, *common, "--scheduler-file", card, *arguments]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = {name: start("worker", "--no-nanny", "--nthreads", "1", "--name", name) for name in "ab"}
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        client = stack.enter_context(distributed.Client(json.loads(card.read_text())["address"], timeout=60))
        client.wait_for_workers(2, timeout=120)
        yield client, scheduler, workers


def workers_with_files(client):
    names = {address: about["name"] for address, about in client.scheduler_info()["workers"].items()}
    return [names[address] for address, tasks in client.processing().items() if "scan_bundle" in str(tasks)]


@pytest.mark.slow
def test_a_dask_cluster_gives_the_local_output_even_if_a_worker_is_killed(
    dask_cluster, unspin, logs, project
):
    client, _, workers = dask_cluster
    write_logs(logs, 60, repeats=30)
    arguments = ["scan", "--json", "--steps", "logs"]
    local = unspin(*arguments, "--html", "page.html", timeout=600)
    page = (project / "page.html").read_text()
    arguments += ["--cluster", client.scheduler.address]

    whole = unspin(*arguments, "--html", "page.html", timeout=600)
    assert (whole.returncode, whole.stdout, whole.stderr) == (0, local.stdout, local.stderr)
    assert (project / "page.html").read_text() == page

    with open(project / "out", "w") as out:
        scanning = subprocess.Popen([sys.executable, "-m", "unspin", *arguments], cwd=project, stdout=out)
        victim, *_ = wait_for(lambda: workers_with_files(client))
        workers[victim].kill()
        assert scanning.wait(600) == 0
    assert (project / "out").read_text() == local.stdout
    assert len(client.nthreads()) == 1


@pytest.mark.slow
def test_a_scheduler_that_goes_away_or_never_answers_is_a_clear_error(dask_cluster, scan, logs, monkeypatch):
    client, scheduler, _ = dask_cluster
    address = client.scheduler.address
    write_logs(logs, 60, repeats=30)
    command = [sys.executable, "-m", "unspin", "scan", "--cluster", address, os.fspath(logs)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scanning:
        wait_for(lambda: workers_with_files(client))
        client.close()
        scheduler.kill()
        errors = scanning.communicate(timeout=300)[1]
    assert (scanning.returncode, "Traceback" in errors) == (78, False), errors
    assert "the scheduler went away" in errors

    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 1)
    done = scan("--cluster", address, logs)
    assert done.code == 78
    assert "no Dask scheduler answered" in done.err
