"""`unspin report --html`: the page of a night that hooks have followed."""

import json
import re
import shlex
import time

import pytest

from tests.hosts.scripted_claude import ScriptedClaude, call, shell
from tests.scan.pages import NASTY, QUESTION, SHOWN, click, copied, kinds, panel, word
from tests.test_supervise_real import MODELS, supervised
from tests.transcripts.writers import STUCK, claude_session, step_log

PROMPT = "Work through TODO.md."


@pytest.fixture
def play(project, tmp_path):
    """A session for each letter: `P` writes a file and `I` only asks. Each leaves a transcript."""

    def play(letters, mode=None):
        for number, letter in enumerate(letters):
            name, words = word(number), f"{QUESTION} {NASTY}" if letter == "I" else "Wrote it."
            command = f"./make {name}" if letter == "P" else "cat TODO.md"
            claude = ScriptedClaude(project, name, modes=(mode,))
            claude.fields = {"transcript_path": str(transcript := tmp_path / f"{name}.jsonl")}
            claude.go_unattended()
            claude.prompt(PROMPT)
            if letter == "P":
                (project / f"{name}.py").write_text(name)
            claude.reply(shell(command, "ok"))
            saved = map(json.loads, claude_session(name, [(command, "ok", 0)], words, 0, PROMPT).splitlines())
            transcript.write_text(
                "".join(json.dumps(each | {"timestamp": time.time()}) + "\n" for each in saved)
            )
            claude.stop(words)
            claude.exit()

    return play


@pytest.fixture
def open_report(unspin, visit, project):
    def open_report(*arguments):
        done = unspin("report", *arguments, "--json", "--html", "page.html")
        assert (done.returncode, done.stderr.endswith("Wrote page.html\n")) == (0, True), done.stderr
        page = visit(project / "page.html")
        page.night = json.loads(done.stdout)
        return page

    return open_report


@pytest.mark.slow
def test_a_blocked_night_shows_its_question_its_records_and_their_steps(play, open_report, unspin):
    play("PPIIII")
    page = open_report()
    assert page.inner_text("h1") == "Blocked: the night in project"
    assert f"unspin answer --run {page.night['night']}" in page.inner_text(".opening")
    assert "CSV or Parquet?" in page.inner_text(".opening pre")
    # Only the work tree knew that `./make` wrote a file.
    assert (kinds(page), page.get_attribute(".bar.halt", "data-at")) == ("PPIIII", "6")
    assert f"of ${page.night['cost']:.2g}." in page.inner_text("#totals")
    page.click(".bar[data-at='2']")
    assert f"changed {word(1)}.py" in panel(page, "Session 2")
    page.locator(".panel").get_by_role("button", name="Step 2").click()
    assert f"./make {word(1)}" in panel(page, "Step 2")
    click(page, "Evidence")
    assert SHOWN in panel(page, "Halted after session 6")
    assert "The halt is lifted." in unspin(*shlex.split(copied(page, "Copy command"))[1:]).stdout


@pytest.mark.slow
def test_a_night_without_transcripts_shows_the_calls_that_the_journal_has(play, open_report, tmp_path):
    play("PPP")
    for transcript in tmp_path.glob("*.jsonl"):
        transcript.unlink()
    page = open_report()
    assert (kinds(page), page.locator(".stuck").count()) == ("PPP", 0)
    assert PROMPT in page.inner_text(".run")
    page.click(".bar[data-at='3']")
    assert f"Bash: ./make {word(2)}" in panel(page, "no transcript")


@pytest.mark.slow
def test_a_night_that_was_only_warned_says_what_a_halt_would_have_saved(play, open_report, unspin, project):
    play("PIIIIIPIIIIP", mode="warn")
    page = open_report()
    assert page.locator(".stuck b").all_text_contents() == [
        f"Would have halted after session {number} by fruitless-chain" for number in (5, 11)
    ]
    assert page.inner_text("#totals").endswith(" and 7 sessions.")
    assert (kinds(page), page.locator(".bar.after").count()) == ("PIIIIIPIIIIP", 6)
    click(page, "Evidence")
    assert "It sets chain_limit = 8" in panel(page, "Why")
    unspin(*shlex.split(copied(page, "Copy command"))[1:])
    assert "chain_limit = 8" in (project / "unspin.toml").read_text()


@pytest.mark.slow
def test_a_halt_in_a_session_that_still_runs_is_not_drawn_on_the_one_before(play, open_report, project):
    play("PP", mode="warn")
    claude = ScriptedClaude(project, "spinning", modes=("warn",))
    claude.go_unattended()
    claude.prompt(PROMPT)
    claude.spin(most=10)
    page = open_report()
    assert (kinds(page), page.locator(".run .halt:not(.legend *)").count()) == ("PP", 0)
    click(page, "Evidence")
    assert "test_add" in panel(page, "Would have halted in session 3")


def test_allowing_an_earlier_halt_leaves_the_later_one_in_force(unspin, project):
    claude = ScriptedClaude(project)
    claude.prompt()
    claude.spin()
    unspin("report", "--html", "page.html")
    first = re.search("unspin allow (session-1 --halt [0-9a-f]+)", (project / "page.html").read_text())
    claude.prompt("Try the build.")
    claude.spin(lambda: shell("make", "Exit code 2\nerror: no rule to make target"))
    assert "left as it is" in unspin("allow", *first[1].split()).stdout
    assert "test_add" in (project / "unspin.toml").read_text()
    assert claude.reply(call()) == "halt"


def test_the_page_of_a_transcript_is_that_of_its_scan(unspin, project):
    (project / "log.jsonl").write_text(step_log(STUCK))
    assert unspin("report", "log.jsonl", "--html", "page.html").stdout.startswith("# Would have halted")
    assert "1 of 1 run got stuck" in (project / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["report", "--html", "page.html"], "there is none to show"),
        (["report", "log.jsonl", "--html", "log.jsonl"], "would overwrite log.jsonl"),
        (["allow", "--halt", "0123abcd"], "goes with its run"),
        (["allow", "log.jsonl", "--halt", "0123abcd"], "has no halt 0123abcd"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(unspin, project, arguments, cause):
    (project / "log.jsonl").write_text(step_log(STUCK))
    done = unspin(*arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert {file.name: file.read_text() for file in project.glob("*.*l")} == {"log.jsonl": step_log(STUCK)}


@pytest.mark.real_host
@pytest.mark.parametrize("host", MODELS)
def test_a_supervised_night_on_a_real_host_has_its_dollars_its_steps_and_its_halt(rig, visit, host):
    work = [{"shell": "mktemp part{i}XXXXXX.py", "tokens": 50_000}, {"say": "Made a part.", "tokens": 50_000}]
    steps = [{"repeat": 2, "steps": work}, {"repeat": 8, "steps": [{"say": QUESTION, "tokens": 20_000}]}]
    run = supervised(rig, host, {"steps": steps}, loop="{1..10}")
    assert run.exit_code == 4, run.stderr
    rig.unspin("report", "--html", "night.html")
    page = visit(rig.project / "night.html")
    assert (kinds(page), page.get_attribute(".bar.halt", "data-at")) == ("PPIIII", "6")
    assert page.inner_text("figcaption") == "Dollars by session"
    page.click(".bar[data-at='2']")
    page.locator(".calls button").click()
    assert "mktemp part" in panel(page, "Step 2")
