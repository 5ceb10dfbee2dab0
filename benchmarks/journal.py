"""What the journal costs: the size of a record, and a report on a long night.

Run `python benchmarks/journal.py`. It exits 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from unspin.hook import respond
from unspin.reports.nights import Nights

SESSIONS = 1000
ROUNDS = 5
WORDS = "Der Warenkorb ist fertig. 购物车已完成。 " * 200


def play(project, number):
    """One session with long words and many files, which leaves a transcript with its cost."""
    name = "".join(chr(ord("g") + int(digit)) for digit in str(number))
    transcript = project.parent / f"{name}.jsonl"
    common = {"session_id": name, "cwd": str(project), "transcript_path": str(transcript)}
    respond("claude", {**common, "hook_event_name": "UserPromptSubmit", "prompt": "Do the next task."})
    for part in "abcdefghijklmnopqrstuvwxyz":
        (project / f"module_with_a_long_name_{part}.py").write_text(name)
    calls = [
        {"tool_name": "Bash", "tool_input": {"command": f"./make {name} {part}"}, "tool_use_id": part}
        | {"tool_response": f"made {name} {part}"}
        for part in "abcde"
    ]
    respond("claude", {**common, "hook_event_name": "PostToolBatch", "tool_calls": calls})
    reply = {"id": name, "model": "claude-sonnet-4-5", "usage": {"input_tokens": 9000 + number}}
    transcript.write_text(
        json.dumps({"type": "assistant", "timestamp": time.time(), "message": reply}) + "\n"
    )
    respond("claude", {**common, "hook_event_name": "Stop", "last_assistant_message": f"{name} {WORDS}"})
    respond("claude", {**common, "hook_event_name": "SessionEnd"})


def seconds_of(project, *arguments):
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "unspin", *arguments], cwd=project, capture_output=True, check=True
    )
    assert str(SESSIONS).encode() in done.stdout.replace(b",", b"")
    return time.perf_counter() - began


def figures(project):
    for number in range(SESSIONS):
        play(project, number)
    yield "first report, which prices the sessions (s)", seconds_of(project, "report"), 1
    for arguments in (["report"], ["report", "--json"], ["status"]):
        median = statistics.median(seconds_of(project, *arguments) for _ in range(ROUNDS))
        yield f"{' '.join(arguments)} on {SESSIONS:,} sessions (s)", median, 1
    nights = Nights()
    records = nights.read(*nights.listings.values()).journal
    assert len(records) == SESSIONS and all(record.cost and record.files for record in records)
    yield "largest record (bytes)", max(len(json.dumps(record.to_dict())) for record in records), 4096


def main():
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder, "project")).mkdir()
        for name in [name for name in os.environ if name.startswith(("UNSPIN_", "XDG_", "CLAUDE"))]:
            del os.environ[name]
        os.environ.update(HOME=folder, CLAUDE_CODE_SESSION_ATTENDED="0")
        rows = list(figures(project))
    for name, value, most in rows:
        print(f"{name:46}{value:9.2f}   at most {most}{'   MISSED' * (value > most)}")
    return any(value > most for _, value, most in rows)


if __name__ == "__main__":
    sys.exit(main())
