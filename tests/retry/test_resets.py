"""The times at which hosts say that a limit resets, in any zone and on any day."""

import os
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from unspin.retry.waits import wait_in_text

HOUR, DAY = 3600, 86400
ZONES = st.sampled_from(
    [
        *("UTC", "America/Los_Angeles", "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe"),
        *("Pacific/Kiritimati", "America/Santiago", "America/Argentina/Buenos_Aires", "Etc/GMT+12"),
    ]
)
# The turn of a year, a leap day, and the nights on which the clocks of those zones change.
EDGES = [
    datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    for day in (
        *("2027-01-01", "2028-02-29", "2027-03-14T10:00", "2027-11-07T09:00", "2027-03-28T01:00"),
        *("2027-10-31T01:00", "2027-04-03T15:00", "2027-10-02T15:30", "2027-04-04T03:00", "2027-09-05T04:00"),
    )
]
RESETS = st.builds(
    float.__add__, st.sampled_from(EDGES), st.integers(-DAY, DAY) | st.integers(-2 * HOUR, 2 * HOUR)
)
seeded = settings(max_examples=400, derandomize=True, deadline=None)


def as_claude(reset, now, zone):
    then, today = (datetime.fromtimestamp(each, ZoneInfo(zone)) for each in (reset, now))
    clock = f"{then.hour % 12 or 12}{f':{then:%M}' * bool(then.minute)}{'ap'[then.hour // 12]}m"
    day = f"{then:%b} {then.day}, {f'{then.year}, ' * (then.year != today.year)}" * (reset - now > DAY)
    return f"You've hit your limit · resets {day}{clock} ({zone})"


def as_codex(reset, now, zone):
    then, today = (datetime.fromtimestamp(each, ZoneInfo(zone)) for each in (reset, now))
    ending = "th" if 11 <= then.day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(then.day % 10, "th")
    day = f"{then:%b} {then.day}{ending}, {then.year} " * (then.date() != today.date())
    return f"Upgrade, or try again at {day}{then.hour % 12 or 12}:{then:%M} {'AP'[then.hour // 12]}M."


def assert_waits_until(reset, now, words, zone):
    """Never too long. Too short only by the hour that the clock shows twice."""
    late = now + wait_in_text(words, now) - reset
    assert -HOUR * datetime.fromtimestamp(reset, ZoneInfo(zone)).fold < late <= 60, words


@seeded
@given(RESETS, st.integers(1, 22 * HOUR) | st.integers(DAY + 1, 8 * DAY), ZONES)
@example(EDGES[0], 20, "UTC")
@example(EDGES[0] + 12 * HOUR, 20, "UTC")
def test_a_clock_with_its_zone_is_read_wherever_this_machine_is(reset, ahead, zone):
    assert_waits_until(reset, reset - ahead, as_claude(reset, reset - ahead, zone), zone)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs a zone that can be set")
@seeded
@given(RESETS, st.integers(1, 22 * HOUR) | st.integers(DAY + HOUR, 8 * DAY), ZONES)
def test_a_clock_without_a_zone_is_this_machines(reset, ahead, zone):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(os.environ, "TZ", zone)
            time.tzset()
            assert_waits_until(reset, reset - ahead, as_codex(reset, reset - ahead, zone), zone)
    finally:
        time.tzset()


@seeded
@given(RESETS, st.integers(0, 100), ZONES)
def test_a_reset_of_a_moment_ago_is_not_tomorrows(reset, ago, zone):
    assert wait_in_text(as_claude(reset, reset + ago, zone), reset + ago) <= 60


@seeded
@given(st.text("0123456789:-, apmPM()/JanFebZT.", max_size=30))
def test_no_wording_raises_or_gives_a_wait_below_zero(rest):
    assert (wait_in_text(f"resets {rest}", EDGES[0]) or 0) >= 0


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Your quota will reset after 2h0m0s.", 2 * HOUR),
        ("It will reset in 2 hours 5 minutes", 2 * HOUR + 300),
        ("Try again in 4 days, 3 hours and 2 minutes.", 4 * DAY + 3 * HOUR + 120),
        ("You will regain access on 2027-01-03 at 00:00 UTC.", 2 * DAY + 60),
        ("Try again at 2027-01-01T12:00:00+02:00.", 10 * HOUR + 60),
        (f"Claude AI usage limit reached|{EDGES[0] + HOUR:.0f}", HOUR),
        ("resets 3pm AWST", None),
        ("resets 3pm (Mars/Olympus)", None),
        ("resets Feb 30, 3pm (UTC)", None),
        ("resets 25:00 (UTC)", None),
        ("try again later", None),
    ],
)
def test_other_wordings(words, seconds):
    assert wait_in_text(words, EDGES[0]) == seconds
