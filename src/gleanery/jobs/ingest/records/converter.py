"""The conversion of a draft's texts into an entity with typed values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from datetime import date

from gleanery.jobs.ingest.definitions import conversions, dates
from gleanery.jobs.ingest.definitions.conversions import Conventions, Item
from gleanery.jobs.ingest.definitions.schema import EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.model import secret_references
from gleanery.model.request import Json

MAX_AGE = 130


class Converter:
    """Converts a night's drafts, and keeps count of the texts that gave no value."""

    def __init__(self, conventions: Conventions, day_of: Callable[[str], date]) -> None:
        self._conventions, self._day_of = conventions, day_of
        self.unread: Counter[tuple[str, str]] = Counter()  # by field and cause
        self.samples: dict[tuple[str, str], list[str]] = defaultdict(list)  # never of private fields
        self.captures: dict[tuple[str, str], str] = {}  # the first capture, by field and cause
        self._private: list[str] = []  # the private texts of the record that is being converted
        self._warned: set[Hashable] = set()  # the dates that were found to be too early

    def record(self, root: EntityType, draft: Json, page: str, place: str, faults: list[str]) -> Entity:
        """Convert a record's draft, and add what is wrong with it to `faults`.

        `page` is the id of its capture, and `place` is a text that tells this draft from all others.
        """
        self._private = [
            text
            for name, (whole, capture) in draft.get("fields", {}).items()
            if name in root.fields and root.fields[name].private
            for text in self._texts(root.fields[name], whole, capture)
        ]
        return self._convert(root, draft, page, place, faults)

    def empty_early_dates(self, root: EntityType, record: Entity, sources: Collection[Hashable]) -> None:
        """Empty each date of a merged record that lies before its `not_before`, and keep its raw text.

        `sources` name the drafts that were merged. A date is counted once, however often they are merged.
        """
        for entity_type, entity, name in list(self._early_dates(root, record)):
            field, cell = entity_type.fields[name], entity.cells[name]
            entity.cells[name] = cell._replace(value=None)
            occurrences = {(source, entity_type.name, name, cell.raw, cell.capture) for source in sources}
            if self._warned.isdisjoint(occurrences):
                self._private = [
                    private.raw or str(private.value)
                    for key, private in record.cells.items()
                    if root.fields[key].private
                ]
                cause = f"lies before {entity_type.name}.{field.not_before}"
                self._warn(f"{entity_type.name}.{name}", cause, field, cell.raw, cell.capture)
            self._warned |= occurrences

    def _early_dates(
        self, entity_type: EntityType, entity: Entity
    ) -> Iterator[tuple[EntityType, Entity, str]]:
        for name, field in entity_type.fields.items():
            if field.not_before:
                later, earlier = _read_date(entity, name), _read_date(entity, field.not_before)
                if later and earlier and dates.is_before(later, earlier, self._conventions.zone):
                    yield entity_type, entity, name
        for name, children in entity.children.items():
            for child in children:
                yield from self._early_dates(entity_type.children[name], child)

    def _convert(
        self, entity_type: EntityType, draft: Json, page: str, place: str, faults: list[str]
    ) -> Entity:
        faults += draft.get("faults", ())
        entity = Entity(same=f"{page} {draft['same']}" if "same" in draft else "")
        places = draft.get("places", {})
        for name, (text, capture) in draft.get("fields", {}).items():
            if name in entity_type.fields:  # the drafts of an erased page may be of an older schema
                cell = self._cell(f"{entity_type.name}.{name}", entity_type.fields[name], text, capture)
                entity.cells[name] = cell._replace(place=places[name]) if name in places else cell
        for name, field in entity_type.fields.items():
            if field.parts:
                _complete_name(entity.cells, name, field.parts)
            elif field.from_age and entity.value(name) is None:
                self._guess_from_age(entity.cells, name, field.from_age)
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

    def _cell(self, label: str, field: Field, text: str, capture: str) -> Cell:
        if secrets := secret_references.names_in(text):
            self._warn(label, f"holds the secret {secrets[0]}, which is never stored", field, "", capture)
            return Cell(None, text, capture)
        if not field.is_list:
            value = self._read(label, field, text, capture)
            return Cell(value, "" if value and field.type in conversions.TEXTS else text, capture)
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
        today = self._day_of(capture)
        try:
            return self._conventions.read(field.type, text, today, field.tense, refuses_placeholders=True)
        except ValueError as error:
            self._warn(label, str(error), field, text, capture)
            return None

    def _warn(self, label: str, cause: str, field: Field, text: str, capture: str) -> None:
        self.unread[label, cause] += 1
        self.captures.setdefault((label, cause), capture)
        samples, shown = self.samples[label, cause], set(keys.words(text))
        is_private = field.private or any(set(keys.words(private)) <= shown for private in self._private)
        if text and not is_private and len(samples) < 3 and text[:60] not in samples:
            samples.append(text[:60])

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
    given = [cells.get(part) for part in parts]
    if known := cells.get(whole):
        surname, first, middle = conversions.split_name(str(known.value))
        texts = (surname, first, middle) if len(parts) == 3 else (surname, f"{first} {middle}".strip())
        if not any(given):
            cells |= {
                part: Cell(text, "", known.capture, Basis.NAME, place=known.place)
                for part, text in zip(parts, texts, strict=True)
                if text
            }
    elif source := next(filter(None, given), None):
        surname, first, middle = [*(str(cell.value) if cell else "" for cell in given), ""][:3]
        name = conversions.join_name(surname, first, middle)
        cells[whole] = Cell(name, "", source.capture, Basis.NAME, place=source.place)
