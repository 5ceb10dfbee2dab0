import pytest

CHECK = 'done when "make" passes\n'
RETRY = "when it fails: reflect, then plan again\n"
GUARD = 'after 4 tries: stop and warn "the importer misreads dialects"'
RIGOROUS = "rigor: agentic engineering\nloop:\n  goal: g\n  "


def findings(bench, text):
    bench.write(text)
    result = bench.command("lint", "a.loop")
    assert result.code == (1 if result.out else 0), result.err
    return [" ".join(line.removeprefix("a.loop:").split()[:2]) for line in result.out.splitlines()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CHECK + RETRY + GUARD, []),
        (CHECK + GUARD.replace("4", "10"), []),
        ("a human reviews before stopping", []),
        (CHECK + 'when it fails: stop and warn "the build is red"', []),
        (CHECK + RETRY, ["1: no-guard"]),
        (CHECK, ["1: implicit-retry"]),
        (GUARD, ["1: no-check"]),
        (GUARD + "\n" + CHECK, ["3: guard-not-last"]),
        (CHECK + GUARD.replace("4", "11"), ["4: many-tries"]),
        (CHECK + GUARD.replace("4", "25"), ["4: guard-at-cap"]),
        (CHECK + GUARD.replace("4", "0"), ["4: zero-tries"]),
        (CHECK + "after 3 tries: stop", ["4: empty-message"]),
        (CHECK + 'after 3 tries: stop and warn ""', ["4: empty-message"]),
        (CHECK + 'after 3 tries: stop and warn "Still stuck - needs a human!"', ["4: generic-message"]),
        (CHECK + "after 3 tries: ask a human", ["4: guard-never-stops"]),
        (CHECK + "after 3 tries: ask a human\n" + GUARD, []),
        ('done when "make" passes 3 times\n' + RETRY, ["1: no-guard", "3: times-is-no-ceiling"]),
        ('done when "make" passes 3 times\n' + GUARD, []),
        (CHECK + "when it passes: ask a human\n" + GUARD, ["4: pass-never-stops"]),
        (CHECK + "when it fails: stop", ["4: bare-stop"]),
        (CHECK + RETRY + "when it breaks: ask a human\n" + GUARD, ["5: unused-rule"]),
        (CHECK + "each cycle: plan, act\n" + GUARD, ["1: no-observe"]),
        (CHECK + "each cycle: act, observe\n" + RETRY + GUARD, ["5: reflect-without-plan"]),
        (CHECK + "allow pushes\n" + GUARD, ["4: idle-allow"]),
        ("done when \"cat a | grep -E 'b|c'\" finds nothing\n" + GUARD, ["3: grep-finds-nothing"]),
        ('check: "make test" passes twice.\n' + GUARD, ["3: check-as-command"]),
        ("check: \u201cmake test\u201d passes\n" + GUARD, ["3: check-as-command"]),
        ('check: "./my tool" passes --all\n' + GUARD, []),
        ('done when "! cat a | grep b" finds nothing\n' + GUARD, []),
        ('done when "grep b a || true" finds nothing\n' + GUARD, []),
        ('done when the skill "s" approves on the trajectory\n' + GUARD, ["3: not-supported", "3: no-bar"]),
        (
            'done when the skill "s" approves on the trajectory\n  the bar: honest\n' + GUARD,
            ["3: not-supported"],
        ),
        (RIGOROUS + CHECK, ["1: not-supported", "2: no-eval"]),
        (
            RIGOROUS + 'done when the skill "s" approves',
            ["1: not-supported", "2: no-test", "4: not-supported"],
        ),
        (
            "rigor: vibe coding\nmode: orchestrator # no goal:",
            ["1: not-supported", "2: not-supported", "2: vibe-unattended"],
        ),
        ("git:\n  do not commit\nloop:\n  goal: g\n  " + CHECK + "  " + GUARD, ["1: not-supported"]),
        ("check: curl app.test/#/health\n" + GUARD, ["3: cut-command"]),
        ("check: grep -q ' # x' a\n" + GUARD, ["3: cut-command"]),
        ("look at: issue #42\nlook at: C# code\n" + CHECK + GUARD, ["3: cut-text", "4: cut-text"]),
        ('check: make #quick\ncheck: "a#b" passes#c\nlook at: a # b\nlook at: "#42"\n' + GUARD, []),
        ("# no goal:", ["1: no-loop"]),
    ],
)
def test_each_mistake_is_found_on_its_line_and_sound_files_pass(bench, text, expected):
    assert findings(bench, text) == expected


def test_lint_runs_nothing_and_goes_on_after_a_file_that_it_cannot_read(bench):
    bench.write("check: touch ran")

    result = bench.command("lint", "missing.loop", "a.loop")

    assert result.code == 2
    assert "missing.loop: cannot be read" in result.err
    assert result.out.startswith("a.loop:1: implicit-retry ")
    assert not (bench.project / "ran").exists()
