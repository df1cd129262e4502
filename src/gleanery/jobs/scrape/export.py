"""A scrape's results as records and as a table."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from gleanery.export import text_formats
from gleanery.export.options import Export
from gleanery.jobs.scrape.bibjson import bibjson
from gleanery.jobs.scrape.extraction import is_filled
from gleanery.jobs.scrape.results import Result, newest, results
from gleanery.model.progress import log
from gleanery.model.units import count
from gleanery.workspace.folder import Workspace

_FIRST_COLUMNS = ("url", "scraper")
_LAST_COLUMNS = ("folder", "captures", "errors")


@dataclass(frozen=True)
class ScrapeExport(Export):
    """An export of a scrape's results."""

    formats = ("jsonl", "csv", "bibjson")

    def write(self, workspace: Workspace) -> None:
        """Write each scraped URL once, from the chosen run or else from the last run that had it."""
        with workspace.store.read() as db:
            chosen = newest(db, self.run)
        written = 0

        def scraped() -> Iterator[Result]:
            nonlocal written
            written = 0
            for result in results(workspace, chosen):
                if result.scraper:
                    written += 1
                    yield result

        with self.open() as file:
            if self.format == "jsonl":
                text_formats.write_jsonl(file, map(asdict, scraped()))
            elif self.format == "bibjson":
                text_formats.write_collection(file, map(bibjson, scraped()))
            else:
                names = list(dict.fromkeys(name for result in scraped() for name in result.values))
                titles = [
                    f"values.{name}" if name in (*_FIRST_COLUMNS, *_LAST_COLUMNS) else name for name in names
                ]
                text_formats.write_csv(
                    file,
                    [*_FIRST_COLUMNS, *titles, *_LAST_COLUMNS],
                    (_row(result, names) for result in scraped()),
                )
        if missing := len(chosen) - written:
            log.warning(
                "left out, as they have no result: %s of %s. See why with: gleanery why %s",
                count(missing, "URL"),
                f"{len(chosen):,}",
                text_formats.shell_quote(workspace.folder),
            )


def _row(result: Result, names: list[str]) -> list[str]:
    cells = [_cell(result.values.get(name, [])) for name in names]
    captures = " ".join(capture["id"] for capture in result.captures)
    return [result.url, result.scraper or "", *cells, result.folder, captures, "\n".join(result.errors)]


def _cell(values: list[Any]) -> str:
    """Return a CSV cell with a text on each line, or with JSON for nested values and several regex groups."""
    texts = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if all(isinstance(text, str) for text in texts):
        return "\n".join(texts)
    return json.dumps(values, ensure_ascii=False) if is_filled(values) else ""
