"""The lines that repeat across a site, such as "Download the ebook". They are counted on disk."""

import math
from collections.abc import Sequence

from gleanery.jobs.crawl.duplicates import find_original
from gleanery.model.request import digest
from gleanery.page.text.paragraphs import Paragraph, as_text, of_text
from gleanery.store.disk_map import DiskMap

MANY_PAGES = 10  # on which a line repeats, however large its site is
MIN_PAGES, MIN_SHARE = 3, 0.25  # on a small site, it has to be on so many pages and such a share of them
MAX_QUOTES = 20  # pages. A line that is on more is never taken for a post that listings show
FRAME_SHARE = 0.8  # of a site's pages, from which a line is part of their frame
MIN_POST_LINE = 60  # characters in the longest line of a post

_MAX_COUNT = 100  # pages; counting further would change nothing


class RepeatedLines:
    """Counts the lines of all pages with `count`, and then takes the repeated ones out with `drop`."""

    def __init__(self) -> None:
        self._texts, self._counts = DiskMap(), DiskMap()
        self.dropped = self.pages = 0  # the lines that were dropped, and the pages that lost any

    def close(self) -> None:
        """Discard the counts."""
        self._texts.close()
        self._counts.close()

    def count(self, site: str, paragraphs: Sequence[Paragraph]) -> None:
        """Count a page and its lines, unless it is a duplicate of another page of the site."""
        if not find_original(self._texts, "", as_text(paragraphs), group=site)[0]:
            self._counts.add({digest(site), *(_key(site, line) for line in _lines(paragraphs))}, b"")

    def drop(self, site: str, title: str, paragraphs: Sequence[Paragraph]) -> list[Paragraph]:
        """Return a page's paragraphs without the repeated lines. The line that is its title stays."""
        counts = {line: self._pages_with(_key(site, line)) for line in _lines(paragraphs) if line != title}
        site_pages = self._pages_with(digest(site))
        limit = min(max(math.ceil(MIN_SHARE * site_pages), MIN_PAGES), MANY_PAGES)
        if quotes := _quotes(counts, limit, site_pages):
            limit = max(limit, 2 * quotes)
        kept, before = [], self.dropped
        for paragraph in paragraphs:
            lines = _lines([paragraph])
            rest = [line for line in lines if counts.get(line, 0) < limit]
            self.dropped += len(lines) - len(rest)
            kept += [paragraph] if rest == lines else of_text("\n".join(rest))
        self.pages += self.dropped > before
        return kept

    def _pages_with(self, key: int) -> int:
        return len(self._counts.get(key, _MAX_COUNT))


def _quotes(counts: dict[str, int], limit: int, site_pages: int) -> int:
    """Return how many pages show a page's own text, as listings show a post, or 0 if they do not.

    `counts` has the number of pages for each of its lines. What most of a site's pages share is their frame
    and no post, unless a page has nothing else.
    """
    own_size = sum(len(line) for line, pages in counts.items() if pages < limit)
    shared = [line for line, pages in counts.items() if limit <= pages < MAX_QUOTES]
    quoted = [line for line in shared if counts[line] < FRAME_SHARE * site_pages]
    longest = max(quoted or ([] if own_size else shared), key=len, default="")
    return counts[longest] if len(longest) >= MIN_POST_LINE and sum(map(len, quoted)) >= own_size else 0


def _lines(paragraphs: Sequence[Paragraph]) -> list[str]:
    prose = (paragraph.text for paragraph in paragraphs if paragraph.is_prose)
    return [line for text in prose for line in text.splitlines() if line]


def _key(site: str, line: str) -> int:
    return digest(site, line.encode())
