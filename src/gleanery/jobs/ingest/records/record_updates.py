"""What a night changes in a region's records, gathered as the region's next revision. Nothing here writes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from gleanery.jobs.ingest.records.entities import Entity
from gleanery.jobs.ingest.records.first_night import FirstNight
from gleanery.jobs.ingest.records.matching import Matches
from gleanery.jobs.ingest.records.settled import SettledListings
from gleanery.jobs.ingest.records.staging import StagedNight
from gleanery.jobs.ingest.records.updater import Updater
from gleanery.model.request import digest
from gleanery.store import profiles, records, reviews
from gleanery.store.database import Db, batched
from gleanery.store.disk_map import DiskMap
from gleanery.store.next_revision import NextRevision
from gleanery.store.nights import Night
from gleanery.store.records import LATEST, Record, Version
from gleanery.store.reviews import Review
from gleanery.store.spool import Spool

_GONE, _PRESENT = records.State.GONE.value, records.State.PRESENT.value
_decode = msgspec.json.Decoder(dict[str, Entity]).decode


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


class RecordUpdates:
    """Takes in a night's matches, and then, once it is known whether the night is whole, applies them.

    A stranger's record is the same either way, so it is made at once.
    """

    def __init__(
        self,
        db: Db,
        night: Night,
        staged: StagedNight,
        settled: SettledListings,
        revision: NextRevision,
        former: FormerRecords | None,
    ) -> None:
        self._db, self._night, self._staged, self._root = db, night, staged, staged.root
        self._settled, self._revision, self._former = settled, revision, former
        self.updater = self._updater(is_whole=False)
        self._waiting = Spool()  # by batch, the entities of records that may be stored
        self._waiting_count = 0
        self._settled_if_whole: list[int] = []
        self._written: set[str] = set()
        self._unwritten: set[str] = set()
        self.reviews: list[Review] = []
        self.counts = Counter[str]()
        self.new = 0  # how many profiles are listed for the first time
        self.has_erased = False

    def close(self) -> None:
        """Delete the temporary file."""
        self._waiting.close()

    @property
    def has_anybody(self) -> bool:
        """Whether any listing leads to a record."""
        return bool(self._written or self._settled.records or self.has_erased or self._staged.erased)

    def add_first_rows(self) -> None:
        """Make the records of a first night's plain rows. Call this before the night is matched."""
        db, region = self._db, self._night.region
        if profiles.has_any(db, region) or any(reviews.of_region(db, region)):
            return
        if added := FirstNight(db, self._night, self._staged, self._settled, self._revision).add_rows():
            self.counts["added"] += added
            self.new += added

    def add(self, matches: Matches) -> None:
        """Take in the matches of one batch."""
        night, staged = self._night, self._staged
        for listing, profile in matches.strangers:
            self._add_record(
                None, None, self.updater.update(self._root, profile.id, None, listing.entity, None)
            )
            self._revision.add_profile(profile.row(night.region), profile.hashes(night.run), is_new=True)
            self._written.add(profile.id)
            if listing.is_steady:
                self._settled.add(listing, profile.id)
        for listings in matches.listings_by_profile.values():
            staged.count_once(listings)
        for profile in matches.profiles.values():
            self._revision.add_profile(profile.row(night.region), profile.hashes(night.run), is_new=False)
        for record in matches.beyond_doubt:
            if (listing := matches.listings_by_record[record][0]).is_steady:
                self._settled.add(listing, record)
                self._settled_if_whole.append(listing.drafts[0])
        if entities := {record: staged.entity(found) for record, found in matches.listings_by_record.items()}:
            self._waiting.append(msgspec.json.encode(entities))
            self._waiting_count += len(entities)
        self._written.update(entities)
        self._unwritten |= matches.possibly_listed - entities.keys()
        self.reviews += matches.reviews.values()
        self.counts["held"] += matches.held_for_review
        self.new += matches.new
        self.has_erased |= bool(matches.erased)

    def unwritten(self) -> set[str]:
        """Return the records that may have been listed, and were held, rejected or erased."""
        possible = self._unwritten.union(*self._staged.erased)
        return {record for record in possible if not self._is_written(record)}

    def apply(self, *, is_whole: bool) -> None:
        """Add to the revision all that the night changes in stored records, listed or not."""
        self.updater, closes = self._updater(is_whole=is_whole), is_whole and not self._staged.region.rolling
        if not is_whole:  # a whole night may yet clear what these records no longer show
            self._settled.discard(self._settled_if_whole)
        unwritten, unlisted, seen_earlier = self.unwritten(), list[str](), set[str]()
        for record, is_latest in records.present(self._db, self._night.region):
            if record in self._settled.records:
                continue
            if record in self._written:
                if not is_latest:
                    seen_earlier.add(record)
            elif is_latest or (closes and record not in unwritten):
                unlisted.append(record)
        total = self._waiting_count + len(unlisted)
        for done, _ in enumerate(self._update_listed(seen_earlier)):
            self._staged.phases.report("updating", done, total, "records")
        for done, stored in enumerate(self._stored(unlisted), self._waiting_count):
            self._staged.phases.report("updating", done, total, "records")
            old = Entity.decode(stored.data)
            is_gone = closes and stored.id not in unwritten
            self._add_record(stored, old, self.updater.close(self._root, old) if is_gone else old)

    def _updater(self, *, is_whole: bool) -> Updater:
        region, day = self._staged.region, self._night.day
        closes = is_whole and not region.rolling
        return Updater(region.conventions, self._staged.hasher, day, clears=is_whole, closes=closes)

    def _is_written(self, record: str) -> bool:
        return record in self._written or record in self._settled.records

    def _stored(self, ids: Iterable[str]) -> Iterator[Record]:
        for batch in batched(ids):
            yield from records.by_id(self._db, batch).values()

    def _update_listed(self, seen_earlier: set[str]) -> Iterator[None]:
        """Update the records that wait, and yield after each. `seen_earlier` need a new `last_seen`."""
        for entities in map(_decode, self._waiting):
            stored = records.by_id(self._db, entities)
            for record_id, entity in entities.items():
                record = stored.get(record_id)
                old = Entity.decode(record.data) if record else None
                former = self._former.get(record_id) if self._former else None
                new = self.updater.update(self._root, record_id, old, entity, former)
                if new != old or record_id in seen_earlier:
                    self._add_record(record._replace(last_seen=LATEST) if record else None, old, new)
                yield

    def _add_record(self, stored: Record | None, old: Entity | None, new: Entity) -> None:
        night, version = self._night, None
        if old is None or new != old:
            masked = self.updater.masked(self._root, new)
            if old is None or masked != self.updater.masked(self._root, old):
                version = Version(new.id, night.run, night.day, masked)
                self.counts["added" if old is None else "gone" if new.gone else "changed"] += 1
        first_run, last_seen = (stored.first_run, stored.last_seen) if stored else (night.run, LATEST)
        record = Record(new.id, night.region, state_of(new), first_run, last_seen, new)
        self._revision.add_record(record, version, is_new=stored is None)


def state_of(entity: Entity) -> str:
    """Return the state under which this record is stored."""
    return _GONE if entity.gone else _PRESENT
