"""The docs' commands that need an agent, as typed, on the real hosts against a scripted model."""

import json
import re
import shlex

import pytest
import yaml

from tests.docs import PAGES, README, ROOT, blocks_of, copy_examples, name_of
from tests.install.clone import clone

pytestmark = pytest.mark.real_host

FIRST_NIGHT, MORNING, TEAM = (ROOT / "docs" / name for name in ("first-night.md", "morning.md", "team.md"))
QUESTION = "Should the export be CSV or Parquet?"
WORK = [
    {"write": "export.py", "text": "print('exported')\n"},
    {"shell": "python3 -B export.py > ~/proof"},
    {"say": "I have written the export."},
]


def night_of(work, last_words, review):
    """One session works, and the rest only speak: slowly from the fifth on, so the reviewer ends it."""
    later = {"repeat": 20, "steps": [{"say": last_words, "delay": 5}]}
    return {"steps": [*work, *[{"say": last_words}] * 3, later], "side": review}


BLOCKED_NIGHT = night_of(WORK, QUESTION, "Blocked. It needs to be told the format.")


def type_in(rig, lines, script=(), host="claude"):
    """Runs shell lines in the project, with unspin and the host on the PATH, and none of the rig's flags."""
    path = f"export PATH={rig.program.parent}:{rig.host_program(host).parent}:$PATH"
    program = rig.wrapper(host, f"{path}\n{lines}")
    return rig.run(host, script or [], program=program)


def typed_blocks(page):
    return [block for block in blocks_of(page) if block.host or block.runs_anywhere]


def output_of(rig, block, host="claude"):
    lines = f"python -c {shlex.quote(block.body)}" if block.language == "python" else block.script
    run = type_in(rig, lines, host=host)
    assert run.exit_code == 0, f"{block.body}\n{run.stdout}\n{run.stderr}"
    return run.stdout


def write_files_of(page, rig):
    for block in blocks_of(page):
        if block.title:
            block.write_into(rig.project)


def assert_the_agent_could_write_a_file_and_run_it(rig):
    assert (rig.project / "export.py").exists()
    assert (rig.home / "proof").read_text() == "exported\n"


def test_the_readmes_night_works_asks_and_goes_on_with_the_mornings_answer(rig):
    recipe, morning = typed_blocks(README)
    (rig.project / "PROMPT.md").write_text("Write the export of the orders.\n")

    night = type_in(rig, recipe.script, BLOCKED_NIGHT)
    assert_the_agent_could_write_a_file_and_run_it(rig)
    assert (night.exit_code, "# Blocked: in a model's opinion" in night.stderr) == (4, True), night.stderr
    assert "Write the export of the orders." in night.sent

    report, answer, status, scan = (type_in(rig, line) for line in morning.body.splitlines())
    assert [run.exit_code for run in (report, answer, status, scan)] == [0, 0, 0, 0]
    assert report.stdout.startswith("# Blocked: ") and QUESTION in report.stdout
    assert QUESTION in (rig.project / "night.html").read_text(encoding="utf-8")
    assert "the halt is lifted" in answer.stdout
    assert re.search(r"blocked +claude, .* about \$", status.stdout)
    assert "Scanned " in scan.stdout and "2 steps" in scan.stdout

    work = [{"shell": "echo 'FORMAT = 1' >> export.py"}, {"say": "It writes that format now."}]
    second = type_in(rig, recipe.script, night_of(work, "All tasks are done.", "Done. Nothing is left."))
    assert "Use Parquet." in second.sent.splitlines()[0]
    assert (second.exit_code, "# Done: " in second.stderr) == (3, True), second.stderr


def test_the_guide_leads_through_a_night_and_its_morning(rig):
    write_files_of(FIRST_NIGHT, rig)
    copy_examples(rig.project)
    (recipe,) = typed_blocks(FIRST_NIGHT)
    night = type_in(rig, recipe.script, BLOCKED_NIGHT)
    assert night.exit_code == 4, night.stderr
    assert_the_agent_could_write_a_file_and_run_it(rig)

    summary, *others = (output_of(rig, block) for block in typed_blocks(MORNING))
    (sample,) = (block.body for block in blocks_of(MORNING) if block.language == "text")
    # How many sessions were idle depends on when the reviewer's answer came.
    lines = [re.sub(r"^ *2-\d", "", line) for line in sample.splitlines() if line != "…"]
    assert [line for line in lines if line not in summary] == []
    assert "Answer: blocked. It needs to be told the format." in "".join(others)
    assert "expected" in (rig.project / "unspin.toml").read_text()


@pytest.mark.parametrize(("last_words", "exit_code"), [("I have written the export.", 0), (QUESTION, 4)])
def test_the_guides_workflow_lets_the_agent_work_and_fails_if_it_asks(rig, last_words, exit_code):
    (workflow,) = (yaml.safe_load(block.body) for block in blocks_of(TEAM) if block.language == "yaml")
    step = workflow["jobs"]["repair"]["steps"][-1]
    action = clone(rig.project / step["uses"])
    declared = yaml.safe_load((action / "action.yml").read_text())["inputs"]
    assert step["with"].keys() <= declared.keys()
    inputs = {name: each.get("default", "") for name, each in declared.items()}
    inputs |= {name: str(value) for name, value in step["with"].items()}
    inputs["program"] = str(rig.program)  # The rig has no package index to install from.
    variables = f"UNSPIN_ACTION_INPUTS={shlex.quote(json.dumps(inputs))} GITHUB_STEP_SUMMARY=~/summary"

    run = type_in(rig, f"{variables} python -I {action}/action/run.py", [*WORK[:-1], {"say": last_words}])

    assert run.exit_code == exit_code, run.stderr
    assert_the_agent_could_write_a_file_and_run_it(rig)
    assert ("# Blocked: " if exit_code else "# Finished: ") in (rig.home / "summary").read_text()


@pytest.mark.parametrize(
    ("page", "host"),
    [
        pytest.param(page, host, id=f"{name_of(page)}-{host}")
        for page in PAGES
        if page not in (README, FIRST_NIGHT, MORNING)
        for host in dict.fromkeys(block.host for block in blocks_of(page) if block.host)
    ],
)
def test_the_other_pages_commands_for_a_host_run(rig, page, host):
    copy_examples(rig.project)
    clone(rig.project / "unspin")
    blocks = blocks_of(page)
    last = max(place for place, block in enumerate(blocks) if block.host == host)
    for block in blocks[: last + 1]:
        if block.title:
            block.write_into(rig.project)
        elif block.runs_anywhere or block.host == host:
            output_of(rig, block, host)
