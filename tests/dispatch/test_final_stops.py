"""A stop by unspin is neither retried nor run past, and a test's failure is no transport failure."""

import sys

import pytest

from tests.dispatch.plans import job, listen, says, started

LOOP = """loop "mend":
  goal: green
  done when "echo x >> checks; echo 'HTTP Error 503: Service Unavailable'; exit 1" passes
  each cycle: observe
  after 2 tries: stop and warn "the gateway stub is stale"
"""
STRIKES = "unspin strike api --note 'HTTP 503'; unspin strike api --note 'HTTP 503'"


@pytest.mark.parametrize("line", ["{}", "{} 2>&1 | tail -n 3"])
def test_a_loop_that_stops_inside_a_job_halts_the_dispatch_with_its_report(dispatch, project, home, line):
    notified = listen(home)
    (project / "a.loop").write_text(LOOP)
    done = dispatch(job("fix", line.format("unspin loop run a.loop")), job("ship", "echo y", needs=["fix"]))
    assert (done.code, started(project), (project / "checks").read_text()) == (3, ["fix"], "x\nx\n")
    assert done.result["report"]["rule"] == "guard"
    assert "the gateway stub is stale" in done.result["report"]["reason"]
    assert notified.read_text().count("# Halted") == 1


def test_a_stopped_check_halts_the_job_that_carries_on(dispatch):
    done = dispatch(job("fix", f"{STRIKES}; echo All done."))
    assert (done.code, done.result["report"]["rule"]) == (3, "two-strikes")
    assert 'unspin reset "api"' in done.told


def test_a_stop_is_known_by_its_words_where_no_file_can_carry_it(dispatch, project):
    done = dispatch(job("remote", f"unset UNSPIN_HALT_FILE; {STRIKES}"))
    assert (done.code, started(project), done.result["report"]["rule"]) == (3, ["remote"], "halted")


def test_a_halt_that_a_test_provokes_in_a_scratch_folder_is_not_the_jobs(dispatch, tmp_path):
    assert dispatch(job("tests", f"cd {tmp_path}; {STRIKES}; echo passed")).code == 0


def test_a_test_that_raises_a_timeout_is_not_retried(dispatch, project):
    (project / "test_slow.py").write_text("def test_slow():\n    raise TimeoutError('timed out')\n")
    done = dispatch(job("qa", f"{sys.executable} -m pytest -q -p no:cacheprovider test_slow.py"))
    assert (done.code, started(project), done.result["report"]["rule"]) == (3, ["qa"], "error")


@pytest.mark.parametrize(
    ("printed", "tries"),
    [
        ("TimeoutError: timed out\nFAILED (errors=1)", 1),
        ("connect ECONNREFUSED\nTests:       1 failed, 3 passed, 4 total", 1),
        ("--- FAIL: TestGet\n    get_test.go:9: i/o timeout\nFAIL\tshop/api\t0.1s", 1),
        ("1 failed, 3 passed in 0.1s\ncurl: (22) The requested URL returned error: 503", 2),
    ],
)
def test_only_a_fault_after_the_tests_verdict_is_retried(dispatch, project, printed, tries):
    dispatch(job("qa", f"{says(printed)}; exit 1"))
    assert len(started(project)) == tries
