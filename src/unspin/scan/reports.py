"""The reports of replayed runs, and the names by which `unspin report` and `unspin allow` find them."""

from __future__ import annotations

import os
import shlex

from unspin.engine.policy import Policy
from unspin.engine.report.report import HALTED, REVIEW_RULE, WITHHELD, Report, id_of
from unspin.engine.secrets import excerpt
from unspin.engine.sessions.record import total
from unspin.errors import BadInput
from unspin.hosts.table import HOSTS, Host
from unspin.reports.halts import resume_command
from unspin.reports.nights import Night
from unspin.scan.chains import with_chains
from unspin.scan.formats import FORMATS
from unspin.scan.inputs import find_inputs
from unspin.scan.one_file import scan_file
from unspin.scan.results import Request, RunResult
from unspin.scan.scanner import Scanner
from unspin.scan.summary import counts_of
from unspin.support.units import dollars, local_time

_ID_IN_FILE_NAME = 8  # Gemini CLI names a file after only the start of its session's id.


def find_runs(handle: str, policy: Policy, *, page_steps: bool = False) -> list[RunResult]:
    """The runs in a file or folder, the one that `PATH#RUN` names, or those in the history with this id."""
    request = Request(policy, page_steps=page_steps, warning_report=True, whole_loops=True)
    path, name = (handle, "") if os.path.exists(handle) else _path_and_run(handle)
    if not path:
        return _in_history(handle, request)
    complaints: list[str] = []
    scanner = Scanner([path], request, complaints.append)
    found = list(scanner.runs(None, None, lambda _: None))
    runs = [run for run in found if name in ("", run.run)] or [
        run for run in found if name in dict(run.members)
    ]
    if scanner.bad_input and os.path.isfile(path):
        raise BadInput(complaints[0])
    return runs


def reports_of(runs: list[RunResult]) -> list[tuple[str, Report | None, Night]]:
    """Each report of a halt, bad ending or warning in these runs, with its run's name and night.

    A loop that has no report is listed once, with None. A night holds the first report of its run.
    """
    found: list[tuple[str, Report | None, Night]] = []
    for run in runs:
        given = [*(halt.report for halt in run.halts), run.ending_report, run.warning_report]
        reports: list[Report | None] = [placed(report, run) for report in given if report]
        night = night_of(run, reports[0] if reports else None)
        found += [(run.run, report, night) for report in reports or [None] * bool(run.outcome)]
    return found


def night_of(run: RunResult, report: Report | None) -> Night:
    length = run.halts[0].records if run.halts else len(run.journal)
    records = run.journal[:length]
    return Night(
        handle_of(run) or excerpt(run.run, 300),
        excerpt(run.project or "", 500),
        next((each.name for each in HOSTS.values() if FORMATS[run.format] in each.readers), ""),
        run.outcome,
        records,
        sum(not each.continued for each in records),
        total(each.seconds for each in records),
        None if run.unpriced else total(each.cost for each in records),
        report,
        _resume_of(run),
        later=run.journal[length:],
    )


def _resume_of(run: RunResult) -> str:
    last_session = run.parent or (run.members[-1][0] if run.members else run.run)
    return excerpt(resume_command(_host_of(run), last_session), 500)


def handle_of(run: RunResult) -> str:
    """What `find_runs` takes for this run, quoted for a shell. Empty if nothing finds it again."""
    files = {run.file, *(file for _, file in run.members)}
    # Another replay would have no reviewer.
    if run.is_given_as_chain or (run.report and run.report.rule == REVIEW_RULE):
        return ""
    if _host_of(run):
        handle = run.run
    elif not all(map(os.path.isfile, files)):
        return ""
    elif len(files) > 1:
        handle = f"{os.path.commonpath(list(map(os.path.abspath, files)))}#{run.run}"
    else:
        is_named = run.run in os.path.basename(run.file)
        handle = run.file if is_named else f"{run.file}#{run.run}"
    return shlex.quote(handle) if excerpt(handle, 1000) == handle else ""


def placed(report: Report, run: RunResult) -> Report:
    """The report with where and when its run was, and what that spent."""
    host, spent, handle = _host_of(run), run.spent, handle_of(run)
    sessions = spent.sessions if spent.sessions > 1 else 0
    figures = counts_of(session=sessions, step=spent.steps, token=spent.tokens or 0)
    if spent.dollars and not run.unpriced:
        figures.append("about " * run.cost_is_estimate + dollars(spent.dollars))
    return report._replace(
        heading=WITHHELD if report.heading == HALTED else report.heading,
        finding=report.finding if handle or report.rule == REVIEW_RULE else "",
        halt=id_of(report) if len(run.halts) + bool(run.ending_report) > 1 else "",
        project=excerpt(run.project or "", 500),
        host=host.title if host else run.format,
        when=local_time(run.ended) if run.ended else "",
        run=handle or shlex.quote(excerpt(run.run, 300)),
        spent=", ".join(figures),
        resume=_resume_of(run),
    )


def _path_and_run(handle: str) -> tuple[str, str]:
    """Split `PATH#RUN` where the path exists, since both parts may hold a `#`."""
    splits = ((handle[:at], handle[at + 1 :]) for at, character in enumerate(handle) if character == "#")
    return next((split for split in splits if os.path.exists(split[0])), ("", ""))


def _host_of(run: RunResult) -> Host | None:
    """The host in whose history the run lies."""
    path = os.path.abspath(run.file)
    for host in HOSTS.values():
        if path.startswith(tuple(os.path.join(folder(), "") for folder in host.history)):
            return host
    return None


def may_hold(path: str, session: str) -> bool:
    """Whether this file of a host's history is worth reading for a session, or for the start of its id."""
    return session[:_ID_IN_FILE_NAME] in path or path.endswith(".db")


def _in_history(prefix: str, request: Request) -> list[RunResult]:
    files = find_inputs([])
    likely = (item for item in files if may_hold(item.path, prefix))
    found = [
        run for item in likely for run in scan_file(item.path, request).runs if run.run.startswith(prefix)
    ]
    found = [run for run in found if not run.parent] or found  # A sub-agent's id starts with its parent's.
    if len(found) != 1 or not found[0].recording:
        return found
    # It may be the first session of a chain, which goes by its id.
    first, started = found[0], found[0].recording.started or 0
    later = (item for item in files if item.changed is None or item.changed >= started)
    runs = (
        run for item in later for run in scan_file(item.path, request).runs if run.project == first.project
    )
    chains = with_chains(runs, request)
    return [run for run in chains if (first.run, first.file) in run.members] or found
