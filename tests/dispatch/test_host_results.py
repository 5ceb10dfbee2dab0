"""What the hosts print when their model's service fails, or their agent answers."""

import json
import shlex

import pytest

from tests.dispatch.plans import job, says

PRINT_PLAN = """import json, sys
print('backoff = 0\\n[[job]]\\nname = "fix"\\ncommand =', json.dumps(sys.argv[1:]))"""
PLAIN = {
    "claude": ["-p", "{prompt}"],
    "codex": ["exec", "--skip-git-repo-check", "{prompt}"],
    "gemini": ["-p", "{prompt}"],
    "opencode": ["run", "{prompt}"],
    "pi": ["-p", "{prompt}"],
    "copilot": ["-p", "{prompt}"],
}
AS_JSON = {"pi": ["--mode", "json"], "copilot": ["--output-format", "json"]}


def lines(*records):
    return "\n".join(map(json.dumps, records))


def answers(text):
    """The same last words as each host prints them."""
    message = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
    return [
        lines({"type": "result", "subtype": "success", "is_error": False, "result": text}),
        lines({"type": "error", "message": "Reconnecting: HTTP 503"}, message, {"type": "turn.completed"}),
        json.dumps({"session_id": "s", "response": text, "stats": {}}, indent=2),
        lines({"type": "text", "sessionID": "s", "part": {"text": text}}, {"type": "step_finish"}),
        lines({"type": "turn_end", "message": {"stopReason": "stop", "content": [{"text": text}]}}),
        lines({"type": "assistant.message", "data": {"content": text}}, {"type": "result", "exitCode": 0}),
    ]


def test_a_status_and_a_vote_are_read_inside_a_hosts_json(dispatch):
    unable = [job(f"u{n}", says(text)) for n, text in enumerate(answers("I could not do this: no key."))]
    voters = [job(f"v{n}", says(text)) for n, text in enumerate(answers('{"vote": "yes"}'))]
    done = dispatch(*unable, *voters, '[council]\nmembers = ["v0", "v1", "v2", "v3", "v4", "v5"]')
    assert list(done.states.values()) == ["could-not"] * 6 + ["done"] * 6
    assert done.result["council"]["decision"] == "yes"


def test_one_error_gets_one_retry_and_has_one_cause_whatever_the_client(dispatch, unspin):
    claude = {"type": "result", "is_error": True, "api_error_status": 429, "result": "No."}
    clients = [
        says(claude),
        says({"type": "turn_end", "message": {"stopReason": "error", "errorMessage": "429 No."}}),
        says({"type": "session.error", "data": {"statusCode": 429, "message": "No."}}) + "; false",
        says({"type": "error", "sessionID": "s", "error": {"data": {"statusCode": 429, "message": "No."}}}),
        says(json.dumps({"session_id": "s", "error": {"code": 429, "message": "No."}}, indent=2))
        + " >&2; false",
        says("API Error: Request rejected (429)") + "; false",
        says("API Error: Server is temporarily limiting requests (not your usage limit)") + "; false",
    ]
    assert [dispatch(job("ask", line)).result["jobs"][0]["tries"] for line in clients] == [2] * 7
    listed = json.loads(unspin("setbacks", "--json").stdout)
    assert (listed["cause"], listed["count"]) == ("http-429", 7)


def test_a_hosts_own_error_outranks_what_its_tools_printed(dispatch):
    tool = {"type": "item.completed", "item": {"type": "command_execution", "output": "insufficient_quota"}}
    failed = {"type": "turn.failed", "error": {"message": "We're currently experiencing high demand"}}
    (record,) = dispatch(job("ask", f"{says(lines(tool, failed))}; false")).result["jobs"]
    assert (record["cause"], record["tries"]) == ("http-500", 2)


def cases():
    """OpenCode and Copilot CLI retry by themselves for up to a minute, so each status gets one form there."""
    for host in PLAIN:
        for status, tries in [(429, 2), (500, 2), (401, 1)]:
            is_slow = host in ("opencode", "copilot") and tries > 1
            for form in ["text" if status == 429 else "json"] if is_slow else ["json", "text"]:
                yield host, status, tries, form


@pytest.mark.real_host
@pytest.mark.parametrize(("host", "status", "tries", "form"), list(cases()))
def test_a_real_host_gets_a_retry_only_for_a_passing_fault(rig, host, status, tries, form):
    script = {"steps": [{"repeat": 40, "steps": [{"http_error": status}]}]}
    script |= {"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}} | ({"args": PLAIN[host]} if form == "text" else {})
    if host in AS_JSON and form == "json":
        script["extra_args"] = AS_JSON[host]
    if host == "codex":
        script["extra_args"] = rig.script("error-500")["extra_args"]
    (rig.home / ".gemini").mkdir()
    (rig.home / ".gemini/settings.json").write_text('{"general": {"maxAttempts": 1}}')
    launcher = (
        f'{shlex.join(["python3", "-c", PRINT_PLAN, str(rig.host_program(host))])} "$@" > ~/plan.toml\n'
        f'exec "{rig.program}" dispatch ~/plan.toml --json'
    )
    outcome = rig.run(host, script, program=rig.wrapper(host, launcher), timeout=400)
    assert (outcome.exit_code, json.loads(outcome.stdout)["jobs"][0]["tries"]) == (3, tries), outcome.stderr
    assert json.loads(rig.unspin("setbacks", "--json").stdout)["cause"] == f"http-{status}"
