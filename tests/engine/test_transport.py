from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.engine.observe.transport import TAIL, classify_failure, kind_of_host_error
from unspin.engine.patterns.transport_signs import DECISIVE_SIGNS, SIGNS

GEMINI = "429 RESOURCE_EXHAUSTED. {'error': {'code': 429, 'message': 'You exceeded your current quota."

SAMPLES = {
    "no-credit": [
        "Error code: 429 - {'error': {'type': 'insufficient_quota'}}",
        "API Error: 400 Your credit balance is too low to access the API",
        '{\n "error": {\n  "code": "project_spend_limit_exceeded"\n }\n}\ncurl: (22) returned error: 429',
    ],
    "usage-limit": [
        "400 You have reached your specified API usage limits",
        "You've hit your usage limit.",
        "You've hit your limit · resets 3pm",
        "You\u2019ve hit your session limit · resets 3pm",
        "API Error: 429 You've hit your weekly limit",
    ],
    "http-500": ["ERROR: We\u2019re currently experiencing high demand, which may cause temporary errors."],
    "daily-quota": [
        GEMINI + "', 'details': [{'quotaId': 'GenerateRequestsPerDayPerProjectPerModel'}]}}",
        GEMINI + " Quota exceeded for metric: requests, limit: 0'}}",
        "Rate limit reached for gpt in organization org-1 on requests per day (RPD): Limit 200",
    ],
    "spent-quota": ["Error code: 429 - You exceeded your current quota, please check your plan"],
    "bad-key": ["Incorrect API key provided", "400 INVALID_ARGUMENT. {'reason': 'API_KEY_INVALID'}"],
    "not-logged-in": [
        "fatal: could not read Username for 'https://example.test': terminal prompts disabled",
        "Not logged in · Please run /login",
    ],
    "bad-certificate": [
        "httpx.ConnectError: [SSL: CERTIFICATE_VERIFY_FAILED]\nopenai.APIConnectionError: Connection error."
    ],
    "context-too-long": ["HTTP 503, trying again\nprompt is too long: 250000 tokens"],
    "timeout": [
        "TimeoutError: timed out",
        "httpx.ReadTimeout",
        "TimeoutError",
        "asyncio.exceptions.TimeoutError: ",
        "ReadTimeout: HTTPConnectionPool(host='h', port=80): Read timed out. (read timeout=1.5)",
        "Request to h:443 timed out after 1.5s",
        "curl: (28) Operation timed out after 1502 milliseconds with 0 bytes received",
        "fatal: unable to access 'u': Operation too slow. Less than 1 bytes/sec transferred",
        "npm error network timeout at: https://example.test/a",
        "<urlopen error timed out>",
    ],
    "connection-reset": ["curl: (56) Recv failure: Connection reset by peer", "npm error code ECONNRESET"],
    "connection-dropped": [
        "http.client.RemoteDisconnected: Remote end closed connection without response",
        "RemoteProtocolError: Server disconnected without sending a response.",
        "curl: (52) Empty reply from server",
    ],
    "cut-short": [
        "API Error: Connection lost mid-response. The response above may be incomplete.",
        "http.client.IncompleteRead: IncompleteRead(5 bytes read, 95 more expected)",
        "peer closed connection without sending complete message body (received 5 bytes, expected 100)",
        "curl: (18) transfer closed with 95 bytes remaining to read",
    ],
    "overloaded": [
        "ERROR: Selected model is at capacity. Please try a different model.",
        "APIStatusError: Overloaded (path: /v1/messages, type: overloaded_error)",
    ],
    "rate-limit": [
        "API Error: Server is temporarily limiting requests (not your usage limit)",
        "Rate limit reached for gpt. Please try again in 120ms.",
        "Error: Too Many Requests",
    ],
    "connection-refused": [
        "URLError: <urlopen error [Errno 111] Connection refused>",
        "curl: (7) Failed to connect to h port 503 after 0 ms: Couldn't connect to server",
    ],
    "name-lookup": [
        "API Error: Unable to connect to API (ENOTFOUND)",
        "curl: (6) Could not resolve host: h",
        "[Errno -3] Temporary failure in name resolution",
    ],
    "no-connection": ["openai.APIConnectionError: Connection error."],
}
ROWS = {sign.name: sign for sign in (*DECISIVE_SIGNS, *SIGNS)}

STATUS_WORDINGS = [
    "urllib.error.HTTPError: HTTP Error {}: Reason",
    "httpx.HTTPStatusError: Server error '{} ' for url 'http://h/'",
    "requests.exceptions.HTTPError: {} Server Error: Reason for url: http://h/",
    "Error code: {} - message",
    "{} message (path: /v1/messages)",
    "{{'error': {{'code': {}, 'message': 'm'}}}}",
    "curl: (22) The requested URL returned error: {}",
    "npm error code E{}",
    "ERROR: HTTP error {} while getting http://h/",
    "(Caused by ResponseError('too many {} error responses'))",
    "API Error: {} message",
    "Failed to get response; retried 5 times. Last error: {} message",
    '{} {{"type":"error"}}',
    "API Error: Request rejected ({}) · message",
    "    at main (cli.js:1:2) {{\n  status: {}\n}}",
    "ERROR: exceeded retry limit, last status: {}",
    "Request failed with status code {}",
    "HTTP/1.1 {} Reason",
]


def test_every_row_has_samples():
    assert set(SAMPLES) == set(ROWS)


@pytest.mark.parametrize(("name", "text"), [(name, text) for name in SAMPLES for text in SAMPLES[name]])
def test_each_row_knows_its_samples(name, text):
    fault = classify_failure(f"starting\n{text}\n")
    assert (fault and fault[:2]) == (ROWS[name].means.kind and (ROWS[name].means.kind, name))


@pytest.mark.parametrize("wording", STATUS_WORDINGS)
def test_a_status_is_read_in_each_wording(wording):
    kinds = {401: "login", 402: "quota"} | dict.fromkeys(
        (408, 429, 500, 502, 503, 504, 520, 524, 529), "passing"
    )
    for status in (*kinds, 400, 403, 404, 409, 413, 422, 501):
        fault = classify_failure(wording.format(status))
        assert (fault and fault.kind) == kinds.get(status), status


@pytest.mark.parametrize(
    "text",
    [
        'File "query.py", line 429, in run',
        "at src/resolvers.ts:503:9",
        "Tests  2 failed | 500 passed (502)",
        "Found 429 errors in 503 files",
        "error code 5031",
        "FileNotFoundError: the queue is at capacity",
        "took 0.503 s",
        "E       assert 503 == 200\nE        +  where 503 = <Response [503 Service Unavailable]>.status_code",
        "AssertionError: 'HTTP 429' != 'HTTP 200'",
        'Expected: "ok"\nReceived: "503 Service Unavailable"',
        "    assert response.status_code == 429",
        '    raise ConnectionResetError("connection reset")\nKeyError: 3',
        "  12 |   throw new Error('socket hang up')",
        " ✓ rejects an invalid api key 3ms",
        "FAILED tests/test_api.py::test_rate_limit_error - KeyError: 'a'",
        "FAILED tests/test_api.py::test_insufficient_quota - KeyError: 'a'",
        "Error: Test timed out in 5000ms.",
        "Command timed out after 2m 0s",
        "error: call of overloaded 'f(int)' is ambiguous",
        "OSError: [Errno 122] Disk quota exceeded",
        "ImportError: cannot import name 'QuotaExceededError' from 'limits'",
        "./limits.go:12:9: undefined: ErrDailyLimitExceeded",
        "KeyError: 'daily_quota_exceeded'",
        'HTTP 422\n{"error": "insufficient_funds"}',
        '    return {"error": "quota_exceeded"}',
        "ERROR: No matching distribution found for pkg",
        "",
    ],
)
def test_a_mere_mention_is_no_fault(text):
    assert classify_failure(text) is None


def test_a_limit_per_minute_passes_although_it_speaks_of_the_quota():
    assert classify_failure(GEMINI + "', 'quotaId': 'RequestsPerMinute'}}").kind == "passing"


def spellings(words):
    parts = words.split()
    camel = "".join(map(str.title, parts))
    return [*(joint.join(parts) for joint in "_-."), "_".join(parts).upper(), camel, f"{camel}Error"]


SPENT_QUOTAS = [
    "daily quota exceeded",
    "quota exceeded",
    "quota exhausted",
    "quota limit reached",
    "exceeded current quota",
    "over quota",
    "out of quota",
    "insufficient user quota",
    "daily limit exceeded",
    "over daily limit",
    "monthly request limit reached",
    "weekly rate limit exceeded",
    "requests per day limit exceeded",
    "quota per day exceeded",
    "free trial limit reached",
    "plan limit exceeded",
    "spending cap reached",
    "usage cap exceeded",
    "credits depleted",
    "out of credits",
    "not enough credits",
    "insufficient credit",
]
BODIES = [
    '{"error":"CODE","retry_after":5000}',
    '{\n  "error": {\n    "code": "CODE"\n  }\n}',
    "{'errors': [{'reason': 'CODE'}]}",
    '{"text": "{\\"errorCode\\": \\"CODE\\"}"}',
    '{"type": "https://example.test/problems/CODE"}',
]


@pytest.mark.parametrize("words", SPENT_QUOTAS)
def test_a_spent_quota_is_known_in_any_spelling_of_its_code(words):
    for body in (body.replace("CODE", code) for code in spellings(words) for body in BODIES):
        assert classify_failure(body).kind == "quota", body
        assert classify_failure(body, status=429).kind == "quota", body
        assert classify_failure(f"HTTP 429 Too Many Requests\n{body}").kind == "quota", body


@pytest.mark.parametrize(
    "words",
    [
        *SPENT_QUOTAS,
        "You have reached your monthly limit",
        "The account is suspended for insufficient balance",
        "Budget has been exceeded",
        "RESOURCE_EXHAUSTED, reason: QUOTA_EXHAUSTED",
    ],
)
def test_a_refusal_that_speaks_of_a_spent_quota_is_one(words):
    assert classify_failure(f"{words}\ncurl: (22) The requested URL returned error: 429").kind == "quota"
    assert classify_failure(f'{{"status": 403, "message": "{words}"}}').kind == "quota"


@pytest.mark.parametrize(
    "body",
    [
        '{"error": "per_minute_quota_exceeded"}',
        '{"error": "quota_exceeded", "metric": "requestsPerSecond"}',
        '{"error": "concurrency_quota_exceeded"}',
        '{"error": "request_limit_exceeded", "daily_limit": 1000, "quota_remaining": 950}',
        '{"error": "slow_down", "quota_exceeded": false, "daily_limit_reached": false}',
        "RESOURCE_EXHAUSTED: Resource has been exhausted (e.g. check quota).",
        "The request quota is exhausted. Try again in 20 seconds.",
        "Slow down. To raise your limit, add a credit card; with no credit card it stays at 3.",
        "retry budget exhausted",
    ],
)
def test_a_limit_that_soon_lifts_is_no_spent_quota(body):
    assert classify_failure(f"HTTP 429\n{body}").kind == "passing"


@pytest.mark.parametrize("words", ["rate limited", "user rate limit exceeded", "too many requests"])
def test_a_rate_limit_is_known_by_its_code_alone(words):
    for code in (words.replace(" ", "_"), words.title().replace(" ", "")):
        assert classify_failure(f'{{"error": "{code}"}}').name == "rate-limit"


def test_the_last_fault_decides():
    assert classify_failure("HTTP 503\nHTTP 404") is None
    assert classify_failure("HTTP 404\n\x1b[31mHTTP 503\x1b[0m\nbye") == ("passing", "http-503", "HTTP 503")


def test_a_known_status_overrules_the_text_but_not_a_spent_quota():
    assert classify_failure("<html>oops</html>", status=502).worth_a_retry
    assert classify_failure("the field 'connection reset' is unknown", status=400) is None
    assert classify_failure("insufficient_quota", status=429).kind == "quota"


def test_only_the_tail_is_read():
    assert classify_failure("HTTP 503\n" + "x" * TAIL) is None


@given(st.lists(st.sampled_from([*chain(*SAMPLES.values()), "\n", "İ", "\ud800"]) | st.text()).map("".join))
def test_a_fault_quotes_a_line_of_the_text(text):
    fault = classify_failure(text.replace("\x1b", ""))
    assert fault is None or (fault.line in text.replace("\x1b", "") and "\n" not in fault.line)


def test_an_assertion_long_before_the_fault_does_not_hide_it():
    assert classify_failure("AssertionError\n" + "working\n" * 20 + "API Error: 529").kind == "passing"
    assert classify_failure("API Error: 529\n" + "working\n" * 20 + "AssertionError") is None


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("You've hit your weekly limit", True),
        ("API Error: 500", True),
        ("Unable to connect to API", True),
        ("Credit balance is too low", False),
        ("You're out of usage credits", False),
        ("API Error: 402", False),
        ("Please run /login", False),
    ],
)
def test_limits_and_outages_pass_with_time_but_logins_and_balances_do_not(text, passes):
    assert classify_failure(text).passes_with_time is passes


@pytest.mark.parametrize(
    ("words", "status", "kind"),
    [
        ("You've hit your 5-hour limit · resets 12:33pm (UTC)", 429, "limit"),
        ("You've reached your Fable limit", None, "limit"),
        ("You\u2019ve hit your usage limit. Purchase more credits or try again at 12:33 PM.", None, "limit"),
        ("You're out of usage credits · resets Jan 3, 9pm (UTC)", 429, "limit"),
        ("You have exhausted your capacity on this model.", 429, "limit"),
        ("You exceeded your current quota.\nSuggested retry after 3600s.", None, "limit"),
        ("API Error: 400 You have reached your specified API usage limits.", None, "limit"),
        ("Server is temporarily limiting requests (not your usage limit)", None, "outage"),
        ("API Error: Repeated 529 Overloaded errors", None, "outage"),
        ("Overloaded", None, "outage"),
        ("Resource has been exhausted.", None, "outage"),
        ("stream disconnected before completion: idle timeout waiting for SSE", None, "outage"),
        ("Words that no list has", 503, "outage"),
        ("You've hit your channel's monthly spend limit", 429, "other"),
        ("Quota exceeded. Check your plan and billing details.", None, "other"),
        ("Your workspace is out of credits", None, "other"),
        ("You hit your spend cap", None, "other"),
        ("API Error: 400 stream must be a boolean, try again", None, "other"),
        ("There's an issue with the selected model (opsu). It may not exist.", None, "other"),
        ("Prompt is too long", None, "other"),
        ("Your session has expired. Please log in and try again.", None, "other"),
        ("The model `x` is unavailable for your plan", None, "other"),
        ("Reached max turns (500)", None, "other"),
        ("panicked at core/src/stream.rs:512", None, "other"),
    ],
)
def test_a_hosts_error_is_a_limit_an_outage_or_will_not_pass(words, status, kind):
    assert kind_of_host_error(words, status) == kind
