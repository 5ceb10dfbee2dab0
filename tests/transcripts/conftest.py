from types import SimpleNamespace

import pytest

from unspin.engine.events import Step
from unspin.scan.formats import Transcript


@pytest.fixture
def read(tmp_path):
    """Saves the content under a name that tells nothing, and reads it."""

    def read(content, format_name=None):
        path = tmp_path / "saved"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        transcript = Transcript(str(path), format_name)
        found = list(transcript.events())
        return SimpleNamespace(
            format=transcript.format,
            skips=transcript.skips,
            events=[event for _, event in found],
            steps=[event for _, event in found if isinstance(event, Step)],
            runs={run.name: run for run, _ in found},
            owners=[run.name for run, event in found if isinstance(event, Step)],
        )

    return read
