"""The halt policy against a real HTTP server, with real clients whose own retries are off."""

import asyncio
import shutil
import urllib.error
import urllib.request
from functools import partial

import pytest

import unspin
from unspin.dispatch.setbacks import logged_setbacks


def error(status, kind, message, **headers):
    return status, {"type": "error", "error": {"type": kind, "code": kind, "message": message}}, headers


FINE = (200, {"id": "answer"})
LIMITED = error(429, "rate_limit_error", "Slow down", **{"Retry-After": "0"})
DOWN = error(503, "api_error", "Back soon")
REFUSED = error(401, "denied", "Who are you?")
SPENT = error(429, "insufficient_quota", "See your plan")
SPENT_FOR_TODAY = error(429, "daily_quota_exceeded", "Come back tomorrow")
MESSAGES = [{"role": "user", "content": "Hello"}]


def with_urllib(url, timeout=60):
    with urllib.request.urlopen(url, timeout=timeout) as response:
        return response.read()


def with_httpx(url, timeout=60):
    return pytest.importorskip("httpx").get(url, timeout=timeout, verify=False).raise_for_status().text


async def with_async_httpx(url, timeout=60):
    async with pytest.importorskip("httpx").AsyncClient(timeout=timeout, verify=False) as client:
        return (await client.get(url)).raise_for_status().text


def with_requests(url, timeout=60):
    response = pytest.importorskip("requests").get(url, timeout=timeout)
    response.raise_for_status()
    return response.text


def with_openai(url, timeout=60):
    with pytest.importorskip("openai").OpenAI(
        base_url=url, api_key="none", max_retries=0, timeout=timeout
    ) as client:
        return client.chat.completions.create(model="m", messages=MESSAGES).id


def with_anthropic(url, timeout=60):
    sdk = pytest.importorskip("anthropic")
    with sdk.Anthropic(base_url=url, api_key="none", max_retries=0, timeout=timeout) as client:
        return client.messages.create(model="m", max_tokens=1, messages=MESSAGES).id


def curl(*flags):
    def call(url, notes, folder):
        if not shutil.which("curl"):
            pytest.skip("needs curl")
        results = unspin.run_jobs([unspin.Job("fetch", ["curl", *flags, url])], folder=folder, backoff=0)
        notes.extend(results.notes.values())
        return results.deliveries["fetch"]

    return call


def decorated(client, **options):
    def call(url, notes, folder):
        result = unspin.retry_once(backoff=0, on_note=notes.append)(client)(url, **options)
        return asyncio.run(result) if asyncio.iscoroutine(result) else result

    return call


CLIENTS = [with_urllib, with_httpx, with_async_httpx, with_requests, with_openai, with_anthropic]
CALLS = {client.__name__: decorated(client) for client in CLIENTS}
CALLS |= {"curl": curl("-sS", "--fail-with-body"), "curl -i": curl("-si")}
SLOW_TO_IMPORT = dict.fromkeys(("with_openai", "with_anthropic"), pytest.mark.slow)
each_client = pytest.mark.parametrize(
    "call", [pytest.param(call, id=name, marks=SLOW_TO_IMPORT.get(name, ())) for name, call in CALLS.items()]
)


@each_client
def test_429_then_200_gives_two_requests_and_a_note(call, serve, project):
    server, notes = serve(LIMITED, FINE), []
    assert "answer" in str(call(server.url, notes, project))
    assert len(server.requests) == 2
    assert len(notes) == 1
    assert "429" in notes[0]


@each_client
@pytest.mark.parametrize(
    ("reply", "requests", "rule"),
    [
        (DOWN, 2, "http-503"),
        (REFUSED, 1, "http-401"),
        (SPENT, 1, "no-credit"),
        (SPENT_FOR_TODAY, 1, "daily-quota"),
    ],
)
def test_only_a_passing_fault_gets_a_second_request_before_the_halt(
    call, serve, project, reply, requests, rule
):
    server = serve(reply, reply, FINE)
    with pytest.raises(unspin.Halted) as halt:
        call(server.url, [], project)
    assert (len(server.requests), halt.value.report.rule) == (requests, rule)
    assert reply[1]["error"]["message"] in halt.value.report.output


@pytest.mark.slow
@each_client
@pytest.mark.parametrize("fault", ["reset", "drop", "cut"])
def test_a_broken_connection_is_retried(call, serve, project, fault):
    if call is CALLS["curl -i"]:
        call = curl("-s")
    server = serve(fault, FINE)
    assert "answer" in str(call(server.url, [], project))
    assert len(server.requests) == 2


@pytest.mark.slow
@pytest.mark.parametrize("client", CLIENTS)
def test_a_timeout_is_retried_once(client, serve, project):
    with pytest.raises(unspin.Halted) as halt:
        decorated(client, timeout=0.5)(serve("hang").url, [], project)
    assert (halt.value.report.rule, len(halt.value.report.tries)) == ("timeout", 2)


@each_client
def test_the_retry_waits_as_long_as_the_server_asks(call, serve, project):
    if call is CALLS["curl"]:
        call = curl("-sSi", "--fail-with-body")
    server = serve(error(429, "busy", "Wait", **{"Retry-After": "0.3"}), FINE)
    call(server.url, [], project)
    assert server.requests[1] - server.requests[0] >= 0.3


def test_the_wait_has_a_cap(serve):
    server = serve(error(429, "busy", "Wait", **{"Retry-After": "86400"}), FINE)
    assert b"answer" in unspin.retry_once(max_wait=0.01)(with_urllib)(server.url)


def test_the_body_of_the_original_error_can_still_be_read(serve):
    with pytest.raises(unspin.Halted) as halt:
        unspin.retry_once(with_urllib)(serve(SPENT).url)
    with halt.value.__cause__ as cause:
        assert isinstance(cause, urllib.error.HTTPError)
        assert b"insufficient_quota" in cause.read()


@pytest.mark.parametrize(
    ("flags", "reply", "requests"),
    [
        ("-s", REFUSED, 1),
        ("-s", (429, {"error": "QuotaExceeded", "plan": "free"}), 1),
        ("-s", (429, {"error": "rate_limited", "retry_after": 0, "docs": "/limits"}), 2),
        ("-s", (502, b"<html><head><title>502 Bad Gateway</title></head></html>"), 2),
        ("-si", (503, b"long " * 5000), 2),
    ],
    ids=range(5),
)
def test_an_error_that_curl_prints_with_exit_code_0_is_no_delivery(serve, project, flags, reply, requests):
    server = serve(reply)
    with pytest.raises(unspin.Halted):
        curl(flags)(server.url, [], project)
    assert len(server.requests) == requests


def test_an_http_error_that_curl_hides_halts_and_says_how_to_show_it(serve, project):
    with pytest.raises(unspin.Halted, match="-sS"):
        curl("-sf")(serve(DOWN).url, [], project)


@pytest.mark.slow
def test_a_method_of_an_async_client_is_retried(serve):
    server = serve(LIMITED, FINE)

    async def ask():
        sdk = pytest.importorskip("openai")
        async with sdk.AsyncOpenAI(base_url=server.url, api_key="none", max_retries=0) as client:
            return await unspin.retry_once(client.chat.completions.create)(model="m", messages=MESSAGES)

    assert (asyncio.run(ask()).id, len(server.requests)) == ("answer", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [
        LIMITED,
        SPENT,
        error(401, "authentication_error", "No"),
        error(529, "overloaded_error", "Busy"),
        "reset",
        "drop",
        "cut",
    ],
)
def test_one_error_has_one_cause_whatever_the_client(serve, project, reply):
    url = serve(reply).url
    jobs = [partial(client, url) for client in CLIENTS]
    for command in jobs + [["curl", flags, url] for flags in ("-sSi", "-si") if shutil.which("curl")]:
        with pytest.raises(unspin.Halted):
            unspin.run_jobs([unspin.Job("ask", command)], folder=project, backoff=0)
    causes = [setback.cause for setback in logged_setbacks(project)[0]]
    assert causes == causes[:1] * len(causes)
