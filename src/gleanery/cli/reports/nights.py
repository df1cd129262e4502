"""The table of nights, with the reasons and warnings of each."""

import re
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from gleanery.cli.terminal import Part, say, table
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.ingest.report import Night
from gleanery.model.units import count

MAX_ROWS = 30
MAX_SOURCES = 5  # URLs under one reason or warning

_STYLES = {"complete": "green", "running": "cyan", "doubtful": "red", "failed": "red"}
_NUMBERS = ("seen", "added", "changed", "gone", "rejected", "held")
# The reasons that a site's redesign gives.
_REDESIGN = re.compile(
    r"is filled in \d|saw no record|'expect' \(|no key is filled|matches (anything|nothing)|shows no total"
    r"|nothing to click|that the site counts|head count fell"
)


def show_nights(
    console: Console,
    nights: Sequence[Night],
    folder: Path,
    *,
    dated: bool = False,
    is_short: bool = False,
    in_full: bool = False,
) -> None:
    """Print a table of nights, and then the reasons and warnings of each.

    With `is_short`, a long list keeps only the nights that need attention. With `in_full`, every URL
    behind a reason or a warning is printed.
    """
    shown = nights
    if is_short and len(nights) > MAX_ROWS:
        notable = (n for n in nights if n.state != "complete" or n.reasons or n.warnings or n.held)
        shown = list(notable)[:MAX_ROWS]
    numbers = [
        name for name in _NUMBERS if name in _NUMBERS[:4] or any(getattr(night, name) for night in shown)
    ]
    titles = ["region", *(("run", "date") if dated else ()), "state", *numbers]
    rows: list[list[Part]] = [
        [
            night.region,
            *((str(night.run), night.date) if dated else ()),
            (night.state, _STYLES.get(night.state, "yellow")),
            *(f"{getattr(night, name):,}" for name in numbers),
        ]
        for night in shown
    ]
    if rows:
        table(
            console, titles, rows, right=[n for n, title in enumerate(titles) if title in (*numbers, "run")]
        )
    if more := len(nights) - len(shown):
        say(console, f"See {count(more, 'other region')} with: gleanery nights {shell_quote(folder)}")
    for night in shown:
        name = (f"{night.region}, run {night.run}: " if dated else f"{night.region}: ", "bold")
        list_command = "" if in_full else f"gleanery nights {shell_quote(folder)} {night.region}"
        for reason in night.reasons:
            say(console, name, (f"{reason}.", "red" if _STYLES.get(night.state) == "red" else "yellow"))
            _show_sources(console, night.sources.get(reason, []), list_command)
        if night.state == "doubtful":
            command = f"gleanery accept {shell_quote(folder)} {night.region} --run {night.run}"
            say(console, name, f"nothing was written. Fix its definition and redo the run, or: {command}")
        is_last = not dated or night is nights[-1]
        if is_last and night.state != "complete" and any(map(_REDESIGN.search, night.reasons)):
            command = f"gleanery mend {shell_quote(folder)} {night.region}"
            say(console, name, f"if the site was redesigned since a good night, try: {command}")
        for warning in night.warnings:
            say(console, name, f"{warning}.")
            _show_sources(console, night.sources.get(warning, []), list_command)
    if any(night.held for night in nights):
        say(console, f"Decide the held matches with: gleanery review {shell_quote(folder)}")


def _show_sources(console: Console, sources: list[str], list_command: str) -> None:
    """Print the URLs behind a finding. Given the command that lists them all, print only the first few."""
    for source in sources[:MAX_SOURCES] if list_command else sources:
        say(console, (f"  {source}", "dim"))
    if list_command and (more := len(sources) - MAX_SOURCES) > 0:
        say(console, (f"  ... and {more:,} more. List them with: {list_command}", "dim"))
