import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspin.errors import BadInput
from unspin.hosts.table import HookEntries, Plugin
from unspin.install.hook_command import direct_command, portable_command, team_command
from unspin.install.hook_files import find_hook, with_hook, without_hook

COMMAND = direct_command("claude", None)
HOOKS = HookEntries(("Before", "After"), {"timeout": 10}, comments=True)
OURS = {"hooks": [{"type": "command", "command": COMMAND, "timeout": 10}]}
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh // not a comment"}]}

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\/*{}[],: é\n'),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('b"/', max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)
EVENTS = st.dictionaries(st.sampled_from(["Before", "After", "Stop"]), st.just([THEIRS]), min_size=1)
SETTINGS = st.fixed_dictionaries({"env": VALUES}, optional={"hooks": EVENTS, "model": VALUES})


def add(text, command=COMMAND, hooks=HOOKS):
    return with_hook(text, "settings.json", hooks, command)


def remove(text, hooks=HOOKS):
    return without_hook(text, "settings.json", hooks)


@given(SETTINGS, st.sampled_from([None, 0, 2, 4, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_adding_keeps_every_setting_and_removing_gives_back_the_same_text(settings, indent, newline):
    text = (json.dumps(settings, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline)
    events = settings.get("hooks", {})
    expected = {**events, **{event: [*events.get(event, []), OURS] for event in HOOKS.events}}
    added = add(text)
    assert json.loads(added) == {**settings, "hooks": expected}
    assert add(added) == added
    assert remove(added) == text


@pytest.mark.parametrize(
    "text",
    [
        '// top\n{\n  "a": 1 // after, with "quotes" and a }\n}\n// end',
        '{ /* "hooks": [ */ "a": "//" /* last, */ }',
        "{\n  // nothing yet\n}\n",
        '\ufeff{\r\n\t"a": 1\r\n}\r\n',
        '{"hooks": {"Before": [{"hooks": []} // mine\n]}}',
        '{\n  "hooks": {\n    // off for now\n  }\n}',
        '{\n  "hooks": {\n    "Before": [\n      // none\n    ]\n  }\n}',
        '{"a": 1, "hooks": {}}',
        '{"a": 1, "hooks": {"Before": []}}',
        "{}",
        "{\n}\n",
    ],
)
def test_comments_and_layout_come_back(text):
    assert find_hook(add(text), "settings.json", HOOKS).command == COMMAND
    assert remove(add(text)) == text


def test_a_file_that_held_nothing_else_goes():
    assert remove(add(None)) is None


def test_a_changed_command_replaces_the_old_one():
    for command in (make("claude", "warn") for make in (direct_command, portable_command, team_command)):
        assert add(add(None), command) == add(None, command)
        assert add(add(None, command)) == add(None)


def test_new_events_are_added_and_no_entry_moves():
    text = json.dumps({"hooks": {"Before": [OURS, THEIRS], "Old": [OURS]}})
    assert find_hook(text, "settings.json", HOOKS).missing_events == ("After",)
    assert json.loads(add(text)) == {"hooks": {"Before": [OURS, THEIRS], "After": [OURS]}}


@pytest.mark.parametrize(
    "command",
    [
        "./my-guard.sh && unspin hook claude",
        "unspin hook claude",
        "tee log | ~/bin/unspin hook claude --mode warn",
        f"./my-guard.sh; {COMMAND}",
        f"./my-guard.sh;{COMMAND}",
        f"UNSPIN_PRESET=strict {COMMAND}",
        f"{COMMAND} && say done",
        f"{portable_command('claude', None)}\n./after.sh",
    ],
    ids=range(8),
)
def test_a_hook_that_the_person_wrote_or_changed_is_found_but_never_touched(command):
    own = {"hooks": [{"type": "command", "command": command}]}
    text = json.dumps({"hooks": {"Before": [own]}})
    assert find_hook(text, "settings.json", HOOKS).by_hand
    assert json.loads(add(text))["hooks"]["Before"] == [own, OURS]
    assert remove(text) == remove(add(text)) == text


def test_our_entry_is_found_after_the_host_has_rewritten_the_file():
    mixed = {"hooks": [*OURS["hooks"], *THEIRS["hooks"]]}
    text = json.dumps({"hooks": {"Before": [OURS, THEIRS], "After": [mixed], "Old": [OURS]}, "z": 1})
    expected = {"hooks": {"Before": [THEIRS], "After": [{"hooks": THEIRS["hooks"]}]}, "z": 1}
    assert json.loads(remove(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": 1,\n"b"}', "settings.json:3: not valid JSON"),
        ("{} /* open", "not valid JSON"),
        ('{"a": NaN}', "not valid JSON"),
        ("[]", "should be a JSON object"),
        ('{\n"hooks": []}', "settings.json:2: `hooks` should be a JSON object"),
        ('{"hooks": {"Before": {}}}', "`Before` should be a list"),
        ('{"a":' * 200 + "1" + "}" * 200, "limit of 100"),
        ("[" * 500_000, "limit of 100"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_understood_is_refused_with_the_place(text, message):
    with pytest.raises(BadInput, match=message):
        add(text)


def test_comments_are_refused_where_the_host_would_refuse_them():
    with pytest.raises(BadInput, match="not valid JSON"):
        add("// note\n{}", hooks=HOOKS._replace(comments=False))


def test_a_plugin_file_of_someone_else_is_neither_replaced_nor_removed():
    plugin = Plugin("opencode/plugin.js")
    assert remove(add(None, hooks=plugin), plugin) is None
    assert remove("mine()", plugin) == "mine()"
    with pytest.raises(BadInput, match="not unspin's"):
        add("mine()", hooks=plugin)
