"""Masking on awkward text: its time grows linearly.

Usage: python benchmarks/masking.py
"""

import sys
import time

from unspin.engine.patterns.secrets import FIRST_RELEASE, PLACES, PREFIXES
from unspin.engine.secrets import masked, secrets_of_call

LONGEST = 26_000
"""The longest piece of an output that is masked at once."""
# For four times the text. Quadratic time would make this 16.
MOST_GROWTH = 10
NEGLIGIBLE_SECONDS = 0.02
MOST_SECONDS = 1.0

ROWS = (*FIRST_RELEASE, *PLACES, *PREFIXES)
LINKS = (
    "",
    " ",
    "=",
    ": ",
    '="',
    "='a",
    ">",
    '("',
    ": |\n ",
    '=["a",',
    "\n",
    ".",
    '" ',
    ": a\\ ",
    "=a;",
    "=(",
)
SENTENCES = (
    *(
        "a secret put",
        "a set env A=b",
        "echo a | sudo -S",
        "a secret put <<EOF",
        "a secret put <<<",
        "| passwd",
    ),
    *(
        "password for a is",
        "login is a /",
        "a is the API key",
        "mnemonic:",
        "admin:",
        "Ab1!",
        "$ env\n",
        "$ env\n ",
    ),
    *(f"://a/{'0123abcd' * 4}", "0123abcd" * 4, "0123abcd", "A1B2-"),
)
# Text that keeps starting a pattern and never completes it is what makes a regular expression slow.
UNITS = sorted(
    {hint + gap for row in ROWS for hint in row.hints for gap in ("", " ")}
    | {row.sample[:-cut] + " " for row in ROWS for cut in (3, 8)}
    | {name + link for name in ("key", "password", "<token", "--secret", "'cookie") for link in LINKS}
    | {start + link for start in SENTENCES for link in ("", " ", "\n", " a ", " '", "\n ")}
    | {"a", "aB3", "a/", "aB3xK9qZ7mW2pL5vR8tY ", "\\", "\\n", "'", '"', "a:", "a@", "://a:", " "}
)


def seconds_for(unit: str, size: int) -> float:
    text = unit * (size // len(unit))
    started = time.process_time()
    masked(text, known=secrets_of_call("a config:get A", text))
    return time.process_time() - started


def main() -> int:
    misses, slowest = 0, 0.0
    for unit in UNITS:
        seconds_for(unit, 200)  # so that its patterns are compiled
        small, large = (seconds_for(unit, size) for size in (LONGEST // 4, LONGEST))
        slowest = max(slowest, large)
        if large > max(NEGLIGIBLE_SECONDS, MOST_GROWTH * small):
            # One long mask may cover most of a short text. Growth that is real goes on.
            small, large = (seconds_for(unit, size) for size in (4 * LONGEST, 16 * LONGEST))
            if large > MOST_GROWTH * small:
                misses += 1
                print(f"not linear on {unit!r}: {small:.3f} s, then {large:.3f} s")
    print(f"{len(UNITS)} awkward texts of {LONGEST:,} characters: at most {slowest:.3f} s")
    return bool(misses) or slowest >= MOST_SECONDS


if __name__ == "__main__":
    sys.exit(main())
