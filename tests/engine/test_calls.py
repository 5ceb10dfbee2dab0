import pytest

from unspin.engine.observe.calls import call_of
from unspin.engine.observe.pauses import pause_asked_for, pause_of, seconds_in
from unspin.engine.observe.shell_words import without_quoted
from unspin.engine.observe.version_control import is_bookkeeping, moves_in, uses_version_control


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("echo done", "idle"),
        ("sleep 5", "idle"),
        ("cd src && grep -rn 'a > b; rm x' . | head", "read"),
        ("git -C app log --oneline", "read"),
        ("cat a 2>/dev/null", "read"),
        ("sed -n 1,9p a.py", "read"),
        ("sed -i s/a/b/ a.py", "edit"),
        ("find . -name '*.pyc' -delete", "edit"),
        ("echo a > notes", "edit"),
        ("cat > a.py <<'EOF'\nmake\nEOF", "edit"),
        ("git checkout main", "edit"),
        ("pytest > log 2>&1", "run"),
        ("CI=1 timeout 60 npm test", "run"),
        ("sudo -u bob cat f", "read"),
        ("/usr/bin/env -u HOME timeout -s KILL 5 stdbuf -o L cat f", "read"),
        ("find . -exec ./fix {} +", "run"),
        ('echo "$(./rotate)"', "run"),
        ("git push", "run"),
        ("cat `./newest`", "run"),
        ("while read -r name; do cat $name; done < names", "run"),
        ("for name in a b; do cat $name; done  # then make", "read"),
        ("diff <(ls a) <(ls b)", "read"),
        ('cd "C:\\app\\"; npm test', "run"),
        ("", "poll"),
    ],
)
def test_a_command_has_the_effect_of_its_strongest_part(command, kind):
    assert call_of("Bash", {"command": command}).kind == kind


@pytest.mark.parametrize(
    ("tool", "arguments", "kind"),
    [
        ("Read", {"file_path": "a"}, "read"),
        ("mcp__tracker__listIssues", {}, "read"),
        ("mcp__tracker__create_issue", {}, "act"),
        ("MultiEdit", {"file_path": "a"}, "edit"),
        ("str_replace_editor", {"command": "view", "path": "a"}, "read"),
        ("apply_patch", "*** Begin Patch\n*** Update File: a.py\n", "edit"),
        ("shell", {"command": ["bash", "-lc", "ls"]}, "read"),
        ("browser_click", {}, "nudge"),
        ("Task", {"prompt": "a"}, "delegate"),
        ("write_stdin", {"chars": ""}, "poll"),
        ("read_bash", {"shellId": "0", "delay": 30}, "poll"),
        ("write_agent", {"agent_id": "a", "message": "Look again."}, "delegate"),
        ("write_stdin", {"chars": "y\n"}, "run"),
        ("think", {"thought": "a"}, "idle"),
        ("frobnicate", None, "act"),
    ],
)
def test_a_tools_kind_is_told_from_its_name_and_arguments(tool, arguments, kind):
    assert call_of(tool, arguments).kind == kind


def test_the_key_ignores_order_narration_and_patience_but_not_content():
    def key(tool, **arguments):
        return call_of(tool, arguments).key

    assert key("Bash", command="ls", cwd="a") == key(
        "Bash", cwd="a", command="ls", description="x", timeout=9
    )
    assert key("Bash", command="ls", cwd="a") != key("Bash", command="ls", cwd="b")
    assert key("create_ticket", description="a") != key("create_ticket", description="b")


@pytest.mark.parametrize(
    ("command", "last", "exit_tells"),
    [
        ("cd app && make  # all of it", "make", True),
        ("# Build.\npython - <<E\nprint(1); print(2)\nE\n", "python", True),
        ("make | tail", "tail", False),
        ("make  # first\necho done", "echo", False),
        ("(cd app && make all); ls", "ls", False),
        ("until curl -s localhost; do sleep 1; done", "done", False),
        ("make -j$(nproc)", "make", True),
        ("""echo "$(echo "it's")"; touch a.py""", "", False),
    ],
)
def test_the_last_program_sets_the_exit_code(command, last, exit_tells):
    found = call_of("Bash", {"command": command}).command
    assert (found.last, found.exit_tells) == (last, exit_tells)


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("echo $((37*92))", "run"),
        ("echo `make`", "run"),
        ("cat > a.py <<E\nx\nE\ncd `pwd`\npytest", "edit"),
        ('echo "x" `date` >> "a.py"', "edit"),
        ("cat > $(pwd)/a.py <<E\nx\nE", "edit"),
        ("grep -c '`make`' a.md", "read"),
    ],
)
def test_a_substitution_hides_no_work(command, kind):
    assert call_of("Bash", {"command": command}).kind == kind


def test_quoted_text_comments_and_documents_can_be_left_out():
    script = "git commit -m 'use --no-verify' # or -n\ncat <<E\nrm x\nE\nls"
    assert without_quoted(script).split() == ["git", "commit", "-m", "cat", "<<E", "ls"]


@pytest.mark.parametrize(
    ("command", "uses_git", "only_records", "moves"),
    [
        ("git add -A && git -C app commit -m 'run; make' && git status", True, True, []),
        ("rtk git push", True, True, []),
        ("make && git commit -am Tax", True, False, []),
        (
            "git stash list; git stash; git switch main; git stash pop",
            True,
            False,
            ["stash", "switch", "stash pop"],
        ),
        ("grep -r --exclude-dir=.git total .; which git make", False, False, []),
    ],
)
def test_what_a_command_does_with_git_is_read_from_its_words(command, uses_git, only_records, moves):
    call = call_of("Bash", {"command": command})
    assert (uses_version_control(call), is_bookkeeping(call), moves_in(call)) == (
        uses_git,
        only_records,
        moves,
    )


@pytest.mark.parametrize(
    "command", ["sleep 1m30s", "sleep 1m 30s", "sleep 60; ls; sleep 30", "Start-Sleep -Milliseconds 90000"]
)
def test_a_length_of_time_is_the_same_in_a_sleep_a_refusal_and_a_setting(command):
    slept = pause_of(call_of("Bash", {"command": command}))
    assert slept == pause_asked_for("Try again in 1m30s.") == seconds_in("1m30s") == 90
