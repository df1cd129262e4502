"""A scrape's results as records and as a table, and how often each element was filled."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from gleanery.export import text_formats
from gleanery.export.options import ExportOptions
from gleanery.jobs.scrape.bibjson import bibjson
from gleanery.jobs.scrape.extraction import is_filled
from gleanery.jobs.scrape.results import Result, newest, results
from gleanery.model.progress import log
from gleanery.model.units import count
from gleanery.workspace.folder import Workspace

FORMATS = ("jsonl", "csv", "bibjson")

_FIRST_COLUMNS = ("url", "scraper")
_LAST_COLUMNS = ("folder", "captures", "errors")


def export(workspace: Workspace, order: ExportOptions) -> None:
    """Write each scraped URL once: as one run had it, or as the last run that had it."""
    with workspace.store.read() as db:
        chosen = newest(db, order.run)
    written = 0

    def scraped() -> Iterator[Result]:
        nonlocal written
        written = 0
        for result in results(workspace, chosen):
            if result.scraper:
                written += 1
                yield result

    with order.open() as file:
        if order.format == "jsonl":
            text_formats.write_jsonl(file, map(asdict, scraped()))
        elif order.format == "bibjson":
            text_formats.write_collection(file, map(bibjson, scraped()))
        else:
            names = list(dict.fromkeys(name for result in scraped() for name in result.values))
            titles = [
                f"values.{name}" if name in (*_FIRST_COLUMNS, *_LAST_COLUMNS) else name for name in names
            ]
            text_formats.write_csv(
                file, [*_FIRST_COLUMNS, *titles, *_LAST_COLUMNS], (_row(r, names) for r in scraped())
            )
    if missing := len(chosen) - written:
        log.warning(
            "left out for want of a result: %s of %s. See why with: gleanery why %s",
            count(missing, "URL"),
            f"{len(chosen):,}",
            text_formats.shell(workspace.folder),
        )


def _row(result: Result, names: list[str]) -> list[str]:
    cells = [_cell(result.values.get(name, [])) for name in names]
    captures = " ".join(capture["id"] for capture in result.captures)
    return [result.url, result.scraper or "", *cells, result.folder, captures, "\n".join(result.errors)]


def _cell(values: list[Any]) -> str:
    """Texts stand on a line each. Anything deeper, but a regex's one group, is JSON."""
    texts = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if all(isinstance(text, str) for text in texts):
        return "\n".join(texts)
    return json.dumps(values, ensure_ascii=False) if is_filled(values) else ""


@dataclass(slots=True)
class Fill:
    """How one definition did."""

    pages: int = 0
    filled: Counter[str] = field(default_factory=Counter)
    hints: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


def fills(found: Iterable[Result]) -> dict[str, Fill]:
    table: dict[str, Fill] = defaultdict(Fill)
    for result in found:
        if result.scraper:
            fill = table[result.scraper]
            fill.pages += 1
            for name, filled in _filled(result.values, ""):
                fill.filled[name] += filled
                if not filled and name in result.hints:
                    fill.hints[name][result.hints[name]] += 1
    return table


def _filled(values: dict[str, list[Any]], prefix: str) -> Iterator[tuple[str, bool]]:
    for name, found in values.items():
        yield prefix + name, is_filled(found)
        if found and isinstance(found[0], dict):
            merged = {child: [value for record in found for value in record[child]] for child in found[0]}
            yield from _filled(merged, f"{prefix}{name}.")
