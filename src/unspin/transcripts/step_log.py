"""unspin's own format: one event a line."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from unspin.engine.events import Restart, Step, TurnEnd
from unspin.engine.secrets import excerpt
from unspin.engine.text import one_line
from unspin.support.content_blocks import text_of
from unspin.transcripts.reader import LoggedRun, Reader
from unspin.transcripts.values import amount, check_nesting, flag, seconds_of, whole_number

_OPTIONAL: dict[str, tuple[Callable[[Any], object], str]] = {
    "time": (seconds_of, "a time like 2026-12-01T09:30:00Z or in seconds since the epoch"),
    **dict.fromkeys(("exit_code", "tokens", "calls"), (whole_number, "a whole number")),
    **dict.fromkeys(("cost", "seconds"), (amount, "a number from 0 up")),
    **dict.fromkeys(("error", "auto", "restarted", "compacted"), (flag, "true or false")),
}


class StepLog(Reader):
    name = "step-log"

    @staticmethod
    def recognises(record: Any) -> bool:
        if not isinstance(record, dict):
            return False
        line = _with_plain_keys(record)
        if isinstance(line.get("tool"), str):
            return "input" in line or "output" in line or "run" in line
        return isinstance(line.get("said"), str) or (
            line.keys() <= {"run", "user", "auto", "time", "compacted", "restarted"}
            and (isinstance(line.get("user"), str) or True in (line.get("compacted"), line.get("restarted")))
        )

    def read(self, record: Any) -> None:
        line = record if "tool" in record and "output" in record else _with_plain_keys(record)
        name = line.get("run")
        name = self.stem if name is None or name == "" else str(name)
        if name != self.run.name:
            self.run = LoggedRun(name)
        time = self._value(line, "time")
        if line.get("tool") is not None:
            self.found.append((self.run, self._step(line, time)))
        elif line.get("said") is not None:
            self.found.append((self.run, self._turn_end(line, time)))
        elif self._value(line, "restarted"):
            self.found.append((self.run, Restart(time)))
        elif line.get("user") is not None and self._value(line, "auto"):
            self.add_program(text_of(line["user"]), time)
        elif line.get("user") is not None:
            self.add_person(text_of(line["user"]), time)
        elif self._value(line, "compacted"):
            self.add_compaction(time)
        elif "output" in line:
            raise KeyError("tool")

    def _step(self, line: dict[str, Any], time: float | None) -> Step:
        tool, arguments, batch = line["tool"], line.get("input"), line.get("batch")
        if not isinstance(tool, str):
            raise ValueError("'tool' must be a text")
        check_nesting(arguments)
        return Step(
            tool,
            {} if arguments is None else arguments,
            text_of(line.get("output")),
            self._value(line, "exit_code"),
            self._value(line, "error"),
            time,
            self._value(line, "tokens"),
            batch if batch is None or isinstance(batch, str | int) else str(batch),
        )

    def _turn_end(self, line: dict[str, Any], time: float | None) -> TurnEnd:
        return TurnEnd(
            text_of(line["said"]),
            time,
            cost=self._value(line, "cost"),
            tokens=self._value(line, "tokens"),
            seconds=self._value(line, "seconds"),
            error=bool(self._value(line, "error")),
            unlisted="calls" in line,
            calls=self._value(line, "calls"),
        )

    def _value(self, line: dict[str, Any], key: str) -> Any:
        """An optional value. One that cannot be read is named, and the line counts without it."""
        given = line.get(key)
        if given is None or given == "":
            return None
        read, wanted = _OPTIONAL[key]
        value = read(given)
        if value is None:
            self._skips.value(self.line, key, f"{one_line(excerpt(repr(given), 300), 60)} is not {wanted}")
        return value


def _with_plain_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}
