"""The kinds of noise that differ between two runs of one command. A row's `means` is its replacement.

In a hint any digit stands for every digit. A form starts with a literal wherever it can, since only then
does `re` skip ahead quickly.
"""

from __future__ import annotations

from unspin.engine.patterns.pattern import Pattern

FIGURE = "figure"
"""Nothing is left. The form starts with a digit, and is matched with every digit read as 0, for speed."""
SORTED = "sorted"
"""The members of the first group are left, in order."""

_HIGH_PORT = r"(?:3[2-9]|[45]\d|6[0-5])\d{3}\b"
_PROCESS_ID = r"\d{4,7}(?:[\])]|==)"

# fmt: off
TIMES = (
    Pattern("timestamp", FIGURE, "0:00|0T00", "2026-03-01T10:00:01.5",
            r"\d(?<!\d\d)(?:\d{3}[-/]\d\d[-/]\d\d[T ]\d\d[:_-]\d\d(?:[:_-]\d\d)?"
            r"|(?<![:.\w]\d)\d?:\d\d:\d\d)(?:[.,_]\d{1,9})?"),
    Pattern("epoch", "", "0000000000", "at 1772359201", r"1(?<![\d.]1)[5-9]\d{8}(?:\d{3}|\.\d{1,9})?(?!\d)"),
)
DURATION = Pattern("duration", FIGURE, "0", "gave up (1m3.2s)",
                   r"\d(?<![\w.'\"]\d)[\d.]{0,16}+(?:m ?\d[\d.]{0,8}+)? ?"
                   r"(?:[mnu]?s|µs|secs?|(?:milli)?seconds?)\b(?!['\"])")
HANDLES = (
    Pattern("address", "", "0x", "<Cart at 0x7f3a91c0>", r"0x[0-9a-fA-F]{6,16}\b"),
    Pattern("object-id", "", "id='000000", "<Mock id='140211'>", r"id='\d{6,20}'"),
    Pattern("temp-path", "", "/tmp|/T/|Temp/|Temp\\", "in /tmp/pytest-of-ci/pytest-3/a",
            r"(?:/tmp/|/T/|Temp[\\/])(?:pytest-of-[^/]{1,40}/pytest-\d+|\.?tmp[.\w]{6,12}\b"
            r"|[\w.-]{0,40}?[-_.](?=[a-z_]{0,11}[A-Z\d_])\w{6,12}(?=[/\\])|[a-z]{1,20}-[a-z]{8}(?=/)"
            r"|go-build\d+)"),
)
ALWAYS = (
    DURATION,
    *HANDLES,
    Pattern("agent-step", "", "current ", "Current step: 3", r"urrent (?:step|turn):? \d+"),
    Pattern("agent-budget", "", "s left|s remaining", "12 steps left",
            r"\d{1,6} (?:steps|turns|tokens) (?:left|remaining)"),
    Pattern("url-token", "=", "?", "GET /a?s=Zk39aQ0pLmXw82hTnRu4",
            r"=(?<=\w=)(?=[\w%.~-]{0,30}[A-Z])(?=[\w%.~-]{0,30}\d)[\w%.~-]{20,2000}+(?=[&\s\"']|$)"),
    Pattern("list-number", "\n", "0. ", "hits:\n1. alpha", r"\n\d{1,3}\. "),
    Pattern("ephemeral-port", "", ":00000|port 00000|port: 00000", "from port 49152",
            rf":{_HIGH_PORT}|port:? {_HIGH_PORT}"),
)
PREFIXED_ID = Pattern("prefixed-id", "", "_", "see req_4fQx81LmzR0a",
                      r"_(?<=[a-z]_)(?=[a-zA-Z]{0,30}\d)(?=[a-z\d]{0,30}[A-Z])[a-zA-Z\d]{12,64}\b")
SET_ORDER = Pattern("set-order", SORTED, "{'", "missing {'b', 'a'}",
                    r"\{('[^'{}\n]{0,80}'(?:, '[^'{}\n]{0,80}'){1,40})\}")
IN_FAILURES = (
    Pattern("date", "", " UTC| GMT", "Mon, 02 Mar 2026 GMT",
            r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d\d?|\d\d? \w{3} \d{4})"),
    Pattern("code-frame", "\n", "0 ¦|  ¦|0│|0 │", "no\n  11 │ a()",
            r"\n[ >]{0,12}+\d{0,6} {0,3}(?:\||│)(?: *+[-^~ |]{1,200}+(?<=[-^~] )(?=\w)|[^\n]*)"),
    Pattern("numbered-source", "", " ~", "no\n3 let a = b\n          ~",
            r"\n {0,8}\d{1,6} [^\n]*\n {1,200}+~+(?=\n|$)"),
    Pattern("position", ":", ":0", "cart.rs:12:5: no",
            r":(?<=[\w>)\]]:)(?<![ \n]\d:)(?<![ \n]\d\d:)(?<![ \n]\d\d\d:)\d{1,6}(?::\d{1,4})?"
            r"(?![\d.]\d|\w)"),
    Pattern("bracketed-position", "", "0):", "a.cs(3,4): no", r"\((?<=\w\()\d{1,6},\d{1,4}\)(?=:)"),
    Pattern("leading-position", "\n", "0:0", "a.js\n  3:7  no-undef", r"\n {0,12}\d{1,6}:\d{1,4} "),
    Pattern("line-number", "", 'line 0|line":|column|line: 0|line=0', 'File "a.py", line 3',
            r"(?:ine|olumn)\"?[:=]? ?\d{1,6}(?:: +\d{3,7} )?"),
    Pattern("process-id", "", "000]|000)|000==|PID<", "==4121== bad read",
            rf"\[{_PROCESS_ID}|\({_PROCESS_ID}|=={_PROCESS_ID}|PID<[\d.]{{5,20}}>"),
    Pattern("worker-id", "", "worker 000|process 000|thread 000|goroutine 0|thread-0", "worker 4121 died",
            r"(?:worker|process|thread) \d{3,20}\b|goroutine \d+|hread-\d+"),
    Pattern("code-offset", "", "+0x", "main.f +0x1d", r"\+0x[0-9a-f]{1,6}\b"),
    Pattern("rate", FIGURE, "/s", "at 3.1 MB/s", r"\d(?<![\d.]\d)[\d.]{0,16}+ ?\w{1,12}/s(?:ec)?\b"),
    Pattern("time-field", "", 'time="0|time":', '{"time": 0.31}', r'ime(?:="|": ?)\d{1,16}(?:\.\d{1,16})?'),
    Pattern("progress", "", "0%]|[gw0|0 Test", "[gw0] [ 40%] test_a",
            r"\[ {0,2}\d{1,3}%\]|\[gw\d+\]|\n *\d+/\d+(?= Test)"),
    Pattern("result-marks", "", "F.|.F|FF|E.|.E", "test_a.py ..F.",
            r"(?m)[ .FEsxX][.FEsxX](?:(?<= .)[.FEsxX]{1,199}|(?<=^[^ ].)[.FEsxX]{0,198}) *$"),
    Pattern("transfer-meter", "", "--:--", "no\n  0  12  0 --:--:-- 340",
            r"[\r\n][ \d][^\r\n{<]{0,100}--:--[^\r\n{<]*"),
    Pattern("ruler", "", "===|___|!!!", "===== no =====", r"===+|___+|!!!+"),
    SET_ORDER,
)
# These have no literal start, so they are tried only where a hint stands.
HEX_ID = Pattern("hex-id", "", "0000000", "container 4219021ab77e0 died",
                 r"(?<![0-9A-Za-z])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
                 r"|(?=[a-f]{0,12}\d)(?=\d{0,12}[a-f]|\d{13})[0-9a-f]{7,64})(?![0-9A-Za-z])")
MEASURES = (
    "pid", "ppid", "tid", "pgid", "seed", "rss", "heap", "memory", "elapsed", "duration", "took", "latency",
    "uptime", "retry.after", "retry.in", "resets?.in", "tokens", "nonce", "attempt", "request.?id",
    "trace.?id", "span.?id", "correlation.?id", "ray.?id",
)
NAMED_MEASURE = Pattern("named-measure", "",
                        "|".join({name.partition(".")[0].removesuffix("s?"): 0 for name in MEASURES}),
                        "seed: 4211",
                        rf"(?i)(?<![a-z])(?:{'|'.join(MEASURES)})(?:_?(?:ms|s|sec|seconds|used|usage|mb|kb))?"
                        r"[\"']?(?:[:=] ?| #?(?=\d))[\"']?(?=[\w.-]{0,40}\d|[\w-]{16})[\w.-]{1,64}")
# fmt: on
