"""The conversion of a draft's texts into an entity with typed values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from datetime import date
from itertools import repeat

from msgspec.structs import replace

from gleanery.jobs.ingest.definitions import conversions, dates
from gleanery.jobs.ingest.definitions.conversions import Conventions, Item
from gleanery.jobs.ingest.definitions.schema import EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.model import secret_references
from gleanery.model.request import Json

MAX_AGE = 130
_SECRET = "redacted-"
_NAME = Basis.NAME  # which is slow to reach by way of its class
_MAX_KNOWN = 50_000  # values that are remembered by their texts


class Converter:
    """Converts a night's drafts, and keeps count of the texts that gave no value."""

    def __init__(self, conventions: Conventions, day_of: Callable[[str], date]) -> None:
        self._conventions, self._day_of = conventions, day_of
        self.unread: Counter[tuple[str, str]] = Counter()  # by field and cause
        self.samples: dict[tuple[str, str], list[str]] = defaultdict(list)  # never of private fields
        self.captures: dict[tuple[str, str], str] = {}  # the first capture, by field and cause
        self._warned: set[Hashable] = set()  # the dates that were found to be too early
        self._known: dict[tuple[str, str, str, date], Item | None] = {}  # by type, tense, text and day
        self._private: Callable[[], list[str]] = list  # gives the private texts of the record at hand
        # Whether the last draft gave no warning, and would give the same values on any later day of its year.
        self.is_steady = True

    def record(self, root: EntityType, draft: Json, page: str, place: str, faults: list[str]) -> Entity:
        """Convert a record's draft, and add what is wrong with it to `faults`.

        `page` is the id of its capture, and `place` is a text that tells this draft from all others.
        """
        self.is_steady = True
        self._private = lambda: [
            text
            for name, (whole, capture) in draft.get("fields", {}).items()
            if name in root.fields and root.fields[name].private
            for text in self._texts(root.fields[name], whole, capture)
        ]
        return self._convert(root, draft, page, place, faults)

    def plain_cell(self, entity_type: EntityType, name: str, capture: str, text: str) -> Cell | None:
        """Return a text's cell, or None if it has no value, gives a warning or is not steady."""
        self.is_steady = True
        cell = self._cell(entity_type, name, text, capture)
        return cell if self.is_steady and cell.value is not None else None

    def plain_texts(self, field: Field, texts: Sequence[str], capture: str) -> list[Cell] | None:
        """Return the cells of a whole column of texts, ids or names, or None if any needs a closer look."""
        if field.type not in conversions.TEXTS or _SECRET in "".join(texts):
            return None
        if not all(map(conversions.read_text, repeat(field.type), texts)):
            return None
        return list(map(Cell, texts, repeat(""), repeat(capture)))

    def derive(self, entity_type: EntityType, cells: dict[str, Cell]) -> None:
        """Add the cells that follow from others: a name or its parts, and a date of birth from an age."""
        for name, field in entity_type.derived_fields.items():
            if field.parts:
                _complete_name(cells, name, field.parts)
            elif name not in cells or cells[name].value is None:
                self._guess_from_age(cells, name, field.from_age)

    def empty_early_dates(self, root: EntityType, record: Entity, sources: Collection[Hashable]) -> bool:
        """Empty each date of a merged record that lies before its `not_before`, and keep its raw text.

        `sources` name the drafts that were merged. A date is counted once, however often they are merged.
        Return whether there was any.
        """
        early = self._early_dates(root, record)
        for entity_type, entity, name in early:
            field, cell = entity_type.fields[name], entity.cells[name]
            entity.cells[name] = replace(cell, value=None)
            occurrences = {(source, entity_type.name, name, cell.raw, cell.capture) for source in sources}
            if self._warned.isdisjoint(occurrences):
                self._private = lambda: [
                    private.raw or str(private.value)
                    for key, private in record.cells.items()
                    if root.fields[key].private
                ]
                cause = f"lies before {entity_type.name}.{field.not_before}"
                self._warn(f"{entity_type.name}.{name}", cause, field, cell.raw, cell.capture)
            self._warned |= occurrences
        return bool(early)

    def _early_dates(self, entity_type: EntityType, entity: Entity) -> list[tuple[EntityType, Entity, str]]:
        found = []
        for name, field in entity_type.bounded_fields.items():
            if name in entity.cells:
                later, earlier = _read_date(entity, name), _read_date(entity, field.not_before)
                if later and earlier and dates.is_before(later, earlier, self._conventions.zone):
                    found.append((entity_type, entity, name))
        for name, children in entity.children.items():
            for child in children:
                found += self._early_dates(entity_type.children[name], child)
        return found

    def _convert(
        self, entity_type: EntityType, draft: Json, page: str, place: str, faults: list[str]
    ) -> Entity:
        faults += draft.get("faults", ())
        entity, fields = Entity(same=f"{page} {draft['same']}" if "same" in draft else ""), entity_type.fields
        for name, (text, capture) in draft.get("fields", {}).items():
            if name in fields:  # the drafts of an erased page may be of an older schema
                entity.cells[name] = self._cell(entity_type, name, text, capture)
        for name, where in draft["places"].items() if "places" in draft else ():
            if name in entity.cells:
                entity.cells[name] = replace(entity.cells[name], place=where)
        self.derive(entity_type, entity.cells)
        for name, drafts in draft.get("children", {}).items():
            for number, child_draft in enumerate(drafts if name in entity_type.children else ()):
                child = self._convert(
                    entity_type.children[name], child_draft, page, f"{place} {name} {number}", faults
                )
                # With no `each` of their own, children stand one to a row, and a page's rows add up.
                child.listing = place if "listed" in child_draft else page
                if child.cells or child.children:  # a rule may have emptied it
                    entity.children.setdefault(name, []).append(child)
        return entity

    def _cell(self, entity_type: EntityType, name: str, text: str, capture: str) -> Cell:
        field, label = entity_type.fields[name], f"{entity_type.name}.{name}"
        if _SECRET in text and (secrets := secret_references.names_in(text)):
            self._warn(label, f"holds the secret {secrets[0]}, which is never stored", field, "", capture)
            return Cell(None, text, capture)
        if not field.is_list:
            if field.type in conversions.TEXTS:
                words = conversions.read_text(field.type, text)
                return Cell(words, "" if words else text, capture)
            return Cell(self._read(label, field, text, capture), text, capture)
        items = self._texts(field, text, capture)
        values = (self._read(f"an item of {label}", field, item, capture) for item in items)
        return Cell([value for value in dict.fromkeys(values) if value is not None] or None, text, capture)

    def _texts(self, field: Field, text: str, capture: str) -> Iterable[str]:
        """Return the texts of a list's items, or the one text of another field."""
        if not field.is_list:
            return [text]
        return self._conventions.split(field.type, text, self._day_of(capture), field.separators)

    def _read(self, label: str, field: Field, text: str, capture: str) -> Item | None:
        """Return a text's value. If it cannot be read, count a warning and return None."""
        key = (field.type, field.tense, text, today := self._day_of(capture))
        if key in self._known:
            return self._known[key]
        try:
            value = self._conventions.read(field.type, text, today, field.tense, refuses_placeholders=True)
        except ValueError as error:
            self._warn(label, str(error), field, text, capture)
            return None
        if self._changes_century(field, text, value, today):
            self.is_steady = False
        else:
            if len(self._known) >= _MAX_KNOWN:
                self._known.clear()
            self._known[key] = value
        return value

    def _changes_century(self, field: Field, text: str, value: Item | None, today: date) -> bool:
        """Return whether a date's year has two digits, which will be read otherwise before this year ends."""
        if field.type not in conversions.DATES or not isinstance(value, str) or value[:4] in text:
            return False
        try:
            return self._conventions.read(field.type, text, date(today.year, 12, 31), field.tense) != value
        except ValueError:
            return True

    def _warn(self, label: str, cause: str, field: Field, text: str, capture: str) -> None:
        self.is_steady = False
        self.unread[label, cause] += 1
        # The least are kept, so that a warning does not depend on the order in which listings are merged.
        self.captures[label, cause] = min(self.captures.get((label, cause), capture), capture)
        samples, sample = self.samples[label, cause], text[:60]
        if text and not field.private and sample not in samples and (len(samples) < 3 or sample < samples[2]):
            shown = set(keys.words(text))
            if not any(set(keys.words(private)) <= shown for private in self._private()):
                samples[:] = sorted([*samples, sample])[:3]

    def _guess_from_age(self, cells: dict[str, Cell], name: str, source: str) -> None:
        if (age := cells.get(source)) and isinstance(age.value, int) and 0 <= age.value <= MAX_AGE:
            born = date(self._day_of(age.capture).year - age.value, 1, 1)
            raw = cells[name].raw if name in cells else ""
            cells[name] = Cell(born.isoformat(), raw, age.capture, Basis.AGE, place=age.place)


def _read_date(entity: Entity, name: str) -> str:
    """Return a date that the site itself gave, or "" if it is missing or inferred."""
    cell = entity.cells.get(name)
    return cell.value if cell and cell.basis == Basis.READ and isinstance(cell.value, str) else ""


def _complete_name(cells: dict[str, Cell], whole: str, parts: Sequence[str]) -> None:
    """Fill a name's parts from the whole name, or the whole name from its parts, whichever is missing."""
    given = list(map(cells.get, parts))
    if known := cells.get(whole):
        if not any(given):
            surname, first, middle = conversions.split_name(str(known.value))
            texts = (surname, first, middle) if len(parts) == 3 else (surname, f"{first} {middle}".strip())
            for part, text in zip(parts, texts, strict=True):
                if text:
                    cells[part] = Cell(text, "", known.capture, _NAME, "", known.place)
    elif source := next(filter(None, given), None):
        surname, first, middle = [*(str(cell.value) if cell else "" for cell in given), ""][:3]
        name = conversions.join_name(surname, first, middle)
        cells[whole] = Cell(name, "", source.capture, Basis.NAME, place=source.place)
