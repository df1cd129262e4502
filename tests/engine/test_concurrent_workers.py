"""Workers that commit side by side lose nothing, and do not wait for each other.

Each test plays the workers' steps in a chosen order, often with one's whole turn inside another's commit.
"""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from fakeweb import until
from services import sql

from gleanery.engine import frontier
from gleanery.engine.commit import CommitBatch, Committer, FetchResult
from gleanery.engine.due_queues import DueQueues
from gleanery.engine.scheduler import Scheduler
from gleanery.model.capture import Capture
from gleanery.model.errors import LeaseLostError
from gleanery.model.outcome import FrontierPolicy, Item, Outcome, Rank
from gleanery.model.progress import PAGES, WAITING
from gleanery.model.request import Request
from gleanery.model.settings import Settings
from gleanery.store import leases, queues, runs, scopes
from gleanery.store.queues import Due
from gleanery.store.requests import RequestUpdate, State
from gleanery.workspace.folder import Workspace

A, B = "http://a.test/", "http://b.test/"


class Player:
    """A worker without its event loop, which serves the share of one site."""

    def __init__(self, workspace, name, site):
        self.workspace, self.name, self.active = workspace, name, []
        with workspace.store.read() as db:
            run = runs.get(db, 1)
        shares = [queues.bucket_of(Request(site).first_queue) % queues.SHARES]
        self.scheduler = Scheduler(workspace, run, name, lambda: shares, FrontierPolicy(), 9, None)
        self._committer = Committer(workspace, run, name)

    def plan(self):
        """Return the URLs that it loads, or None if it takes the run to be over."""
        plan = self.scheduler.plan([], {}, 0)
        self.active = plan.queues
        return None if plan.is_over else [one.request.url for queue in plan.queues for one in queue.requests]

    def commit(self, *links, meanwhile=lambda: None):
        """Finish all that it has loaded, each with these links. Call `meanwhile` just before the COMMIT."""
        batch, store = CommitBatch(), self.workspace.store
        for queue in self.active:
            for queued in queue.requests:
                children = [Request(url, scope=queued.request.scope) for url in links]
                outcome = Outcome(children, [Item("page", {"by": self.name})], counters={PAGES: 1})
                update = RequestUpdate(State.DONE, queue.name, 1)
                batch.add(1, FetchResult(queued, update, Capture(queued.request.url), outcome))
            batch.served_queues.add(queue.name)
            batch.ended_queues.append(queue.name)
        commit = store.commit_concurrently

        def paused(changes):
            return commit(lambda db: (changes(db), meanwhile())[0])

        with mock.patch.object(store, "commit_concurrently", paused):
            self._committer.commit(batch, self.scheduler.leases)

    def totals(self):
        with self.workspace.store.read() as db:
            return tuple(runs.counter_values(db, 1, [PAGES, WAITING]).values())


@pytest.fixture
def players(monkeypatch):
    """Return a function that seeds a run, and gives a worker for a.test and one for b.test."""
    monkeypatch.setenv("GLEANERY_LEASE", "3600")
    monkeypatch.setenv("PGOPTIONS", "-c lock_timeout=60s")  # so that a wait that cannot end is a failure
    with contextlib.ExitStack() as stack:

        def start(*urls, scope="", folder="output", **settings):
            opened = [stack.enter_context(Workspace(Path(folder), create=True)) for _ in range(2)]
            with opened[0].store.write() as db:
                run = runs.get(db, runs.create(db, "test", "test", Settings(delay=0, **settings), {}))
                frontier.seed(db, run, [Request(url, scope=scope) for url in urls])
            for workspace, name in zip(opened, "ab", strict=True):
                stack.enter_context(workspace.locked_file(name := f"{folder}-{name}"))
                yield Player(workspace, name, f"http://{name[-1]}.test/")

        yield start


def collide(url, first, second):
    """Run `second` in a thread, and let the commit `first` end only when that waits for a lock."""
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    with ThreadPoolExecutor() as threads:
        started = []
        first(meanwhile=lambda: (started.append(threads.submit(second)), until(lambda: sql(url, waiting))))
        started[0].result()


def test_a_whole_turn_fits_inside_a_commit_and_inside_a_write_elsewhere(on_postgres, players):
    (a, b), (elsewhere, _) = players(A, B), players(folder="other")
    assert (a.plan(), b.plan()) == ([A], [B])

    def turn_of_b():
        b.commit(A, f"{A}from-b", f"{B}own")  # the first is being finished by the other
        assert b.plan() == [f"{B}own"]
        b.commit()

    with elsewhere.workspace.store.write():
        a.commit(B, f"{B}from-a", meanwhile=turn_of_b)
        assert a.totals() == (3, 2)
        # Each queue ended before its holder could see the other's link.
        assert (a.plan(), b.plan()) == ([f"{A}from-b"], [f"{B}from-a"])
        with a.workspace.store.write() as db:
            a.workspace.recover(db)
    a.commit()
    b.commit()
    assert (a.plan(), b.plan(), a.totals()) == (None, None, (5, 0))


def test_a_run_is_not_over_while_a_link_is_in_the_inbox_and_the_last_to_leave_empties_it(
    either_store, players
):
    a, b = players(A)
    assert (a.plan(), b.plan()) == ([A], [])
    a.commit(B)
    assert a.plan() == []
    a.scheduler.leave()
    with a.workspace.store.read() as db:
        assert [due.queue for due in queues.due(db, 1, 2**40, range(queues.BUCKETS), 9)] == ["b.test"]
    assert b.plan() == [B]


def test_a_scope_drains_when_two_workers_finish_its_last_requests_at_once(on_postgres, players):
    a, b = players(A, B, scope="both")
    assert (a.plan(), b.plan()) == ([A], [B])
    collide(on_postgres, a.commit, b.commit)
    with a.workspace.store.read() as db:
        assert [scope.name for scope in scopes.drained(db, 1, 9)] == ["both"]


def test_a_link_that_two_workers_find_at_once_waits_once(on_postgres, players):
    a, b = players(A, B)
    assert (a.plan(), b.plan()) == ([A], [B])
    collide(on_postgres, lambda **pause: a.commit(f"{B}new", **pause), lambda: b.commit(f"{B}new"))
    assert (a.totals(), a.plan(), b.plan()) == ((2, 1), [], [f"{B}new"])


def test_a_commit_that_deadlocks_is_repeated_and_counts_once(on_postgres, players):
    a, b = players()
    both_have_one, tries = threading.Barrier(2), []

    def count(player, names):
        def changes(db):
            tries.append(names)
            runs.increment(db, 1, {names[0]: 1}, exclusive=names)
            if tries.count(names) == 1:
                both_have_one.wait()
            runs.increment(db, 1, {names[1]: 1}, exclusive=names)

        player.workspace.store.commit_concurrently(changes)

    with ThreadPoolExecutor() as threads:
        list(threads.map(count, (a, b), ([PAGES, WAITING], [WAITING, PAGES])))
    assert (len(tries) > 2, a.totals()) == (True, (2, 2))


def test_a_reader_that_follows_ids_waits_for_an_item_with_a_lower_one(on_postgres, players):
    a, b = players(A, B)
    assert (a.plan(), b.plan()) == ([A], [B])
    store, reading, has_waited = b.workspace.store, [], threading.Event()

    def follow():
        with mock.patch("gleanery.store.postgres.time", wraps=time) as clock:
            clock.sleep = lambda seconds: has_waited.set()
            last = scopes.settled_item_id(store)
        with store.read() as db:
            return [item.data["by"] for item in scopes.items_after(db, 1, 0, 9, last)]

    def overtake():
        b.commit()
        reading.append(threads.submit(follow))
        until(lambda: has_waited.is_set() or reading[0].done())

    with ThreadPoolExecutor() as threads:
        a.commit(meanwhile=overtake)
    assert reading[0].result() == [a.name, b.name]


def test_workers_together_load_no_more_than_max_pages(either_store, players):
    a, b = players(*(f"{site}{n}" for site in (A, B) for n in range(3)), budget={PAGES: 4})
    assert (len(a.plan()), len(b.plan())) == (3, 0)  # the first has reserved what it asked for
    a.commit()
    assert (a.plan(), len(b.plan())) == ([], 1)
    b.commit()
    assert (a.plan(), b.plan()) == (None, None)


def test_leases_are_not_taken_during_a_commit_and_none_follows_their_loss(on_postgres, players):
    (a, _), (rival, _) = players(A), players(A, folder="other")
    assert a.plan() == [A]

    def freeze():
        with a.workspace.store.write() as db:
            leases.renew(db, a.name, 0)

    def try_to_take_over():
        assert (rival.plan(), rival.plan()) == ([], [])

    freeze()
    a.commit(f"{A}next", meanwhile=try_to_take_over)
    assert (rival.plan(), rival.plan()) == ([], [A])
    with pytest.raises(LeaseLostError):
        a.commit()
    assert a.totals() == (1, 1)


def test_due_queues_go_by_rank_and_time_and_never_pass_those_left_in_the_store():
    def taken(until, wanted=9, active=()):
        return "".join(due.queue for due in heap.take(until, wanted, active))

    found = [Due(3, "a", 0, Rank.NEW), Due(1, "b", 0, Rank.NEW), Due(4, "c", 0, Rank.FIRST)]
    heap = DueQueues([*found, Due(0, "d", 0, Rank.LAST)], {0}, until=10, limit=9)
    heap.update([Due(6, "b", 0, Rank.NEW), Due(0, "elsewhere", 1, Rank.NEW), Due(11, "late", 0, Rank.NEW)])
    assert [taken(5, wanted=1), taken(5, active={"d"}), taken(99)] == ["c", "a", "b"]
    assert not heap.may_run_out(9)

    heap = DueQueues([*found, Due(0, "d", 0, Rank.LAST)], {0}, until=10, limit=2)
    assert (heap.may_run_out(2), heap.may_run_out(3), taken(5)) == (False, True, "cba")
