"""What hosts put around a result. A pattern may name the groups `code`, `running` and `rejected`."""

from unspin.engine.patterns.pattern import Pattern

CODE = r"(?P<code>-?\d{1,10})"

# A result that starts with one of the hints loses what the pattern matches there.
HEADS = (
    Pattern("untrusted", None, "<untrusted_context>", "<untrusted_context>\n", r"<untrusted_context>\n?"),
    Pattern("chunk", None, "Chunk ID: |Wall time", "Wall time: 1 s\nProcess exited with code 1\nOutput:\n",
        rf"(?:Chunk ID: \w+\n)?Wall time[^\n]*\n(?:Process exited with code {CODE}\n"
        r"|(?P<running>Process running)[^\n]*\n)?(?:Original token count: \d+\n)?Output:\n?"),
    Pattern("script", None, "Script ", "Script failed\nWall time 1 s\nOutput:\n",
        r"Script (?:(?P<running>running)|(?P<rejected>failed)|completed)[^\n]*\nWall time[^\n]*\nOutput:\n?"),
    Pattern("exit-code", None, "Exit code", "Exit code 1\n",
        rf"Exit code:? {CODE}(?:\n|$)(?:Wall time[^\n]*\n(?:Total[^\n]*\n)?Output:\n?)?"),
    Pattern("return-code", None, "<returncode>", "<returncode>1</returncode>\n",
        rf"<returncode>{CODE}</returncode>\n(?:<output>\n)?"),
    Pattern("bracketed-code", None, "[exit_code=", "[exit_code=1]", rf"\[exit_code={CODE}\]"),
    Pattern("tool-error", None, "<tool_use_error>", "<tool_use_error>", r"(?P<rejected><tool_use_error>)"),
    Pattern("command", None, "Command: ", "Command: ls\nDirectory: .\nOutput: ",
        r"Command: [\s\S]{1,4000}?\nDirectory: [^\n]*\n(?=Output: )"),
    Pattern("output", None, "Output: ", "Output: ", r"Output: "),
    Pattern("persisted", None, "<persisted-output>|[persisted_output]", "<persisted-output>\nSaved to a\n",
        r"(?:[^\n]*\n){2}"),
)  # fmt: skip

# A result that holds one of the hints near its end loses all from where the pattern matches.
TAILS = (
    Pattern("no-error", None, "Error: (none)", "\nError: (none)\nExit Code: 0",
        rf"\nError: \(none\)\nExit Code: {CODE}"),
    Pattern("closing-tag", None, "</", "</output>", r"</(?:output|untrusted_context|tool_use_error)>\s*$"),
    Pattern("usage", None, "</usage>", "\n<usage>9</usage>", r"\n(?:agentId: [^\n]*\n)?<usage>"),
    Pattern("process-group", None, "Process Group PGID", "\nExit Code: 1\nProcess Group PGID: 7",
        rf"(?:\nExit Code: {CODE})?\n(?:Background PIDs[^\n]*\n)?Process Group PGID"),
    Pattern("finished", None, "exit code", "[Command finished with exit code 1]",
        rf"\[(?:The command completed|Command finished) with exit code {CODE}\.?\](?:\n\[[^\n]*)*\s*$"),
    Pattern("exited", None, "exited with code", "Command exited with code 1",
        rf"\(?(?:Command|Process) exited with code {CODE}[.)]*\s*$"),
    Pattern("last-exit-code", None, "Exit Code: ", "\nExit Code: 1", rf"\nExit Code: {CODE}\s*$"),
)  # fmt: skip
