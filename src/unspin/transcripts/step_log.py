"""unspin's own format: one event a line."""

from __future__ import annotations

from typing import Any

from unspin.engine.events import AutoPrompt, Restart, Step, TurnEnd
from unspin.support.content_blocks import text_of
from unspin.transcripts.reader import LoggedRun, Reader
from unspin.transcripts.values import check_nesting, flag, seconds_of, whole_number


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
        time = seconds_of(line.get("time"))
        if line.get("tool") is not None:
            self.found.append((self.run, _step(line, time)))
        elif line.get("said") is not None:
            self.found.append((self.run, _turn_end(line, time)))
        elif flag(line.get("restarted")):
            self.found.append((self.run, Restart(time)))
        elif line.get("user") is not None and flag(line.get("auto")):
            self.found.append((self.run, AutoPrompt(text_of(line["user"]), time)))
        elif line.get("user") is not None:
            self.add_person(text_of(line["user"]), time)
        elif flag(line.get("compacted")):
            self.add_compaction(time)
        elif "output" in line:
            raise KeyError("tool")


def _step(line: dict[str, Any], time: float | None) -> Step:
    tool, arguments, batch = line["tool"], line.get("input"), line.get("batch")
    if not isinstance(tool, str):
        raise ValueError("'tool' must be a text")
    check_nesting(arguments)
    return Step(
        tool,
        {} if arguments is None else arguments,
        text_of(line.get("output")),
        whole_number(line.get("exit_code")),
        flag(line.get("error")),
        time,
        whole_number(line.get("tokens")),
        batch if batch is None or isinstance(batch, str | int) else str(batch),
    )


def _turn_end(line: dict[str, Any], time: float | None) -> TurnEnd:
    return TurnEnd(
        text_of(line["said"]),
        time,
        cost=_amount(line, "cost"),
        tokens=whole_number(line.get("tokens")),
        seconds=_amount(line, "seconds"),
        error=bool(flag(line.get("error"))),
        unlisted="calls" in line,
        calls=whole_number(line.get("calls")),
    )


def _amount(line: dict[str, Any], key: str) -> float | None:
    value = line.get(key)
    if value is not None and (type(value) not in (int, float) or not 0 <= value < 1e12):
        raise ValueError(f"{key!r} must be a number from 0 up")
    return value


def _with_plain_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}
