"""The names of fields and their values as words, for people who read records and do not process them."""

from collections.abc import Mapping

from gleanery.jobs.ingest.definitions.conversions import TYPES, FieldValue
from gleanery.jobs.ingest.records import entity_names
from gleanery.jobs.ingest.records.entities import Entity, items_of
from gleanery.jobs.ingest.records.layouts import Layout
from gleanery.model.units import count


def name_in_words(name: str) -> str:
    """Return the name of an entity or a field as words, such as "Booking ID" for booking_id."""
    words = " ".join("ID" if word == "id" else word for word in name.split("_"))
    return words[:1].upper() + words[1:]


def heading(root: str, entity: str, field: str) -> str:
    """Return the words for a field. Those for a child's field begin with that child."""
    is_clear = entity == root or field.startswith(f"{entity}_")
    return name_in_words(field if is_clear else f"{entity}_{field}")


def value_in_words(value: FieldValue, kind: str) -> str:
    """Return a value of a field of this type as words. Semicolons part the items of a list."""
    return "; ".join(_item_in_words(item, kind) for item in items_of(value))


def title(layouts: Mapping[str, Layout], root: str, record: Entity) -> str:
    """Return what a record is called: its name, or else its first text, or else one of its numbers."""
    texts = [name for name, kind in layouts[root].fields.items() if kind in ("name", "text")]
    named = [name for name in texts if {"name", "title"} & set(name.split("_"))]
    values = (value_in_words(record.value(name), "text") for name in (*named, *texts))
    return next(filter(None, values), None) or entity_names.label(layouts, root, record) or record.id


def _item_in_words(item: object, kind: str) -> str:
    if isinstance(item, bool):
        return "Yes" if item else "No"
    if isinstance(item, int | float):
        if kind == "duration":
            return count(int(item), "day")
        return f"{item:,.2f}" if kind == "money" and round(item, 2) == item else str(item).removesuffix(".0")
    if kind == "datetime":
        return str(item).replace("T", " ")
    return str(item) if kind in TYPES else str(item).replace("_", " ").capitalize()  # a member of an enum
