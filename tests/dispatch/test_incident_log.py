import csv
import json

import pytest

from unspin.dispatch.incident_log import IncidentLog
from unspin.retry.failures import Failure
from unspin.retry.tries import Backoff, Tries

ERROR = '=SUM(1, 2) | said "no" {job}\nsecond line'


@pytest.fixture
def add(tmp_path):
    def add(file, template):
        tries = Tries("Job 'a'", "make", Backoff())
        tries.failed(Failure("error", "exited with code 1", ERROR))
        IncidentLog(file, template).add(tmp_path, "id-1", "a", tries.report(""), "halt-1.md")
        return (tmp_path / file).read_bytes().decode()

    return add


def test_an_entry_follows_what_is_there_with_the_files_own_line_ends(add, tmp_path):
    (tmp_path / "log.md").write_bytes(b"# Incidents\r\nold")
    assert (
        add("log.md", "## {job}: {cause}\n{report}") == "# Incidents\r\nold\r\n## a: error\r\nhalt-1.md\r\n"
    )


def test_an_error_stays_one_value_in_json(add):
    entry = add("logs/new.jsonl", '{"job": {job}, "text": "said: {output}"}')
    assert json.loads(entry) == {"job": "a", "text": f"said: {ERROR}"}


@pytest.mark.parametrize("template", ["{id},{output}", '"{id}","{output}"'])
def test_an_error_stays_one_cell_and_no_formula_in_a_spreadsheet(add, template):
    assert list(csv.reader(add("log.csv", template).splitlines(True))) == [["id-1", f"'{ERROR}"]]


def test_an_error_stays_one_cell_in_a_markdown_table(add):
    assert add("log.md", "| {output} |") == '| =SUM(1, 2) \\| said "no" {job} second line |\n'
