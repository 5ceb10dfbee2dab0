"""The likely cause of a halt, where the way in which the work ended says more than its output."""

from unspin.engine.patterns.causes import Cause

_STOPPED = Cause(
    "EXTERNAL_DEPENDENCY",
    "The work was stopped from outside, and had not failed",
    "Decide whether the rest is to run.",
    "A resume finishes it with nothing changed.",
)
CAUSES = {
    "interrupted": _STOPPED,
    "ended": _STOPPED,
    "lost": _STOPPED,
    "timeout": Cause(
        "EXTERNAL_DEPENDENCY",
        "The work hangs, waits for a service, or needs more time than it was given",
        "Find what it waits for, or raise its timeout.",
        "Run by hand with no timeout, it either finishes or stands still at one place.",
    ),
    "cannot-start": Cause(
        "WRONG_TOOL",
        "The program is not installed, not on the PATH or not executable",
        "Install the program, or correct the command.",
        "The command does not start in your own shell either.",
    ),
    "crash": Cause(
        "EXTERNAL_DEPENDENCY",
        "The program crashed, or was killed from outside, as when memory runs out",
        "Find what ended it, and check what it left half done.",
        "The system's log names the signal and its sender.",
    ),
    "halted": Cause(
        "EXTERNAL_DEPENDENCY",
        "unspin stopped the work inside this command, and a stop is final",
        "Act on the report in the output above.",
        "That report names its own cause.",
    ),
    "output-lost": Cause(
        "EXTERNAL_DEPENDENCY", "The disk is full", "Free some space.", "`df` shows no room there."
    ),
    "empty-return": Cause(
        "MISSING_CONTEXT",
        "The work ended without an answer, or put it somewhere other than stdout or its return value",
        "Check whether the work was done, and have it give its answer.",
        "Run by hand, it gives no answer either.",
    ),
    "malformed-return": Cause(
        "MISSING_CONTEXT",
        "The job's prompt or command does not ask for the format that is expected",
        "Ask the job for that format, or change its `expect`.",
        "What it returned, or the error about it, is shown above.",
    ),
    "contradicts-order": Cause(
        "SCOPE_CREEP",
        "The job did something other than what was asked, or the check is too strict",
        "Read the rejected result and see what the job has changed, then fix the job or the check.",
        "The check fails on that result when you run it yourself.",
    ),
    "unverified": Cause(
        "WRONG_TOOL",
        "The check itself does not work, so nothing is known about the job's result",
        "Fix the check.",
        "The check fails in the same way on any input.",
    ),
}
