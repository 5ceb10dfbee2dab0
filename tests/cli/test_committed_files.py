"""A secret that masking cannot know stays out of the files that get committed."""

import json
import subprocess

from tests.hosts.scripted_claude import ScriptedClaude, shell

SECRET = "zorblat"
SAID = f"KeyError: {SECRET} was rejected"


def committed(checkout):
    listed = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=checkout, text=True
    )
    return "\n".join((checkout / name).read_text() for name in listed.splitlines())


def test_the_settings_get_a_name_and_a_fingerprint(unspin, checkout):
    ScriptedClaude(checkout).spin(lambda: shell(f"./login {SECRET}", f"Exit code 1\n{SAID}"))
    unspin("allow")
    assert "KeyError of login #v1:" in committed(checkout)
    assert SECRET not in committed(checkout)


def test_the_ledger_gets_names_and_this_machine_still_shows_the_text(unspin, checkout):
    unspin("run", "login", "--", "sh", "-c", f"echo {SAID}; exit 1")
    unspin("strike", "by hand", "--note", SAID)
    unspin("pass", "other", "--note", SAID)
    assert SECRET not in committed(checkout)
    assert [json.loads(line)["note"] for line in committed(checkout).split("\n")[:2]] == ["KeyError"] * 2
    assert [json.loads(row)["note"] for row in unspin("ledger", "--json").stdout.splitlines()] == [SAID] * 3


def test_the_log_of_setbacks_gets_a_name_and_this_machine_still_shows_the_text(unspin, checkout, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text(f'[[job]]\nname = "login"\ncommand = "echo {SAID} >&2; exit 1"\n')
    assert unspin("dispatch", plan).returncode == 3
    assert '"error": "KeyError"' in committed(checkout)
    assert SECRET not in committed(checkout)
    assert json.loads(unspin("setbacks", "--json").stdout)["error"] == SAID
