"""What holds a job back: a council without a decision, another decision, or a job that could not."""

import json

import pytest

from tests.dispatch.plans import job, says, started
from unspin import Job, run_jobs
from unspin.errors import BadInput


def council(*votes, **ship):
    names = [f"r{number}" for number in range(len(votes))]
    members = [job(name, says({"vote": vote})) for name, vote in zip(names, votes, strict=True)]
    rest = [job("ship", "echo shipped", needs=names, **ship), job("tell", "echo told", needs=["ship"])]
    return [*members, *rest, f"[council]\nmembers = {json.dumps(names)}"]


@pytest.mark.parametrize("votes", [("approve", "reject"), ("approve", "approve", None)])
def test_without_a_decision_jobs_are_held_until_a_person_rules(dispatch, project, votes):
    done = dispatch(*council(*votes, on_decision="approve"))
    assert (done.code, done.states["ship"], done.states["tell"]) == (4, "held", "held")
    assert f"--resume {done.result['id']} --ruling DECISION" in done.told

    ruled = dispatch("--resume", "--ruling", "Approve")
    assert (ruled.code, started(project)[len(votes) :]) == (0, ["ship", "tell"])
    assert (ruled.result["council"]["decision"], ruled.result["council"]["ruling"]) == ("approve", "approve")


def test_a_job_that_needs_a_member_and_names_no_decision_is_refused_with_its_line(dispatch, project):
    done = dispatch(*council("reject", "reject", "reject"))
    assert (done.code, (project / "started").exists()) == (2, False)
    assert "plan.toml:17: job 'ship' needs 'r0', a member of the council, but" in done.told
    assert 'on_decision = "approve"' in done.told and '"any"' in done.told


def test_from_python_such_a_job_is_refused_too(project):
    jobs = [Job("r", lambda: {"vote": "reject"}), Job("ship", lambda: "y", needs=["r"])]
    with pytest.raises(BadInput, match="on which decision"):
        run_jobs(jobs, council=["r"], folder=project)


@pytest.mark.parametrize(
    "between",
    [
        [job("brief", "echo y", needs=["a"]), job("b", "echo y", needs=["brief"])],
        [job("brief", "echo y", needs=["a"], on_decision="any"), job("b", "echo y")],
    ],
    ids=["that a member needs", "that runs on any decision"],
)
def test_a_job_that_needs_a_member_through_another_job_must_name_a_decision_too(dispatch, between):
    ship = job("ship", "echo y", needs=["brief"])
    done = dispatch(ship, job("a", "echo y"), *between, '[council]\nmembers = ["a", "b"]')
    assert (done.code, "job 'ship' needs a job that comes after a vote" in done.told) == (2, True)


def test_a_job_on_any_decision_waits_for_one_and_then_runs(dispatch):
    plan = [part for part in council("approve", "reject", on_decision="Any") if "tell" not in part]
    done = dispatch(*plan)
    assert (done.code, done.states["ship"]) == (4, "held")
    assert "run whatever is decided: ship" in done.told
    assert dispatch("--resume", "--ruling", "reject").states["ship"] == "done"


def test_after_another_ruling_nothing_goes_on_from_a_job_that_ran_on_the_first_decision(dispatch, project):
    plan = [part.replace("echo told", "cat up") for part in council("approve", on_decision="approve")]
    assert dispatch(*plan).states == {"r0": "done", "ship": "done", "tell": "failed"}
    (project / "up").write_text("told")
    assert dispatch("--resume", "--ruling", "reject").states["tell"] == "skipped"


@pytest.mark.parametrize(("vote", "state"), [("reject", "skipped"), ("APPROVE.", "done")])
def test_a_job_runs_only_on_the_decision_that_it_names(dispatch, vote, state):
    done = dispatch(*council(vote, vote, vote, on_decision="approve"))
    assert (done.code, done.states["ship"], done.states["tell"]) == (0, state, state)


def test_a_job_that_needs_one_member_waits_for_all_unless_a_member_needs_it(dispatch, project):
    vote = says({"vote": "yes"})
    ship = job("ship", "echo y", needs=["a"], on_decision="yes")
    jobs = job("a", vote), ship, job("brief", "echo y", needs=["a"])
    dispatch(*jobs, job("b", vote, needs=["a", "brief"]), '[council]\nmembers = ["a", "b"]')
    assert started(project) == ["a", "brief", "b", "ship"]


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([job("a", "true", on_decision="yes")], "plan.toml:5: job 'a' has on_decision, but there is no"),
        ([job("a", "true", on_decision="yes"), '[council]\nmembers = ["a"]'], "the council waits for this"),
        ([job("a", "true", on_decision=True)], "plan.toml:5: on_decision must be a vote"),
        ([*council("yes", on_decision="yes"), "--ruling", "yes"], "a dispatch to resume"),
        ([*council("yes", on_decision="yes"), "--resume", "--ruling", " "], "the ruling is empty"),
    ],
)
def test_a_decision_or_ruling_that_cannot_apply_is_refused(dispatch, project, parts, words):
    done = dispatch(*parts)
    assert (done.code, words in done.told, (project / "started").exists()) == (2, True, False)


def test_a_ruling_from_python_stands_in_for_a_member_that_could_not(project):
    jobs = [
        Job("r", lambda: "I cannot review this."),
        Job("ship", lambda: "y", needs=["r"], on_decision="go"),
    ]
    assert run_jobs(jobs, council=["r"], folder=project).outcome == "escalated"
    results = run_jobs(jobs, council=["r"], folder=project, resume=True, ruling="go")
    assert (results.outcome, results.decision, results.states["ship"]) == ("done", "go", "done")


@pytest.mark.parametrize("expect", ["text", "json"])
@pytest.mark.parametrize("answer", ["I could not do this: no credentials.", {"status": "failed"}])
def test_a_job_that_could_not_holds_those_that_need_it(dispatch, answer, expect):
    done = dispatch(job("migrate", says(answer), expect=expect), job("ship", "echo y", needs=["migrate"]))
    assert (done.code, done.states) == (4, {"migrate": "could-not", "ship": "held"})


def test_a_last_job_that_fails_in_its_own_words_goes_to_a_person_and_is_asked_again(dispatch):
    assert dispatch(job("last", f"cat answer || {says({'status': 'failed'})}; echo fine > answer")).code == 4
    assert dispatch("--resume").states == {"last": "done"}


def test_one_fenced_block_with_a_sentence_around_it_is_json(dispatch, project):
    answer = 'Here is my verdict:\n```json\n{"vote": "yes"}\n```\nHope that helps.'
    dispatch(job("r", says(answer), expect="json"), job("next", "tee given", needs=["r"]))
    assert json.loads((project / "given").read_text()) == {"r": {"vote": "yes"}}


def test_the_note_of_a_retry_reaches_the_jobs_that_need_the_delivery(dispatch, project):
    flaky = "[ -e seen ] || { touch seen; echo 'API Error: 529'; exit 1; }; echo draft"
    dispatch(job("flaky", flaky), job("next", "tee given", needs=["flaky"]))
    given = json.loads((project / "given").read_text())
    assert given["flaky"] == "draft\n"
    assert "http-529" in given[".notes"]["flaky"]

    (project / "seen").unlink()
    jobs = [Job("flaky", flaky), Job("next", lambda given: [list(given), given.notes], needs=["flaky"])]
    assert run_jobs(jobs, folder=project, backoff=0).deliveries["next"] == [["flaky"], given[".notes"]]
