import pytest

from unspin.engine.observe.calls import call_of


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
        "Bash", cwd="a", command="ls ", description="x", timeout=9
    )
    assert key("Bash", command="ls", cwd="a") != key("Bash", command="ls", cwd="b")
    assert key("create_ticket", description="a") != key("create_ticket", description="b")
