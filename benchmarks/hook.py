"""What a hook call costs: against a bare Python, late in a run, in a crowd, and over a long soak.

Run `python benchmarks/hook.py`, and with `--soak` for the soak, which takes minutes.
It exits 1 if a target is missed.
"""

import compileall
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import unspin
from unspin.engine.policy import Policy
from unspin.hook import respond
from unspin.hosts.claude import hook as claude
from unspin.live import store
from unspin.live.database import database_file, writing
from unspin.live.faults import recent_faults
from unspin.live.session import Origin, Session

ROUNDS = 40
CROWD = 16
SOAK_RUNS, SOAK_STEPS, SOAK_BATCH = 200, 500, 5
SOAK_RUNS_A_DAY = 3


def step(session, number):
    """The two payloads of one step of a healthy run: a read, an edit and a failing test in turn."""
    name = "".join(chr(ord("g") + int(digit)) for digit in str(number))
    lines = "".join(f"    total = add(total, {name}_{line})\n" for line in range(40))
    failure = (
        f"Exit code 1\nFAIL: test_{name}\n{lines}AssertionError: {name} is missing\n\nFAILED (failures=1)"
    )
    tool, arguments, result = (
        ("Read", {"file_path": f"src/{name}.py"}, lines),
        ("Edit", {"file_path": f"src/{name}.py", "old_string": "total", "new_string": name}, "Updated."),
        ("Bash", {"command": "python -m unittest -q"}, failure),
    )[number % 3]
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"toolu_{number}"}
    common = {"session_id": session, "cwd": "."}
    return (
        {**common, "hook_event_name": "PreToolUse", **call},
        {**common, "hook_event_name": "PostToolBatch", "tool_calls": [{**call, "tool_response": result}]},
    )


def play(session, steps):
    """The results of several calls at a time, one transaction each."""
    for first in range(0, steps, SOAK_BATCH):
        payloads = [step(session, first + number)[1] for number in range(SOAK_BATCH)]
        respond("claude", {**payloads[0], "tool_calls": [payload["tool_calls"][0] for payload in payloads]})


def lead_up(session, first, steps):
    """Many steps in one transaction, to reach a late one quickly."""
    with writing() as database:
        conversation = Session(database, "claude", Origin(session, os.getcwd()), Policy(), time.time())
        for number in range(first, first + steps):
            for payload in step(session, number):
                claude.answer(payload, conversation)
        conversation.save()


def clean_python(folder):
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    shutil.copytree(Path(unspin.__file__).parent, packages / "unspin")
    compileall.compile_dir(packages, quiet=1)
    return str(folder / "bin" / "python")


def cost(command, payload=None):
    """CPU seconds, and seconds on the clock."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, input=json.dumps(payload).encode(), stdout=subprocess.DEVNULL, check=True)
    after, ended = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, ended - started


def single_calls(bare, hook):
    lead_up("long", 0, 10_002)
    samples = {}
    for number in range(ROUNDS):
        # Step 10 of a new run and step 10,000 or so of the long one, both a failing test.
        lead_up(f"short-{number}", 0, 11)
        lead_up("long", 10_002 + 3 * number, 2)
        early, late = step(f"short-{number}", 11), step("long", 10_004 + 3 * number)
        calls = {"before": early[0], "after": early[1], "late before": late[0], "late after": late[1]}
        samples.setdefault("bare", []).append(cost(bare))
        for name, payload in calls.items():
            samples.setdefault(name, []).append(cost(hook, payload))
    cpu, clock = (
        {name: statistics.median(one[i] for one in samples[name]) for name in samples} for i in (0, 1)
    )
    for name in samples:
        print(f"{name:12} {cpu[name] * 1000:5.1f} ms CPU, {clock[name] * 1000:5.1f} ms on the clock")
    yield "hook call / bare Python, CPU", max(cpu["before"], cpu["after"]) / cpu["bare"], 6
    yield "hook call / bare Python, on the clock", max(clock["before"], clock["after"]) / clock["bare"], 6
    yield (
        "step 10,000 / step 10, CPU",
        max(cpu[f"late {name}"] / cpu[name] for name in ("before", "after")),
        1.2,
    )


def crowd(hook):
    waits = []
    with ThreadPoolExecutor(CROWD) as pool:
        for first in range(0, 5 * CROWD, CROWD):
            payloads = [step("crowd", first + number)[1] for number in range(CROWD)]
            waits += [seconds for _, seconds in pool.map(cost, [hook] * CROWD, payloads)]
    yield f"{CROWD} at once: steps lost", len(waits) - store.recent_runs(1)[0].steps, 0
    yield f"{CROWD} at once: longest call, seconds", max(waits), 2


def soak_run(number):
    """CPU seconds. Runs come 8 hours apart, so the oldest begin to expire before half time."""
    real_time, started = time.time, time.process_time()
    with mock.patch("time.time", lambda: real_time() + number * 86400 / SOAK_RUNS_A_DAY):
        play(f"soak-{number}", SOAK_STEPS)
    return time.process_time() - started


def soak():
    sizes, slowdowns = [], []
    for number in range(SOAK_RUNS):
        seconds = soak_run(number)
        sizes.append(os.path.getsize(database_file()))
        if number >= SOAK_RUNS - 20:
            # Side by side, since the machine's own speed drifts over minutes.
            with mock.patch.dict(os.environ, UNSPIN_HOME=f"empty-{number}"):
                slowdowns.append(seconds / soak_run(number))
    runs = store.recent_runs(SOAK_RUNS)
    print(f"soak: {SOAK_RUNS * SOAK_STEPS:,} steps, {len(runs)} runs kept in {sizes[-1] // 1024:,} KiB")
    yield "soak: steps lost", sum(SOAK_STEPS - run.steps for run in runs), 0
    yield "soak: runs kept", len(runs), store.KEEP_DAYS * SOAK_RUNS_A_DAY + 1
    yield "soak: size at the end / at half time", sizes[-1] / sizes[SOAK_RUNS // 2], 1.1
    yield "soak: last runs / the same on an empty database, CPU", statistics.median(slowdowns), 1.2


def main():
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in [name for name in os.environ if name.startswith(("UNSPIN_", "CLAUDE"))]:
            del os.environ[name]
        os.environ |= {"UNSPIN_HOME": f"{folder}/state", "XDG_CONFIG_HOME": folder}
        python = clean_python(Path(folder, "environment"))
        hook = [python, "-E", "-P", "-m", "unspin", "hook", "claude"]
        parts = [single_calls([python, "-c", "pass"], hook), crowd(hook)]
        for part in [soak()] if "--soak" in sys.argv else parts:
            for name, figure, target in part:
                missed |= figure > target
                print(f"{name}: {figure:.2f} (at most {target}){' MISSED' if figure > target else ''}")
        for fault in recent_faults():
            missed = True
            print(f"fault: {fault.message}")
    return missed


if __name__ == "__main__":
    sys.exit(main())
