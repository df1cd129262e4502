"""Big nights: a register in one CSV file, of which 1% changes from the first night to the second.

    python benchmarks/register.py [--rows 200000] [--schema jail] [--beside CHECKOUT] [PART ...]

cost     CPU for each row, beside `sqlite-utils upsert` of the same files or another checkout of gleanery
million  memory for a million rows, and the longest time in which nothing was shown
waits    how long another writer of the store has to wait, in PostgreSQL if GLEANERY_STORE names one
html     memory for a register that is one HTML page
"""

import argparse
import functools
import itertools
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import kit

from gleanery.workspace.folder import Workspace

ROUNDS = 3
FEW = 100  # rows, whose night costs no more than starting
MOST_TIMES_UPSERT = {1: 6, 2: 1.5}  # by night
LEAST_TIMES_CHEAPER = {1: 5, 2: 20}  # than the first release
MOST_MEGABYTES = 1000
MOST_SILENCE = 15  # seconds
MOST_WAIT = 1  # second

HEADINGS = ("Id", "Name", "Date", "Code", "Amount")
PROJECT = "contact: bench@gleanery.example\nlocale: en-US\nrate: 600000\nmax_page: 200\nschema: "
START = "pages:\n  start:\n    url: http://state.test/register\n    record:\n      each: {rows: Id}\n"
# The same five columns make one entity with one key, or two entities with three keys and a name in parts.
FIELDS = {
    "licences": """\
      number: {column: Id}
      holder: {column: Name}
      issued: {column: Date}
      kind: {column: Code}
      fee: {column: Amount}
""",
    "jail": """\
      person_id: {column: Id}
      full_name: {column: Name}
      birthdate: {column: Date}
      booking: {booking_id: {column: Code}, total_bond_amount: {column: Amount}}
""",
}
INGEST = """
import gc
gc.set_threshold(50_000)  # as the command line does
import itertools, json, pathlib, time, gleanery
shown = [(None, time.monotonic())]
def note(progress):
    if (phases := getattr(progress, "phases", ())) != shown[-1][0]:
        shown.append((phases, time.monotonic()))
(night,) = gleanery.ingest(".", "output", progress=note).nights
times = [*(when for _, when in shown), time.monotonic()]
silence = max(later - earlier for earlier, later in itertools.pairwise(times))
found = [night.state, night.seen, night.added, night.changed, night.gone, silence]
pathlib.Path("night.json").write_text(json.dumps(found))
"""
SYLLABLES = [first + last for first in "bdfghklmnprstvwz" for last in ("a", "e", "i", "o", "u", "an", "er")]


def rows(size: int, night: int) -> Iterator[tuple[str, ...]]:
    """On the second night, one in 300 has left, one in 300 is new and one in 300 has another amount."""
    chance = random.Random(1)
    for number in range(size):
        surname, given = ("".join(chance.choices(SYLLABLES, k=k)).title() for k in (3, 2))
        born = f"{chance.randint(1, 12)}/{chance.randint(1, 28)}/{chance.randint(1940, 2004)}"
        bail = 50 * chance.randint(1, 2000) + (night > 1 and number % 300 == 1)
        if night > 1 and number % 300 == 0:
            number, surname = number + size, f"{surname}son"
        yield str(1_000_000 + number), f"{surname}, {given}", born, f"B{number}", f"${bail:,}"


def as_csv(size: int, night: int) -> bytes:
    lines = ('{},"{}",{},{},"{}"\n'.format(*row) for row in rows(size, night))
    return "".join(itertools.chain([",".join(HEADINGS), "\n"], lines)).encode()


def as_html(size: int, night: int) -> bytes:
    lines = (f"<tr><td>{'</td><td>'.join(row)}</td></tr>\n" for row in rows(size, night))
    return f"<table><tr><th>{'<th>'.join(HEADINGS)}{''.join(lines)}</table>".encode()


def nights(size: int, schema: str, run=kit.measure, env=None, form=as_csv) -> Iterator[tuple[Any, float]]:
    """Ingest both nights by way of `run`. Yield what that gave, and the longest time with no new progress."""
    new, changed = len(range(0, size, 300)), len(range(1, size, 300))
    with kit.scratch() as folder:
        (folder / "regions").mkdir()
        (folder / "project.yaml").write_text(PROJECT + schema)
        (folder / "regions/state.yaml").write_text(START + FIELDS[schema])
        for night, expected in ((1, [size, 0, 0]), (2, [new, changed, new])):
            pages = {"/register": kit.reply(form(size, night), kind=f"text/{form.__name__[3:]}")}
            with kit.serve(lambda host, path, pages=pages: pages.get(path, kit.NOT_FOUND)) as proxy:
                result = run(sys.executable, "-c", INGEST, env=proxy | (env or {}))
            *found, silence = json.loads(Path("night.json").read_text())
            if found != ["complete", size, *expected]:
                sys.exit(f"Night {night} of {size:,} rows gave {found}, which is wrong.")
            yield result, silence


def ingests(size: int, **options: Any) -> Iterator[kit.Cost]:
    return (spent for spent, _ in nights(size, **options))


def upserts(size: int) -> Iterator[kit.Cost]:
    with kit.scratch():
        for night in (1, 2):
            Path("register.csv").write_bytes(as_csv(size, night))
            command = (
                "-m",
                "sqlite_utils",
                "upsert",
                "peer.db",
                "people",
                "register.csv",
                "--csv",
                "--pk",
                "Id",
            )
            yield kit.measure(kit.PEER_PYTHON, *command, env={"PYTHONPATH": ""})


def lowest_costs(costs: Callable[[int], Iterator], size: int) -> list[kit.Cost]:
    """Return each night's lowest cost in several rounds, since a shared machine adds up to a third."""
    rounds = [list(costs(size)) for _ in range(ROUNDS)]
    return [min(night, key=lambda spent: spent.cpu) for night in zip(*rounds, strict=True)]


def for_each_row(name: str, costs: Callable[[int], Iterator], size: int) -> list[float]:
    """Return each night's microseconds of CPU for one more row, without the cost of starting."""
    found, pairs = [], zip(lowest_costs(costs, FEW), lowest_costs(costs, size), strict=True)
    for night, (start, whole) in enumerate(pairs, 1):
        found.append(max(whole.cpu - start.cpu, 0.01) / (size - FEW) * 1e6)
        print(
            f"{name}, night {night} of {size:,} rows: {whole.cpu:.1f} s of CPU in {whole.megabytes:.0f} MB, "
            f"which is {start.cpu:.1f} s to start and {found[-1]:.0f} µs for each row",
            flush=True,
        )
    return found


def cost(given: argparse.Namespace) -> None:
    mine = functools.partial(ingests, schema=given.schema)
    ours = for_each_row("gleanery", mine, given.rows)
    if given.beside:
        other = functools.partial(mine, env={"PYTHONPATH": str(given.beside / "src")})
        for night, theirs in enumerate(for_each_row("The other", other, given.rows), 1):
            times = theirs / ours[night - 1]
            kit.report(
                f"Night {night}: {times:.1f} times cheaper", is_met=times >= LEAST_TIMES_CHEAPER[night]
            )
        return
    for night, theirs in enumerate(for_each_row("sqlite-utils", upserts, given.rows), 1):
        times = ours[night - 1] / theirs
        kit.report(f"Night {night}: {times:.1f} times sqlite-utils", is_met=times <= MOST_TIMES_UPSERT[night])


def million(given: argparse.Namespace) -> None:
    for night, (spent, silence) in enumerate(nights(1_000_000, given.schema), 1):
        kit.report(
            f"Night {night} of a million rows: {spent.cpu:.0f} s of CPU in {spent.megabytes:.0f} MB. "
            f"Its progress stood still for {silence:.1f} s at most",
            is_met=spent.megabytes <= MOST_MEGABYTES and silence <= MOST_SILENCE,
        )


def waits(given: argparse.Namespace) -> None:
    def run(*command: str, env: dict) -> float:
        longest, options = 0.0, {"env": kit.environment(env)}
        with (
            Workspace(Path("output"), create=True) as workspace,
            subprocess.Popen(command, **options) as process,
        ):
            while process.poll() is None:
                began = time.monotonic()
                with workspace.store.write():
                    longest = max(longest, time.monotonic() - began)
                time.sleep(0.02)
        return longest

    store = "PostgreSQL" if os.environ.get("GLEANERY_STORE") else "SQLite"
    env = {name: value for name, value in os.environ.items() if name == "GLEANERY_STORE"}
    for night, (longest, _) in enumerate(nights(given.rows, given.schema, run, env), 1):
        kit.report(
            f"{store}, night {night} of {given.rows:,} rows: another writer waited {longest:.2f} s at most",
            is_met=longest <= MOST_WAIT,
        )


def html(given: argparse.Namespace) -> None:
    sizes = FEW, given.rows // 10
    start, whole = (
        max(c.megabytes for c in ingests(size, schema=given.schema, form=as_html)) for size in sizes
    )
    page = len(as_html(sizes[1], 1)) / 1e6
    print(
        f"An HTML table of {sizes[1]:,} rows and {page:.1f} MB: {whole:.0f} MB, "
        f"which is {start:.0f} MB to start "
        f"and {(whole - start) * 1e6 / sizes[1] / len(HEADINGS):.0f} bytes for each cell"
    )


def main() -> None:
    parts = {part.__name__: part for part in (cost, million, waits, html)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--schema", choices=FIELDS, default="jail")
    parser.add_argument("--beside", type=lambda text: Path(text).absolute())
    parser.add_argument("parts", nargs="*", metavar="PART")
    given = parser.parse_args()
    if set(given.parts) - parts.keys():
        parser.error(f"name any of: {', '.join(parts)}")
    for name in given.parts or parts:
        parts[name](given)
    sys.exit(bool(kit.misses))


if __name__ == "__main__":
    main()
