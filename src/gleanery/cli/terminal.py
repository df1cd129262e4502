"""What the terminal shows: messages, tables and progress. Text from the web is never markup."""

import contextlib
import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from rich import progress as bars
from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from gleanery.model.progress import Progress

PROGRESS_INTERVAL = 10.0  # seconds between lines of progress, where there is no terminal

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LEVELS = {
    logging.ERROR: ("error", "bold red"),
    logging.WARNING: ("warning", "yellow"),
    logging.INFO: ("note", "cyan"),
}

Part = str | tuple[str, str]  # text, or text and its style
P = TypeVar("P", bound=Progress)
Describe = Callable[[P], list[str]]  # returns a headline, and then lines of detail


def _console(*, stderr: bool) -> Console:
    console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # so that a file or a pipe gets whole lines
    return console


out, err = _console(stderr=False), _console(stderr=True)


def text(*parts: Part) -> Text:
    """Join parts into styled text, with a space in place of each control character."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((_CONTROL.sub(" ", words), style) for words, style in pairs))


def say(console: Console, *parts: Part) -> None:
    """Print the parts as one line."""
    console.print(text(*parts), soft_wrap=True)


def table(
    console: Console, titles: Sequence[str], rows: Sequence[Sequence[Part]], right: Sequence[int] = ()
) -> None:
    """Print a table without borders. `right` lists the indexes of the columns to align right."""
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for index, title in enumerate(titles):
        grid.add_column(text(title), justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(text, row))
    for line in console.render_lines(grid, pad=False):
        drawn = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        drawn.rstrip()
        console.print(drawn, soft_wrap=True)


class LogHandler(logging.Handler):
    """Prints log records to standard error, labelled "error", "warning" or "note"."""

    def emit(self, record: logging.LogRecord) -> None:
        label, style = _LEVELS.get(record.levelno, ("debug", "dim"))
        say(err, (f"{label}: ", style), record.getMessage())


@contextlib.contextmanager
def watch(describe: Describe[P]) -> Iterator[Callable[[P], None]]:
    """Yield a callback that shows progress: as a live bar on a terminal, or else as periodic lines."""
    try:
        if not logging.getLogger("gleanery").isEnabledFor(logging.INFO):
            yield lambda progress: None
        elif err.is_interactive:
            with _progress_bar(describe) as show:
                yield show
        else:
            yield _progress_lines(describe)
    except KeyboardInterrupt:
        say(err, ("Interrupted.", "bold"), " What was fetched is kept, and the same command resumes.")
        raise


@contextlib.contextmanager
def _progress_bar(describe: Describe[P]) -> Iterator[Callable[[P], None]]:
    headline = bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = (bars.SpinnerColumn(), bars.BarColumn(12), bars.TimeRemainingColumn(compact=True), headline)
    bar = bars.Progress(*columns, console=err, expand=True, speed_estimate_period=120)
    task = bar.add_task("starting", total=None)
    with Live(bar, console=err, transient=True, refresh_per_second=5) as live:

        def show(progress: P) -> None:
            first, *details = describe(progress)
            done = progress.done + progress.failed
            if bar.tasks[0].total is None:  # what an earlier command did says nothing of the speed
                bar.reset(task, total=progress.total, completed=done)
            bar.update(task, total=progress.total, completed=done, description=first)
            live.update(Group(bar, *(text(f"  {line}") for line in details)))

        yield show


def _progress_lines(describe: Describe[P]) -> Callable[[P], None]:
    last = time.monotonic() - PROGRESS_INTERVAL + 3  # the first line comes after three seconds

    def show(progress: P) -> None:
        nonlocal last
        if time.monotonic() > last + PROGRESS_INTERVAL:
            last = time.monotonic()
            say(err, "; ".join(describe(progress)))

    return show
