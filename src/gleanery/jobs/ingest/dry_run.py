"""Definitions tried on recorded pages: what each field matches, and what would change. Nothing is written."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.diagnosis import Diagnosis, FieldMatches
from gleanery.jobs.ingest.fetch.replay import Replayed, replay
from gleanery.jobs.ingest.records import sanity_checks, staging
from gleanery.jobs.ingest.records.entities import Entity, Hasher
from gleanery.jobs.ingest.records.staging import Listing, StagedNight
from gleanery.model.units import count
from gleanery.store import nights, scopes
from gleanery.store.nights import Night
from gleanery.workspace.folder import Workspace

_NO_KEY = Hasher(b"")  # for hashes that are never stored or shown


class DryRun(NamedTuple):
    """What a definition finds on a night's pages, as `gleanery try` shows it."""

    pages: int
    records: int
    fields: dict[str, FieldMatches]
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
    """How many records a definition gives, and how they differ from those of a stored night."""

    records: int
    differences: list[str] = field(default_factory=list)  # with no private value


def extract(region: Region, replayed: Replayed, *, is_sample: bool) -> Extraction:
    """Convert and merge what a replay found. A sample of a site is not held to the site's own total."""
    with _stage(region, _NO_KEY, replayed) as staged:
        records, rejected = list[Entity](), list[Entity]()
        for listing in staged.listings():
            (rejected if listing.is_rejected else records).append(listing.entity)
        if is_sample:
            staged.totals.clear()
        return Extraction(
            records, rejected, [*replayed.gaps, *sanity_checks.shortfalls(staged, region)], staged.warnings()
        )


def try_out(workspace: Workspace, night: Night, region: Region) -> DryRun:
    """Return what each field of a definition matches on a night's pages."""
    diagnosis = Diagnosis(region)
    with workspace.store.read() as db:
        replayed = replay(workspace, db, night, region, diagnosis.observe, diagnosis.watch)
    extracted = extract(region, replayed, is_sample=True)
    records = [*extracted.records, *extracted.rejected]
    values: dict[str, object] = {}
    for record in records[:50]:
        for name, entity, _ in record.walk(region.root.name):
            values = {f"{name}.{key}": cell.value for key, cell in entity.cells.items()} | values
    problems = [*extracted.gaps, *extracted.warnings, *([] if records else ["no record was found"])]
    return DryRun(replayed.pages, len(records), diagnosis.fields(), values, problems, diagnosis.notes())


def compare(workspace: Workspace, night: Night, region: Region) -> Comparison:
    """Compare the records that this definition makes of a night's pages with those of the night itself."""
    with workspace.store.read() as db:
        replayed, hasher = replay(workspace, db, night, region), Hasher(nights.secret(db))
        recorded = region_of(db, night)
        old = StagedNight(recorded, hasher, staging.items_of(db, night))
    with old, _stage(region, hasher, replayed) as new:
        olds, news = (
            {listing.signature: _values(staged, listing) for listing in staged.listings()}
            for staged in (old, new)
        )
        differences = [gap for gap in replayed.gaps if gap not in night.gaps]
        if lost := olds.keys() - news:
            differences.append(f"{count(len(lost), 'record')} lost")
        if more := news.keys() - olds:
            differences.append(f"{count(len(more), 'record')} more")
        if new.keyless > old.keyless:
            differences.append(f"{count(new.keyless - old.keyless, 'more record')} without a key")
        changed, examples = Counter[str](), dict[str, str]()
        for signature in olds.keys() & news:
            before, after = olds[signature], news[signature]
            for label in (label for label in before | after if before.get(label) != after.get(label)):
                changed[label] += 1
                examples.setdefault(
                    label, f", such as {before.get(label, 'nothing')} to {after.get(label, 'nothing')}"
                )
        private = {
            f"{entity.name}.{name}"
            for definition in (region, recorded)
            for entity in definition.root.walk()
            for name, spec in entity.fields.items()
            if spec.private
        }
        differences += [
            f"{label} differs in {count(times, 'record')}{'' if label in private else examples[label]}"
            for label, times in sorted(changed.items())
        ]
        differences += [warning for warning in new.warnings() if warning not in old.warnings()]
        return Comparison(len(news), differences)


def _stage(region: Region, hasher: Hasher, replayed: Replayed) -> StagedNight:
    return StagedNight(
        region, hasher, (scopes.item_from_row(number, row) for number, row in enumerate(replayed.items))
    )


def _values(staged: StagedNight, listing: Listing) -> dict[str, str]:
    """Return the values of one listing as texts, by entity and field."""
    by_label: dict[str, list[str]] = {}
    for name, entity, _ in listing.entity.walk(staged.root.name):
        for key, cell in entity.cells.items():
            if cell.value is not None:
                by_label.setdefault(f"{name}.{key}", []).append(repr(cell.value))
    return {label: ", ".join(sorted(values)) for label, values in by_label.items()}
