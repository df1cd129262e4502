"""The preparation of a night: its matching, its verdict and its rows. Nothing here writes."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.phases import SILENT, Phases
from gleanery.jobs.ingest.records import findings, matching, sanity_checks, staging
from gleanery.jobs.ingest.records.entities import Hasher
from gleanery.jobs.ingest.records.findings import MAX_SOURCES, Finding, Source
from gleanery.jobs.ingest.records.record_updates import FormerRecords, RecordUpdates
from gleanery.jobs.ingest.records.settled import SettledListings
from gleanery.jobs.ingest.records.staging import StagedNight
from gleanery.model.request import Json
from gleanery.store import nights, revisions
from gleanery.store.database import Db
from gleanery.store.next_revision import NextRevision
from gleanery.store.nights import WRITTEN, Night, State
from gleanery.store.reviews import Review

# These are keys of a night's summary. No night from format 1 has DOUBTS.
DOUBTS, ACCEPTED = "doubts", "accepted_doubts"
MISSED = "missed"  # by the text of each gap, the captures that show it


class PreparedNight(NamedTuple):
    """A night with its state and summary, and all that is to be stored if that state is a written one."""

    night: Night
    revision: NextRevision
    reviews: list[Review]

    def close(self) -> None:
        """Delete the temporary file that holds its rows."""
        self.revision.close()


def prepare(
    db: Db, night: Night, region: Region, former: FormerRecords | None = None, phases: Phases = SILENT
) -> PreparedNight:
    """Match a night's drafts with the region as `db` sees it, and decide how the night ended."""
    revision = NextRevision(revisions.get(db, night.region))
    try:
        with StagedNight(region, Hasher(nights.secret(db)), staging.items_of(db, night), phases) as staged:
            settled = SettledListings(staged)
            with contextlib.closing(RecordUpdates(db, night, staged, settled, revision, former)) as updates:
                updates.add_first_rows()
                for matches in matching.match(db, staged, night.run, settled):
                    updates.add(matches)
                night = _judge_and_apply(db, night, staged, updates)
            revision.settled = settled.encode() if night.state in WRITTEN else b""
    except BaseException:
        revision.close()
        raise
    return PreparedNight(night, revision, updates.reviews)


def _judge_and_apply(db: Db, night: Night, staged: StagedNight, updates: RecordUpdates) -> Night:
    """Return the night with its state and its summary, and apply its updates if it may be written."""
    region = staged.region
    missed = {gap: captures[:MAX_SOURCES] for gap, captures in night.summary.get(MISSED, {}).items()}
    gaps = [Finding(gap, list(map(Source, missed.get(gap, ())))) for gap in night.gaps]
    gaps += sanity_checks.gaps(staged, region)
    baseline = _baseline(db, night)
    doubts = list(sanity_checks.doubts(staged, region, baseline, updates.new, is_whole=not gaps))
    doubt_texts = [doubt.text for doubt in doubts]
    # A redo withdraws an acceptance, unless it leaves no doubt but those that were accepted.
    accepted = doubt_texts if night.accepted else night.summary.get(ACCEPTED, [])
    is_accepted = night.accepted or (bool(doubt_texts) and set(doubt_texts) <= set(accepted))
    rejection, is_too_many = sanity_checks.rejections(staged, region)
    has_nobody = bool(staged.outlines) and not updates.has_anybody
    is_whole = not (gaps or is_too_many or has_nobody)

    reasons = [*gaps, *([] if is_accepted else doubts)]
    if rejection and (rejection not in doubt_texts or is_accepted):
        reasons.append(Finding(rejection))
    if has_nobody:
        reasons.append(Finding("wrote nobody, as every record was rejected or held"))
    warnings = [*staged.unmatched(), *staged.findings()]
    state = State.COMPLETE if is_whole else State.INCOMPLETE
    if doubts and not is_accepted:
        state = State.DOUBTFUL
    summary: Json = {}
    if state in WRITTEN:
        updates.apply(is_whole=is_whole)
        summary |= updates.counts
        # Spells need to know which records may have been held or rejected, and so were not written.
        summary["unwritten"] = sorted(updates.unwritten())
        warnings += findings.vanished(region, updates.updater.vanished, baseline["fills"] if baseline else {})
    summary |= {
        "seen": staged.counts[region.root.name],
        "is_whole": is_whole,
        "fills": {label: filled for label, filled in staged.fills.items() if filled > 0},
        "rejected": staged.rejected + staged.keyless,
        "reasons": [reason.text for reason in reasons],
        "warnings": [warning.text for warning in warnings],
        "sources": {finding.text: finding.sources for finding in (*reasons, *warnings) if finding.sources},
        "notices": night.summary.get("notices", []),
        DOUBTS: doubt_texts,
        ACCEPTED: accepted,
        MISSED: missed,
    }
    return replace(night, state=state, summary=summary, accepted=is_accepted)


def _baseline(db: Db, night: Night) -> Json | None:
    """Return the summary to compare a night with, or None if no earlier night was written.

    It is that of the last complete night, with any higher head count or accepted fill rates since.
    """
    fills, head_count, last = None, 0, None
    for earlier in nights.before(db, night.region, WRITTEN, night.run):
        head_count, last = max(head_count, earlier.summary["seen"]), last or earlier
        if earlier.state is State.COMPLETE:
            return earlier.summary | {"seen": head_count, "fills": fills or earlier.summary["fills"]}
        fills = fills or (earlier.summary["fills"] if earlier.accepted else None)
    return last.summary | {"seen": head_count} if last else None
