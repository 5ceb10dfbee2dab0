import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from unspin import assess
from unspin.cli.app import COMMANDS
from unspin.dispatch.deliveries import status_of
from unspin.engine.checker import CYCLE_AT, STALL_AT
from unspin.engine.patterns import causes
from unspin.engine.report.attempts import failed_attempt
from unspin.engine.report.diagnosis import DIAGNOSE_AT, ESCALATE_AFTER, REASSESS_AT, Diagnosis, diagnose
from unspin.errors import BadInput
from unspin.install.skills import SKILLS, install_skills, skill_folders, uninstall_skills
from unspin.strikes.counting import STOP_AT

SOURCE = Path(__file__).resolve().parents[1] / "skills"
CAUSES = [*vars(causes).values(), *causes.EXTERNAL.values(), *(row.means for row in causes.WORDED)]
PATTERNS = {
    cause.pattern for cause in CAUSES if isinstance(cause, causes.Cause) and cause.pattern != "LIMIT_REACHED"
}
HOST_FOLDERS = (".agents", ".claude")


def text_of(name):
    return (SOURCE / name / "SKILL.md").read_text(encoding="utf-8")


def rows_of(name):
    rows = [text.strip("|").split("|") for text in text_of(name).splitlines() if text.startswith("|")]
    return [[cell.strip() for cell in row] for row in rows[2:]]


def installed(base, name):
    return [base / folder / "skills" / name / "SKILL.md" for folder in HOST_FOLDERS]


def test_every_skill_in_the_repository_is_offered():
    assert sorted(path.name for path in SOURCE.iterdir()) == sorted(SKILLS)


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_is_valid_short_and_yields_to_a_stricter_one(name):
    assert pytest.importorskip("skills_ref").validate(SOURCE / name) == []
    assert len(text_of(name).split()) < 600
    assert "the strictest prevails" in text_of(name)


def test_self_diagnosis_has_the_engines_patterns_block_and_thresholds():
    text = text_of("self-diagnosis")
    assert {row[0] for row in rows_of("self-diagnosis")} == PATTERNS
    block = Diagnosis("WRONG_TOOL", 1, "", "", "", False, "low", "").block()
    shown = re.search(r"```text\n(.*?)```", text, re.DOTALL)[1]
    assert re.findall(r"^ *\w+:", shown, re.MULTILINE) == re.findall(r"^ *\w+:", block, re.MULTILINE)
    assert f"- {DIAGNOSE_AT} calls of a tool" in text
    assert f"- {DIAGNOSE_AT} errors were alike" in text
    assert f"the same request {REASSESS_AT} times" in text
    assert f"retry number {DIAGNOSE_AT}" in text
    assert f"more than {ESCALATE_AFTER} attempts" in text


def test_two_strikes_stops_where_the_ledger_does():
    assert f"fails {STOP_AT} times in a row, stop" in text_of("two-strikes")
    assert f"strike 1 of {STOP_AT}" in text_of("two-strikes")


def test_self_diagnosis_escalates_the_patterns_that_the_engine_does():
    always = re.search(r"is `yes` for (\w+) and (\w+),", text_of("self-diagnosis")).groups()
    outputs = ("Permission denied", "curl: (7) Failed to connect: Connection refused")
    diagnoses = [diagnose([failed_attempt("make", output, 1)]) for output in outputs]
    assert [(found.pattern, found.escalate_to_human) for found in diagnoses] == [(p, True) for p in always]


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_names_only_commands_that_exist(name):
    named = set(re.findall(r"`unspin ([a-z-]+)", text_of(name)))
    assert named
    assert named <= {command for group in COMMANDS.values() for command in group}


def test_each_row_of_the_dead_end_table_is_the_checkers_decision():
    failed = json.loads(re.search(r"```json\n(.*)\n", text_of("dead-end-detector"))[1])
    other = failed | {"approach": "another"}
    idle = failed | {"outcome": "success"}
    situations = {
        "the latest is blocked": [failed | {"outcome": "blocked", "blocker": "external"}],
        "the latest is waiting": [failed | {"outcome": "waiting"}],
        "the latest made progress": [failed | {"progress": True, "evidence": "narrowed"}],
        f"the last {DIAGNOSE_AT} failed alike": [failed] * DIAGNOSE_AT,
        f"the last {CYCLE_AT} failed as A/B/A/B": [failed, other] * 2,
        f"{STALL_AT} or more without progress": [idle] * STALL_AT,
        f"the last {REASSESS_AT} failed alike": [failed] * REASSESS_AT,
        "the latest failed": [failed],
        f"{REASSESS_AT} or more without progress": [idle] * REASSESS_AT,
        "otherwise": [idle],
    }
    decisions = {when: assess(attempts) for when, attempts in situations.items()}
    assert [
        (when, status, response.split("`")[1]) for when, status, response in rows_of("dead-end-detector")
    ] == [(when, decision["status"], decision["next_action"]) for when, decision in decisions.items()]


def test_the_command_lays_down_only_the_skill_that_is_named(unspin, project):
    assert unspin("install", "--skill", "two-strikes").returncode == 0
    written = sorted(path for path in project.rglob("*") if path.is_file() and path.name != "LICENSE")
    assert written == installed(project, "two-strikes")
    assert {path.read_text(encoding="utf-8") for path in written} == {text_of("two-strikes")}


def test_each_skill_carries_the_licence_wherever_it_goes(unspin, project):
    unspin("install", *(f"--skill={name}" for name in SKILLS))
    copies = [*SOURCE.glob("*/LICENSE"), *project.glob(".*/skills/*/LICENSE")]
    assert [path.read_text() for path in copies] == [(SOURCE.parent / "LICENSE").read_text()] * 3 * len(
        SKILLS
    )


def test_the_halt_skill_teaches_answers_that_dispatch_understands():
    taught = re.findall(r"`(I could not[^`]*|\{\"status[^`]*)`", text_of("halt"))
    assert list(map(status_of, taught)) == ["could-not"] * 2


def test_a_users_skill_follows_a_moved_claude_folder(unspin, home, tmp_path):
    unspin("install", "--user", "--skill", "halt", env={"CLAUDE_CONFIG_DIR": str(tmp_path / "work")})
    assert list(home.rglob("SKILL.md")) == installed(home, "halt")[:1]
    assert (tmp_path / "work" / "skills" / "halt" / "SKILL.md").is_file()


def test_uninstalling_a_linked_skill_leaves_no_dead_link(project):
    install_skills(["halt"], skill_folders(project)[:1])
    original, link = (path.parent for path in installed(project, "halt"))
    link.parent.mkdir(parents=True)
    link.symlink_to(original)
    uninstall_skills(["halt"], skill_folders(project))
    assert list(project.glob(".*/skills/*")) == []


def test_a_skill_is_found_where_a_wheel_carries_it(tmp_path, project):
    package = shutil.copytree(SOURCE.parent / "src" / "unspin", tmp_path / "a" / "site" / "unspin")
    shutil.copytree(SOURCE, package / "skills")
    (package / "skills" / "halt" / "SKILL.md").write_text("from the wheel")
    code = "from unspin.install.skills import *; install_skills(['halt'], skill_folders('.'))"
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    subprocess.run([sys.executable, "-c", code], cwd=project, env=environment, check=True)
    assert installed(project, "halt")[0].read_text() == "from the wheel"


def test_installing_can_be_tried_repeated_and_undone(project):
    install_skills(SKILLS, skill_folders(project), dry_run=True)
    assert not (project / ".agents").exists()
    install_skills(SKILLS, skill_folders(project))
    assert all("already" in message for message in install_skills(SKILLS, skill_folders(project)))
    uninstall_skills(SKILLS, skill_folders(project), dry_run=True)
    assert len(list(project.rglob("SKILL.md"))) == 2 * len(SKILLS)
    uninstall_skills(SKILLS, skill_folders(project))
    assert list(project.glob(".*/skills/*")) == []


@pytest.mark.parametrize("change", [install_skills, uninstall_skills])
def test_the_users_edits_to_a_skill_are_kept(project, change):
    install_skills(["halt"], skill_folders(project))
    path = installed(project, "halt")[0]
    path.write_text(edited := text_of("halt") + "My own rule.\n")
    assert "SKILL.md.old" in change(["halt"], skill_folders(project))[0]
    assert path.with_name("SKILL.md.old").read_text() == edited


def test_another_skill_of_the_same_name_is_left_alone(project):
    free, taken = installed(project, "halt")
    taken.parent.mkdir(parents=True)
    taken.write_text("mine")
    with pytest.raises(BadInput, match="another skill has this name"):
        install_skills(["halt"], skill_folders(project))
    uninstall_skills(["halt"], skill_folders(project))
    assert (free.exists(), taken.read_text()) == (False, "mine")


def test_a_misspelt_skill_gets_the_nearest_name_and_nothing_is_written(project):
    with pytest.raises(BadInput, match="did you mean 'two-strikes'"):
        install_skills(["halt", "two_strike"], skill_folders(project))
    assert not (project / ".agents").exists()


@pytest.mark.real_host
def test_npx_skills_add_installs_them_from_a_clone(tmp_path, project, home):
    hosts = Path(os.environ.get("HOSTS", ""))
    if not (hosts / "node_modules" / "skills").is_dir() or not (SOURCE.parent / ".git").exists():
        pytest.skip("needs a git checkout, and the npm package `skills` under $HOSTS")
    subprocess.run(["git", "clone", "-q", SOURCE.parent, tmp_path / "clone"], check=True)
    add = ["skills", "add", tmp_path / "clone", "-y", "-a", "claude-code", "-a", "codex"]
    subprocess.run(
        ["npx", "--offline", "--prefix", hosts, *add],
        cwd=project,
        env={"HOME": str(home), "PATH": os.environ["PATH"], "DO_NOT_TRACK": "1"},
        stdin=subprocess.DEVNULL,
        check=True,
    )
    assert sorted(path.name for path in (project / ".agents" / "skills").iterdir()) == sorted(SKILLS)
    assert all(path.is_file() for name in SKILLS for path in installed(project, name))


@pytest.mark.real_host
@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode"])
def test_a_real_host_offers_an_installed_skill_to_its_model(rig, host):
    rig.unspin("install", "--skill", "dead-end-detector")
    sent = rig.run(host, [{"say": "Done."}]).sent
    assert "Use during debugging or any task of many steps" in sent
    assert "self-diagnosis" not in sent
