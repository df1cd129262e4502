"""Links without end, such as a calendar's.

A page is an echo if the site has lately served the same text, a few numbers aside. A pattern of
URLs is given up after many echoes in a row that lead to nothing but more echoes. Only links that
were found on echoes are lost by that, and a listing with new rows on each page is never an echo.
"""

import re

from isal.isal_zlib import crc32

from gleanery.model import urls
from gleanery.model.request import Json

PATIENCE = 50  # echoes in a row for one pattern
SITE_PATIENCE = 300  # and for a whole site, whatever their patterns
SUSPECT = 3  # after so many, a link to the pattern is not worth keeping its page for
FEW_NUMBERS = 70  # different ones, as in a calendar; with more, the numbers are the content
REMEMBERED = 100
MOST_PATTERNS = 50

_SITE = "*"
_IGNORED = b"0123456789abcdefABCDEF \t\n"  # with the digits of hexadecimal ids
_NUMBER = re.compile(rb"[0-9]+")
_VARIES = re.compile(r"\d+|(?<==)[^&]+")


def pattern(url: str) -> str:
    return _VARIES.sub("N", url.partition("://")[2][:200])


def is_duplicate_page(state: Json, text: str) -> bool:
    """Judge a page by all its text outside navigation, and remember that."""
    data = text.encode()
    texts, mark = state.setdefault("texts", []), crc32(data.translate(None, _IGNORED))
    if mark in texts and len(set(_NUMBER.findall(data))) > FEW_NUMBERS:
        mark = crc32(data)
    if seen := mark in texts:
        texts.remove(mark)
    texts.append(mark)
    del texts[:-REMEMBERED]
    return seen


def observe(state: Json, url: str, echo: bool, links: list[str]) -> str:
    """Count a page with its new links. Returns the pattern, if this page is the one to end it."""
    streaks: dict[str, int] = state.setdefault("echoes", {})
    site = urls.site(url)
    if echo:  # a button that shares the page elsewhere leads to nothing new
        links = [link for link in links if urls.site(link) == site or site not in link.partition("?")[2]]
    if not echo or any(urls.site(link) != site for link in links):
        if streaks:
            streaks.pop(pattern(url), None)
            streaks.pop(_SITE, None)
        return ""
    own = pattern(url)
    streaks[_SITE] = streaks.get(_SITE, 0) + 1
    if all(other == own or streaks.get(other, 0) >= SUSPECT for other in map(pattern, links)):
        streaks[own] = streaks.get(own, 0) + 1
    if len(streaks) > MOST_PATTERNS:
        del streaks[min(streaks, key=streaks.__getitem__)]
    if streaks.get(own) == PATIENCE:
        streaks[own] += 1  # so that it is told once
        return own
    return f"{own.partition('/')[0]}/*" if streaks.get(_SITE) == SITE_PATIENCE else ""


def refusal(state: Json, url: str) -> str:
    """For a link that was found on an echo."""
    streaks, own = state.get("echoes", {}), pattern(url)
    if streaks.get(own, 0) >= PATIENCE:
        return f"a trap: {PATIENCE} pages in a row like {own} had nothing new"
    if streaks.get(_SITE, 0) >= SITE_PATIENCE:
        return f"a trap: {SITE_PATIENCE} pages in a row of this site had nothing new"
    return ""
