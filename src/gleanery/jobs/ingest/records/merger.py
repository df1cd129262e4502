"""The merging of several drafts of one record or child into one entity."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from gleanery.jobs.ingest.definitions.schema import EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity


def merge(entity_type: EntityType, entities: Sequence[Entity], faults: list[str]) -> Entity:
    """Return the one entity that these entities make, and add what is wrong with them to `faults`.

    Where two pages differ, the later is right. Two values on one page are a fault. A list gets the items of
    all the entities. If there is nothing to merge, the result is the given entity itself.
    """
    if len(entities) == 1 and not _has_siblings(entities[0]):
        return entities[0]
    merged = Entity(listing=entities[0].listing, same=entities[0].same)
    if entity_type.parent:  # a record's drafts are compared more strictly, by their traits
        for pair in itertools.pairwise(entities):
            if _are_different(entity_type, *pair):
                faults.append(shared_key(entity_type, pair, sorted(_differing(entity_type, *pair))))
                break
    conflicting = []
    for name, cell in (pair for entity in entities for pair in entity.cells.items()):
        if (known := merged.cells.get(name)) and not _differ(entity_type.fields[name], known, cell):
            continue
        if known and known.items and entity_type.fields[name].is_list:
            merged.cells[name] = _united(known, cell)
            continue
        if known and known.capture == cell.capture and known.basis == cell.basis == Basis.READ:
            conflicting.append(name)
        if not known or (cell.value is not None and not (cell.basis and not known.basis)):
            merged.cells[name] = cell
    faults += (_conflict(entity_type, entities, name) for name in dict.fromkeys(conflicting))
    for name, child_type in entity_type.children.items():
        if children := [child for entity in entities for child in entity.children.get(name, ())]:
            merged.children[name] = [
                merge(child_type, alike, faults) for alike in _group(child_type, children)
            ]
    return merged


def shared_key(entity_type: EntityType, entities: Sequence[Entity], differing: Sequence[str]) -> str:
    """Return the fault of entities that have one key, although they differ in these fields."""
    key = keys.shared(entity_type, entities)
    return (
        f"one key stands for more than one {entity_type.name}, as their {' and '.join(differing)} "
        f"{'differs' if len(differing) == 1 else 'differ'}. If the site shows a stand-in such as 0"
        f"{f' for {key}' if key else ''}, leave it out with a rule. "
        f"Otherwise add a field to the {entity_type.name}'s 'keys'"
    )


def _conflict(entity_type: EntityType, entities: Sequence[Entity], field: str) -> str:
    """Return the fault of entities that were merged although one page gives them two values of a field."""
    fault = f"{entity_type.name}.{field} has different values on one page"
    if entity_type.parent and entity_type.is_single:
        return (
            f"{fault}, but each {entity_type.parent.name} has only one {entity_type.name}. "
            f"If it may have several, make it 'many' under the {entity_type.parent.name}'s 'children'"
        )
    key = keys.shared(entity_type, entities)
    cause = f"share the same {key}" if key else "have no key that tells them apart"
    example = f"[[{key}, {field}]]" if key else f"[{field}]"
    return (
        f"{fault}, where two {entity_type.name} entries {cause}. "
        f"If they are not the same {entity_type.name}, tell them apart under its 'keys', "
        f"like 'keys: {example}'"
    )


def check(entity_type: EntityType, entity: Entity, faults: list[str]) -> None:
    """Add a fault for each required field that the entity or any of its children lacks."""
    for name in entity_type.required_fields:
        if entity.value(name) is None:
            faults.append(
                f"{entity_type.name}.{name} is required, and is blank or unreadable. "
                "Mend its value, or skip what is no record with 'when'"
            )
    for name, children in entity.children.items():
        for child in children:
            check(entity_type.children[name], child, faults)


def _has_siblings(entity: Entity) -> bool:
    """Return whether an entity, or any below it, has two children of one type."""
    for children in entity.children.values():  # noqa: SIM110, since `any` would cost twice as much
        if len(children) != 1 or _has_siblings(children[0]):
            return True
    return False


def _united(first: Cell, second: Cell) -> Cell:
    """Return a list with the items of both, and with the evidence of the first."""
    items = list(dict.fromkeys([*first.items, *second.items]))
    return first if items == first.items else replace(first, value=items, raw=f"{first.raw}\n{second.raw}")


def _group(entity_type: EntityType, children: list[Entity]) -> list[list[Entity]]:
    """Return the children in groups, each of which is one thing."""
    if entity_type.is_single or len(children) == 1:
        return [children]
    groups: list[tuple[list[str | None], list[Entity]]] = []
    index: dict[tuple[int, str], list[int]] = defaultdict(list)
    keyless = []
    for child in children:
        if not any(values := keys.values_of(entity_type, child)) and not entity_type.repeats:
            keyless.append(child)
            continue
        filled = [(place, value) for place, value in enumerate(values) if value]
        filled = filled or [(-1, keys.content(entity_type, child))]
        is_countable = entity_type.repeats and not keys.has_id(entity_type, values)
        candidates = (
            n
            for place, value in filled
            for n in index[place, value]
            if not keys.contradict(values, groups[n][0], max(place, 0))
        )
        for number in candidates:
            if not is_countable or all(
                _is_shown_twice(entity_type, child, other) for other in groups[number][1]
            ):
                groups[number][1].append(child)
                break
        else:
            for key in filled:
                index[key].append(len(groups))
            groups.append((values, [child]))
    grouped = [members for _, members in groups]
    if len(grouped) == 1:
        return [grouped[0] + keyless]
    return [*grouped, keyless] if keyless else grouped


def _is_shown_twice(entity_type: EntityType, child: Entity, other: Entity) -> bool:
    """Return whether two children are one thing in two lists. Look-alikes in one list are two things."""
    shared = child.cells.keys() & other.cells.keys()
    return child.listing != other.listing and not any(
        _differ(entity_type.fields[n], child.cells[n], other.cells[n]) for n in shared
    )


def _are_different(entity_type: EntityType, first: Entity, second: Entity) -> bool:
    """Return whether two children only share a stand-in for a key, such as 0.

    They do if their names share no word, or if they differ in every field of a key that has several.
    """
    differing = _differing(entity_type, first, second)
    return any(
        len(paths) > 1 and all(path[0] in differing for path in paths) for paths in entity_type.keys
    ) or any(
        set(keys.words(str(first.value(name)))).isdisjoint(keys.words(str(second.value(name))))
        for name in differing
        if entity_type.fields[name].type == "name"
    )


def _differing(entity_type: EntityType, first: Entity, second: Entity) -> set[str]:
    return {
        name
        for name, cell in first.cells.items()
        if name in entity_type.fields
        and not entity_type.fields[name].is_list
        and None not in (cell.value, second.value(name))
        and Basis.AGE not in (cell.basis, second.cells[name].basis)
        and _differ(entity_type.fields[name], cell, second.cells[name])
    }


def _differ(field: Field, first: Cell, second: Cell) -> bool:
    return first.value != second.value and keys.normalise(field, first) != keys.normalise(field, second)
