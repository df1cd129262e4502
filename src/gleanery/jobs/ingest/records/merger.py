"""Several drafts of one thing, put together into one entity."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from gleanery.jobs.ingest.definitions.schema import EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity


def merge(own: EntityType, entities: Sequence[Entity], faults: list[str]) -> Entity:
    """Return the one entity that these make, and add what is wrong with them to `faults`.

    Where two pages differ, the later is right. Where one page differs from itself, that is a fault.
    A list holds the items of them all.
    """
    merged = Entity(listing=entities[0].listing, same=entities[0].same)
    if own.parent:  # a record's own drafts are compared more strictly, by their traits
        others = (pair for pair in itertools.pairwise(entities) if _is_another(own, *pair))
        faults += (shared_key(own, sorted(_differing(own, *pair))) for pair in itertools.islice(others, 1))
    for name, cell in (pair for entity in entities for pair in entity.cells.items()):
        if (known := merged.cells.get(name)) and not _differ(own.fields[name], known, cell):
            continue
        if known and known.items and own.fields[name].is_list:
            merged.cells[name] = _united(known, cell)
            continue
        if known and known.capture == cell.capture and known.basis == cell.basis == Basis.READ:
            faults.append(
                f"{own.name}.{name} has different values on one page, in rows that share the key of one "
                f"{own.name}. If they are more than one, tell them apart under its 'keys'"
            )
        if not known or (cell.value is not None and not (cell.basis and not known.basis)):
            merged.cells[name] = cell
    for name, kind in own.children.items():
        if children := [child for entity in entities for child in entity.children.get(name, ())]:
            merged.children[name] = [merge(kind, alike, faults) for alike in _gather(kind, children)]
    return merged


def shared_key(own: EntityType, differing: Sequence[str]) -> str:
    """Return the fault of drafts that have one key and differ in these fields."""
    return (
        f"one key stands for more than one {own.name}, as their {' and '.join(differing)} "
        f"{'differs' if len(differing) == 1 else 'differ'}. If the site shows a stand-in such as 0, "
        f"leave it out with a rule. Otherwise add a field to the {own.name}'s 'keys'"
    )


def check(own: EntityType, entity: Entity, faults: list[str]) -> None:
    """Add a fault for each required field that the entity or any of its children lacks."""
    faults += (
        f"{own.name}.{name} is required, and is blank or unreadable. "
        "Mend its value, or skip what is no record with 'when'"
        for name, field in own.fields.items()
        if field.required and entity.value(name) is None
    )
    for name, children in entity.children.items():
        for child in children:
            check(own.children[name], child, faults)


def _united(first: Cell, second: Cell) -> Cell:
    """Return a list with the items of both, and with the evidence of the first."""
    items = list(dict.fromkeys([*first.items, *second.items]))
    return first if items == first.items else first._replace(value=items, raw=f"{first.raw}\n{second.raw}")


def _gather(own: EntityType, children: list[Entity]) -> list[list[Entity]]:
    """The children that are one thing, together."""
    if own.is_single or len(children) == 1:
        return [children]
    groups: list[tuple[list[str | None], list[Entity]]] = []
    index: dict[tuple[int, str], list[int]] = defaultdict(list)
    keyless = []
    for child in children:
        if not any(values := keys.of_child(own, child)) and not own.repeats:
            keyless.append(child)
            continue
        filled = [(place, value) for place, value in enumerate(values) if value] or [
            (-1, keys.content(child))
        ]
        is_countable = own.repeats and not keys.has_id(own, values)
        for number in (
            n
            for place, value in filled
            for n in index[place, value]
            if not keys.contradict(values, groups[n][0], max(place, 0))
        ):
            if not is_countable or all(_is_again(own, child, other) for other in groups[number][1]):
                groups[number][1].append(child)
                break
        else:
            for key in filled:
                index[key].append(len(groups))
            groups.append((values, [child]))
    found = [members for _, members in groups]
    return [found[0] + keyless] if len(found) == 1 else found + [keyless] * bool(keyless)


def _is_again(own: EntityType, child: Entity, other: Entity) -> bool:
    """Two alike in one list are two things. In two lists, they are one that was shown twice."""
    shared = child.cells.keys() & other.cells.keys()
    return child.listing != other.listing and not any(
        _differ(own.fields[n], child.cells[n], other.cells[n]) for n in shared
    )


def _is_another(own: EntityType, one: Entity, other: Entity) -> bool:
    """Return whether two children only share a stand-in for a key, such as 0.

    They do if their names share no word, or if they differ in every field of a key that has several.
    """
    differing = _differing(own, one, other)
    return any(len(paths) > 1 and all(path[0] in differing for path in paths) for paths in own.keys) or any(
        set(keys.words(str(one.value(name)))).isdisjoint(keys.words(str(other.value(name))))
        for name in differing
        if own.fields[name].type == "name"
    )


def _differing(own: EntityType, one: Entity, other: Entity) -> set[str]:
    return {
        name
        for name, cell in one.cells.items()
        if name in own.fields
        and not own.fields[name].is_list
        and None not in (cell.value, other.value(name))
        and Basis.AGE not in (cell.basis, other.cells[name].basis)
        and _differ(own.fields[name], cell, other.cells[name])
    }


def _differ(field: Field, one: Cell, other: Cell) -> bool:
    return one.value != other.value and keys.plain(field, one) != keys.plain(field, other)
