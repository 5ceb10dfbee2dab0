import pytest

from unspin.support.units import dollars, duration


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(-3, "0 seconds"), (1, "1 second"), (119, "119 seconds"), (5400, "90 minutes"), (180_000, "2 days")],
)
def test_a_duration_takes_the_largest_unit_of_which_there_are_two(seconds, text):
    assert duration(seconds) == text


@pytest.mark.parametrize(
    ("amount", "text"),
    [(0, "$0.00"), (0.00004, "$0.00004"), (0.0123, "$0.012"), (0.0999, "$0.10"), (1234.5, "$1,234.50")],
)
def test_a_small_amount_of_dollars_keeps_two_digits_and_has_no_exponent(amount, text):
    assert dollars(amount) == text
