"""A test case's `expected.json`, and the differences between it and what the pages give now."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gleanery.inputs.jsonfile import parse_json
from gleanery.inputs.suggestions import suggest
from gleanery.inputs.text import read_text
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.dry_run import Extraction
from gleanery.jobs.ingest.records.entities import Entity
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.model.units import MB, count

MAX_SIZE = 100 * MB
MAX_PAIRINGS = 10_000  # that are scored in the search for a record whose key has changed
SHOWN_LENGTH = 200

_KEYS = ("complete", "rejected", "records", "comment")
_Pair = tuple[Json | None, Json | None]


class Result(NamedTuple):
    """What a case's pages give, or are expected to."""

    records: list[Json]  # with a list for each kind of child, and without the fields that are empty
    rejected: int = 0
    complete: bool = True
    comment: object = None  # the user's own, since JSON has no comments


def result_of(root: EntityType, extraction: Extraction) -> Result:
    """Return extracted records in the form in which they are compared with `expected.json`."""
    # The round trip gives the values the types that they have when they are read from the file.
    records = json.loads(json.dumps([_values(root, record) for record in extraction.records]))
    return Result([_normalise(root, item) for item in records], len(extraction.rejected), not extraction.gaps)


def write_expected(path: Path, result: Result) -> None:
    """Write a result as a case's `expected.json`."""
    document: Json = {"comment": result.comment} if result.comment else {}
    document |= {"complete": result.complete, "rejected": result.rejected, "records": result.records}
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8", newline="\n")


def read_expected(path: Path, root: EntityType) -> Result:
    """Read the file, which may also be a bare list of records. Raises InputError."""
    if not path.exists():
        raise InputError(f"{path}: is not there. Write it, or let gleanery test --accept do so.")
    document = parse_json(read_text(path, MAX_SIZE), str(path))
    keys = _lower_keys(document) if isinstance(document, dict) else {"records": document}
    if stray := next((key for key in keys if key not in _KEYS), None):
        raise InputError(f"{path}: {stray!r} is not a key of this file. {suggest(stray, _KEYS)}")
    records, rejected, complete = keys.get("records"), keys.get("rejected", 0), keys.get("complete", True)
    if not _is_entity_list(records):
        raise InputError(f'{path}: must hold a list of records, like {{"records": [{{"name": "value"}}]}}.')
    if type(rejected) is not int or type(complete) is not bool:
        raise InputError(f'{path}: "rejected" must be a whole number, and "complete" true or false.')
    return Result(
        [_normalise(root, record) for record in keys["records"]], rejected, complete, keys.get("comment")
    )


def differences(root: EntityType, expected: Result, actual: Result) -> list[str]:
    """Return a line for each difference. The order of records, and of their children, makes none."""
    lines = list(_compare(root, _plain(expected.records), _plain(actual.records), ""))
    if expected.rejected != actual.rejected:
        lines.append(f"expected {count(expected.rejected, 'rejected record')}, got {actual.rejected:,}")
    if expected.complete != actual.complete:
        states = {True: "a complete", False: "an incomplete"}
        lines.append(f"expected {states[expected.complete]} night, got {states[actual.complete]} one")
    return lines


def _values(kind: EntityType, entity: Entity) -> Json:
    values: Json = {name: entity.value(name) for name in kind.fields}
    for name, child in kind.children.items():
        values[name] = [_values(child, item) for item in entity.children.get(name, ())]
    return values


def _normalise(kind: EntityType, entity: Json) -> Json:
    """Return an entity as `Result` holds it. A name that the schema lacks stays, to show as a difference."""
    found = {}
    for name, value in _lower_keys(entity).items():
        children = [value] if isinstance(value, dict) else value
        if name in kind.children and _is_entity_list(children):
            value = [_normalise(kind.children[name], child) for child in children]
        if value not in (None, "", []):
            found[name] = value
    return found


def _plain(value: Any) -> Any:
    """Return a value without the differences that a reader of the report could not see."""
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_plain(part) for part in value]
    if isinstance(value, str):
        return unicodedata.normalize("NFC", " ".join(value.split()))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _lower_keys(mapping: Json) -> Json:
    return {key.strip().lower(): value for key, value in mapping.items()}


def _is_entity_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _children(kind: EntityType, entity: Json, name: str) -> list[Json] | None:
    """Return the children under a name, or None if it names a field."""
    children = entity.get(name, [])
    return children if name in kind.children and _is_entity_list(children) else None


def _compare(kind: EntityType, expected: list[Json], actual: list[Json], within: str) -> Iterator[str]:
    for old, new in _pairs(kind, expected, actual):
        if old is None or new is None:
            verdict, entity = ("is missing", old) if new is None else ("was not expected", new)
            yield f"{within}{_title(kind, entity or {})} {verdict}: {_show(entity)}"
            continue
        title = within + _title(kind, old)
        for name in old | new:
            before, after = _children(kind, old, name), _children(kind, new, name)
            if before is not None and after is not None:
                yield from _compare(kind.children[name], before, after, f"{title} > ")
            elif old.get(name) != new.get(name):
                yield f"{title}: {name}: expected {_show(old.get(name))}, got {_show(new.get(name))}"


def _pairs(kind: EntityType, expected: list[Json], actual: list[Json]) -> list[_Pair]:
    """Pair each entity that differs with its counterpart, or with None if it has none."""
    _, expected, actual = _match(expected, actual, lambda entity: _content(kind, entity))
    pairs, expected, actual = _match(expected, actual, lambda entity: _key(kind, entity))
    is_only_child = kind.parent is not None and len(expected) == len(actual) == 1
    may_score = len(expected) * len(actual) <= MAX_PAIRINGS
    for old in expected:
        scores = [_likeness(old, new) for new in actual] if may_score else []
        is_paired = is_only_child or max(scores, default=0) >= 0.5
        pairs.append((old, actual.pop(scores.index(max(scores))) if is_paired else None))
    return [*pairs, *((None, new) for new in actual)]


def _match(
    expected: list[Json], actual: list[Json], identify: Callable[[Json], str]
) -> tuple[list[_Pair], list[Json], list[Json]]:
    """Return the pairs that `identify` gives the same non-empty text for, and the rest of each list."""
    places: dict[str, list[int]] = defaultdict(list)
    for place in reversed(range(len(actual))):
        places[identify(actual[place])].append(place)
    pairs: list[_Pair] = []
    unmatched, left = [], dict(enumerate(actual))
    for old in expected:
        if (identity := identify(old)) and places[identity]:
            pairs.append((old, left.pop(places[identity].pop())))
        else:
            unmatched.append(old)
    return pairs, unmatched, list(left.values())


def _content(kind: EntityType, entity: Json) -> str:
    """Return a text that is the same for entities that differ only in the order of their children."""
    parts = {}
    for name, value in entity.items():
        children = _children(kind, entity, name)
        parts[name] = (
            value if children is None else sorted(_content(kind.children[name], c) for c in children)
        )
    return json.dumps(parts, sort_keys=True)


def _key(kind: EntityType, entity: Json) -> str:
    """Return the fields and values of the strongest key that is filled, or "" if none is."""
    for paths in kind.keys:
        values = {path[-1]: _value_at(kind, entity, path) for path in paths}
        if None not in values.values():
            return " ".join(f"{name}={_show(value)}" for name, value in values.items())
    return ""


def _value_at(kind: EntityType, entity: Json, path: tuple[str, ...]) -> Any:
    if len(path) == 1:
        return entity.get(path[0])
    children = _children(kind, entity, path[0])
    return children[0].get(path[-1]) if children else None


def _likeness(first: Json, second: Json) -> float:
    """Return the share of fields in which two entities agree."""
    names = first.keys() | second.keys()
    return sum(first.get(name) == second.get(name) for name in names) / max(len(names), 1)


def _title(kind: EntityType, entity: Json) -> str:
    fields = (f"{name}={_show(value)}" for name, value in entity.items() if name in kind.fields)
    return f"{kind.name} {_key(kind, entity) or next(fields, '')}".rstrip()


def _show(value: object) -> str:
    text = "nothing" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= SHOWN_LENGTH else f"{text[: SHOWN_LENGTH - 1]}…"
