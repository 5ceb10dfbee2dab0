import asyncio
import inspect
import socket
import ssl
import subprocess

import pytest

import unspin


def failing(*errors):
    """A function that raises these in turn, and then works."""

    def ask(question="?"):
        """Asks."""
        ask.calls += 1
        if ask.calls <= len(errors):
            raise errors[ask.calls - 1]
        return f"answer to {question}"

    ask.calls = 0
    return ask


def caused(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "error",
    [
        TimeoutError(),
        ConnectionResetError(),
        ConnectionRefusedError(),
        socket.gaierror(-3, "no luck"),
        subprocess.TimeoutExpired("agent", 5),
        subprocess.CalledProcessError(22, "curl", stderr=b"curl: (22) The requested URL returned error: 502"),
        RuntimeError("429 Too Many Requests"),
        caused(RuntimeError("the model failed"), ConnectionResetError()),
        ExceptionGroup("in a task group", [TimeoutError()]),
    ],
    ids=repr,
)
def test_a_transport_failure_is_retried_and_noted(error, caplog):
    ask = failing(error)
    assert unspin.retry_once(backoff=0)(ask)(question="life") == "answer to life"
    assert ask.calls == 2
    assert "ask worked on its one retry" in caplog.text


@pytest.mark.parametrize(
    "error",
    [
        ValueError("line 429 has 503 columns"),
        KeyError("connection reset"),
        AssertionError("HTTP 503"),
        FileNotFoundError(2, "No such file"),
        subprocess.CalledProcessError(1, "make"),
        caused(ConnectionError("Connection error."), ssl.SSLError("[SSL: CERTIFICATE_VERIFY_FAILED]")),
    ],
    ids=repr,
)
def test_any_other_error_halts_at_once_from_the_original(error):
    ask = failing(error)
    with pytest.raises(unspin.Halted) as halt:
        unspin.retry_once(ask)()
    assert (ask.calls, halt.value.__cause__) == (1, error)
    assert str(error) in halt.value.report.output


def test_there_is_no_third_attempt_even_under_two_decorators():
    ask = failing(*[TimeoutError()] * 9)
    retry = unspin.retry_once(backoff=0)
    with pytest.raises(unspin.Halted) as halt:
        retry(retry(ask))()
    assert (ask.calls, len(halt.value.report.tries)) == (2, 2)


def test_each_call_has_its_own_retry():
    errors = iter([TimeoutError(), None, TimeoutError(), None])

    @unspin.retry_once(backoff=0)
    def ask():
        if error := next(errors):
            raise error
        return "fine"

    assert [ask(), ask()] == ["fine", "fine"]


def test_an_interrupt_passes_through():
    with pytest.raises(KeyboardInterrupt):
        unspin.retry_once(failing(KeyboardInterrupt()))()


def test_an_async_function_waits_without_blocking_and_can_be_cancelled():
    ask = failing(TimeoutError())

    @unspin.retry_once(backoff=600, max_wait=600)
    async def asking():
        return ask()

    async def cancel_it():
        task = asyncio.create_task(asking())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert inspect.iscoroutinefunction(asking)
    assert asyncio.run(cancel_it())
    assert ask.calls == 1


def test_the_function_keeps_its_name_and_may_take_any_keyword():
    assert (unspin.retry_once(failing()).__name__, unspin.retry_once(failing()).__doc__) == ("ask", "Asks.")
    assert unspin.retry_once(dict)(self=1, function=2, func=3) == {"self": 1, "function": 2, "func": 3}


def test_a_secret_in_the_error_is_masked():
    key = "sk-" + "a1B2" * 10
    with pytest.raises(unspin.Halted) as halt:
        unspin.retry_once(failing(ValueError(f"bad key {key}")))()
    assert key not in str(halt.value) + repr(halt.value) + halt.value.report.markdown()


def test_wrong_use_is_refused_where_it_is_written():
    with pytest.raises(TypeError, match="generator"):
        unspin.retry_once(lambda: (yield))
    with pytest.raises(TypeError, match="by name"):
        unspin.retry_once(3)
    with pytest.raises(ValueError, match="backoff"):
        unspin.retry_once(backoff=-1)


def test_a_frameworks_own_word_that_an_error_passes_is_taken():
    langchain = pytest.importorskip("langchain_core.exceptions")
    pydantic_ai = pytest.importorskip("pydantic_ai.exceptions")
    retry = unspin.retry_once(backoff=0)
    for error in (langchain.ModelAPIError("oops"), pydantic_ai.ModelRequestTimeout("model", 1)):
        assert retry(failing(error))(question="life") == "answer to life"
    for error in (langchain.ModelInvalidRequestError("oops"), langchain.ModelAPIError("insufficient_quota")):
        with pytest.raises(unspin.Halted):
            retry(failing(error))()


@pytest.mark.parametrize(
    "printed", ["# Halted: guard\nHTTP 503", "TimeoutError: timed out\n1 failed in 0.1s"]
)
def test_a_subprocess_that_unspin_stopped_or_whose_test_failed_is_not_retried(printed):
    with pytest.raises(unspin.Halted):
        unspin.retry_once(backoff=0)(failing(subprocess.CalledProcessError(3, "make", printed.encode())))()
