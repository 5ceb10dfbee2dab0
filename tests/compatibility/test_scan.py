"""What `unspin scan` reads and prints must hold in every later release."""

import json
from pathlib import Path

from unspin.scan.formats import FORMATS

SAMPLE = Path(__file__).parent / "samples" / "step-log.jsonl"


def test_a_stored_step_log_is_read_and_the_json_keys_stay(unspin):
    run = json.loads(unspin("scan", "--json", "--steps", "--preset", "strict", SAMPLE).stdout)
    assert run.keys() >= {
        *("run", "file", "format", "steps", "failed_steps", "warnings", "blocks", "halt", "rule"),
        *("pattern", "after_halt", "tokens", "ended", "project", "parent", "timeline"),
    }
    assert run["timeline"][0].keys() >= {"tool", "outcome", "fingerprint", "progress", "action"}
    assert (run["run"], run["steps"], run["failed_steps"], run["halt"]) == ("nightly", 5, 3, 4)
    assert run["after_halt"] == {"steps": 1, "seconds": 4.5, "tokens": 700}


def test_the_names_of_formats_stay():
    assert FORMATS.keys() >= {
        *("step-log", "claude-code", "claude-code-stream-json", "codex", "codex-exec-json", "gemini-cli"),
        *("opencode", "pi", "atif", "swe-agent", "mini-swe-agent", "openhands"),
        *("openai-messages", "anthropic-messages"),
    }
