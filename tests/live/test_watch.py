import pytest

from tests.hosts.scripted_claude import ScriptedClaude, batch_text, call, shell
from unspin.live.watch import Watch


@pytest.fixture
def start(monkeypatch):
    def start(watch):
        monkeypatch.delenv("UNSPIN_TAGS", raising=False)
        for name, value in watch.environment.items():
            monkeypatch.setenv(name, value)
        return watch

    return start


def test_a_watch_sees_its_own_child_and_no_other(project, start):
    mine, other = Watch(), Watch()
    start(mine)
    assert not mine.fired()
    ScriptedClaude(project).spin()
    assert mine.fired()
    assert Watch(tag=mine.tag).halt().session == "session-1"
    assert (other.fired(), other.halt()) == (False, None)


def test_an_outer_watch_sees_what_an_inner_one_started(project, start):
    outer = start(Watch())
    inner = start(Watch())
    ScriptedClaude(project).spin()
    assert outer.halt() == inner.halt() is not None


def test_a_halt_from_before_the_child_resumed_the_session_is_not_its_own(project, start):
    claude = ScriptedClaude(project)
    claude.spin()
    watch = start(Watch())
    claude.prompt("Go on.")
    assert (watch.fired(), watch.halt()) == (True, None)


def test_the_halt_of_a_sub_agent_or_of_an_agent_started_from_the_shell_is_not_the_childs(project, start):
    watch = start(Watch())
    ScriptedClaude(project).send("PreToolUse", **shell("claude -p 'Fix it.'"))
    assert ScriptedClaude(project, "nested").spin()[-1] == "halt"
    assert ScriptedClaude(project, agent="a1").spin()[-1] == "halt"
    assert watch.halt() is None


def test_a_limit_on_steps_reaches_the_hook(project, start):
    watch = start(Watch(max_steps=3))
    claude = ScriptedClaude(project)
    actions = [claude.reply(shell(f"cat {name}", f"about {name}")) for name in ("ox", "hen", "pig", "yak")]
    assert actions[:2] == ["allow", "allow"]
    assert actions[-1] == "halt"
    assert watch.halt()


def test_the_tag_survives_a_host_that_strips_the_environment(unspin, project):
    watch = Watch()
    spared = {name: value for name, value in watch.environment.items() if name.startswith("GEMINI_CLI_")}
    unspin("hook", "claude", stdin=batch_text(project, call()), env=spared)
    assert watch.fired()
