"""Judging a halt on the page, and overruling the right one."""

import csv
import re
import shlex

import pytest

from tests.review.reviewers import ScriptedReviewer
from tests.scan.pages import click, copied, names, night_log, panel, shell
from tests.transcripts.writers import STUCK, claude_result, lines, step_log
from unspin.cli.app import main

pytestmark = pytest.mark.slow


@pytest.fixture
def allow(capsys):
    """Runs a copied command, and returns what it printed."""

    def allow(command):
        program, verb, *arguments = shlex.split(command)
        with pytest.raises(SystemExit) as end:
            main([verb, *arguments])
        told = capsys.readouterr()
        assert (program, verb, end.value.code) == ("unspin", "allow", 0), told.err
        return told.out

    return allow


def command_of(page, place):
    title = page.locator(".stuck b").nth(place).inner_text()
    page.get_by_role("button", name="Evidence").nth(place).click()
    panel(page, title)
    return copied(page, "Copy command")


@pytest.mark.parametrize(("folder", "is_reviewed"), [("cases", False), ("busy/cases", True)])
def test_every_halted_case_has_a_mark_evidence_and_a_command_for_that_halt(
    open_page, scan, allow, shared, project, tmp_path, folder, is_reviewed
):
    with open(shared / folder / "expected.tsv") as table:
        stuck = [row["case"] for row in csv.DictReader(table, delimiter="\t") if row["expect"] == "stop"]
    review = ["--review", ScriptedReviewer(tmp_path, "circling. It repeats.").command] * is_reviewed
    page = open_page("", *(shared / folder).glob("*.jsonl"), *review)
    halted = [run for run in page.runs if run["halt"] is not None]
    assert len(halted) >= len(stuck) - 1
    for run in halted:
        page.select_option("#file", run["file"])
        assert names(page) == [run["run"]]
        assert page.locator(".run .halt:is(.bar, .step):visible").count() >= 1
        assert page.locator(".strip .halt").first.get_attribute("data-at") == str(run["halt"])
        command = command_of(page, 0)
        assert page.locator(".evidence .proof").count() >= 2
        assert page.locator(".evidence li.proof:not(:has(.call, .record))").count() == 0
        assert run["run"] in command
        told = allow(command)
        (after,) = scan(run["file"], "--json", *review).runs.values()
        assert after["halt"] is None or after["halt"] > run["halt"], told
        (project / "unspin.toml").unlink()


def test_each_of_two_halts_has_its_own_command_in_whatever_order_they_are_run(
    open_page, scan, allow, logs, unspin
):
    with open(logs / "stuck.jsonl", "a") as log:
        log.write(step_log([("make", "error: no rule to make target", 2)] * 12, "stuck"))
    page = open_page()
    first, second = command_of(page, 0), command_of(page, 1)
    assert re.findall("`(unspin allow .*?)`", unspin("report", logs / "stuck.jsonl").stdout) == [
        first,
        second,
    ]
    link = "#" + page.url.partition("#")[2]
    assert "make" not in allow(first).partition("Recorded")[2].partition("\n")[2]
    assert scan("--json", logs).runs["stuck"]["halt"] > len(STUCK)
    assert "no rule to make" in panel(open_page(link), "Why")
    again = unspin(*shlex.split(first)[1:])
    assert (again.returncode, "allowed already" in again.stderr) == (2, True)
    allow(second)
    assert scan("--json", logs).runs["stuck"]["halt"] is None


def test_a_second_halt_of_a_loop_has_its_own_evidence(open_page, project):
    def loop(command):
        turn = [{"user": "Go on.", "auto": True}, shell(command, "nothing", 0), {"said": "All done."}]
        return [{"user": "Start."}, *turn * 8]

    (project / "log").write_text(lines([*loop("cat first.md"), *loop("cat second.md")]))
    page = open_page("", "log")
    assert page.locator(".step.halt:visible:not(.legend *)").count() == 2
    page.get_by_role("button", name="Evidence").nth(1).click()
    assert "first.md" not in panel(page, "cat second.md")
    assert "Halted after step" in panel(page, "a later loop than the chart's")
    assert "This loop is steps 1 to 8 of 16." in page.inner_text("figure")


@pytest.mark.parametrize("before", ["", "# ours\r\nChain-Limit = 4  # for now\r\n"])
def test_the_command_for_a_loops_halt_raises_its_limit_from_any_folder(open_page, allow, project, before):
    (project / "unspin.toml").write_bytes(before.encode())
    (logs := project / ".ralph").mkdir()
    for n in range(1, 7):
        (logs / f"iteration_{n}.log").write_text(claude_result("All done; nothing is left.", f"s{n}"))
    command = command_of(open_page("", ".ralph"), 0)
    assert str(logs) in command
    assert "chain_limit = 8" in allow(command)
    assert open_page("", ".ralph").runs[0]["halt"] is None
    assert not before or (project / "unspin.toml").read_bytes() == before.replace("4", "8").encode()


def test_a_name_with_a_shells_signs_stays_one_word_in_the_command(open_page, allow, project, tmp_path):
    name = "a $(touch pwned); 'b'"
    (project / "log").write_text(night_log("P" * 7, run=name))
    page = open_page("", "log", "--review", ScriptedReviewer(tmp_path, "circling").command)
    click(page, "Evidence")
    command = copied(page, "Copy command")
    assert shlex.split(command)[2:4] == [name, "--halt"]
    assert "the reviewer says circling" in allow(command)


def test_a_limit_is_not_raised_for_all_projects_nor_unless_the_halt_is_named(
    open_page, unspin, project, home
):
    (project / "log").write_text(night_log("PIIIII"))
    arguments = shlex.split(command_of(open_page("", "log"), 0))[1:]
    elsewhere, unnamed = unspin(*arguments, cwd=home), unspin(*arguments[:2])
    assert (elsewhere.returncode, "run it in the project" in elsewhere.stderr, unnamed.returncode) == (
        2,
        True,
        2,
    )
    assert [*home.rglob("*.toml"), *project.rglob("*.toml")] == []
