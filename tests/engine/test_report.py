import json
import random

import pytest
from markdown_it import MarkdownIt

from tests.engine.steps import play, shell
from unspin.engine.report import report as reports
from unspin.engine.report.report import Report

PLACE = {
    "project": "/home/user/shop",
    "host": "Claude Code",
    "when": "2026-03-01 02:14 UTC",
    "run": "4f2a",
    "spent": "$1.20",
    "resume": "claude --resume 4f2a",
}
LIVE = ["[a](http://x.test)", "![a](x.png)", "<img src=x>", "`", "``", "```", "«", "»", "\\", "\n# a", "\n\n"]
LIVE += ["http://x.test/a", "*a*", "__a__", " ", "[a]: x", "<http://x.test>", "Error: ", "a: not found\n"]


def report_on(output="Error: no luck"):
    return play([shell("./check", output, 1)] * 8).report


def test_a_report_says_where_and_when_and_keeps_that_when_stored():
    report = report_on()._replace(**PLACE)
    assert Report.from_dict(json.loads(json.dumps(report.to_dict()))) == report
    assert all(fact in report.markdown() and fact in report.summary() for fact in PLACE.values())


def test_a_report_that_knows_no_place_has_the_keys_of_the_first_release():
    stored = report_on()._replace(finding="", outcome="").to_dict()
    assert " ".join(stored) == "rule reason check command output tries diagnosis needed way_on exemption"
    assert Report.from_dict(stored).markdown().startswith("# Halted: ")


@pytest.mark.parametrize("heading", [reports.WITHHELD, reports.WARNED, reports.STUCK, reports.BYPASSED])
def test_a_run_that_was_not_halted_is_not_said_to_be(heading):
    report = report_on()._replace(heading=heading)
    assert report.markdown().startswith(f"# {heading}: ")
    assert "unspin halted" not in report.summary()
    assert "this halt" not in report.markdown()


def test_allowing_the_finding_is_offered_before_exempting_the_call():
    text = (
        report_on()
        ._replace(finding="f", run="4f2a", exemption='ignore_commands = ["a #v1:0a1b2c3d"]')
        .markdown()
    )
    assert text.index("`unspin allow 4f2a`") < text.index("ignore_commands")


def test_others_text_never_becomes_live_markdown():
    chance = random.Random(17)
    for _ in range(300):
        text = "".join(chance.choices(LIVE, k=6))
        report = report_on(text + "x")
        tries = tuple(attempt._replace(note=text) for attempt in report.tries)
        report = report._replace(reason=text, check=text + "x", way_on=text, project=text + "x", tries=tries)
        blocks = MarkdownIt().parse(report.markdown())
        kinds = {token.type for block in blocks for token in [block, *(block.children or [])]}
        assert kinds.isdisjoint({"link_open", "image", "html_inline", "html_block", "em_open", "strong_open"})
        assert sum(block.type == "heading_open" for block in blocks) == 6
