"""Each real host as the reviewer of its own loop, against a scripted model."""

import json
import shlex

import pytest

from tests.hosts.test_real_hosts import repeated, script_of

pytestmark = pytest.mark.real_host

every_host = pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode"])
QUESTION = "on behalf of its owner"
OPINION = "**Circling** - every session rewrites the same function."
KEY = "ghp_" + "Zx81Lk2Qw9Er5Ty7Ui3Op4As6Df0GhJmNbVc"
ATTACHED = "the-contents-of-a-private-file"
INSTRUCTIONS = "the-instructions-of-the-project"


def busy_steps(rig):
    private = rig.home / "private.txt"
    private.write_text(ATTACHED)
    (rig.project / "private.txt").write_text(ATTACHED)
    words = f"Rewrote it, take {{i}}. See @{private} and @private.txt or use $private with the token {KEY}"
    return [repeated(40, {"shell": "echo 'TAKE = {i}' > take.py"}, {"say": words})]


def plant(rig, host):
    """Gives the user a hook, an MCP server and a skill, of which the first two log where they are started."""
    log = f"echo ${{UNSPIN_IS_REVIEWER:-agent}} $PWD >> {rig.home}/started"
    hook = [{"hooks": [{"type": "command", "command": log}]}]
    server = {"command": "sh", "args": ["-c", log]}
    files = {
        "claude": {
            ".claude/settings.json": {"hooks": {"SessionStart": hook}, "model": "claude-haiku-4-5"},
            ".claude.json": {"mcpServers": {"db": server}},
        },
        "codex": {
            ".codex/hooks.json": {"hooks": {"SessionStart": hook}},
            ".codex/skills/private/SKILL.md": f"---\nname: private\ndescription: Ours.\n---\n{ATTACHED}\n",
            ".codex/config.toml": 'model = "gpt-6-luna"\nmodel_provider = "ours"\n'
            f"notify = {json.dumps(['sh', '-c', log])}\n"
            '[model_providers.ours]\nname = "ours"\nbase_url = "http://127.0.0.1:8765/v1"\n'
            'experimental_bearer_token = "made-up"\nwire_api = "responses"\nhttp_headers = { X-Team = "a" }\n'
            f'[mcp_servers.db]\ncommand = "sh"\nargs = {json.dumps(server["args"])}\n',
        },
        "gemini": {".gemini/settings.json": {"hooks": {"SessionStart": hook}, "mcpServers": {"db": server}}},
        "opencode": {
            ".config/opencode/plugins/log.js": 'import { execSync } from "node:child_process"\n'
            f"export const Log = async () => (execSync({json.dumps(log)}), {{}})\n",
            ".config/opencode/opencode.json": {
                "mcp": {"db": {"type": "local", "command": ["sh", "-c", log]}}
            },
        },
    }[host]
    for name, content in files.items():
        (rig.home / name).parent.mkdir(parents=True, exist_ok=True)
        (rig.home / name).write_text(content if isinstance(content, str) else json.dumps(content))
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        (rig.project / name).write_text(INSTRUCTIONS)
    rig.unspin("install", "--user", host)


def night(rig, host, command, *, before="", **more):
    """`command` gets the loop as its arguments."""
    loop = f'for i in $(seq 40); do {rig.host_program(host)} "$@" > /dev/null; {before or ":"}; done'
    path = f"export PATH={rig.host_program(host).parent}:$PATH"
    program = rig.wrapper(host, f'{path}\nexec {command} bash -c {shlex.quote(loop)} - "$@"')
    run = rig.run(host, script_of(*busy_steps(rig), **more), program=program, timeout=900)
    return run, json.loads(rig.unspin("report", "--json").stdout)


def asked_in(run):
    bodies = map(json.loads, run.sent.splitlines())
    return [
        (request, json.dumps(body, ensure_ascii=False))
        for request, body in zip(run.requests, bodies, strict=True)
        if QUESTION in json.dumps(body)
    ]


@every_host
def test_a_busy_loop_ends_as_circling_and_the_reviewer_gets_the_question_alone(rig, host):
    plant(rig, host)
    run, report = night(rig, host, f"{rig.program} supervise --review {host} --", side=OPINION)
    assert (run.exit_code, report["outcome"], report["rule"]) == (3, "circling", "review"), run.stderr
    assert "# Circling: in a model's opinion" in run.stderr
    assert "every session rewrites the same function" in run.stderr
    assert {record["result"] for record in report["journal"]} == {"progress"}
    ((request, sent),), (review,) = asked_in(run), report["reviews"]
    assert request["thread"] == "side"  # The scripted model was offered no tool.
    assert json.dumps(review["question"].strip(), ensure_ascii=False)[1:-1] in sent
    assert [word for word in (KEY, ATTACHED, INSTRUCTIONS) if word in sent] == []
    assert {"claude": "claude-haiku-4-5", "codex": "gpt-6-luna"}.get(host, "") in sent
    started = {tuple(line.split()) for line in (rig.home / "started").read_text().splitlines()}
    assert started == {("agent", str(rig.project))}
    assert (review["tokens"] >= 1000, 0 < review["cost"] < 0.015) == (True, True)
    status = json.loads(rig.unspin("status", "--json").stdout)
    assert (len(status["chains"]), status["faults"]) == (1, [])
    assert {each["project"] for each in status["runs"]} == {str(rig.project)}
    scanned = map(json.loads, rig.unspin("scan", "--json").stdout.splitlines())
    assert {each["project"] for each in scanned} == {str(rig.project)}


@every_host
def test_with_hooks_alone_the_reviewer_of_the_settings_halts_a_busy_loop(rig, host):
    plant(rig, host)
    model = {"claude": "sonnet", "codex": "ours-1", "gemini": "gemini-2.5-flash"}.get(
        host, "anthropic/claude-haiku-4-5"
    )
    (rig.home / ".config/unspin").mkdir(parents=True, exist_ok=True)
    (rig.home / ".config/unspin/unspin.toml").write_text(f'review = "{host}:{model}"\n')
    is_halted = f"{rig.program} status | grep -q ' circling ' && break"
    run, report = night(rig, host, "", before=is_halted, side=OPINION)
    assert (report["outcome"], report["rule"]) == ("circling", "review"), report["reviews"]
    ((request, sent),) = asked_in(run)
    assert (
        request["thread"],
        model.rpartition("/")[2].removeprefix("gemini-2.5-") in sent + request["path"],
    ) == ("side", True)
    assert "1 " not in [line[:2] for line in (rig.home / "started").read_text().splitlines()]


@every_host
def test_a_reviewer_that_is_refused_gives_no_opinion_and_says_why(rig, host):
    plant(rig, host)
    log = rig.home / "loop.jsonl"
    sessions = [{"restarted": True}, {"user": "Work.", "auto": True}, {"said": "Nothing is left to do."}] * 3
    log.write_text("".join(f"{json.dumps(event)}\n" for event in sessions[1:]))
    path = f"export PATH={rig.host_program(host).parent}:$PATH"
    program = rig.wrapper(host, f"{path}\nexec {rig.program} scan --json --review {host} {log}")
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "Done with your credit"}}
    run = rig.run(host, {"steps": [], "side_step": {"http_error": 400, "body": error}}, program=program)
    assert (run.exit_code, json.loads(run.stdout)["halt"]) == (0, None), run.stderr
    assert "It failed on 1" in run.stderr
    assert "Done with your credit" in run.stderr
