"""Sessions are judged by their net effect on a real work tree, with hooks alone and under `supervise`."""

import itertools
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.hosts.scripted_claude import ScriptedClaude, call
from tests.live.test_chains import DONE, LIMIT, PROMPT, WORDS, admitted, is_refusal, loop, session, write
from unspin.live import work_tree
from unspin.live.database import database_file
from unspin.live.faults import recent_faults
from unspin.live.watch import Watch
from unspin.reports.nights import Nights

QUESTION = "I need the STRIPE_KEY to go on."


@pytest.fixture(autouse=True, params=["hooks alone", "supervise"])
def watched(request, monkeypatch):
    for name, value in Watch(is_night=True).environment.items() if request.param == "supervise" else ():
        monkeypatch.setenv(name, value)
    yield
    assert recent_faults() == []


@pytest.fixture
def repository(checkout):
    write(checkout / ".gitignore", "junit.xml\ndist/\n*.db\n")
    for name in ("junit.xml", "dist/bundle.js", "rows.db", "app.py"):
        write(checkout / name, "start")
    git(checkout, "add -A")
    git(checkout, "commit -qm Begin")
    return checkout


def git(folder, line):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, *line.split()], cwd=folder, check=True)


def night():
    nights = Nights()
    return nights.read(max(nights.listings.values(), key=lambda each: each.chains[0].sessions))


def script(file_of, output=lambda number: "ok"):
    """Work in which a command writes a file, and nothing in the call tells."""
    numbers = itertools.count()

    def work(agent):
        write(*file_of(number := next(numbers)))
        agent.run("make all", output(number), 0)

    return work


@pytest.mark.parametrize("name", ["k8s/session-service.yaml", "status-page.yaml"])
def test_a_manifest_that_is_named_like_notes_is_work(repository, name):
    assert loop(repository, work=script(lambda n: (repository / name, f"replicas: {n}"))) == 12
    assert {record.why for record in night().journal} == {f"changed {name}"}


def test_a_script_that_writes_through_a_linked_folder_is_work(repository, tmp_path):
    (tmp_path / "volume").mkdir()
    for name, target in [("out", tmp_path / "volume"), ("up", tmp_path), ("self", repository)]:
        (repository / name).symlink_to(target)
    assert loop(repository, work=script(lambda n: (repository / "out" / f"{WORDS[n]}.csv", "row"))) == 12
    assert night().journal[-1].files == ("out/lark.csv",)


@pytest.mark.parametrize("name", ["junit.xml", "dist/bundle.js"])
def test_an_ignored_file_that_a_command_merely_writes_again_is_no_work(repository, name):
    work = script(lambda n: (repository / name, f"took {n} ms"), lambda n: f"14 passed in 0.{n}s")
    assert (loop(repository, work=work), night().outcome) == (LIMIT + 1, "done")


@pytest.mark.parametrize(
    "output", ["migrated rows {n}00 to {n}99", "checkpoint {n} saved", "backfilled 2026-03-1{n}"]
)
def test_a_job_that_advances_an_ignored_database_and_says_so_is_work(repository, output):
    advance = script(lambda n: (repository / "rows.db", str(n)), lambda n: output.format(n=n % 10))

    def work(agent):
        for name in ("README.md", "AGENTS.md", "Makefile"):
            agent.run(f"cat {name}", f"All about {name}", 0)
        advance(agent)

    assert loop(repository, times=10, work=work) == 10
    assert {record.files for record in night().journal} == {("rows.db",)}


def test_an_ignored_file_that_is_new_or_that_the_agent_wrote_is_work(repository):
    assert loop(repository, work=script(lambda n: (repository / "dist" / f"{WORDS[n]}.js", ""))) == 12
    words = iter(WORDS)

    def by_hand(agent):
        write(path := repository / "dist/bundle.js", text := next(words))
        agent.reply(call("Write", {"file_path": str(path), "content": text}, "The file has been updated."))

    assert loop(repository, work=by_hand) == 12


def test_a_tree_that_flips_between_two_states_is_circling(repository):
    assert (
        loop(repository, work=script(lambda n: (repository / "app.py", ["other", "start"][n % 2])))
        == LIMIT + 1
    )
    assert night().outcome == "circling"


def test_work_that_the_runner_takes_back_each_time_is_no_change(repository):
    work, replies = script(lambda n: (repository / "app.py", "mended")), []
    for _ in range(LIMIT + 1):
        git(repository, "checkout -q app.py")
        replies.append(session(repository, work=work))
    assert [record.result for record in night().journal] == ["progress"] + ["idle"] * LIMIT


def test_a_file_that_the_runner_formats_between_sessions_is_still_the_work(repository):
    work = script(lambda n: (repository / "app.py", WORDS[n]))
    for word in WORDS:
        assert not is_refusal(session(repository, work=work))
        write(repository / "app.py", f"{word}\n")
    assert {record.result for record in night().journal} == {"progress"}


def test_a_runner_that_puts_the_notes_into_the_prompt_is_halted(repository):
    notes, replies = "", []
    for word in WORDS:
        line = f"Looked at the {word} module, and it waits for the key too."

        def work(agent, line=line):
            agent.run(f"echo '{line}' >> NOTES.md", "", 0)

        replies.append(session(repository, work=work, prompt=f"{PROMPT}\n\n{notes}", words=QUESTION))
        notes += f"{line}\n" * (not is_refusal(replies[-1]))
    assert (admitted(replies), night().outcome) == (LIMIT, "blocked")


def test_a_prompt_that_holds_the_number_of_the_iteration_is_halted(repository):
    assert (
        admitted([session(repository, prompt=f"Iteration {n} of 12. {PROMPT}") for n in range(12)]) == LIMIT
    )


@pytest.mark.parametrize("file", ["NOTES.md", "app.py"])
def test_a_second_session_that_commits_neither_counts_nor_resets(repository, file):
    def commits(agent):
        agent.run("git diff", f"+{(text := (repository / file).read_text())}", 0)
        git(repository, "add -A")
        git(repository, f"commit -qm {text}")
        agent.run(f"git commit -am {text}", f"[main 1a2b3c4] {text}", 0)

    work, works = script(lambda n: (repository / file, WORDS[n])), 0
    while works < 8 and not is_refusal(session(repository, work=work, words=QUESTION)):
        works += 1
        session(repository, work=commits, prompt="Commit the changes with a short message.", words="Done.")
    assert (works, night().outcome) == ((8, "finished") if file == "app.py" else (LIMIT, "blocked"))
    assert night().journal[1].commits == ("ant",)


def test_wake_ups_under_one_session_are_not_counted_as_sessions(repository):
    for number, word in enumerate(WORDS[:3]):
        claude = ScriptedClaude(repository, f"woken-{number}")
        claude.go_unattended()
        claude.prompt(PROMPT)
        for task in range(6):
            assert claude.stop(DONE) == {}
            claude.prompt(f"<task-notification>{task}</task-notification>")
        write(repository / f"{word}.py", word)
        claude.run("make all", "ok", 0)
        claude.stop("Built.")
        claude.exit()
    assert (night().sessions, [record.result for record in night().journal]) == (3, ["progress"] * 3)


def test_users_add_to_the_notes_and_keep_the_default_ones(repository, home):
    write(home / ".config/unspin/unspin.toml", 'extra_notes = ["diary"]')
    write(repository / "unspin.toml", f"extra_notes = {json.dumps(['worklog/'])}")
    files = itertools.cycle(["my-diary.md", "worklog/today.rst", "progress.txt"])
    assert loop(repository, work=script(lambda n: (repository / next(files), WORDS[n]))) == LIMIT + 1


def test_work_that_each_session_leaves_on_a_branch_is_work(repository):
    names = iter(WORDS)

    def work(agent):
        git(repository, f"checkout -qb {(name := next(names))}")
        write(repository / "app.py", name)
        agent.run(f"echo {name} > app.py", "", 0)
        for line in (f"commit -qam {name}", "checkout -q -"):
            git(repository, line)
            agent.run(f"git {line}", "", 0)

    assert loop(repository, work=work) == 12
    assert {record.files for record in night().journal} == {("app.py",)}


@pytest.mark.parametrize(
    "calls",
    [
        [("python sync.py", "synced up to 2026-03-01T10:0{n}:00Z")],
        [("python sync.py", "Processed 100 rows."), ("cat rows.db", "offset {n}00")],
        [("python label.py --item {word}", "saved")],
    ],
    ids=["a time", "a read of the file", "another call"],
)
def test_a_job_may_show_its_progress_on_an_ignored_file_by(repository, calls):
    numbers = itertools.count()

    def work(agent):
        write(repository / "rows.db", str(n := next(numbers)))
        for command, output in [("cat README.md", "About"), ("cat AGENTS.md", "Rules"), *calls]:
            agent.run(command.format(word=WORDS[n]), output.format(n=n), 0)

    assert loop(repository, times=9, work=work) == 9


def test_the_database_is_free_for_other_projects_while_the_tree_is_compared(repository, monkeypatch):
    compared = []

    def is_notes(path, policy):
        with closing(sqlite3.connect(database_file(), timeout=0)) as other:
            other.execute("BEGIN IMMEDIATE")
        compared.append(path)

    monkeypatch.setattr(work_tree, "is_notes", is_notes)
    assert loop(repository, times=2, work=script(lambda n: (repository / "app.py", WORDS[n]))) == 2
    assert compared == ["app.py"] * 2
