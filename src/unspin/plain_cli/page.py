"""Writing the page of `report --html`."""

from __future__ import annotations

from unspin.errors import BadInput
from unspin.plain_cli.finding import Found, policy_of_replays
from unspin.reports.nights import Night, Nights
from unspin.support.files import write_atomically


def write_page(path: str, found: list[Found], name: str | None) -> None:
    """That of the stored night, or else of the transcripts. `name` is what they were found by."""
    try:
        import jinja2  # noqa: F401 - the page imports it only when it is written

        from unspin.scan.page import check_page_path, page_of_transcripts  # slow to import
        from unspin.scan.page_live import page_of_night
    except ImportError:
        raise BadInput("--html takes the whole unspin package, not the plugin alone") from None
    check_page_path(path)
    if name and all(each.is_replayed for each in found):
        write_atomically(path, page_of_transcripts(name, policy_of_replays()))
    elif found and (night := found[0].night or _session_of(found[0])):
        write_atomically(path, page_of_night(night))
    else:
        raise BadInput("--html shows a night or an agent's session, and there is none to show")


def _session_of(found: Found) -> Night | None:
    nights = Nights()
    run = nights.runs.get(found.facts.get("run", ""))
    return run and nights.read_session(run)
