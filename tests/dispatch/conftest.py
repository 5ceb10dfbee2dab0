import json
import os
import sys
from typing import NamedTuple

import pytest


class Dispatched(NamedTuple):
    code: int
    told: str
    result: dict

    @property
    def states(self):
        return {job["name"]: job["state"] for job in self.result["jobs"]}


@pytest.fixture
def dispatch(unspin, project, monkeypatch):
    """Runs `unspin dispatch --json`. Texts are parts of a new plan, or flags. Jobs can call unspin."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)

    def run(*parts):
        if tables := [part for part in parts if part.startswith("[")]:
            (project / "plan.toml").write_text("backoff = 0\n" + "\n".join(tables))
        done = unspin("dispatch", "plan.toml", "--json", *(part for part in parts if part not in tables))
        return Dispatched(done.returncode, done.stderr, json.loads(done.stdout or "{}"))

    return run
