"""The writing of a prepared night: in short transactions, after which it counts all at once."""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator

from gleanery.jobs.ingest.phases import Phases
from gleanery.jobs.ingest.records.preparation import PreparedNight
from gleanery.store import nights, reviews, revisions
from gleanery.store.database import Db, Store
from gleanery.store.nights import WRITTEN, Night
from gleanery.store.revisions import Revision, Step

TURN = 0.2  # seconds of writing in one transaction
PAUSE = 0.12  # seconds between two. A writer that waits for SQLite's lock looks again every 0.1 s
PATIENCE = 30.0  # seconds without a sign of life, after which another writer of the region is taken for dead


class _OvertakenError(Exception):
    """The region or the night has changed since the night was prepared, or another process writes it."""


def write_at_once(db: Db, prepared: PreparedNight) -> Night:
    """Write a night within the transaction in which it was prepared, after `revisions.take_over`."""
    for step, _ in _Writer(prepared, lambda db: True, lambda db, night: None).steps():
        while step(db):
            pass
    return prepared.night


def write_in_turns(
    store: Store,
    prepare: Callable[[Db], PreparedNight],
    is_due: Callable[[Db], bool],
    on_publish: Callable[[Db, Night], None],
    phases: Phases,
) -> Night | None:
    """Prepare a night without the write lock, write it, and return it. Return None if it is no longer due.

    `on_publish` is called within the transaction that makes the night count. If the region changes before
    that, as by a review or an erasure, the night is prepared again.
    """
    while True:
        with store.read() as db:
            if not is_due(db):
                return None
            prepared = prepare(db)
        with contextlib.closing(prepared):
            try:
                writer = _Writer(prepared, is_due, on_publish)
                _take_turns(store, writer.steps(), writer.begin_turn, prepared.revision.size(), phases)
            except _OvertakenError:
                _wait_for_other_writer(store, prepared.revision.published, is_due, phases)
            else:
                return prepared.night


def tidy(store: Store, region: str) -> None:
    """Delete the rows that a night has replaced, in case its writer was killed before it could."""
    with store.read() as db:
        published = revisions.get(db, region)
    steps = ((step, 0) for step in revisions.discard_replaced(published))
    _take_turns(store, steps, lambda db: None, 0, Phases())


class _Writer:
    """One attempt to write a prepared night."""

    def __init__(
        self, prepared: PreparedNight, is_due: Callable[[Db], bool], on_publish: Callable[[Db, Night], None]
    ) -> None:
        self._prepared, self._is_due, self._on_publish = prepared, is_due, on_publish
        self._base, self._token = prepared.revision.published, secrets.token_hex(8)
        self._has_begun = self._is_published = False

    def begin_turn(self, db: Db) -> None:
        """Take the region's token, or check that it is still held. Raises _OvertakenError."""
        if self._is_published:  # anybody may tidy up
            return
        now = revisions.get(db, self._base.region)
        has_lost_token = self._has_begun and now.writer != self._token
        if has_lost_token or now.number != self._base.number or not self._is_due(db):
            raise _OvertakenError
        self._has_begun = True
        revisions.save(db, now._replace(writer=self._token, turns=now.turns + 1))

    def steps(self) -> Iterator[tuple[Step, int]]:
        """Yield all steps in order, each with the number of the night's rows that it writes."""
        night, published = self._prepared.night, self._base._replace(writer="")
        yield from ((step, 0) for step in revisions.discard_unpublished(self._base))
        if night.state in WRITTEN:
            yield from self._prepared.revision.steps()
            published = published._replace(number=published.number + 1, day=night.day)
        yield (lambda db: self._publish(db, published)), 0
        yield from ((step, 0) for step in revisions.discard_replaced(published))

    def _publish(self, db: Db, published: Revision) -> None:
        night = self._prepared.night
        revisions.save(db, published)
        if night.state in WRITTEN:
            reviews.save(db, *self._prepared.reviews)
        nights.save(db, night)
        self._on_publish(db, night)
        self._is_published = True


def _take_turns(
    store: Store,
    steps: Iterator[tuple[Step, int]],
    begin_turn: Callable[[Db], None],
    total: int,
    phases: Phases,
) -> None:
    """Run the steps in as many transactions as it takes, with room for other writers between them."""
    done, (step, rows) = 0, next(steps)
    while True:
        with store.write() as db:
            begin_turn(db)
            until = time.monotonic() + TURN
            while True:
                if not step(db):
                    done += rows
                    if (following := next(steps, None)) is None:
                        return
                    step, rows = following
                if time.monotonic() >= until:
                    break
        phases.report("writing", done, total, "rows of the store")
        time.sleep(PAUSE)


def _wait_for_other_writer(
    store: Store, base: Revision, is_due: Callable[[Db], bool], phases: Phases
) -> None:
    """Wait while another process is writing the region. Taking the token back at once might never end."""
    last, since = None, time.monotonic()
    while time.monotonic() < since + PATIENCE:
        with store.read() as db:
            now = revisions.get(db, base.region)
            if not now.writer or not is_due(db):
                return
        if now != last:
            last, since = now, time.monotonic()
        phases.report("waiting for another writer, after", now.turns - base.turns, 0, "transactions")
        time.sleep(PAUSE)
