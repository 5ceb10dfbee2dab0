"""Refusals and missing programs, and what each concerns, so that different calls can meet the same one."""

from __future__ import annotations

from unspin.engine.observe.calls import Call
from unspin.engine.patterns import gates, signs
from unspin.engine.patterns.pattern import Table
from unspin.engine.text import LazyPattern, digest

_ENDS = 600
# A bot check stands alone on its page. A longer page merely holds one, or speaks of them.
_LONGEST_CHALLENGE = 3000
_NAMED = 500
_PLACE = LazyPattern(r"(?<![\w./~-])[\w~-]*+[./][\w./~-]*\w")
_LACKING = LazyPattern(
    r": (\S+): command not found$|(?:No module named|No matching distribution found for) '?([\w.-]+)"
)
_REFUSED = Table([signs.REFUSED], "40|per")
_CHALLENGE = Table([signs.CHALLENGE], "human|your|select all")
_SIGNER = Table([gates.SIGNER], " to ")
_HOST = LazyPattern(r"://([\w.-]+)")


def refusal_in(text: str) -> str:
    """The line near either end in which a hook, a service or the system denies permission, if any."""
    ends = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"
    # A failing test of access control quotes such words, and is ordinary work.
    return "" if "assert" in ends.lower() else _line_with(_REFUSED, ends)


def gate_in(call: Call, text: str) -> tuple[str, str] | None:
    """`hook`, `signer` or `server` if a host's hook, git's signing or a lost MCP server failed the call.

    It comes with the line that says so.
    """
    if gates.HOOK_REFUSAL.found(text[:_NAMED].lower()):
        return "hook", text[:_ENDS].partition("\n")[0]
    if call.command:
        line = _line_with(_SIGNER, text[-_ENDS:])
        return ("signer", line) if line else None
    is_lost = _server_of(call) and len(text) < _ENDS and gates.LOST_SERVER.found(text.lower())
    return ("server", text.strip().partition("\n")[0]) if is_lost else None


def _server_of(call: Call) -> str:
    """The MCP server in a tool's name, which hosts write as `mcp__SERVER__TOOL` or `mcp_SERVER_TOOL`."""
    prefix, _, rest = call.tool.replace("__", "_").partition("_")
    return rest.partition("_")[0] if prefix == "mcp" else ""


def challenge_in(text: str) -> str:
    """The line in which a site demands proof that a person is present."""
    return _line_with(_CHALLENGE, text) if len(text) <= _LONGEST_CHALLENGE else ""


def _line_with(table: Table[None], text: str) -> str:
    hints = table.hints_in(text.lower())
    for line in text.split("\n") if hints else []:
        lowered = line.lower()
        if any(map(lowered.__contains__, hints)) and table.rows_with(hints)[0].found(lowered):
            return line.strip()
    return ""


def marks_of_obstacle(call: Call, text: str, obstacle: str, line: str) -> list[int]:
    """The checksum of what was refused or is missing, then those of the paths that the call names."""
    if not obstacle:
        lacking = _LACKING.regex.search(text[-_NAMED:].rpartition("\n")[2])
        return [digest(f"lacking {lacking[1] or lacking[2]}")] if lacking else []
    named = (call.text or str(call.arguments))[:_NAMED]
    if obstacle == "hook":
        subjects = [call.path or " ".join(named.split()[:2]), *_PLACE.regex.findall(named)]
    elif obstacle in ("signer", "server"):
        subjects = [_server_of(call)]
    elif obstacle == "challenge":
        subjects = _HOST.regex.findall(f"{text[:_NAMED]} {named}")[:1] or [""]
    else:
        refused = _PLACE.regex.findall(line[:_NAMED])[-1:] or [call.path or line]
        subjects = refused + _PLACE.regex.findall(named)
    return [digest(f"{obstacle} {subject}") for subject in subjects]
