"""A crawl's corpus in the formats that corpus tools read."""

import contextlib
import json
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from isal import igzip

from gleanery.export import text_formats
from gleanery.export.options import CITATION_COLUMNS, Export, replacing, write_parquet
from gleanery.jobs.crawl import corpus, pairs, site_files
from gleanery.jobs.crawl.refresh.comparison import CHANGE_FIELDS, Comparison
from gleanery.jobs.crawl.refresh.known import GONE
from gleanery.jobs.crawl.report import changes_of
from gleanery.jobs.crawl.text_options import TextOptions
from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.store import runs
from gleanery.workspace.folder import Workspace, disk_errors

_COLUMNS = {
    **dict.fromkeys(("id", "url", "date", "language"), "string"),
    "language_score": "float64",
    **dict.fromkeys(("declared_language", "site", "title"), "string"),
    "words": "int64",
    **dict.fromkeys(("duplicate", "duplicate_of", "reserved", "text"), "string"),
    # New columns go last, for the programs that read a CSV by position.
    **dict.fromkeys(("author", "published"), "string"),
    "languages": {"language": "string", "share": "float64"},
}
_WARC2TEXT = ("url", "mime", "date", "file", "html", "text")


@dataclass(frozen=True)
class CrawlExport(Export):
    """An export of a crawl's corpus."""

    formats = ("jsonl", "parquet", "warc2text", "pairs", "csv")

    drop_duplicates: bool = False
    include_reserved: bool = False
    markdown: bool = False
    language: Sequence[str] = ()
    drop_repeated_lines: bool = False
    changes: bool = False
    since: str | None = None

    def write(self, workspace: Workspace) -> None:
        run, duplicates = self.run or self.newest, not self.drop_duplicates
        options = TextOptions(self.markdown, self.language, self.drop_repeated_lines)
        if self.format == "parquet":
            require("pyarrow", "parquet", "Parquet")
        _warn_of_unchecked(workspace, run)
        comparison = None
        if self.changes or self.since is not None:
            comparison = Comparison(workspace, run, self.since, self.include_reserved, options)
        if self.format == "pairs":
            if comparison:
                return self._write_records(comparison.pairs(duplicates), {})
            # Pairing counts the duplicates that it drops.
            documents = corpus.read(workspace, run, True, self.include_reserved, options)
            with workspace.store.read() as db:
                stored = runs.get(db, run)
            return self._write_records(pairs.find(workspace, stored, documents, duplicates=duplicates), {})
        if comparison:
            documents = comparison.documents(duplicates)
        else:
            documents = corpus.read(workspace, run, duplicates, self.include_reserved, options)
        if self.format == "warc2text":
            return _write_warc2text(workspace, documents, self.file, has_changes=bool(comparison))
        columns = _COLUMNS | dict.fromkeys(CHANGE_FIELDS if comparison else (), "string")
        return self._write_records((document.record for document in documents), columns)

    def _write_records(self, records: Iterable[Json], columns: Json) -> None:
        with self.open() as file:
            if self.format == "parquet":
                return write_parquet(file, {**columns, "captures": CITATION_COLUMNS}, records)
            if self.format == "csv":
                return text_formats.write_csv(file, list(columns), (_cells(one, columns) for one in records))
            return text_formats.write_jsonl(file, records)


def _warn_of_unchecked(workspace: Workspace, run: int) -> None:
    with workspace.store.read() as db:
        changes = changes_of(db, run)
    if changes and changes.not_checked:
        documents = count(changes.not_checked, "document")
        log.warning("run %s has not checked %s, which the corpus keeps as before.", run, documents)


def _cells(record: Json, columns: Iterable[str]) -> list[str]:
    return [json.dumps(record[name]) if name == "languages" else str(record[name]) for name in columns]


def _write_warc2text(
    workspace: Workspace, documents: Iterable[corpus.Document], folder: Path | None, *, has_changes: bool
) -> None:
    """Write a folder for each language, whose files have a line for each document.

    That layout has no place for the documents that are gone, so changes come with a file of their URLs.
    """
    if folder is None or folder.is_file():
        raise InputError("warc2text's layout is a folder. Name one after the workspace.")
    with disk_errors(folder), contextlib.ExitStack() as stack:
        folder.mkdir(parents=True, exist_ok=True)
        files: dict[str, list[igzip.IGzipFile]] = {}
        gone = stack.enter_context(replacing(folder / "gone.txt")) if has_changes else None
        for record, item_data, capture in documents:
            if gone and record["change"] == GONE:
                gone.write(f"{record['url']}\n".encode())
                continue
            if (language := record["language"]) not in files:
                (folder / language).mkdir(exist_ok=True)
                opened = [
                    stack.enter_context(replacing(folder / language / f"{name}.gz")) for name in _WARC2TEXT
                ]
                files[language] = [
                    stack.enter_context(igzip.IGzipFile("", "wb", 2, raw, mtime=0)) for raw in opened
                ]
            location = f"{workspace.address(capture.segment)}:{capture.offset}:{capture.length}"
            plain = (text.encode() for text in (record["url"], capture.mime, record["date"], location))
            encoded = map(
                b64encode,
                (site_files.html_of(item_data, workspace.load_page(capture)[1]), record["text"].encode()),
            )
            for file, line in zip(files[language], (*plain, *encoded), strict=True):
                file.write(line + b"\n")
    if stale := sorted({path.parent.name for path in folder.glob("*/url.gz")} - files.keys()):
        log.warning("%s: still holds %s from an earlier export.", folder, ", ".join(stale))
