"""The docs' commands that need an agent, as typed, on the real hosts against a scripted model."""

import json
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
BLOCKED_NIGHT = {
    "steps": [*WORK, {"repeat": 20, "steps": [{"say": QUESTION}]}],
    "side": "Blocked. It needs to be told the format.",
}


def type_in(rig, lines, script=(), host="claude", **more):
    """Runs shell lines in the project, with unspin and the host on the PATH, and none of the rig's flags."""
    path = f"export PATH={rig.program.parent}:{rig.host_program(host).parent}:$PATH"
    program = rig.wrapper(host, f"{path}\n{lines}")
    return rig.run(host, script or [], program=program, **more)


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
    assert (night.exit_code, "# Blocked: " in night.stderr) == (4, True), night.stderr
    assert "Write the export of the orders." in night.sent
    assert "side" in [request["thread"] for request in night.requests], "the reviewer should be asked"

    report, answer, status, scan = (type_in(rig, line) for line in morning.body.splitlines())
    assert [run.exit_code for run in (report, answer, status, scan)] == [0, 0, 0, 0]
    assert report.stdout.startswith("# Blocked: ") and QUESTION in report.stdout
    assert QUESTION in (rig.project / "night.html").read_text(encoding="utf-8")
    print(night.stderr, report.stdout, answer.stdout, status.stdout, scan.stdout, sep="\n=====\n")

    finish = [{"shell": "echo 'FORMAT = 1' >> export.py"}, {"say": "It writes that format now."}]
    done = [{"repeat": 20, "steps": [{"say": "All tasks are done."}]}]
    second = type_in(rig, recipe.script, {"steps": finish + done, "side": "Done. Nothing is left."})
    assert "Use Parquet." in second.sent.splitlines()[0]
    assert (second.exit_code, "# Done: " in second.stderr) == (3, True), second.stderr


def test_the_guide_leads_through_a_night_and_its_morning(rig):
    write_files_of(FIRST_NIGHT, rig)
    copy_examples(rig.project)
    (recipe,) = typed_blocks(FIRST_NIGHT)
    night = type_in(rig, recipe.script, BLOCKED_NIGHT)
    assert night.exit_code == 4, night.stderr
    for block in typed_blocks(MORNING):
        run = type_in(rig, block.script)
        print("=====", block.body, run.exit_code, run.stdout, run.stderr)
