"""Whether a night saw everything, and whether what it saw can be believed."""

import math
from collections.abc import Iterator

from gleanery.jobs.ingest.definitions.pages import START
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.records.findings import MAX_SOURCES, Finding
from gleanery.jobs.ingest.records.staging import Stage
from gleanery.model.request import Json
from gleanery.model.units import count

# So few come and go by chance, however small the region.
FEW_GONE, FEW_NEW = 2, 5
# The shares of rejected records past which a night is incomplete, and in doubt, unless the region sets one.
MANY_REJECTED, MOST_REJECTED = 0.1, 0.5


def gaps(stage: Stage, region: Region) -> Iterator[Finding]:
    """Yield each sign in the records that the night did not see everyone."""
    for name, total in stage.totals.items():
        if stage.counts[name] < total:
            counted = count(total, f"{name} record")
            yield Finding(f"saw {stage.counts[name]:,} of the {counted} that the site counts")
    if stage.keyless:
        named = "; ".join(" and ".join(map("/".join, paths)) for paths in region.root.keys)
        text = f"no key is filled in {count(stage.keyless, 'record')} (the keys are: {named})"
        fix = "Check the values of those fields, or skip what is no record with 'when'"
        yield Finding(f"{text}. {fix}", stage.without_key[:MAX_SOURCES])


def shortfalls(stage: Stage, region: Region) -> Iterator[str]:
    """Yield the texts of the gaps."""
    return (gap.text for gap in gaps(stage, region))


def rejections(stage: Stage, region: Region) -> tuple[str, bool]:
    """Return the reason that rejected records give, if any, and whether they leave the night incomplete.

    A rejected record counts as seen, so a few do not keep a night from finding who is gone. Many suggest
    that the definition misreads the site, its keys included.
    """
    seen = stage.counts[region.root.name]
    if not stage.rejected or region.checks.max_rejected:
        return "", False
    return _rejected(stage, seen), stage.rejected > max(seen * MANY_REJECTED, FEW_GONE)


def doubts(
    stage: Stage, region: Region, usual: Json | None, new: int, *, is_whole: bool
) -> Iterator[Finding]:
    """Yield each reason not to believe a night.

    `usual` is the summary of the night to compare with, and `new` counts the people never listed before.
    """
    yield from map(Finding, _surprises(stage, region, usual, new, is_whole=is_whole))
    yield from _failed_checks(stage, region, is_whole=is_whole)


def _rejected(stage: Stage, seen: int) -> str:
    return (
        f"{stage.rejected:,} of {count(seen, 'record')} {'was' if stage.rejected == 1 else 'were'} rejected"
    )


def _failed_checks(stage: Stage, region: Region, *, is_whole: bool) -> Iterator[Finding]:
    checks, seen = region.checks, stage.counts[region.root.name]
    if (most := checks.max_rejected) and stage.rejected > most.of(seen):
        yield Finding(f"{_rejected(stage, seen)}, which is more than its check allows ({most.where})")
    # A night that missed pages is expected to be short, and it closes nothing.
    heads = checks.head_count and (checks.head_count if is_whole else checks.head_count._replace(least=None))
    if heads and not heads.admits(seen):
        yield Finding(f"the head count is {seen:,}, and its check asks for {heads} ({heads.where})")
    read = stage.fills[region.root.name]
    for label, least in checks.min_fill.items():
        if read and (filled := stage.fills[label]) / read < least.share:
            yield Finding(
                f"{label} is filled in {filled:,} of {count(read, 'record')}, "
                f"and its check asks for {100 * least.share:g}% ({least.where})"
            )
    for label, sources in stage.outliers.items():
        allowed, values = checks.ranges[label], count(len(sources), "value")
        text = f"{label} has {values} outside its check's range, which is {allowed} ({allowed.where})"
        yield Finding(text, sources[:MAX_SOURCES])


def _surprises(
    stage: Stage, region: Region, usual: Json | None, new: int, *, is_whole: bool
) -> Iterator[str]:
    seen, limits = stage.counts[region.root.name], region.limits
    before = usual["seen"] if usual and not region.rolling else 0
    # A list of the latest records may well be empty, but only `expect` or a total tells that from an error.
    is_vouched_for = stage.totals or (region.rolling and region.pages[START].expect)
    if is_whole and not seen and (before > FEW_GONE or not is_vouched_for):
        fix = ". If its list can be empty, give the start page an 'expect'" if region.rolling else ""
        yield f"saw no record at all{fix}"
    elif is_whole and before - seen > max(before * limits.drop, FEW_GONE):
        yield f"the head count fell from {before:,} to {seen:,}"
    if before and usual and usual["is_whole"] and new > max(before * limits.new, FEW_NEW):
        yield f"{new:,} of {count(seen, 'record')} are new, where there were {before:,}"
    if not region.checks.max_rejected and stage.rejected > max(seen * MOST_REJECTED, FEW_GONE):
        yield _rejected(stage, seen)
    if usual:
        yield from _collapses(stage, region, usual["fills"])


def _collapses(stage: Stage, region: Region, usual: dict[str, int]) -> Iterator[str]:
    """Yield each large drop in a fill rate: from all to none, or three standard deviations from chance."""
    name = region.root.name
    now, then, fallen = stage.fills[name], usual.get(name, 0), list[str]()
    for field, filled in sorted(usual.items()) if now else ():
        before, after = filled / then, stage.fills[field] / now
        pooled = (filled + stage.fills[field]) / (then + now)
        is_clear = before - after > 3 * math.sqrt(pooled * (1 - pooled) * (1 / then + 1 / now))
        is_clear |= before - after == 1 and min(then, now) > 1
        if (
            is_clear
            and after < before * (1 - region.limits.fill_drop)
            and field.partition(".")[0] not in fallen
        ):
            fallen.append(field)
            yield f"{field} is filled in {after:.0%} of records, down from {before:.0%}"
