"""What an erasure costs, and what an erased person adds to each later night.

    python benchmarks/erasure.py [--people 200] [--nights 4]

One region lists its people 50 to a page, and has a page of 42 kB for each. The pages are built like those
of an ASP.NET site, with menus, scripts, view state, entities and accented text.
"""

import argparse
import base64
import gzip
import random
import shutil
import sys
from pathlib import Path

import ingest
import kit
import pages
from kit import GLEANERY

MOST_FOR_ERASING = 0.25  # of the CPU that it took to ingest the nights that are searched
MOST_FOR_A_LATER_NIGHT = 1.25  # of the CPU of the same night with nobody erased
ERASED = 7  # this person's id at the site

NOTICE = (
    "<p>Información para las familias: el horario de visitas cambió — llame antes de venir.&nbsp;"
    "Thông tin thăm nuôi có tại quầy lễ tân. 探访时间请致电查询。 &copy; Sheriff&rsquo;s Office</p>"
)


def view_state(chance: random.Random, content: str) -> str:
    """Return texts between control bytes, with a signature at the end, in base64."""
    texts = [*content.split("<td>"), *(pages.words(chance, 3) for _ in range(300))]
    state = b"".join(b"\x0f\x16\x02\x1f\x00\x05%c%bdd" % (len(text) % 128, text.encode()) for text in texts)
    return base64.b64encode(b"\xff\x01" + state + chance.randbytes(32)).decode()


def page(path: str, night: int, people: int) -> str:
    """Return a page of the roster within the site's layout. No two pages have the same text around it."""
    chance, content = random.Random(f"{path} {night}"), ingest.page(path, night, people, details=True)
    layout = pages.page(chance.randrange(10**6), 1000).replace("<p ", "<div ").replace("</p>", "</div>")
    scripts = "".join(
        f'<script src="/WebResource.axd?d={chance.randbytes(24).hex()}%2F&amp;t={night}"></script>'
        for _ in range(8)
    )
    controls = "".join(
        f'<span id="ctl00_Main_lbl{n}" class="field" style="width:{n}%">{pages.words(chance, 2)}&nbsp;</span>'
        for n in range(150)
    )
    form = f'<form><input type="hidden" name="__VIEWSTATE" value="{view_state(chance, content)}">'
    return layout.replace("<main>", f"{form}{scripts}{content}{controls}{NOTICE * 3}</form><main>")


def one_night(output: str, night: int, people: int) -> float:
    """Ingest a night, and return its CPU-seconds."""

    def answer(host: str, path: str) -> bytes:
        return kit.NOT_FOUND if path == "/robots.txt" else kit.reply(page(path, night, people))

    with kit.serve(answer) as env:
        return kit.measure(*GLEANERY, "ingest", "--project", ".", "--output", output, env=env).cpu


def check_erased(output: str) -> None:
    """Exit if the archive still has the person's name, or has lost another's."""
    archive = b"".join(gzip.decompress(path.read_bytes()) for path in Path(output, "warc").iterdir())
    if f"Name{ERASED},".encode() in archive or f"Name{ERASED + 1},".encode() not in archive:
        sys.exit("The wrong pages were erased.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--nights", type=int, default=4)
    given = parser.parse_args()
    megabytes = given.nights * given.people * len(page("/?person=1", 1, given.people).encode()) / 1e6
    with kit.scratch() as folder:
        ingest.write_project(folder, regions=1, details=True)
        ingesting = sum(one_night("erased", night + 1, given.people) for night in range(given.nights))
        shutil.copytree("erased", "whole")
        one_night("least", 1, ERASED + 1)
        start, erasing = (
            kit.measure(*GLEANERY, "erase", output, f"person_id={ERASED}").cpu for output in ("least", "erased")
        )
        later, usual = (one_night(output, given.nights + 1, given.people) for output in ("erased", "whole"))
        check_erased("erased")
    kit.report(
        f"Erasing a person from {megabytes:.0f} MB of pages: {erasing:.1f} s of CPU, "
        f"{erasing / ingesting:.2f} times that of ingesting them "
        f"({(erasing - start) / megabytes:.3f} s for each MB, beyond the {start:.1f} s of a tiny workspace)",
        is_met=erasing <= MOST_FOR_ERASING * ingesting,
    )
    kit.report(
        f"A later night: {later:.1f} s of CPU, {later / usual:.2f} times that with nobody erased",
        is_met=later <= MOST_FOR_A_LATER_NIGHT * usual,
    )
    sys.exit(bool(kit.misses))


if __name__ == "__main__":
    main()
