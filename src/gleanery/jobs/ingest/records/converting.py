"""The conversion of a draft's texts into an entity with typed values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import date

from gleanery.jobs.ingest.definitions import conversions
from gleanery.jobs.ingest.definitions.conversions import Conventions
from gleanery.jobs.ingest.definitions.schema import EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.model.request import Json

MAX_AGE = 130


class Converter:
    def __init__(self, conventions: Conventions, day_of: Callable[[str], date]) -> None:
        self._conventions, self._day_of = conventions, day_of
        self.unread: Counter[tuple[str, str]] = Counter()  # by field and cause
        self.samples: dict[tuple[str, str], list[str]] = defaultdict(list)  # none of private fields
        self._private: list[str] = []  # the texts of the record at hand

    def record(self, root: EntityType, draft: Json, page: str, place: str, faults: list[str]) -> Entity:
        texts = draft.get("fields", {})
        self._private = [texts[name][0] for name, own in root.fields.items() if own.private and name in texts]
        return self._convert(root, draft, page, place, faults)

    def _convert(self, own: EntityType, draft: Json, page: str, place: str, faults: list[str]) -> Entity:
        """`place` tells this draft from all others. What is wrong with it is added to `faults`."""
        faults += draft.get("faults", ())
        entity = Entity(same=f"{page} {draft['same']}" if "same" in draft else "")
        for name, (text, capture) in draft.get("fields", {}).items():
            if name in own.fields:  # the drafts of an erased page may be of an older schema
                entity.cells[name] = self._cell(f"{own.name}.{name}", own.fields[name], text, capture)
        for name, field in own.fields.items():
            if field.parts:
                _name(entity.cells, name, field.parts)
            elif field.from_age and entity.value(name) is None:
                self._guess(entity.cells, name, field.from_age)
        for name, drafts in draft.get("children", {}).items():
            for number, one in enumerate(drafts if name in own.children else ()):
                child = self._convert(own.children[name], one, page, f"{place} {name} {number}", faults)
                # With no `each` of their own, children stand one to a row, and a page's rows add up.
                child.listing = place if "listed" in one else page
                if child.cells or child.children:  # a rule may have emptied it
                    entity.children.setdefault(name, []).append(child)
        return entity

    def _cell(self, label: str, field: Field, text: str, capture: str) -> Cell:
        try:
            value = self._conventions.read(field.type, text, self._day_of(capture), field.tense)
            return Cell(value, "" if value and field.type in conversions.TEXTS else text, capture)
        except ValueError as error:
            self.unread[problem := (label, str(error))] += 1
            samples, shown = self.samples[problem], set(keys.words(text))
            is_private = field.private or any(set(keys.words(own)) <= shown for own in self._private)
            if not is_private and len(samples) < 3 and text[:60] not in samples:
                samples.append(text[:60])
            return Cell(None, text, capture)

    def _guess(self, cells: dict[str, Cell], name: str, source: str) -> None:
        if (age := cells.get(source)) and isinstance(age.value, int) and 0 <= age.value <= MAX_AGE:
            born = date(self._day_of(age.capture).year - age.value, 1, 1)
            cells[name] = Cell(
                born.isoformat(), cells[name].raw if name in cells else "", age.capture, Basis.AGE
            )


def _name(cells: dict[str, Cell], whole: str, parts: Sequence[str]) -> None:
    given = [cells.get(part) for part in parts]
    if known := cells.get(whole):
        surname, first, middle = conversions.split_name(str(known.value))
        texts = (surname, first, middle) if len(parts) == 3 else (surname, f"{first} {middle}".strip())
        if not any(given):
            cells |= {
                part: Cell(text, "", known.capture, Basis.NAME)
                for part, text in zip(parts, texts, strict=True)
                if text
            }
    elif source := next(filter(None, given), None):
        surname, first, middle = [*(str(cell.value) if cell else "" for cell in given), ""][:3]
        cells[whole] = Cell(conversions.join_name(surname, first, middle), "", source.capture, Basis.NAME)
