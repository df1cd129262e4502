"""The difference between two captures of one page or file."""

import difflib
import itertools
from collections import Counter
from collections.abc import Iterator

from gleanery.jobs.archive.version import Kind, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.units import size
from gleanery.page.document import Page
from gleanery.page.text.plain_text import tidy
from gleanery.page.tree import text_of

MAX_ALIGNED = 5000  # the lines that are compared in order, since the time can grow with their square


def compare(
    versions: VersionStore, was: VersionCapture, now: VersionCapture
) -> tuple[str, tuple[str, ...]] | None:
    """Return how a capture differs from an earlier one and all the lines that do, or None if it does not."""
    if was.digest == now.digest:
        return None
    old_source, new_source = versions.text(was), versions.text(now)
    if old_source is None or new_source is None:
        is_text = all(capture.mime.startswith("text/") for capture in (was, now))
        return f"from {size(was.size)} to {size(now.size)}{', too long to compare by line' * is_text}", ()
    if old_source == new_source:
        return None
    olds, news = _lines(was, old_source), _lines(now, new_source)
    if olds == news:
        return "in its markup only", ()
    return changed_lines(olds, news)


def changed_lines(olds: list[str], news: list[str]) -> tuple[str, tuple[str, ...]]:
    """Return a phrase for how two texts differ, and each line that went or came, after a - or a +."""
    start = _common_length(olds, news)
    end = _common_length(olds[start:][::-1], news[start:][::-1])
    olds, news = olds[start : len(olds) - end], news[start : len(news) - end]
    if max(len(olds), len(news)) > MAX_ALIGNED:
        lines = (*_surplus("-", olds, news), *_surplus("+", news, olds))
        return "in its text, which is so long that lines that only changed places are not listed", lines
    unified = itertools.islice(difflib.unified_diff(olds, news, n=0), 2, None)
    return "in its text", tuple(line for line in unified if not line.startswith("@@"))


def _common_length(olds: list[str], news: list[str]) -> int:
    """Return the number of lines with which both texts begin."""
    differing = (place for place, (old, new) in enumerate(zip(olds, news, strict=False)) if old != new)
    return next(differing, min(len(olds), len(news)))


def _surplus(sign: str, lines: list[str], others: list[str]) -> Iterator[str]:
    """Yield the lines that the other text lacks, or has fewer of."""
    left = Counter(others)
    for line in lines:
        left[line] -= 1
        if left[line] < 0:
            yield sign + line


def _lines(capture: VersionCapture, source: str) -> list[str]:
    return tidy(source if capture.kind in (Kind.FILE, Kind.STYLE) else text_of(Page(source).root)).split("\n")
