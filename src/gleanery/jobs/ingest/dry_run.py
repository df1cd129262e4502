"""Definitions tried on recorded pages: what each field matches, and what would change. Nothing is written."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.diagnosis import Diagnosis, Tried
from gleanery.jobs.ingest.fetch.replay import Replayed, replay
from gleanery.jobs.ingest.records import sanity_checks, staging
from gleanery.jobs.ingest.records.entities import Entity, Hasher
from gleanery.jobs.ingest.records.staging import Stage
from gleanery.model.units import count
from gleanery.store import nights, scopes
from gleanery.store.nights import Night
from gleanery.workspace.folder import Workspace

_NO_KEY = Hasher(b"")  # for hashes that are never stored or shown


class DryRun(NamedTuple):
    pages: int
    records: int
    fields: dict[str, Tried]
    values: dict[str, object]  # the first of each field, after rules and conversion
    problems: list[str]
    notes: list[str]  # what failed checks and follows saw


class Extraction(NamedTuple):
    """The records that some pages give, before they are matched with any history."""

    records: list[Entity]
    rejected: list[Entity]
    gaps: list[str]  # why a night of these pages would be incomplete
    warnings: list[str]


@dataclass(slots=True)
class Comparison:
    records: int
    differences: list[str] = field(default_factory=list)  # with no private value


def extract(region: Region, found: Replayed, *, is_sample: bool) -> Extraction:
    """Convert and merge what a replay found. A sample of a site is not held to the site's own total."""
    with _staged(region, _NO_KEY, found) as stage:
        records, rejected = list[Entity](), list[Entity]()
        for seen in stage.seen:
            (rejected if seen.is_rejected else records).append(stage.entity([seen.signature]))
        if is_sample:
            stage.totals.clear()
        return Extraction(
            records, rejected, [*found.gaps, *sanity_checks.shortfalls(stage, region)], stage.warnings()
        )


def try_out(workspace: Workspace, night: Night, region: Region) -> DryRun:
    """Return what each field of a definition matches on a night's pages."""
    diagnosis = Diagnosis(region)
    with workspace.store.read() as db:
        found = replay(workspace, db, night, region, diagnosis.observe, diagnosis.watch)
    extracted = extract(region, found, is_sample=True)
    records = [*extracted.records, *extracted.rejected]
    values: dict[str, object] = {}
    for record in records[:50]:
        for name, entity, _ in record.walk(region.root.name):
            values = {f"{name}.{key}": cell.value for key, cell in entity.cells.items()} | values
    problems = [*extracted.gaps, *extracted.warnings, *([] if records else ["no record was found"])]
    return DryRun(found.pages, len(records), diagnosis.fields(), values, problems, diagnosis.notes())


def compare(workspace: Workspace, night: Night, region: Region) -> Comparison:
    """Compare the records that this definition makes of a night's pages with those of the night itself."""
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
