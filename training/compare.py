"""Prints each extractor's F1 on WCXB's pages.

    python training/compare.py FOLDER

The builtin model was fitted to the development set, so only `main_text.py judge` tells its quality there.
"""

import sys
from pathlib import Path
from statistics import mean
from typing import get_args

import wcxb

from gleanery.page.text.extractors import Extractor, extract
from gleanery.page.text.paragraphs import as_text


def compare(pages):
    articles = [n for n, page in enumerate(pages) if page.kind == "article"]
    for name in get_args(Extractor):
        scores = [wcxb.f1(as_text(extract(page.parse(), name).main), page.main_text) for page in pages]
        print(f"{name}: F1 {mean(scores):.3f}, on articles {mean(scores[n] for n in articles):.3f}")


if __name__ == "__main__":
    compare(wcxb.load(Path(sys.argv[1]))) if len(sys.argv) == 2 else sys.exit(__doc__)
