"""The preview of a learned definition's table, and the command to run next."""

import contextlib
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size

from gleanery.cli.terminal import err, say, table
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.scrape.learning.sampler import Learned
from gleanery.model.progress import log
from gleanery.model.units import count

MAX_ROWS = 5
MAX_CELL = 36  # characters

_NEEDED_AGAIN = {"from_warc", "headers", "cookies", "proxy", "certificates", "allow_private"}


def show(
    learned: Learned, rows: list[dict[str, Any]], examples: Path | None, options: dict[str, Any]
) -> None:
    """Print the first rows, the warnings, and the commands that scrape and export with the definition."""
    say(err)
    show_rows(rows)
    for warning in learned.warnings:
        log.warning("%s", warning)
    file = _file_of_stdout()
    found = f"{count(len(rows), 'row')} on {count(len(learned.urls), 'page')}"
    found += ", and a next page" if "next" in learned.definition else ""
    again = ", with the same options for fetching" if options.keys() & _NEEDED_AGAIN else ""
    step = "To get the table" if file else "Save the definition as definition.json. Then"
    say(
        err, ("Learned: ", "bold green" if learned.is_complete else "bold yellow"), f"{found}. {step}{again}:"
    )
    pages = f"-r {shell_quote(examples)}" if examples else f"-u {shell_quote(learned.urls[0])}"
    name = file.stem if file else "output"
    say(err, f"  gleanery scrape {pages} -s {shell_quote(file or 'definition.json')} -o {shell_quote(name)}")
    say(err, f"  gleanery export {shell_quote(name)} {shell_quote(f'{name}.csv')}")


def _file_of_stdout() -> Path | None:
    """Return the JSON file in this folder to which standard output was redirected, if there is one."""
    with contextlib.suppress(OSError, ValueError):
        output = os.fstat(sys.stdout.fileno())
        return next((path for path in Path().glob("*.json") if os.path.samestat(path.lstat(), output)), None)
    return None


def show_rows(rows: list[dict[str, Any]]) -> None:
    """Print the first rows of a table. Columns that do not fit the terminal continue in another block."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = [[name, *(_cell(row.get(name)) for row in rows[:MAX_ROWS])] for name in names]
    width = err.width if err.is_terminal else shutil.get_terminal_size((110, 0)).columns
    blocks: list[list[list[str]]] = []
    room = 0
    for column in columns:
        if (needed := max(map(cell_len, column)) + 2) > room:
            blocks.append([])
            room = width
        blocks[-1].append(column)
        room -= needed
    for block in blocks:
        titles, *lines = zip(*block, strict=True)
        table(err, titles, lines)
        say(err)


def _cell(value: Any) -> str:
    """Return a value on one short line. A long URL keeps its end, where it differs from the others."""
    if isinstance(value, dict | list):
        value = "; ".join(map(_cell, value.values() if isinstance(value, dict) else value))
    line = " ".join(str("" if value is None else value).split())
    if cell_len(line) <= MAX_CELL:
        return line
    is_url = line.startswith(("http://", "https://", "/"))
    return f"…{line[1 - MAX_CELL :]}" if is_url else f"{set_cell_size(line, MAX_CELL - 1)}…"
