"""The entities and fields of stored records, as each night noted them down from its schema."""

import json
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from gleanery.model.request import Json
from gleanery.store import nights
from gleanery.store.database import Db


@dataclass(slots=True)
class Layout:
    """An entity's fields and children in all the schemas that a workspace has used."""

    parent: str | None
    is_single: bool
    fields: dict[str, str] = field(default_factory=dict)  # with their types
    private: set[str] = field(default_factory=set)
    lists: set[str] = field(default_factory=set)
    key_fields: set[str] = field(default_factory=set)
    children: list[str] = field(default_factory=list)

    def public_fields(self) -> dict[str, str]:
        """Return the fields that are not private, with their types."""
        return {name: kind for name, kind in self.fields.items() if name not in self.private}


def load(db: Db, regions: Iterable[str]) -> tuple[dict[str, Layout], dict[str, str]]:
    """Return the layout of each entity that these regions have had, and each region's root entity."""
    used = nights.layouts(db, regions)
    texts = nights.file_texts(db, (digest for _, digest in used))
    schemas = {digest: json.loads(text) for digest, text in texts.items()}
    layouts: dict[str, Layout] = {}
    for schema in schemas.values():
        _add_schema(layouts, schema)
    roots = {region: next(iter(schemas[digest])) for region, digest in used}
    return layouts, dict(sorted(roots.items()))


def unused_name(name: str, taken: Container[str]) -> str:
    """Return the name for a table or column that an export adds, given those that the schema uses.

    No name in a schema starts with an underscore, so one in front always sets it apart.
    """
    return f"_{name}" if name in taken else name


def _add_schema(layouts: dict[str, Layout], schema: Json) -> None:
    """Merge in one schema. A field that is private or a list in any schema is so in all of them."""
    for name, given in schema.items():
        layout = layouts.setdefault(name, Layout(given["parent"], given["single"]))
        for field_name, kind in given["fields"].items():
            has_one_type = layout.fields.get(field_name, kind) == kind
            layout.fields[field_name] = kind if has_one_type else "text"
        layout.private.update(given["private"])
        # Layouts that the first release stored have neither of these.
        layout.lists.update(given.get("lists", ()))
        layout.key_fields.update(given.get("key_fields", ()))
        if given["parent"] and name not in (siblings := layouts[given["parent"]].children):
            siblings.append(name)
