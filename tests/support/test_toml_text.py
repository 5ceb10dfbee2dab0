import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.errors import BadInput
from unspin.support.toml_text import add_to_list

FILES = [
    "",
    "# only a comment",
    'mode = "warn"  # expected = ["no"]\n',
    "expected = []",
    "expected = [\"a]\", 'b#']  # mine\nwindow = 9\n",
    '"Expected" = [\n  "a"  # why ]\n  # more\n]\n',
    'ignore_commands = ["expected", """\nexpected = [\n"""]\nexpected = [\n"a",\n]',
]


def add(file, *entries):
    add_to_list(str(file), "expected", entries, note="today", heading="Known.")


@given(st.sampled_from(FILES), st.lists(st.text(), min_size=1, max_size=3))
def test_any_text_is_added_and_every_character_of_the_file_stays(tmp_path_factory, text, entries):
    (file := tmp_path_factory.mktemp("toml") / "unspin.toml").write_text(text)
    add(file, *entries)
    changed = file.read_text(encoding="utf-8")
    (listed,) = (value for key, value in tomllib.loads(changed).items() if key.lower() == "expected")
    assert listed[-len(entries) :] == entries
    rest = iter(changed)
    assert all(character in rest for character in text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_saved_as_utf_8_with_its_own_line_ends(tmp_path, encoding):
    (file := tmp_path / "unspin.toml").write_bytes("# é\r\nexpected = ['a']\r\n".encode(encoding))
    add(file, 'say "é"')
    assert file.read_bytes() == "# é\r\nexpected = ['a',\r\n    'say \"é\"',  # today\r\n]\r\n".encode()


@pytest.mark.parametrize("text", ['expected = "a"', "[table]\n", "expected = ["])
def test_a_file_that_cannot_take_it_is_left_alone(tmp_path, text):
    (file := tmp_path / "unspin.toml").write_text(text)
    with pytest.raises(BadInput, match=r"unspin\.toml"):
        add(file, "b")
    assert file.read_text() == text
