"""What `Guard` costs: time per step on real runs, and memory over a million steps.

Usage: python benchmarks/guard.py [FOLDER of gzipped step logs, by default ../shared/corpus]
"""

import gc
import gzip
import json
import logging
import resource
import sys
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter_ns

from unspin import Guard

MAX_RATIO = 10
STEPS, SETTLED_AT = 1_000_000, 100_000
MAX_GROWTH_IN_OBJECTS, MAX_GROWTH_IN_MEGABYTES = 1000, 2


def timings(log):
    """For each step that runs: nanoseconds in JSON, and in the guard. Refused steps would flatter it."""
    run, guard = None, Guard()
    for line in log:
        start = perf_counter_ns()
        event = json.loads(line)
        json.dumps(event)
        in_json = perf_counter_ns() - start
        if event["run"] != run or guard.report():
            run, guard = event["run"], Guard()
        if "user" in event:
            guard.user_message(event["user"])
        if "tool" not in event:
            continue
        tool, arguments, output, batch = event["tool"], event["input"], event["output"], event.get("batch")
        exit_code, error = event.get("exit_code"), event.get("error")
        start = perf_counter_ns()
        if guard.before(tool, arguments, batch=batch).action == "allow":
            guard.after(tool, arguments, output, exit_code=exit_code, error=error, batch=batch)
            yield in_json, perf_counter_ns() - start


def is_fast(corpus):
    steps = []
    for path in sorted(corpus.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as log:
            steps += timings(log)
    if not steps:
        sys.exit(f"no step logs (*.jsonl.gz) in {corpus}")
    ratio = median(in_guard / in_json for in_json, in_guard in steps)
    in_json, in_guard = ([time / 1000 for time in column] for column in zip(*steps, strict=True))
    print(f"{len(steps):,} steps: json.loads + json.dumps {median(in_json):.1f} µs at the median")
    print(
        f"before + after: {median(in_guard):.1f} µs; 99th percentile {quantiles(in_guard, n=100)[-1]:.0f} µs"
    )
    print(f"median ratio: {ratio:.1f} (target: under {MAX_RATIO})")
    return ratio < MAX_RATIO


def take_step(guard, number):
    """Ever new files, edits and failures, with a repeated failure now and then."""
    name = "".join(chr(ord("a") + int(digit)) for digit in str(number // 5))
    test = ("bash", {"command": f"pytest tests/test_{name}.py"}, f"KeyError: '{name}'\n1 failed", 1)
    tool, arguments, output, exit_code = [
        ("read_file", {"path": f"src/{name}.py"}, f"def {name}(): ...", None),
        ("write_file", {"path": f"src/{name}.py", "content": f"{name} = 1"}, "written", None),
        test,
        test if number % 1000 == 3 else ("bash", {"command": f"grep -r {name} ."}, f"src/{name}.py", 0),
        ("search", {"query": name}, {"hits": [name]}, None),
    ][number % 5]
    if guard.before(tool, arguments).action == "allow":
        guard.after(tool, arguments, output, exit_code=exit_code)


def footprint(guard):
    state = len(guard.to_json())  # This also lets go of the latest results, whose number varies.
    gc.collect()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return sys.getallocatedblocks(), peak, state


def is_flat():
    guard, footprints = Guard(), []
    for number in range(1, STEPS + 1):
        take_step(guard, number)
        if number in (SETTLED_AT, STEPS):
            guard.raise_if_halted()  # a halted guard does no work, and so would prove nothing
            objects, peak, state = footprint(guard)
            print(f"step {number:,}: {objects:,} objects, peak {peak:.1f} MB, state {state:,} characters")
            footprints.append((objects, peak))
    objects, megabytes = (late - early for early, late in zip(*footprints, strict=True))
    return objects < MAX_GROWTH_IN_OBJECTS and megabytes < MAX_GROWTH_IN_MEGABYTES


if __name__ == "__main__":
    logging.getLogger("unspin").setLevel(logging.ERROR)
    default = Path(__file__).resolve().parents[2] / "shared" / "corpus"
    # Memory first: the corpus would raise the peak so far that it hid any growth.
    flat = is_flat()
    sys.exit(0 if is_fast(Path(sys.argv[1]) if sys.argv[1:] else default) and flat else 1)
