"""Stored records as users get them, now or as of an earlier night, with the evidence for their values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest.definitions import stored_regions
from gleanery.jobs.ingest.records import keys, layouts
from gleanery.jobs.ingest.records.changes import NO_CELL
from gleanery.jobs.ingest.records.entities import Basis, Entity, Hasher, items_of, unmask
from gleanery.jobs.ingest.records.spells import NOW, Cutoff, RecordHistory, Spell, Timeline
from gleanery.model import urls
from gleanery.model.errors import InputError, NotFoundError
from gleanery.model.request import Json
from gleanery.store import captures, nights, records
from gleanery.store.database import Db, batched
from gleanery.store.records import Record
from gleanery.workspace.folder import Workspace

KEEP, DROP, PSEUDONYMISE = "keep", "drop", "pseudonymise"

_SHEET_NAME = re.compile(r"(?s)(?<=^sheet ).*(?=, row )")
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")


class RecordReader:
    """Reads the records of some regions, or of all, as one transaction sees them.

    `private` says whether private fields are kept, dropped or pseudonymised.
    """

    def __init__(
        self, workspace: Workspace, db: Db, regions: Sequence[str] = (), private: str = KEEP
    ) -> None:
        self._workspace, self.db, self.private = workspace, db, private
        known = nights.regions(db)
        if unknown := next((code for code in regions if code not in known), None):
            raise InputError(f"{workspace.folder}: holds no region {unknown!r}. {suggest(unknown, known)}")
        self.layouts, self.roots = layouts.load(db, regions or known)
        self._hasher = Hasher(nights.secret(db)) if private == PSEUDONYMISE else None
        self._timeline: tuple[str, Timeline] | None = None

    def find(self, name: str) -> Record:
        """Return the record with this id or, for FIELD=VALUE, the only one that has that value."""
        if found := records.by_id(self.db, [name.strip().lower()]):
            return found.popitem()[1]
        wanted, equals, text = name.partition("=")
        fitting = [
            record
            for code in (self.roots if equals else ())
            for record in records.of_region(self.db, code)
            if self._has_value(record, wanted.strip().lower(), text.strip())
        ]
        if len(fitting) > 1:
            ids = ", ".join(f"{record.id} ({record.region})" for record in fitting[:10])
            raise InputError(f"{len(fitting):,} records have that {wanted}: {ids}. Name one by its id.")
        if not fitting:
            raise NotFoundError(
                f"{self._workspace.folder}: holds no such record. Give an id from an export, or FIELD=VALUE."
            )
        return fitting[0]

    def timeline(self, code: str) -> Timeline:
        """Return a region's nights. Only the last region is cached, since exports go region by region."""
        if self._timeline is None or self._timeline[0] != code:
            of_region = nights.of_region(self.db, code)
            self._timeline = code, Timeline(of_region, stored_regions.rolling_runs(self.db, of_region))
        return self._timeline[1]

    def entities(self, cutoff: Cutoff = NOW) -> Iterator[tuple[Record, Entity]]:
        """Yield each stored record with its entities as they were at the cutoff."""
        for code in self.roots:
            last = None if cutoff == NOW else self.timeline(code).last_written(cutoff)
            for batch in batched(records.of_region(self.db, code)):
                if last is None:
                    yield from ((record, Entity.decode(record.data)) for record in batch)
                    continue
                versions = records.as_of(self.db, [record.id for record in batch], last)
                for record in (record for record in batch if record.id in versions):
                    yield record, unmask(Entity.decode(versions[record.id].data), Entity.decode(record.data))

    def records(self, cutoff: Cutoff = NOW, *, gone: bool = True) -> Iterator[Json]:
        """Yield each record as a line of JSONL has it. Without `gone`, what is gone is left out."""
        return (shown for _, shown in self.stored_and_shown(cutoff, gone=gone))

    def stored_and_shown(self, cutoff: Cutoff, *, gone: bool) -> Iterator[tuple[Record, Json]]:
        """Yield pairs of a stored record and the JSON that `records` yields for it."""
        for batch in batched(pair for pair in self.entities(cutoff) if gone or not pair[1].gone):
            cited = self.cite(capture for _, entity in batch for capture in _captures(entity))
            for record, entity in batch:
                extra = {
                    "last_seen": self._last_seen(record, cutoff),
                    "captures": [cited[capture] for capture in _captures(entity)],
                }
                tree = self._as_json(self.roots[record.region], entity, extra, gone=gone)
                yield record, {"id": record.id, "region": record.region} | tree

    def spells(self, record: Record, cutoff: Cutoff) -> list[Spell]:
        """Return the spells of a record and of its children, as they stood at the cutoff."""
        timeline, versions = self.timeline(record.region), records.history(self.db, record.id)
        history = RecordHistory(timeline, self.roots[record.region], record, versions)
        return history.spells(timeline.last_written(cutoff))

    def cite(self, ids: Iterable[str]) -> dict[str, Json]:
        """Return these captures as exports show them, by id."""
        citations = {
            key: self._workspace.cite(stored) for key, stored in captures.by_id(self.db, set(ids)).items()
        }
        if self.private != KEEP:  # a URL may name the person
            for cited in citations.values():
                cited.pop("url", None)
        return citations

    def evidence(self, record: Record, ids: Iterable[str]) -> dict[str, Json]:
        """Cite captures for a history, without the path of a URL that holds a private value of the record."""
        citations = self.cite(filter(None, ids))
        private = self.private_words(record) if citations else []
        for cited in (cited for cited in citations.values() if "url" in cited):
            origin = urls.origin(cited["url"])
            if _holds_any(unquote(cited["url"].removeprefix(origin)), private):
                cited["url"] = f"{origin}/(private)"
        return citations

    def private_words(self, record: Record) -> list[set[str]]:
        """Return the words of each private value that a record has."""
        return [
            set(keys.words(str(text)))
            for name, entity, _ in Entity.decode(record.data).walk(self.roots[record.region])
            for field, cell in entity.cells.items()
            if field in self.layouts[name].private
            for text in (*items_of(cell.value), cell.raw)
            if text
        ]

    def shown_place(self, place: str, private: Iterable[set[str]] = ()) -> str:
        """Return a value's place in its file, without a sheet's name that may be a person's."""
        sheet = _SHEET_NAME.search(place)
        if sheet and (self.private != KEEP or _holds_any(sheet[0], private)):
            return _SHEET_NAME.sub("(private)", place)
        return place

    def columns(self, name: str) -> dict[str, str]:
        """Return the fields of an entity that are shown, with their types."""
        layout = self.layouts[name]
        if self.private == DROP:
            return layout.public_fields()
        return layout.fields | dict.fromkeys(layout.private if self._hasher else (), "text")

    def places_key(self, name: str) -> str:
        """Return the key, or the column, under which an entity gives the places of its values."""
        layout = self.layouts[name]
        return layouts.unused_name("places", {*layout.fields, *layout.children, layout.parent or ""})

    def _has_value(self, record: Record, field: str, text: str) -> bool:
        return any(
            _is_written_as(item, self.layouts[name].fields.get(field, "text"), text)
            for name, entity, _ in Entity.decode(record.data).walk(self.roots[record.region])
            for item in items_of(entity.value(field))
        )

    def _last_seen(self, record: Record, cutoff: Cutoff) -> str | None:
        if cutoff != NOW:
            timeline = self.timeline(record.region)
            if timeline.last_written(cutoff) != timeline.last_written(NOW):
                spells = (spell for spell in self.spells(record, cutoff) if spell.id == record.id)
                return max((spell.last_seen for spell in spells), default=None)
        return record.last_seen or None

    def _as_json(self, name: str, entity: Entity, extra: Json, *, gone: bool) -> Json:
        layout, columns = self.layouts[name], self.columns(name)
        cells = {field: cell for field, cell in entity.cells.items() if field in columns}
        hidden = layout.private if self._hasher else set()
        values = {field: cells.get(field, NO_CELL).value for field in columns}
        values |= {field: self._pseudonym(field, values[field]) for field in hidden}
        places = {field: self.shown_place(cell.place) for field, cell in cells.items() if cell.place}
        return {
            "id": entity.id,
            **values,
            **{
                kind: [
                    self._as_json(kind, child, {}, gone=gone)
                    for child in entity.children.get(kind, ())
                    if gone or not child.gone
                ]
                for kind in layout.children
            },
            "raw": {field: cell.raw for field, cell in cells.items() if cell.raw and field not in hidden},
            "inferred": [
                field for field, cell in cells.items() if cell.basis not in (Basis.READ, Basis.NAME)
            ],
            "evidence": {field: cell.capture for field, cell in cells.items() if cell.capture},
            "first_seen": entity.first_seen,
            "gone": entity.gone or None,
            **extra,
            **({self.places_key(name): places} if places else {}),
        }

    def _pseudonym(self, field: str, value: Any) -> Any:
        assert self._hasher
        if value is None:
            return None
        if isinstance(value, list):
            return [self._pseudonym(field, item) for item in value]
        return "x" + self._hasher.word(f"pseudonym {field} {' '.join(keys.words(str(value)))}")


def _is_written_as(value: object, kind: str, text: str) -> bool:
    """Return whether a user's text means this value. Words may come in any order, unlike a date's parts."""
    if kind in ("date", "partial_date", "datetime") and _ISO_DATE.match(text):
        return _is_same_time(str(value), text) if kind == "datetime" else value == text
    return sorted(keys.words(str(value))) == sorted(keys.words(text))


def _is_same_time(value: str, text: str) -> bool:
    """Return whether the text gives the value's day, its local time, or the same moment in any zone."""
    try:
        stored, asked = datetime.fromisoformat(value), datetime.fromisoformat(text)
    except ValueError:
        return False
    if _ISO_DATE.fullmatch(text):
        return stored.date() == asked.date()
    return asked == (stored if asked.tzinfo else stored.replace(tzinfo=None))


def _holds_any(text: str, values: Iterable[set[str]]) -> bool:
    shown = set(keys.words(text))
    return any(words and words <= shown for words in values)


def _captures(record: Entity) -> list[str]:
    cells = (cell for _, entity, _ in record.walk("") for cell in entity.cells.values())
    return sorted({cell.capture for cell in cells if cell.capture})
