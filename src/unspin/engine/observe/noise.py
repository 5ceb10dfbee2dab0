"""The kinds of noise that differ between two runs of one thing, and how each is taken out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple


class Noise(NamedTuple):
    name: str
    hints: tuple[str, ...]
    """The pattern is tried only if the text, with every digit read as 0, holds one of these."""
    pattern: bytes
    kept: bytes | Callable[[re.Match[bytes]], bytes] = b""
    reads_zeroed: bool = False


def _noise(
    name: str, hints: str, pattern: str, kept: bytes | Callable[[re.Match[bytes]], bytes] = b""
) -> Noise:
    return Noise(name, tuple(hints.encode().decode("latin-1").split(",")), pattern.encode(), kept)


def _figure(name: str, hints: str, pattern: str) -> Noise:
    """Noise that starts with any digit. With every digit read as 0, its pattern starts with a literal."""
    return _noise(name, hints, pattern.replace(r"\d", "0"))._replace(reads_zeroed=True)


def _in_order(members: re.Match[bytes]) -> bytes:
    return b",".join(sorted(members[1].split(b", ")))


_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"000000000000000")

# Patterns start with a literal wherever they can, since only then does `re` skip ahead quickly.
_TIMESTAMP = _figure(
    "timestamp",
    "0:00,0T00",
    r"\d(?<!\d\d)(?:\d{3}[-/]\d\d[-/]\d\d[T ]\d\d[:_-]\d\d(?:[:_-]\d\d)?"
    r"|(?<![:.\w]\d)\d?:\d\d:\d\d)(?:[.,_]\d{1,9})?",
)
_EPOCH = _noise("epoch", "0000000000", r"1(?<![\d.]1)[5-9]\d{8}(?:\d{3}|\.\d{1,9})?(?!\d)")
_HEX_ID = (
    rb"(?<![0-9A-Za-z])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    rb"|(?=[a-f]{0,12}\d)(?=\d{0,12}[a-f]|\d{13})[0-9a-f]{7,64})(?![0-9A-Za-z])"
)
_ADDRESS = _noise("address", "0x", r"0x[0-9a-fA-F]{6,16}\b")
_OBJECT_ID = _noise("object-id", "id='000000", r"id='\d{6,20}'")
_TEMP_PATH = _noise(
    "temp-path",
    "/tmp,/T/,Temp",
    r"(?:/tmp/|/T/|Temp[\\/])(?:pytest-of-[^/]{1,40}/pytest-\d+|\.?tmp[.\w]{6,12}\b"
    r"|[\w.-]{0,40}?[-_.](?=[a-z_]{0,11}[A-Z\d_])\w{6,12}(?=[/\\])|[a-z]{1,20}-[a-z]{8}(?=/)|go-build\d+)",
)
_SET_ORDER = _noise("set-order", "{'", r"\{('[^'{}\n]{0,80}'(?:, '[^'{}\n]{0,80}'){1,40})\}", _in_order)
# The number or id that follows one of these words is noise.
MEASURES = (
    "pid",
    "ppid",
    "tid",
    "pgid",
    "seed",
    "rss",
    "heap",
    "memory",
    "elapsed",
    "duration",
    "took",
    "latency",
    "uptime",
    "retry.after",
    "retry.in",
    "resets?.in",
    "tokens",
    "nonce",
    "attempt",
    "request.?id",
    "trace.?id",
    "span.?id",
    "correlation.?id",
    "ray.?id",
)
_MEASURE_STEMS = tuple(dict.fromkeys(name.partition(".")[0].removesuffix("s?") for name in MEASURES))
_NAMED_MEASURE = (
    rf"(?i)(?<![a-z])(?:{'|'.join(MEASURES)})(?:_?(?:ms|s|sec|seconds|used|usage|mb|kb))?"
    r"[\"']?(?:[:=] ?| #?(?=\d))[\"']?(?=[\w.-]{0,40}\d|[\w-]{16})[\w.-]{1,64}"
).encode()
_DURATION = _figure(
    "duration",
    "0",
    r"\d(?<![\w.'\"]\d)[\d.]{0,16}+(?:m ?\d[\d.]{0,8}+)? ?(?:[mnu]?s|µs|secs?|(?:milli)?seconds?)\b(?!['\"])",
)

_TIMES = (_TIMESTAMP, _EPOCH)
ALWAYS = (
    *_TIMES,
    _DURATION,
    _ADDRESS,
    _OBJECT_ID,
    _TEMP_PATH,
    _noise("agent-step", "urrent ", r"urrent (?:step|turn):? \d+"),
    _noise("agent-budget", "s left,s remaining", r"\d{1,6} (?:steps|turns|tokens) (?:left|remaining)"),
    _noise(
        "url-token",
        "?",
        r"=(?<=\w=)(?=[\w%.~-]{0,30}[A-Z])(?=[\w%.~-]{0,30}\d)[\w%.~-]{20,2000}+(?=[&\s\"']|$)",
        b"=",
    ),
    _noise("list-number", "0. ", r"\n\d{1,3}\. ", b"\n"),
    _noise("ephemeral-port", ":00000, 00000", r"(?::|port:? )(?:3[2-9]|[45]\d|6[0-5])\d{3}\b"),
)
IN_SHORT_RESULTS = (
    _noise("prefixed-id", "_", r"_(?<=[a-z]_)(?=[a-zA-Z]{0,30}\d)(?=[a-z\d]{0,30}[A-Z])[a-zA-Z\d]{12,64}\b"),
)
IN_FAILURES = (
    _noise("date", " UTC, GMT", r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d\d?|\d\d? \w{3} \d{4})"),
    _noise(
        "code-frame",
        "0 |,  |,0│,0 │",
        r"\n[ >]{0,12}+\d{0,6} {0,3}(?:\||│)(?: *+[-^~ |]{1,200}+(?<=[-^~] )(?=\w)|[^\n]*)",
        b"\n",
    ),
    _noise("numbered-source", " ~", r"\n {0,8}\d{1,6} [^\n]*\n {1,200}+~+(?=\n|$)"),
    _noise(
        "position",
        ":0",
        r":(?<=[\w>)\]]:)(?<![ \n]\d:)(?<![ \n]\d\d:)(?<![ \n]\d\d\d:)\d{1,6}(?::\d{1,4})?(?![\d.]\d|\w)",
        b":",
    ),
    _noise("bracketed-position", "0):", r"\((?<=\w\()\d{1,6},\d{1,4}\)(?=:)"),
    _noise("leading-position", "0:0", r"\n {0,12}\d{1,6}:\d{1,4} ", b"\n"),
    _noise(
        "line-number", 'ine 0,ine":,olumn,ine: 0,ine=0', r"(?:ine|olumn)\"?[:=]? ?\d{1,6}(?:: +\d{3,7} )?"
    ),
    _noise("process-id", "000],000),000==,PID<", r"(?:[\[(]|==)\d{4,7}(?:[\])]|==)|PID<[\d.]{5,20}>"),
    _noise(
        "worker-id",
        "er 000,ess 000,ead 000,routine 0,hread-0",
        r"(?:worker|process|thread) \d{3,20}\b|goroutine \d+|hread-\d+",
    ),
    _noise("code-offset", "+0x", r"\+0x[0-9a-f]{1,6}\b"),
    _figure("rate", "/s", r"\d(?<![\d.]\d)[\d.]{0,16}+ ?\w{1,12}/s(?:ec)?\b"),
    _noise("time-field", 'ime="0,ime":', r'ime(?:="|": ?)\d{1,16}(?:\.\d{1,16})?'),
    _noise("progress", "0%],[gw0,0 Test", r"\[ {0,2}\d{1,3}%\]|\[gw\d+\]|\n *\d+/\d+(?= Test)"),
    _noise("result-marks", "F.,.F,FF,E.,.E", r"(?m)(?:^| )[.FEsxX]{2,200} *$"),
    _noise("transfer-meter", "--:--", r"[\r\n][ \d][^\r\n{<]{0,100}--:--[^\r\n{<]*"),
    _noise("ruler", "===,___,!!!", r"===+|___+|!!!+"),
    _SET_ORDER,
)
# On a line that compares values, what looks like a time or an id is the very thing that matters.
IN_COMPARISONS = (_ADDRESS, _OBJECT_ID, _TEMP_PATH, _SET_ORDER)

# With more of them than this, the ids and times in a result that did not fail are its data.
_HANDFUL = 6
_SHORT = 700
_HEX_RUN = b"0" * 7


def without_noise(data: bytes, failed: bool) -> bytes:
    zeroed = data.translate(_ZEROED)
    if not failed and ord("0") not in zeroed:
        return data
    kinds: tuple[Noise, ...] = ALWAYS
    if not failed and zeroed.count(b"0:00:0") + zeroed.count(b"0000000000") > _HANDFUL:
        kinds = ALWAYS[len(_TIMES) :]
    if failed or len(data) < _SHORT:
        kinds += IN_SHORT_RESULTS
        data = _without_measures(data)
    data = without(kinds + IN_FAILURES if failed else kinds, data, zeroed)
    hex_zeroed = data.translate(_HEX_AS_ZERO)
    runs = hex_zeroed.count(_HEX_RUN)
    return _without_hex_ids(data, hex_zeroed) if runs and (failed or runs <= 2 * _HANDFUL) else data


def _without_hex_ids(data: bytes, hex_zeroed: bytes) -> bytes:
    return _without_at(
        [run.start() for run in _compiled(_HEX_RUN + b"+").finditer(hex_zeroed)], _HEX_ID, data
    )


def _without_measures(data: bytes) -> bytes:
    lowered = data.lower().decode("latin-1")
    starts = []
    for stem in _MEASURE_STEMS:
        if stem in lowered:
            start = -1
            while (start := lowered.find(stem, start + 1)) >= 0:
                starts.append(start)
    return _without_at(sorted(starts), _NAMED_MEASURE, data) if starts else data


def _without_at(starts: list[int], pattern: bytes, data: bytes) -> bytes:
    """For patterns without a literal start, which `re` would try at every character."""
    match = _compiled(pattern).match
    found, end = [], 0
    for start in starts:
        if start >= end and (each := match(data, start)):
            found.append(each)
            end = each.end()
    return _cut_out(found, data)


def without(kinds: tuple[Noise, ...], data: bytes, zeroed: bytes = b"") -> bytes:
    hinting = (zeroed or data.translate(_ZEROED)).decode("latin-1")
    for _, hints, pattern, kept, reads_zeroed in kinds:
        for hint in hints:
            if hint in hinting:
                regex = _compiled(pattern)
                if reads_zeroed:
                    data = _cut_out(regex.finditer(data.translate(_ZEROED)), data)
                else:
                    data = regex.sub(kept, data)
                break
    return data


def _cut_out(matches: Iterable[re.Match[bytes]], data: bytes) -> bytes:
    pieces, end = [], 0
    for found in matches:
        pieces.append(data[end : found.start()])
        end = found.end()
    return b"".join([*pieces, data[end:]]) if end else data


@cache
def _compiled(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern)
