"""`unspin scan`."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Callable, Iterable
from typing import Annotated

import typer
from typer import Option

from unspin.cli.terminal import JsonFlag, ReviewOption, complain, console, flag
from unspin.errors import BadInput, Exit
from unspin.review.reviewer import Reviewer
from unspin.scan.formats import FORMATS, format_named
from unspin.scan.json_lines import json_line
from unspin.scan.page import Page, check_page_path
from unspin.scan.results import Request
from unspin.scan.reviews import Reviews
from unspin.scan.scanner import Scanner, where_history_was_sought
from unspin.scan.selection import parse_selection
from unspin.settings import load_settings
from unspin.support.files import discard_output, write_atomically
from unspin.support.paths import working_folder


def command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Files, folders, globs or - for stdin. Default: your agents' history.",
            show_default=False,
        ),
    ] = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Only runs active since then: 12h, 7d, or a date.")
    ] = None,
    project: Annotated[
        str | None, Option(metavar="FOLDER", help="Only runs that worked in this folder or below it.")
    ] = None,
    html: Annotated[
        str | None, Option(metavar="FILE", help="Also write a page that shows every step.")
    ] = None,
    chain: Annotated[bool, flag("--chain", "The files are the sessions of one loop, in this order.")] = False,
    as_json: JsonFlag = False,
    steps: Annotated[bool, flag("--steps", "With --json: add the verdict on every step.")] = False,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="balanced or strict. Default: from your settings.")
    ] = None,
    mode: Annotated[
        str | None,
        Option("--mode", metavar="MODE", help="enforce, warn or log. Default: from your settings."),
    ] = None,
    fail_on_halt: Annotated[bool, flag("--fail-on-halt", "Exit 3 if any run would be halted.")] = False,
    review: ReviewOption = None,
    format_name: Annotated[
        str | None, Option("--format", metavar="NAME", help=f"{', '.join(FORMATS)}. Default: by content.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            min=1,
            metavar="N",
            help="Worker processes (default: one a core), and reviews at once (default: 4).",
        ),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Find where agents got stuck in your saved transcripts.

    It replays each run, and shows when unspin would have halted it.

    Example: unspin scan --since 7d --html runs.html
    """
    _check_options(paths, html, chain=chain, steps=steps, as_json=as_json)
    if review is not None and not (paths or since):
        raise BadInput("--review spends money on every unattended run, so it needs a path or --since")
    settings = load_settings(working_folder(), preset=preset, mode=mode)
    reviewer = None if review is None else Reviewer(review, settings.review_seconds).checked()
    request = Request(
        settings.policy,
        format_named(format_name) if format_name else None,
        parse_selection(since, project),
        timeline=steps,
        page_steps=html is not None,
        chain=chain,
        is_reviewed=reviewer is not None,
        folder=working_folder(),
    )
    scanner, page = Scanner(paths or [], request, complain), Page()
    if scanner.found_nothing:
        complain(where_history_was_sought())
        return
    gc.set_threshold(50_000)  # A replay makes many objects and hardly any cycles.
    with _progress(scanner.total_bytes, as_json) as on_progress:
        reviews = reviewer and Reviews(reviewer, request, jobs, on_progress)
        for run in scanner.runs(jobs, cluster, on_progress, reviews.of if reviews else iter):
            page.add(run)
            if as_json:
                _print(json_line(run), for_page=html is not None)
    # Before the summary, whose reader may leave early, as `head` does.
    if wrote := html is not None and not (scanner.bad_input and not scanner.summary.files):
        write_atomically(html or "", page.html(scanner.summary, reviews.sentence() if reviews else ""))
    _show_outcome(scanner, as_json)
    if reviews:
        complain(reviews.sentence())
    if wrote:
        complain(f"Wrote {html}")
    if scanner.bad_input:
        raise typer.Exit(Exit.BAD_INPUT)
    if fail_on_halt and scanner.summary.verdicts["halted"]:
        raise typer.Exit(Exit.HALTED)


def _check_options(
    paths: list[str] | None, html: str | None, *, chain: bool, steps: bool, as_json: bool
) -> None:
    if steps and not as_json:
        raise BadInput("--steps needs --json; to look at the steps yourself, use --html FILE")
    if chain and not paths:
        raise BadInput("--chain needs the files of one loop; in the history, scan finds chains by itself")
    if html is not None:
        check_page_path(html)


def _print(pieces: Iterable[str], *, for_page: bool) -> None:
    try:
        sys.stdout.writelines(pieces)
    except BrokenPipeError:
        if not for_page:
            raise
        discard_output(sys.stdout.fileno())  # Nobody reads on, but the page is still wanted.


def _progress(total_bytes: int, as_json: bool) -> contextlib.AbstractContextManager[Callable[..., None]]:
    # Lines of JSON would run into the bar, also by way of a pipe.
    if not sys.stderr.isatty() or (as_json and (sys.stdout.isatty() or not sys.stdout.seekable())):
        return contextlib.nullcontext(lambda *_: None)
    from unspin.scan.display import progress_bar

    return progress_bar(total_bytes, console(stderr=True))


def _show_outcome(scanner: Scanner, as_json: bool) -> None:
    sys.stdout.flush()
    if as_json and (skipped := scanner.summary.skipped_sentence()):
        complain(skipped)
    if not as_json and (scanner.summary.files or not scanner.bad_input):
        from unspin.scan.display import show_summary

        show_summary(scanner.summary, console())
