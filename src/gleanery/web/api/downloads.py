"""Files that the API sends as downloads, with what their writers warned of."""

import contextlib
import json
import logging
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from gleanery.export import text_formats
from gleanery.model.progress import log
from gleanery.server.wording import without_commands

MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}

TableFormat = Literal["csv", "xlsx"]


def described(*formats: str) -> dict[str, Any]:
    """Return the arguments of a route that answers with a file in one of these formats."""
    content: dict[str, object] = {MEDIA_TYPES[name]: {} for name in formats}
    return {"response_class": FileResponse, "responses": {200: {"content": content}}}


def of_file(stem: str, format_name: str, write: Callable[[Path], None]) -> FileResponse:
    """Return the file that a function writes. Its warnings are in the header `Gleanery-Warnings`."""
    folder = tempfile.TemporaryDirectory()
    with _warnings() as warnings:
        write(file := Path(folder.name, "export"))
    return FileResponse(
        file,
        media_type=MEDIA_TYPES[format_name],
        filename=f"{stem}.{format_name}",
        headers={"Gleanery-Warnings": json.dumps(warnings)} if warnings else None,
        background=BackgroundTask(folder.cleanup),
    )


def of_table(
    stem: str, format_name: TableFormat, titles: Sequence[str], rows: Iterable[Sequence[str]]
) -> FileResponse:
    """Return rows of text as a CSV file or as a workbook."""
    from gleanery.export.xlsx import write_xlsx

    def write(path: Path) -> None:
        with path.open("wb") as file:
            (write_xlsx if format_name == "xlsx" else text_formats.write_csv)(file, titles, rows)

    return of_file(stem, format_name, write)


@contextlib.contextmanager
def _warnings() -> Iterator[list[str]]:
    """Yield a list that gathers this thread's last warnings, cut so that they fit in a header."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def gather(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            warnings[:] = [*warnings[-5:], without_commands(record.getMessage())[:300]]
        return True

    log.addFilter(gather)
    try:
        yield warnings
    finally:
        log.removeFilter(gather)
