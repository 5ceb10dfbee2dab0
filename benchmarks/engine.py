"""The engine on huge and on awkward output: each step takes under a second, and time grows linearly.

Usage: python benchmarks/engine.py
"""

import sys
import time

from unspin.engine.breaker import Breaker
from unspin.engine.events import Step
from unspin.engine.patterns import noise, signs
from unspin.engine.policy import Policy

MOST_SECONDS = 1.0
SMALL, LARGE = 4_000, 32_000
# Quadratic time would make this 64.
MOST_GROWTH = 3 * LARGE / SMALL
NEGLIGIBLE_SECONDS = 0.02

NOISE = (
    *noise.TIMES,
    *noise.ALWAYS,
    *noise.IN_FAILURES,
    noise.PREFIXED_ID,
    noise.HEX_ID,
    noise.NAMED_MEASURE,
)
# Text that keeps starting a pattern and never completes it is what makes a regular expression slow.
UNITS = sorted(
    {hint for sign in signs.SIGNS for hint in sign.hints}
    | {hint for kind in NOISE for hint in kind.hints}
    | {
        *" \n\t\"'\\<>{[(#$|&;=:./-_@a0A",
        "a.",
        "a/",
        "a:",
        "0.",
        "<<a\n",
        "\x1b[",
        "://",
        "token=",
        "eyJ",
        "run ",
    }
    | {"bearer ", "password: ", "private key ", "mysql ", " but ", " got ", " cut", "denied ", "a_"}
)


def seconds_for(text: str) -> float:
    """The slowest of the ways in which the text can arrive, up to and including the report of a halt."""
    steps = [
        Step("Bash", {"command": "./check"}, text, 1),
        Step("Bash", {"command": "./check | tail"}, text),
        Step("Bash", {"command": text}, "Permission denied", 1),
        Step("get_page", {"url": text}, text),
        Step("Edit", {"file_path": "a", "old_string": text, "new_string": ""}, "Done"),
    ]
    slowest = 0.0
    for step in steps:
        breaker = Breaker(Policy(repeat_limit=2))
        for _ in range(2):
            started = time.process_time()
            breaker.after(step)
            breaker.to_state()
            slowest = max(slowest, time.process_time() - started)
    started = time.process_time()
    breaker.person_prompted(text)
    return max(slowest, time.process_time() - started)


def main() -> int:
    huge = {
        "50 MB of lines": "".join(f"test_{n} FAILED in 0.{n % 97}s\n" for n in range(1_900_000))[:50_000_000],
        "one line of 5 MB": "error: 0x7f3a91c0 " * 280_000,
    }
    misses = 0
    for name, text in huge.items():
        seconds = seconds_for(text)
        misses += seconds >= MOST_SECONDS
        print(f"{name}: {seconds:.2f} s (under {MOST_SECONDS:g})")
    slowest = 0.0
    for unit in UNITS:
        small, large = (seconds_for(f"error: {unit * (size // len(unit))}") for size in (SMALL, LARGE))
        slowest = max(slowest, large)
        if large >= MOST_SECONDS or large > max(NEGLIGIBLE_SECONDS, MOST_GROWTH * small):
            misses += 1
            print(f"not linear on {unit!r}: {small:.3f} s, then {large:.3f} s")
    print(f"{len(UNITS)} awkward texts of {LARGE:,} characters: at most {slowest:.3f} s")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
