"""Prints each extractor's F1 on WCXB's pages, and its CPU for each page, parsing included.

    python training/compare.py FOLDER

The builtin model was fitted to the development set, so only `main_text.py judge` tells its quality there.
"""

import sys
import time
from pathlib import Path
from statistics import mean
from typing import get_args

import wcxb

from gleanery.page.text.extractors import Extractor, extract
from gleanery.page.text.paragraphs import as_text


def compare(pages):
    names = get_args(Extractor)
    articles = [n for n, page in enumerate(pages) if page.kind == "article"]
    scores, seconds = {name: [] for name in names}, dict.fromkeys(names, 0.0)
    for name in names:  # What is loaded once is no page's cost.
        extract(pages[0].parse(), name)
    for page in pages:
        for name in names:  # They take turns, so that a busy moment slows them all.
            began = time.process_time()
            text = as_text(extract(page.parse(), name).main)
            seconds[name] += time.process_time() - began
            scores[name].append(wcxb.f1(text, page.main_text))
    for name in names:
        of_articles, cost = mean(scores[name][n] for n in articles), 1000 * seconds[name] / len(pages)
        print(f"{name}: F1 {mean(scores[name]):.3f}, on articles {of_articles:.3f}, {cost:.1f} ms")


if __name__ == "__main__":
    compare(wcxb.load(Path(sys.argv[1]))) if len(sys.argv) == 2 else sys.exit(__doc__)
