"""A region's history, written again from its staged drafts after a decision, an acceptance or a redo."""

import contextlib
from collections.abc import Iterable

from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.records import night_writer, preparation, profiles
from gleanery.jobs.ingest.records.entities import Entity, Hasher, unmask
from gleanery.jobs.ingest.records.record_updates import FormerRecords, state_of
from gleanery.model.progress import log
from gleanery.store import nights, records, reviews, revisions
from gleanery.store import profiles as stored_profiles
from gleanery.store.database import Db, batched
from gleanery.store.nights import WRITTEN, Night, State

JUDGED = (*WRITTEN, State.DOUBTFUL)


def rebuild(db: Db, code: str, since: int) -> list[Night]:
    """Write a region's nights from this run on again, and return all that were written. Ids stay.

    A record's private values and the day on which it was last seen have no history to rewind to. If
    the nights from `since` on no longer show them, they are found by starting at its first night.
    """
    while True:
        revisions.take_over(db, code)
        first = next((night for night in nights.of_region(db, code, since) if night.state in JUDGED), None)
        if first is None:
            return []
        changed = records.changed_after(db, code, since - 1)
        written = _write_again(db, first, changed)
        unlisted = set(records.without_last_seen(db, code))
        stale = [
            record.first_run
            for batch in batched({*changed, *unlisted})
            for record in records.by_id(db, batch).values()
            if record.first_run < since and (record.id in unlisted or _lacks_values(record))
        ]
        if not stale:
            return written
        since = min(stale)


def upgrade(db: Db, code: str) -> list[Night]:
    """Match a region's nights from format 1 again by today's rules, if it has any, and return all nights.

    Format 1 stored a decision under the site's id alone, so its records may hold two people's facts.
    """
    if not needs_upgrade(db, code):
        return []
    revisions.take_over(db, code)
    log.info("%s was stored by an older gleanery, so all of its nights are matched again.", code)
    if last := nights.last(db, code, WRITTEN):
        # The rewind removes the records, so their traits are taken now.
        ids, hasher = stored_profiles.changed_since(db, code, 0), Hasher(nights.secret(db))
        for batch in batched(profiles.load(db, region_of(db, last).root, hasher, ids)):
            stored_profiles.update(db, [profile.row(code) for profile in batch])
    return rebuild(db, code, _first_judged(db, code)[0].run)


def needs_upgrade(db: Db, code: str) -> bool:
    """Return whether a region has nights that were matched by the rules of format 1."""
    return any(preparation.DOUBTS not in night.summary for night in _first_judged(db, code))


def _first_judged(db: Db, code: str) -> list[Night]:
    return [night for night in nights.of_region(db, code) if night.state in JUDGED][:1]


def _write_again(db: Db, first: Night, changed: list[str]) -> list[Night]:
    code, since = first.region, first.run
    hasher, former, written = Hasher(nights.secret(db)), FormerRecords(db, changed), []
    try:
        profiles.rewind(db, code, since)
        records.rewind(db, code, since, first.day)
        _restore(db, changed, since - 1, hasher)
        for night in nights.of_region(db, code, since):
            if night.state in JUDGED:
                with contextlib.closing(
                    preparation.prepare(db, night, region_of(db, night), former)
                ) as prepared:
                    written.append(night_writer.write_at_once(db, prepared))
    finally:
        former.close()
    reviews.close_unlisted(db, code)
    return written


def _restore(db: Db, ids: Iterable[str], run: int, hasher: Hasher) -> None:
    """Put each record back as it was after this run."""
    for batch in batched(ids):
        stored, restored = records.by_id(db, batch), []
        for record_id, version in records.as_of(db, batch, run).items():
            entity = unmask(Entity.decode(version.data), Entity.decode(stored[record_id].data), hasher)
            restored.append(stored[record_id]._replace(state=state_of(entity), data=entity))
        records.save(db, restored)


def _lacks_values(record: records.Record) -> bool:
    return any(
        cell.mask for _, entity, _ in Entity.decode(record.data).walk("") for cell in entity.cells.values()
    )
