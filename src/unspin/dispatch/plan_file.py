"""Reading a plan's TOML file. Whatever is wrong with it is named with its line."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from unspin.dispatch.incident_log import IncidentLog
from unspin.dispatch.jobs import Job, Plan, checked_names
from unspin.engine.text import unknown_name
from unspin.errors import BadInput
from unspin.retry.tries import Backoff
from unspin.support.files import StrPath, folded_key, parse_toml, read_text
from unspin.support.validation import BadValue

_PLAN_KEYS = ("parallel", "backoff", "max_wait", "grace", "job", "council", "incident_log")
_JOB_KEYS = ("name", "command", "timeout", "needs", "expect", "verify", "on_decision")
_HEADER = re.compile(r"""\s*+(\[\[?+)\s*+["']?+([\w-]++)["']?+\s*+(?:\]\]?+\s*+(?:#|$)|\.)""")
_KEY = re.compile(r"""\s*+["']?+([^\s"'=.#]++)["']?+\s*+[=.]""")

_Table = tuple[str, int]
"""A table's name, and its index among those of that name."""
_TOP: _Table = ("", 0)


def read_plan(path: StrPath) -> Plan:
    return parse_plan(read_text(path), os.fspath(path))


def parse_plan(text: str, name: str) -> Plan:
    document = parse_toml(text, name)
    lines = _Lines(text, name)
    with lines.naming_the_line(_TOP):
        values = _checked(document, "the plan", _PLAN_KEYS)
        tables = values.pop("job", [])
        if not isinstance(tables, list) or not tables:
            raise BadValue("a plan needs jobs, each under a line [[job]], in double brackets", "job")
        backoff = Backoff(**{key: values.pop(key) for key in ("backoff", "max_wait") if key in values})
    jobs = []
    for index, table in enumerate(tables):
        with lines.naming_the_line(("job", index)):
            jobs.append(Job(**_checked(table, "[[job]]", _JOB_KEYS, required=("name", "command"))))
    if "council" in values:
        with lines.naming_the_line(("council", 0)):
            values["council"] = _members(values["council"])
    if "incident_log" in values:
        with lines.naming_the_line(("incident_log", 0)):
            keys = ("file", "template")
            values["incident_log"] = IncidentLog(
                **_checked(values["incident_log"], "[incident_log]", keys, keys)
            )
    with lines.naming_the_line(_TOP, ("council", 0)):
        return Plan(os.path.realpath(name), jobs, backoff=backoff, **values)


def _members(table: object) -> Sequence[str]:
    members = checked_names("members", _checked(table, "[council]", ["members"], ["members"])["members"])
    if not members:
        raise BadValue("a council needs members", "members")
    return members


def _checked(table: object, title: str, keys: Sequence[str], required: Sequence[str] = ()) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise BadValue(f"this must be a table, under a line {title}")
    values = {}
    for written, value in table.items():
        key = folded_key(written)
        if key not in keys:
            raise BadValue(_unknown_key(written, title, keys), key)
        if key in values:
            raise BadValue(f"{key} is set twice", key)
        values[key] = value
    for key in required:
        if key not in values:
            raise BadValue(f"this {title} has no {key}")
    return values


def _unknown_key(written: str, title: str, keys: Sequence[str]) -> str:
    if folded_key(written) in _PLAN_KEYS:
        return f"{written} is no key of {title}; move it to the top of the plan, above every table"
    if folded_key(written) in _JOB_KEYS:
        return f"{written} is no key of {title}; it belongs under a [[job]]"
    return unknown_name("key", written, keys)


class _Lines:
    """The line number of each table and key, which `tomllib` does not give."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.numbers: dict[tuple[_Table, str], int] = {}
        table, counts, open_quotes = _TOP, dict[str, int](), ""
        for number, line in enumerate(text.split("\n"), 1):
            if not open_quotes and (header := _HEADER.match(line)):
                title = folded_key(header[2])
                counts[title] = counts.get(title, -1) + 1
                table = (title, counts[title])
                self.numbers[table, ""] = number
                self.numbers.setdefault((_TOP, title), number)
            elif not open_quotes and (key := _KEY.match(line)):
                self.numbers[table, folded_key(key[1])] = number
            for quotes in re.findall("\"\"\"|'''", line):
                open_quotes = "" if quotes == open_quotes else open_quotes or quotes

    @contextlib.contextmanager
    def naming_the_line(self, *tables: _Table) -> Iterator[None]:
        try:
            yield
        except BadValue as error:
            tables = tables if error.job is None else (("job", error.job),)
            spots = [*((table, error.key) for table in tables), (tables[0], ""), (_TOP, tables[0][0])]
            number = next((self.numbers[spot] for spot in spots if spot in self.numbers), 1)
            raise BadInput(f"{self.name}:{number}: {error}") from None
