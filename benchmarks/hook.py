"""What a hook call costs: against a bare Python, late in a run, in a crowd, and over a long soak.

Run `python benchmarks/hook.py`, and with `--soak` for the soak, which takes minutes.
It needs Linux, where it can read the server's CPU time, and exits 1 if a target is missed.
"""

import compileall
import json
import math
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
from contextlib import suppress
from pathlib import Path
from unittest import mock

import unspin
from unspin.engine.policy import Policy
from unspin.hook import respond
from unspin.hosts.claude import hook as claude
from unspin.hosts.table import HOSTS
from unspin.install import hook_command
from unspin.live import store
from unspin.live.database import database_file, writing
from unspin.live.faults import recent_faults
from unspin.live.session import Origin, Session
from unspin.resident import channel, lifetime

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 40
CROWD = 16
MOMENTS = ("before", "after")
MOST_TIMES_BARE = {"installed": 2, "launcher": 2, "plugin": 2, "no server": math.inf}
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


def hook_commands(python, folder):
    """The shell commands that hosts run: as installed, through the launcher, and in the plugin."""
    with mock.patch("sys.executable", python):
        installed, launcher = hook_command.direct_command("claude", None), hook_command.launcher_text()
    Path(hook_command.launcher_file()).parent.mkdir(parents=True)
    Path(hook_command.launcher_file()).write_text(launcher)
    Path(hook_command.launcher_file()).with_name("plugin-python").write_text(f"{os.path.realpath(python)}\n")
    for name in ("plugin", "src"):
        shutil.copytree(ROOT / name, folder / name)
    compileall.compile_dir(folder, quiet=1)
    return {
        "installed": installed,
        "launcher": hook_command.portable_command("claude", None),
        "plugin": hook_command.plugin_command(HOSTS["claude"], str(folder), "/unspin:"),
        "no server": f"UNSPIN_RESIDENT=0 {installed}",
    }


def servers():
    """The process ids of the servers of this benchmark's state folder."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(channel.socket_folder()) in (process / "cmdline").read_bytes():
                found.add(int(process.name))
    return found


def cpu_seconds(processes):
    """Of the children that have ended, and of these processes, by their own clocks."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime + sum(time.clock_gettime(~pid << 3 | 2) for pid in processes)


def cost(command, payload=None, processes=()):
    """CPU seconds with those of `processes`, and seconds on the clock."""
    before, started = cpu_seconds(processes), time.perf_counter()
    options = {"shell": isinstance(command, str), "stdout": subprocess.DEVNULL, "check": True}
    subprocess.run(command, input=json.dumps(payload).encode(), **options)
    return cpu_seconds(processes) - before, time.perf_counter() - started


def single_calls(bare, commands):
    lead_up("long", 0, 10_002)
    for number, command in enumerate([*commands.values()] * 6):  # starts the servers
        cost(command, step("warm-up", number)[1])
    running, samples = servers(), {}
    for number in range(ROUNDS):
        # Step 10 of a new run and step 10,000 or so of the long one, both a failing test.
        lead_up("long", 10_002 + 3 * number, 2)
        kinds = [("late", commands["installed"], step("long", 10_004 + 3 * number))]
        for name, command in commands.items():
            lead_up(f"{name}-{number}", 0, 11)
            kinds.append((name, command, step(f"{name}-{number}", 11)))
        for name, command, payloads in kinds:
            samples.setdefault("bare", []).append(cost(bare))
            for moment, payload in zip(MOMENTS, payloads, strict=True):
                samples.setdefault(f"{name}, {moment}", []).append(cost(command, payload, running))
    cpu, clock = (
        {name: statistics.median(one[i] for one in samples[name]) for name in samples} for i in (0, 1)
    )
    for name in samples:
        print(f"{name:18} {cpu[name] * 1000:5.1f} ms CPU, {clock[name] * 1000:5.1f} ms on the clock")
    yield "servers that were not counted", len(servers() - running), 0
    for name in commands:
        dearest = max(cpu[f"{name}, {moment}"] for moment in MOMENTS)
        yield f"{name} / bare Python, CPU with the server's", dearest / cpu["bare"], MOST_TIMES_BARE[name]
    late = max(cpu[f"late, {moment}"] / cpu[f"installed, {moment}"] for moment in MOMENTS)
    yield "step 10,000 / step 10, CPU", late, 1.2


def session_edges(bare, hook):
    """The prompt and the end of each session of a loop, at which the work tree is compared."""
    running, samples, words = servers(), {}, "I added the next part, and the tests pass. " * 10
    Path("project").mkdir()
    os.chdir("project")
    hook = f"CLAUDE_CODE_SESSION_ATTENDED=0 {hook}"
    for number in range(ROUNDS):
        common = {"session_id": f"night-{number}", "cwd": "."}
        prompt = {**common, "hook_event_name": "UserPromptSubmit", "prompt": "Do the next task in TODO.md."}
        samples.setdefault("prompt", []).append(cost(hook, prompt, running)[0])
        Path(f"part_{number}.py").write_text(words)
        cost(hook, step(f"night-{number}", 3 * number)[1])
        end = {**common, "hook_event_name": "Stop", "last_assistant_message": words}
        samples.setdefault("end", []).append(cost(hook, end, running)[0])
        samples.setdefault("bare", []).append(cost(bare)[0])
    for name in ("prompt", "end"):
        ratio = statistics.median(samples[name]) / statistics.median(samples["bare"])
        yield f"a session's {name} / bare Python, CPU with the server's", ratio, 2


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
    with tempfile.TemporaryDirectory() as folder, lifetime.ending_own_servers():
        os.chdir(folder)
        for name in [name for name in os.environ if name.startswith(("UNSPIN_", "CLAUDE"))]:
            if name != channel.SUPERVISOR:
                del os.environ[name]
        os.environ |= {"UNSPIN_HOME": f"{folder}/state", "XDG_CONFIG_HOME": folder, "HOME": folder}
        python = clean_python(Path(folder, "environment"))
        commands = hook_commands(python, Path(folder, "clone"))
        bare, hook = [python, "-c", "pass"], commands["installed"]
        parts = [single_calls(bare, commands), crowd(hook), session_edges(bare, hook)]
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
