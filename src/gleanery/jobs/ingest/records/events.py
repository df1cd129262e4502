"""The log of what happened to records, night by night: for a region's export, and for one record."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanery.jobs.ingest.records import entity_names
from gleanery.jobs.ingest.records.changes import BASES, Change, differences, entities_by_id, in_words
from gleanery.jobs.ingest.records.entities import Basis, Entity
from gleanery.jobs.ingest.records.entity_names import Name
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.jobs.ingest.records.spells import Cutoff, Timeline
from gleanery.model.request import Json
from gleanery.store import record_versions, records
from gleanery.store.database import Db, batched
from gleanery.store.nights import State
from gleanery.store.records import Record, Version


class Event(NamedTuple):
    """A change, with all that a reader may be shown of it."""

    change: Change
    name: Name
    is_private: bool
    place: str

    def old_in_words(self) -> str:
        """Return the value before the change, as a history shows it."""
        return in_words(self.change.old, self.is_private)

    def new_in_words(self) -> str:
        """Return the value after the change, as a history shows it."""
        return in_words(self.change.new, self.is_private)


def log(reader: RecordReader, since: Cutoff | None, until: Cutoff, *, gone: bool = True) -> Iterator[Json]:
    """Yield the events after one cutoff and up to another, by region and then by run.

    Without `since`, they are those of each region's last night. Without `gone`, the events of an entity
    that is gone at `until` are left out.
    """
    for code in reader.roots:
        timeline = reader.timeline(code)
        after = timeline.last_written(since) if since else _last_night(timeline, until) - 1
        last = timeline.last_written(until)
        written = record_versions.between(reader.db, code, after, last)
        for run, of_run in itertools.groupby(written, key=lambda pair: pair[0]):
            for batch in batched(record for _, record in of_run):
                rows = _rows_of_run(reader, batch, run)
                if not gone:
                    present = _present_ids(reader.db, batch, last)
                    rows = (row for row in rows if row["id"] in present)
                yield from rows


def history(reader: RecordReader, record: Record) -> Iterator[tuple[Version, list[Event]]]:
    """Yield each version of one record, oldest first, with the events that led to it."""
    earlier: list[Entity] = []
    for version in records.history(reader.db, record.id):
        new = Entity.decode(version.data)
        yield version, _events(reader, record, new, reversed(earlier))
        earlier.append(new)


def in_history(event: Event) -> Json:
    """Return an event as the history of a record has it in the API."""
    return {
        "entity": event.change.entity,
        "change": event.change.change,
        "field": event.change.field,
        "capture": event.change.new.capture,
        "old": event.old_in_words(),
        "new": event.new_in_words(),
        "id": event.change.id,
        "name": event.name.text,
        "within": event.name.within,
        "place": event.place,
        "basis": BASES.get(Basis(event.change.new.basis), ""),
    }


def _last_night(timeline: Timeline, cutoff: Cutoff) -> int:
    """Return the run that was named, or else that of the last night to have ended, written or not."""
    ended = (night for night in reversed(timeline.nights) if night.state is not State.RUNNING)
    return cutoff.run or next((night.run for night in ended if cutoff.includes(night)), 0)


def _events(reader: RecordReader, record: Record, new: Entity, earlier: Iterator[Entity]) -> list[Event]:
    """Return the events that led to a version. `earlier` has the versions before it, newest first."""
    root = reader.roots[record.region]
    changes = list(differences(root, next(earlier, None), new, earlier))
    names = entity_names.names(reader.layouts, root, new)
    private = reader.private_words(record) if any(change.new.place for change in changes) else []
    return [
        Event(
            change,
            names[change.id],
            change.field in reader.layouts[change.entity].private,
            reader.shown_place(change.new.place, private),
        )
        for change in changes
    ]


def _rows_of_run(reader: RecordReader, ids: list[str], run: int) -> Iterator[Json]:
    stored = records.by_id(reader.db, ids)
    olds, news = records.as_of(reader.db, ids, run - 1), records.as_of(reader.db, ids, run)
    for key in ids:
        record, new = stored[key], Entity.decode(news[key].data)
        events = _events(reader, record, new, _back_from(reader.db, olds.get(key)))
        cited = reader.evidence(record, (event.change.new.capture for event in events))
        label = entity_names.label(reader.layouts, reader.roots[record.region], new)
        about = {"region": record.region, "record": key, "label": label, "run": run, "date": news[key].day}
        yield from (about | _row(event, cited) for event in events)


def _row(event: Event, cited: dict[str, Json]) -> Json:
    change = event.change
    return {
        "entity": change.entity,
        "id": change.id,
        "change": change.change,
        "field": change.field or None,
        "old": None if event.is_private else change.old.value,
        "new": None if event.is_private else change.new.value,
        "private": event.is_private,
        "inferred": bool(change.new.basis),
        "captures": [cited[change.new.capture]] if change.new.capture else [],
        "name": event.name.text or None,
        "within": event.name.within or None,
        "place": event.place or None,
    }


def _back_from(db: Db, version: Version | None) -> Iterator[Entity]:
    """Yield this version and then each one before it. Those are read only if they are asked for."""
    if version:
        yield Entity.decode(version.data)
        older = (
            earlier for earlier in reversed(records.history(db, version.record)) if earlier.run < version.run
        )
        yield from (Entity.decode(earlier.data) for earlier in older)


def _present_ids(db: Db, ids: Iterable[str], run: int) -> set[str]:
    """Return the ids of these records' entities that are not gone after a run."""
    return {
        key
        for version in records.as_of(db, list(ids), run).values()
        for key, (_, entity) in entities_by_id("", Entity.decode(version.data)).items()
        if not entity.gone
    }
