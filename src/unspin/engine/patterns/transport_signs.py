"""How services and their clients word a failure. The patterns are matched against lower-cased lines."""

from __future__ import annotations

from typing import Literal, NamedTuple

from unspin.engine.patterns.pattern import Pattern
from unspin.engine.text import LazyPattern

FaultKind = Literal["passing", "unreachable", "quota", "login"]
"""The kinds of fault. `unreachable` may be an outage, a server that was never started, or a typo."""


class Meaning(NamedTuple):
    kind: FaultKind | None
    """`None` for a failure that is none of the kinds, whatever else its text holds."""
    unless: LazyPattern | None = None
    """If this is found anywhere in the text, the sign does not count."""


_PASSING, _UNREACHABLE = Meaning("passing"), Meaning("unreachable")
_QUOTA, _LOGIN, _OTHER = Meaning("quota"), Meaning("login"), Meaning(None)


def _any_spelling(pattern: str) -> str:
    """The pattern with its words spaced, or joined as in `quota_exceeded` and `QuotaExceeded`."""
    return pattern.replace(" ", "[ _.-]?")


def _spent(thing: str) -> str:
    """A pattern for "THING exhausted" or "out of THING", but not for `THING_exceeded: false`."""
    return (
        _any_spelling(
            rf"(?:(?:{thing})(?: (?:limit|is|are|was|has|have|been|now)){{0,4}}"
            r" (?:exceeded|exhausted|reached|depleted|spent|used up|too low|insufficient|not enough)"
            r"|(?:exceeded|exceeds|exhausted|reached|hit|insufficient|out of|not enough"
            r"|(?<![a-z])(?:over|no(?: more| remaining)?))"
            r"(?: (?:your|the|its|their|current|available|account|user|free|api|token|requests?)){0,4}"
            rf" (?:{thing})(?!\s?card))"
        )
        + r"""(?![\w-]{0,20}+\\?["']? ?[:=] ?(?:false|null|none|0\b))"""
    )


_SHORT_WINDOW = (
    _any_spelling(r"per (?:\d{1,3} )?(?:min|sec)|concurren|(?<![a-z])(?:[rt]pm|[qr]ps)(?![a-z])")
    + r"|(?:retry|try again) (?:in|after):? \d{1,3}(?:\.\d{1,12})? ?(?:m?s\b|sec)"
)

# These decide wherever they stand, and in this order, because they look like passing faults:
# a spent quota as a 429, a bad certificate as a connection error.
DECISIVE_SIGNS = (
    Pattern("no-credit", _QUOTA,
        "insufficient_quota|billing_hard_limit_reached|credit_balance_exhausted|_spend_limit_exceeded"
        "|billing_error|credit balance is too low|insufficient credits|out of usage credits"
        "|org is out of usage|workspace is out of credits", "Your credit balance is too low"),
    Pattern("no-credit", _QUOTA, "spend", "You hit your spend cap",
        r"(?:hit|reached) your (?:\S{1,12} ){0,3}spend(?:ing)? (?:limit|cap)"),
    Pattern("usage-limit", Meaning("quota", LazyPattern(r"you.ve (?:hit|reached) your rate limit")),
        "usage_limit_|limit reached|hit your|reached your|out of extra usage|your capacity",
        "You've hit your usage limit.",
        r"usage_limit_(?:exceeded|reached)|(?:usage|\d-hour|opus weekly) limit reached|out of extra usage"
        r"|you.ve (?:hit|reached) your (?:\S{1,12} ){0,3}limit|exhausted your capacity"
        r"|(?:hit|reached) your (?:\S{1,12} ){0,2}usage limit|hit your (?:session|weekly) limit"),
    Pattern("daily-quota", _QUOTA, "perday|limit: 0|daily|per day", "Daily quota exceeded",
        r"quotaid\W{1,8}[\w-]{0,80}perday|quota[^\n]{0,200}limit: 0(?![\d.]\d|\d)"
        r"|(?:exhausted|exceeded|reached) your daily [\w. -]{0,40}quota"
        r"|daily (?:\w{1,20} )?(?:quota|limit) (?:exceeded|exhausted|reached)"
        r"|(?:quota exceeded|limit reached) for [^\n]{0,200}per day"),
    # Gemini words a limit per minute in the same way.
    Pattern("spent-quota", Meaning("quota", LazyPattern(f"resource_exhausted|{_SHORT_WINDOW}")), "quota",
        "You exceeded your current quota",
        r"exceeded your (?:current|monthly) quota"
        r"|(?<!disk )\bquota (?:is |has been )?(?:exceeded|exhausted)"),
    Pattern("bad-key", _LOGIN, "api key|api_key|api-key|authentication_error|bad credentials",
        "Incorrect API key provided",
        r"(?:invalid|incorrect)[ _](?:x-)?api[ _-]key\b|api_key_invalid|api key (?:not valid|expired)"
        r"|\bauthentication_error\b|bad credentials"),
    Pattern("not-logged-in", _LOGIN,
        "please run /login|oauth token has expired|could not read username for|authentication failed for '"
        "|permission denied (publickey|code eneedauth|gh auth login", "Please run /login"),
    Pattern("bad-certificate", _OTHER,
        "certificate_verify_failed|ssl certificate problem|certificate verification failed|self_signed_cert"
        "|self-signed certificate|cert_has_expired|unable_to_verify_leaf_signature",
        "[SSL: CERTIFICATE_VERIFY_FAILED]"),
    Pattern("context-too-long", _OTHER,
        "context_length_exceeded|maximum context length|prompt is too long"
        "|exceeds the maximum number of tokens allowed", "prompt is too long"),
)  # fmt: skip

_LONG_PERIOD = r"daily|weekly|monthly|yearly|annual|per (?:day|week|month)|(?<![a-z])(?:day|week|month)"
_ALLOWANCE = r"usage|spend|spending|billing|cost|credits?|budget|plan|trial|subscription"

# Services word a spent quota as they like, and so does code about quotas. So these loose wordings count
# only in the code of a JSON error, or where a request was refused with one of `REFUSALS`.
QUOTA_SIGNS = (
    Pattern("daily-quota", _QUOTA, "daily|day|week|month|yearly|annual", "weekly_limit_reached",
        _spent(rf"(?:{_LONG_PERIOD})(?: [a-z]{{1,12}}?)?? (?:quota|limit|cap|allowance)")
        + _any_spelling(r"|(?:quota|limit) per (?:day|week|month) (?:exceeded|exhausted|reached)")),
    Pattern("usage-limit", _QUOTA, "limit|cap", "spend cap exceeded",
        _spent(rf"(?:{_ALLOWANCE})(?: hard)? (?:limit|cap)")),
    Pattern("no-credit", _QUOTA, "credit", "out of credits", _spent("credits?+(?: balance)?")),
    Pattern("spent-quota", Meaning("quota", LazyPattern(_SHORT_WINDOW)), "quota", "QuotaExceeded",
        _spent("(?<!disk.)quota")),
)  # fmt: skip
# In the error of a user's own program, these are more often about its users' money.
MONEY_SIGN = Pattern(
    "no-credit", _QUOTA, "balance|funds|budget", "no funds", _spent(r"balance|funds|(?<!retry.)budget")
)
REFUSALS = ("http-403", "http-429", "rate-limit")

# Of these and the statuses, the last in the text decides. On one line a status wins.
SIGNS = (
    Pattern("timeout", _PASSING, "timed out|timeout|etimedout|too slow|deadline", "Read timed out.",
        r"\b(?:request|read|connect|connection|operation|handshake|socket) timed out"
        r"|request to \S{1,200} timed out|(?:error:?|timeout:) timed out(?![ \w])"
        r"|timed out while waiting for response|\b(?:read|connect|write|pool|api)timeout(?:error)?(?:[:(]|$)"
        r"|network timeout at|\betimedout\b|operation too slow|i/o timeout|tls handshake timeout"
        r"|\bdeadline_exceeded\b|timeout of \d{1,9}ms exceeded|^(?:error: )?[\w.]{0,40}\btimeouterror:?$"),
    Pattern("connection-reset", _PASSING, "connection reset|econnreset|connectionreseterror|httpx.readerror",
        "npm error code ECONNRESET"),
    Pattern("connection-dropped", _PASSING,
        "remote end closed connection|server disconnected|empty reply from server|socket hang up"
        "|connection aborted|remote end hung up unexpectedly|error: rpc failed|stream disconnected before"
        "|socket connection was closed unexpectedly", "Empty reply from server"),
    Pattern("cut-short", _PASSING,
        "incompleteread(|peer closed connection without|transfer closed with|incomplete-download"
        "|connection lost mid-response|connection closed mid-response",
        "IncompleteRead(5 bytes read)"),
    Pattern("overloaded", _PASSING, "overloaded|at capacity", "overloaded_error",
        r"overloaded_error|error: overloaded(?! \w)"
        r"|(?:model|server|service|engine) is (?:\w{1,12} )?(?:overloaded|at capacity)"
        r"|(?:error|we.re|we are):? (?:\w{1,12} )?at capacity"),
    # Codex's only words for a 500.
    Pattern("http-500", _PASSING, "experiencing high demand", "We're currently experiencing high demand"),
    Pattern("rate-limit", _PASSING,
        "rate limit|rate_limit|ratelimit|rate-limit|resource_exhausted|many requests|many_requests"
        "|manyrequests|throttlingexception|temporarily limiting requests", "Error: Too Many Requests",
        r"\brate_limit_(?:error|exceeded)|rate[ -]limit (?:reached|exceeded)|ratelimiterror:"
        r"|\bresource_exhausted\b|(?:^|: |\")too many requests|throttlingexception[:)]"
        r"|temporarily limiting requests"
        r"""|:\s?\\?["'][a-z_]{0,20}?(?:rate_?limit(?:ed|_?exceeded)|too_?many_?requests)\\?["']"""),
    Pattern("connection-refused", _UNREACHABLE,
        "connection refused|econnrefused|couldn't connect to server|could not connect to server"
        "|all connection attempts failed|failed to establish a new connection|network is unreachable"
        "|no route to host|(connectionrefused)", "Connection refused"),
    Pattern("name-lookup", _UNREACHABLE,
        "failure in name resolution|could not resolve host|name or service not known|failed to resolve '"
        "|nodename nor servname|eai_again|no such host| enotfound|(enotfound|'enotfound|\"enotfound",
        "Could not resolve host: h"),
    Pattern("no-connection", _UNREACHABLE,
        "connection error.|apiconnectionerror:|typeerror: fetch failed|unable to connect to api"
        "|unable to connect. is the computer",
        "Connection error."),
)  # fmt: skip

# A host's own error quotes nothing, so in it these words are enough.
HOST_OUTAGE = LazyPattern(
    r"rate.?limit|overloaded|service (?:\w{1,12} ){0,2}unavailable|at capacity|timed out|idle timeout"
    r"|try again later|temporarily|(?:network|connection|socket|stream) (?:error|lost|closed|failed|ended)"
    r"|fetch failed|resource[^.]{0,20}exhausted|server.error|bad gateway|^5\d\d\b"
)
NAMES_A_RESET = LazyPattern(
    r"(?:resets?|retry|try again|regain access) (?:(?:in|at|on|after) )?(?:\w{3,9} )?\d"
)
