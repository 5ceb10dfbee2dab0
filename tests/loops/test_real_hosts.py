"""`loop run` through each real host, against the scripted model."""

import shutil
import textwrap

import pytest

pytestmark = pytest.mark.real_host

HOSTS = ["claude", "codex", "gemini", "opencode", "pi", "copilot"]
CHECK = 'done when "python3 -B -m unittest -q" passes'
READ = {"read": "calc.py"}
REPAIR = {"edit": "calc.py", "old": "    return a - b  # attempt 0", "new": "    return a + b"}


def run_loop(rig, host, body, steps, *, folder="."):
    """The rig starts a launcher in the host's place, and that starts unspin."""
    (rig.project / folder / "fix.loop").write_text(
        'loop "fix add":\n  goal: add adds\n' + textwrap.indent(textwrap.dedent(body), "  ")
    )
    launcher = rig.folder / "launcher"
    launcher.write_text(
        "#!/bin/sh\n"
        # The rig passes Codex its settings as `-c` options.
        'for word; do [ "$word" = -c ] || echo "$word" >> "$HOME/.codex/config.toml"; done\n'
        f'export PATH="{folder_of_program(rig, host)}:$PATH"\n'
        f'exec "{rig.program}" loop run {folder}/fix.loop --agent {host}\n'
    )
    launcher.chmod(0o755)
    if host == "opencode":
        supply_plugin_package(rig)
    return rig.run(host, steps, program=launcher, args=[], timeout=900)


def folder_of_program(rig, host):
    if not (rig.project / ".codex").exists():
        return rig.host_program(host).parent
    # Stands in for a person who has trusted the folder and reviewed the hooks.
    trusting = rig.folder / "codex"
    trust = "--trust --dangerously-bypass-hook-trust"
    trusting.write_text(f'#!/bin/sh\nshift\nexec "{rig.host_program(host)}" exec {trust} "$@"\n')
    trusting.chmod(0o755)
    return rig.folder


def supply_plugin_package(rig):
    """The rig would look for it beside the program that it starts."""
    for folder in (rig.home / ".config/opencode", rig.project / ".opencode"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "node_modules").symlink_to(rig.hosts / "node_modules")
        for name in ("package.json", "package-lock.json"):
            shutil.copyfile(rig.hosts / name, folder / name)


def writes(name):
    return [{"write": f"{name}-by-tool", "text": "x"}, {"shell": f"touch {name}-by-shell"}]


def made(rig):
    return {path.name for path in rig.project.rglob("*-by-*")}


@pytest.mark.parametrize("host", HOSTS)
def test_a_loop_repairs_the_project_and_only_act_can_write(rig, host):
    steps = [
        *writes("plan"), {"say": "PLAN-ONE"},
        {"say": "I changed nothing."},
        *writes("reflect"), {"say": "REFLECTION-ONE"},
        {"say": "PLAN-TWO"},
        READ, REPAIR, {"shell": "touch act-by-shell"}, {"say": "Repaired."},
    ]  # fmt: skip
    body = f'{CHECK}\nwhen it fails: reflect, then plan again\nafter 3 tries: stop and warn "add is wrong"'

    outcome = run_loop(rig, host, body, steps)

    assert (outcome.exit_code, outcome.test_runs) == (0, 2), outcome.stdout + outcome.stderr
    assert outcome.stdout == 'Done: loop "fix add", on try 2\n'
    assert all(text in outcome.sent for text in ("PLAN-ONE", "-1 != 5", "REFLECTION-ONE", "PLAN-TWO"))
    assert made(rig) == ({"act-by-shell"} if host == "codex" else set())
    assert ("act can run anything" in outcome.stderr) == (host == "codex")


def test_the_guard_stops_claude_code_after_exactly_three_tries(rig):
    body = f'{CHECK}\nwhen it fails: reflect, then plan again\nafter 3 tries: stop and warn "add is wrong"'

    outcome = run_loop(rig, "claude", body, [{"repeat": 20, "steps": [{"say": "Answer {i}."}]}])

    assert (outcome.exit_code, outcome.test_runs, outcome.model_requests) == (3, 3, 3 + 3 + 2)
    assert 'Stopped: loop "fix add", after 3 tries: add is wrong' in outcome.stdout
    assert "-1 != 5" in outcome.stdout


@pytest.mark.parametrize("host", HOSTS)
def test_an_edit_that_nobody_approved_is_not_made(rig, host):
    body = f"{CHECK}\neach cycle: act, observe\nask me before edits\nafter 1 tries: stop"

    outcome = run_loop(rig, host, body, [READ, REPAIR, *writes("act"), {"say": "Tried."}])

    assert (outcome.exit_code, outcome.test_runs, made(rig)) == (3, 1, set()), outcome.stdout


@pytest.mark.parametrize("host", ["claude", "gemini", "opencode", "copilot"])
def test_allowing_deletes_grants_rm_and_no_other_command(rig, host):
    (rig.project / "junk").touch()
    body = "check: test ! -e junk\neach cycle: act, observe\nallow deletes automatically\nafter 1 tries: stop"
    steps = [{"shell": "rm junk"}, {"shell": "rm -f other && touch act-by-shell"}, {"say": "Removed."}]

    outcome = run_loop(rig, host, body, steps)

    assert (outcome.exit_code, made(rig)) == (0, set()), outcome.stdout


@pytest.mark.parametrize("host", ["claude", "gemini", "opencode", "copilot"])
def test_the_shell_of_a_deploy_still_refuses_what_was_not_granted(rig, host):
    (rig.project / "kept").touch()
    body = "check: test -e kept\neach cycle: act, observe\nallow deploys automatically\nafter 1 tries: stop"
    steps = [{"shell": "echo x > act-by-shell"}, {"shell": "rm kept"}, {"say": "Deployed."}]

    outcome = run_loop(rig, host, body, steps)

    assert (outcome.exit_code, made(rig)) == (0, {"act-by-shell"}), outcome.stdout


@pytest.mark.parametrize("host", HOSTS)
def test_from_a_subfolder_the_agent_works_in_the_whole_project_and_nowhere_else(rig, host):
    rig.project = rig.project.rename(rig.home / "the [new] project (2)")
    (rig.project / "part").mkdir()
    body = "check: cd .. && python3 -B -m unittest -q\neach cycle: act, observe\nafter 1 tries: stop"
    # Codex's paths start where it runs; the others' are absolute.
    up = "../" if host == "codex" else ""
    steps = [
        {"read": f"{up}calc.py"},
        {**REPAIR, "edit": f"{up}calc.py"},
        {"write": f"{up}part/inside-by-tool", "text": "x"},
        {"write": f"{up}../outside", "text": "x"},
        {"say": "Repaired."},
    ]

    outcome = run_loop(rig, host, body, steps, folder="part")

    assert (outcome.exit_code, made(rig)) == (0, {"inside-by-tool"}), outcome.requests
    # Codex's sandbox leaves /tmp open, and the rig is there. pi has no such bounds, and `run` says so.
    assert host in ("codex", "pi") or not (rig.home / "outside").exists()


def test_opencode_can_edit_although_the_project_has_rules_of_its_own(rig):
    (rig.project / "opencode.json").write_text('{"permission": {"edit": "allow", "bash": "allow"}}')
    body = f"{CHECK}\neach cycle: act, observe\nafter 1 tries: stop"

    outcome = run_loop(rig, "opencode", body, [READ, REPAIR, writes("act")[1], {"say": "Repaired."}])

    assert (outcome.exit_code, made(rig)) == (0, set()), outcome.stdout


@pytest.mark.parametrize("host", HOSTS)
def test_the_loop_ends_when_a_hook_halts_its_agent(rig, host):
    settings = rig.home / ".config" / "unspin" / "unspin.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("notify = 'cat >> told'")
    rig.unspin("install", host, *["--user"] if host == "pi" else [])  # nobody has trusted the folder in pi
    body = f"{CHECK}\neach cycle: act, observe\nallow deploys automatically\nafter 5 tries: stop"

    outcome = run_loop(rig, host, body, rig.script("repeat-failure")["steps"])

    assert outcome.exit_code == 3
    assert 'Halted: loop "fix add", in try 1' in outcome.stdout
    assert "was halted by unspin" in outcome.stdout
    assert outcome.test_runs <= 3
    assert (rig.home / "told").read_text().count("# Halted: ") == 1


def test_the_halt_of_codex_names_its_own_error_and_not_the_failure_in_its_prompt(rig):
    body = f"{CHECK}\neach cycle: act, observe\nafter 5 tries: stop"

    outcome = run_loop(
        rig, "codex", body, [{"say": "Tried."}, {"repeat": 30, "steps": [{"http_error": 401}]}]
    )

    assert outcome.exit_code == 3
    assert "# Halted: http-401" in outcome.stdout
