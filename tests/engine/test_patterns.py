import importlib
import pkgutil
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.engine import patterns
from unspin.engine.patterns.pattern import Pattern, Table
from unspin.engine.patterns.signs import SIGNS

SOURCE = Path(__file__).resolve().parents[2] / "src"
ZEROED = str.maketrans("123456789", "0" * 9)
ROWS = {
    row: f"{module.name}:{row.name}"
    for module in pkgutil.iter_modules(patterns.__path__)
    for value in vars(importlib.import_module(f"{patterns.__name__}.{module.name}")).values()
    for row in (value if isinstance(value, tuple) else [value])
    if isinstance(row, Pattern)
}


@pytest.mark.parametrize("row", ROWS, ids=ROWS.get)
def test_each_row_finds_its_sample(row):
    """A table may read its text as it is, in lower case, or with every digit as 0."""
    assert any(hint.translate(ZEROED) in row.sample.lower().translate(ZEROED) for hint in row.hints)
    assert any(map(row.regex.search, (row.sample, row.sample.lower(), row.sample.translate(ZEROED))))


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.0 to 3.11.4, and so Debian 12, get that wrong. An atomic group, `(?>(?:…)*)`, is safe."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert [path.name for path in SOURCE.rglob("*.py") if possessive.search(path.read_text("utf-8"))] == []


@given(st.lists(st.sampled_from([*(hint for sign in SIGNS for hint in sign.hints), *" \nox"])).map("".join))
def test_a_table_finds_the_same_rows_whatever_its_stems(text):
    for stems in ("error|fail|no", "e"):
        table = Table(SIGNS, stems)
        assert table.rows_with(table.hints_in(text)) == [sign for sign in SIGNS if sign.hinted(text)]
