"""The web app's pages on a small workspace and on a large one: do they stay quick?

    python benchmarks/app.py [--regions 1000] [--captures 1000000] [--keep DIR]

One night of each region is really ingested. Its rows are then copied, to make 14 nights and the
captures. The small workspace has a tenth of the regions and a hundredth of the captures.
"""

import argparse
import contextlib
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import ingest

NIGHTS = 14
MOST_GROWTH = 10  # in the time of any page


def copy(db: sqlite3.Connection, table: str, where: str, **changes: str) -> None:
    columns = [f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})")]
    chosen = ", ".join(changes.get(name.strip('"'), name) for name in columns)
    db.execute(f"INSERT INTO {table} SELECT {chosen} FROM {table} {where}")


def build(folder: Path, regions: int, captures: int) -> None:
    ingest.write_project(folder, regions, details=False)
    ingest.one_night(folder, 1, 20, False)
    with contextlib.closing(sqlite3.connect(next(folder.glob("output/*.sqlite")))) as db, db:
        for run in range(2, NIGHTS + 1):
            copy(db, "runs", "WHERE id = 1", id=str(run))
            copy(db, "nights", "WHERE run = 1", run=str(run))
        db.execute(f"UPDATE nights SET day = date(day, (run - {NIGHTS}) || ' days')")
        while (had := db.execute("SELECT count(*) FROM captures").fetchone()[0]) < captures:
            some = f"ORDER BY id LIMIT {captures - had}"
            copy(db, "captures", some, id=f"'00' || {had} || id", fingerprint="random()")
            copy(db, "requests", some, id="NULL", url_hash="random()")


def measure(folder: Path) -> dict[str, float]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [sys.executable, "-m", "gleanery", "serve", folder / "output", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        base, token = re.search(r"(http\S+)/signin\?token=(\S+)", server.stdout.readline()).groups()
        opener.addheaders = [("Authorization", f"Bearer {token}")]

        def fetch(path: str) -> bytes:
            with opener.open(base + path) as reply:
                return reply.read()

        def timed(path: str) -> float:
            began = time.perf_counter()
            fetch(path)
            return time.perf_counter() - began

        try:
            record = json.loads(fetch("/api/regions/r1/records"))[0]
            capture = record["values"][0]["capture"]
            paths = "/ /regions /regions/r1 /regions/r1/records /regions/r1/records?q=a /runs /runs/1".split()
            paths += "/why /why?url=http://r1.test/ /reviews /metrics".split()
            paths += [
                f"/records/{record['id']}",
                f"/evidence/{capture}/page",
                f"/workbench?capture={capture}",
            ]
            return {re.sub(r"[\w-]{14,}", "ID", path): min(timed(path) for _ in range(3)) for path in paths}
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--regions", type=int, default=1000)
    parser.add_argument("--captures", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="Build the workspaces here, to look at them.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = given.keep or Path(name)
        build(folder / "small", given.regions // 10, given.captures // 100)
        build(folder / "large", given.regions, given.captures)
        small, large = measure(folder / "small"), measure(folder / "large")
    for path, seconds in large.items():
        print(
            f"{path:28} {small[path] * 1000:5.0f} ms {seconds * 1000:5.0f} ms {seconds / small[path]:5.1f}x"
        )
    sys.exit(any(large[path] > MOST_GROWTH * small[path] for path in large))


if __name__ == "__main__":
    main()
