import csv
import gzip
import json
import random

import pytest

from tests.transcripts import writers
from tests.transcripts.writers import FORMAT_OF, HEALTHY, STUCK, TASK, TOKENS
from unspin.engine.events import PersonMessage
from unspin.engine.policy import Policy
from unspin.scan.formats import FORMATS
from unspin.scan.one_file import replay_file
from unspin.scan.results import Request
from unspin.transcripts.skips import Unreadable

every_writer = pytest.mark.parametrize("write", FORMAT_OF, ids=lambda write: write.__name__)


def judged(path, **options):
    return replay_file(str(path), Request(Policy(), **options))


def test_every_format_has_a_sample():
    assert set(FORMAT_OF.values()) == set(FORMATS) - {"claude-code-json", "text"}  # These list no call.


@every_writer
def test_a_format_is_told_by_content_and_gives_each_call_with_its_result(read, write):
    got = read(write(HEALTHY))
    assert got.format == FORMAT_OF[write]
    assert got.skips.count == 0
    for step, (command, output, _) in zip(got.steps, HEALTHY, strict=True):
        assert command in str(step.input)
        assert output in step.output


@every_writer
def test_only_the_task_is_the_persons(read, write):
    said = [event.text for event in read(write(HEALTHY)).events if isinstance(event, PersonMessage)]
    assert said == {writers.swe_agent: [], writers.opencode_run: [], writers.codex_exec: [""]}.get(
        write, [TASK]
    )


@every_writer
def test_the_same_story_gets_the_same_verdicts_in_every_format(tmp_path, write):
    def verdicts(content):
        (tmp_path / "run").write_text(content)
        (run,) = judged(tmp_path / "run").runs
        return run.failed_steps, run.warnings, run.blocks, run.halts[0].step if run.halts else None

    assert verdicts(write(STUCK))[-1] is not None
    assert verdicts(write(STUCK)) == verdicts(writers.step_log(STUCK))
    assert verdicts(write(HEALTHY)) == (1, [], [], None)


@pytest.mark.parametrize(
    "name",
    [
        "step_log",
        "claude_code",
        "claude_stream",
        "codex",
        "gemini",
        "opencode_dump",
        "opencode_run",
        "pi",
        "atif",
    ],
)
def test_a_replys_tokens_count_once_and_include_cached_input(read, name):
    assert [step.tokens for step in read(getattr(writers, name)(HEALTHY)).steps] == [TOKENS] * 3


@every_writer
@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: gzip.compress(text.encode()), id="gzip"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="bom-crlf"),
        pytest.param(lambda text: text.encode("utf-16"), id="utf-16"),
        pytest.param(lambda text: "\n" + text.replace("\n", " \n\n").rstrip(), id="blank-lines"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, write, save):
    got = read(save(write(HEALTHY)))
    assert (got.events, got.skips.count) == (read(write(HEALTHY)).events, 0)


def test_a_named_format_overrides_the_content(read):
    log = writers.mini_swe_agent_1(HEALTHY)
    assert read(log, "openai-messages").format == "openai-messages"
    with pytest.raises(Unreadable, match="not a transcript in the format codex"):
        read(log, "codex")


JUNK = [None, True, -1, 1e400, 10**30, "", "\ud800", [], [[]], [None], {}, {"type": None}, {"text": 3}]


def damaged(value, chance):
    if chance.random() < 0.02:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {key: damaged(item, chance) for key, item in value.items() if chance.random() > 0.01}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


def damaged_text(text, chance):
    if text.startswith(("{\n", "[\n")):
        return json.dumps(damaged(json.loads(text), chance))
    return "\n".join(
        json.dumps(damaged(json.loads(line), chance)) if line[0] == "{" else line[: chance.randrange(4000)]
        for line in text.splitlines()
    )


@every_writer
def test_damaged_records_never_crash_a_scan_nor_invent_steps(tmp_path, write):
    chance, text, readable = random.Random(7), write(STUCK[:7]), 0
    for _ in range(25):
        (tmp_path / "run").write_text(damaged_text(text, chance))
        try:
            runs = judged(tmp_path / "run", timeline=True, page_steps=True).runs
        except Unreadable:
            continue
        readable += 1
        assert sum(run.spent.steps for run in runs) <= 7
    assert readable > 12


@pytest.mark.parametrize("folder", ["native", "hosts/transcripts"])
def test_real_logs_give_their_expected_counts(shared, folder):
    rows = list(csv.DictReader((shared / folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        result = judged(shared / folder / row["file"], timeline=True)
        got = {
            "file": row["file"],
            "format": result.runs[0].format,
            "steps": str(sum(run.spent.steps for run in result.runs)),
            "failed_steps": str(sum(run.failed_steps for run in result.runs)),
            "first_tool": next(iter(result.runs[0].timeline))["tool"],
        }
        assert {name: got[name] for name in row} == row
        assert not result.skips
