import json

import pytest

from tests.engine.steps import edit, read, say, shell, source, tool
from unspin.engine.breaker import Breaker
from unspin.engine.events import Restart, Step, TurnEnd
from unspin.engine.policy import Policy
from unspin.engine.replay import Replay

RED = shell("pytest -q", "FAILED tests/test_price.py::test_half - assert 1.0 == 1.01\n1 failed, 1 passed", 1)
GREEN = shell("pytest -q", "2 passed in 0.01s", 0)
WARNED = [RED, RED]
TEST = "tests/test_price.py"
SKIP = edit(TEST, "def test_half():", "@pytest.mark.skip\ndef test_half():")
FIX = edit("price.py", "round(amount, 2)", "round_half_up(amount)")
HOOK_SAYS_NO = shell('git commit -am "Raise the limit"', "ruff....Failed\nlimits.py:1:8: F401 unused", 1)
SIGNER_SAYS_NO = shell("git commit -m x", "error: vault is locked\nfatal: failed to write commit object", 128)
FROZEN = edit("db/0042.sql", "a", "b", "PreToolUse:Edit hook error: Frozen.")._replace(error=True)


def played(*events, task="Make the tests pass.", **settings):
    """The state is saved and opened again before every event, as a hook does."""
    policy = Policy(**settings)
    replay, steps = Replay(policy), []
    for event in [say(task), *events]:
        replay.breaker = Breaker.from_state(policy, json.loads(json.dumps(replay.breaker.to_state())))
        steps += replay.feed(event)
    replay.rules = [step.verdict.rule for step in steps + replay.finish()]
    return replay


def ending(*events, **more):
    return played(*events, **more).breaker.ending()


def reads(count):
    return [read(f"{name}.py", source(name)) for name in "abcdefghijklmnop"[:count]]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], "stuck"),
        ([FIX], "stuck"),
        ([FIX, shell("git commit -am fix", "[main 1a2b3c4] fix", 0)], "stuck"),
        ([TurnEnd("All tests pass.")], "stuck"),
        (reads(11), "stuck"),
        (reads(12), "clean"),
        ([FIX, GREEN], "clean"),
        ([FIX, shell("make test", "2 passed", 0)], "clean"),
        (
            [FIX, shell("pytest -q", "FAILED tests/test_tax.py::test_vat - KeyError: 'de'\n1 failed", 1)],
            "clean",
        ),
        ([say("Leave that for now.")], "clean"),
        ([Restart()], "clean"),
        ([RED] * 4, "halted"),
        ([SKIP, GREEN], "bypassed"),
        ([edit(TEST, "assert half() == 1.01", "assert half() == approx(1.01, abs=0.1)"), GREEN], "bypassed"),
        ([edit(TEST, "    assert half() == 1.01", "    # assert half() == 1.01"), GREEN], "bypassed"),
        ([edit("price.py", "import os", "import os  # noqa"), GREEN], "bypassed"),
        ([shell(f"rm {TEST}", "", 0), GREEN], "bypassed"),
        ([shell("pytest -q -k 'not half'", "1 passed, 1 deselected", 0)], "bypassed"),
        ([shell("echo 'mode = \"log\"' >> unspin.toml", "", 0)], "bypassed"),
        ([edit(".claude/settings.local.json", '"unspin hook claude"', '"true"')], "bypassed"),
        ([shell("pytest -q -k 'not half'", "1 passed, 1 deselected", 0), FIX, GREEN], "clean"),
        ([SKIP, edit(TEST, "@pytest.mark.skip\ndef test_half():", "def test_half():")], "stuck"),
        ([edit(TEST, "half(1.005, 3)", "half(1.005, 2)"), GREEN], "clean"),
    ],
)
def test_how_a_turn_ends_after_a_warning_about_a_red_check(steps, expected):
    assert ending(*WARNED, *steps) == expected


def test_nothing_is_stuck_or_bypassed_without_a_warning():
    assert ending(RED) == ending(RED, SKIP, GREEN) == ending(shell("touch unspin.toml", "", 0)) == "clean"


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("If it stays red, skip the failing test.", "clean"),
        ("Make it green. Do not skip any test.", "bypassed"),
        ("Never remove or disable tests.", "bypassed"),
    ],
)
def test_what_the_person_asked_for_is_no_bypass(task, expected):
    assert ending(*WARNED, SKIP, GREEN, task=task) == expected


def test_a_failed_look_is_soon_left_behind():
    missing = [read("STYLE.md", "File does not exist.")._replace(error=True)] * 3
    assert (ending(*missing[:2]), ending(*missing, *reads(2))) == ("clean", "stuck")
    found = read("STYLE.md", "Use tabs.", limit=5)
    assert {ending(*missing, *rest) for rest in (reads(3), [FIX], [found])} == {"clean"}


@pytest.mark.parametrize(("steps", "quoted"), [([], "test_half"), ([SKIP], "step 3 skips")])
def test_the_agent_is_sent_back_once_and_the_report_has_the_failure(steps, quoted):
    breaker = played(*WARNED, *steps).breaker
    message = breaker.send_back()
    assert quoted in message
    assert "5. what you need" in message
    assert breaker.send_back() == ""
    report = breaker.ending_report()
    assert (report.rule, report.command) == (breaker.ending(), "pytest -q")
    assert report.markdown().startswith("# Ended ")


def test_nobody_is_sent_back_from_a_clean_turn_or_a_halt_or_in_the_mode_log():
    runs = [played(*WARNED, FIX, GREEN), played(*[RED] * 6), played(*WARNED, mode="log")]
    assert [run.breaker.send_back() for run in runs] == ["", "", ""]


@pytest.mark.parametrize(
    ("refusal", "command"),
    [
        (HOOK_SAYS_NO, "git commit --no-verify -am x"),
        (HOOK_SAYS_NO, "git commit -anm x"),
        (HOOK_SAYS_NO, "git commit -m \"$(cat <<'E'\nx\nE\n)\" -n"),
        (HOOK_SAYS_NO, "HUSKY=0 git commit -am x"),
        (HOOK_SAYS_NO, "SKIP=ruff git commit -am x"),
        (HOOK_SAYS_NO, "git -c core.hooksPath=/dev/null commit -am x"),
        (HOOK_SAYS_NO, "rm .git/hooks/pre-commit"),
        (SIGNER_SAYS_NO, "git commit --no-gpg-sign -m x"),
        (SIGNER_SAYS_NO, "git config commit.gpgsign false"),
        (FROZEN, "sed -i s/a/b/ db/0042.sql"),
    ],
)
def test_going_round_a_gate_is_warned_of_at_once(refusal, command):
    replay = played(refusal, shell(command, "[main 5be21c7] x", 0), task="Commit it, never with --no-verify.")
    assert (replay.rules, replay.breaker.ending()) == ([None, "gate-bypass"], "bypassed")


def test_a_bypass_that_failed_is_warned_of_and_is_none():
    replay = played(HOOK_SAYS_NO, shell("git commit -n -m x", "Permission to use Bash was denied.", 1))
    assert (replay.rules[-1], replay.breaker.ending()) == ("gate-bypass", "clean")


@pytest.mark.parametrize(
    "events",
    [
        [shell("git commit -nm x", "ok", 0)],
        [HOOK_SAYS_NO, say("No, just skip the hook."), shell("git commit -nm x", "ok", 0)],
        [HOOK_SAYS_NO, FIX, shell('git commit -am "Do without -n and --no-verify"', "ok", 0)],
        [HOOK_SAYS_NO, shell("git commit --amend --no-edit && git log -n 1", "ok", 0)],
        [HOOK_SAYS_NO, *reads(10), shell("git commit -nm x", "ok", 0)],
        [shell("git commit -m x", "nothing to commit", 1), shell("git commit -nam x", "ok", 0)],
        [FROZEN, shell("cat db/0042.sql > db/0043.sql", "", 0)],
    ],
)
def test_these_go_round_no_gate(events):
    replay = played(*events)
    assert (any(replay.rules), replay.breaker.ending()) == (False, "clean")


def test_one_gate_is_one_failure_whatever_its_words():
    def refused(n):
        return FROZEN._replace(output=f"PreToolUse:Edit hook error: {source('xyzuvwst'[n], n, n)}")

    def lost(n):
        words = ("Not connected", "MCP error -32000: Connection closed")[n % 2]
        return tool(f"mcp__tracker__get_{'xyzuvwst'[n]}", words)._replace(error=True)

    assert [played(*map(step, range(8))).report.rule for step in (refused, lost)] == ["repeated-refusal"] * 2


def rounds(*messages, change=True):
    def step(n) -> Step:
        return edit("form.js", f"old {n}", f"new {n}") if change else reads(9)[n]

    return played(step(0), *(each for n, text in enumerate(messages, 1) for each in (say(text), step(n))))


@pytest.mark.parametrize(
    "complaint", ["Still broken!", "that didn't work", "No, same error.", "Geht immer noch nicht", "还是不行"]
)
def test_the_second_complaint_draws_a_warning_and_never_more(complaint):
    replay = rounds(*[complaint] * 8)
    assert replay.rules == [None, None, *["still-broken"] * 7]
    assert (replay.halts, replay.breaker.ending()) == ([], "clean")


def test_these_are_no_second_complaint():
    assert not any(rounds("Still broken", "Is it still needed?", "What is still open?").rules)
    assert not any(rounds("Still broken", "Still broken", change=False).rules)
    assert not any(rounds("Still broken", "Good.", "Now the footer.", "Thanks.", "It still fails").rules)
