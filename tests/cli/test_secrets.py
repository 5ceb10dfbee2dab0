"""Secrets planted in commands, outputs and messages reach nothing that a command stores, prints or sends."""

import base64
import json
import random
import re
import sqlite3
import zlib

import pytest

from tests.engine.secret_shapes import leaks_in, planted
from tests.hosts.scripted_claude import ScriptedClaude

ENVIRONMENT = {"SHOP_TOKEN": "Wixqa-of-this-process"}


def texts(seed, count):
    """All forms, shuffled into `count` texts that each also echo the process's own secret."""
    chance = random.Random(seed)
    forms = list(planted(chance))
    chance.shuffle(forms)
    return ["\n".join([*forms[start::count], "sent Wixqa-of-this-process"]) for start in range(count)]


@pytest.fixture
def traces(home, project, tmp_path, monkeypatch):
    """A list for what is printed. At the end it is searched, with every file in home and project."""
    monkeypatch.setenv("UNSPIN_NOTIFY", f'cat >> "{home}/sent"; env | grep ^UNSPIN_ >> "{home}/sent"')
    monkeypatch.setenv(*next(iter(ENVIRONMENT.items())))
    printed = []
    yield printed
    files = [path for folder in (home, project) for path in folder.rglob("*") if path.is_file()]
    kept = "\n".join([*printed, *map(text_in, files)])
    assert leaks_in(kept.replace("\\n", "\n")) == []
    assert "[masked]" in kept


def text_in(path):
    data = path.read_bytes()
    if data.startswith(b"SQLite"):
        with sqlite3.connect(path) as database:
            return "\n".join(database.iterdump())
    return data.decode("utf-8", "replace")


def output_of(done):
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def test_hooks_and_what_shows_their_halts(traces, unspin, project):
    for number, text in enumerate(texts(1, 8)):
        claude = ScriptedClaude(project, f"session-{number}")
        claude.prompt(text)
        for _ in range(7):
            claude.run(f"./deploy <<END\n{text}\nEND", f"Error:\n{text}")
        claude.stop(text)
        assert claude.stop_reason
        traces += [*claude.told, *claude.shown, claude.stop_reason]
    for command in ("report", "report --json", "status", "status --json", "setbacks --json", "allow"):
        traces.append(output_of(unspin(*command.split())))


def test_scan_and_its_page(traces, unspin, tmp_path):
    log, page = tmp_path / "steps.jsonl", tmp_path / "page.html"
    events = [
        {"run": f"run-{number}", **event}
        for number, text in enumerate(texts(2, 12))
        for event in [
            {"user": text},
            {"tool": "write", "input": {"path": "a", "content": text}, "output": json.dumps({"text": text})},
            {"said": text},
            {"auto": text},
            *[{"tool": "bash", "input": {"command": text}, "output": text, "exit_code": 1}] * 7,
        ]
    ]
    log.write_text("\n".join(map(json.dumps, events)))
    for arguments in (["scan", log, "--html", page], ["scan", log, "--json", "--steps"], ["report", log]):
        traces.append(output_of(unspin(*arguments)))
    packs = re.findall(r"(?<![\w+/])eJ[\w+/]{40,}=*", page.read_text())
    unpacked = [zlib.decompress(base64.b64decode(pack)).decode() for pack in packs]
    traces += [page.read_text(), *unpacked]
    assert "[masked]" in "".join(traces[3:])


def test_named_checks(traces, unspin, tmp_path):
    for number, text in enumerate(texts(3, 4)):
        (tmp_path / "output").write_text(text)
        script = f'cat "{tmp_path}/output"; exit 1'
        done = unspin("run", f"check {number}", "--", "sh", "-c", script, text)
        # What the command itself prints is passed on as it is.
        traces.append(output_of(done).replace(text, ""))
        traces.append(output_of(unspin("strike", f"check {number}", "--note", text)))
    unspin("run", "login", "--", "false", "sshpass", "-p", "zorbl wixqa", "--password", "zorbl's wixqa")
    for command in ("ledger", "ledger --json", "setbacks"):
        traces.append(output_of(unspin(*command.split())))


def test_dispatch(traces, unspin, tmp_path):
    jobs = []
    for number, text in enumerate(texts(4, 3)):
        (tmp_path / f"output-{number}").write_text(text)
        command = f"DB_PASS=zorbl7 cat {tmp_path}/output-{number} >&2; sleep 1; exit 1"
        jobs.append(f'[[job]]\nname = "job-{number}"\ncommand = "{command}"\ntimeout = 60\n')
    (tmp_path / "plan.toml").write_text("parallel = 3\n" + "\n".join(jobs))
    done = unspin("dispatch", tmp_path / "plan.toml")
    assert done.returncode == 3
    traces += [output_of(done), output_of(unspin("report"))]


def test_loops(traces, unspin, tmp_path, home):
    (tmp_path / ".git").mkdir()
    (tmp_path / "output").write_text(texts(5, 1)[0])
    (tmp_path / "fix.loop").write_text(
        'loop "fix":\n  goal: it works\n  done when "DB_PASS=zorbl7 cat output; false" passes\n'
        '  when it fails: reflect on the error, then plan again\n  after 2 tries: stop and warn "red"\n'
    )
    agent = f'cat >> "{home}/prompts"; cat output'
    done = unspin("loop", "run", tmp_path / "fix.loop", "--agent-command", agent)
    assert done.returncode == 3
    traces += [output_of(done), *(path.read_text() for path in tmp_path.glob(".agentic/**/*.*"))]


def test_supervise(traces, unspin):
    assert unspin("install", "claude").returncode == 0
    done = unspin("supervise", "--max-minutes", "0.001", "--", "sh", "-c", "sleep 30", texts(6, 12)[0])
    traces.append(output_of(done))
    assert done.returncode == 3
