"""Whether the quick tests notice a change to the detector: each rule deleted, each number moved by a third.

Run `python benchmarks/mutations.py` in the project's folder. It exits 1 if a mutation goes unnoticed.
"""

import os
import re
import sys
from functools import partial
from importlib import import_module

import pytest

from unspin.engine.judge import rules
from unspin.engine.policy import Policy

TESTS = ["tests/engine/test_weights.py", "tests/engine/test_rules.py"]
MODULES = ("allowance", "drafts", "history", "likeness", "replies", "rules", "streaks", "waits")
SETTINGS = {rule.setting for rule in rules.RULES if rule.setting} | {
    "window",
    "wait_minutes",
    "pause_seconds",
}
# These bound memory or the length of text that is read. They are no thresholds.
SIZES = re.compile(r"_A_GENERATION|^_(?:MOST_|READ$|LONG$|BRIEF$|A_FEW_WORDS$)")


def moved(value):
    return [round(value * by) if isinstance(value, int) else value * by for by in (2 / 3, 4 / 3)]


def of_rules():
    """For each mutation its name, and a function that makes it."""
    table = rules.RULES
    for place, rule in enumerate(table):
        before, after, name = table[:place], table[place + 1 :], f"{rule.name} ({rule.counts.__name__})"
        yield f"{name} deleted", partial(setattr, rules, "RULES", before + after)
        warn, diagnose = rule.warns
        points = [(each, diagnose) for each in moved(warn)] + [(warn, each) for each in moved(diagnose)]
        # No rule warns before the second try.
        for warns in [each for each in points if rule.setting and min(each) >= 2]:
            changed = (*before, rule._replace(warns=warns), *after)
            yield f"{name} warns at {warns}", partial(setattr, rules, "RULES", changed)


def of_numbers():
    for name in sorted(SETTINGS):
        for value in moved(getattr(Policy, name)):
            yield f"{name} = {value}", partial(setattr, Policy, name, value)
    for module in (import_module(f"unspin.engine.judge.{name}") for name in MODULES):
        for name, number in vars(module).items():
            if type(number) in (int, float) and not SIZES.search(name):
                for value in moved(number):
                    yield f"{module.__name__}.{name} = {value:g}", partial(setattr, module, name, value)
    weights = import_module("unspin.engine.judge.history")._WEIGHTS
    for name, weight in weights.items():
        for value in moved(weight):
            yield f"weight of {name} = {value:g}", partial(weights.__setitem__, name, value)


class Mutator:
    """Collects the tests once, and runs them in a fork for each mutation."""

    def __init__(self, wanted):
        self.wanted, self.is_sound = wanted, False

    def pytest_runtestloop(self, session):
        for test in session.items:  # they must pass as they are, and this loads what every fork needs
            test.function(**getattr(getattr(test, "callspec", None), "params", {}))
        tried = [
            (name, mutate) for name, mutate in (*of_rules(), *of_numbers()) if re.search(self.wanted, name)
        ]
        missed = [name for name, mutate in tried if passes(session.items, mutate)]
        print(*(f"not caught: {name}" for name in missed), sep="\n")
        print(f"{len(tried)} mutations tried, {len(tried) - len(missed)} caught")
        self.is_sound = not missed
        return True


def passes(tests, mutate):
    """The test that fails is moved to the front, since it is likely to catch the next mutation too."""
    if child := os.fork():
        if failed := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            tests.insert(0, tests.pop(failed - 1))
        return not failed
    mutate()
    for place, test in enumerate(tests, 1):
        try:
            test.function(**getattr(getattr(test, "callspec", None), "params", {}))
        except Exception:
            os._exit(min(place, 255))
    os._exit(0)


if __name__ == "__main__":
    sys.path.insert(0, os.getcwd())
    mutator = Mutator("|".join(sys.argv[1:]))
    pytest.main(["-q", "-s", "--no-summary", *TESTS], plugins=[mutator])
    sys.exit(not mutator.is_sound)
