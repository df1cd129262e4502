"""The comparison of what a copy shows with what its live page showed.

Only what the live page showed is looked for, so a copy may show more, such as the tabs that were closed.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from gleanery.model.survey import Passage, Picture
from gleanery.model.units import count

MAX_LISTED = 10  # losses of one kind
MAX_QUOTE = 80  # characters
MAX_SEARCHED = 2000  # passages that are searched for in a copy's whole text, which takes time for each

_SPACE = re.compile(r"\s+")


class Finding(NamedTuple):
    """The share that a copy kept of one kind of content, and what it lost."""

    share: float
    lost: list[str]

    @property
    def percent(self) -> int:
        """The share in percent, which is never 100 if anything is lost."""
        return min(math.floor(100 * self.share), 99 if self.lost else 100)


def listed(losses: Iterable[str], noun: str) -> list[str]:
    """Return the first few distinct losses, and the number of the others."""
    distinct = list(dict.fromkeys(losses))
    more = len(distinct) - MAX_LISTED
    return distinct if more <= 1 else [*distinct[:MAX_LISTED], count(more, f"more {noun}")]


def compare_text(live: list[Passage], copy: list[Passage]) -> Finding:
    """Return the share of the live page's characters that the copy shows, and the longest lost passages."""
    unmatched = Counter(passage.text for passage in live) - Counter(passage.text for passage in copy)
    whole_live, whole_copy = (_SPACE.sub("", "".join(text for text, _ in side)) for side in (live, copy))
    lost: dict[str, int] = {}
    for number, text in enumerate(sorted(unmatched, key=len, reverse=True)):
        # The copy may have the same words in other elements.
        letters = _SPACE.sub("", text)
        fewer = whole_live.count(letters) - whole_copy.count(letters) if number < MAX_SEARCHED else math.inf
        if fewer > 0:
            lost[text] = int(min(fewer, unmatched[text])) * len(letters)
    quotes = (text if len(text) <= MAX_QUOTE else f"{text[:MAX_QUOTE]}…" for text in lost)
    share = 1 - sum(lost.values()) / max(len(whole_live), 1)
    return Finding(share, listed((f"the text “{quote}”" for quote in quotes), "passage"))


def styled_alike(live: list[Passage], copy: list[Passage]) -> float:
    """Return the share of the text in both whose font and colour are the same in both."""
    texts, passages = {passage.text for passage in copy}, set(copy)
    shared = [passage for passage in live if passage.text in texts]
    total = sum(len(passage.text) for passage in shared)
    return sum(len(passage.text) for passage in shared if passage in passages) / total if total else 1


def shows_more(live: list[Passage], copy: list[Passage]) -> bool:
    """Return whether a copy shows text that the live page did not."""
    return bool(Counter(passage.text for passage in copy) - Counter(passage.text for passage in live))


def lost_pictures(live: list[Picture], copy: list[Picture]) -> list[Picture]:
    """Return the live page's pictures that the copy does not show.

    A picture from a file must have that file's digest as its source. Any other has none, and is told by its
    size, as is one that the browser chose from several.
    """
    shown = [
        picture
        for picture in copy
        if picture.kind == "background" or (picture.kind == "image" and any(picture.size))
    ]
    files = Counter(picture.source for picture in shown if picture.source)
    unmatched = []
    for picture in live:
        if files[picture.source]:
            files[picture.source] -= 1
        else:
            unmatched.append(picture)
    spare: dict[tuple[str, tuple[int, ...]], list[int]] = {}
    for number, picture in enumerate(shown):
        for key in (
            _sizes(picture) if not picture.source or (picture.has_choices and files[picture.source]) else ()
        ):
            spare.setdefault(key, []).append(number)
    taken: set[int] = set()

    def take(picture: Picture) -> bool:
        for key in (
            _sizes(picture) if not picture.source or (picture.has_choices and any(picture.size)) else ()
        ):
            while candidates := spare.get(key):
                if (number := candidates.pop()) not in taken:
                    taken.add(number)
                    return True
        return False

    return [picture for picture in unmatched if not take(picture)]


def _sizes(picture: Picture) -> list[tuple[str, tuple[int, ...]]]:
    """Return the keys by which a picture without a file is recognized, the surest first."""
    keys = [("own", tuple(picture.size))] if any(picture.size) else []
    keys.append(("box", tuple(picture.box[2:])))
    # A background has no size of its own, and its element grows with what the copy shows in addition.
    return [*keys, ("background", ())] if picture.kind == "background" else keys
