"""What does it cost to archive one more page of a manual, with its rendering and the check of its copy?

    python benchmarks/archive.py [--pages 30] [--site FOLDER] [--beside CHECKOUT]

The manual is a made-up one, or pages from all over a folder that Sphinx or MkDocs has built. gleanery runs
beside a plain Playwright script, or beside another checkout of itself.
"""

import argparse
import contextlib
import mimetypes
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import kit
import manual
from kit import GLEANERY, PEERS

from gleanery.fetch.browser import find_chromium

FEW = 2  # pages, whose cost is taken for that of starting
MOST_OF_PLAYWRIGHT = 0.7  # of its CPU for each page

Tool = Callable[[int, dict[str, str]], kit.Cost]  # does the so many pages of pages.txt, with these variables


def archive(*flags: str, source: Path | None = None) -> Tool:
    def run(pages: int, env: dict[str, str]) -> kit.Cost:
        env = env | ({"PYTHONPATH": str(source)} if source else {})
        cost = kit.measure(*GLEANERY, "archive", "pages.txt", "--ratelimit", 600_000, *flags, env=env)
        with contextlib.closing(sqlite3.connect("output/gleanery.sqlite")) as db:
            query = "SELECT count(*) FROM requests WHERE queue = '(browser)' AND state = 'done'"
            if (rendered := db.execute(query).fetchone()[0]) < pages and "--headless" in flags:
                sys.exit(f"Only {rendered} pages of {pages} were rendered.")
        return cost

    return run


def playwright(pages: int, env: dict[str, str]) -> kit.Cost:
    return kit.measure(
        sys.executable, PEERS / "playwright_screenshots.py", find_chromium(), "pages.txt", env=env
    )


def for_each_page(tool: Tool, files: dict[str, bytes], pages: list[str]) -> kit.Cost:
    def answer(host: str, target: str) -> bytes:
        path = unquote(urlsplit(target).path)
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return kit.reply(files[path], kind=kind) if path in files else kit.NOT_FOUND

    def measure(paths: list[str]) -> kit.Cost:
        with kit.scratch(), kit.serve(answer) as env:
            Path("pages.txt").write_text("".join(f"http://manual.test{quote(path)}\n" for path in paths))
            return tool(len(paths), env)

    few, whole, more = measure(pages[:FEW]), measure(pages), len(pages) - FEW
    return kit.Cost((whole.wall - few.wall) / more, (whole.cpu - few.cpu) / more, whole.megabytes)


def described(cost: kit.Cost) -> str:
    return f"{cost.cpu:.2f} s of CPU and {cost.wall:.2f} s in all, in {cost.megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=30)
    parser.add_argument("--site", type=Path)
    parser.add_argument("--beside", type=Path)
    given = parser.parse_args()
    if site := given.site:
        files = {
            f"/{file.relative_to(site)}": file.read_bytes() for file in site.rglob("*") if file.is_file()
        }
    else:
        files = manual.files(given.pages)
    pages = sorted(path for path in files if path.endswith(".html"))
    if not FEW < (count := given.pages) <= len(pages):
        sys.exit(f"--pages must be over {FEW}, and the site has {len(pages)}.")
    pages = [pages[(2 * n + 1) * len(pages) // (2 * count)] for n in range(count)]

    other = archive("--headless", source=given.beside.resolve() / "src") if given.beside else playwright
    fetched, ours, theirs = (
        for_each_page(tool, files, pages) for tool in (archive("--no-headless"), archive("--headless"), other)
    )
    kit.report(
        f"Each page takes {described(ours)}, of which fetching is {fetched.cpu:.2f} s of CPU. "
        f"{given.beside or 'Playwright'} takes {theirs.cpu / ours.cpu:.1f} times the CPU: "
        f"{described(theirs)}",
        is_met=bool(given.beside) or ours.cpu <= MOST_OF_PLAYWRIGHT * theirs.cpu,
    )
    sys.exit(bool(kit.misses))


if __name__ == "__main__":
    main()
