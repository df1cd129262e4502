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
        reader = RecordReader(workspace, db)
        if (record := reader.find(name)).state == records.State.ERASED:
            raise InputError(f"{record.id} was erased, and its history with it.")
        title = f"{reader.roots[record.region]} {record.id}"
        say(out, (title, "bold"), f" in {record.region}, last seen {record.last_seen}")
        for version, night_events in events.history(reader, record):
            say(out)
            say(out, (f"{version.day}, run {version.run}", "bold"))
            _show_night(
                night_events, reader.evidence(record, (event.change.new.capture for event in night_events))
            )


def citation(cited: Json) -> str:
    """Return where a capture is from and where it is kept, in one line."""
    if "note" in cited:
        return f"{cited['note']} (captured {cited['date']})"
    return f"{cited['url']} at {cited['date']}, in {cited['warc']} at offset {cited['offset']}"


def _show_night(night_events: list[Event], cited: dict[str, Json]) -> None:
    footnotes = {key: f"[{number}]" for number, key in enumerate(sorted(cited), 1)}
    current_id = ""
    for event in night_events:
        change = event.change
        if current_id != change.id:
            current_id = change.id
            name = f": {event.name.text}" if event.name.text else ""
            within = f" (in {event.name.within})" if event.name.within else ""
            say(out, f"  {change.entity} {change.id} {change.change}{name}", (within, "dim"))
        if change.field:
            old_value = f"{event.old_in_words()} → " if change.change == "changed" else ""
            sources = BASES.get(Basis(change.new.basis)), footnotes.get(change.new.capture), event.place
            say(
                out,
                f"    {change.field}: {old_value}{event.new_in_words()} ",
                (" ".join(filter(None, sources)), "dim"),
            )
    for key, footnote in footnotes.items():
        say(out, (f"  {footnote} {citation(cited[key])}", "dim"))
