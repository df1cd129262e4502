"""A scrape's results as records and as a table."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import IO

from gleanery.export import text_formats
from gleanery.export.options import Export, write_parquet
from gleanery.jobs.scrape.bibjson import bibjson
from gleanery.jobs.scrape.results import Result, check_markdown, newest, with_findings
from gleanery.jobs.scrape.rows import Findings
from gleanery.jobs.scrape.table import Table, all_rows
from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.model.progress import log
from gleanery.model.units import count
from gleanery.workspace.folder import Workspace

Ended = Iterable[tuple[Findings, Result]]


@dataclass(frozen=True)
class ScrapeExport(Export):
    """An export of a scrape's results."""

    formats = ("jsonl", "csv", "bibjson", "xlsx", "parquet")

    include_failed: bool = False
    bom: bool = False
    markdown: bool = False

    def write(self, workspace: Workspace) -> None:
        """Write each scraped URL once, from the chosen run or else from the last run that had it."""
        self._check()
        with workspace.store.read() as db:
            chosen = newest(db, self.run)
        if self.markdown:
            check_markdown(chosen)
        written = unfinished = 0

        def ended() -> Ended:
            nonlocal written, unfinished
            for findings, result in with_findings(workspace, chosen, so_far=True, markdown=self.markdown):
                if result.scraper or self.include_failed:
                    written += 1
                    unfinished += not findings.has_ended
                    yield findings, result

        with self.open() as file:
            if self.format == "jsonl":
                text_formats.write_jsonl(file, map(asdict, self._results(workspace, ended())))
            elif self.format == "bibjson":
                text_formats.write_collection(file, map(bibjson, self._results(workspace, ended())))
            else:
                table = Table(workspace, chosen, include_failed=self.include_failed)
                self._write_table(file, table.titles, table.rows(ended()))
        if unfinished:
            log.warning(
                "only the rows so far are written for %s. Finish the scrape, and export again.",
                count(unfinished, "unfinished listing"),
            )
        if missing := len(chosen) - written:
            log.warning(
                "left out, as they have no result: %s of %s. See why with: gleanery why %s",
                count(missing, "URL"),
                f"{len(chosen):,}",
                text_formats.shell_quote(workspace.folder),
            )

    def _check(self) -> None:
        if self.bom and self.format != "csv":
            raise InputError(f"--bom is for CSV, and this is {self.format}. Leave it out, or add -f csv.")
        if self.include_failed and self.format == "bibjson":
            raise InputError("BibJSON has no record for a URL that failed. Leave --include-failed out.")
        if self.format == "parquet":
            require("pyarrow", "parquet", "Parquet")

    def _results(self, workspace: Workspace, ended: Ended) -> Iterator[Result]:
        """Yield each URL's result or, for a listing, one for each row with that row's own evidence."""
        for findings, result in ended:
            if not findings.has_rows:
                yield result
                continue
            for row, cited in all_rows(workspace, findings, result, include_failed=self.include_failed):
                page = Result(result.url, result.folder, row.url, result.scraper, row.values)
                yield replace(page, captures=cited, errors=row.errors, evidence=row.evidence)

    def _write_table(self, file: IO[bytes], titles: list[str], rows: Iterable[list[str]]) -> None:
        if self.format == "parquet":
            records = (dict(zip(titles, row, strict=True)) for row in rows)
            write_parquet(file, dict.fromkeys(titles, "string"), records)
        elif self.format == "xlsx":
            from gleanery.export.xlsx import write_xlsx

            write_xlsx(file, titles, rows)
        else:
            file.write(codecs.BOM_UTF8 if self.bom else b"")
            text_formats.write_csv(file, titles, rows)
