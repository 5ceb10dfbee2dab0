import asyncio
import contextvars
import json
import pickle
import threading

import pytest

from tests.process.waiting import wait_for
from unspin import Halted, Job, run_jobs


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


def halt_of(jobs, **options):
    with pytest.raises(Halted) as halt:
        run_jobs(jobs, backoff=options.pop("backoff", 0), **options)
    return halt.value


def raising(error):
    def function():
        raise error

    return function


def stored(project):
    return json.loads(max(project.glob(".agentic/convenes/*/state.json")).read_text())


def test_deliveries_reach_the_jobs_that_need_them():
    async def count(deliveries):
        return {"words": len(deliveries["draft"].split())}

    jobs = [
        Job("piped", "cat", needs=["count"], expect="json"),
        Job("filed", 'ls "$UNSPIN_DELIVERIES"; cat "$UNSPIN_DELIVERIES/draft"', needs=["draft"]),
        Job("count", count, needs=["draft"]),
        Job("draft", lambda: "two words"),
    ]
    results = run_jobs(jobs, parallel=4)
    assert results.outcome == "done"
    assert results.deliveries["piped"] == {"count": {"words": 2}}
    assert results.deliveries["filed"] == "draft\ntwo words"


def test_as_many_jobs_run_at_once_as_parallel_says_and_no_more(project):
    meeting = threading.Barrier(3, timeout=60)

    def meet():
        meeting.wait()
        in_flight = [job for job in stored(project)["jobs"].values() if job["state"] == "in-flight"]
        meeting.wait()
        return len(in_flight)

    assert set(run_jobs([Job(f"j{n}", meet) for n in range(9)], parallel=3).deliveries.values()) == {3}


@pytest.mark.parametrize(
    ("command", "options", "rule"),
    [
        ("exit 9", {}, "error"),
        ("echo 'HTTP 503'; kill -SEGV $$", {}, "crash"),
        ("echo 'HTTP 503\nTraceback (most recent call last):\nKeyError: 1' >&2; exit 1", {}, "error"),
        ("echo 'API Error: 429 insufficient_quota'; exit 1", {}, "no-credit"),
        (["no-such-program"], {}, "cannot-start"),
        (["echo", "long" * 1_000_000], {}, "cannot-start"),
        ("echo ' '", {}, "empty-return"),
        (lambda: None, {}, "empty-return"),
        (lambda: object(), {}, "malformed-return"),
        (lambda: "{half", {"expect": "json"}, "malformed-return"),
        (lambda: "[" * 201 + "]" * 201, {"expect": "json"}, "malformed-return"),
        (lambda: "[" * 100_000, {"expect": "json"}, "malformed-return"),
        (lambda: '{"status": "perhaps"}', {"expect": "json"}, "malformed-return"),
        (lambda: "b.py", {"verify": "grep a.py || { echo HTTP 503; exit 1; }"}, "contradicts-order"),
        (lambda: "b.py", {"verify": lambda delivery: delivery == "a.py"}, "contradicts-order"),
        (lambda: "b.py", {"verify": "./no-such-check"}, "unverified"),
        ("""echo '{"error": "daily_quota_exceeded", "retry_after": 9000}'""", {}, "daily-quota"),
        (raising(SystemExit(1)), {}, "error"),
    ],
)
def test_anything_but_a_transport_failure_halts_at_once(command, options, rule, project):
    halt = halt_of([Job("first", command, **options), Job("later", lambda: "done")])
    assert (halt.report.rule, stored(project)["jobs"]["first"]["tries"]) == (rule, 1)
    assert halt.results.states["later"] == "never-started"
    assert halt.results.deliveries == {}


def test_a_hosts_last_error_line_decides_and_not_the_prompt_that_it_echoes():
    line = (
        "echo 'AssertionError: invalid api key\nERROR: unexpected status 503\ntokens used\n850' >&2; exit 1"
    )
    assert len(halt_of([Job("act", line)]).report.tries) == 2


def test_a_halt_is_raised_from_the_functions_error_and_can_cross_processes():
    error = ValueError("no such column")
    halt = halt_of([Job("query", raising(error))])
    assert halt.__cause__ is error
    assert pickle.loads(pickle.dumps(halt)).results == halt.results


def test_a_halt_calls_off_a_retry_that_is_waiting(project):
    has_failed = threading.Event()

    def flaky():
        has_failed.set()
        raise TimeoutError

    def broken():
        has_failed.wait(60)
        raise ValueError("broken")

    halt = halt_of([Job("flaky", flaky), Job("broken", broken)], parallel=2, backoff=600, max_wait=600)
    assert "broken" in halt.report.reason
    assert stored(project)["jobs"]["flaky"]["tries"] == 1
    assert "TimeoutError" in (halt.results.folder / "report.md").read_text()


def test_work_in_flight_is_collected_and_a_resume_runs_only_what_is_left(project):
    calls = []

    def slow():
        calls.append("slow")
        wait_for(lambda: stored(project)["halts"])
        return {"pages": 3}

    def broken():
        wait_for(lambda: calls)
        raise ValueError("broken")

    last = Job("last", lambda deliveries: deliveries, needs=["slow", "mend"])
    halt = halt_of([Job("slow", slow), Job("mend", broken), last], parallel=2)
    assert halt.results.states == {"slow": "done", "mend": "failed", "last": "never-started"}
    results = run_jobs([Job("slow", slow), Job("mend", lambda: "mended"), last], resume=True)
    assert (results.id, calls) == (halt.results.id, ["slow"])
    assert results.deliveries["last"] == {"slow": {"pages": 3}, "mend": "mended"}


def test_a_command_past_its_timeout_gets_its_one_retry():
    halt = halt_of([Job("hang", ["sleep", "600"], timeout=0.1)])
    assert (halt.report.rule, len(halt.report.tries)) == ("timeout", 2)


def test_an_async_function_past_its_timeout_is_cancelled_and_retried():
    naps = iter([600, 0])
    results = run_jobs([Job("nap", lambda: asyncio.sleep(next(naps), "awake"), timeout=0.5)], backoff=0)
    assert results.deliveries == {"nap": "awake"}
    assert "timeout" in results.notes["nap"]


def test_a_plain_function_past_its_timeout_is_not_run_beside_itself():
    release = threading.Event()
    halt = halt_of([Job("hang", lambda: release.wait(60), timeout=0.05)])
    release.set()
    assert (halt.report.rule, len(halt.report.tries)) == ("timeout", 1)


def test_what_needs_a_job_that_could_not_is_left_for_a_person_until_a_resume(project):
    answers = iter([{"status": "could-not", "why": "no access"}, {"status": "done"}])
    jobs = [
        Job("fetch", lambda: next(answers), verify=lambda delivery: "why" not in delivery),
        Job("use", lambda: "used", needs=["fetch"]),
        Job("ship", lambda: "shipped", needs=["use"]),
        Job("apart", lambda: "fine"),
    ]
    results = run_jobs(jobs)
    assert results.outcome == "escalated"
    assert results.states == {"fetch": "could-not", "use": "held", "ship": "held", "apart": "done"}
    assert "no access" in (results.folder / "report.md").read_text()
    assert not (project / ".agentic/setbacks.jsonl").exists()
    assert run_jobs(jobs, resume=results.id).outcome == "done"


def test_a_finding_and_a_could_not_that_nothing_needs_are_no_errors():
    jobs = [
        Job(
            "review", lambda: '```json\n{"status": "finding", "text": "FATAL: HTTP 503"}\n```', expect="json"
        ),
        Job("extra", lambda: {"status": "Could not"}, needs=["review"]),
    ]
    results = run_jobs(jobs)
    assert (results.outcome, results.states) == ("done", {"review": "finding", "extra": "could-not"})


@pytest.mark.parametrize(
    ("third", "outcome", "decision"),
    [
        ({"vote": "no"}, "done", "yes"),
        ({"vote": "yes", "status": "could-not"}, "escalated", None),
        ("Looks good to me", "escalated", None),
    ],
)
def test_a_council_never_decides_with_a_member_missing(third, outcome, decision):
    jobs = [Job("a", lambda: {"vote": "Yes "}), Job("b", lambda: {"vote": "yes"}), Job("c", lambda: third)]
    results = run_jobs(jobs, council=["a", "b", "c"])
    assert (results.outcome, results.decision) == (outcome, decision)


def test_a_halted_council_has_no_decision():
    jobs = [Job("a", lambda: {"vote": "yes"}), Job("b", raising(ValueError()))]
    results = halt_of(jobs, council=["a", "b"]).results
    assert (results.votes, results.decision) == ({"a": "yes", "b": None}, None)


def test_wrong_jobs_are_refused_before_anything_runs(project):
    with pytest.raises(ValueError, match="did you mean 'build'"):
        run_jobs([Job("build", "touch ran"), Job("test", "true", needs=["biuld"])])
    with pytest.raises(ValueError, match="no dispatch"):
        run_jobs([Job("build", "touch ran")], resume=True)
    assert [path.name for path in project.iterdir()] == [".git"]


@pytest.mark.parametrize(
    "delivery",
    [
        '{"error": "HTTP 503 in the handler", "file": "api.py"}',
        '{"error": "HTTP 503", "status": "could-not"}',
        "<title>404 page</title>",
        "The server answers HTTP/1.1 503 Service Unavailable",
    ],
)
def test_a_delivery_that_speaks_of_an_error_is_a_delivery(delivery):
    assert run_jobs([Job("triage", ["echo", delivery])]).deliveries == {"triage": f"{delivery}\n"}


def test_the_report_says_where_a_rejected_delivery_is_kept():
    halt = halt_of([Job("edit", lambda: "b.py", verify=lambda delivery: False)])
    kept = halt.results.folder / "rejected/edit"
    assert (kept.read_text(), halt.report.diagnosis.pattern) == ("b.py", "SCOPE_CREEP")
    assert str(kept) in (halt.results.folder / "report.md").read_text()


def test_a_resume_asks_again_only_the_member_that_gave_no_vote():
    answers = {"a": iter([{"vote": "yes"}]), "b": iter(["Looks good", {"vote": "yes"}])}
    jobs = [Job(name, lambda name=name: next(answers[name])) for name in answers]
    assert run_jobs(jobs, council=["a", "b"]).outcome == "escalated"
    assert run_jobs(jobs, council=["a", "b"], resume=True).decision == "yes"


def test_a_program_resumes_each_of_its_sets_of_jobs_and_is_warned_of_a_change(caplog):
    first = run_jobs([Job("fetch", iter(["once"]).__next__)])
    second = halt_of([Job("use", raising(ValueError()))]).results
    assert run_jobs([Job("fetch", iter([]).__next__)], resume=True).id == first.id
    assert not caplog.text
    assert run_jobs([Job("use", lambda: "mended")], resume=True).id == second.id
    assert "job 'use' differs" in caplog.text


def test_a_function_sees_the_callers_context():
    trace = contextvars.ContextVar("trace")
    trace.set("request-7")
    assert run_jobs([Job("traced", lambda: trace.get())]).deliveries == {"traced": "request-7"}
