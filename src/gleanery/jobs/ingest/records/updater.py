"""The update of a stored record by what a night showed of it, or by its absence."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from msgspec.structs import replace

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.conversions import Conventions, FieldValue
from gleanery.jobs.ingest.definitions.schema import TODAY, EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity, Hasher


class Updater:
    """Applies one night to stored records.

    With `clears`, a field that the night did not show is cleared. With `closes`, a child that it did not
    show is marked as gone.
    """

    def __init__(
        self, conventions: Conventions, hasher: Hasher, day: str, *, clears: bool, closes: bool
    ) -> None:
        self._conventions, self._hasher, self._day = conventions, hasher, day
        self._clears, self._closes = clears, closes
        self._constants: dict[Yaml, FieldValue] = {}
        self._defaults: dict[EntityType, list[tuple[str, Cell | None]]] = {}
        self._used_ids: set[str] = set()  # the ids in the record that is being updated
        # By the type of child, a capture of each entity that is still listed and has lost all such children.
        self.vanished: dict[str, list[str]] = defaultdict(list)

    def update(
        self, root: EntityType, record: str, old: Entity | None, new: Entity, former: Entity | None
    ) -> Entity:
        """Return the record with the id `record` after tonight's entity `new` is applied to it.

        `old` is the stored record, if there is one. `former` is the record as it was before a rewind, whose
        children's ids are used again.
        """
        singles: list[tuple[str, Entity]] = []  # the `one` children, each with a text that its copies share
        self._used_ids = set()
        for version in (old, former):
            if version:
                self._used_ids.update(entity.id for _, entity, _ in version.walk(""))
        updated = self._update(root, old or Entity(record, first_seen=self._day), new, former, singles)
        ids: dict[str, str] = {}
        taken: set[str] = set()
        for same, entity in singles:  # one bond for three charges has one id, and three bonds have three
            if same not in ids:
                ids[same] = self._new_id(entity.id, "split") if entity.id in taken else entity.id
                taken.add(ids[same])
            entity.id = ids[same]
        return updated

    def close(self, entity_type: EntityType, old: Entity, *, with_parent: bool = False) -> Entity:
        """Return an entity and its children marked as gone, with the values that the schema gives them."""
        if old.gone:
            return old
        given = entity_type.gone_with_parent if with_parent else entity_type.gone
        if self._is_closed(entity_type, old):
            given = {}
        cells = {
            name: Cell(self._constant(entity_type.fields[name], node), basis=Basis.ABSENCE)
            for name, node in given.items()
        }
        children = {
            name: [self.close(entity_type.children[name], child, with_parent=True) for child in below]
            if name in entity_type.children
            else below
            for name, below in old.children.items()
        }
        return Entity(old.id, old.cells | cells, children, old.first_seen, self._day)

    def masked(self, entity_type: EntityType, entity: Entity) -> Entity:
        """Return an entity as history keeps it, with a keyed hash in place of each private value."""
        cells, children = entity.cells.copy(), {}
        for name, cell in entity.cells.items():
            if name not in entity_type.public_fields:
                cells[name] = Cell(None, "", cell.capture, cell.basis, self._hasher.mask(cell), cell.place)
        for name, child_type in entity_type.children.items() if entity.children else ():
            if name in entity.children:
                children[name] = [self.masked(child_type, child) for child in entity.children[name]]
        return Entity(entity.id, cells, children, entity.first_seen, entity.gone)

    def _update(
        self,
        entity_type: EntityType,
        old: Entity,
        new: Entity,
        former: Entity | None,
        singles: list[tuple[str, Entity]],
    ) -> Entity:
        updated = Entity(
            old.id, self._update_cells(entity_type, old.cells, new.cells), dict(old.children), old.first_seen
        )
        for name, child_type in entity_type.children.items():
            if not (name in new.children or name in old.children or child_type.required):
                continue
            olds = old.children.get(name, [])
            news = new.children.get(name, [])
            if not news and child_type.required and (self._clears or not olds):
                news = [Entity()]
            if self._closes and not news and new.cells and not all(child.gone for child in olds):
                self.vanished[name].append(next(reversed(new.cells.values())).capture)
            if olds or news:
                formers = former.children.get(name, []) if former else []
                updated.children[name] = self._update_children(
                    child_type, old.id, olds, news, formers, singles
                )
        if entity_type.is_single:
            values = keys.values_of(entity_type, new)
            same = (
                next(filter(None, values))
                if keys.has_id(entity_type, values)
                else new.same or f"#{len(singles)}"
            )
            singles.append((f"{entity_type.name} {same}", updated))
        return updated

    def _update_children(
        self,
        entity_type: EntityType,
        parent: str,
        olds: list[Entity],
        news: list[Entity],
        formers: list[Entity],
        singles: list[tuple[str, Entity]],
    ) -> list[Entity]:
        kept, added, earlier = [], news, {}
        if olds:
            pairs, by_id = _pair(entity_type, olds, news), {former.id: former for former in formers}
            kept = [self.close(entity_type, old) if self._closes else old for old in olds]
            for number, place in pairs.items():
                kept[place] = self._update(
                    entity_type, olds[place], news[number], by_id.get(olds[place].id), singles
                )
            added = [new for number, new in enumerate(news) if number not in pairs]
        if formers:
            stored = {old.id for old in olds}
            unused = [replace(former, gone="") for former in reversed(formers) if former.id not in stored]
            earlier = {number: unused[place] for number, place in _pair(entity_type, unused, added).items()}
        for number, new in enumerate(added):
            origin, known = f"{parent} {keys.strongest_value(entity_type, new)}", earlier.get(number)
            blank = Entity(
                known.id if known else self._new_id(entity_type.name, origin), first_seen=self._day
            )
            kept.append(self._update(entity_type, blank, new, known, singles))
        return kept

    def _new_id(self, name: str, origin: str) -> str:
        new_id = self._hasher.new_id(name, origin, self._used_ids.__contains__)
        self._used_ids.add(new_id)
        return new_id

    def _update_cells(
        self, entity_type: EntityType, olds: dict[str, Cell], news: dict[str, Cell]
    ) -> dict[str, Cell]:
        if not olds:
            defaults = self._defaults_of(entity_type)
            return {name: cell for name, default in defaults if (cell := news.get(name, default))}
        cells = {name: cell for name, cell in olds.items() if cell.basis != Basis.ABSENCE}
        for name, field in entity_type.fields.items():
            old, new = cells.get(name), news.get(name)
            if old and new and old.mask and old.mask == self._hasher.mask(new):
                cells[name] = replace(new, capture=old.capture)  # a rewind left only its mask
            elif new:
                cells[name] = old if old and _is_still_right(field, old, new) else new
            elif old and (not self._clears or old.basis == Basis.DEFAULT or _is_today(field.default)):
                continue
            elif field.default:
                cells[name] = self._default(field, field.default)
            elif old:
                del cells[name]
        return cells

    def _defaults_of(self, entity_type: EntityType) -> list[tuple[str, Cell | None]]:
        """Return each field's name, with the cell that it gets if the site shows nothing for it."""
        if entity_type not in self._defaults:
            self._defaults[entity_type] = [
                (name, self._default(field, field.default) if field.default else None)
                for name, field in entity_type.fields.items()
            ]
        return self._defaults[entity_type]

    def _default(self, field: Field, node: Yaml) -> Cell:
        return Cell(self._constant(field, node), basis=Basis.DEFAULT)

    def _is_closed(self, entity_type: EntityType, entity: Entity) -> bool:
        return any(
            (value := entity.value(name)) is not None
            and (not nodes or value in [self._constant(entity_type.fields[name], node) for node in nodes])
            for name, nodes in entity_type.closed_when.items()
        )

    def _constant(self, field: Field, node: Yaml) -> FieldValue:
        if node not in self._constants:
            is_today = field.type == "date" and _is_today(node)
            today = date.fromisoformat(self._day)
            self._constants[node] = (
                self._day if is_today else self._conventions.read(field.type, node.text(), today)
            )
        return self._constants[node]


def _is_today(node: Yaml | None) -> bool:
    return node is not None and node.text().lower() == TODAY


def _is_still_right(field: Field, old: Cell, new: Cell) -> bool:
    """Return whether the stored cell is still right, so that it keeps its first evidence."""
    if new.basis == Basis.AGE:  # a guess never replaces a value
        return old.value is not None
    # The same text may give another number of days, since months and years differ in length.
    if field.type == "duration" and old.value is not None and old.raw == new.raw:
        return True
    is_same = (set(old.items), old.basis) == (set(new.items), new.basis)
    return is_same and (new.value is not None or old.raw == new.raw)


def _pair(entity_type: EntityType, olds: Sequence[Entity], news: Sequence[Entity]) -> dict[int, int]:
    """Return the index in `olds` of each entity of `news` that is stored already, by its index in `news`."""
    pairs: dict[int, int] = {}
    if not olds or not news:
        return pairs
    old_keys, new_keys = ([keys.values_of(entity_type, entity) for entity in side] for side in (olds, news))
    unpaired = dict.fromkeys(sorted(range(len(olds)), key=lambda place: (bool(olds[place].gone), -place)))

    def pair_equal(
        old_values: Sequence[str | None], new_values: Sequence[str | None], before: int | None
    ) -> None:
        index = defaultdict(list)
        for place in unpaired:
            index[old_values[place]].append(place)
        for number, value in enumerate(new_values):
            for place in index[value] if value and number not in pairs else ():
                if not keys.contradict(old_keys[place], new_keys[number], before):
                    pairs[number] = place
                    index[value].remove(place)
                    del unpaired[place]
                    break

    if entity_type.repeats:  # among look-alikes, exact copies are paired first
        whole = [_whole_content(entity_type, old) if not old.gone else None for old in olds]
        pair_equal(whole, [_whole_content(entity_type, new) for new in news], 0)
    for key in range(len(old_keys[0])):
        pair_equal([values[key] for values in old_keys], [values[key] for values in new_keys], key)
    if entity_type.is_single:
        pair_equal(["one"] * len(olds), ["one"] * len(news), None if entity_type.keys else 0)
    elif entity_type.keys and not entity_type.repeats:
        # Where no key decides, a child that is not gone is taken.
        pair_equal([None if old.gone else "there" for old in olds], ["there"] * len(news), None)
    return pairs


def _whole_content(entity_type: EntityType, entity: Entity) -> str:
    """Return the values of an entity and of all that is below it and not gone, in the schema's order."""
    below = (
        f"{name} {_whole_content(child_type, child)}"
        for name, child_type in entity_type.children.items()
        for child in entity.children.get(name, ())
        if not child.gone
    )
    return f"{keys.content(entity_type, entity)!r} ({', '.join(below)})"
