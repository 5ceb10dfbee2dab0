import errno
import os
import random
import subprocess
import sys
import time

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from tests.strikes.samples import counts, entries, line
from unspin.errors import Unavailable
from unspin.strikes.counting import StrikeCounts
from unspin.strikes.entries import MAX_LEDGER_BYTES, MAX_LINES, parse_entries
from unspin.strikes.ledger import Ledger

CLEAN = line("strike") + line("pass", "b") + line("strike", "é")
WRITER = """
import sys
from unspin.strikes.ledger import Ledger
ledger = Ledger()
for number in range(int(sys.argv[2])):
    ledger.append("pass", sys.argv[1], str(number))
    print(number, flush=True)
"""


def start_writer(name, count):
    return subprocess.Popen([sys.executable, "-c", WRITER, name, str(count)], stdout=subprocess.PIPE)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n\t\n"),
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.rstrip(),
        CLEAN.replace("\\u00e9", "é").replace('"note": ""', '"note": "one\u2028line"'),
        CLEAN.replace('"kind": "strike"', '"Kind": "STRIKE"'),
        CLEAN.replace('"note": ""', '"note": null, "by": [1]'),
    ],
)
def test_a_ledger_as_people_save_it_counts_like_a_clean_one_and_is_only_appended_to(
    ledger, ledger_file, text
):
    ledger_file.write_bytes(text.encode())
    ledger.append("strike", "a")
    assert counts(Ledger()) == counts(ledger) == {"a": 2, "b": 0, "é": 1}
    assert ledger_file.read_bytes().startswith(text.encode())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (b'{"kind": "strike", "che', "torn"),
        (b"=======", "merge marker"),
        (b">>>>>>> theirs", "merge marker"),
        (b"[1]", "not a JSON object"),
        (b'{"kind": "strke", "check": "a"}', "did you mean 'strike'"),
        (b'{"kind": ["pass"], "check": "a"}', 'no "kind"'),
        (b'{"kind": "pass", "check": " "}', "no name"),
        (b'{"kind": "pass", "check": 7}', "no name"),
        (b'{"kind": "pass", "check": "a"}{"kind": "pass", "check": "a"}', "more text follows"),
        (b'{"kind": "pass", "check": "\xe9"}', "UTF-8"),
        pytest.param(b"\0" * 80, "torn", id="zeros"),
        pytest.param(b"[" * 200_000, "not JSON", id="deep"),
        pytest.param(b"1" * (1 << 21), "longer than", id="long"),
    ],
)
def test_a_line_that_is_no_entry_is_refused_by_its_number(ledger, ledger_file, damage, cause):
    ledger_file.write_bytes(
        data := line("strike").encode() + b"\r\n" + damage + b"\n" + line("pass").encode()
    )
    with pytest.raises(Unavailable, match=rf"strikes\.jsonl:3: .*{cause}"):
        ledger.append("strike", "a")
    assert ledger_file.read_bytes() == data


def test_what_others_do_to_a_ledger_between_two_looks_is_seen(ledger, ledger_file):
    ledger.append("strike", "a")
    ledger_file.write_text(ledger_file.read_text() + line("strike"))
    assert counts(ledger) == {"a": 2}
    ledger_file.write_text(line("pass", "b"))
    assert counts(ledger) == {"b": 0}
    ledger_file.write_text(line("pass", "b") + line("strike", "b") + "torn\n")
    with pytest.raises(Unavailable, match="jsonl:3:"):
        ledger.read()


def test_a_ledger_past_the_size_limit_is_refused(ledger, ledger_file):
    with ledger_file.open("wb") as file:
        file.truncate(MAX_LEDGER_BYTES + 1)
    with pytest.raises(Unavailable, match="64 MiB"):
        ledger.read()


def test_a_ledger_is_read_up_to_its_limit_of_lines(ledger, ledger_file):
    ledger_file.write_text("\n" * (MAX_LINES - 1) + line("strike"))
    assert counts(ledger) == {"a": 1}
    ledger_file.write_text("\n" * MAX_LINES + line("strike"))
    with pytest.raises(Unavailable, match="500,000 lines"):
        ledger.read()


def test_a_folder_or_a_device_is_not_taken_for_an_empty_ledger(tmp_path):
    for path in (str(tmp_path), os.devnull):
        with pytest.raises(Unavailable, match="ordinary file"):
            Ledger(path).read()


def test_a_writer_that_hangs_on_to_the_lock_is_not_waited_for_without_end(ledger, monkeypatch):
    monkeypatch.setattr("unspin.strikes.ledger._LOCK_SECONDS", 0.05)
    with FileLock(f"{ledger.path}.lock"), pytest.raises(Unavailable, match="another writer"):
        ledger.append("pass", "a")


def test_a_full_disk_leaves_no_torn_line(ledger, ledger_file):
    resource = pytest.importorskip("resource")
    ledger_file.write_text(CLEAN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    done = subprocess.run(
        [sys.executable, "-B", "-c", WRITER, "a", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(CLEAN) + 20, limits[1])),
        capture_output=True,
        text=True,
    )
    assert f"{os.strerror(errno.EFBIG)}. Nothing was recorded" in done.stderr
    assert ledger_file.read_text() == CLEAN


@given(
    st.lists(st.tuples(st.sampled_from(["strike", "pass", "reset"]), st.sampled_from(["ab", " A\tb", "c"])))
)
def test_the_count_is_the_run_of_strikes_at_the_end_of_a_checks_history(history):
    tally = StrikeCounts(parse_entries("".join(line(*entry) for entry in history).encode(), "ledger"))
    for check in tally:
        kinds = "".join(kind[0] for kind, name in history if (name == "c") == (check.name == "c"))
        assert len(check.strikes) == len(kinds) - len(kinds.rstrip("s"))
        assert check.stopped == kinds.endswith("ss")


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.binary(max_size=8))
def test_a_mangled_ledger_is_refused_or_read_with_no_line_skipped(start, length, junk):
    data = CLEAN.encode()[:start] + junk + CLEAN.encode()[start + length :]
    try:
        read = list(parse_entries(data, "ledger"))
    except Unavailable as error:
        assert str(error).startswith("ledger:")
    else:
        assert len(read) == sum(bool(text.strip()) for text in data.splitlines())


def test_of_eight_racing_strikes_exactly_one_is_the_first(project, ledger_file):
    command = [sys.executable, "-m", "unspin", "strike", "a"]
    racers = [subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    answers = sorted((racer.communicate()[0][:15], racer.returncode) for racer in racers)
    assert answers == [("STOP AND REPORT", 3)] * 7 + [("strike 1 of 2 r", 0)]
    assert len(entries(ledger_file)) == 8


@pytest.mark.slow
def test_sixteen_writers_of_200_entries_lose_none(ledger, ledger_file):
    for writer in [start_writer(f"writer {number}", 200) for number in range(16)]:
        writer.communicate()
        assert writer.returncode == 0
    written = sorted((entry["check"], int(entry["note"])) for entry in entries(ledger_file))
    assert written == sorted((f"writer {writer}", number) for writer in range(16) for number in range(200))


@pytest.mark.slow
def test_a_writer_killed_at_any_moment_loses_no_earlier_entry(ledger, ledger_file):
    moments, earlier = random.Random(4), b""
    for round_ in range(60):
        with start_writer(name := f"writer {round_}", 10**6) as writer:
            assert writer.stdout.readline()
            time.sleep(moments.uniform(0, 0.02))
            writer.kill()
            acknowledged = 1 + len(writer.stdout.readlines())
        assert ledger_file.read_bytes().startswith(earlier)
        assert sum(entry["check"] == name for entry in entries(ledger_file)) >= acknowledged
        earlier = ledger_file.read_bytes()
