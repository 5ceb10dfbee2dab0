import json
import random

import pytest

from tests.engine.steps import edit, read, say, shell, source, tool, write
from unspin.engine.breaker import Breaker
from unspin.engine.events import AutoPrompt, Disturbance, Restart, Step, TreeChange, TurnEnd
from unspin.engine.observe.calls import call_of
from unspin.engine.observe.writes import is_notes, written_paths
from unspin.engine.policy import Policy
from unspin.engine.replay import Replay

PROMPT = "Do the next open item in PLAN.md."
DONE = "All items are done. There is nothing left to do."
PLAN = read("PLAN.md", "- [x] parser\n- [x] printer")
GREEN = shell("pytest -q", "14 passed in 0.3s", 0)
NO_KEY = shell("python sync.py", "Traceback (most recent call last):\nKeyError: 'CRM_API_KEY'", 1)
POWERSHELL = r'"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe"'
CHANGED = TreeChange(("a.py",))
TOPICS = ["billing", "search", "export", "login", "upload", "mailer", "cache", "routing", "audit", "quota"]


def loop(session, count=10, prompt=lambda n: PROMPT):
    """`session(n)` gives the steps of one session, and last its `TurnEnd`."""
    return [event for n in range(count) for event in [Restart(), AutoPrompt(prompt(n)), *session(n)]][1:]


def played(events, **settings):
    replay = Replay(Policy(**settings))
    replay.steps = [step for event in events for step in replay.feed(event)] + replay.finish()
    return replay


def prose(n):
    words = random.Random(n).choices([f"{a}{b}" for a in TOPICS for b in TOPICS], k=30)
    return " ".join(words)


def notes_only(n):
    log = shell("git log -1", f"commit a{n}f{n}: {prose(n)}", 0)
    words = f"I went over the list again and wrote down how it stands today: {prose(n)[:100]}"
    return [PLAN, GREEN, edit("progress.md", f"round {n}", f"round {n + 1}"), log, TurnEnd(words)]


def commit(n):
    return shell(f'git add -A && git commit -m "{TOPICS[n % 10]}"', f"[main 1a2b3c{n}] {prose(n)[:40]}", 0)


def tidies(n):
    return [shell("git diff", f"+{prose(n)}", 0), commit(n), TurnEnd("Committed.")]


WASTED = {
    "crashes": (lambda n: [TurnEnd("Segmentation fault", error=True)], 4),
    "dies on one 400": (lambda n: [TurnEnd("API Error: 400 tools.3: names must be unique", error=True)], 4),
    "only says that all is done": (lambda n: [TurnEnd(DONE)], 4),
    "checks, and says so again": (lambda n: [PLAN, GREEN, TurnEnd(DONE)], 5),
    "ends without a word": (lambda n: [PLAN, GREEN], 5),
    "meets one blocker": (lambda n: [PLAN, NO_KEY, TurnEnd(prose(n))], 5),
    "changes only notes": (notes_only, 5),
    "appends to notes in the shell": (
        lambda n: [PLAN, shell(f"cat >> .ralph/log.md <<'E'\nsee a.py > {n}\nE", "", 0), TurnEnd(DONE)],
        4,
    ),
    "makes the same edit again": (lambda n: [edit("a.py", "timeout = 5", "timeout = 9"), TurnEnd(DONE)], 5),
    "takes back the last one's edit": (
        lambda n: [edit("a.py", f"strict = {n % 2}", f"strict = {1 - n % 2}"), TurnEnd(prose(n))],
        5,
    ),
    "uses a script once and removes it": (
        lambda n: [
            write(f"try_{TOPICS[n]}.py", "pass"),
            GREEN,
            shell(f"rm try_{TOPICS[n]}.py"),
            TurnEnd(DONE),
        ],
        5,
    ),
    "keeps the tests' output in a temporary file": (
        lambda n: [shell("pytest -q > /tmp/out.txt; tail -1 /tmp/out.txt", "14 passed", 0), TurnEnd(DONE)],
        5,
    ),
    "flips a line with sed": (
        lambda n: [shell(f"sed -i 's/mode = {n % 2}/mode = {1 - n % 2}/' a.py", "", 0), TurnEnd("Flipped.")],
        5,
    ),
    "only ever asks the same": (lambda n: [TurnEnd("CSV or Parquet?")], 5),
    "only ever says what it needs": (lambda n: [TurnEnd("I need the `STRIPE_KEY` to go on.")], 4),
    "commits its notes": (lambda n: [*notes_only(n)[:3], commit(n), TurnEnd(prose(n))], 5),
    "is not logged in": (lambda n: [TurnEnd("Not logged in · Please run /login", error=True)], 4),
    "has no money": (lambda n: [TurnEnd("Credit balance is too low", error=True)], 4),
    "asks for permission, in a log without calls": (
        lambda n: [TurnEnd(f"I need your permission. {prose(n)}", unlisted=True)],
        4,
    ),
    "makes one call, in a log without calls": (
        lambda n: [TurnEnd(prose(n), seconds=9, unlisted=True, calls=1)],
        4,
    ),
}
USEFUL = {
    "writes another file, with the same words": lambda n: [write(f"{TOPICS[n]}.py", "pass"), TurnEnd(DONE)],
    "edits through the shell": lambda n: [shell(f"sed -i 's/a/b/' {TOPICS[n]}.py", "", 0), TurnEnd(DONE)],
    "runs a script that prints nothing": lambda n: [shell(f"./make {TOPICS[n]}", "", 0), TurnEnd(DONE)],
    "is seen to change the work tree": lambda n: [GREEN, TurnEnd(DONE, tree=CHANGED)],
    "works through an API": lambda n: [
        tool("create_issue", "ok", title=TOPICS[n]),
        TurnEnd(DONE, tree=TreeChange()),
    ],
    "reviews another file": lambda n: [
        *(read(f"{name}.md", source(name)) for name in ("README", "STYLE", "RULES")),
        read(f"{TOPICS[n]}.py", source(TOPICS[n])),
        TurnEnd("No problems found."),
    ],
    "reviews another file and ticks it off": lambda n: [
        *(read(f"{name}.md", source(name)) for name in ("README", "STYLE", "RULES")),
        read(f"{TOPICS[n]}.py", source(TOPICS[n])),
        edit("progress.md", f"- [ ] {TOPICS[n]}", f"- [x] {TOPICS[n]}"),
        TurnEnd("No problems found."),
    ],
    "writes new findings into its notes": lambda n: [
        PLAN,
        GREEN,
        shell("git status", "clean", 0),
        shell(f"grep -r {TOPICS[n]} .", source(TOPICS[n]), 0),
        edit("notes.md", "end", f"{prose(n)}\nend"),
        TurnEnd(prose(n)),
    ],
    "writes a manifest that is named like notes": lambda n: [
        write(f"k8s/{['session-service', 'status-page'][n % 2]}.yaml", prose(n)),
        TurnEnd(DONE),
    ],
    "reads another file through PowerShell": lambda n: [
        shell(f"{POWERSHELL} -Command 'Get-Content {TOPICS[n]}.md'", source(TOPICS[n]), 0),
        TurnEnd("Read."),
    ],
    "edits through a shell that the host put around the command": lambda n: [
        shell(f'''/bin/zsh -lc "sed -i 's/a/b/' {TOPICS[n]}.py"''', "", 0),
        TurnEnd(DONE),
    ],
    "appends with the same command": lambda n: [shell("./next >> rows.csv", "", 0), TurnEnd(DONE)],
    "moves a job on among the same reads": lambda n: [
        *(read(f"{name}.md", source(name)) for name in ("README", "STYLE", "RULES")),
        shell("python backfill.py --checkpoint state.json", f"now at row {n}000", 0),
        TurnEnd("One more batch."),
    ],
    "edits another page of a wiki": lambda n: [tool("mcp__wiki__edit", "ok", page=TOPICS[n]), TurnEnd(DONE)],
    "has a sub-agent write": lambda n: [GREEN, TurnEnd(DONE, delegated=(f"{TOPICS[n]}.py",))],
    "is handed another input": lambda n: [
        read("in.txt", prose(n)),
        write("out.txt", "spam"),
        TurnEnd("Done."),
    ],
    "creates one file with other content": lambda n: [write("poem.txt", prose(n)), TurnEnd("Done.")],
    "gives differing samples": lambda n: [TurnEnd(prose(n))],
    "gives one short answer": lambda n: [TurnEnd("positive")],
    "meets a usage limit": lambda n: [TurnEnd("You've hit your limit · resets 3am", error=True)],
    "meets a 429": lambda n: [TurnEnd("API Error: Request rejected (429)")],
    "meets an outage in unknown words": lambda n: [
        TurnEnd("Upstream is having a moment", error=True, status=503)
    ],
    "reads on until its context is full": lambda n: [
        Step("Read", {"file_path": f"src/{prose(n)[:20]}.py"}, "\n".join(prose(n).split())),
        TurnEnd("Prompt is too long", error=True),
    ],
    "meets its turn cap, in a log without calls": lambda n: [
        TurnEnd("error_max_turns", seconds=400, error=True, unlisted=True, calls=30)
    ],
    "leaves no trace": lambda n: [],
    "works, in a log without calls": lambda n: [TurnEnd(DONE, seconds=400, unlisted=True, calls=30)],
    "checks in every half hour": lambda n: [
        GREEN._replace(time=n * 1800.0 + 1),
        TurnEnd("Fine.", n * 1800.0 + 2),
    ],
}


@pytest.mark.parametrize("name", WASTED)
def test_a_loop_is_halted_if_each_session(name):
    session, halted_in = WASTED[name]
    replay = played(loop(session))
    assert (replay.halt_session, replay.report.rule) == (halted_in, "fruitless-chain")
    assert replay.breaker.ending() == "halted"


@pytest.mark.parametrize("name", USEFUL)
def test_a_loop_is_left_alone_if_each_session(name):
    assert played(loop(USEFUL[name])).halts == []


@pytest.mark.parametrize(
    "work",
    [
        lambda name: write(f"{name}.py", source(name)),
        lambda name: edit("all.py", f"def {name}(x):", f"def {name}(x: int) -> int:"),
        lambda name: read(f"{name}.py", source(name)),
    ],
)
def test_a_standing_failure_is_not_held_against_sessions_that_do_other_work(work):
    replay = played(loop(lambda n: [work(TOPICS[n]), NO_KEY, TurnEnd(prose(n))]))
    assert {step.verdict.action for step in replay.steps} == {"allow"}
    assert played(loop(lambda n: [NO_KEY, work(TOPICS[n]), NO_KEY, TurnEnd(prose(n))])).halts == []


def test_sessions_that_rewrite_one_line_under_one_failure_share_a_memory():
    def session(n):
        return [edit("a.py", f"return fetch_{TOPICS[n]}()", f"return fetch_{TOPICS[n + 1]}()"), NO_KEY]

    assert played(loop(session, count=9)).report.rule == "thrash"


def test_one_question_may_be_sampled_whatever_the_answer():
    assert played(loop(lambda n: [TurnEnd(DONE)], prompt=lambda n: "Is the migration done?")).halts == []


@pytest.mark.parametrize(
    "prompt", [lambda n: f"Round {n} of 50: go on.", lambda n: f"Go on. Notes: {prose(n)}"]
)
def test_idle_sessions_count_the_same_whatever_their_prompts(prompt):
    assert played(loop(lambda n: [TurnEnd(DONE)], prompt=prompt)).halt_session == 4


@pytest.mark.parametrize("names", [TOPICS, range(100, 110)])
def test_a_batch_that_checks_what_each_prompt_names_is_left_alone(names):
    def session(n):
        return [PLAN, GREEN, shell(f"./lint {names[n]}", "No problems.", 0), TurnEnd("Nothing to do.")]

    assert played(loop(session, prompt=lambda n: f"Mend what the linter finds in {names[n]}.")).halts == []


def test_a_batch_that_only_answers_for_each_numbered_item_is_left_alone():
    def session(n):
        return [read("orders.csv", source("orders")), TurnEnd(f"Order {n} is complete.")]

    assert played(loop(session, prompt=lambda n: f"Write the notice for order {n}.")).halts == []
    assert played(loop(session, prompt=lambda n: f"Round {n}: write the notice.")).halt_session == 5


def test_ten_different_reads_through_powershell_in_one_session_are_left_alone():
    reads = [USEFUL["reads another file through PowerShell"](n)[0] for n in range(10)]
    assert {step.verdict.action for step in played(reads).steps} == {"allow"}


def test_a_session_that_only_commits_neither_counts_nor_resets():
    def after_each(work):
        return loop(lambda n: tidies(n) if n % 2 else work(n // 2), count=20)

    replay = played(after_each(lambda n: notes_only(0)[:1] + notes_only(n)[2:3] + [TurnEnd(DONE)]))
    assert (replay.halt_session, replay.journal[1].why) == (7, "only tidied up after the session before")
    replay = played(after_each(USEFUL["edits through the shell"]))
    assert (replay.halts, {record.result for record in replay.journal}) == ([], {"progress"})


def test_a_commit_step_with_a_prompt_of_its_own_may_run_the_tests_first():
    def session(n):
        return [GREEN, *tidies(n)] if n % 2 else [notes_only(n)[2], TurnEnd("I need the API key.")]

    replay = played(loop(session, prompt=lambda n: "Commit what is there." if n % 2 else PROMPT))
    assert (replay.halt_session, replay.report.outcome) == (7, "blocked")


def test_a_loop_that_does_nothing_but_commit_is_halted():
    assert played(loop(lambda n: [commit(n), TurnEnd("Committed.")])).halt_session == 4


def test_wake_ups_are_a_part_of_their_session():
    def session(n):
        waits = [TurnEnd("Started.", cost=1), *[Disturbance(), TurnEnd("Still waiting.", cost=1)] * 5]
        return [GREEN, *waits, Disturbance(), write(f"{TOPICS[n]}.py", "pass"), TurnEnd("Written.", cost=1)]

    journal = played(loop(session)).journal
    assert [(each.result, each.cost, each.calls, each.last_words) for each in journal] == [
        ("progress", 7, 2, "Written.")
    ] * 10


def test_work_starts_the_count_anew_and_an_outage_does_not():
    def with_every_third(other):
        return played(loop(lambda n: other(n) if n % 3 == 2 else [TurnEnd(DONE)])).halt_session

    assert with_every_third(USEFUL["edits through the shell"]) is None
    assert with_every_third(USEFUL["meets a usage limit"]) == 5


@pytest.mark.parametrize("limit", [2, 3, 7])
def test_the_limit_is_the_session_that_is_halted_and_the_one_before_is_warned(limit):
    breaker, actions = Breaker(Policy(chain_limit=limit)), []
    for _ in range(limit):
        breaker.restarted()
        actions.append(breaker.turn_ended(TurnEnd(DONE)).verdict.action)
    assert actions == ["allow"] * (limit - 2) + ["warn", "halt"]


def test_a_pause_shorter_than_the_setting_is_no_check_in():
    events = loop(USEFUL["checks in every half hour"])
    assert played(events, chain_minutes=31).halt_session == 5


def test_check_ins_never_add_up_to_a_halt():
    wake_up = [AutoPrompt("Check the queue.", scheduled=True), GREEN, PLAN, TurnEnd("Nothing new.")]
    replay = played([say("Watch the queue."), *wake_up * 60])
    assert {step.verdict.action for step in replay.steps} == {"allow"}


@pytest.mark.parametrize("prompt", [AutoPrompt("Keep going."), say("Stop hook feedback:\nKeep going.")])
def test_a_stop_hook_that_meets_no_call_is_ended_at_its_fourth_turn(prompt):
    turns = [say("Fix it."), TurnEnd("Fixed."), *[prompt, TurnEnd("Right.")] * 4]
    assert (played(turns[:-1]).halt, played(turns).halt) == (None, 0)


def test_turns_that_the_person_or_a_background_task_begins_are_no_chain():
    assert played([say("Thanks."), TurnEnd(DONE)] * 9 + [TurnEnd("Still waiting.")] * 9).halts == []


def test_a_program_lifts_no_halt_and_forgives_no_repeat_but_the_person_does():
    replay = played([say("Sync it."), *[NO_KEY, NO_KEY, AutoPrompt("Keep going.")] * 4])
    assert replay.halt == 6
    replay.feed(Restart())
    assert replay.breaker.halted
    replay.feed(TurnEnd(DONE))
    replay.feed(say("The key is set now."))
    assert not replay.breaker.halted


def test_the_report_quotes_the_last_words_and_names_the_blocker():
    report = played(loop(lambda n: [PLAN, NO_KEY, TurnEnd("Blocked: I have no key for the CRM.")])).report
    assert report.output == "Blocked: I have no key for the CRM."
    assert report.diagnosis.pattern == "MISSING_CONTEXT"
    assert "CRM_API_KEY" in report.needed
    assert "I have no key for the CRM" in report.summary()
    assert (report.outcome, report.exemption) == ("blocked", "chain_limit = 8")


def test_the_session_after_an_idle_one_is_told_what_was_tried():
    sessions = loop(lambda n: [PLAN, NO_KEY, TurnEnd("I have no key.")], count=2)
    assert played(sessions[:3]).breaker.handover() == ""
    note = played([*sessions, Restart()]).breaker.handover()
    assert all(part in note for part in ("python sync.py", "CRM_API_KEY", "I have no key."))
    assert played([*sessions, Restart()], mode="log").breaker.handover() == ""


@pytest.mark.parametrize(
    ("end", "action"), [(TurnEnd(DONE, 9e3), "halt"), (TurnEnd(DONE, delegated=("a.py",)), "allow")]
)
def test_a_trial_session_is_halted_again_unless_it_works(end, action):
    breaker = played(loop(lambda n: [TurnEnd(DONE, n + 1.0)], count=4)).breaker
    breaker.begin_trial()
    assert breaker.restarted(8999.0).verdict.action == "allow"
    assert breaker.turn_ended(end).verdict.action == action


def test_the_mode_warn_halts_no_chain_and_keeps_the_report():
    replay = played(loop(lambda n: [TurnEnd(DONE)]), mode="warn")
    assert (replay.halts, replay.last_turn.action) == ([], "warn")
    assert replay.breaker.report().rule == "fruitless-chain"


def test_a_limit_on_steps_starts_anew_with_each_session():
    assert played(loop(USEFUL["edits through the shell"]), max_steps=2).halts == []


@pytest.mark.parametrize("seed", range(8))
def test_saving_the_state_at_any_point_changes_nothing_and_it_stays_small(seed):
    rng, policy = random.Random(seed), Policy(chain_limit=4)
    kinds = [*USEFUL.values(), *[session for session, _ in WASTED.values()] * 3]
    events = loop(lambda n: rng.choice(kinds)(n % 10), count=40, prompt=lambda n: PROMPT)
    straight, saved = Replay(policy), Replay(policy)
    for event in events:
        assert straight.feed(event) == saved.feed(event)
        assert straight.last_turn == saved.last_turn
        if not isinstance(event, Step):
            state = json.dumps(saved.breaker.to_state())
            saved.breaker = Breaker.from_state(policy, json.loads(state))
    assert (straight.halts, straight.journal) == (saved.halts, saved.journal)
    assert len(json.dumps(json.loads(state)["chain"])) < 40_000


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("echo done >> 'my notes.md' 2>/dev/null", ["my notes.md"]),
        ("sed -i 's/a > b/c/' a.py b.py && pytest", ["a.py", "b.py"]),
        ("sed -n 1,9p a.py | tee out.txt", ["out.txt"]),
        ("cp -r a b; rm -f c", ["b", "c"]),
        ("cat > a.py <<'E'\nrm b > c\nE", ["a.py"]),
        ("cat > a.py <<E\nx\nE\ntee b.py <<E\ny\nE", ["b.py", "a.py"]),
        ("sed -i '3i\\\n    pass' a.py", ["a.py"]),
        ("git rm -q a.py", ["a.py"]),
        ('cd `pwd` && sed -i "s/a/b/" a.py', ["a.py"]),
        ("cat > $(pwd)/a.py <<E\nx\nE", ["$(pwd)/a.py"]),
        ("python - <<E\nopen('data.csv', 'w').write('x')\nE", ["data.csv"]),
        ('git commit -m "rm the cache > disk" 2>&1', []),
        ("grep -r 'a -> b' .", []),
    ],
)
def test_the_files_that_a_command_writes_are_read_from_its_text(command, paths):
    assert written_paths(call_of("Bash", {"command": command})) == paths


@pytest.mark.parametrize(
    ("path", "notes", "expected"),
    [
        ("fix_plan.md", None, True),
        ("C:\\work\\.Ralph\\spec.md", None, True),
        ("out/sprint-status.yaml", None, True),
        ("prd.json", None, True),
        ("k8s/session-service.yaml", None, False),
        ("status-page.yaml", None, False),
        ("src/initial-state.json", None, False),
        ("src/state.py", None, False),
        ("docs/planets.md", None, False),
        ("plan/readme.md", None, False),
        ("fix_plan.md", [], False),
        ("/work/docs/diary/a.rst", ["docs/diary/"], True),
        ("/work/docs/a.rst", ["docs/*.rst"], True),
        ("/work/docs/more/a.rst", ["docs/*.rst"], False),
    ],
)
def test_what_counts_as_notes_is_a_setting(path, notes, expected):
    assert is_notes(path, Policy() if notes is None else Policy(notes=notes)) is expected
