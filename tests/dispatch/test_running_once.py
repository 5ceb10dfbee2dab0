"""Nothing runs twice unnoticed, and nothing runs on for ever."""

import subprocess
import sys

import pytest

from tests.dispatch.plans import job, started
from tests.process.waiting import is_alive, pid_in

UNSPIN = f"{sys.executable} -m unspin"


def test_a_second_dispatch_of_a_running_plan_is_refused(dispatch, project):
    done = dispatch(job("only", "unspin dispatch plan.toml 2>&1; echo $? > second"))
    assert (done.code, started(project), (project / "second").read_text()) == (0, ["only"], "2\n")


def test_a_fresh_start_of_a_halted_plan_first_names_the_jobs_that_run_again(dispatch):
    first = dispatch(job("paid", "echo ok", timeout=60), job("broken", "false", timeout=60))
    opening = dispatch().told.splitlines()[0]
    assert "will run again: paid." in opening
    assert f"--resume {first.result['id']}" in opening
    assert "run again" not in first.told


def test_a_job_without_a_timeout_is_named(dispatch):
    told = dispatch(job("bounded", "echo ok", timeout=60), job("endless", "echo ok")).told
    assert "no timeout, so one that hangs is never ended: endless\n" in told


def test_a_job_whose_keeper_is_killed_keeps_its_timeout(dispatch, project):
    line = "[ -e pid ] && echo again && exit; sleep 600 & echo $! > pid; sleep 0.2; kill -9 $PPID; wait"
    done = dispatch(job("orphan", line, timeout=2))
    assert "ran past its timeout" in done.result["jobs"][0]["note"]
    assert not is_alive(pid_in(project / "pid"))


@pytest.fixture
def on_small_disk(project):
    """Runs a script in the project, with `.agentic` and the temp folder on a disk of 2 MiB of their own."""

    def run(script):
        setup = "mkdir -p .agentic; mount -t tmpfs -o size=2m none .agentic || exit 99; TMPDIR=$PWD/.agentic"
        command = ["unshare", "-rm", "sh", "-c", f"{setup}; export TMPDIR; {script}"]
        return subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=120)

    if sys.platform != "linux" or run("true").returncode:
        pytest.skip("needs a mount namespace, for a disk that can fill up")
    return run


def fill_disk_and_resume(on_small_disk, project, answer, *resumes):
    fill = "[ -e full ] || cat /dev/zero > .agentic/filler; touch full"
    jobs = job("paid", f"{fill}; {answer}"), job("next", "wc -c", needs=["paid"])
    (project / "plan.toml").write_text("\n".join(jobs))
    first = f"{UNSPIN} dispatch plan.toml --notify 'cat > notified'; echo $? > codes; rm .agentic/filler"
    rest = [f"{before}; {UNSPIN} dispatch plan.toml --resume; echo $? >> codes" for before in resumes]
    told = on_small_disk("; ".join([first, *rest])).stderr
    return (project / "codes").read_text().split(), told


def test_on_a_full_disk_the_person_is_notified_and_a_finished_job_is_not_repeated(on_small_disk, project):
    codes, told = fill_disk_and_resume(on_small_disk, project, "head -c 200000 /dev/zero | tr '\\0' x", ":")
    assert (codes, started(project)) == (["78", "0"], ["paid", "next"]), told
    assert "No space left" in (project / "notified").read_text()
    assert "--resume" in (project / "notified").read_text()


@pytest.mark.parametrize(
    ("answer", "runs"),
    [
        (":", ["paid", "paid", "next"]),
        ("for d in .agentic/*/*/deliveries; do echo ok > $d/paid; done", ["paid", "next"]),
    ],
)
def test_a_job_that_exited_0_and_lost_its_output_waits_for_a_person(on_small_disk, project, answer, runs):
    flood = "[ -e big ] && echo ok || head -c 900000 /dev/zero; touch big"
    codes, told = fill_disk_and_resume(on_small_disk, project, flood, ":", ":", answer)
    assert "exited 0, but its output was lost" in told
    assert (codes[-1], started(project)) == ("0", runs), told
