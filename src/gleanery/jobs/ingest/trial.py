"""Definitions tried on recorded pages: what each field matches, and what would change. Nothing is written."""

import difflib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.engine.workspace import Workspace
from gleanery.jobs.ingest.definitions.catalogue import region_of
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.values import Piece, Value
from gleanery.jobs.ingest.fetching.replay import Replayed, replay
from gleanery.jobs.ingest.records import doubts, staging
from gleanery.jobs.ingest.records.entities import Hasher
from gleanery.jobs.ingest.records.staging import Stage
from gleanery.model.units import count
from gleanery.page import labels
from gleanery.page.tables import wording
from gleanery.store import nights, scopes
from gleanery.store.nights import Night


@dataclass(slots=True)
class Tried:
    """One field of a definition."""

    looked: int = 0
    matched: int = 0
    text: str = ""  # the first that it matched
    hint: str = ""


class Trial(NamedTuple):
    pages: int
    records: int
    fields: dict[str, Tried]
    values: dict[str, object]  # the first of each field, after rules and conversion
    problems: list[str]


@dataclass(slots=True)
class Comparison:
    records: int
    differences: list[str] = field(default_factory=list)  # with no private value


def try_out(workspace: Workspace, night: Night, region: Region) -> Trial:
    fields: dict[str, Tried] = {}

    def observe(spec: RecordSpec, context: Context, name: str, found: list[Piece]) -> None:
        tried = fields.setdefault(f"{spec.type.name}.{name}", Tried())
        tried.looked += 1
        tried.matched += bool(found)
        tried.text = tried.text or " | ".join(dict.fromkeys(text for text, _ in found))
        if not found and not tried.hint:
            tried.hint = hint(spec.fields[name], context)

    with workspace.store.read() as db:
        found = replay(workspace, db, night, region, observe)
        hasher = Hasher(nights.secret(db))
    for spec in (inner for page in region.pages.values() for top in page.records for inner in _specs(top)):
        for name in spec.fields:
            each = (
                f"'each' matches nothing ({spec.repeat.each.where})"
                if spec.repeat.each
                else "it is never reached"
            )
            fields.setdefault(f"{spec.type.name}.{name}", Tried(hint=each))
    with _staged(region, hasher, found) as stage:
        values: dict[str, object] = {}
        for seen in stage.seen[:50]:
            for name, entity, _ in stage.entity([seen.signature]).walk(region.root.name):
                values = {f"{name}.{key}": cell.value for key, cell in entity.cells.items()} | values
        stage.totals.clear()  # a few pages cannot meet one
        problems = [*found.gaps, *doubts.shortfalls(stage, region), *stage.warnings()]
        return Trial(
            found.pages,
            len(stage.seen),
            fields,
            values,
            problems + ["no record was found"] * (not stage.seen),
        )


def compare(workspace: Workspace, night: Night, region: Region) -> Comparison:
    """What this definition makes of a night's pages, against what the night's own did."""
    with workspace.store.read() as db:
        found, hasher = replay(workspace, db, night, region), Hasher(nights.secret(db))
        recorded = region_of(db, night)
        old = Stage(recorded, hasher, staging.items_of(db, night))
    with old, _staged(region, hasher, found) as new:
        olds, news = ({seen.signature for seen in stage.seen} for stage in (old, new))
        said = [gap for gap in found.gaps if gap not in night.gaps]
        said += [f"{count(len(lost), 'record')} lost"] if (lost := olds - news) else []
        said += [f"{count(len(more), 'record')} more"] if (more := news - olds) else []
        said += [f"{count(new.keyless - old.keyless, 'more record')} without a key"] * (
            new.keyless > old.keyless
        )
        changed, examples = Counter[str](), dict[str, str]()
        for signature in olds & news:
            before, after = _values(recorded, old, signature), _values(region, new, signature)
            for label in (label for label in before | after if before.get(label) != after.get(label)):
                changed[label] += 1
                examples.setdefault(
                    label, f", such as {before.get(label, 'nothing')} to {after.get(label, 'nothing')}"
                )
        private = {
            f"{own.name}.{name}"
            for one in (region, recorded)
            for own in one.root.walk()
            for name, f in own.fields.items()
            if f.private
        }
        said += [
            f"{label} differs in {count(times, 'record')}{'' if label in private else examples[label]}"
            for label, times in sorted(changed.items())
        ]
        said += [warning for warning in new.warnings() if warning not in old.warnings()]
        return Comparison(len(news), said)


def _staged(region: Region, hasher: Hasher, found: Replayed) -> Stage:
    return Stage(region, hasher, (scopes.found_of(number, row) for number, row in enumerate(found.items)))


def _values(region: Region, stage: Stage, signature: int) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name, entity, _ in stage.entity([signature]).walk(region.root.name):
        for key, cell in entity.cells.items():
            if cell.value is not None:
                found.setdefault(f"{name}.{key}", []).append(repr(cell.value))
    return {label: ", ".join(sorted(values)) for label, values in found.items()}


def _specs(spec: RecordSpec) -> Iterator[RecordSpec]:
    yield spec
    for child in spec.children:
        yield from _specs(child)


def hint(value: Value, context: Context) -> str:
    if value.finder not in ("label", "column"):
        return f"nothing matches ({value.where})"
    shown = {wording(label): label for label in labels.on_page(context.tree, context.tree.root)}
    if (wanted := value.wanted(context)) and not any(label in shown for label in wanted):
        near = difflib.get_close_matches(wanted[0], shown, n=1, cutoff=0.5)
        return f"the page has no such {value.finder}" + (
            f'. Did you mean "{shown[near[0]]}"?' if near else ""
        )
    return "it is blank, or its regex does not match" if value.regex else "it is blank"
