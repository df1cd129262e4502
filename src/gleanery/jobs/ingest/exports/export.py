"""An ingest's export, from the user's options to the records, changes or tables that they choose."""

import re
from datetime import date

from gleanery.export import text_formats
from gleanery.export.options import ExportOptions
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

FORMATS = ("jsonl", "csv", "parquet", "sqlite")


def export(workspace: Workspace, order: ExportOptions) -> None:
    """Write the records or the changes that the order asks for."""
    private = order.private.lower().replace("ize", "ise")
    if private not in (ways := (KEEP, DROP, PSEUDONYMISE)):
        raise InputError(f"--private is {order.private!r}. {suggest(private, ways)}")
    if order.format == "parquet":
        require("pyarrow", "parquet", "Parquet")
    until = Cutoff(order.run, _day(order.as_of, "--as-of") if order.as_of else None)
    with workspace.store.read() as db:
        shelf = RecordReader(workspace, db, _regions(db, order), private)
        if order.changes or order.since is not None:
            _export_changes(shelf, order, until)
        else:
            _export_records(shelf, order, until)


def _export_records(shelf: RecordReader, order: ExportOptions, until: Cutoff) -> None:
    tables = RecordTables(shelf, until, gone=not order.present)
    if order.format != "jsonl" or (order.entity or "").lower() in (tables.nights, tables.spells):
        files.write(order, tables)
        return
    with order.open() as file:
        text_formats.write_jsonl(file, shelf.records(until, gone=not order.present))


def _export_changes(shelf: RecordReader, order: ExportOptions, until: Cutoff) -> None:
    since = _since(shelf.db, order.since, until) if order.since else None
    changes = events.log(shelf, since, until, gone=not order.present)
    if order.format != "jsonl":
        files.write(order, ChangeTables(shelf, until, changes, with_nights=order.format == "sqlite"))
        return
    with order.open() as file:
        text_formats.write_jsonl(file, changes)


def _regions(db: Db, order: ExportOptions) -> list[str]:
    """Return the regions to export, or none for all. With a run, they must be among that run's."""
    asked = [code.lower() for code in order.regions]
    if order.run is None:
        return asked
    of_run = {night.region: night for night in nights.of_run(db, order.run)}
    if missing := next((code for code in asked if code not in of_run), None):
        raise InputError(f"run {order.run} has no region {missing!r}. {suggest(missing, of_run)}")
    chosen = asked or list(of_run)
    if unwritten := [code for code in chosen if of_run[code].state not in nights.WRITTEN]:
        log.warning(
            "run %s wrote nothing for %s, such as %s (%s). What is exported of them is from earlier runs.",
            order.run,
            count(len(unwritten), "region"),
            unwritten[0],
            of_run[unwritten[0]].state,
        )
    return chosen


def _since(db: Db, text: str, until: Cutoff) -> Cutoff:
    if not re.fullmatch(r"\d{1,7}", text.strip()):
        since = Cutoff(day=_day(text, "--since"))
    elif (run := int(text)) > (newest := max(one.id for one in runs.every(db))):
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
