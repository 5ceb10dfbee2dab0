import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.dispatch.council import Council, as_vote


@pytest.mark.parametrize(
    ("votes", "decision"),
    [
        (["yes"], "yes"),
        (["yes", "no", "yes"], "yes"),
        (["yes", "yes", "no", "later"], "yes"),
        (["yes", "abstain"], "yes"),
        (["yes", "yes", "no", "no"], None),
        (["yes", "no", "later"], None),
        (["a", "a", "b", "c", "d"], None),
        (["yes", "abstain", "abstain"], None),
        (["abstain"], None),
        (["yes", "yes", None], None),
    ],
)
def test_a_council_decides_by_half_of_its_whole_roster_without_a_tie(votes, decision):
    assert Council(dict(enumerate(votes))).decision == decision


@given(st.lists(st.sampled_from(["a", "b", "c", "abstain", None]), min_size=1, max_size=9))
def test_a_decision_has_half_the_roster_and_does_not_depend_on_order(votes):
    decision = Council(dict(enumerate(votes))).decision
    assert decision == Council(dict(enumerate(reversed(votes)))).decision
    assert decision is None or (None not in votes and 2 * votes.count(decision) >= len(votes))


def test_votes_that_differ_only_in_what_is_masked_do_not_agree():
    first, second = as_vote("use q7Lm2Xw9K3P8vR4t0B1nY6uZ"), as_vote("use Z7Lm2Xw9K3P8vR4t0B1nY6uq")
    assert first.startswith("use [masked]")
    assert as_vote(first) == first != second
