"""The matching, judging and writing of a night's records, within the caller's transaction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.records import findings, matching, sanity_checks
from gleanery.jobs.ingest.records.entities import Entity, Hasher
from gleanery.jobs.ingest.records.findings import MAX_SOURCES, Finding, Source
from gleanery.jobs.ingest.records.matching import Matches
from gleanery.jobs.ingest.records.staging import StagedNight
from gleanery.jobs.ingest.records.updater import Updater
from gleanery.model.request import Json, digest
from gleanery.store import nights, profiles, records, reviews
from gleanery.store.database import Db, batched
from gleanery.store.disk_map import DiskMap
from gleanery.store.nights import WRITTEN, Night, State
from gleanery.store.records import Record, Version

# These are keys of a night's summary. No night from format 1 has DOUBTS.
DOUBTS, ACCEPTED = "doubts", "accepted_doubts"
MISSED = "missed"  # by the text of each gap, the captures that show it


class FormerRecords:
    """The records that a rewind changes, as they were, so that each child gets its old id again."""

    def __init__(self, db: Db, ids: Sequence[str]) -> None:
        self._records = DiskMap()
        for batch in batched(ids):
            for record in records.by_id(db, batch).values():
                self._records.put(digest(record.id), record.data)

    def get(self, record: str) -> Entity | None:
        """Return a record as it was before the rewind, or None if the rewind leaves it alone."""
        return next(map(Entity.decode, self._records.values(digest(record))), None)

    def close(self) -> None:
        """Delete the temporary file that holds the records."""
        self._records.close()


def write(
    db: Db, night: Night, region: Region, staged: StagedNight, former: FormerRecords | None = None
) -> Night:
    """Decide how the night ended, write what may be written, and return the night with its summary."""
    matches = matching.match(db, staged, night.region, night.run)
    for signatures in matches.listings_by_profile.values():
        staged.count_once(signatures)
    missed = {gap: captures[:MAX_SOURCES] for gap, captures in night.summary.get(MISSED, {}).items()}
    gaps = [Finding(gap, list(map(Source, missed.get(gap, ())))) for gap in night.gaps]
    gaps += sanity_checks.gaps(staged, region)
    baseline = _baseline(db, night)
    doubts = list(sanity_checks.doubts(staged, region, baseline, matches.new, is_whole=not gaps))
    doubt_texts = [doubt.text for doubt in doubts]
    # A redo withdraws an acceptance, unless it leaves no doubt but those that were accepted.
    accepted = doubt_texts if night.accepted else night.summary.get(ACCEPTED, [])
    is_accepted = night.accepted or (bool(doubt_texts) and set(doubt_texts) <= set(accepted))
    rejection, is_too_many = sanity_checks.rejections(staged, region)
    has_nobody = bool(staged.listings) and not (matches.listings_by_record or matches.erased or staged.erased)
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
        writer = _Writer(db, night, region, former, is_whole=is_whole)
        summary |= writer.write(staged, matches)
        # Spells need to know which records may have been held or rejected, and so were not written.
        summary["unwritten"] = sorted(matches.possibly_listed - matches.listings_by_record.keys())
        warnings += findings.vanished(region, writer.updater.vanished, baseline["fills"] if baseline else {})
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
    night = replace(night, state=state, summary=summary, accepted=is_accepted)
    nights.save(db, night)
    return night


def unmask(old: Entity, now: Entity, hasher: Hasher | None = None) -> Entity:
    """Fill the masked values of the version `old` from the current record, in place, and return it.

    With a `hasher`, only values that have not changed since that version are filled.
    """
    current = {entity.id: entity for _, entity, _ in now.walk("")}
    for _, entity, _ in old.walk(""):
        for name, cell in entity.cells.items():
            known = current[entity.id].cells.get(name) if cell.mask and entity.id in current else None
            if known and (hasher is None or hasher.mask(known) == cell.mask):
                entity.cells[name] = known._replace(capture=cell.capture) if hasher else known
    return old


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


def state_of(entity: Entity) -> records.State:
    """Return the state under which this record is stored."""
    return records.State.GONE if entity.gone else records.State.PRESENT


class _Writer:
    def __init__(
        self, db: Db, night: Night, region: Region, former: FormerRecords | None, *, is_whole: bool
    ) -> None:
        self._db, self._night, self._root, self._former = db, night, region.root, former
        self._closes = is_whole and not region.rolling
        self.updater = Updater(
            region.conventions, Hasher(nights.secret(db)), night.day, clears=is_whole, closes=self._closes
        )
        self._counts = Counter[str]()

    def write(self, staged: StagedNight, matches: Matches) -> dict[str, int]:
        db, night, root = self._db, self._night, self._root
        present = records.ids(db, night.region, records.State.PRESENT) if self._closes else []
        for batch in batched(matches.listings_by_record):
            stored, updates = records.by_id(db, batch), []
            for record_id in batch:
                old = Entity.decode(stored[record_id].data) if record_id in stored else None
                former = self._former.get(record_id) if self._former else None
                new = self.updater.update(
                    root, record_id, old, staged.entity(matches.listings_by_record[record_id]), former
                )
                updates.append((stored.get(record_id), old, new))
            self._save(updates)
        for batch in batched(record_id for record_id in present if record_id not in matches.possibly_listed):
            olds = [(record, Entity.decode(record.data)) for record in records.by_id(db, batch).values()]
            self._save([(record, old, self.updater.close(root, old)) for record, old in olds])
        records.set_last_seen(db, matches.listings_by_record, night.day)
        profiles.save(db, [profile.row(night.region) for profile in matches.profiles.values()])
        records.add_keys(db, matches.keys)
        for review in matches.reviews.values():
            reviews.save(db, review)
        return {**self._counts, "held": matches.held_for_review}

    def _save(self, updates: Iterable[tuple[Record | None, Entity | None, Entity]]) -> None:
        night, changed, versions = self._night, [], []
        for record, old, new in updates:
            if new == old:
                continue
            record = record or Record(new.id, night.region, "", night.run, night.day, None)
            changed.append(record._replace(state=state_of(new), data=new.encode()))
            masked = self.updater.masked(self._root, new)
            if old is None or masked != self.updater.masked(self._root, old):
                versions.append(Version(new.id, night.run, night.day, masked.encode()))
                self._counts["added" if old is None else "gone" if new.gone else "changed"] += 1
        records.save(self._db, changed, versions)
