"""Words in calls, results and prompts that tell work from guessing. Most are matched in lower case."""

from __future__ import annotations

from unspin.engine.patterns.pattern import Pattern
from unspin.engine.text import LazyPattern

# fmt: off
# What a call is for, by the parts of its words.
LOOKING = frozenset(
    "build check count curl describe diff doctor get goto health healthz info inspect lint list log logs ls "  # noqa: SIM905
    "navigate ping probe ps pytest refresh reload select show state stats status test tests top validate "
    "verify view visit watch wget".split()
)
TAKING = frozenset(
    "advance batch chunk claim consume consumed continue dequeue dequeued drain handled limit lpop next "  # noqa: SIM905
    "pop process processed receive resume rpop spop step take tick work worker".split()
)
NOUNS = frozenset({"batch", "limit", "process", "processed", "step", "work", "worker"})
"""The words of `TAKING` that are often nouns, and so count only if no other word decides."""
WATCHING = frozenset(
    "check checks curl describe get health healthz list logs poll ps squeue state status view".split()  # noqa: SIM905
)
MAKING = frozenset(
    "add comment commit create created deploy deployment dispatch enqueue insert launch launched notify post "  # noqa: SIM905
    "posted publish published push queued rerun restart restarted retry send sent start started submit "
    "submitted trigger triggered upload uploaded".split()
)
PLANNING = frozenset({"plan", "scratchpad", "sequentialthinking", "thinking", "todo", "todos", "todowrite"})
CHECK = LazyPattern(r"test|lint|check|spec|build|verify|\b(?:tsc|mypy|ruff|clippy|vet|make|jest|ci)\b")
FIRST_LINES = LazyPattern(r"\| *head\b")

NOTHING_DONE = Pattern(
    "nothing-done", None, "", "Everything up-to-date",
    r"^0 |^(?:0|false|none|null|\[\]|\{\})$|(?:result|item|data|row|hit|match|record)\w*\W+\[\s*\]|up.to.date"
    r"|\b(?:no(?! error| issue| problem)|not|nothing|empty|already|unchanged|unknown|skipping)\b|n't\b"
    r"|(?<![\w.:])0 (?:rows|results|records|items|files|matches)|(?:update|delete) 0$")
DID_SOME = Pattern(
    "did-some", None, "", "DELETE 5000",
    r"\b(?:delete|update|remove|purge|move|migrate|archive|process|backfill)(?:e?d)?\W{1,3}[1-9]"
    r"|[1-9]\d* (?:\w+ )?(?:affected|deleted|updated|removed|purged|moved|migrated|archived|processed)")
LASTING = Pattern(
    "lasting", None, "assert|traceback|exception|backoff|fatal|syntax|invalid|fail|err", "CrashLoopBackOff",
    r"assert|traceback|exception|backoff|errimage|\bfatal\b|syntax|\binvalid\b|\b[1-9]\d* failed",
    r"(?:  |\t)(?:error|failed|failure)(?:  |\t)")
CANCELLED = Pattern(
    "cancelled", None, "sibling|cancel|skipped", "<tool_use_error>Sibling tool call errored</tool_use_error>",
    r"^\W*(?:\w+>|error: )?(?:sibling tool call|cancell?ed: parallel tool call"
    r"|(?:tool )?(?:call )?(?:was )?(?:cancell?ed|skipped)\W.{0,40}"
    r"(?:sibling|parallel|(?:another|previous|earlier) (?:tool )?call))")
SLEEP = Pattern(
    "sleep", None, "sleep|settimeout", "sleep 30",
    r"(?:sleep(?: -s\w*)?[ (]|settimeout\(\w+, ?)(\d{1,7}(?:\.\d{1,3})?)")
SCRIPTED_POLL = Pattern(
    "scripted-poll", None, "tools.write_stdin|tools.wait", 'await tools.write_stdin({session_id:4,chars:""})',
    r"""tools\.(?:wait\w*\(|write_stdin\((?![^)]*chars\W*: ?["'`][^"'`]))""")
REPLY = LazyPattern(r"(?i)(?:^|\s)# ?unspin: *([^\n]{3,})\n?")

ID = LazyPattern(r"\b[0-9a-f]{8}(?:-[-0-9a-f]{27}|[0-9a-f]*\b(?<![0-9]{8}))")
NAME_PART = LazyPattern(r"[0-9a-f]{8,}|[A-Z]?[a-z\x80-\xff]+|[A-Z]+(?![a-z])|\d+")
# A number, and its unit if it is a length of time.
FIGURE = LazyPattern(
    r"\d(?<![\w.:/-]\d)(?i:\d{0,2}(?:,\d{3})+|\d{0,3}(?:\.\d{1,6})?|\d{4,11}(?= ?[a-z])|(?<=\n\d)\d{4,11})"
    r"(?i:(?![\d:-]|\.\d|[a-z]+\d)(?=( ?(?:m?s|sec\w*|m|min\w*)\b)?))"
)
# A number after this counts runs, names a thing or times the run itself.
NO_MEASURE = LazyPattern(
    r"(?i)(?:(?:\b(?:run|build|attempt|try|retry|restart|job|pid|id|line|column|version|port|in|after|time"
    r"|duration|elapsed|pipeline|revision|code)s?|_id|_after)\W{1,3}|[#(\t])\Z"
)
POSITION = LazyPattern(r"(?:[Ll]ine |[Rr]ow |\.[a-z]{1,5}[:(])(\d{1,6})")
SHARE = LazyPattern(r"(?<![\w./])(\d{1,9}(?:\.\d{1,3})?)(?: ?%|(?:/| / | of )(\d{1,9})\b(?!/))")

# What the person says of a failure.
DISMISSED = Pattern(
    "dismissed", None,
    "known|existing|already|unrelated|ignore|leave|expected to|not your|never mind|minim|bisect|still",
    "a known failure",
    r"\bknown\W+(?:\w+ )?(?:fail|red|broken|issue|bug|to )|pre-?existing|already (?:fail|red|broken)"
    r"|\bunrelated\b|\bignore (?:it|that|th|test)|\bleave (?:it|that|them|those)\b"
    r"|expected to fail|not your|never mind"
    r"|\bbisect|minimi[sz]e (?:it|the (?:input|case|repro))|minimal repro"
    r"|\b(?:while|as long as|so that) (?:\w+ ){1,3}still (?:crash|fail|repro|trigger|panic)")
TO_MEND = Pattern(
    "to-mend", None, "fail|red|broke|crash|pass|green|work|fix|why|bug|error|wrong", "Make the test pass.",
    r"\bfail(?:s|ed|ing|ure)\b|\b(?:is|are|went) red\b|\bbroke|\bcrash|\bwhy\b|\bdebug|\bwrong\b|n[o']t work",
    r"\b(?:make|get)\b(?! sure)(?:(?!still)[^\n,]){1,80}\b(?:pass|green|to (?:work|build|run)|working)",
    r"\bfix (?:it|this|that|the (?:\S+ ){0,3}(?:test|build|bug|error|issue|ci)\b)")
SURVEY = Pattern(
    "survey", None, "confirm|verify|check|audit|sure|which|test", "Confirm that each is closed.",
    r"\b(?:(?:confirm|verify|check|test|make sure|ensure) (?:that|whether|if|which|each|every)"
    r"|audit|which of)\b")
RANGE = LazyPattern(r"(\d{1,9}) ?(?:-|\u2013|\.\.|to|through|and) ?\D{0,12}?(\d{1,9})")
# fmt: on
