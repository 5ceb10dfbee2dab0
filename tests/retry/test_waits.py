import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.retry.waits import wait_in_headers, wait_in_text


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("HTTP/1.1 429\r\nRetry-After: 2\r\n", 2),
        ("< retry-after: 9\n< retry-after-ms: 1500\n", 1.5),
        ("Retry-After: Wed, 21 Oct 2015 07:28:00 GMT", 0),
        ("{'retryDelay': '37s'}", 37),
        ('{"error": "slow_down", "retry_after": 4.5}', 4.5),
        ('{"retryAfterMs":250}', 0.25),
        ("Please retry in 12.5s.", 12.5),
        ("Please try again in 120ms.", 0.12),
        ("Please try again in 1m30s.", 90),
        ("Try again in 2 minutes", 120),
        ("try again in 5 steps", None),
        *((f"Retry-After: {junk}", None) for junk in ("-5", "inf", "nan", "soon", "1e9")),
    ],
)
def test_each_form_of_wait_is_read(text, seconds):
    assert wait_in_text(text) == seconds


def test_a_date_is_counted_from_now():
    assert 3000 < wait_in_headers(formatdate(time.time() + 3600, usegmt=True), None) <= 3600


@given(st.sampled_from(["Retry-After: ", "Retry-After: 1 Jan ", "retry in "]), st.text("0123456789.:-+ smhe"))
def test_a_wait_is_never_negative_or_endless(start, rest):
    assert 0 <= (wait_in_text(start + rest) or 0) < float("inf")
