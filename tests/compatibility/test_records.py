import json
from pathlib import Path

import pytest

from unspin import Guard

RELEASED = {
    "kind": "read edit run act nudge delegate poll idle".split(),  # noqa: SIM905
    "outcome": ["success", "failure", "blocked", "waiting"],
    "finding": "news change rework sweep recheck asked repeat echo overlap absent undo nothing".split(),  # noqa: SIM905
    "excuse": ["", "patient", "live", "requested", "cut"],
}


@pytest.mark.parametrize(("field", "words"), RELEASED.items())
def test_every_word_that_a_release_stored_in_a_record_is_still_read(field, words):
    guard = Guard()
    guard.after("bash", {"command": "ls"}, "a.py")
    state = json.loads(guard.to_json())
    for word in words:
        state["run"]["history"]["records"][0][field] = word
        reopened = json.loads(Guard.from_json(json.dumps(state)).to_json())
        assert reopened["run"]["history"]["records"][0][field] == word


@pytest.mark.parametrize("version", [2, 4])
def test_a_saved_guard_goes_on_with_its_count_of_alike_failures(version):
    guard = Guard.from_json((Path(__file__).parent / f"samples/guard-{version}-guessing.json").read_bytes())
    guesses = [({"command": f"deploy --v{n}"}, f"error: no such flag: --v{n}") for n in range(12, 15)]
    verdicts = [guard.after("bash", *guess, exit_code=2) for guess in guesses]
    assert (verdicts[-1].action, verdicts[-1].rule) == ("halt", "alike-failures")


def test_a_guard_of_version_4_is_saved_again_with_every_key_and_value():
    text = (Path(__file__).parent / "samples/guard-4-guessing.json").read_text()

    def leaves(value, path=()):
        if not isinstance(value, dict):
            return {path: value}
        return {
            key: leaf for name, item in value.items() for key, leaf in leaves(item, (*path, name)).items()
        }

    assert leaves(json.loads(text)).items() <= leaves(json.loads(Guard.from_json(text).to_json())).items()
