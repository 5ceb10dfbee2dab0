"""pi and Copilot CLI in the rig. It does not know them, but both speak Claude Code's API and run as `claude`.

They need Node 22, so they lie in `$HOSTS/node22`, with that Node in its folder `runtime`.
"""

import json

GUESTS = ("pi", "copilot")
FOLDER = "node22"

_MODEL, _URL = "claude-sonnet-4-5", "http://127.0.0.1:8765"
_ARGUMENTS = {
    "pi": ["--approve", "-p", "{prompt}"],
    "copilot": ["-p", "{prompt}", "--allow-all"],
}
_ENVIRONMENT = {
    "pi": {"PI_OFFLINE": "1"},
    "copilot": {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_ALLOW_ALL": "true",
        "COPILOT_MODEL": _MODEL,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": _URL,
        "COPILOT_PROVIDER_API_KEY": "made-up-key-for-the-mock",
    },
}
_PI_FILES = {
    "models.json": {"providers": {"anthropic": {"baseUrl": _URL, "models": [{"id": _MODEL}]}}},
    "settings.json": {
        "defaultProvider": "anthropic",
        "defaultModel": _MODEL,
        "retry": {"enabled": False, "provider": {"maxRetries": 0}},
    },
}


def as_claude(host, script, rig, cache):
    """Points the host at the scripted model, and returns the script in the host's own words.

    Copilot CLI unpacks itself into `cache`, which takes longer than most tests.
    """
    if host == "pi":
        (folder := rig.home / ".pi" / "agent").mkdir(parents=True, exist_ok=True)
        for name, content in _PI_FILES.items():
            (folder / name).write_text(json.dumps(content))
    path = f"{rig.hosts / FOLDER / 'runtime' / 'bin'}:/usr/local/bin:/usr/bin:/bin"

    def calls(steps):
        return [_translated(host, rig.project, step) for step in steps]

    return {
        "args": _ARGUMENTS[host],
        **script,
        "env": {
            "PATH": path,
            "COPILOT_PKG_CACHE_HOME": str(cache),
            **_ENVIRONMENT[host],
            **script.get("env", {}),
        },
        "steps": calls(script.get("steps", [])),
        "agents": {marker: calls(steps) for marker, steps in script.get("agents", {}).items()},
    }


def _translated(host, project, step):
    for key in ("steps", "parallel"):
        if key in step:
            return {**step, key: [_translated(host, project, inner) for inner in step[key]]}
    if not (kind := next((key for key in ("shell", "read", "write", "edit") if key in step), None)):
        return {"tool": "bash", "input": {"wrong": 1}} if "bad_arguments" in step else step
    path, old, new, text = str(project / step[kind]), step.get("old"), step.get("new"), step.get("text")
    tool, arguments = {
        ("pi", "shell"): ("bash", {"command": step[kind]}),
        ("pi", "read"): ("read", {"path": path}),
        ("pi", "write"): ("write", {"path": path, "content": text}),
        ("pi", "edit"): ("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}),
        ("copilot", "shell"): ("bash", {"command": step[kind], "description": "Run a command"}),
        ("copilot", "read"): ("view", {"path": path}),
        ("copilot", "write"): ("create", {"path": path, "file_text": text}),
        ("copilot", "edit"): ("edit", {"path": path, "old_str": old, "new_str": new}),
    }[host, kind]
    return {**step, "tool": tool, "input": arguments}
