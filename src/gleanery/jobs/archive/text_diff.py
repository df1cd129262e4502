"""The difference between two captures of one page or file."""

import difflib
import itertools
from collections import Counter
from collections.abc import Iterator

from gleanery.engine import safe_display
from gleanery.jobs.archive.version import Kind, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import ContentError
from gleanery.model.units import size
from gleanery.page.document import Page
from gleanery.page.text import plain_text
from gleanery.page.tree import text_of

MAX_ALIGNED = 5000  # the lines that are compared in order, since the time can grow with their square

_PLAIN = (Kind.FILE, Kind.STYLE)


def compare(
    versions: VersionStore, was: VersionCapture, now: VersionCapture
) -> tuple[str, tuple[str, ...]] | None:
    """Return how a capture differs from an earlier one and all the lines that do, or None if it does not."""
    if was.digest == now.digest:
        return None
    try:
        old_source, new_source = _source(versions, was), _source(versions, now)
    except ContentError as error:
        return f"in its bytes, and a copy cannot be read: {error}", ()
    if old_source is None or new_source is None:
        is_text = all(capture.mime.startswith("text/") for capture in (was, now))
        sizes = size(was.size), size(now.size)
        how = f"in its bytes, still {sizes[0]}" if sizes[0] == sizes[1] else f"from {sizes[0]} to {sizes[1]}"
        return f"{how}{', too long to compare by line' * is_text}", ()
    if old_source == new_source:
        # Bytes that the encoding lacks are all read as one character, which hides a change among them.
        is_hidden = "\ufffd" in old_source and _content(versions, was) != _content(versions, now)
        return ("in bytes that are no text in its encoding", ()) if is_hidden else None
    olds, news = _lines(was, old_source), _lines(now, new_source)
    if was.title != now.title:
        olds, news = _titled(was, olds), _titled(now, news)
    if olds == news:
        return "in its line ends only" if now.kind in _PLAIN else "in its markup only", ()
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


def _source(versions: VersionStore, capture: VersionCapture) -> str | None:
    """Return a capture's text, or None. The encoding of a file that does not name one is detected."""
    text = versions.text(capture)
    if text and "\ufffd" in text and capture.kind in _PLAIN:
        return plain_text.decode(_content(versions, capture), versions.load(capture).head.charset)
    return text


def _content(versions: VersionStore, capture: VersionCapture) -> bytes:
    return safe_display.content_of(versions.load(capture))


def _lines(capture: VersionCapture, source: str) -> list[str]:
    """Return a page's lines of text, or a file's lines as they are, since its tabs and indents count."""
    if capture.kind in _PLAIN:
        return source.splitlines()
    return plain_text.tidy(text_of(Page(source).root)).split("\n")


def _titled(capture: VersionCapture, lines: list[str]) -> list[str]:
    return [f"Title: {capture.title}", *lines] if capture.title else lines
