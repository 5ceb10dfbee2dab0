"""Reading a `.loop` file: its loops, pipelines and flows."""

from __future__ import annotations

import re
from collections import deque

from unspin.engine.secrets import masked
from unspin.engine.text import one_line
from unspin.errors import BadInput
from unspin.loops.body import read_body
from unspin.loops.extensions import TOP_FORMS, flow_extensions, take_extension
from unspin.loops.lines import Line, LineError, statements, take_block
from unspin.loops.model import DEFAULT_CYCLE, Definition, Extension, Loop, LoopAction, LoopFile, LoopRule
from unspin.loops.phrases import parse_cycle
from unspin.loops.spelling import unknown_statement
from unspin.support.files import read_text

_RIGOR_GUARD_TRIES = 8


def load_loop_file(path: str) -> LoopFile:
    return parse_loop_file(read_text(path), path)


def parse_loop_file(text: str, path: str) -> LoopFile:
    """Parse a `.loop` file's text. Raises BadInput, with the line, at the first error."""
    parser = _Parser()
    try:
        parser.read(statements(text))
    except LineError as error:
        raise BadInput(f"{path}:{masked(str(error))}") from None
    return LoopFile(path, tuple(parser.definitions), tuple(parser.extensions))


class _Parser:
    def __init__(self) -> None:
        self.definitions: list[Definition] = []
        self.extensions: list[Extension] = []
        # Top-level defaults, which hold for the definitions that come after them.
        self._cycle = DEFAULT_CYCLE
        self._rigorous = False

    def read(self, lines: deque[Line]) -> None:
        while lines:
            line = lines.popleft()
            if line.indent:
                raise line.error("this line is indented, but there is no loop or pipeline above it")
            if line.match(r'loop(?:[\s:"].*)?'):
                loop = self._loop(line, _quoted(line.text), take_block(lines, line))
                self.definitions.append(Definition("loop", (loop,)))
            elif found := line.match(r'pipeline([\s"].*)'):
                self._pipeline(line, _name(line, found[1]), take_block(lines, line))
            elif line.match(r'flow[\s"].*'):
                self.extensions += flow_extensions(line, take_block(lines, line))
                self.definitions.append(Definition("flow", ()))
            elif found := line.match(r"each cycle:(.*)"):
                self._cycle = parse_cycle(line, found[1])
            elif extension := take_extension(line, lines, TOP_FORMS):
                self.extensions.append(extension)
                if extension.name == "rigor":
                    self._rigorous = extension.value != "vibe coding"
            else:
                raise unknown_statement(line, in_body=False)

    def _pipeline(self, header: Line, name: str, lines: deque[Line]) -> None:
        stages: list[Loop] = []
        while lines:
            line = lines.popleft()
            if line.match("stages in parallel:?"):
                self.extensions.append(Extension(line.number, "parallel"))
            elif found := line.match(r'stage([\s"].*):'):
                stages.append(self._loop(line, _name(line, found[1]), take_block(lines, line), name))
            else:
                raise line.error(
                    f"cannot understand {one_line(line.text, 80)!r}; "
                    'a pipeline holds only `stage "NAME":` lines, each with its body indented beneath it'
                )
        if not stages:
            raise header.error('this pipeline is empty; indent a `stage "NAME":` beneath it')
        self.definitions.append(Definition("pipeline", tuple(stages)))

    def _loop(self, header: Line, name: str | None, body: deque[Line], pipeline: str | None = None) -> Loop:
        loop = Loop(header.number, name, self._cycle, pipeline, self._rigorous)
        self.extensions += read_body(loop, body)
        if not loop.goal:
            raise header.error(f"{one_line(loop.title)} has no goal; indent a `goal: TEXT` line beneath it")
        if loop.rigorous:
            _add_rules_of_rigor(loop)
        return loop


def _add_rules_of_rigor(loop: Loop) -> None:
    if loop.checks and not loop.rule("fail"):
        loop.rules.append(
            LoopRule(loop.line, "fail", (LoopAction("reflect"), LoopAction("plan")), implied=True)
        )
    if not loop.guards:
        stop = (LoopAction("stop_warn", "thrashing"),)
        loop.rules.append(LoopRule(loop.line, "tries", stop, _RIGOR_GUARD_TRIES, implied=True))


def _quoted(text: str) -> str | None:
    found = re.search(r'"([^"]*)"', text)
    return found[1] if found else None


def _name(line: Line, text: str) -> str:
    quoted = _quoted(text)
    name = text.removesuffix(":").strip() if quoted is None else quoted
    if not name:
        raise line.error("a name is missing here")
    return name
