import contextlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unspin import Policy
from unspin.errors import BadInput
from unspin.settings import load_settings
from unspin.support.paths import user_settings_file


def write_user_file(text):
    path = Path(user_settings_file())
    path.parent.mkdir(parents=True)
    path.write_text(text)


def loaded(project, content):
    (project / "unspin.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(str(project))


def test_the_project_overrides_the_user_and_the_environment_overrides_both(project, monkeypatch):
    write_user_file('mode = "log"\nwindow = 50\nbackstop = 20\nnotify = "cat"')
    monkeypatch.setenv("UNSPIN_MODE", "enforce")
    found = loaded(project, 'mode = "warn"\nwindow = 60')
    assert (found.policy, found.notify) == (Policy(window=60, backstop=20), "cat")


def test_the_projects_file_is_found_from_a_subfolder(project):
    loaded(project, 'preset = "strict"')
    (project / "src").mkdir()
    assert load_settings(str(project / "src")).policy.preset == "strict"


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbfpreset = "strict"\r\n\r\nmax_steps = 9',
        'preset = "strict"\nmax_steps = 9\n'.encode("utf-16"),
        b'Preset = "STRICT"\nmax-steps = 9  # enough\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(project, content):
    assert loaded(project, content).policy == Policy(preset="strict", max_steps=9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('\npresett = "strict"', "unspin.toml:2: unknown setting 'presett'; did you mean 'preset'?"),
        ('mode = "wran"', "unspin.toml:1: unknown mode 'wran'; did you mean 'warn'?"),
        ("window = 0", "unspin.toml:1: window must be a whole number"),
        ("window = 1_000_000", "unspin.toml:1: window must be at most"),
        ('ignore_tools = "Bash"', "unspin.toml:1: ignore_tools must be a list"),
        ('notify = "mail me"', "unspin.toml:1: notify runs a command, so a project may not set it"),
        ("window = 9\nWindow = 8", "unspin.toml:2: window is set twice"),
        ("\nmode = warn\nwindow = 9", "unspin.toml:2: not valid TOML: Invalid value (at column 8)"),
        ("\nexpected = [\n\n", "unspin.toml:2: not valid TOML: Invalid value (at end of document)"),
        (b"window =\xc2\xa09", "unspin.toml:1: not valid TOML: a no-break space"),
        (b"\xef\xbb\xbf\n\n\xe9", "unspin.toml:3: this is not UTF-8 text"),
        (b"\n\n\xe9", "unspin.toml:3: this is not UTF-8 text"),
        ("a." * 20_000 + "a = 1", "unspin.toml:1: not valid TOML: nested too deeply"),
        ("a = " + "[" * 20_000, "nested too deeply"),
        ("#" * 2_000_000, "larger than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_place(project, content, message):
    with pytest.raises(BadInput) as raised:
        loaded(project, content)
    assert message in str(raised.value)


PIECES = st.sampled_from(
    [*Policy.names(), *'=[]{}.,"\n #', '"strict"', "7", "-1", "1e999", "nan", "true", "\0"]
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(PIECES, max_size=12).map("".join))
def test_any_text_gives_a_policy_or_a_clear_error(project, text):
    with contextlib.suppress(BadInput):
        assert loaded(project, text).policy.window > 0


def test_every_setting_is_documented():
    page = (Path(__file__).parent.parent / "docs/reference/settings.md").read_text(encoding="utf-8")
    assert [name for name in Policy.names() if f"| `{name}` |" not in page] == []


@pytest.mark.parametrize(("projects", "limit"), [("", 20), ("max_cost = 5.5", 5.5), ("Max-Cost = 500", 20)])
def test_a_project_can_only_lower_a_limit_and_a_flag_decides(project, projects, limit):
    write_user_file("max_cost = 20")
    assert loaded(project, f"{projects}\nmax_sessions = 3").limits == (limit, None, 3)
    assert load_settings(str(project), max_cost=900).limits.max_cost == 900


@pytest.mark.parametrize(
    "line", ['max_cost = "$5"', "max_cost = nan", "max_tokens = 0", "max_sessions = true"]
)
def test_a_wrong_limit_is_refused_with_its_line(project, line):
    with pytest.raises(BadInput, match=r"unspin.toml:2: max_\w+ must be a .* above 0"):
        loaded(project, f"\n{line}")
