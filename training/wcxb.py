"""WCXB's pages as examples: each block of a page, with the share of its words that are labelled main text.

WCXB is the Web Content Extraction Benchmark, by Murrough Foley, under CC BY 4.0.
"""

import gzip
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from gleanery.model import urls
from gleanery.page.document import Page

RUN = 4  # so many words in a row are taken to match by more than chance


@dataclass
class LabelledPage:
    """A page of the benchmark."""

    name: str
    site: str
    kind: str  # such as article, forum or product
    html: bytes
    main_text: str

    def parse(self):
        return Page(self.html, "", "text/html", "utf-8")


def load(folder):
    """Return the pages of a folder that holds `html` and `ground-truth`."""
    pages = []
    for path in sorted(folder.glob("ground-truth/*.json")):
        label = json.loads(path.read_bytes())
        kind = (label.get("_internal") or {}).get("page_type") or "article"
        pages.append(
            LabelledPage(
                path.stem,
                urls.site(label.get("url") or f"http://{path.stem}.example/"),
                kind if isinstance(kind, str) else kind.get("primary", "article"),
                gzip.decompress((folder / f"html/{path.stem}.html.gz").read_bytes()),
                label["ground_truth"].get("main_content") or "",
            )
        )
    return pages


def words_of(text):
    return re.findall(r"\w+", text.lower())


def f1(found, wanted):
    """Return the benchmark's score: the F1 of two texts as bags of words."""
    ours, theirs = Counter(words_of(found)), Counter(words_of(wanted))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total()) if theirs else float(not ours)


def main_shares(blocks, main_text):
    """Return for each block the share of its words that are in the main text.

    Each word of the main text is given to one block only. Long blocks claim theirs first. Short ones follow,
    those nearest to the long ones first, so that a heading wins over the same words in a menu.
    """
    wanted = words_of(main_text)
    places = defaultdict(list)
    for length in range(1, RUN + 1):
        for start in range(len(wanted) - length + 1):
            places[tuple(wanted[start : start + length])].append(start)
    owners = [None] * len(wanted)
    words = [words_of(block.text) for block in blocks]
    shares = [0.0] * len(blocks)

    def claim(position):
        own, length = words[position], min(RUN, len(words[position]))
        matched = {}  # the place in the main text for each of the block's words
        for start in range(len(own) - length + 1):
            free = (
                place
                for place in places.get(tuple(own[start : start + length]), ())
                if all(
                    owners[place + n] is None or matched.get(start + n) == place + n for n in range(length)
                )
            )
            if (place := min(free, key=lambda place: place != matched.get(start), default=None)) is not None:
                for n in range(length):
                    matched[start + n], owners[place + n] = place + n, position
        shares[position] = len(matched) / len(own)
        if shares[position] < 0.3:  # a match by chance
            shares[position] = 0
            for place in matched.values():
                owners[place] = None

    long = [n for n, own in enumerate(words) if len(own) >= 3 * RUN]
    for position in sorted(long, key=lambda n: -len(words[n])):
        claim(position)
    anchors = [n for n in long if shares[n] > 0.5] or [len(blocks) // 2]
    short = [n for n, own in enumerate(words) if 0 < len(own) < 3 * RUN]
    for position in sorted(short, key=lambda n: (len(words[n]) < RUN, min(abs(n - at) for at in anchors))):
        claim(position)
    return shares
