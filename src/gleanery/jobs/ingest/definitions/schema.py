"""What a record is: a tree of entities, their fields, and what tells one from another."""

import functools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.conversions import DATES, LIST, SHADOWED_TYPES, TYPES

TODAY = "today"

# Words of the language, and the keys that exports add.
_RESERVED = frozenset(
    "each section let when id region record raw inferred evidence captures first_seen last_seen gone".split()
)
_PLAIN_NAME = re.compile(r"[^\W\d_]\w*")
_ENTITY_KEYS = "fields keys children required repeats closed_when gone gone_with_parent".split()
_FIELD_KEYS = (
    "type list separator private required identifies default tense not_before from_age parts".split()
)


@dataclass(frozen=True, slots=True)
class Field:
    """A field of an entity, as the schema declares it."""

    type: str  # one of TYPES, or an enum's name. A list has that of its items
    private: bool = False
    required: bool = False
    default: Yaml | None = None
    tense: str = ""
    from_age: str = ""  # the field that a missing date is guessed from
    parts: tuple[str, ...] = ()  # the fields for a name's surname, given names and middle names
    is_list: bool = False
    separators: tuple[str, ...] = ()  # between a list's items, in place of the usual ones
    not_before: str = ""  # the field with the earliest date that this one may have
    identifies: bool = False  # it says who a record is about, as the fields of its keys do


Path = tuple[str, ...]  # a field's name, perhaps after a child's name


@dataclass(slots=True, eq=False)
class EntityType:
    """An entity as the schema declares it, such as a person or a booking, with its place in the tree."""

    name: str
    fields: dict[str, Field]
    required: bool  # its parent gets a blank one if the site shows none
    repeats: bool  # one parent may have several that look alike
    parent: "EntityType | None" = None
    is_single: bool = False  # its parent has `one` of it, not `many`
    children: "dict[str, EntityType]" = field(default_factory=dict)
    keys: list[tuple[Path, ...]] = field(default_factory=list)  # the strongest first
    closed_when: dict[str, list[Yaml]] = field(default_factory=dict)  # an empty list stands for `filled`
    gone: dict[str, Yaml] = field(default_factory=dict)
    gone_with_parent: dict[str, Yaml] = field(default_factory=dict)
    # These follow from `fields`, and spare each of a million records a loop over all of them.
    public_fields: frozenset[str] = field(init=False)
    required_fields: list[str] = field(init=False)
    derived_fields: dict[str, Field] = field(init=False)  # those with `parts` or `from_age`
    bounded_fields: dict[str, Field] = field(init=False)  # those with `not_before`

    def __post_init__(self) -> None:
        fields = self.fields.items()
        self.public_fields = frozenset(name for name, spec in fields if not spec.private)
        self.required_fields = [name for name, spec in fields if spec.required]
        self.derived_fields = {name: spec for name, spec in fields if spec.parts or spec.from_age}
        self.bounded_fields = {name: spec for name, spec in fields if spec.not_before}

    def walk(self) -> "Iterator[EntityType]":
        """Yield this type and all the types below it, parents first."""
        yield self
        for child in self.children.values():
            yield from child.walk()

    def field_at(self, path: Path) -> Field:
        """Return the field that a key's path names, in this type or in a child."""
        return (self.children[path[0]] if len(path) > 1 else self).fields[path[-1]]

    def constants(self) -> Iterator[tuple[Field, Yaml]]:
        """Yield each value that the schema itself gives to a field, such as a default, with that field."""
        yield from ((spec, spec.default) for spec in self.fields.values() if spec.default)
        for given in (self.gone, self.gone_with_parent):
            yield from ((self.fields[name], node) for name, node in given.items())
        yield from ((self.fields[name], node) for name, nodes in self.closed_when.items() for node in nodes)


@functools.lru_cache(maxsize=256)
def compile_entities(layers: tuple[Yaml, ...], enums: tuple[str, ...]) -> EntityType:
    """Merge the layers of `entities`, and return the root type. Raise DefinitionError for a mistake."""
    whole = functools.reduce(Yaml.overridden_by, layers)
    nodes = {_name(node): node for node in whole.mapping().values() if node.value is not None}
    given = {name: node.fields(_ENTITY_KEYS) for name, node in nodes.items()}
    types = {name: _entity(nodes[name], keys, enums) for name, keys in given.items()}
    for name, keys in given.items():
        entity = types[name]
        for child, count in _mapping(keys, "children", types, "an entity").items():
            if other := types[child].parent:
                raise count.error(f"is a child of {other.name} too. An entity has one parent.")
            if child in entity.fields:
                raise count.error(f"is a field of {name} too. Rename one.")
            types[child].parent, entity.children[child] = entity, types[child]
            types[child].is_single = count.choice(("one", "many"), "a number of children") == "one"
    roots = [entity for entity in types.values() if entity.parent is None]
    if len(roots) != 1 or len(list(roots[0].walk())) != len(types):
        raise whole.error("must form one tree. Name each entity but the first under its parent's 'children'.")
    for name, keys in given.items():
        _add_keys_and_closing(types[name], keys)
    if not roots[0].keys:
        raise nodes[roots[0].name].error(
            "has no keys. Say which fields tell one from another, like 'keys: [number]'."
        )
    return roots[0]


def _entity(node: Yaml, keys: dict[str, Yaml], enums: Collection[str]) -> EntityType:
    nodes = keys["fields"].mapping().values() if "fields" in keys else ()
    named = {_name(entry): entry for entry in nodes if entry.value is not None}
    if not named:
        raise node.error("has no fields. Give it some, like 'fields: {name: text}'.")
    fields = {name: _field(entry, named, enums) for name, entry in named.items()}
    for name, spec in fields.items():
        if spec.from_age and (spec.type, fields[spec.from_age].type) != ("date", "int"):
            raise named[name].error("must be a date, and its from_age an int.")
        sources = [*spec.parts, *filter(None, [spec.from_age])]
        if sources and any(fields[entry].is_list for entry in (name, *sources)):
            raise named[name].error("has parts or from_age, which cannot fill a list or be filled from one.")
    dated = [
        name
        for name, spec in fields.items()
        if spec.type in DATES and spec.type not in enums and not spec.is_list
    ]
    declared = {entry.key.strip().lower(): entry for entry in nodes}
    for name, spec in fields.items():
        fields[name] = replace(spec, not_before=_not_before(name, declared, dated))
    return EntityType(_name(node), fields, _flag(keys, "required"), _flag(keys, "repeats"))


def _field(node: Yaml, siblings: Collection[str], enums: Collection[str]) -> Field:
    keys = node.fields(_FIELD_KEYS) if isinstance(node.value, dict) else {"type": node}
    parts = (
        tuple(part.choice(siblings, "a field") for part in keys["parts"].items()) if "parts" in keys else ()
    )
    if len(parts) not in (0, 2, 3):
        raise keys["parts"].error(
            "must name the fields for the surname, the given names and any middle names."
        )
    kind, is_list = _type(keys, enums)
    if is_list and _flag(keys, "identifies"):
        raise keys["identifies"].error("is not for a list, whose items may differ from page to page.")
    return Field(
        kind,
        _flag(keys, "private"),
        _flag(keys, "required"),
        keys.get("default"),
        keys["tense"].choice(("past", "future"), "a tense") if "tense" in keys else "",
        keys["from_age"].choice(siblings, "a field") if "from_age" in keys else "",
        parts,
        is_list,
        _separators(keys["separator"], is_list=is_list) if "separator" in keys else (),
        identifies=_flag(keys, "identifies"),
    )


def _type(keys: dict[str, Yaml], enums: Collection[str]) -> tuple[str, bool]:
    """Return the type of a field or of its items, and whether it is a list."""
    known = [*(name for name in TYPES if name not in SHADOWED_TYPES), *enums, *SHADOWED_TYPES]
    kind = keys["type"].choice(known, "a type or an enum") if "type" in keys else "text"
    if kind != LIST or kind in enums:
        return kind, _flag(keys, "list")
    if "list" in keys and not keys["list"].boolean():
        raise keys["list"].error("is false, but the type is list. Give it another type, like text.")
    return "text", True


def _separators(node: Yaml, *, is_list: bool) -> tuple[str, ...]:
    if not is_list:
        raise node.error("is for a list. Add 'list: true' to the field.")
    marks = tuple(mark.text() for mark in node.items())
    if not marks or not all(marks):
        raise node.error(
            'is empty. Give the text between two items, like "/", or "\\n" to cut only at lines.'
        )
    return marks


def _not_before(name: str, declared: dict[str, Yaml], dated: Collection[str]) -> str:
    """Return the field that `name` may not precede, or "". `dated` are the fields that hold one date."""
    node = declared[name]
    if not isinstance(node.value, dict) or not (given := node.fields(_FIELD_KEYS).get("not_before")):
        return ""
    other = given.choice([sibling for sibling in declared if sibling != name], "another field of this entity")
    unfit = [declared[sibling] for sibling in (name, other) if sibling not in dated]
    if not unfit:
        return other
    # A file that removes an inherited date, or gives it another type, need not know of this rule.
    if all(sibling.file != given.file for sibling in unfit):
        return ""
    raise given.error(
        f"compares two dates, and {unfit[0].key} is not one. Give it 'type: date', and no list."
    )


def _add_keys_and_closing(entity: EntityType, keys: dict[str, Yaml]) -> None:
    """Set a type's keys and closing values. Its children must be linked first, since a key may name them."""
    paths = [
        *entity.fields,
        *(f"{child.name}/{name}" for child in entity.children.values() for name in child.fields),
    ]
    for key in keys["keys"].items() if "keys" in keys else ():
        if parts := tuple(tuple(part.choice(paths, "a field").split("/")) for part in key.items()):
            if listed := next((path for path in parts if entity.field_at(path).is_list), None):
                raise key.error(
                    f"names {'/'.join(listed)}, which is a list. A list may grow, so it cannot tell "
                    f"one {entity.name} from another. Use a field with one value."
                )
            entity.keys.append(parts)
    what = f"a field of {entity.name}"
    for name, node in _mapping(keys, "closed_when", entity.fields, what).items():
        entity.closed_when[name] = [] if node.value == "filled" else node.items()
    entity.gone = _mapping(keys, "gone", entity.fields, what)
    entity.gone_with_parent = _mapping(keys, "gone_with_parent", entity.fields, what) or entity.gone
    for given, node in entity.constants():
        if given.is_list:
            raise node.error(
                "gives a fixed value to a list, whose items come only from the site. Use a rule."
            )


def _flag(keys: dict[str, Yaml], key: str) -> bool:
    return key in keys and keys[key].boolean()


def _mapping(keys: dict[str, Yaml], key: str, known: Collection[str], what: str) -> dict[str, Yaml]:
    return keys[key].fields(known, what) if key in keys else {}


def is_field_name(name: str) -> bool:
    """Return whether a field or an entity may have this name, which is in lower case."""
    return bool(_PLAIN_NAME.fullmatch(name)) and name not in _RESERVED and not name.endswith("_raw")


def _name(node: Yaml) -> str:
    name = node.key.strip().lower()
    if not _PLAIN_NAME.fullmatch(name):
        raise node.error("is not a plain name. Use letters, digits and underscores.")
    if not is_field_name(name):
        raise node.error(f"is a name that gleanery uses itself. Choose another, like {name}_value.")
    return name
