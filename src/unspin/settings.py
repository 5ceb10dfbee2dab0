"""The policy in force: the user's file, then the project's `unspin.toml`, then the environment."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from unspin.engine.policy import Policy
from unspin.engine.text import unknown_name
from unspin.errors import BadInput, Unavailable
from unspin.support.files import folded_key, parse_toml, read_settings_text
from unspin.support.paths import SETTINGS_NAME, main_checkout, project_folder, user_settings_file

REVIEW_SECONDS = 120.0
LONGEST_REVIEW_SECONDS = 900

_OTHER_SETTINGS = ("notify", "resident", "review", "review_seconds")
_ENVIRONMENT = {"UNSPIN_PRESET": "preset", "UNSPIN_MODE": "mode"}
# A project's entries must not hide the person's own.
_MERGED_LISTS = {"expected", "extra_notes"}


class Limits(NamedTuple):
    """The budgets for everything that runs under one `supervise`."""

    max_cost: float | None = None
    max_tokens: int | None = None
    max_sessions: int | None = None


class Settings(NamedTuple):
    policy: Policy
    notify: str | None
    """A shell command that gets the report of a halt on stdin."""
    sources: tuple[str, ...]
    """The files and variables that were applied, in order."""
    resident: bool = True
    """Whether hooks may hand their events to a server."""
    review: str | None = None
    """The reviewer of unattended runs: a host's name, or a shell command."""
    review_seconds: float = REVIEW_SECONDS
    limits: Limits = Limits()


def load_settings(folder: str, **overrides: object) -> Settings:
    """The settings for work in `folder`. Overrides, such as flags, come last; `None` is no override."""
    values: dict[str, Any] = {}
    sources = []
    for path, trusted in _settings_files(folder):
        if os.path.isfile(path):
            found = _read_settings(path, trusted)
            for name in _MERGED_LISTS & found.keys():
                found[name] = [*values.get(name, ()), *found[name]]
            for name in found.keys() & values.keys() & set(Limits._fields):  # A project can only lower it.
                found[name] = min(found[name], values[name])
            values |= found
            sources.append(path)
    for variable, name in _ENVIRONMENT.items():
        if value := os.environ.get(variable):
            _check(variable, name, value)
            values[name] = value
            sources.append(variable)
    for name, override in overrides.items():
        if override is not None:
            _check(f"--{name.replace('_', '-')}", name, override)
            values[name] = override
    notify = values.pop("notify", None)
    others = {name: values.pop(name) for name in _OTHER_SETTINGS if name in values}
    limits = Limits(*(values.pop(name, None) for name in Limits._fields))
    return Settings(Policy(**values), notify, tuple(sources), **others, limits=limits)


def project_settings_file(folder: str) -> str:
    """The project's `unspin.toml`, which may not exist. A worktree without one uses its main checkout's."""
    project = project_folder(folder)
    own = os.path.join(project, SETTINGS_NAME)
    return own if os.path.exists(own) else os.path.join(main_checkout(project), SETTINGS_NAME)


def _settings_files(folder: str) -> list[tuple[str, bool]]:
    project_file = project_settings_file(folder)
    try:
        user_file = user_settings_file()
    except Unavailable:
        return [(project_file, False)]
    return [(user_file, True)] if user_file == project_file else [(user_file, True), (project_file, False)]


def _read_settings(path: str, trusted: bool) -> dict[str, Any]:
    text = read_settings_text(path)
    values = {}
    for key, value in parse_toml(text, path).items():
        name = folded_key(key)
        place = _file_and_line(key, text, path)
        if name in values:
            raise BadInput(f"{place}: {name} is set twice")
        if name in ("notify", "review"):
            _check_command(place, name, value, trusted)
        elif name == "review_seconds":
            _check_review_seconds(place, value, trusted)
        elif name == "resident":
            if not isinstance(value, bool):
                raise BadInput(f"{place}: resident must be true or false, unquoted")
        elif name in (*Policy.names(), *Limits._fields):
            _check(place, name, value)
        else:
            known = [*Policy.names(), *_OTHER_SETTINGS, *Limits._fields]
            raise BadInput(f"{place}: {unknown_name('setting', key, known)}")
        values[name] = value
    return values


def _file_and_line(key: str, text: str, path: str) -> str:
    for number, line in enumerate(text.split("\n"), 1):
        if key in line and re.split(r"[=.\]]", line, maxsplit=1)[0].strip(" \t[\"'") == key:
            return f"{path}:{number}"
    return path


def _check(place: str, name: str, value: Any) -> None:
    if name in Limits._fields:
        kinds, what = ((int, float), "number of dollars") if name == "max_cost" else ((int,), "whole number")
        if type(value) not in kinds or not 0 < value < float("inf"):
            raise BadInput(f"{place}: {name} must be a {what} above 0")
        return
    try:
        Policy(**{name: value})
    except ValueError as error:
        raise BadInput(f"{place}: {error}") from None


def _check_command(place: str, name: str, value: object, trusted: bool) -> None:
    if not trusted:
        raise BadInput(
            f"{place}: {name} runs a command, so a project may not set it; move it to your own settings file"
        )
    if not isinstance(value, str) or not value.strip():
        raise BadInput(f"{place}: {name} must be a command in quotes")


def _check_review_seconds(place: str, value: Any, trusted: bool) -> None:
    if not trusted:
        raise BadInput(f"{place}: review_seconds belongs beside review, in your own settings file")
    if type(value) not in (int, float) or not 0 < value <= LONGEST_REVIEW_SECONDS:
        raise BadInput(
            f"{place}: review_seconds must be a number above 0 and at most {LONGEST_REVIEW_SECONDS}"
        )
