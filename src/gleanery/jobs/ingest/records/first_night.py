"""The records of a region's first night, made a column at a time from the plain rows of its CSV files.

A row that shares no key with another has nothing to be merged or matched with. It gets the very record,
version and profile here that it would get one by one, for less than half of the work.
"""

import bisect
import functools
import itertools
import operator
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import repeat
from typing import Any

import msgspec

from gleanery.jobs.ingest.definitions.schema import EntityType, Path
from gleanery.jobs.ingest.records import keys, traits
from gleanery.jobs.ingest.records.column_blocks import Block, BlockConverter, as_dicts, remembering
from gleanery.jobs.ingest.records.entities import Basis, Cell, Entity
from gleanery.jobs.ingest.records.settled import SettledListings
from gleanery.jobs.ingest.records.staging import StagedNight
from gleanery.jobs.ingest.records.updater import Updater
from gleanery.store import profiles, records
from gleanery.store.database import Db
from gleanery.store.next_revision import NewPeople, NextRevision
from gleanery.store.nights import Night
from gleanery.store.spool import Spool

_BOUNDS = range(-(2**63), 2**63 + 1, 2**58)  # of the parts in which hashes are compared


class _KeyColumns(msgspec.Struct, array_like=True, gc=False):
    """The values of one declared key in a block, with a column of hashes for each form."""

    kind: int
    kept: list[list[int]]
    others: list[list[int]]  # those that are sought, and not kept
    is_guess: bool


_decode = msgspec.msgpack.Decoder(tuple[Block, list[_KeyColumns]]).decode


class FirstNight:
    """Adds the rows that it can to a revision, and to `settled`, so that matching passes over them."""

    def __init__(
        self, db: Db, night: Night, staged: StagedNight, settled: SettledListings, revision: NextRevision
    ) -> None:
        self._db, self._night, self._staged, self._root = db, night, staged, staged.root
        self._settled, self._revision, self._hasher = settled, revision, staged.hasher
        self._updater = Updater(
            staged.region.conventions, staged.hasher, night.day, clears=False, closes=False
        )
        self._for_cells = functools.cache(self._new_for_cells)

    def add_rows(self) -> int:
        """Return how many records were added. The region must have no profile and no review."""
        staged, hashes, added = self._staged, _Hashes(), 0
        converter, is_left = BlockConverter(staged), bytearray(b"\1") * len(staged.drafts)
        with closing(Spool()) as waiting:
            for start, capture, data in staged.drafts.items():
                staged.phases.report("converting", start, len(is_left))
                for block in converter.blocks(start, capture, data):
                    if key_columns := list(self._keys(block)):
                        waiting.append(msgspec.msgpack.encode((block, key_columns)))
                        hashes.add(itertools.chain.from_iterable(_all_columns(key_columns)))
                        for number in block.numbers:
                            is_left[number] = False
            if not waiting:
                return 0
            staged.convert(array("i", itertools.compress(itertools.count(), is_left)))
            for values in staged.links.hashes():
                hashes.add(values)
            shared = hashes.repeated()
            for block, key_columns in map(_decode, waiting):
                staged.phases.report("matching", block.numbers[0], len(is_left))
                added += self._add_block(block, key_columns, shared)
        return added

    def _add_block(self, block: Block, key_columns: list[_KeyColumns], shared: set[int]) -> int:
        run, name = self._night.run, self._root.name
        kept = [list(map(sorted, zip(*key.kept, strict=True))) for key in key_columns]
        deciding = zip(*(kept if key_columns[0].is_guess else kept[:1]), strict=True)
        ids = self._hasher.first_ids(name, map(str, map(keys.signature_of, map(list, deciding))))
        flags = list(map(shared.isdisjoint, zip(*_all_columns(key_columns), strict=True)))
        taken = profiles.taken(self._db, ids) | self._settled.records.intersection(ids)
        if taken or len(set(ids)) < len(ids):  # whoever wants another's id gets a second choice, one by one
            taken.update(record for record, times in Counter(ids).items() if times > 1)
            flags = [flag and record not in taken for flag, record in zip(flags, ids, strict=True)]
        if not (block := block.where(flags)):
            return 0
        ids, entries = list(itertools.compress(ids, flags)), []
        hashes: list[Sequence[int]] = []
        for key, rows in zip(key_columns, kept, strict=True):
            for column in zip(*itertools.compress(rows, flags), strict=True):
                hashes.append(column)
                entries.append(zip(repeat(run), repeat(key.kind), column))
        first = block.first(self._root)
        current, versions = self._packed(block, first, ids)
        people = NewPeople(ids, current, versions, self._histories(block), zip(*entries, strict=True), hashes)
        self._revision.add_new_people(people, run, self._night.day)
        self._settled.add_rows(block.numbers, ids, self._staged.outline(first))
        return len(ids)

    def _keys(self, block: Block) -> Iterator[_KeyColumns]:
        """Yield the keys that a block's rows fill, as `KeyHasher` does for one row."""
        forms = functools.cache(functools.partial(self._forms, block))
        for declared in self._staged.key_hasher.declared:
            paths = [path for path, _ in declared.fields]
            if all(columns := [self._column(block, path) for path in paths]):
                kept, sought = ([forms(path)[side] for path in paths] for side in (0, 1))
                kept_texts = list(itertools.product(*kept))
                others = [texts for texts in itertools.product(*sought) if texts not in kept_texts]
                hashed = [
                    [self._hasher.numbers(f"{declared.name}\n", _lines(texts)) for texts in side]
                    for side in (kept_texts, others)
                ]
                is_guess = any(column[0].basis == Basis.AGE for column in columns)
                yield _KeyColumns(declared.kind, hashed[0], hashed[1], is_guess)

    def _column(self, block: Block, path: Path) -> list[Cell]:
        return block.cells.get(path[0] if len(path) > 1 else self._root.name, {}).get(path[-1], [])

    def _forms(self, block: Block, path: Path) -> list[list[Sequence[str]]]:
        """Return the columns of a field's forms that are kept, and the columns of those that are sought."""
        column = self._column(block, path)
        if not self._root.field_at(path).from_age:
            return [[list(map(self._for_cells(keys.normalise, path), column))]] * 2
        sides = zip(*map(self._for_cells(keys.forms, path), column), strict=True)
        return [list(zip(*side, strict=True)) for side in sides]

    def _new_for_cells(self, function: Callable[..., Any], path: Path, **more: Any) -> Callable[[Cell], Any]:
        """Return a function of a field and a cell as a function of this field's cells."""
        field = self._root.field_at(path)
        return remembering(field, functools.partial(function, field, **more))

    def _histories(self, block: Block) -> Iterable[Sequence[Any]]:
        """Return each row's traits, as its profile holds them."""
        columns, has_gaps = [], False
        for name in sorted(traits.fields(self._root)):
            if column := self._column(block, (name,)):
                found = list(map(self._for_cells(traits.of_cell, (name,), hasher=self._hasher), column))
                columns.append(zip(repeat(self._night.run), repeat(name), found))
                has_gaps |= not all(found)
        rows = zip(*columns, strict=True) if columns else repeat((), len(block))
        return ([entry for entry in row if entry[2]] for row in rows) if has_gaps else rows

    def _packed(self, block: Block, first: Entity, ids: list[str]) -> tuple[list[bytes], list[bytes]]:
        """Return each row's record and its version, as they are stored."""
        # The first row's record shows which defaults and which blank children all of them get.
        model = self._updater.update(self._root, ids[0], None, first, None)
        by_type: dict[EntityType, list[Entity]] = {}
        roots = self._entities(self._root, model, block, by_type)
        for entity_type, entities in reversed(by_type.items()):  # parents first
            own_ids = ids
            if entity_type.parent:
                values = map(keys.strongest_value, repeat(entity_type), entities)
                parents = map(operator.attrgetter("id"), by_type[entity_type.parent])
                own_ids = self._hasher.first_ids(entity_type.name, map("{} {}".format, parents, values))
            for entity, entity_id in zip(entities, own_ids, strict=True):
                entity.id = entity_id
        current = records.pack_all(roots)
        for entity_type, entities in by_type.items():
            for name in entities[0].cells.keys() - entity_type.public_fields:
                self._mask([entity.cells for entity in entities], name)
        return current, records.pack_all(roots)

    def _entities(
        self, entity_type: EntityType, model: Entity, block: Block, by_type: dict[EntityType, list[Entity]]
    ) -> list[Entity]:
        """Return each row's entity of this type, with no id yet, and note all that are made in `by_type`."""
        own, size = block.cells.get(entity_type.name, {}), len(block)
        cells = as_dicts(
            {name: own.get(name) or repeat(cell, size) for name, cell in model.cells.items()}, size
        )
        below = {
            name: map(list, zip(self._entities(entity_type.children[name], child, block, by_type)))
            for name, (child,) in model.children.items()
        }
        children = as_dicts(dict(below), size)
        by_type[entity_type] = list(map(Entity, repeat(""), cells, children, repeat(model.first_seen)))
        return by_type[entity_type]

    def _mask(self, rows: list[dict[str, Cell]], name: str) -> None:
        column = list(map(operator.itemgetter(name), rows))
        capture, basis = column[0].capture, column[0].basis
        for cells, mask in zip(rows, self._hasher.masks(column), strict=True):
            cells[name] = Cell(None, "", capture, basis, mask)


class _Hashes:
    """Finds the hashes that come twice among millions. One set of them all would take too much memory."""

    def __init__(self) -> None:
        self._parts = [array("q") for _ in _BOUNDS[1:]]

    def add(self, values: Iterable[int]) -> None:
        """Add some hashes."""
        rising = array("q", sorted(values))
        ends = itertools.pairwise(map(bisect.bisect_left, repeat(rising), _BOUNDS))
        for part, (start, end) in zip(self._parts, ends, strict=True):
            part.extend(rising[start:end])

    def repeated(self) -> set[int]:
        """Return the hashes that were added more than once, and forget all."""
        found = set[int]()
        while self._parts:
            if len(set(part := self._parts.pop())) < len(part):
                found.update(value for value, times in Counter(part).items() if times > 1)
        return found


def _all_columns(key_columns: list[_KeyColumns]) -> list[list[int]]:
    return [column for key in key_columns for column in (*key.kept, *key.others)]


def _lines(columns: Sequence[Sequence[str]]) -> Iterable[str]:
    return map("\n".join, zip(*columns, strict=True))
