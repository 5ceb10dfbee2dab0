"""`unspin setbacks`."""

from __future__ import annotations

from unspin.cli.terminal import JsonFlag, complain, say, say_json, say_table
from unspin.dispatch.overview import grouped_setbacks
from unspin.engine.text import one_line
from unspin.support.paths import working_folder


def command(as_json: JsonFlag = False) -> None:
    """List this project's halts by place and cause, the recurring ones first.

    They come from dispatches, loops, strikes and hooks alike.

    Example: unspin setbacks --json
    """
    groups, problems = grouped_setbacks(working_folder())
    for problem in problems:
        complain(f"unspin: {problem}")
    rows = [group.to_dict() for group in groups]
    if as_json:
        for row in rows:
            say_json(row)
    elif rows:
        say_table(
            ("times", "source", "place", "cause", "last", "last error"),
            (
                (
                    row["count"],
                    row["source"],
                    one_line(row["place"], 50),
                    row["cause"],
                    (row["last"] or "")[:10],
                    one_line(row["error"], 80),
                )
                for row in rows
            ),
        )
    else:
        say("No setbacks in this project.")
