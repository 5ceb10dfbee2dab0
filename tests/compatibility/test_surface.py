"""`samples/surface*.txt` list what a program may rely on. Each release adds a file, and changes none."""

import inspect
from pathlib import Path

from typer.main import get_command

import unspin
from unspin.cli.app import build_app
from unspin.errors import Exit

SAMPLES = (Path(__file__).parent / "samples").glob("surface*.txt")
PROMISED = {line for sample in SAMPLES for line in sample.read_text().splitlines()}


def parameters(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{place}: "
        yield f"{name}({position}{parameter.name}{'' if parameter.default is parameter.empty else '=...'})"


def python_names():
    for name in unspin.__all__:
        public = getattr(unspin, name)
        yield from parameters(name, public)
        if inspect.isclass(public):
            for member in {*vars(public), *inspect.get_annotations(public)}:
                if not member.startswith("_"):
                    value = getattr(public, member, None)
                    is_method = inspect.isfunction(value) or inspect.ismethod(value)
                    yield from parameters(f"{name}.{member}", value) if is_method else [f"{name}.{member}"]


def commands(name, command):
    yield name
    for parameter in command.params:
        yield from (f"{name} {flag}" for flag in parameter.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", inner)


def offered():
    exit_codes = (f"exit {code.value}: {code.name}" for code in Exit)
    return {*python_names(), *commands("unspin", get_command(build_app())), *exit_codes}


def test_all_that_was_promised_is_still_offered():
    assert PROMISED - offered() == set()


def test_nothing_becomes_public_by_accident():
    assert offered() - PROMISED == set()
