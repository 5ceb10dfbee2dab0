import json
import random
import time

import pytest

from tests.transcripts import writers
from tests.transcripts.writers import START, claude_result, lines
from unspin.engine.events import AutoPrompt, Restart, Step, TurnEnd
from unspin.engine.replay import Replay

DONE = "All tasks are complete. There is nothing left to do."
LOOK = [("git status --short", "clean", 0)]
HOUR = 3600


def clock(seconds, form="%Y-%m-%d_%H-%M-%S"):
    return time.strftime(form, time.gmtime(START + seconds))


def stream(n, story=LOOK):
    return (writers.claude_stream(story) + claude_result(DONE)).replace("stream-1", f"s{n}")


def codex(n, items=()):
    items = [*items, {"type": "agent_message", "text": DONE}]
    records = [*({"type": "item.completed", "item": item} for item in items), {"type": "turn.completed"}]
    return writers.codex_exec(LOOK).replace("exec-1", f"s{n}") + lines(records)


def under_script(text):
    return "^D\b\b" + text.replace("\n", "\r\n\x1b[?25h") + "\x1b]9;4;0;\x07\x1b[<u"


def runner_log(*starts, end=0):
    said = [(start, "[SUCCESS] Ralph loop starting") for start in starts] + [(end, "[INFO] Waiting")]
    return "".join(f"[{clock(seconds, '%Y-%m-%d %H:%M:%S')}] {words}\n" for seconds, words in said)


def with_header(iteration, start, output):
    started, ended = (clock(seconds, "%Y-%m-%dT%H:%M:%S.000Z") for seconds in (start, start + 20))
    return (
        f"# Iteration {iteration} Log\n\n- **Started At**: {started}\n- **Ended At**: {ended}\n"
        f'--- RAW OUTPUT ---\n{output}\n--- SUBAGENT TRACE ---\n{{\n  "events": [\n    "a"\n  ]\n}}'
    )


HOSTS = {
    "stream": stream,
    "result": lambda n: claude_result(DONE, f"s{n}"),
    "resumed": lambda n: stream(0),
    "script": lambda n: under_script(stream(n)),
    "codex": codex,
    "codex text": lambda n: writers.codex_text(LOOK, DONE, f"s{n}"),
    "opencode": lambda n: writers.opencode_run(LOOK, DONE, f"s{n}"),
    "opencode resumed": lambda n: writers.opencode_run(LOOK, DONE),
    "text": lambda n: f"{DONE}\n",
}
LAYOUTS = {
    "times": lambda n, log: (f"claude_output_{clock(23 * n)}.log", log),
    "numbers": lambda n, log: (f"iteration_{n}.log", log),
    "run ids": lambda n, log: (f"run-{clock(0, '%Y%m%d-%H%M%S')}-77-iter-{n}.log", log),
    "commits": lambda n, log: (f"agent_{n * 7919 % 13:x}b41c7_{int(START) + 62 * n}.log", log),
    "headers": lambda n, log: (f"0a1b2c3d_{clock(23 * n)}_T-{99 - n}.log", with_header(n, 23 * n, log)),
}


@pytest.fixture
def save(project):
    def save(files, folder="logs"):
        (project / folder).mkdir(parents=True, exist_ok=True)
        for name, text in dict(files).items():
            (project / folder / name).write_text(text, newline="")
        return sorted(f"{folder}/{name}" for name in dict(files))

    return save


@pytest.fixture
def loops(scan):
    """The files of each loop that a scan finds without a complaint."""

    def loops(*paths):
        done = scan("--json", *paths)
        assert (done.code, done.err) == (0, "")
        chains = (json.loads(line)["chain"] for line in done.out.splitlines())
        return [[member["file"].rpartition("/")[2] for member in chain] for chain in chains if chain]

    return loops


@pytest.fixture
def events(scan, monkeypatch):
    """What the engine gets in the last replay of a scan, which is the chain's."""
    fed = {}

    def noting(feed):
        return lambda self, event, *seen: fed.setdefault(self, []).append(event) or feed(self, event, *seen)

    for name in ("feed", "feed_step"):
        monkeypatch.setattr(Replay, name, noting(getattr(Replay, name)))
    return lambda *paths: scan("-j1", *paths) and [*fed.values()][-1]


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_loops_folder_is_one_run_with_its_sessions_in_order(scan, save, layout, host):
    files = dict(LAYOUTS[layout](n, HOSTS[host](n)) for n in range(1, 12))
    save(files)
    done = scan("--json", "logs")
    (run,) = done.runs.values()
    assert [member["file"] for member in run["chain"]] == [f"logs/{name}" for name in files]
    assert (run["sessions"], run["rule"], done.code, done.err) == (11, "fruitless-chain", 0, "")


@pytest.mark.parametrize("host", HOSTS)
def test_sessions_appended_to_one_log_are_a_loop(scan, save, host):
    save({"loop.log": "".join(f"\n=== Iteration {n} ===\n{HOSTS[host](n)}" for n in range(1, 9))})
    (run,) = scan("--json", "logs").runs.values()
    assert (run["sessions"], len(run["chain"]), run["rule"]) == (8, 8, "fruitless-chain")


def test_a_text_log_is_cut_at_the_runners_banners_and_where_its_count_starts_again(loops, save):
    words = f"{DONE}\n\n---\nIteration 9 would add nothing.\n"
    banner = "=======\n  Ralph Iteration {0} of 10\n=======\n{1}Iteration {0} complete. Continuing...\n"
    log = "Starting Ralph\n" + "".join(banner.format(n, words) for n in (1, 2, 3, 1, 2))
    (path,) = save({"nohup.out": "\ufeff" + log.replace("\n", "\r\n")})
    assert [*map(len, loops(path))] == [3, 2]


def test_the_runners_log_empty_logs_and_noise_are_passed_over_also_when_a_shell_names_them(loops, save):
    noise = {2: "", 4: "run.sh: line 9: 412 Terminated: 15  claude -p\n", 5: writers.claude_stream([])[:90]}
    files = {f"iteration_{n}.log": noise.get(n, stream(n)) for n in range(1, 12)}
    paths = save(files | {"ralph.log": runner_log(0), "status.json": '{"loop_count": 11}'})
    wanted = [[f"iteration_{n}.log" for n in range(1, 12) if n not in noise]]
    assert loops(*paths) == loops("logs") == loops("logs/*") == wanted


def test_with_chain_too_the_runners_log_and_empty_files_are_no_sessions(loops, save):
    paths = save({"a.log": DONE, "b.log": "", "c.log": DONE, "runner.log": runner_log(0)})
    assert loops("--chain", *paths) == [["a.log", "c.log"]]


def test_a_stream_and_its_result_are_one_session_even_if_the_stream_was_cut(scan, save):
    for n in range(3):
        name, whole = f"claude_output_{clock(23 * n)}", stream(n)
        saved = whole.rpartition('{"type": "result"')[0] if n else whole
        save({f"{name}.log": claude_result(DONE, f"s{n}"), f"{name}_stream.log": saved})
    (run,) = scan("--json", "logs").runs.values()
    assert (run["sessions"], run["steps"], run["cost"], run["cost_is_estimate"]) == (3, 3, 0.75, False)


def test_a_long_pause_ends_a_loop_unless_the_runners_log_shows_that_it_only_waited(loops, save):
    save({f"claude_output_{clock(at)}.log": stream(at) for at in (0, 23, 5 * HOUR + 17, 5 * HOUR + 40)})
    assert [*map(len, loops("logs"))] == [2, 2]
    save({"ralph.log": runner_log(0, end=6 * HOUR)})
    assert [*map(len, loops("logs"))] == [4]


def test_an_iteration_that_is_tried_again_at_once_stays_in_its_loop(loops, save):
    starts = [(1, 0), (1, 25), (2, 50), (2, 500)]
    save({f"iteration-{n}-T{at}.log": with_header(n, at, stream(at)) for n, at in starts})
    assert [*map(len, loops("logs"))] == [3, 1]


@pytest.mark.parametrize("seed", range(12))
def test_any_runs_of_a_runner_come_apart_as_they_ran_in_whatever_order_the_files_are_given(loops, save, seed):
    chance, now, wanted, starts, paths = random.Random(seed), 0, [], [], []
    for run in range(chance.randint(2, 4)):
        starts.append(now)
        wanted.append([])
        for n in range(1, chance.randint(2, 13)):
            is_empty = n > 1 and chance.random() < 0.2
            log = "" if is_empty else HOSTS[chance.choice(["stream", "result", "text"])](now)
            name, log = [
                (f"claude_output_{clock(now)}.log", log),
                (f"run-{clock(starts[-1], '%Y%m%d-%H%M%S')}-iter-{n}.log", log),
                (f"run-{run * 7 % 5}f3a9c1-iter-{n}.log", log),
                (f"iteration-{n}-T{now}.log", with_header(n, now, log)),
            ][seed % 4]
            paths += save({name: log})
            wanted[-1] += [] if is_empty else [name]
            now += chance.randint(21, 900)
        now += 100
    paths += save({"ralph.log": runner_log(*starts, end=now)} if seed % 4 == 0 else {})
    chance.shuffle(paths)
    assert sorted(loops(*paths)) == sorted(wanted)


@pytest.mark.parametrize(
    ("name", "log"),
    [
        pytest.param(lambda n: f"claude/django__django-{14000 + n}.log", stream, id="benchmark tasks"),
        pytest.param(lambda n: f"logs/run_{n}.jsonl", stream, id="bare numbers"),
        pytest.param(lambda n: f"logs/claude-task-{n}.log", stream, id="numbered tasks"),
        pytest.param(lambda n: f"ralph/django-{n * 311}.log", stream, id="numbers of something else"),
        pytest.param(lambda n: f"evals/claude_{clock(23 * n)}.jsonl", stream, id="samples"),
        pytest.param(lambda n: f"logs/claude_{clock(600 * n + n % 2)}.log", stream, id="cron"),
        pytest.param(
            lambda n: f"logs/claude_{clock(7 * n)}.log",
            lambda n: claude_result(DONE, f"s{n}", duration_ms=90_000),
            id="side by side",
        ),
        pytest.param(
            lambda n: f"logs/iteration_{n}.log",
            lambda n: stream(n).replace(writers.PROJECT, f"/work/{n}"),
            id="a project each",
        ),
    ],
)
def test_unrelated_runs_are_not_made_a_loop_and_the_scan_says_how_to(scan, save, name, log):
    folder = name(0).partition("/")[0]
    save({name(n).partition("/")[2]: log(n) for n in range(1, 9)}, folder)
    assert [(run["chain"], run["halt"]) for run in scan("--json", folder).runs.values()] == [(None, None)] * 8
    assert "add --chain" in scan(folder).out


def test_report_takes_a_loops_folder(save, unspin):
    save({f"iteration_{n}.log": stream(n) for n in range(1, 9)})
    assert unspin("report", "logs").stdout.startswith("# Done: unspin would have halted it")


def test_other_programs_logs_and_notes_are_no_sessions(scan, save):
    save({f"server_{clock(23 * n)}.log": "Listening.\n" for n in range(6)})
    save({f"iteration_{n}.md": DONE for n in range(6)} | {"train.log": "=== Iteration 1 ===\nloss 1\n"})
    done = scan("--json", "logs")
    assert (done.code, done.out) == (2, "")
    assert (
        "train.log: not a transcript: if this text is what a loop's session printed, add --chain" in done.err
    )


def test_a_session_reaches_the_engine_with_one_end_that_has_the_headers_time(events, save):
    printed = "[Read] a.py\n[Bash] make\nAPI Error: 529\n--- STDERR ---\nwarning"
    save({f"iteration-{n}-T.log": with_header(n, 23 * n, log) for n, log in [(1, codex(1)), (2, printed)]})
    step, first, restart, second = events("logs")
    assert (type(step), restart) == (Step, Restart(START + 46))
    assert (first.text, first.seconds, first.time) == (DONE, 20, START + 43)
    assert second == TurnEnd("API Error: 529", START + 66, seconds=20, error=True, unlisted=True, calls=2)


def test_two_processes_in_the_log_of_one_iteration_are_one_session(events, save):
    save({f"iteration_{n}.log": stream(n) + stream(n + 10) for n in (1, 2)})
    found, session = events("logs"), [AutoPrompt, Step, Step, TurnEnd]
    assert [type(event) for event in found] == [*session, Restart, *session]
    assert (found[-1].cost, found[-1].seconds) == (0.5, 8)


def test_what_a_sub_agent_wrote_is_told_with_its_own_session_though_the_id_is_resumed(events, save):
    records = map(json.loads, stream(0, [("touch a.py NOTES.md", "", 0)]).splitlines()[1:-1])
    helper = lines(record | {"parent_tool_use_id": "t"} for record in records)
    save({"out.jsonl": stream(0) + stream(0).replace('{"type": "result"', helper + '{"type": "result"')})
    ends = [event for event in events("logs") if isinstance(event, TurnEnd)]
    assert [end.delegated for end in ends] == [(), ("a.py", "NOTES.md")]


@pytest.mark.parametrize(("path", "is_halted"), [("/shop/cart.py", False), ("/shop/progress.txt", True)])
def test_what_codex_edits_is_work_unless_it_is_notes(scan, save, path, is_halted):
    edit = {"type": "file_change", "changes": [{"path": path, "kind": "update"}], "status": "completed"}
    save({f"iter-{n}.jsonl": codex(n, [edit]) for n in range(1, 12)}, "json")
    patch = f"file update\nM {path}\n@@\n+x\ncodex\n"
    save({f"iter-{n}.log": HOSTS["codex text"](n).replace("codex\n", patch) for n in range(1, 12)}, "text")
    assert [scan("--fail-on-halt", folder).code for folder in ("json", "text")] == [3 * is_halted] * 2
