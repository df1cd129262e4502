"""An ingest's export, from the user's options to the records, changes or tables that they choose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from types import MappingProxyType

from gleanery.export import text_formats
from gleanery.export.options import Export
from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest.exports import files
from gleanery.jobs.ingest.exports.tables import ChangeTables, RecordTables
from gleanery.jobs.ingest.records import events
from gleanery.jobs.ingest.records.record_reader import DROP, KEEP, PSEUDONYMISE, RecordReader
from gleanery.jobs.ingest.records.spells import Cutoff
from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.model.progress import log
from gleanery.model.units import count
from gleanery.store import nights, runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True)
class IngestExport(Export):
    """An export of an ingest's records or changes."""

    formats = ("jsonl", "csv", "parquet", "sqlite")
    suffixes = MappingProxyType({"db": "sqlite", "sqlite3": "sqlite"})

    region: Sequence[str] = ()
    as_of: str | None = None
    changes: bool = False
    since: str | None = None
    present: bool = False
    entity: str | None = None
    private: str = KEEP

    def write(self, workspace: Workspace) -> None:
        """Write the records or the changes that the options ask for."""
        private = self.private.lower().replace("ize", "ise")
        if private not in (choices := (KEEP, DROP, PSEUDONYMISE)):
            raise InputError(f"--private is {self.private!r}. {suggest(private, choices)}")
        if self.format == "parquet":
            require("pyarrow", "parquet", "Parquet")
        until = Cutoff(self.run, _day(self.as_of, "--as-of") if self.as_of else None)
        with workspace.store.read() as db:
            reader = RecordReader(workspace, db, _regions(db, self), private)
            if self.changes or self.since is not None:
                _export_changes(reader, self, until)
            else:
                _export_records(reader, self, until)


def _export_records(reader: RecordReader, export: IngestExport, until: Cutoff) -> None:
    tables = RecordTables(reader, until, gone=not export.present)
    if export.format != "jsonl" or (export.entity or "").lower() in (tables.nights, tables.spells):
        files.write(export, tables, export.entity)
        return
    with export.open() as file:
        text_formats.write_jsonl(file, reader.records(until, gone=not export.present))


def _export_changes(reader: RecordReader, export: IngestExport, until: Cutoff) -> None:
    since = _since(reader.db, export.since, until) if export.since else None
    changes = events.log(reader, since, until, gone=not export.present)
    if export.format != "jsonl":
        files.write(
            export, ChangeTables(reader, until, changes, with_nights=export.format == "sqlite"), export.entity
        )
        return
    with export.open() as file:
        text_formats.write_jsonl(file, changes)


def _regions(db: Db, export: IngestExport) -> list[str]:
    """Return the regions to export, or none for all. With a run, they must be among that run's."""
    asked = [code.lower() for code in export.region]
    if export.run is None:
        return asked
    of_run = {night.region: night for night in nights.of_run(db, export.run)}
    if missing := next((code for code in asked if code not in of_run), None):
        raise InputError(f"run {export.run} has no region {missing!r}. {suggest(missing, of_run)}")
    chosen = asked or list(of_run)
    if unwritten := [code for code in chosen if of_run[code].state not in nights.WRITTEN]:
        log.warning(
            "run %s wrote nothing for %s, such as %s (%s). What is exported of them is from earlier runs.",
            export.run,
            count(len(unwritten), "region"),
            unwritten[0],
            of_run[unwritten[0]].state,
        )
    return chosen


def _since(db: Db, text: str, until: Cutoff) -> Cutoff:
    if not re.fullmatch(r"\d{1,7}", text.strip()):
        since = Cutoff(day=_day(text, "--since"))
    elif (run := int(text)) > (newest := max(stored.id for stored in runs.list_all(db))):
        raise InputError(
            f"--since is {run}, but the last run is {newest}. Give a run, or a date like 2026-01-31."
        )
    else:
        since = Cutoff(run=run)
    if (since.run and until.run and since.run > until.run) or (
        since.day and until.day and since.day > until.day
    ):
        log.warning("--since is later than %s, so nothing lies between.", "--run" if since.run else "--as-of")
    return since


def _day(text: str, option: str) -> str:
    try:
        return date.fromisoformat(text.strip()).isoformat()
    except ValueError:
        raise InputError(f"{option} is {text!r}, which is not a date. Write it like 2026-01-31.") from None
