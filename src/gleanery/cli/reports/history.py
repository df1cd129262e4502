"""The history of one record, with the evidence for each change."""

from gleanery.cli.terminal import out, say
from gleanery.jobs.ingest.records import events
from gleanery.jobs.ingest.records.changes import BASES
from gleanery.jobs.ingest.records.entities import Basis
from gleanery.jobs.ingest.records.events import Event
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.store import records
from gleanery.workspace.folder import Workspace


def show_history(workspace: Workspace, name: str) -> None:
    """Print each night that changed the record with this id, or with this FIELD=VALUE."""
    with workspace.store.read() as db:
        shelf = RecordReader(workspace, db)
        if (record := shelf.find(name)).state == records.State.ERASED:
            raise InputError(f"{record.id} was erased, and its history with it.")
        title = f"{shelf.roots[record.region]} {record.id}"
        say(out, (title, "bold"), f" in {record.region}, last seen {record.last_seen}")
        for version, happened in events.history(shelf, record):
            say(out)
            say(out, (f"{version.day}, run {version.run}", "bold"))
            _show_night(happened, shelf.evidence(record, (event.change.new.capture for event in happened)))


def citation(cited: Json) -> str:
    """Return where a capture is from and where it is kept, in one line."""
    if "note" in cited:
        return f"{cited['note']} (captured {cited['date']})"
    return f"{cited['url']} at {cited['date']}, in {cited['warc']} at offset {cited['offset']}"


def _show_night(happened: list[Event], cited: dict[str, Json]) -> None:
    notes = {key: f"[{number}]" for number, key in enumerate(sorted(cited), 1)}
    current = ""
    for event in happened:
        change = event.change
        if current != change.id:
            current = change.id
            name = f": {event.name.own}" if event.name.own else ""
            within = f" (in {event.name.within})" if event.name.within else ""
            say(out, f"  {change.entity} {change.id} {change.change}{name}", (within, "dim"))
        if change.field:
            was = f"{event.old_in_words()} → " if change.change == "changed" else ""
            sources = BASES.get(Basis(change.new.basis)), notes.get(change.new.capture), event.place
            say(
                out,
                f"    {change.field}: {was}{event.new_in_words()} ",
                (" ".join(filter(None, sources)), "dim"),
            )
    for key, note in notes.items():
        say(out, (f"  {note} {citation(cited[key])}", "dim"))
