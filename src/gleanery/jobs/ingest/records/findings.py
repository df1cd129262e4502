"""What a night tells its user about its records, in sentences that hold no private value."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.pages import RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.schema import TODAY
from gleanery.model.units import count

MAX_SOURCES = 1000  # that are kept for one finding


class Source(NamedTuple):
    """Where a record stood. A URL may name a person, so it is looked up only when it is shown."""

    capture: str
    place: str = ""  # like "record 7" on a page of several


class Finding(NamedTuple):
    """A reason or a warning, with the places at which it can be seen."""

    text: str
    sources: Sequence[Source] = ()


def rejections(region: Region, faults: Mapping[str, Sequence[Sequence[Source]]]) -> Iterator[Finding]:
    """Yield a warning for each cause of rejections. `faults` has the sources of each record, by cause."""
    for fault, records in faults.items():
        sources = [source for of_record in records for source in of_record]
        yield Finding(f"rejected {count(len(records), region.root.name)}: {fault}", sources[:MAX_SOURCES])


def vanished(
    region: Region, captures: Mapping[str, Sequence[str]], usual_fills: Mapping[str, int]
) -> Iterator[Finding]:
    """Yield a warning for each type of child that most records have, and that some listed ones have lost.

    That is what a changed heading looks like, if it is on too few pages to put the night in doubt.
    """
    for name, pages in captures.items():
        is_usual = 2 * usual_fills.get(name, 0) > usual_fills.get(region.root.name, 0)
        if is_usual and name not in region.checks.min_fill:
            yield Finding(
                f"every {name} is gone from {count(len(pages), 'record')} that the site still lists. "
                "If those pages do show one, mend the definition and redo the run",
                list(map(Source, pages[:MAX_SOURCES])),
            )


def unmatched(region: Region, matched: Mapping[str, set[str]], pages: Mapping[str, str]) -> Iterator[Finding]:
    """Yield a warning for each field of the definition that matched nothing all night.

    Both mappings are by the name of a page: the fields that matched on any, and the first capture.
    """
    for name, fields in matched.items():
        for spec in region.pages[name].records:
            for label, text in _unmatched(spec, fields):
                if label not in region.checks.min_fill:  # the region has said what it expects
                    fix = f"See what the page has with 'gleanery try {region.code}'"
                    yield Finding(f"{text}. {fix}", [Source(pages[name])])


def _unmatched(spec: RecordSpec, matched: set[str]) -> Iterator[tuple[str, str]]:
    entity = spec.type
    if spec.repeat.each and matched.isdisjoint(spec.labels()):
        yield entity.name, f"no {entity.name} was found on any page ({spec.repeat.each.where})"
        return
    for name, value in spec.fields.items():
        if (label := f"{entity.name}.{name}") not in matched:
            effect = ""
            if default := entity.fields[name].default:
                given = "the night's date" if default.text().lower() == TODAY else default.text()
                effect = f", so each new {entity.name} gets {given} in its place, marked as inferred"
            yield label, f"{label} matched nothing on any page ({value.where}){effect}"
    for child in spec.children:
        yield from _unmatched(child, matched)
