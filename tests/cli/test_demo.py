import re


def test_the_demo_warns_blocks_halts_and_reports_whatever_the_users_settings(unspin, project, home):
    done = unspin("demo", env={"UNSPIN_MODE": "log", "PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0, done.stderr
    assert "scripted" in done.stdout
    loop, stuck = done.stdout.split("\n2. ")
    assert re.findall(r"^(?:loop +Session (\d+)|HALT|BLOCK)", loop, re.MULTILINE) == [*"123456", ""]
    assert all(part in loop for part in ("# Done: ", "passes.", "changed orders.py", "3-6  idle"))
    stages = re.findall(r"^(WARN|BLOCK|HALT|## 5)", stuck, re.MULTILINE)
    assert list(dict.fromkeys(stages)) == ["WARN", "BLOCK", "HALT", "## 5"]
    assert list(home.iterdir()) == []
