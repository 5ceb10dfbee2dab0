"""Lines that show whether a command failed. The patterns are matched against one lower-cased line."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.text import LazyPattern


class Sign(NamedTuple):
    name: str
    failed: bool
    hints: tuple[str, ...]
    """The pattern is tried only on lines that hold one of these."""
    pattern: LazyPattern


def _sign(name: str, hints: str, *forms: str, failed: bool = True) -> Sign:
    return Sign(name, failed, _hints(hints), _any_of(*forms))


def _hints(hints: str) -> tuple[str, ...]:
    return tuple(hints.split("|"))


def _any_of(*forms: str) -> LazyPattern:
    return LazyPattern("|".join(forms))


_SOME = r"(?<![\w.])[1-9]\d{0,8}"
_LEVEL = r"^\W{0,4}(?:(?:npm|cmake|fatal|parse|php fatal|==\d+==) ?)?(?:error|fatal|err!|critical)\b"
_PROGRAM_SAYS = r"^[^\s:]{1,200}: (?!warning|note|debug|info)(?:(?:line )?\d+: )?(?:.{0,300}: )?"
_WORK = r"(?:\w*command|compilation|merge|step|tests?|job|installation|verification|assertion)"

# The last line that shows a sign decides; on one line, the first row does.
SIGNS = (
    _sign(
        "counted-failures",
        "fail|error",
        rf"{_SOME} (?:tests? |suites? |checks? |specs? |examples? )?(?:failed|failing|failures?|errors?)\b"
        r"(?! \(ignored|[ -](?:handl|code|mess|case|log))",
        r"\b(?:failures|errors|failed|fail|errorcount)\"?(?:[:=] {0,8}\"?| (?=\d+$))[1-9]",
    ),
    _sign(
        "passed",
        "passed|success|passing|0 fail|0 error|(ignored)",
        rf"{_SOME} (?:tests? )?(?:passed|passing)\b",
        r"all (?:\w+ )?(?:tests|checks) passed",
        r"^(?:\[info\] )?build success",
        r"^success(?:fully)?\b(?!: false)",
        r"(?<![\w.])0 (?:tests )?(?:failures|failed|errors(?! and))\b",
        r"error \d+ \(ignored\)",
        failed=False,
    ),
    _sign(
        "exception",
        "error|exception",
        r"^(?:e +|uncaught |caused by: |unhandled exception\. )?[\w.$]*(?:error|exception)(?::|$| \[)",
        r"^\*\* \([\w.]+error\)",
        r":in [`'].*\([\w:]+error\)$",
    ),
    _sign(
        "traceback",
        "traceback|panic|exception in",
        r"^traceback \(most|^stack traceback:|^panic: |panicked at|^exception in ",
    ),
    _sign(
        "error-line",
        "error|fatal|err!|critical",
        rf"{_LEVEL}(?! handl)(?:\[\w+\]|\W*[:\]]| [a-z]{{1,3}}\d| at | in | while | from |$)",
        r"^npm (?:error|err!)",
        r"^\S{1,300}(?: -|:)? (?:fatal )?error(?::| [a-z]{1,3}\d|\[)",
        r"^(?:\S+: )?error (?:response|during|loading|reading|opening|connecting|parsing|running)\b",
        r"^\d+:\d+ +error ",
        r"^[\d\[][-\d:.,tz+/\[\] ]{7,40}(?:error|fatal|critical)\b",
    ),
    _sign(
        "failed-line",
        "fail",
        r"^\W{0,4}(?:fail|failed|failure)\b(?![:=] ?0|\W+(?:0|none|false|null)\b)",
        r"\bbuild fail",
        r"[✗✘❌].*fail",
        rf"^(?!\[[\w/-]+ \w{{7}}).*\b{_WORK} (?:has )?failed\b",
    ),
    _sign(
        "system-error",
        "not found|no such|denied|not permitted|cannot |can't |a directory|no space|unable to|unexpected"
        "|invalid|unrecognized|unknown|no module|is not recognized",
        rf"{_PROGRAM_SAYS}(?:command not found|not found$|no such file|no module named|no space left"
        r"|permission denied|operation not permitted|cannot |can't |unable to|(?:is|not) a directory"
        r"|syntax error|unexpected eof|(?:invalid|unrecognized|unknown) (?:option|argument|command))",
        r"^(?:permission|access) denied",
        r"^command not found",
        r"is not recognized as",
        r"^can't .* at \S+ line \d+\.$",
    ),
    _sign(
        "crash",
        "segmentation|core dumped|abort|killed|terminated|timed out|floating point",
        r"segmentation fault|core dumped|\d floating point exception",
        r"^(?:==\d+==)?abort(?:ing|ed)\W*$|(?:^|\d )killed\b(?! \d)",
        r"^compilation terminated|compilation aborted",
        r"^(?:command|execution) timed out|timed out and",
    ),
    _sign("exit-status", "exit status|non-zero", r"^exit status [1-9]|returned (?:a )?non-zero"),
    _sign("make", "*** ", r"^\S+: \*\*\* "),
    _sign("summary", "errors occurred|errors were", r"\berrors (?:occurred|were (?:found|encountered))"),
    _sign("apt", "e: ", r"^e: [a-z]+ \S"),
    _sign("go-compiler", ".go:", r"^(?:vet: )?\S+\.go:\d+:\d+: "),
    _sign("node-crash", "node.js v", r"^node\.js v\d"),
    _sign("curl", "curl: (", r"curl: \(\d+\)"),
    _sign("git", "conflict|could not|rejected", r"^conflict \(|^could not \w|^! \[(?:remote )?rejected\]"),
    _sign("tap", "not ok", r"^not ok \d(?!.*# todo)"),
    _sign("fixable", "fixable with|fix available|fixes available", r"^\[\*\] \d+ fixable|^\d+ \w+ fix"),
    _sign("http", "http/|http 4|http 5|<title>", r"^(?:< )?http(?:/[\d.]+)? [45]\d\d\b|<title>[45]\d\d "),
    _sign("http-fine", "http/", r"^(?:< )?http/[\d.]+ 2\d\d\b", failed=False),
)

JSON_FAILURE = LazyPattern(
    r"""["'](?:is_?error["']: ?true|(?:ok|success)["']: ?false"""
    r"""|(?:level|severity)["']: ?(?:"error|"fatal|[56]0\b)"""
    r"""|(?:status|type|object)["']: ?["'](?:error|failed|failure)["']|status(?:_?code)?["']: ?"?[45]\d\d\b"""
    r"""|error["']: ?(?:["'][^"']|\{\s*["']|true)|errors["']: ?\[\s*[{"'])"""
)
JSON_FAILURE_HINTS = ("error", "false", "fail", "status", "level")

# How the result of a tool that is no shell starts when it failed.
TOOL_FAILURE = LazyPattern(
    r"\W{0,6}(?:(?:an? |mcp |tool |api |http |script |validation )?(?:error|exception)(?: occurred)?"
    r"(?:[:(]| -?\d| (?:while|when|in|executing|calling|\w+ing)\b|$)|\w*(?:error|exception)[:(]"
    r"|(?:fail(?:ed|ure)|invalid|unable to|could not|couldn't|cannot|unknown (?:tool|command|action))\b"
    r"|(?:permission|access) denied|unauthori[sz]ed|forbidden|no such (?:file|tool)|usage: |missing required"
    r"|[45]\d\d [a-z]"
    r"|(?:\S+ ){1,6}(?:failed(?::| with| to|\.|$)|does not exist|is not a valid|not found(?:\.|:|$| in\b)))"
)
TOOL_FAILURE_HINTS = _hints(
    "err|exception|fail|valid|not|n't|un|denied|forbidden|no such|usage|missing|40|50"
)
EDIT_FAILURE = LazyPattern(
    r"not (?:been )?applied|no (?:replacement|changes|edits)|introduced new syntax error|did not appear"
)

# Something other than the work itself said no.
REFUSED = LazyPattern(
    r"permission denied|operation not permitted|access (?:is )?denied|accessdenied|\beacces\b|\beperm\b"
    r"|permissionerror|read-only file system|\b(?:401|403)\b.{0,30}(?:unauthori[sz]ed|forbidden)"
    r"|(?:error|status|http)\W{1,4}40[13]\b"
    r"|\bforbidden\b|not (?:authori[sz]ed|allowed to|permitted)|(?:denied|blocked|rejected|refused) by "
    r"|hook (?:error|blocked|denied)|(?:requires?|needs) (?:your )?approval|approve only if|was blocked[.:]"
    r"|checked before it runs"
    r"|requested permissions|haven't granted|doesn't want to proceed"
    r"|user (?:rejected|denied|declined)|insufficient (?:permission|privilege|scope)|must be (?:run as )?root"
    r"|permission to use|outside (?:of )?(?:the )?(?:allowed|workspace)|a password is required"
)
REFUSED_HINTS = _hints(
    "permi|denied|eacces|eperm|read-only|401|403|forbidden|authori|allowed|ed by |hook |approv|was blocked"
    "|before it runs|granted|proceed|user |insufficient| root|outside|password is"
)

# The tick box "I'm not a robot" is missing on purpose: it also stands on forms that can be filled in.
CHALLENGES = (
    "unusual traffic from your",
    "/sorry/index",
    "verify you are human",
    "verifying you are human",
    "verify you are a human",
    "confirm you are human",
    "are you a robot",
    "checking your browser",
    "select all images",
    "select all matching images",
    "select all squares",
    "complete the security check",
    "enable javascript and cookies to continue",
)

RUNNING = LazyPattern(
    r"\bstill (?:running|in progress|working|pending|building)"
    r"|(?:running in|sent to|moved to) (?:the )?background"
    r"|(?:status|state|phase)\W{1,5}(?:running|pending|queued|in.progress|processing|waiting|starting"
    r"|building)\b"
    r"|(?:^|: |\bis |\t|  )(?:running|pending|queued|in.progress|processing|provisioning"
    r"|containercreating)(?:\W*$|\t|  | \()"
    r"|no new output (?:for|after)|not (?:yet )?(?:ready|finished|done|complete)|please wait|_in_progress\b"
)
RUNNING_HINTS = ("ing", "queued", "progress", "background", "no new output", "not ", "please wait")
BUSY_STATE = LazyPattern(r'"(?:status|state|phase)": ?"(?:building|deploying|in_progress|queued|running)"')
PENDING = LazyPattern(
    r"(?m)\t(?:pending|queued|in_progress)\t|^waiting for [^\n]{1,200} to (?:finish|complete)"
)
ENDED = LazyPattern(
    r"\b(?:killed|exited|terminated|aborted|cancell?ed|crashed|defunct|no such process|out of memory)\b"
    r"|(?:status|state|phase)\W{1,5}(?:failed|error|completed?|done|finished|stopped|succe)"
    r"|: (?:failed|completed)\W*$"
)

GOOD_NEWS = LazyPattern(
    r"\b(?:ok|pass(?:ed|ing)?|success\w*|done|saved|wrote|written|identical|unchanged|match(?:es)?)\b|[✓✔✅]"
)
BAD_NEWS = LazyPattern(
    r"(?<!\b0 )(?<!\bno )\b(?:fail(?:ed|ures?)?|mismatch|wrong|incorrect)\b(?![:=] ?0)|[✗✘❌]|: false\b"
)
MEASUREMENT = LazyPattern(r"\d ?(?:[mnuµ]?s|sec\w*)\b|\b(?:memory|elapsed|took|rss|latency|duration)\b")
