"""Many workers on one PostgreSQL: what does a page cost it, and do they wait for each other?

    python benchmarks/commits.py [--workers 16] [--sites 20000] [--seconds 30]

It needs Linux and PostgreSQL. The workers plan and commit with the engine's own code, but their pages are
made up on the spot, so that two cores can load the database as a cluster would. A commit has one page of
each of 75 sites, as in a polite crawl. A page has 3 kB of text, 2 new links and 2 known ones on other sites.
Every fifth has a new link to another site too.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import random
import time
from collections import deque
from pathlib import Path

import kit
import pages
import psycopg
from cluster import WAITING, cpu

from gleanery.demo import services
from gleanery.engine import frontier
from gleanery.engine.commit import CommitBatch, Committer, FetchResult
from gleanery.engine.scheduler import ActiveQueue, Scheduler
from gleanery.inputs import cluster
from gleanery.model.capture import Body, Capture, Head, new_id
from gleanery.model.outcome import FrontierPolicy, Item, Outcome
from gleanery.model.request import QueuedRequest, Request
from gleanery.model.settings import Settings
from gleanery.store import queues, runs
from gleanery.store.database import dumps
from gleanery.store.requests import RequestUpdate, State
from gleanery.workspace.folder import Workspace

FOLDER = Path("output")
BATCH, ACTIVE, DELAY = 75, 600, 3
WARM_UP = 10  # seconds
MAX_CPU = 8 / 5000  # seconds for each page, at which 8 cores take 5,000 pages a second
HEAD = Head(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
TEXT = pages.words(random.Random(0), 500).encode()
STATE = {f"link2 www.example news {n}": [n, n / 7] for n in range(25)}  # about 1 kB


def made_up(queued: QueuedRequest, site: str, sites: int) -> FetchResult:
    others = [f"http://s{random.randrange(sites)}.test/" for _ in range(2)]
    homes = [f"http://{site}/"] * 2 + others[: queued.id % 5 == 0]
    new = [f"{home}news/a-story-from-the-village-{random.getrandbits(40)}" for home in homes]
    links = [Request(url, lane="news", priority=-1) for url in (*new, *others)]
    capture = Capture(queued.request.url, HEAD, Body([b"page"]), sent=b"GET / HTTP/1.1\r\n\r\n")
    item = Item("document", {"url": capture.url, "language": "en", "words": 500}, TEXT, site)
    counters = {"pages": 1, "documents": 1, "words:en": 500, f"site:{site}": 500}
    update = RequestUpdate(State.DONE, site, 1, capture=capture.id, note="kept, with 500 words in en")
    return FetchResult(queued, update, capture, Outcome(links, [item], counters=counters))


def next_batch(active: deque[ActiveQueue], sites: int) -> CommitBatch:
    batch = CommitBatch()
    for _ in range(min(BATCH, len(active))):
        queue = active.popleft()
        batch.add(1, result := made_up(queue.requests.pop(0), queue.name, sites))
        batch.served_queues.add(queue.name)
        batch.queue_changes["state"][queue.name] = dumps(STATE | {"last": result.queued.id})
        if queue.requests:
            active.append(queue)
        else:
            queue.due = time.monotonic() + DELAY
            batch.timings[queue.name] = queue.timing()
            batch.ended_queues.append(queue.name)
    return batch


def work(shares: range, sites: int) -> None:
    random.seed(shares.start)
    with Workspace(FOLDER) as workspace, workspace.locked_file(name := new_id()):
        with workspace.store.read() as db:
            run = runs.get(db, 1)
        scheduler = Scheduler(workspace, run, name, lambda: shares, FrontierPolicy(), ACTIVE, None)
        committer, active, rescheduled = Committer(workspace, run, name), deque(), []
        while not (plan := scheduler.plan(rescheduled, {q.name: q.bucket for q in active}, 0)).is_over:
            active += plan.queues
            rescheduled = committer.commit(next_batch(active, sites), scheduler.leases)
            time.sleep(0 if active else 0.25)
        scheduler.leave()


def figures(db, database: int) -> list[float]:
    query = "SELECT sum(value), pg_current_wal_lsn() - '0/0' FROM tallies WHERE name = 'pages'"
    found = [float(value or 0) for value in db.execute(query).fetchone()]
    return [*found, cpu(database, but=db.info.backend_pid), time.monotonic()]


def measure(db, database: int, seconds: float) -> None:
    before, waiting = figures(db, database), []
    while time.monotonic() < before[-1] + seconds:
        waiting.append(db.execute(WAITING).fetchone()[0])
        time.sleep(random.uniform(0, 0.1))
    count, logged, spent, took = (b - a for a, b in zip(before, figures(db, database), strict=True))
    print(f"{count:,.0f} pages at {count / took:,.0f} a second, with a load of {os.getloadavg()[0]:.1f}.")
    print(f"Each wrote {logged / count:,.0f} bytes of write-ahead log.")
    kit.report(f"Each took {spent / count * 1e3:.2f} ms of PostgreSQL's CPU.", is_met=spent / count < MAX_CPU)
    average = sum(waiting) / len(waiting)
    kit.report(f"On average {average:.3f} workers waited for a lock.", is_met=average < 0.2)


def check(db) -> None:
    """The counters agree with the rows, and no queue's waiting requests are forgotten."""
    counted = dict(db.execute("SELECT name, sum(value) FROM tallies GROUP BY name"))
    states = dict(db.execute("SELECT state, count(*) FROM requests GROUP BY state"))
    (items,), (forgotten,) = itertools.chain(
        db.execute("SELECT count(*) FROM items"),
        db.execute(
            """SELECT count(*) FROM requests LEFT JOIN backlogs USING (run, queue)
            WHERE requests.state = 'waiting' AND due IS NULL"""
        ),
    )
    is_whole = counted["pages"] == states["done"] == items and counted["waiting"] == states["waiting"]
    kit.report(f"The counters agree: {is_whole}. Forgotten: {forgotten}.", is_met=is_whole and not forgotten)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, default=16)
    parser.add_argument("--sites", type=int, default=20_000)
    parser.add_argument("--seconds", type=float, default=30)
    given = parser.parse_args()
    with kit.scratch() as folder, contextlib.ExitStack() as stack:
        folder.chmod(0o755)
        database, url = services.postgres(folder / "postgres", services.free_port())
        stack.enter_context(database)
        os.environ |= {cluster.STORE: url, cluster.SEGMENTS: ""}
        with Workspace(FOLDER, create=True) as workspace, workspace.store.write() as db:
            run = runs.get(db, runs.create(db, "crawl", "bench", Settings(delay=DELAY), {}))
            for path in ("", "a", "b", "c"):
                seeds = (f"http://s{n}.test/{path}" for n in range(given.sites))
                frontier.seed(db, run, (Request(seed, lane="news") for seed in seeds))
        start = multiprocessing.get_context("fork").Process
        workers = [
            start(target=work, args=(range(n, queues.SHARES, given.workers), given.sites), daemon=True)
            for n in range(given.workers)
        ]
        for worker in workers:
            worker.start()
        time.sleep(WARM_UP)
        db = stack.enter_context(psycopg.connect(url, autocommit=True))
        db.execute(f"SET search_path = gleanery_{workspace.id}")
        measure(db, database.process.pid, given.seconds)
        db.execute("UPDATE runs SET state = 'paused'")
        for worker in workers:
            worker.join()
        check(db)
    raise SystemExit(bool(kit.misses) or any(worker.exitcode for worker in workers))


if __name__ == "__main__":
    main()
