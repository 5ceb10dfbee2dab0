"""The settings that a hook applies."""

from __future__ import annotations

import os
from collections.abc import Iterable

from unspin.engine.policy import Policy
from unspin.live.watch import inherited_limits
from unspin.settings import Settings, load_settings

FALLBACK_NOTE = "(until this is fixed, hooks neither block nor halt)"

_MILDEST_FIRST = ("log", "warn", "enforce")


def installed_settings(folder: str, mode: str | None) -> Settings:
    """The mode given to `install` overrides the settings files, and the environment overrides both."""
    mode = None if os.environ.get("UNSPIN_MODE") else mode
    settings = load_settings(folder, mode=mode, **inherited_limits())
    return settings._replace(sources=(*settings.sources, "install --mode")) if mode else settings


def fallback_settings(mode: str | None) -> Settings:
    """Settings that never block or halt, for when the real ones, with their exemptions, cannot be read."""
    silent = "log" in (mode, os.environ.get("UNSPIN_MODE"))
    return Settings(Policy(mode="log" if silent else "warn"), None, ())


def mildest(modes: Iterable[str | None]) -> str | None:
    given = set(modes)
    return next((mode for mode in _MILDEST_FIRST if mode in given), None)
