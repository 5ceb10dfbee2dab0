import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.strikes.samples import line
from unspin.engine.observe.shell_words import Script
from unspin.errors import Unavailable
from unspin.hook import respond
from unspin.strikes.commands import command_id, command_ids_in, commands_in
from unspin.strikes.enforcement import refusal

STOPPED = {
    "unit tests": ["pytest", "-q", "-k", "a and b"],
    "web": ["sh", "-c", "cd web && npm ci && npm test"],
    "import": ["sh", "-c", "./load < a.csv"],
    "arm": ["env", "TARGET=arm", "make"],
    "plain": ["make", "test"],
    "slow": ["timeout", "60", "make", "soak"],
    "always red": ["false"],
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my project")
    (folder / "web").mkdir()

    def strike(name, command):
        return line("strike", name, command_id=command_id(command, str(folder), str(folder)))

    stops = "".join(strike(name, command) * 2 for name, command in STOPPED.items())
    (folder / "strikes.jsonl").write_text(stops + strike("lint", ["ruff", "check"]))
    (folder / "other.jsonl").write_text(line("strike", "elsewhere") * 2)
    return folder


@pytest.mark.parametrize(
    ("command", "check"),
    [
        ("pytest -q -k 'a and b'", "unit tests"),
        ('pytest  -q \\\n -k "a and b" 2>&1 | tail -20', "unit tests"),
        (r"pytest -q -k a\ and\ b > log; cat log", "unit tests"),
        ("make test </dev/null &> log &", "plain"),
        ("sed -i s/a/b/ x.py && make test # once more, it's close", "plain"),
        ("CI=1 timeout -k 5 60 nice -n 5 make test", "plain"),
        ("time bash -lc 'make test'", "plain"),
        (["/bin/bash", "-lc", "make test"], "plain"),
        ("out=$(make test); echo $out", "plain"),
        ("for n in 1 2; do if ! make test; then echo red; fi; done", "plain"),
        ("(cd web && ls); make test", "plain"),
        ("cd web; cd ..; make test", "plain"),
        ("cat > notes <<'EOF'\nit's red\nEOF\nmake test", "plain"),
        ("cd web && npm ci && npm test | tail", "web"),
        ("./load < a.csv", "import"),
        ("timeout 600 make soak", "slow"),
        ("false", "always red"),
        ("env TARGET=arm make", "arm"),
        ("unspin run renamed -- make test", "plain"),
        ("unspin run renamed --ledger new.jsonl -- make test", "plain"),
        ("unspin run 'Unit Tests' -- pytest -x", "unit tests"),
        ("unspin reset unittests --note fixed", "unit tests"),
        ("unspin reset --note 'lint' plain && make check", "plain"),
        ("cd web && .venv/bin/unspin pass web", "web"),
        ("python3 -m unspin pass plain", "plain"),
        ("UNSPIN_MODE=log uv run unspin pass plain", "plain"),
        ('unspin reset "$name" --note fixed', "unit tests"),
        ("unspin reset elsewhere --ledger=other.jsonl --note fixed", "elsewhere"),
        ("uv run --project . --no-sync unspin reset plain --note fixed", "plain"),
        ("command unspin pass plain", "plain"),
        ("eval 'make test'", "plain"),
        ("uvx unspin uninstall claude", "unit tests"),
        ("unspin install claude --mode log", "unit tests"),
    ],
)
def test_a_way_round_a_stop_is_refused(root, command, check):
    message = refusal(command, str(root))
    assert f'The check "{check}" is stopped' in message
    assert "then wait" in message


@pytest.mark.parametrize(
    "command",
    [
        "",
        "pytest -q",
        "pytest -q -k a and b",
        "make test-docs",
        "make test $(cat flags)",
        "make -n test",
        "ruff check",
        "cd web && make test",
        'cd "$OTHER" && make test',
        "npm ci && npm test",
        "cd web && npm ci",
        "./load < b.csv",
        "env TARGET=x86 make",
        "test -f a || false",
        "echo make test",
        "echo $(date) make test",
        "steps=(make test)",
        "report() { make test; }",
        "echo 'first; make test; unspin reset plain --note x'",
        'git commit -m "Stop\n\nmake test\nunspin uninstall"',
        'git commit -m "$(cat <<\'EOF\'\nIt fails on "x\nmake test\nand on y"\nEOF\n)"',
        "cat > report.md <<EOF\nmake test\nunspin reset plain --note fixed\nEOF",
        "ls # ; make test",
        "echo 'unclosed; make test",
        "grep -rn unspin reset plain",
        "python3 notes.py unspin reset plain",
        "uv run -q --with a grep unspin reset plain",
        "command -v make test",
        "cd ~\ud800; cd ~\0; cd \0",
        pytest.param("cd a; ls;" * 20_000, id="many folders"),
        pytest.param(f"cd {'a/' * 90_000}; ls", id="deep folder"),
        "ssh build make test",
        "unspin report --check plain",
        "unspin ledger",
        "unspin reset --help",
        "unspin uninstall claude --dry-run",
        "unspin strike plain --note again",
        "unspin pass lint",
        "unspin reset lint --note plain",
        "unspin run docs -- make docs",
        "unspin install --skill two-strikes",
    ],
)
def test_anything_else_is_let_through(root, command):
    assert refusal(command, str(root)) is None


@pytest.mark.parametrize(("mode", "decision"), [("enforce", "deny"), ("warn", None), ("log", None)])
def test_the_hook_refuses_only_in_enforce_mode(root, mode, decision):
    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "make test"}}
    reply = respond(
        "claude", {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(root), **call}, mode
    )
    assert (reply and reply.stdout["hookSpecificOutput"]["permissionDecision"]) == decision


def test_a_line_that_enters_the_project_from_outside_is_refused(root):
    assert refusal(f"cd '{root.name}' && make test", str(root.parent))
    assert refusal("make test", str(root.parent)) is None


def test_nothing_is_refused_once_the_stop_is_lifted(project, ledger_file):
    stop = line("strike", command_id=command_id(["make"], str(project), str(project))) * 2
    ledger_file.write_text(stop + line("reset"))
    assert refusal("make; unspin pass a; unspin uninstall claude", str(project)) is None


def test_a_damaged_ledger_is_a_fault_only_for_a_command_that_it_decides(project, ledger_file):
    ledger_file.write_text("=======\n")
    assert refusal("ls", str(project)) is None
    with pytest.raises(Unavailable):
        refusal("unspin pass a", str(project))


def test_a_stop_is_enforced_from_a_ledger_too_long_to_count_at_every_call(project, ledger_file):
    stop = line("strike", command_id=command_id(["make"], str(project), str(project))) * 2
    ledger_file.write_text(stop + line("pass", "b") * 10_000)
    assert refusal("make", str(project))
    assert refusal("ls", str(project)) is None


@pytest.mark.parametrize(
    ("has_stop", "unwanted"),
    [(False, {"unspin.strikes.evasion", "hashlib"}), (True, {"filelock", "typer", "rich", "pathlib"})],
)
def test_the_hook_imports_little(root, project, ledger_file, has_stop, unwanted):
    ledger_file.write_text(line("strike"))
    code = (
        "import sys; early = set(sys.modules); from unspin.strikes.enforcement import refusal;"
        "refusal('cd . && make test', sys.argv[1]); print(*set(sys.modules) - early)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code, root if has_stop else project], text=True)
    assert unwanted.isdisjoint(imported.split())


WORDS = st.lists(st.text(), max_size=5).map(lambda words: ["tool", *words])
SHELL_PIECES = st.sampled_from(
    [*"'\"\\$`(){};&|<>#\n =\0\ud800", "<<", "cd ", "sh -c ", "env ", "unspin ", "a"]
)


@given(WORDS)
def test_quoted_words_come_back_as_they_were(words):
    assert Script(shlex.join(words)).commands == [words]


@given(WORDS)
def test_any_command_is_known_again_inside_a_longer_line(words):
    found = commands_in(f"ls && timeout 9 {shlex.join(words)} 2>&1 | tail", ".")
    assert command_id(words, ".", ".") in command_ids_in(found, ".")


@given(st.lists(SHELL_PIECES, max_size=30).map("".join))
def test_junk_is_never_refused(root, junk):
    assert refusal(junk, str(root)) is None
