"""A crawl under Temporal: what does each page cost PostgreSQL, and how long does a takeover take?

    python benchmarks/cluster.py [--sites 300] [--delay 3] [--seconds 25] [--processes 1]

It needs Linux, and the programs that gleanery cluster needs. Two workers crawl endless sites. Each page
has 3 kB of text and 40 links, of which 2 are new. Then one worker is killed, as if with its machine.
"""

import argparse
import contextlib
import functools
import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import kit
import pages
import psycopg

from gleanery.demo import services
from gleanery.inputs import cluster

WORKERS = 2
PATIENCE = 90

WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
TOTALS = """SELECT sum(n_tup_ins), sum(n_tup_upd), sum(n_tup_del), sum(pg_total_relation_size(relid)),
    pg_current_wal_lsn() - '0/0' FROM pg_stat_user_tables"""


def page(site: int, number: int, sites: int) -> str:
    chance = random.Random(f"{site} {number}")
    text = "".join(f"<p>{pages.words(chance, 50)}.</p>" for _ in range(10))
    known = [*range(min(number, 28)), *(chance.randint(0, number) for _ in range(36 - min(number, 28)))]
    links = [f"/news/a-story-from-the-village-{n}" for n in (*known, 2 * number + 1, 2 * number + 2)]
    links += [f"http://s{chance.randrange(sites)}.test/" for _ in range(2)]
    return text + "".join(f"<a href={link}>More</a>" for link in links)


def site(asked, host: str, path: str) -> bytes:
    """It notes when each site was last asked for a page."""
    if path != "/" and not path.startswith("/news/"):
        return kit.NOT_FOUND
    asked[number := int(host[1:-5])] = time.monotonic()
    return kit.reply(page(number, int(path.rpartition("-")[2].strip("/") or 0), len(asked)))


def cpu(*roots: int, but: int = 0) -> float:
    """Seconds of some processes and all that they started."""
    table = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            table[int(path.parent.name)] = int(fields[1]), sum(map(int, fields[11:15]))
    family = list(roots)
    for member in family:
        family += [one for one, (parent, _) in table.items() if parent == member and one != but]
    return sum(table[one][1] for one in family) / os.sysconf("SC_CLK_TCK")


def wait_until(condition) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("The crawl stands still.")
        time.sleep(0.1)


def totals(db, folder: Path, database: int, temporal: int, workers: list[int]) -> Counter:
    schema = f"gleanery_{json.loads((folder / 'output/gleanery.json').read_text())['id']}"
    (count,) = db.execute(f"SELECT sum(value)::int8 FROM {schema}.tallies WHERE name = 'pages'").fetchone()
    names = ("inserted", "updated", "deleted", "stored", "logged")
    found = dict(zip(names, map(float, db.execute(TOTALS).fetchone()), strict=True))
    spent = {"database": cpu(database, but=db.info.backend_pid), "temporal": cpu(temporal)}
    return Counter(found, **spent, workers=cpu(*workers), pages=count, seconds=time.monotonic())


def measure_pages(db, seconds: float, *where) -> None:
    spent, samples = totals(db, *where), []
    while time.monotonic() < spent["seconds"] + seconds:
        samples.append(db.execute(WAITING).fetchone()[0])
        time.sleep(random.uniform(0, 0.02))  # so that it cannot fall into step with the commits
    (after := totals(db, *where)).subtract(spent)
    each = {name: value / after["pages"] for name, value in after.items()}
    print(f"{after['pages']:,} pages at {1 / each['seconds']:.0f} a second. For each:")
    print(f"  CPU: {each['database'] * 1e3:.2f} ms in PostgreSQL, {each['workers'] * 1e3:.2f} ms in workers")
    print("  rows: {inserted:.1f} inserted, {updated:.1f} updated, {deleted:.1f} deleted".format(**each))
    print("  bytes: {stored:,.0f} in tables and indexes, {logged:,.0f} of write-ahead log".format(**each))
    print(f"Temporal took {after['temporal'] / after['seconds']:.0%} of a core.")
    print(f"On average {sum(samples) / len(samples):.3f} processes waited for a lock.")
    print(f"The load was {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


def measure_takeover(db, worker: subprocess.Popen, asked) -> None:
    """Until every site has been asked for a page again."""
    locks = db.execute("SELECT process, lock FROM gleanery.workers").fetchall()
    for process, lock in locks:
        if os.getpgid(process) == worker.pid:
            Path(lock).unlink()  # by which the others on this machine would see its death at once
    os.killpg(worker.pid, signal.SIGKILL)
    killed = time.monotonic()
    wait_until(lambda: min(asked) > killed + 1)  # past what it had sent already
    print(
        f"Takeover after kill -9: {time.monotonic() - killed:.0f} s, with a lease of {cluster.lease():.0f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", type=int, default=300)
    parser.add_argument("--delay", type=float, default=3)
    parser.add_argument("--seconds", type=float, default=25)
    parser.add_argument("--processes", type=int, default=1, help="of each worker")
    given = parser.parse_args()
    with contextlib.ExitStack() as stack:
        (folder := stack.enter_context(kit.scratch())).chmod(0o755)
        seeds = [f"http://s{n}.test/" for n in range(given.sites)]
        config = kit.configure("output", seeds, crawl_delay=given.delay)
        database, url = services.postgres(folder / "postgres", services.free_port())
        stack.enter_context(database)
        temporal = stack.enter_context(services.temporal(folder / "temporal", services.free_port()))
        asked = multiprocessing.RawArray("d", given.sites)
        settings = kit.environment(stack.enter_context(kit.serve(functools.partial(site, asked)))) | {
            cluster.STORE: url,
            cluster.LEASE: str(cluster.lease()),
            "TEMPORAL_ADDRESS": f"127.0.0.1:{temporal.port}",
            "TMPDIR": str(folder),
            "no_proxy": "127.0.0.1",
        }

        def start(*arguments: str) -> subprocess.Popen:
            command = [sys.executable, "-m", "gleanery", *arguments]
            process = subprocess.Popen(
                command, cwd=folder, env=settings, stderr=subprocess.DEVNULL, start_new_session=True
            )
            stack.enter_context(process)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
            return process

        workers = [start("worker", "--processes", str(given.processes)) for _ in range(WORKERS)]
        time.sleep(5)  # for both to join, or the first would have all shares for a whole lease
        start("crawl", config, "--cluster")
        wait_until(lambda: min(asked))
        time.sleep(2 * given.delay + 1)  # past each site's first pages, whose links are all new
        db = stack.enter_context(psycopg.connect(url, autocommit=True))
        processes = database.process.pid, temporal.process.pid, [worker.pid for worker in workers]
        measure_pages(db, given.seconds, folder, *processes)
        measure_takeover(db, workers[0], asked)


if __name__ == "__main__":
    main()
