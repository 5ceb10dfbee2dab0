import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.dispatch.deliveries import STATUSES, failure_of_delivery, status_of, value_of, vote_of

BLOCK = '```json\n{"status": "failed"}\n```'


@pytest.mark.parametrize(
    "answer",
    [
        "I could not do this, and here is why: the key is missing.",
        "**I couldn\u2019t complete the migration.** The database is locked, but only on staging.",
        "\ufeff## Could not complete\nNo access.",
        "Sorry, but I can't reach the server.",
        "Unfortunately, I was unable to find the config file, so I stopped.",
        "I'm blocked: the token has expired.",
        "BLOCKED: needs a key",
        '{"status": "Could Not"}',
        '{"status": "blocked"}',
        f"It did not work out.\n{BLOCK}",
    ],
)
def test_an_answer_that_plainly_opens_with_could_not_is_one(answer):
    assert status_of(answer) == "could-not"


@pytest.mark.parametrize(
    "answer",
    [
        "I could not find any bugs.",
        "I couldn't find a single problem in the diff.",
        "I could not reproduce the crash on main.",
        "I can't approve this change: it drops a table.",
        "I could not use pip, so I installed it with uv.",
        "I couldn't run test_a.py, but the change is made.",
        "I can note two things.",
        "Done. I could not do this without the new index.",
        "Could not load locale, using C\n42",
        "Blocked requests fell by half.",
        '["I could not do this"]',
        f"{'The endpoint is documented now. ' * 20}\n{BLOCK}",
        f"Before:\n{BLOCK}\nAfter:\n{BLOCK}",
    ],
)
def test_a_result_that_only_sounds_like_it_is_done(answer):
    assert status_of(answer) == "done"


PIECES = [BLOCK, "```", "\n", "{\n", "}", "I could not", '{"type": "result", "is_error": 1}', '"', "\ud800"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5) | st.none().map(json.dumps)).map("".join))
def test_any_answer_has_a_status_and_one_that_passes_as_json_has_a_value(answer):
    assert status_of(answer) in STATUSES
    assert vote_of(answer) is None
    if failure_of_delivery(answer, "json") is None:
        json.dumps(value_of(answer, is_json=True))
