"""Adding a halt to the incident log that a project already keeps, in that log's own format."""

from __future__ import annotations

import json
import re
import time
from dataclasses import dataclass
from pathlib import Path

from unspin.engine.report.report import Report
from unspin.engine.text import one_line, unknown_name
from unspin.support.files import append_entry
from unspin.support.validation import BadValue

FIELDS = ("date", "time", "id", "job", "cause", "reason", "error", "output", "report")
_FIELD = re.compile(r"\{(\w{1,40})\}")


@dataclass(frozen=True)
class IncidentLog:
    file: str
    template: str
    """One entry. Any brace that is not around a word is plain text, so JSON needs no escaping."""

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if not isinstance(value, str) or not value.strip() or "\0" in value:
                raise BadValue(f"{key} must be a text in quotes", key)
        for name in _FIELD.findall(self.template):
            if name not in FIELDS:
                raise BadValue(f"the template has an {unknown_name('field', name, FIELDS)}", "template")

    def add(self, folder: Path, dispatch_id: str, job: str, report: Report, report_file: str) -> None:
        values = {
            "date": time.strftime("%Y-%m-%d"),
            "time": time.strftime("%H:%M:%S%z"),
            "id": dispatch_id,
            "job": job,
            "cause": report.rule,
            "reason": one_line(report.reason, 1000),
            "error": one_line(report.output or report.reason, 2000),
            "output": report.output,
            "report": report_file,
        }
        entry = _FIELD.sub(lambda found: self._escaped(values[found[1]], found.start()), self.template)
        append_entry(folder / self.file, entry if entry.endswith("\n") else entry + "\n")

    def _escaped(self, value: str, position: int) -> str:
        """The value as plain text in this kind of file, at this place in the template."""
        before = self.template[:position].rpartition("\n")[2]
        is_quoted = (before.count('"') - before.count('\\"')) % 2 == 1
        suffix = Path(self.file).suffix.lower()
        if suffix in (".csv", ".tsv"):
            # A spreadsheet would run a cell that starts like a formula.
            value = ("'" if value.lstrip()[:1] in tuple("=+-@") else "") + value.replace('"', '""')
            return value if is_quoted or not re.search(r'[",;\t\n]', value) else f'"{value}"'
        if suffix in (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml"):
            literal = json.dumps(value, ensure_ascii=False)
            return literal[1:-1] if is_quoted else literal
        if before.lstrip().startswith("|"):
            return " ".join(value.split()).replace("|", "\\|")
        return value
