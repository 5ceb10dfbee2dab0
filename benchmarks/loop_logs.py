"""How often a loop's own logs, scanned without flags, are judged like the step log made from them.

    python benchmarks/loop_logs.py DATA SHARED [-v]

DATA is what `SHARED/field/build.py` wrote. Its layouts say which files each chain of the step log came from.
"""

import argparse
import csv
import importlib
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

TARGET = 0.9


def scanned(path):
    command = [sys.executable, "-m", "unspin", "scan", "--json", str(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{path.name}: the scan exited {done.returncode}", file=sys.stderr)
    return [run for run in map(json.loads, done.stdout.splitlines()) if not run["parent"]]


def files_of_chains(build, layout, folder):
    """The files of each chain. The layouts return no paths, so each session notes the log it was made of."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    files.sort(key=lambda path: path.as_posix().replace("/.", "/"))
    texts, read_text = {}, Path.read_text

    def noted_text(path, **options):
        texts.pop(path, None)
        return texts.setdefault(path, read_text(path, **options))

    def noting(read_session):
        def read(log, *arguments):
            session = read_session(log, *arguments)
            holders = (path for path in reversed(texts) if log in texts[path])
            session.file = str(next(holders, next(reversed(texts))))
            return session

        return read

    readers = ("claude_session", "codex_session", "any_session", "text_ending")
    with (
        mock.patch.object(Path, "read_text", noted_text),
        mock.patch.multiple(build, **{name: noting(getattr(build, name)) for name in readers}),
    ):
        chains = build.LAYOUTS[layout](files)
    return [{getattr(each, "file", None) or each.ending.file for each in chain} for chain in chains]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("shared", type=Path, metavar="SHARED")
    parser.add_argument("-v", action="store_true", help="list the chains that differ")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.shared / "field"))
    build, data = importlib.import_module("build"), arguments.data.resolve()
    expected = {run["run"]: run for run in scanned(data / "loops.jsonl.gz")}
    with open(arguments.shared / "field/sources.tsv", encoding="utf-8") as rows:
        sources = [row for row in csv.DictReader(rows, delimiter="\t") if row["set"] == "loops"]
    same_halt = same_sessions = 0
    for source in sources:
        folder = data / "loops-native" / build.folder_name(source)
        if not folder.is_dir():
            continue
        runs = scanned(folder)
        for number, files in enumerate(files_of_chains(build, source["layout"], folder), 1):
            if not (chain := expected.get(f"{folder.name}#{number}")):
                continue
            found = [run for run in runs if files & {each["file"] for each in run["chain"] or [run]}]
            halts = [run["halt_session"] for run in found if run["halt_session"]]
            sessions = [run["sessions"] for run in found]
            is_halt_same = bool(found) and halts == [chain["halt_session"]] * bool(chain["halt_session"])
            same_halt += is_halt_same
            same_sessions += sessions == [chain["sessions"]]
            if arguments.v and not (is_halt_same and sessions == [chain["sessions"]]):
                print(
                    f"{chain['run']}: {chain['sessions']} sessions, halt in {chain['halt_session']}; "
                    f"from its logs {sessions[:12]}, halts in {halts}"
                )
    for what, count in ("halted at the same session", same_halt), ("with the same sessions", same_sessions):
        print(f"{count} of {len(expected)} chains {what}: {count / len(expected):.1%}")
    return same_halt < TARGET * len(expected)


if __name__ == "__main__":
    sys.exit(main())
