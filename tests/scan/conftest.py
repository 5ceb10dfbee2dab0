import json

import pytest

from tests.scan.chromium import chromium, chromium_path
from tests.transcripts.writers import HEALTHY, STUCK, step_log
from unspin.cli.app import main


@pytest.fixture
def scan(project, capsys, monkeypatch):
    """Runs `unspin scan` in this process, which is much quicker than starting one."""
    monkeypatch.chdir(project)

    class Scan:
        def __init__(self, *arguments):
            try:
                self.code = main(["scan", *map(str, arguments)])
            except SystemExit as end:
                self.code = end.code
            self.out, self.err = capsys.readouterr()

        @property
        def runs(self):
            return {run["run"]: run for run in map(json.loads, self.out.splitlines())}

    return Scan


@pytest.fixture
def logs(project):
    (project / "logs").mkdir()
    (project / "logs" / "stuck.jsonl").write_text(step_log(STUCK, "stuck"))
    (project / "logs" / "healthy.jsonl").write_text(step_log(HEALTHY, "healthy"))
    return project / "logs"


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not chromium_path():
        pytest.skip("needs Chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page. Each must keep its console clean and ask for nothing but itself."""
    faults, requests, addresses = [], set(), set()
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(30_000)

    def visit(path, fragment=""):
        addresses.add(path.as_uri())
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        page.goto(path.as_uri() + fragment)
        page.locator("#count", has_text="run").wait_for()
        return page

    yield visit
    context.close()
    assert (faults, requests) == ([], addresses)


@pytest.fixture
def open_page(visit, scan, logs, project):
    """Scans, by default `logs`. The page has the same scan's JSON as `runs`."""

    def open_page(fragment="", *arguments):
        done = scan(*(arguments or [logs]), "--json", "--html", "page.html")
        assert done.code == 0
        page = visit(project / "page.html", fragment)
        page.runs = [*map(json.loads, done.out.splitlines())]
        return page

    return open_page
