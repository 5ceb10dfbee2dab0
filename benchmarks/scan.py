"""What a scan costs: against only parsing, on two cores, at ten times the size, in memory, and as a page.

Run `python benchmarks/scan.py CORPUS [PART ...]`, where CORPUS is a folder of gzipped step logs.
It exits 1 if a target is missed. `cores`, `tenfold` and `page` go by the clock, so they need a quiet machine.
"""

import argparse
import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3
PARSINGS = 10
LONG_RUN = 1_000_000

ONLY_PARSE = """
import gzip, json, sys
for path in sys.argv[1:]:
    for line in gzip.open(path, "rt", encoding="utf-8"):
        json.loads(line)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def python(*arguments) -> Cost:
    """Of the process and its workers. It runs in an empty folder, so that no settings apply."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("UNSPIN_")}
        environment["XDG_CONFIG_HOME"] = folder
        started = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    assert status == 0, arguments
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def scan(*arguments) -> Cost:
    return python("-m", "unspin", "scan", "--json", *arguments)


def in_turns(*runs) -> list[Cost]:
    """The median cost of each. They take turns, so that a slow minute hits all alike."""
    rounds = [[run() for run in runs] for _ in range(ROUNDS)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def cpu(logs, _):
    """Parsing is repeated to last about as long as the scan, so that both meet the same noise."""
    parsing, scanning = in_turns(lambda: python("-c", ONLY_PARSE, *logs * PARSINGS), lambda: scan(*logs))
    once = parsing.cpu_seconds / PARSINGS
    ratio = scanning.cpu_seconds / once
    figures = f"{scanning.cpu_seconds:.1f} CPU s, against {once:.1f} s to unzip and parse"
    return ratio <= 16, f"{figures}: {ratio:.1f} times (at most 16)"


def cores(logs, _):
    one, two = in_turns(lambda: scan("--jobs", "1", *logs), lambda: scan("--jobs", "2", *logs))
    ratio = one.seconds / two.seconds
    figures = f"{one.seconds:.1f} s on one, {two.seconds:.1f} s on two"
    return ratio >= 1.6, f"{figures}: {ratio:.2f} times as fast (at least 1.6)"


def tenfold(logs, scratch):
    copies = [shutil.copy(log, scratch / f"{copy}-{log.name}") for copy in range(10) for log in logs]
    before, ten, after = scan(*logs), scan(*copies), scan(*logs)
    once = Cost(*map(statistics.mean, zip(before, after, strict=True)))
    ratio, cpu_ratio = ten.seconds / once.seconds, ten.cpu_seconds / once.cpu_seconds
    figures = f"{ten.seconds:.0f} s, against {once.seconds:.1f} s"
    return ratio <= 11, f"{figures}: {ratio:.1f} times (at most 11), and {cpu_ratio:.1f} times the CPU"


def long_run():
    """Reads, edits and failing tests that all differ, and in each thousand a loop that the person ends."""
    for number in range(LONG_RUN):
        name = "".join(chr(ord("g") + int(digit)) for digit in str(number))
        tool, arguments, output, code = (
            ("read", {"path": f"src/{name}.py"}, f"def {name}():\n    return total({name})", None),
            ("edit", {"path": f"src/{name}.py", "old": "total", "new": name}, "Updated.", None),
            ("bash", {"command": "pytest -q"}, f"FAILED test_{name} - KeyError: {name}\n1 failed", 1),
            ("bash", {"command": "make"}, "make: *** No rule to make target 'all'.  Stop.", 2),
        )[number % 3 if number % 1000 < 990 else 3]
        if number % 1000 == 0:
            yield {"user": "Go on."}
        yield {"tool": tool, "input": arguments, "output": output, "exit_code": code, "time": 1e9 + number}


def memory(_, scratch):
    with gzip.open(scratch / "long.jsonl.gz", "wt", compresslevel=1) as log:
        log.writelines(json.dumps(line) + "\n" for line in long_run())
    peak = scan("--steps", "--html", "page.html", scratch / "long.jsonl.gz").megabytes
    return peak < 200, f"{peak:.0f} MB for one run of {LONG_RUN:,} steps, with --steps and --html (under 200)"


def page(logs, scratch):
    sys.path.insert(0, str(Path(__file__).parent.parent))
    from tests.scan.chromium import chromium

    path, times = scratch / "corpus.html", []
    scan("--html", path, *logs)
    with chromium() as browser:
        for _ in range(ROUNDS):
            tab = browser.new_page()
            started = time.perf_counter()
            tab.goto(path.as_uri())
            tab.locator(".run .step").first.click()
            tab.wait_for_selector(".panel pre")
            times.append(time.perf_counter() - started)
            tab.close()
    seconds, size = statistics.median(times), path.stat().st_size / 1e6
    return seconds < 3, f"{seconds:.1f} s until Chromium has opened {size:.0f} MB and shows a step (under 3)"


# `memory` comes before `page`: a child's peak starts at the size of this process, which Playwright grows.
PARTS = {part.__name__: part for part in (cpu, cores, tenfold, memory, page)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    asked = parser.parse_args()
    logs = sorted(asked.corpus.resolve().glob("*.jsonl.gz"))
    if not logs or set(asked.parts) - set(PARTS):
        parser.error(f"give a folder of *.jsonl.gz files, then any of {', '.join(PARTS)}")
    missed = False
    for name, part in PARTS.items():
        if name in (asked.parts or PARTS):
            with tempfile.TemporaryDirectory() as scratch:
                met, figures = part(logs, Path(scratch))
            print(f"{name:8}{'ok  ' if met else 'MISS'} {figures}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
