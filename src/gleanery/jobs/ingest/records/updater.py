"""A stored record, brought up to date by what a night showed of it or by its absence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from gleanery.inputs.yamltree import Yaml
from gleanery.jobs.ingest.definitions.conversions import Conventions, FieldValue
from gleanery.jobs.ingest.definitions.schema import TODAY, EntityType, Field
from gleanery.jobs.ingest.records import keys
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity, Hasher


class Updater:
    """If it `concludes`, a field that is not shown is cleared. If it `closes`, such a child is gone."""

    def __init__(
        self, conventions: Conventions, hasher: Hasher, day: str, *, concludes: bool, closes: bool
    ) -> None:
        self._conventions, self._hasher, self._day = conventions, hasher, day
        self._concludes, self._closes = concludes, closes
        self._constants: dict[Yaml, FieldValue] = {}
        self._used: set[str] = set()  # the ids within the record at hand
        # By the type of child, a capture of each entity that is still listed and has lost all such children.
        self.vanished: dict[str, list[str]] = defaultdict(list)

    def update(
        self, root: EntityType, record: str, old: Entity | None, new: Entity, former: Entity | None
    ) -> Entity:
        singles: list[tuple[str, Entity]] = []
        self._used = {entity.id for one in (old, former) if one for _, entity, _ in one.walk("")}
        updated = self._update(root, old or Entity(record, first_seen=self._day), new, former, singles)
        ids: dict[str, str] = {}
        taken: set[str] = set()
        for same, entity in singles:  # one bond for three charges has one id, and three bonds have three
            if same not in ids:
                ids[same] = self._new_id(entity.id, "split") if entity.id in taken else entity.id
                taken.add(ids[same])
            entity.id = ids[same]
        return updated

    def close(self, own: EntityType, old: Entity, *, with_parent: bool = False) -> Entity:
        if old.gone:
            return old
        given = {} if self._is_closed(own, old) else own.gone_with_parent if with_parent else own.gone
        cells = {
            name: Cell(self._constant(own.fields[name], node), basis=Basis.ABSENCE)
            for name, node in given.items()
        }
        children = {
            name: [self.close(own.children[name], child, with_parent=True) for child in below]
            if name in own.children
            else below
            for name, below in old.children.items()
        }
        return Entity(old.id, old.cells | cells, children, old.first_seen, self._day)

    def masked(self, own: EntityType, entity: Entity) -> Entity:
        """As history keeps it."""
        cells = {
            name: Cell(None, "", cell.capture, cell.basis, self._hasher.mask(cell), cell.place)
            if name not in own.fields or own.fields[name].private
            else cell
            for name, cell in entity.cells.items()
        }
        children = {
            name: [self.masked(kind, child) for child in entity.children[name]]
            for name, kind in own.children.items()
            if name in entity.children
        }
        return replace(entity, cells=cells, children=children)

    def _update(
        self,
        own: EntityType,
        old: Entity,
        new: Entity,
        former: Entity | None,
        singles: list[tuple[str, Entity]],
    ) -> Entity:
        updated = Entity(old.id, self._cells(own, old.cells, new.cells), dict(old.children), old.first_seen)
        for name, kind in own.children.items():
            olds = old.children.get(name, [])
            news = new.children.get(name) or [Entity()] * (kind.required and (self._concludes or not olds))
            if self._closes and not news and new.cells and not all(child.gone for child in olds):
                self.vanished[name].append(next(reversed(new.cells.values())).capture)
            if olds or news:
                formers = former.children.get(name, []) if former else []
                updated.children[name] = self._children(kind, old.id, olds, news, formers, singles)
        if own.is_single:
            values = keys.of_child(own, new)
            same = next(filter(None, values)) if keys.has_id(own, values) else new.same or f"#{len(singles)}"
            singles.append((f"{own.name} {same}", updated))
        return updated

    def _children(
        self,
        own: EntityType,
        parent: str,
        olds: list[Entity],
        news: list[Entity],
        formers: list[Entity],
        singles: list[tuple[str, Entity]],
    ) -> list[Entity]:
        pairs, by_id = _pair(own, olds, news), {former.id: former for former in formers}
        kept = [self.close(own, old) if self._closes else old for old in olds]
        for number, place in pairs.items():
            kept[place] = self._update(own, olds[place], news[number], by_id.get(olds[place].id), singles)
        added = [new for number, new in enumerate(news) if number not in pairs]
        stored = {old.id for old in olds}
        unused = [replace(former, gone="") for former in reversed(formers) if former.id not in stored]
        earlier = {number: unused[place] for number, place in _pair(own, unused, added).items()}
        for number, new in enumerate(added):
            origin = f"{parent} {next(filter(None, keys.of_child(own, new)), '')}"
            known = earlier.get(number)
            blank = Entity(known.id if known else self._new_id(own.name, origin), first_seen=self._day)
            kept.append(self._update(own, blank, new, known, singles))
        return kept

    def _new_id(self, name: str, origin: str) -> str:
        self._used.add(made := self._hasher.new_id(name, origin, self._used.__contains__))
        return made

    def _cells(self, own: EntityType, olds: dict[str, Cell], news: dict[str, Cell]) -> dict[str, Cell]:
        cells = {name: cell for name, cell in olds.items() if cell.basis != Basis.ABSENCE}
        for name, field in own.fields.items():
            old, new = cells.get(name), news.get(name)
            if old and new and old.mask and old.mask == self._hasher.mask(new):
                cells[name] = new._replace(capture=old.capture)  # history hid it, and here it is again
            elif new:
                cells[name] = old if old and _stands(field, old, new) else new
            elif old and (not self._concludes or old.basis == Basis.DEFAULT or _is_today(field.default)):
                continue
            elif field.default:
                cells[name] = Cell(self._constant(field, field.default), basis=Basis.DEFAULT)
            elif old:
                del cells[name]
        return cells

    def _is_closed(self, own: EntityType, entity: Entity) -> bool:
        return any(
            (value := entity.value(name)) is not None
            and (not nodes or value in [self._constant(own.fields[name], node) for node in nodes])
            for name, nodes in own.closed_when.items()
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


def _stands(field: Field, old: Cell, new: Cell) -> bool:
    """Whether the stored cell, with its first evidence, is still right."""
    if new.basis == Basis.AGE:  # a guess improves on nothing
        return old.value is not None
    if (
        field.type == "duration" and old.value is not None and old.raw == new.raw
    ):  # a year is longer on some days
        return True
    is_same = (set(old.items), old.basis) == (set(new.items), new.basis)
    return is_same and (new.value is not None or old.raw == new.raw)


def _pair(own: EntityType, olds: Sequence[Entity], news: Sequence[Entity]) -> dict[int, int]:
    """The place among `olds` of each of `news` that is stored already."""
    pairs: dict[int, int] = {}
    if not olds or not news:
        return pairs
    old_keys, new_keys = ([keys.of_child(own, entity) for entity in side] for side in (olds, news))
    left = dict.fromkeys(sorted(range(len(olds)), key=lambda place: (bool(olds[place].gone), -place)))

    def take(old_values: Sequence[str | None], new_values: Sequence[str | None], before: int | None) -> None:
        index = defaultdict(list)
        for place in left:
            index[old_values[place]].append(place)
        for number, value in enumerate(new_values):
            for place in index[value] if value and number not in pairs else ():
                if not keys.contradict(old_keys[place], new_keys[number], before):
                    pairs[number] = place
                    index[value].remove(place)
                    del left[place]
                    break

    if own.repeats:  # of several alike, each takes the one that it equals
        whole = [_whole(own, old) if not old.gone else None for old in olds]
        take(whole, [_whole(own, new) for new in news], 0)
    for key in range(len(old_keys[0])):
        take([values[key] for values in old_keys], [values[key] for values in new_keys], key)
    if own.is_single:
        take(["one"] * len(olds), ["one"] * len(news), None if own.keys else 0)
    elif own.keys and not own.repeats:  # where no key decides, it is the one that is still there
        take([None if old.gone else "there" for old in olds], ["there"] * len(news), None)
    return pairs


def _whole(own: EntityType, entity: Entity) -> str:
    return repr([(name, keys.content(one)) for name, one, _ in entity.walk(own.name) if not one.gone])
