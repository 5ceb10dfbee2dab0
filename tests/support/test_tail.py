import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.support.tail import MAX_TAIL_BYTES, MAX_TAIL_LINES, records_from_end


@given(sizes=st.lists(st.integers(0, 20_000), max_size=8), ending=st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_every_whole_line_is_found_newest_first(tmp_path_factory, sizes, ending):
    file = tmp_path_factory.getbasetemp() / "tail.jsonl"
    records = [{"mark": number, "text": "é" * size} for number, size in enumerate(sizes)]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    file.write_bytes(ending.join([*lines, '{"other": 1}', '{"mark": "half writ']).encode())
    assert list(records_from_end(str(file), b"mark")) == records[::-1]


@pytest.mark.parametrize(("filler", "times"), [("x", MAX_TAIL_BYTES), ("\n", MAX_TAIL_LINES)])
def test_only_the_end_of_a_huge_file_is_read(tmp_path, filler, times):
    (tmp_path / "huge").write_text('{"mark": "old"}\n' + filler * times + '\n{"mark": "new"}\n')
    assert list(records_from_end(str(tmp_path / "huge"), b"mark")) == [{"mark": "new"}]


def test_what_is_no_file_has_no_records(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (None, 3, "", "a\0b", str(tmp_path), str(tmp_path / "pipe")):
        assert list(records_from_end(path, b"")) == []
