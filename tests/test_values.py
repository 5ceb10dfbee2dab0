import io
import json
import sqlite3
import subprocess
import threading
from array import array
from collections import OrderedDict, UserDict, deque
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.guard.values import MAX_DEPTH, MAX_ITEMS, as_json, as_text


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Terse(Plain):
    def __repr__(self):
        return "Terse(...)"


class Slotted:
    __slots__ = ("_page",)

    def __init__(self, page):
        self._page = page


class Hostile:
    def __repr__(self):
        raise RuntimeError("no repr")

    def __getattribute__(self, name):
        raise RuntimeError("no attributes")


class Endless(UserDict):
    def items(self):
        return zip(count(), count())


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError("no text")


@dataclass
class Query:
    text: str


def cycle(content):
    items = [content]
    items.append({"back": items})
    return items


def nested(content, depth):
    for _ in range(depth):
        content = [content]
    return content


def caused_by(text):
    error = RuntimeError("the tool failed")
    error.__cause__ = OSError(text)
    return error


KINDS = {
    "default repr": lambda n: Plain(page=n),
    "repr that hides the difference": lambda n: Terse(page=n),
    "private attribute": lambda n: Terse(_page=n),
    "slot": Slotted,
    "dataclass": lambda n: Query(str(n)),
    "binary": lambda n: b"\xff" * 5000 + bytes([n]) + b"\xff" * 5000,
    "array": lambda n: array("i", [0] * 500 + [n] + [0] * 500),
    "deque": lambda n: deque([n]),
    "set": lambda n: {n, "a", None},
    "keys": lambda n: OrderedDict({(n, 0): "a"}),
    "cycle": cycle,
    "huge number": lambda n: 10**9000 + n,
    "date": lambda n: date(2026, 1, n),
    "decimal": Decimal,
    "path": lambda n: Path(str(n)),
    "partial": lambda n: partial(print, n),
    "exception": lambda n: KeyError(n),
    "cause": lambda n: caused_by(str(n)),
    "failed command": lambda n: subprocess.CalledProcessError(1, "make", output=f"{n} errors".encode()),
    "finished command": lambda n: subprocess.CompletedProcess("make", 1, "", f"{n} errors"),
}


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_values_look_alike_just_when_their_content_is_equal(make):
    one, twin, other = make(1), make(1), make(2)
    assert as_text(one) == as_text(twin) != as_text(other)
    assert json.loads(json.dumps(as_json(one))) == as_json(one)


@pytest.mark.parametrize(
    "make",
    [
        object,
        Plain,
        Hostile,
        UnprintableError,
        Endless,
        threading.Lock,
        io.StringIO,
        lambda: lambda: None,
        lambda: (number for number in range(3)),
        lambda: sqlite3.connect(":memory:"),
        lambda: nested(0, MAX_DEPTH + 1),
        lambda: nested(0, 20_000),
        lambda: [0] * (MAX_ITEMS + 1),
        lambda: ["a" * 2_000_000] * 50_000,
        lambda: [{"a" * 2_000_000: 0}] * 10_000,
    ],
)
def test_values_that_cannot_be_read_never_look_alike_even_at_a_reused_address(make):
    assert len({as_text(make()) for _ in range(5)}) == 5


def test_one_living_object_that_cannot_be_read_looks_like_itself():
    arguments = {"lock": threading.Lock(), "key": lambda item: item}
    assert as_json(arguments) == as_json(arguments)


def test_a_number_and_its_text_are_different_keys():
    assert len(as_json({1: "a", "1": "b"})) == 2


def test_a_value_that_doubles_at_every_level_is_given_up_on():
    value = []
    for _ in range(MAX_DEPTH - 1):
        value = [value, value]
    assert "cannot be compared" in as_json(value)


def test_iterators_are_not_consumed():
    arguments = [iter([1, 2]), (number for number in (1, 2)), io.StringIO("ab")]
    as_json(arguments)
    assert [list(iterator) for iterator in arguments] == [[1, 2], [1, 2], ["ab"]]


def test_private_attributes_are_never_shown():
    assert "opensesame" not in as_text(Plain(user="ada", _word="opensesame"))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(json_values)
def test_json_values_pass_unchanged(value):
    assert as_json(value) == value
