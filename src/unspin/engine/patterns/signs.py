"""Lines that show whether a command failed. The patterns are matched against one lower-cased line."""

from __future__ import annotations

from unspin.engine.patterns.pattern import Pattern
from unspin.engine.text import LazyPattern

FAILED, PASSED = True, False

_SOME = r"(?<![\w.])[1-9]\d{0,8}"
_LEVEL = r"^\W{0,4}(?:(?:npm|cmake|fatal|parse|php fatal|==\d+==) ?)?(?:error|fatal|err!|critical)\b"
_PROGRAM_SAYS = r"^[^\s:]{1,200}: (?!warning|note|debug|info)(?:(?:line )?\d+: )?(?:.{0,300}: )?"
_WORK = r"(?:\w*command|compilation|merge|step|tests?|job|installation|verification|assertion)"

# The last line that shows a sign decides; on one line, the first row does.
SIGNS = (
    Pattern("all-mended", PASSED, "0 remaining", "Found 2 errors (2 fixed, 0 remaining).",
        r"(?<![\w.])0 remaining\b"),
    Pattern("part-failed", FAILED, "fail", "3 fail",
        rf"^{_SOME} fail(?:ed|ing)?$|^fail(?:\t|$)"),
    Pattern("failed-test", FAILED, "fail", "--- FAIL: TestTax (0.00s)", r"^--- fail: |^\(fail\) "),
    Pattern("part-passed", PASSED, " pass|ok  ", "12 passing (8ms)",
        rf"^{_SOME} pass(?:ed|ing)?(?: \([\w. ]+\))?$|^--- pass: |^ok  \t"),
    Pattern("counted-failures", FAILED, "fail|error|issues:", "Tests:       2 failed, 9 passed, 11 total",
        rf"{_SOME} (?:tests? |suites? |checks? |specs? |examples? )?(?:failed|failing|failures?|errors?)\b"
        r"(?! \(ignored|[ -](?:handl|code|mess|case|log))(?<!task \d failed)",
        r"\b(?:failures|errors|failed|fail|errorcount)\"?(?:[:=] {0,8}\"?| (?=\d+$))[1-9]",
        rf"{_SOME} issues:$|^error: coverage "),
    Pattern("passed", PASSED, " pass|0 fail|0 error", "===== 14 passed in 0.31s =====",
        rf"{_SOME} (?:tests? )?(?:passed|passing)\b",
        r"all (?:\w+ )?(?:tests|checks) passed",
        r"(?<![\w.])0 (?:tests )?(?:failures|failed|fail(?!.)|errors(?! and))\b"),
    Pattern("succeeded", PASSED, "success|(ignored)|built in", "Compiled successfully in 2s",
        r"^(?:\[info\] )?build success",
        r"^success(?:fully)?\b(?!: false)|^\W{0,3}(?:compiled successfully|built in \d)",
        r"error \d+ \(ignored\)"),
    Pattern("committed", PASSED, "changed, ", "1 file changed, 4 insertions(+)", r"^\d+ files? changed, "),
    Pattern("exit-status", FAILED, "exit status|non-zero|with code|exit code|task failed", "exit status 2",
        r"^exit status [1-9]|returned (?:a )?non-zero|(?:exited|failed) with (?:exit )?code [1-9]\d*\W*$",
        r"error task failed$"),
    Pattern("exception", FAILED, "error|exception", "KeyError: 'total'",
        r"^(?:e +|uncaught |caused by: |unhandled exception\. )?[\w.$]*(?:error|exception)(?::|$| \[)",
        r"^\*\* \([\w.]+error\)",
        r":in [`'].*\([\w:]+error\)$"),
    Pattern("traceback", FAILED, "traceback|panic|exception in", "thread 'main' panicked at src/main.rs:4:5:",
        r"^traceback \(most|^stack traceback:|^panic: |panicked at|^exception in "),
    Pattern("error-line", FAILED, "error|fatal|err!|critical", "main.c:3:5: error: unknown type name 'strng'",
        rf"{_LEVEL}(?! handl)(?:\[\w+\]|\W*[:\]]| [a-z]{{1,3}}\d| at | in | while | from |$)",
        r"^npm (?:error|err!)|^\[[\w:-]{1,40}\] error\b",
        r"^\S{1,300}(?: -|:)? (?:fatal )?error(?::| [a-z]{1,3}\d|\[)",
        r"^(?:\S+: )?error (?:response|during|loading|reading|opening|connecting|parsing|running)\b",
        r"^\d+:\d+ +error ",
        r"^[\d\[][-\d:.,tz+/\[\] ]{7,40}(?:error|fatal|critical)\b"),
    Pattern("failed-line", FAILED, "fail", "FAILED test_a.py::test_b",
        r"^\W{0,4}(?:fail|failed|failure)\b(?![:=] ?0|\W+(?:0|none|false|null)\b)",
        r"\bbuild fail",
        r"[✗✘❌].*fail",
        rf"^(?!\[[\w/-]+ \w{{7}}).*\b{_WORK} (?:has )?failed\b"),
    Pattern("system-error", FAILED,
        "not found|no such|denied|not permitted|cannot |can't |a directory|no space|unable to|unexpected"
        "|invalid|unrecognized|unknown|no module|no matches"
        "|is not recognized",
        "bash: line 1: frobnicate: command not found",
        rf"{_PROGRAM_SAYS}(?:command not found|not found$|no such file|no module named|no space left"
        r"|no matches found|permission denied|operation not permitted|cannot |can't |unable to"
        r"|(?:is|not) a directory"
        r"|syntax error|unexpected eof|(?:invalid|unrecognized|unknown) (?:option|argument|command))",
        r"^(?:permission|access) denied",
        r"^command not found",
        r"is not recognized as",
        r"^can't .* at \S+ line \d+\.$"),
    Pattern("crash", FAILED, "segmentation|core dumped|abort|killed|terminated|timed out|floating point",
        "Segmentation fault (core dumped)",
        r"segmentation fault|core dumped|\d floating point exception",
        r"^(?:==\d+==)?abort(?:ing|ed)\W*$|(?:^|\d )killed\b(?! \d)",
        r"^compilation terminated|compilation aborted",
        r"^(?:command|execution) timed out|timed out and"),
    Pattern("make", FAILED, "*** ", "make: *** No rule to make target 'docs'.  Stop.", r"^\S+: \*\*\* "),
    Pattern("summary", FAILED, "errors occurred|errors w", "3 warnings; errors occurred while linking",
        r"\berrors (?:occurred|were (?:found|encountered|emitted))|^errors while running"),
    Pattern("apt", FAILED, "e: ", "E: Package 'nosuch' has no installation candidate", r"^e: [a-z]+ \S"),
    Pattern("go-compiler", FAILED, ".go:", "./main.go:12:2: undefined: total",
        r"^(?:vet: )?\S+\.go:\d+:\d+: "),
    Pattern("node-crash", FAILED, "node.js v", "Node.js v20.11.1", r"^node\.js v\d"),
    Pattern("curl", FAILED, "curl: (", "curl: (3) URL rejected: Malformed input", r"curl: \(\d+\)"),
    Pattern("git", FAILED, "conflict|could not|rejected", "! [rejected] main -> main",
        r"^conflict \(|^could not \w|^! \[(?:remote )?rejected\]"),
    Pattern("tap", FAILED, "not ok", "not ok 3 - adds tax", r"^not ok \d(?!.*# todo)"),
    Pattern("fixable", FAILED, "fixable with|fix available|fixes available",
        "[*] 2 fixable with the `--fix` option.",
        r"^\[\*\] \d+ fixable|^\d+ \w+ fix"),
    Pattern("http", FAILED, "http/|http 4|http 5|<title>", "HTTP/1.1 404 Not Found",
        r"^(?:< )?http(?:/[\d.]+)? [45]\d\d\b|<title>[45]\d\d "),
    Pattern("http-status", FAILED, "401|403|status: 4|status: 5|code: 4|code: 5", "401 Unauthorized",
        r"^(?:status:? )?40[13] (?:unauthori[sz]ed|forbidden)$",
        r"^(?:http[ _])?(?:status|status[ _]code|code): [45]\d\d$"),
    Pattern("http-fine", PASSED, "http/", "HTTP/2 200", r"^(?:< )?http/[\d.]+ 2\d\d\b"),
)  # fmt: skip

JSON_FAILURE = Pattern(
    "json-failure", None, "error|false|fail|status|level", '{"ok": false}',
    r"""["'](?:is_?error["']: ?true|(?:ok|success)["']: ?false"""
    r"""|(?:level|severity)["']: ?(?:"error|"fatal|[56]0\b)"""
    r"""|(?:status|type|object)["']: ?["'](?:error|failed|failure)["']|status(?:_?code)?["']: ?"?[45]\d\d\b"""
    r"""|error["']: ?(?:["'][^"']|\{\s*["']|true)|errors["']: ?\[\s*[{"'])"""
)  # fmt: skip

# How the result of a tool that is no shell starts when it failed.
TOOL_FAILURE = Pattern(
    "tool-failure", None,
    "err|exception|fail|valid|not|n't|un|denied|forbidden|no such|usage|missing|40|50",
    "Error: no such order",
    r"\W{0,6}(?:(?:an? |mcp |tool |api |http |script |validation )?(?:error|exception)(?: occurred)?"
    r"(?:[:(]| -?\d| (?:while|when|in|executing|calling|\w+ing)\b|$)|\w*(?:error|exception)[:(]"
    r"|(?:fail(?:ed|ure)|invalid|unable to|could not|couldn't|cannot|unknown (?:tool|command|action))\b"
    r"|(?:permission|access) denied|unauthori[sz]ed|forbidden|no such (?:file|tool)|usage: |missing required"
    r"|[45]\d\d [a-z]"
    r"|(?:\S+ ){1,6}(?:failed(?::| with| to|\.|$)|does not exist|is not a valid|not found(?:\.|:|$| in\b)))"
)  # fmt: skip
EDIT_FAILURE = LazyPattern(
    r"not (?:been )?applied|no (?:replacement|changes|edits)|introduced new syntax error|did not appear"
)

# A hook, a service or the system denied permission.
REFUSED = Pattern(
    "refused", None,
    "permi|denied|eacces|eperm|read-only|401|403|forbidden|authori|allowed|ed by |hook |approv|was blocked"
    "|before it runs|granted|proceed|user |insufficient| root|outside|password is",
    "Permission denied",
    r"permission denied|operation not permitted|access (?:is )?denied|accessdenied|\beacces\b|\beperm\b"
    r"|permissionerror|read-only file system|\b(?:401|403)\b.{0,30}(?:unauthori[sz]ed|forbidden)"
    r"|(?:error|status|http)\W{1,4}40[13]\b"
    r"|\bforbidden\b|not (?:authori[sz]ed|allowed to|permitted)|(?:denied|blocked|rejected|refused) by "
    r"|hook (?:error|blocked|denied)|(?:requires?|needs) (?:your |manual |explicit )?approval"
    r"|approve only if|was blocked[.:]|checked before it runs"
    r"|requested permissions|haven't granted|doesn't want to proceed"
    r"|user (?:rejected|denied|declined)|insufficient (?:permission|privilege|scope)|must be (?:run as )?root"
    r"|permission to use|outside (?:of )?(?:the )?(?:allowed|workspace)|a password is required"
)  # fmt: skip

# The tick box "I'm not a robot" is missing on purpose: it also stands on forms that can be filled in.
CHALLENGE = Pattern(
    "challenge", None,
    "unusual traffic from your|/sorry/index|verify you are human|verifying you are human|are you a robot"
    "|verify you are a human|confirm you are human|checking your browser|complete the security check"
    "|select all images|select all matching images|select all squares"
    "|enable javascript and cookies to continue",
    "Verify you are human",
)  # fmt: skip

RUNNING = Pattern(
    "running", None,
    "running|pending|queued|progress|background|working|building|processing|waiting|starting|provisioning"
    "|creating|no new output|not |please wait",
    "Status: RUNNING",
    r"\bstill (?:running|in progress|working|pending|building)"
    r"|(?:running in|sent to|moved to) (?:the )?background"
    r"|(?:status|state|phase)\W{1,5}(?:running|pending|queued|in.progress|processing|waiting|starting"
    r"|building)\b"
    r"|(?:^|: |\bis |\t|  )(?:running|pending|queued|in.progress|processing|provisioning"
    r"|containercreating)(?:\W*$|\t|  | \()"
    r"|no new output (?:for|after)|not (?:yet )?(?:ready|finished|done|complete)|please wait|_in_progress\b"
)  # fmt: skip
BUSY_STATE = LazyPattern(r'"(?:status|state|phase)": ?"(?:building|deploying|in_progress|queued|running)"')
PENDING = Pattern(
    "pending", None, "\t|waiting for ", "build\tpending\t0",
    r"(?m)\t(?:pending|queued|in_progress)\t|^waiting for [^\n]{1,200} to (?:finish|complete)"
)  # fmt: skip
ENDED = Pattern(
    "ended", None,
    "killed|exited|terminated|aborted|cancel|crashed|defunct|no such process|out of memory|status|state|phase"
    "|: failed|: completed",
    "Status: failed",
    r"\b(?:killed|exited|terminated|aborted|cancell?ed|crashed|defunct|no such process|out of memory)\b"
    r"|(?:status|state|phase)\W{1,5}(?:failed|error|completed?|done|finished|stopped|succe)"
    r"|: (?:failed|completed)\W*$"
)  # fmt: skip

GOOD_NEWS = LazyPattern(
    r"\b(?:ok|pass(?:ed|ing)?|success\w*|done|saved|wrote|written|identical|unchanged|match(?:es)?)\b|[✓✔✅]"
)
BAD_NEWS = LazyPattern(
    r"(?<!\b0 )(?<!\bno )\b(?:fail(?:ed|ures?)?|mismatch|wrong|incorrect)\b(?![:=] ?0)|[✗✘❌]|: false\b"
)
MEASUREMENT = LazyPattern(r"\d ?(?:[mnuµ]?s|sec\w*)\b|\b(?:memory|elapsed|took|rss|latency|duration)\b")
