"""The causes that a report can name, each with what to do about it.

Texts may hold `{tool}` and `{subject}`: the name that the pattern's first matching group caught.
"""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.patterns.pattern import Pattern


class Cause(NamedTuple):
    pattern: str
    root_cause: str
    needed: str
    """What the person is asked for."""
    proof: str
    """What would confirm the cause."""
    advice: str = ""
    """What the model can do by itself. Where no model is at work, it is `needed`."""
    ask: str = ""
    """What the model does instead under `strict`, which sends it to the person."""
    only_person_knows: bool = False


PERMISSION = Cause(
    "PERMISSION_BLOCKED",
    "A hook, a permission rule or the system refuses the call",
    "Grant the permission if the call is wanted, or tell the agent to do without it.",
    "The same call works for someone who has the permission.",
    "Stop, show the person the refusal word for word, and try no workaround.",
)
_PAUSE = "Pause, and tell the person what blocks the work and that "
EXTERNAL = {
    kind: Cause("EXTERNAL_DEPENDENCY", cause, needed, proof, _PAUSE + remedy)
    for kind, cause, remedy, needed, proof in (
        (
            "passing",
            "A service keeps failing or limiting the requests",
            "it can go on once the service recovers.",
            "Check the service, and tell the agent when it is back.",
            "The same call works later with nothing changed here.",
        ),
        (
            "unreachable",
            "A service cannot be reached; it may be down, never started or wrongly addressed",
            "it needs the service running at that address.",
            "Start the service or correct its address, or give the agent network access.",
            "The address does not answer from your own terminal either.",
        ),
        (
            "quota",
            "A quota or balance is used up",
            "it can go on once the quota is reset or raised.",
            "Raise the quota, or resume the run after it resets.",
            "The provider's usage page shows the limit as reached.",
        ),
        (
            "login",
            "A service does not accept the credentials",
            "it needs a valid login or key.",
            "Log in again or supply a valid key.",
            "The same call works with fresh credentials.",
        ),
        (
            "challenge",
            "A site demands proof that a person is present",
            "a person must pass the check, or name another source.",
            "Pass the check yourself, or name another source.",
            "The page shows the check in a browser too.",
        ),
        (
            "signer",
            "The commit cannot be signed; the key is locked, or its agent does not answer",
            "they must unlock the signing key. Do not switch signing off.",
            "Unlock the signing key, or say that the agent may commit without signing.",
            "The same commit works in your own terminal, once you have unlocked the key.",
        ),
        (
            "server",
            "The server behind these tools is gone",
            "they must reconnect it; its other tools will fail too.",
            "Restart or reconnect the MCP server.",
            "The host lists the server as disconnected.",
        ),
        (
            "silent-job",
            "The job that is being waited for shows no sign of life",
            "the job must be checked or restarted.",
            "Check whether the job is alive, then restart it or tell the agent to keep waiting.",
            "The job's process is gone, or uses no CPU and writes nothing.",
        ),
    )
}

MISSED_EDIT = Cause(
    "WRONG_ASSUMPTION",
    "The text that the edit looks for is not in the file as written",
    "Check that the agent edits the right file, or make this one edit yourself.",
    "A search of the file for the old text, spacing included, finds nothing.",
    "Read the exact lines again and copy them, spacing included, or write the whole file anew.",
    "Say what you take the file to contain, and ask the person to confirm or correct it.",
)
_NAME = r"[\"'`‘]?([\w./@:+-]{1,120}?)[\"'`’]?"  # noqa: RUF001

# The first row whose pattern is found in the output decides.
WORDED = (
    Pattern("no-tool", Cause("WRONG_TOOL",
            "There is no tool named {tool}",
            "Enable {tool}, or tell the agent which tool to use.",
            "The host's list of tools lacks {tool}.",
            "Use a tool from the list that you were given, since {tool} does not exist."),
        "", "Error: No such tool available: Bash",
        r"(?im)no such tool|unknown tool|tool \S{1,80} (?:is |was )?not (?:found|available)|not a valid tool"
        r"|unsupported (?:call|tool)|unavailable tool"),
    Pattern("no-program", Cause("WRONG_TOOL",
            "The program {subject} is not installed, or not on the PATH",
            "Install {subject}, or tell the agent what to use in its place.",
            "`command -v` finds no {subject} in the agent's shell.",
            "Find with `command -v` an installed program that does the job of {subject}, and use that.",
            "Name an installed program that does the job of {subject}, say why, and use that."),
        "", "bash: rg: command not found",
        r"(?im)(?:^|: )(?P<sure>[\w./+-]{1,120}): command not found$|command not found: (?P<sure2>[\w./+-]+)$"
        r"|\b(?:sh|dash|ash): (?:\d+: )?(?P<sure3>[\w./+-]{1,120}): not found$"
        rf"|^{_NAME} is not recognized as"),
    Pattern("unread-file", Cause("MISSING_CONTEXT",
            "The file is edited without having been read as it is now",
            "Tell the agent to read the file before it edits it.",
            "The edit is accepted after a fresh read.",
            "Read the file, then edit it.",
            "Ask the person whether to read the file anew and redo the edit, and wait for the answer."),
        "", "File has not been read yet.",
        r"(?im)has not been read|must read (?:the )?file|read it first"
        r"|modified since (?:it was )?(?:last )?read"),
    Pattern("missed-edit", MISSED_EDIT, "", "String to replace not found in file.",
        r"(?im)string to replace not found|0 occurrences|did not appear verbatim"
        r"|failed to find (?:expected|context)"
        r"|could not find (?:the )?(?:old|exact)|old_?(?:string|str|text) not found"),
    Pattern("missing-setting", Cause("MISSING_CONTEXT",
            "The work needs {subject}, which was never given",
            "Supply {subject}.",
            "The call gets further once {subject} is set.",
            "Look for {subject} in the project's docs and settings; if it is not there, ask the person "
            "for it.",
            "Ask the person what {subject} should be, and wait for the answer.",
            only_person_knows=True),
        "", "KeyError: 'SHOP_DATABASE_URL'",
        rf"(?im)(?:variable|setting) {_NAME} (?:is )?(?:not set|missing|required|must be set)"
        r"|\b((?-i:[A-Z][A-Z\d]{1,30}_[A-Z\d_]{1,40}))\W{0,2} (?:\w{1,12} ){0,3}?(?:not set|unset"
        r"|not defined"
        r"|must be set|missing|required|unbound variable)|keyerror: '((?-i:[A-Z][A-Z\d]*_[A-Z\d_]+))'"
        r"|identity unknown|missing (?:settings?|configuration)"),
    Pattern("unknown-option", Cause("WRONG_ASSUMPTION",
            "The call uses an option or a command that the program does not have",
            "Tell the agent which option does this, or that none does.",
            "The program's own help does not list it.",
            "Read the program's help or source for the options that it has, and guess no more.",
            "State what you need the option for, and ask the person which one does that."),
        "", "export.py: error: unrecognized arguments: --hide",
        r"(?im)(?:unrecogni[sz]ed|unknown|no such|invalid|illegal|unexpected) (?:sub)?(?:option|flag|command)"
        r"|(?:unrecogni[sz]ed|unknown|unexpected) argument|flag provided but not defined|missing script"),
    Pattern("too-large", Cause("WRONG_TOOL",
            "The call asks for more than {tool} can return at once",
            "Tell the agent which part it needs.",
            "The call works for a smaller part.",
            "Search for the part that you need, or ask for a much smaller one."),
        "", "File content (25413 tokens) exceeds maximum allowed tokens (25000).",
        r"(?im)exceeds (?:the )?maximum allowed|(?:file|output|response|result) (?:is )?too large"),
    Pattern("no-page", Cause("WRONG_ASSUMPTION",
            "The address is taken to exist, and the server says that it does not",
            "Give the agent the right address.",
            "The address gives a 404 in a browser too.",
            "Find the address by a search or a link, and guess no more.",
            "State which page you are looking for, and ask the person for its address."),
        "", "Request failed with status code 404",
        r"(?im)(?:status(?: code)?|http(?:/[\d.]+)?|error):? 404\b|\b404 not found"),
    Pattern("bad-argument", Cause("MISSING_CONTEXT",
            "The call lacks an argument, or gives one in the wrong form",
            "Tell the agent which arguments this call needs.",
            "The call is accepted with the argument that the error names.",
            "Read what {tool} expects, and supply the argument that the error names.",
            "Ask the person for the argument that the error names, and wait for the answer."),
        "", "error: missing required argument: region",
        r"(?im)field required|is required|required (?:argument|parameter|property|field|positional)"
        r"|missing (?:\w{1,10} ){0,2}(?:argument|parameter|field|operand)|validation (?:error|failed)"
        r"|invalid (?:argument|param|input|type)|^usage: (?!.*not found)"),
    Pattern("bad-quoting", Cause("WRONG_TOOL",
            "The shell cannot take this text as it is quoted or patched",
            "Tell the agent to change files with its editing tool, and to send one plain command at a "
            "time.",
            "The same text goes in without an error through the editing tool.",
            "Put the text in a file with the file-editing tool, which needs no quoting, and keep "
            "commands short."),
        "", "error: patch does not apply",
        r"(?im)unexpected eof|syntax error near unexpected|syntax error: (?:unexpected|unterminated)"
        r"|^sed: -e |hunk #\d+ failed|patch does not apply|corrupt patch|here-document"),
    Pattern("hangs", Cause("WRONG_ASSUMPTION",
            "The command is taken to end by itself, but it hangs, or waits for input or for the network",
            "Run the command yourself, and see what it waits for.",
            "The command does not end in your own terminal either, or asks a question.",
            "Run it in the background with its output in a file, and read there where it stops.",
            "State how long you expect it to take, and ask the person to confirm or correct it."),
        "", "Command timed out after 2m 0s",
        r"(?im)(?:command|execution) (?:\w{1,9} )?timed out|timed out and"),
    Pattern("rejected-edit", Cause("WRONG_ASSUMPTION",
            "The edit is rejected because it does not fit the lines around it",
            "Make this one edit yourself, or tell the agent which lines to replace.",
            "The edit, made by hand, leaves the file with a syntax error.",
            "Read the lines around the edit again, and replace a whole block with its indentation.",
            "Say what you take those lines to be, and ask the person to confirm or correct it."),
        "", "Your edit has introduced new syntax errors.",
        r"(?im)not (?:been )?applied|introduced new syntax error"),
    Pattern("missing-thing", Cause("WRONG_ASSUMPTION",
            "The work relies on {subject}, and the error says that it is not there",
            "Say where {subject} is, or what to use in its place.",
            "A listing or search shows no {subject} where the call looks for it.",
            "List or search what does exist before you use {subject} again; ask the person only if that "
            "fails.",
            "State that you assumed {subject} exists, and ask the person to confirm or correct it."),
        "", "ModuleNotFoundError: No module named 'cart'",
        rf"(?im)no module named (?:'|(?=\w))(?P<sure>[\w.]+)|cannot find (?:module|package) {_NAME}(?:\s|$)"
        rf"|has no attribute {_NAME}(?:\s|$)"
        rf"|cannot import name {_NAME} |(?<!\S){_NAME}: no such file(?![\w ]*[:,] \S)"
        rf"|no such file(?: or directory)?[:,] (?:\w+ )?{_NAME}(?:\s|$)"
        rf"|(?:does not exist|not found): {_NAME}(?:\s|$)"
        r"|\b(?P<sure2>\w{1,80}) is not (?:defined|a function)"
        rf"|(?<!\S){_NAME} (?:(?:is|was) )?(?:does not exist|not found|is not defined)(?!: )"
        r"|no such file(?![\w ]*[:,] \S)|(?:not found|does not exist)(?!: )"),
)  # fmt: skip

# For the rows whose texts name a thing, where the error names none.
UNNAMED = {
    "no-program": Cause(
        "WRONG_TOOL",
        "A program that the call needs is not installed, or not on the PATH",
        "Install the program, or tell the agent what to use in its place.",
        "`command -v` does not find it in the agent's shell.",
        "Find with `command -v` an installed program that does the job, and use that.",
    ),
    "missing-setting": Cause(
        "MISSING_CONTEXT",
        "The work needs a setting that was never given",
        "Supply the setting that the error asks for.",
        "The call gets further once it is set.",
        "Look for the setting in the project's docs; if it is not there, ask the person for it.",
        "Ask the person for the setting, and wait for the answer.",
        only_person_knows=True,
    ),
    "missing-thing": Cause(
        "WRONG_ASSUMPTION",
        "The call asks for something that is not there",
        "Say where it is, or what to use in its place.",
        "A listing or search does not show it where the call looks for it.",
        "List or search what does exist before you try again; ask the person only if that fails.",
        "State what you assumed to exist, and ask the person to confirm or correct it.",
    ),
}

# For failures whose text names no cause. The pattern of the steps chooses among these.
UNTOUCHED_FAILURE = Cause(
    "WRONG_ASSUMPTION",
    "The changes do not affect the failure, so its cause is not where the agent is looking",
    "Read the failure, and tell the agent where its cause lies.",
    "The failure stays the same with the changes reverted.",
    "Stop editing; run one experiment to find which code produces the failure, and whether it is the code "
    "that you edit.",
    "State where you assume the fault to be, and ask the person to confirm or correct it.",
)
UNMOVED_FAILURE = UNTOUCHED_FAILURE._replace(
    root_cause="What was done between the tries does not affect the failure, so its cause lies elsewhere",
    proof="The failure is the same without those steps.",
    advice="Run one experiment to find what produces the failure, before you change anything more.",
)
UNTOUCHED_OUTPUT = Cause(
    "WRONG_ASSUMPTION",
    "The edits do not change what the script prints, so it may not run the code that is being edited",
    "Check that the script loads the edited copy, and tell the agent which code produces this output.",
    "The script prints the same with the changes reverted, or with an error put into the edited code.",
    "Stop editing; print which file and function the script really uses, and compare that with what you "
    "edit.",
    "State which code you assume the script to run, and ask the person to confirm or correct it.",
)
SPREADING_EDITS = Cause(
    "SCOPE_CREEP",
    "Edits have spread over {subject} while the task's own check still fails",
    "Say which of the changes belong to the task, and have the rest set aside.",
    "The diff holds changes that the failing check never reaches.",
    "Return to the failing check, and note the other changes as deferred.",
)
SEESAW = Cause(
    "WRONG_ASSUMPTION",
    "The same edits are made, undone or repeated, as if one of those versions must be right",
    "Decide which behaviour is wanted, or point to another way.",
    "Each version has already been tried without success.",
    "Work out what each version gets wrong, and look for one that meets every demand.",
    "State the demands that seem to conflict, and ask the person which one holds.",
)
SAME_FAILURE = Cause(
    "WRONG_ASSUMPTION",
    "The call is repeated as if it could end otherwise, but nothing that it depends on has changed",
    "Read the failure, then fix its cause or tell the agent what to try.",
    "The call fails in the same way when you run it yourself.",
    "Read the error, test one guess about its cause with another call, and change something before any "
    "rerun.",
    "State what you assume to be the cause, and ask the person to confirm or correct it.",
)
VARIED_CALL = SAME_FAILURE._replace(
    root_cause="Each variant of the call fails in the same way, so what is being varied is not the cause",
    proof="The simplest form of the call fails in the same way.",
    advice="Try no more variants. Read the error, and test one guess about its cause in another way.",
)
ENDLESS_DRAFT = Cause(
    "SCOPE_CREEP",
    "The same text is written again and again, and nothing is run or read that could judge it",
    "Tell the agent whether the present version will do, or what it lacks.",
    "The versions differ only in their wording.",
    "Keep the present version and go on with the task; if it is done, say so.",
)
SAME_ANSWER = Cause(
    "WRONG_ASSUMPTION",
    "The agent expects these calls to show or do something more, and they do not",
    "Tell the agent whether the result that it has is enough, or what to try next.",
    "The calls give the same results when you make them yourself.",
    "Act on the result that you have, or take another route; if there is none, tell the person what is "
    "missing.",
    "State what you expected these calls to give, and ask the person to confirm or correct it.",
)
SEARCH_FINDS_NOTHING = Cause(
    "MISSING_CONTEXT",
    "What the agent is looking for is not in the places where it keeps looking",
    "Give the agent the fact that it is looking for, or tell it to go on without.",
    "The results in the tries above do not hold the answer.",
    "Work with what you have found; if one fact is still missing, ask the person for exactly that.",
    "Ask the person one specific question about what you are looking for, and wait for the answer.",
)
CHANGING_FAILURE = Cause(
    "WRONG_ASSUMPTION",
    "Something that the work relies on is not as it was taken to be",
    "Read the failure, then fix its cause or tell the agent what to try.",
    "Running the call yourself, and following its first error to the source.",
    "Read the latest error, and test one guess about its cause before you change anything more.",
    "State what you assume to be the cause, and ask the person to confirm or correct it.",
)
IDLE_LOOP = {
    "done": Cause(
        "NO_WORK_LEFT",
        "The loop goes on although the agent finds nothing left to do",
        "Look over the work. If there is more to do, add it to the agent's tasks.",
        "Your own check of the work passes.",
    ),
    "blocked": Cause(
        "MISSING_CONTEXT",
        "The agent is waiting for a person, and only a program answers",
        "Answer the agent, or give it what it asks for.",
        "With the answer, the agent changes something again.",
    ),
    "circling": Cause(
        "NO_PROGRESS",
        "The sessions undo each other, or something undoes them in between",
        "Decide which version to keep, and say so in the agent's prompt or its notes.",
        "The project's files are as they were some sessions ago.",
    ),
    "idle": Cause(
        "NO_PROGRESS",
        "The agent does nothing, and does not say why",
        "Read the agent's last words, and make its prompt say what is left to do.",
        "With a clearer task, the agent changes something again.",
    ),
    "host-error": Cause(
        "EXTERNAL_DEPENDENCY",
        "The host cannot use its model",
        "Fix what the host's error names.",
        "The host answers a prompt that you give it by hand.",
    ),
}
"""The cause for each outcome of a loop whose sessions changed nothing."""
REVIEWED = {
    "done": IDLE_LOOP["done"]._replace(advice="If nothing is left to do, say so and stop."),
    "blocked": Cause(
        "EXTERNAL_DEPENDENCY",
        "The work needs a person, a permission or a resource that the agent lacks",
        "Give the agent what it lacks, or tell it in its prompt or its notes how to do without.",
        "With that, the agent gets on with the task itself.",
        "Try no more workarounds. Say plainly what you need from the person, and stop.",
    ),
    "circling": Cause(
        "NO_PROGRESS",
        "The agent keeps working, but the net result goes nowhere",
        "Find what makes the agent go in circles, and settle it in the agent's prompt or its notes.",
        "The latest changes bring the task no nearer to its end.",
        "Take a different step that brings the task nearer to its end, or say what stops you, and stop.",
    ),
}
"""The cause for each verdict of the reviewer."""
LIMIT = Cause(
    "LIMIT_REACHED",
    "The work is larger than the limit that was set for it; no loop was found",
    "Look at what is done so far, and decide whether the run should go on.",
    "The run finishes under a higher limit.",
    "Tell the person what is done and what is left.",
)
UNCOUNTED = Cause(
    "LIMIT_REACHED",
    "A limit on cost or tokens is counted from the host's transcript, and there is none to count from",
    "Let the host save its transcript, or limit the run with `--max-sessions` or `--max-minutes` instead.",
    "The run goes on once the host saves a transcript with its token counts.",
)
SILENCE = Cause(
    "EXTERNAL_DEPENDENCY",
    "The host hangs, sleeps through a limit, or waits for a command that takes longer than it may",
    "Find what the host was waiting for. If that only takes long, give a longer `--max-silence`.",
    "The last entry of the host's transcript.",
)
OVERTIME = Cause(
    "EXTERNAL_DEPENDENCY",
    "No hook halted the run at the limit, so the host may have been waiting for a command, its model or an "
    "answer",
    "Read the end of the host's output to see what it was waiting for.",
    "The last entry of the host's transcript.",
)
