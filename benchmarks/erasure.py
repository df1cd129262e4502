"""What an erasure costs, and what an erased person adds to each later night.

    python benchmarks/erasure.py [--people 200] [--nights 6] [--varied]

One region lists its people 50 to a page, and has a page of 42 kB for each. The pages are built like those
of an ASP.NET site, with menus, scripts, view state, entities and accented text. They share one layout, and
each has its own view state. With --varied, each also has its own text and scripts, which is slower to search.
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

MOST_FOR_ERASING = 0.4  # of the CPU that it took to ingest the nights that are searched
MOST_FOR_A_LATER_NIGHT = 1.6  # of the CPU of the same night with nobody erased
STAYS, LEAVES = 7, 20  # the ids of someone who is listed each night, and of someone listed only on the first

NOTICE = (
    "<p>Información para las familias: el horario de visitas cambió — llame antes de venir.&nbsp;"
    "Thông tin thăm nuôi có tại quầy lễ tân. 探访时间请致电查询。 &copy; Sheriff&rsquo;s Office</p>"
)


def view_state(chance: random.Random, content: str) -> str:
    """Return texts between control bytes, with a signature at the end, in base64."""
    texts = [*content.split("<td>"), *(pages.words(chance, 3) for _ in range(300))]
    state = b"".join(b"\x0f\x16\x02\x1f\x00\x05%c%bdd" % (len(text) % 128, text.encode()) for text in texts)
    return base64.b64encode(b"\xff\x01" + state + chance.randbytes(32)).decode()


def page(path: str, night: int, people: int, is_varied: bool) -> str:
    """Return a page of the roster within the site's layout."""
    own, content = random.Random(f"{path} {night}"), ingest.page(path, night, people, details=True)
    chance = own if is_varied else random.Random(0)
    layout = pages.page(chance.randrange(10**6), 1000).replace("<p ", "<div ").replace("</p>", "</div>")
    scripts = "".join(
        f'<script src="/WebResource.axd?d={chance.randbytes(24).hex()}%2F&amp;t={night}"></script>'
        for _ in range(8)
    )
    controls = "".join(
        f'<span id="ctl00_Main_lbl{n}" class="field" style="width:{n}%">{pages.words(chance, 2)}&nbsp;</span>'
        for n in range(150)
    )
    form = f'<form><input type="hidden" name="__VIEWSTATE" value="{view_state(own, content)}">'
    return layout.replace("<main>", f"{form}{scripts}{content}{controls}{NOTICE * 3}</form><main>")


def one_night(output: str, night: int, people: int, is_varied: bool) -> float:
    """Ingest a night, and return its CPU-seconds."""

    def answer(host: str, path: str) -> bytes:
        return kit.NOT_FOUND if path == "/robots.txt" else kit.reply(page(path, night, people, is_varied))

    with kit.serve(answer) as env:
        return kit.measure(*GLEANERY, "ingest", "--project", ".", "--output", output, env=env).cpu


def erase(output: str, person: int) -> float:
    """Erase a person, and return the CPU-seconds."""
    return kit.measure(*GLEANERY, "erase", output, f"person_id={person}").cpu


def check_erased(output: str, person: int) -> None:
    """Exit if the archive still has the person's name, or has lost another's."""
    archive = b"".join(gzip.decompress(path.read_bytes()) for path in Path(output, "warc").iterdir())
    if f"Name{person},".encode() in archive or b"Name1," not in archive:
        sys.exit("The wrong pages were erased.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--nights", type=int, default=6)
    parser.add_argument("--varied", action="store_true")
    given = parser.parse_args()
    site = given.people, given.varied
    megabytes = given.nights * given.people * len(page("/?person=1", 1, *site).encode()) / 1e6
    with kit.scratch() as folder:
        ingest.write_project(folder, regions=1, details=True)
        ingesting = sum(one_night("whole", night + 1, *site) for night in range(given.nights))
        for output in ("stays", "leaves"):
            shutil.copytree("whole", output)
        one_night("tiny", 1, STAYS + 1, given.varied)
        start, erasing, _ = erase("tiny", STAYS), erase("stays", STAYS), erase("leaves", LEAVES)
        later = {
            output: one_night(output, given.nights + 1, *site) for output in ("stays", "whole", "leaves")
        }
        check_erased("stays", STAYS)
        check_erased("leaves", LEAVES)
    kit.report(
        f"Erasing a person from {megabytes:.0f} MB of pages: {erasing:.1f} s of CPU, "
        f"{erasing / ingesting:.2f} times that of ingesting them, and "
        f"{(erasing - start) / megabytes:.3f} s for each MB beyond the {start:.1f} s of a tiny workspace",
        is_met=erasing <= MOST_FOR_ERASING * ingesting,
    )
    for output, person in (("stays", "is still listed"), ("leaves", "has left")):
        kit.report(
            f"A later night, if that person {person}: {later[output]:.1f} s of CPU, "
            f"{later[output] / later['whole']:.2f} times that with nobody erased",
            is_met=later[output] <= MOST_FOR_A_LATER_NIGHT * later["whole"],
        )
    sys.exit(bool(kit.misses))


if __name__ == "__main__":
    main()
