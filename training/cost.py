"""Prints each extractor's CPU for each page, parsing included, beside that of the first release's.

    python training/cost.py FOLDER CHECKOUT

FOLDER holds WCXB's pages, of which every sixth is read. CHECKOUT holds the first release.
"""

import functools
import gc
import importlib
import sys
import time
from pathlib import Path
from typing import get_args
from unittest import mock

import wcxb

from gleanery.page.text.extractors import Extractor, extract

EVERY = 6


def first_extractor(checkout):
    """Return the first release's extractor, which is imported beside today's package of the same name."""
    others = {name: module for name, module in sys.modules.items() if not name.startswith("gleanery")}
    with (
        mock.patch.dict(sys.modules, others, clear=True),
        mock.patch.object(sys, "path", [str(checkout / "src"), *sys.path]),
    ):
        rules = importlib.import_module("gleanery.page.maintext")
    return lambda page: rules.main_text(parsed := page.parse(), rules.strip(parsed))


def extractor(name, page):
    return extract(page.parse(), name)


def compare(pages, checkout):
    ways = {"the first release": first_extractor(checkout)}
    ways |= {name: functools.partial(extractor, name) for name in get_args(Extractor)}
    for way in ways.values():  # What is loaded once is no page's cost.
        way(pages[0])
    gc.freeze()  # Garbage is collected as in a worker.
    gc.set_threshold(50_000)
    seconds = dict.fromkeys(ways, 0.0)
    for page in pages:
        for name, way in ways.items():  # They take turns, so that a busy moment slows them all.
            began = time.process_time()
            way(page)
            seconds[name] += time.process_time() - began
    for name, spent in seconds.items():
        ratio = spent / seconds["the first release"]
        print(f"{name}: {1000 * spent / len(pages):.1f} ms, {ratio:.2f} times the first release")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    compare(wcxb.load(Path(sys.argv[1]))[::EVERY], Path(sys.argv[2]))
