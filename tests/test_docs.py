"""Every command in the docs is run, and all that they name exists. `tests/docs.py` has the convention."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from typer.main import get_command

from tests.docs import PAGES, README, ROOT, blocks_of, copy_examples, name_of, prose_of
from unspin.cli.app import build_app
from unspin.hosts.table import HOSTS

SHOWN = ("text", "toml", "json", "yaml")
TYPED = re.compile(r"^ *(?:\$|unspin) .*", re.MULTILINE)
PLACEHOLDER = re.compile(r"[A-Z]+|…")

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@pytest.fixture
def path_without_hosts(tmp_path):
    """A PATH with unspin on it. Each host fails, so that no example can start the developer's own agent."""
    (folder := tmp_path / "hosts").mkdir()
    for host in HOSTS:
        (folder / host).write_text(f"#!/bin/sh\necho 'This block needs host={host}.' >&2\nexit 127\n")
        (folder / host).chmod(0o755)
    return os.pathsep.join([str(folder), os.path.dirname(sys.executable), os.environ["PATH"]])


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(block.runs_anywhere for block in blocks_of(page))], ids=name_of
)
def test_the_examples_run(page, project, path_without_hosts):
    copy_examples(project)
    for block in blocks_of(page):
        if block.title:
            block.write_into(project)
        elif block.runs_anywhere:
            is_python = block.language == "python"
            done = subprocess.run(
                [sys.executable, "-c", block.body] if is_python else ["bash", "-c", block.script],
                cwd=project,
                env={**os.environ, "PATH": path_without_hosts},
                input="",
                capture_output=True,
                text=True,
                timeout=300,
            )
            assert done.returncode == 0, f"{block.body}\n{done.stdout}\n{done.stderr}"


def is_run_or_holds_no_command(block, blocks):
    if block.title and block.language in ("sh", "python"):
        name = os.path.basename(block.title).removesuffix(".py")
        return any(name in other.body for other in blocks if other != block)
    if block.host or block.is_in_clone:
        return block.language == "sh" and block.host in (None, *HOSTS)
    is_only_shown = block.language in SHOWN and not block.attributes and not TYPED.search(block.body)
    return bool(block.title) or block.runs_anywhere or is_only_shown


@each_page
def test_no_block_holds_a_command_that_nothing_runs(page):
    blocks = blocks_of(page)
    assert [block for block in blocks if not is_run_or_holds_no_command(block, blocks)] == []
    # A block that is indented, or fenced in another way, would escape every test.
    assert re.findall(r"^(?: *```| *~~~| {4,}(?:\$|unspin) ).*", prose_of(page), re.MULTILINE) == []


def unknown_words(line, command):
    """The sub-commands and flags in unspin's arguments that it does not have."""
    for word in shlex.split(line, comments=True):
        word = word.strip("[]")
        if word in ("--", "|", "\\|", ">", "&&"):
            return
        if re.match(r"--?[a-z]", word):
            flags = [flag for option in command.params for flag in option.opts]
            if word.partition("=")[0] not in (*flags, "--help"):
                yield word
        elif hasattr(command, "commands") and not PLACEHOLDER.fullmatch(word):
            if word not in command.commands:
                yield word
                return
            command = command.commands[word]


@each_page
def test_the_commands_and_flags_in_inline_code_exist(page):
    app = get_command(build_app())
    lines = re.findall(r"`unspin ([^`]+)`", page.read_text(encoding="utf-8"))
    assert [(line, word) for line in lines for word in unknown_words(line, app)] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert [name_of(page) for page in PAGES[1:] if f"({name_of(page)})" not in prose_of(README)] == []


def test_the_readme_and_the_guide_give_the_same_recipe_for_a_night():
    pages = (README, ROOT / "docs/first-night.md")
    readme, guide = ([block for block in blocks_of(page) if "supervise" in block.body] for page in pages)
    assert (len(readme), readme) == (1, guide)


def test_the_guide_names_every_input_and_output_of_the_action():
    action = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
    guide = prose_of(ROOT / "docs/team.md")
    assert [name for name in (*action["inputs"], *action["outputs"]) if f"`{name}`" not in guide] == []
