import pytest

from unspin.engine.judge.records import STORED_WORDS

RELEASED = {
    "kind": "read edit run act nudge delegate poll idle".split(),  # noqa: SIM905
    "outcome": ["success", "failure", "blocked", "waiting"],
    "finding": "news change rework sweep recheck asked repeat echo overlap absent undo nothing".split(),  # noqa: SIM905
    "excuse": ["", "patient", "live", "requested", "cut"],
}


@pytest.mark.parametrize(("field", "words"), RELEASED.items())
def test_every_word_that_a_release_stored_in_a_record_is_still_read(field, words):
    assert set(words) <= set(STORED_WORDS[field])
