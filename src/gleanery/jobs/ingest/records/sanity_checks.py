"""Whether a night saw everything, and whether what it saw can be believed."""

import itertools
import math
from collections.abc import Iterator

from gleanery.jobs.ingest.definitions.pages import START
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.records.findings import MAX_SOURCES, Finding
from gleanery.jobs.ingest.records.staging import StagedNight
from gleanery.model.request import Json
from gleanery.model.units import count

# This many records may come and go by chance, however small the region.
FEW_GONE, FEW_NEW = 2, 5
# Past these fractions of rejected records a night is incomplete, or in doubt, unless it has `max_rejected`.
INCOMPLETE_IF_REJECTED, DOUBTFUL_IF_REJECTED = 0.1, 0.5


def gaps(staged: StagedNight, region: Region) -> Iterator[Finding]:
    """Yield each sign in the records that the night did not see everyone."""
    for name, total in staged.totals.items():
        if staged.counts[name] < total:
            counted = count(total, f"{name} record")
            yield Finding(f"saw {staged.counts[name]:,} of the {counted} that the site counts")
    if staged.keyless:
        named = "; ".join(" and ".join(map("/".join, paths)) for paths in region.root.keys)
        text = f"no key is filled in {count(staged.keyless, 'record')} (the keys are: {named})"
        fix = "Check the values of those fields, or skip what is no record with 'when'"
        shown = itertools.islice(staged.without_key.items(), MAX_SOURCES)
        yield Finding(f"{text}. {fix}", list(itertools.starmap(staged.drafts.source, shown)))


def shortfalls(staged: StagedNight, region: Region) -> Iterator[str]:
    """Yield the texts of the gaps."""
    return (gap.text for gap in gaps(staged, region))


def rejections(staged: StagedNight, region: Region) -> tuple[str, bool]:
    """Return the reason that rejected records give, if any, and whether they leave the night incomplete.

    A rejected record counts as seen, so a few do not keep a night from finding who is gone. Many suggest
    that the definition misreads the site, its keys included.
    """
    seen = staged.counts[region.root.name]
    if not staged.rejected or region.checks.max_rejected:
        return "", False
    return _rejected(staged, seen), staged.rejected > max(seen * INCOMPLETE_IF_REJECTED, FEW_GONE)


def doubts(
    staged: StagedNight, region: Region, baseline: Json | None, new: int, *, is_whole: bool
) -> Iterator[Finding]:
    """Yield each reason not to believe a night.

    `baseline` is the summary of the night to compare with, and `new` counts the people never listed before.
    """
    yield from map(Finding, _unusual_counts(staged, region, baseline, new, is_whole=is_whole))
    yield from _failed_checks(staged, region, is_whole=is_whole)


def _rejected(staged: StagedNight, seen: int) -> str:
    return (
        f"{staged.rejected:,} of {count(seen, 'record')} {'was' if staged.rejected == 1 else 'were'} rejected"
    )


def _failed_checks(staged: StagedNight, region: Region, *, is_whole: bool) -> Iterator[Finding]:
    checks, seen = region.checks, staged.counts[region.root.name]
    if (allowance := checks.max_rejected) and staged.rejected > allowance.of(seen):
        yield Finding(f"{_rejected(staged, seen)}, which is more than its check allows ({allowance.where})")
    # A night that missed pages is expected to be short, and it closes nothing.
    head_count = checks.head_count
    if head_count and not is_whole:
        head_count = head_count._replace(low=None)
    if head_count and not head_count.admits(seen):
        yield Finding(f"the head count is {seen:,}, and its check asks for {head_count} ({head_count.where})")
    read = staged.fills[region.root.name]
    for label, min_fill in checks.min_fill.items():
        if read and (filled := staged.fills[label]) / read < min_fill.fraction:
            yield Finding(
                f"{label} is filled in {filled:,} of {count(read, 'record')}, "
                f"and its check asks for {100 * min_fill.fraction:g}% ({min_fill.where})"
            )
    for label, sources in staged.outliers.items():
        allowed, values = checks.ranges[label], count(len(sources), "value")
        text = f"{label} has {values} outside its check's range, which is {allowed} ({allowed.where})"
        yield Finding(text, sources[:MAX_SOURCES])


def _unusual_counts(
    staged: StagedNight, region: Region, baseline: Json | None, new: int, *, is_whole: bool
) -> Iterator[str]:
    seen, limits = staged.counts[region.root.name], region.limits
    before = baseline["seen"] if baseline and not region.rolling else 0
    # A list of the latest records may well be empty, but only `expect` or a total tells that from an error.
    is_vouched_for = staged.totals or (region.rolling and region.pages[START].expect)
    if is_whole and not seen and (before > FEW_GONE or not is_vouched_for):
        fix = ". If its list can be empty, give the start page an 'expect'" if region.rolling else ""
        yield f"saw no record at all{fix}"
    elif is_whole and before - seen > max(before * limits.drop, FEW_GONE):
        yield f"the head count fell from {before:,} to {seen:,}"
    if before and baseline and baseline["is_whole"] and new > max(before * limits.new, FEW_NEW):
        yield f"{new:,} of {count(seen, 'record')} are new, where there were {before:,}"
    if not region.checks.max_rejected and staged.rejected > max(seen * DOUBTFUL_IF_REJECTED, FEW_GONE):
        yield _rejected(staged, seen)
    if baseline:
        yield from _fill_drops(staged, region, baseline["fills"])


def _fill_drops(staged: StagedNight, region: Region, baseline: dict[str, int]) -> Iterator[str]:
    """Yield each large drop in a fill rate: from all to none, or three standard deviations from chance."""
    name = region.root.name
    now, then, fallen = staged.fills[name], baseline.get(name, 0), list[str]()
    for field, filled in sorted(baseline.items()) if now else ():
        before, after = filled / then, staged.fills[field] / now
        pooled = (filled + staged.fills[field]) / (then + now)
        is_clear = before - after > 3 * math.sqrt(pooled * (1 - pooled) * (1 / then + 1 / now))
        is_clear |= before - after == 1 and min(then, now) > 1
        if (
            is_clear
            and after < before * (1 - region.limits.fill_drop)
            and field.partition(".")[0] not in fallen
        ):
            fallen.append(field)
            yield f"{field} is filled in {after:.0%} of records, down from {before:.0%}"
