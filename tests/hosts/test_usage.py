"""Each host's meter, on transcripts that the real hosts wrote. Every scripted request costs the same."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.hosts.table import HOSTS
from unspin.support.prices import Usage, cost_of


def metered(host, session, transcript, **times):
    meter = HOSTS[host].meter(session, str(transcript), **times)
    meter.update()
    return list(meter.requests.values())


def untimed(requests):
    return [usage._replace(time=None) for usage in requests]


def totals(requests):
    return sum(usage.tokens for usage in requests), round(sum(map(cost_of, requests)), 6)


def reply(number, time, model="claude-sonnet-4-5"):
    message = {"id": f"msg_{number}", "model": model, "usage": {"input_tokens": 1000, "output_tokens": 100}}
    return json.dumps({"type": "assistant", "timestamp": time, "message": message}) + "\n"


def total(dollars):
    return json.dumps({"type": "cost-state", "totalCostUSD": dollars}) + "\n"


def test_the_estimate_for_claude_code_and_its_sub_agent_equals_the_hosts_own_total(shared):
    (file,) = (shared / "hosts/transcripts/claude/subagent").glob("*.jsonl")
    requests = metered("claude", file.stem, file)
    assert totals(requests) == (7500, 0.03024)
    assert totals([usage._replace(cost=None) for usage in requests]) == (7500, 0.03024)


def test_a_sub_agent_of_codex_counts_without_its_copy_of_the_parents_history(shared):
    file = min((shared / "hosts/transcripts/codex/subagent").glob("*.jsonl"))
    assert untimed(metered("codex", file.stem[-36:], file)) == [Usage("gpt-6.1-sol", 800, 50, 200)] * 7
    assert len(metered("codex", "another session", file)) == 4


def test_gemini_clis_sub_agent_counts_and_a_message_written_twice_counts_once(shared):
    folder = shared / "hosts/transcripts/gemini/subagent"
    (file,), (agents,) = folder.glob("*.jsonl"), folder.glob("*/")
    assert untimed(metered("gemini", agents.name, file)) == [Usage("gemini-2.5-pro", 800, 50, 200)] * 6


def test_opencodes_own_cost_is_taken_with_that_of_its_sub_agent(shared, home):
    (folder := home / ".local/share/opencode").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "opencode.db")) as database:
        database.executescript((shared / "hosts/transcripts/opencode/subagent.sql").read_text())
        (session,) = database.execute("SELECT id FROM session WHERE parent_id IS NULL").fetchone()
    assert [usage.cost for usage in metered("opencode", session, "")] == [0.00381] * 6


def test_a_resumed_session_counts_only_what_it_spends_now(tmp_path):
    (file := tmp_path / "s.jsonl").write_text(reply(1, 100) + total(5) + reply(2, 200))
    assert totals(metered("claude", "s", file, since=150)) == (1100, 0.0045)
    file.write_text(file.read_text() + total(5.25))
    assert totals(metered("claude", "s", file, since=150)) == (1100, 0.25)
    assert totals(metered("claude", "s", file, until=150)) == (1100, 5)


@given(st.lists(st.integers(0, 1200)))
def test_however_the_host_splits_its_writes_each_request_counts_once(tmp_path_factory, cuts):
    text = "".join(reply(number // 2, 100) for number in range(8)) + '{"usage": [\n["usage"]\n'
    file = tmp_path_factory.mktemp("meter") / "s.jsonl"
    meter = HOSTS["claude"].meter("s", str(file))
    for cut in (*sorted(cuts), len(text)):
        file.write_text(text[:cut])
        meter.update()
    assert sum(usage.tokens for usage in meter.requests.values()) == 4400


@pytest.mark.parametrize(
    "model",
    ["claude-sonnet-4-5", "anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"],
)
def test_a_model_is_priced_under_a_gateways_name_too(model):
    assert 0.003 <= cost_of(Usage(model, input=1000)) <= 0.0035


@pytest.mark.parametrize("model", ["", "my-own-model"])
def test_an_unknown_price_is_not_zero(model):
    assert cost_of(Usage(model, input=1000)) is None


def test_a_request_keeps_the_price_of_its_day(tmp_path):
    days = ["2026-12-31T12:00:00Z", "2027-01-01T12:00:00Z"]
    lines = [reply(number, day, model="gemini-3.6-flash") for number, day in enumerate(days)]
    (file := tmp_path / "s.jsonl").write_text("".join(lines))
    before, after = map(cost_of, metered("claude", "s", file))
    assert after == pytest.approx(2 * before)


@given(st.lists(st.sampled_from(["", "", "move", "delete", "empty", "write anew"]), max_size=12))
def test_however_a_transcript_is_rotated_each_request_counts_once(tmp_path_factory, rotations):
    file = tmp_path_factory.mktemp("meter") / "s.jsonl"
    meter = HOSTS["claude"].meter("s", str(file))
    file.touch()
    for number, rotation in enumerate(rotations):
        file.touch()
        meter.update(is_live=True)
        with file.open("a") as writer:
            writer.write(reply(number, 100))
        if rotation == "move":
            file.rename(file.with_suffix(f".{number}"))
        elif rotation == "delete":
            file.unlink()
        elif rotation:
            meter.update(is_live=True)
            file.write_text("" if rotation == "empty" else "{}\n" * number + file.read_text())
    meter.update()
    assert totals(meter.requests.values())[0] == 1100 * len(rotations)


def test_a_compaction_is_estimated_until_claude_codes_own_total_has_it(shared, tmp_path):
    (source,) = (shared / "hosts/transcripts/claude/compacted").glob("*.jsonl")
    lines = source.read_text().splitlines(keepends=True)
    last_total = max(place for place, line in enumerate(lines) if '"cost-state"' in line)
    (file := tmp_path / "s.jsonl").write_text("".join(lines[:last_total]))
    assert totals(metered("claude", "s", file))[0] == 7 * 1250 + 1200 + 2672
    assert totals(metered("claude", "s", source)) == (8 * 1250, 0.04032)


def test_a_total_that_lacks_a_killed_process_does_not_replace_its_requests(tmp_path):
    own = {"type": "cost-state", "totalCostUSD": 0.0045, "modelUsage": {"any": {"inputTokens": 1100}}}
    (file := tmp_path / "s.jsonl").write_text(reply(1, 100) + reply(2, 200) + json.dumps(own) + "\n")
    assert totals(metered("claude", "s", file)) == (2200, 0.009)


@pytest.mark.parametrize(
    ("model", "factor"), [("claude-opus-4-6", 6), ("claude-opus-5-5", 2), ("gpt-5.5", 2.5)]
)
def test_a_fast_reply_costs_a_multiple(model, factor):
    usual = Usage(model, input=1000, output=100)
    assert cost_of(usual._replace(is_fast=True)) == pytest.approx(factor * cost_of(usual))


def test_reading_opencodes_database_leaves_its_log_to_the_next_opencode(shared, tmp_path):
    """To rebuild the log's index takes a lock, on which an OpenCode that is just starting exits."""
    file, script = tmp_path / "opencode.db", shared / "hosts/transcripts/opencode/subagent.sql"
    write = "db = sqlite3.connect(sys.argv[1]); db.execute('PRAGMA journal_mode = WAL'); "
    write += "db.executescript(sys.stdin.read()); os._exit(0)"
    subprocess.run(
        [sys.executable, "-c", f"import os, sqlite3, sys; {write}", file], input=script.read_bytes()
    )
    index = (tmp_path / "opencode.db-shm").read_bytes()
    (session,) = HOSTS["opencode"].meter.sessions_in(str(file), ["/home/user/project"], 0)
    assert (len(metered("opencode", session, file)), (tmp_path / "opencode.db-shm").read_bytes()) == (
        6,
        index,
    )
