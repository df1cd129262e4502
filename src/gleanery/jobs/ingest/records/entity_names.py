"""The names by which a reader tells records and their entities apart. None is made of a private field."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.conversions import TEXTS
from gleanery.jobs.ingest.records.changes import as_text
from gleanery.jobs.ingest.records.entities import Basis, Entity
from gleanery.jobs.ingest.records.layouts import Layout

_MAX_VALUES = 4
_MAX_VALUE_LENGTH = 80


class Name(NamedTuple):
    """How an entity is named to a reader, and where it stands in its record."""

    text: str  # like "Theft, CR-12"
    within: str  # its ancestors below the record, like "booking B7 / charge Theft"


def label(layouts: Mapping[str, Layout], root: str, record: Entity) -> str | None:
    """Return the record's first id or text that is not private or, if it has none, a child's id."""
    values = (
        entity.value(field)
        for name, entity, parent in record.walk(root)
        for field, kind in layouts[name].public_fields().items()
        if kind == "id" or (kind in TEXTS and not parent)
    )
    return next(map(as_text, filter(None, values)), None)


def names(layouts: Mapping[str, Layout], root: str, record: Entity) -> dict[str, Name]:
    """Return the name of each entity in a record, by its id."""
    found = {record.id: Name(label(layouts, root, record) or "", "")}
    for key, name in _names_below(layouts, record, ""):
        found.setdefault(key, name)  # a child that several parents share is named under the first
    return found


def _names_below(layouts: Mapping[str, Layout], parent: Entity, within: str) -> Iterator[tuple[str, Name]]:
    for kind, children in parent.children.items():
        descriptions = [_describe(layouts[kind], child) for child in children]
        alike, occurrences = Counter(descriptions), Counter[str]()
        for child, description in zip(children, descriptions, strict=True):
            # A new child is stored after its siblings, so each keeps its number from night to night.
            occurrences[description] += 1
            numbered = (
                f"{description} #{occurrences[description]}".strip()
                if alike[description] > 1
                else description
            )
            yield child.id, Name(numbered, within)
            ancestor = f"{kind} {numbered}".strip()
            yield from _names_below(layouts, child, f"{within} / {ancestor}" if within else ancestor)


def _describe(layout: Layout, entity: Entity) -> str:
    """Return the values that say best which one it is: its keys, else its texts, else whatever it has."""
    shown = {
        field: as_text(cell.value)
        for field in layout.public_fields()
        if (cell := entity.cells.get(field)) and cell.value is not None and cell.basis == Basis.READ
    }
    keyed = [field for field in shown if field in layout.key_fields]
    texts = [field for field in shown if layout.fields[field] in TEXTS]
    if keyed and all(layout.fields[field] == "id" for field in keyed):
        keyed += [field for field in texts if field not in keyed][:1]  # a number alone says little
    if chosen := keyed or texts:
        values = [shown[field] for field in chosen]
    else:
        values = [f"{field} {text}" for field, text in shown.items()]
    return ", ".join(map(_shorten, values[:_MAX_VALUES]))


def _shorten(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[: _MAX_VALUE_LENGTH - 1]}…"
