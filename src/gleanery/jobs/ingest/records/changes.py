"""The differences between two versions of a record, and the words in which a value is shown."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity, items_of

BASES = {
    Basis.AGE: "(guessed from the age)",
    Basis.DEFAULT: "(the schema's default)",
    Basis.ABSENCE: "(inferred from its absence)",
}

NO_CELL = Cell(None)


class Change(NamedTuple):
    """One thing that happened to an entity or to one of its fields."""

    entity: str
    id: str
    change: str  # added, changed, gone or returned
    field: str  # empty where it is about the whole entity
    old: Cell
    new: Cell


def differences(
    root: str, old: Entity | None, new: Entity, earlier: Iterable[Entity] = ()
) -> Iterator[Change]:
    """Yield what happened to each entity of a record, and to its fields, between two versions.

    An entity that returns is compared with what the site last showed of it, since the values that were
    inferred from its absence were never the site's. That is looked up in `earlier`, the versions
    before `old` with the newest first, which are read only if something has returned.
    """
    before, after = entities_by_id(root, old), entities_by_id(root, new)
    returned = {key for key in before.keys() & after.keys() if before[key][1].gone and not after[key][1].gone}
    last_listed = _last_listed(root, returned, earlier)
    for key, (name, entity) in after.items():
        was = before[key][1] if key in before else None
        if was is None:
            yield Change(name, key, "added", "", NO_CELL, NO_CELL)
        elif key in returned:
            yield Change(name, key, "returned", "", NO_CELL, NO_CELL)
        elif entity.gone and not was.gone:
            yield Change(name, key, "gone", "", NO_CELL, NO_CELL)
        olds = was.cells if was else {}
        if key in returned:
            olds = last_listed.get(key) or {
                f: cell for f, cell in olds.items() if cell.basis != Basis.ABSENCE
            }
        for field in entity.cells | olds:
            then, now = olds.get(field, NO_CELL), entity.cells.get(field, NO_CELL)
            if _differ(then, now):
                yield Change(name, key, "changed" if was else "added", field, then, now)


def entities_by_id(root: str, record: Entity | None) -> dict[str, tuple[str, Entity]]:
    """Return each entity of a record with its type's name. A shared child is gone only if every copy is."""
    by_id: dict[str, tuple[str, Entity]] = {}
    for name, entity, _ in record.walk(root) if record else ():
        if entity.id not in by_id or not entity.gone:
            by_id[entity.id] = name, entity
    return by_id


def as_text(value: Any) -> str:
    """Return a value as a reader sees it. Semicolons part a list's items, as a name may hold a comma."""
    return "; ".join(map(str, items_of(value)))


def in_words(cell: Cell, is_private: bool) -> str:
    """Return a cell as a history shows it: its value, and the site's text if that reads otherwise."""
    if cell.mask or (is_private and cell.capture):
        return "(private)"
    value = as_text(cell.value) or "(empty)"
    return f'{value} ("{cell.raw}")' if cell.raw and cell.raw != value else value


def _differ(then: Cell, now: Cell) -> bool:
    if (then.value, then.mask) != (now.value, now.mask):
        return True
    return now.value is None and then.raw != now.raw


def _last_listed(root: str, wanted: set[str], versions: Iterable[Entity]) -> dict[str, dict[str, Cell]]:
    """Return the cells of each wanted entity in the first of these versions in which it is not gone."""
    cells: dict[str, dict[str, Cell]] = {}
    for version in versions if wanted else ():
        for _, entity, _ in version.walk(root):
            if entity.id in wanted and not entity.gone:
                cells.setdefault(entity.id, entity.cells)
        if len(cells) == len(wanted):
            break
    return cells
