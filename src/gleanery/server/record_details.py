"""A region's records, their changes and their held matches, as JSON for the API."""

import itertools
from collections.abc import Iterable, Mapping

from gleanery.jobs.ingest.definitions.conversions import FieldValue
from gleanery.jobs.ingest.records import entity_names, events, layouts, record_table, review_cases, wording
from gleanery.jobs.ingest.records.changes import BASES
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.jobs.ingest.records.layouts import Layout
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.jobs.ingest.records.record_table import RecordTable, Selection
from gleanery.jobs.ingest.records.spells import NOW
from gleanery.model.errors import NotFoundError
from gleanery.model.request import Json
from gleanery.store import nights, records, region_health
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

PAGE_SIZE = 50  # records
MAX_REVIEWS = 100


class _Words:
    """Puts the records of one region into words."""

    def __init__(self, known: Mapping[str, Layout], root: str) -> None:
        self._layouts, self._root = known, root

    @classmethod
    def of_region(cls, db: Db, code: str) -> "_Words":
        known, roots = layouts.load(db, [code])
        return cls(known, roots.get(code, ""))

    def title(self, record: Entity) -> str:
        return wording.title(self._layouts, self._root, record)

    def heading(self, entity: str, field: str) -> str:
        return wording.heading(self._root, entity, field)

    def text(self, entity: str, field: str, value: FieldValue) -> str:
        return wording.value_in_words(value, self._layouts[entity].fields.get(field, "text"))

    def cell(self, entity: str, field: str, cell: Cell) -> Json:
        return {
            "field": field,
            "value": cell.value,
            "raw": cell.raw,
            "capture": cell.capture,
            "basis": BASES.get(Basis(cell.basis), ""),
            "place": cell.place,
            "text": self.text(entity, field, cell.value),
        }

    def cells(self, name: str, entity: Entity) -> list[Json]:
        """Return an entity's values in the schema's order."""
        fields = [field for field in self._layouts[name].fields if field in entity.cells]
        return [
            self.cell(name, one, entity.cells[one]) | {"heading": wording.name_in_words(one)}
            for one in fields
        ]

    def read_values(self, record: Entity) -> list[Json]:
        """Return the values that a page gave for a record and its children, each with its entity's type."""
        return [
            self.cell(name, field, cell)
            | {"entity": name if parent else "", "heading": self.heading(name, field)}
            for name, entity, parent in record.walk(self._root)
            for field, cell in entity.cells.items()
            if cell.basis == Basis.READ and cell.value is not None
        ]


def list_records(workspace: Workspace, code: str, words: str, after: str) -> tuple[list[Json], int]:
    """Return a page of the records that hold all `words`, after the id `after`, and how many hold them."""
    with workspace.store.read() as db:
        table = RecordTable(db, code)
        ids = sorted(table.select(Selection(words)) if words.strip() else region_health.record_ids(db, code))
        shown, words_of = (
            [name for name in ids if name > after][:PAGE_SIZE],
            _Words(table.layouts, table.root),
        )
        return [
            {"id": stored.id, "state": stored.state, "values": words_of.read_values(record)}
            for stored, record in table.records(shown)
        ], len(ids)


def read_table(workspace: Workspace, code: str, selection: Selection, offset: int, limit: int) -> Json:
    """Return some rows of a region's table, and how many records the selection has."""
    with workspace.store.read() as db:
        table = RecordTable(db, code)
        ids, words = table.select(selection), _Words(table.layouts, table.root)
        rows = [
            {
                "id": stored.id,
                "state": stored.state,
                "title": words.title(record),
                "cells": [
                    [words.cell(column.entity, column.field, cell) for cell in cells]
                    for column, cells in zip(
                        table.columns, record_table.cells_of(record, table.root, table.columns), strict=True
                    )
                ],
            }
            for stored, record in table.records(ids[offset : offset + limit])
        ]
    columns = [{"name": one.name, "heading": one.heading, "type": one.kind} for one in table.columns]
    return {"columns": columns, "rows": rows, "total": len(ids)}


def last_changes(workspace: Workspace, code: str, limit: int) -> list[Json]:
    """Return the first records that a region's last night has changed, each with what happened to it."""
    with workspace.store.read() as db:
        if not nights.recent(db, code, 1):
            return []
        reader = RecordReader(workspace, db, [code])
        words = _Words(reader.layouts, reader.roots[code])
        by_record = itertools.groupby(events.log(reader, None, NOW), key=lambda event: event["record"])
        changed = {record: list(of_record) for record, of_record in itertools.islice(by_record, limit)}
        stored = records.by_id(db, changed)
    return [
        {"id": name, "title": words.title(Entity.decode(stored[name].data))} | _happened(words, of_record)
        for name, of_record in changed.items()
    ]


def _happened(words: _Words, of_record: list[Json]) -> Json:
    """Return whether a record was added, has gone, has returned or has changed, and in the last case how."""
    whole = {event["id"]: event for event in of_record if not event["field"]}
    if own := whole.get(of_record[0]["record"]):
        return {"change": own["change"], "details": []}
    details = [
        f"{wording.name_in_words(event['entity'])} {event['change']}: {event['name'] or ''}".rstrip(": ")
        for event in whole.values()
    ]
    for event in (event for event in of_record if event["id"] not in whole):
        old, new = (
            words.text(event["entity"], event["field"], event[key]) or "empty" for key in ("old", "new")
        )
        heading = words.heading(event["entity"], event["field"])
        details.append(f"{heading} changed" if event["private"] else f"{heading}: from {old} to {new}")
    return {"change": "changed", "details": details}


def record(workspace: Workspace, record_id: str) -> Json:
    """Return a record's entities and history. Raise NotFoundError if it is unknown or erased."""
    with workspace.store.read() as db:
        stored = records.by_id(db, [record_id]).get(record_id)
        if stored is None or stored.state == records.State.ERASED:
            raise NotFoundError(
                f"there is no record {record_id}." if stored is None else f"{record_id} was erased."
            )
        reader = RecordReader(workspace, db, [stored.region])
        root = reader.roots[stored.region]
        words = _Words(reader.layouts, root)
        versions = [
            {
                "run": version.run,
                "date": version.day,
                "changes": [_change(words, event) for event in happened],
            }
            for version, happened in events.history(reader, stored)
        ]
    current = Entity.decode(stored.data)
    names = entity_names.names(reader.layouts, root, current)
    return {
        "id": record_id,
        "title": words.title(current),
        "region": stored.region,
        "state": stored.state,
        "first_seen": current.first_seen,
        "last_seen": stored.last_seen,
        "entities": [
            {
                "entity": name,
                "id": entity.id,
                "gone": entity.gone or None,
                "values": words.cells(name, entity),
                "name": names[entity.id].text,
            }
            for name, entity, _ in current.walk(root)
        ],
        "history": versions,
    }


def _change(words: _Words, event: events.Event) -> Json:
    change = event.change
    old, new = (
        "" if event.is_private else words.text(change.entity, change.field, cell.value)
        for cell in (change.old, change.new)
    )
    return events.in_history(event) | {
        "private": event.is_private,
        "heading": words.heading(change.entity, change.field)
        if change.field
        else wording.name_in_words(change.entity),
        "old_text": old,
        "new_text": new,
        "raw": "" if event.is_private else change.new.raw,
    }


def list_reviews(workspace: Workspace) -> list[Json]:
    """Return the first of the matches that wait for a decision."""
    with workspace.store.read() as db:
        cases = list(itertools.islice(review_cases.waiting(db), MAX_REVIEWS))
        words = _words_by_region(db, (case.review.region for case in cases))
    return [
        {
            "id": review.id,
            "region": review.region,
            "run": review.run,
            "reason": reason,
            "title": words[review.region].title(held),
            "values": words[review.region].read_values(held),
            "candidates": [
                {
                    "id": candidate.id,
                    "held": candidate.is_held,
                    "title": words[review.region].title(candidate.entity),
                    "values": words[review.region].read_values(candidate.entity),
                    "differences": [difference._asdict() for difference in candidate.differences],
                }
                for candidate in candidates
                if candidate.entity
            ],
        }
        for review, reason, held, candidates in cases
    ]


def list_decisions(workspace: Workspace) -> list[Json]:
    """Return the newest of the decisions that can be undone."""
    with workspace.store.read() as db:
        decided = sorted(review_cases.decided(db), key=lambda decision: -decision.review.run)[:MAX_REVIEWS]
        words = _words_by_region(db, (decision.review.region for decision in decided))
    return [
        {
            "id": review.id,
            "region": review.region,
            "run": review.run,
            "new": is_new,
            "record": became.id,
            "held": became.is_held,
            "title": words[review.region].title(became.entity) if became.entity else became.id,
            "values": words[review.region].read_values(became.entity) if became.entity else [],
        }
        for review, is_new, became in decided
    ]


def _words_by_region(db: Db, codes: Iterable[str]) -> dict[str, _Words]:
    return {code: _Words.of_region(db, code) for code in set(codes)}
