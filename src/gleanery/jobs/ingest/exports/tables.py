"""The tables of an ingest's export, with their columns, keys and rows, whatever the format.

Programs rely on the names and the order of these columns, so a new one goes after all the others.
"""

import contextlib
import functools
import json
from collections.abc import Collection, Iterable, Iterator
from typing import Protocol

from gleanery.export.options import CITATION_COLUMNS
from gleanery.jobs.ingest.definitions.conversions import TEXTS
from gleanery.jobs.ingest.records.layouts import unused_name
from gleanery.jobs.ingest.records.record_reader import KEEP, RecordReader
from gleanery.jobs.ingest.records.spells import Cutoff, Spell
from gleanery.model.request import Json, digest
from gleanery.model.units import iso
from gleanery.store.disk_map import DiskMap
from gleanery.store.nights import WRITTEN, Night
from gleanery.store.records import Record
from gleanery.store.sqlite_export import Table
from gleanery.workspace.folder import ERASED

Row = tuple[str, Json]  # the name of a table, and cells by column. Any other key is ignored

# Every other type is a string. So is a partial date, which a date column would give a month and a day.
_COLUMN_TYPES = {
    "int": "int64",
    "duration": "int64",
    "number": "float64",
    "money": "float64",
    "date": "date32",
    "datetime": "datetime",
    "bool": "bool",
}
_PRECISIONS = ("year", "month", "day")  # of a partial date, by the number of its hyphens

_CAPTURES = Table(CITATION_COLUMNS | {"note": "string"}, primary_key=("id",))
_NIGHTS = Table(
    {
        "region": "string",
        "run": "int64",
        "date": "date32",
        "started": "datetime",
        "state": "string",
        **dict.fromkeys(("rolling", "accepted"), "bool"),
        **dict.fromkeys(("seen", "added", "changed", "gone", "rejected", "held"), "int64"),
        **dict.fromkeys(("reasons", "warnings"), "string"),
    },
    lists=("reasons", "warnings"),
    primary_key=("region", "run"),
    indexes=[("region", "date")],
)
_SPELL_COLUMNS = {
    **dict.fromkeys(("region", "record", "entity", "id"), "string"),
    "spell": "int64",
    **dict.fromkeys(("appeared_after", "first_seen", "last_seen", "gone"), "date32"),
    **dict.fromkeys(("first_run", "gone_run"), "int64"),
}
_CHANGE_COLUMNS = {
    **dict.fromkeys(("region", "record", "label"), "string"),
    "run": "int64",
    "date": "date32",
    **dict.fromkeys(("entity", "id", "change", "field", "old", "new"), "string"),
    **dict.fromkeys(("private", "inferred"), "bool"),
    **dict.fromkeys(("captures", "name", "within", "place"), "string"),
}


class Tables(Protocol):
    """A set of tables that an export can write in any format."""

    def definitions(self) -> dict[str, Table]:
        """Return each table by its name. The first is the one to write where only one fits."""

    def rows(self, wanted: Collection[str]) -> Iterator[Row]:
        """Yield the rows of the wanted tables, and perhaps of others."""


class ChangeTables:
    """The log of changes as a table and, in a format that holds several, the nights that it refers to."""

    def __init__(
        self, reader: RecordReader, until: Cutoff, changes: Iterable[Json], *, with_nights: bool
    ) -> None:
        self._reader, self._until, self._changes, self._with_nights = reader, until, changes, with_nights

    def definitions(self) -> dict[str, Table]:
        if not self._with_nights:
            return {"changes": Table(_CHANGE_COLUMNS)}
        changes = Table(
            _CHANGE_COLUMNS, foreign_keys={("region", "run"): "nights"}, indexes=[("record",), ("id",)]
        )
        return {"changes": changes, "nights": _NIGHTS}

    def rows(self, wanted: Collection[str]) -> Iterator[Row]:
        for change in self._changes:
            cited = " ".join(capture.get("note", capture["id"]) for capture in change["captures"])
            yield "changes", change | {"captures": cited}
        if "nights" in wanted:
            yield from (("nights", night) for night in _night_rows(self._reader, self._until))


class RecordTables:
    """A table for each entity, and those of the captures, the nights and the spells."""

    def __init__(self, reader: RecordReader, until: Cutoff, *, gone: bool) -> None:
        self._reader, self._until, self._gone = reader, until, gone
        self.nights, self.spells = (
            unused_name("nights", reader.layouts),
            unused_name("spells", reader.layouts),
        )
        self._precisions = {name: self._precision_columns(name) for name in reader.layouts}

    def definitions(self) -> dict[str, Table]:
        spells = Table(
            _SPELL_COLUMNS,
            primary_key=("id", "spell"),
            foreign_keys=_record_key(self._reader.roots.values())
            | {("region", "first_run"): self.nights, ("region", "gone_run"): self.nights},
            indexes=[("record",), ("entity", "region")],
        )
        entities = {name: self._entity_table(name) for name in self._reader.layouts}
        return entities | {"captures": _CAPTURES, self.nights: _NIGHTS, self.spells: spells}

    def rows(self, wanted: Collection[str]) -> Iterator[Row]:
        if self.nights in wanted:
            yield from ((self.nights, night) for night in _night_rows(self._reader, self._until))
            if len(wanted) == 1:
                return
        with contextlib.closing(DiskMap()) as cited:
            for stored, record in self._reader.stored_and_shown(self._until, gone=self._gone):
                entities = self._entity_rows(record)
                yield from entities.values()
                for capture in record["captures"] if "captures" in wanted else ():
                    if capture["id"] not in cited.values(key := digest(capture["id"])):
                        cited.put(key, capture["id"])
                        yield "captures", capture
                for spell in self._reader.spells(stored, self._until) if self.spells in wanted else ():
                    if spell.id in entities and (self._gone or not spell.gone):
                        yield self.spells, _spell_row(stored, spell)

    @functools.cached_property
    def _has_places(self) -> bool:
        """Return whether any value is from a spreadsheet or a PDF. If none is, no column is added for it."""
        return any(
            cell.place
            for _, record in self._reader.entities(self._until)
            for _, entity, _ in record.walk("")
            for cell in entity.cells.values()
        )

    def _entity_table(self, name: str) -> Table:
        """Return an entity's table. A parent names its single child, and any other child its parent."""
        reader, layout = self._reader, self._reader.layouts[name]
        links = [layout.parent] if layout.parent and not layout.is_single else []
        links += [child for child in layout.children if reader.layouts[child].is_single]
        columns = dict.fromkeys(("id", "region", *(["record"] if layout.parent else []), *links), "string")
        for field, kind in reader.columns(name).items():
            columns[field] = _COLUMN_TYPES.get(kind, "string")
            if kind not in TEXTS:
                columns[f"{field}_raw"] = "string"
        columns |= dict.fromkeys(("first_seen", *([] if layout.parent else ["last_seen"]), "gone"), "date32")
        columns |= dict.fromkeys(("inferred", "evidence", *self._precisions[name].values()), "string")
        if self._has_places:
            columns[reader.places_key(name)] = "string"
        foreign_keys: dict[tuple[str, ...], str] = {(link,): link for link in links}
        indexes: list[tuple[str, ...]] = [("region",)]
        if layout.parent:
            foreign_keys |= _record_key(root for root in reader.roots.values() if name in self._family(root))
            indexes.append(("record",))
        return Table(columns, layout.lists, ("id",), foreign_keys, indexes)

    def _family(self, name: str) -> set[str]:
        """Return an entity's name with those of all the entities below it."""
        found, waiting = set[str](), [name]
        while waiting:
            found.add(current := waiting.pop())
            waiting += [child for child in self._reader.layouts[current].children if child not in found]
        return found

    def _precision_columns(self, name: str) -> dict[str, str]:
        """Return, for each partial date, the column that says how much of it is known.

        A spreadsheet reads 1981-03 as the first of March, so the text alone would not be enough.
        """
        layout = self._reader.layouts[name]
        return {
            field: unused_name(f"{field}_precision", {*layout.fields, *self._reader.layouts})
            for field, kind in self._reader.columns(name).items()
            if kind == "partial_date" and field not in layout.lists
        }

    def _entity_rows(self, record: Json) -> dict[str, Row]:
        """Return a row for each entity of a record, by its id."""
        erased = {capture["id"] for capture in record["captures"] if "erased" in capture}
        rows: dict[str, Row] = {}
        for name, entity in self._flatten(self._reader.roots[record["region"]], record):
            if entity["id"] in rows and entity["gone"]:  # a shared child is gone only if every copy is
                continue
            evidence = {field: ERASED if key in erased else key for field, key in entity["evidence"].items()}
            cells = entity | {f"{field}_raw": text for field, text in entity["raw"].items()}
            cells |= {"region": record["region"], "record": record["id"]}
            cells |= {"inferred": " ".join(entity["inferred"]), "evidence": _json(evidence)}
            for field, column in self._precisions[name].items():
                cells[column] = entity[field] and _PRECISIONS[entity[field].count("-")]
            if (key := self._reader.places_key(name)) in entity:
                cells[key] = _json(entity[key])
            rows[entity["id"]] = name, cells
        return rows

    def _flatten(self, name: str, entity: Json) -> Iterator[tuple[str, Json]]:
        """Yield an entity and all below it, each with the ids of its parent and of its last children."""
        children = self._reader.layouts[name].children
        yield name, entity | {kind: entity[kind][-1]["id"] if entity[kind] else None for kind in children}
        for kind in children:
            for child in entity[kind]:
                yield from self._flatten(kind, child | {name: entity["id"]})


def _record_key(roots: Iterable[str]) -> dict[tuple[str, ...], str]:
    """Return the foreign key of a `record` column. It has none if its records lie in several tables."""
    tables = set(roots)
    return {("record",): tables.pop()} if len(tables) == 1 else {}


def _night_rows(reader: RecordReader, until: Cutoff) -> Iterator[Json]:
    for code in reader.roots:
        timeline = reader.timeline(code)
        last = timeline.last_written(until)
        for night in timeline.nights:
            # After a change of time zone, a run that is exported may be dated later than the one after it.
            if until.includes(night) or night.run <= last:
                row = _night_row(night) | {"rolling": night.run in timeline.rolling_runs}
                # Reasons and warnings quote URLs, which may name a person.
                yield row if reader.private == KEEP else row | {"reasons": None, "warnings": None}


def _night_row(night: Night) -> Json:
    summary, nothing = night.summary, 0 if night.state in WRITTEN else None
    return {
        "region": night.region,
        "run": night.run,
        "date": night.day,
        "started": iso(night.started),
        "state": night.state.value,
        "accepted": night.accepted,
        **{
            name: summary.get(name, nothing)
            for name in ("seen", "added", "changed", "gone", "rejected", "held")
        },
        "reasons": summary.get("reasons", []),
        "warnings": [*summary.get("notices", ()), *summary.get("warnings", ())],
    }


def _spell_row(record: Record, spell: Spell) -> Json:
    return {
        "region": record.region,
        "record": record.id,
        "entity": spell.entity,
        "id": spell.id,
        "spell": spell.number,
        "appeared_after": spell.appeared_after,
        "first_seen": spell.first_seen,
        "last_seen": spell.last_seen,
        "gone": spell.gone,
        "first_run": spell.first_run,
        "gone_run": spell.gone_run,
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
