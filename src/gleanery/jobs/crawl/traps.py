"""The detection of crawler traps, which are links without end, such as a calendar's.

A page is a duplicate if its site has lately served the same text, a few numbers aside. A pattern of URLs is
given up after a streak of duplicates that lead only to more duplicates. That loses only links that were
found on duplicates, and a listing with new rows on each page is never a duplicate.
"""

import re

from isal.isal_zlib import crc32

from gleanery.model import urls
from gleanery.model.request import Json

MAX_PATTERN_STREAK = 50  # duplicates in a row for one pattern
MAX_SITE_STREAK = 300  # duplicates in a row for a whole site, whatever their patterns
SUSPECT_STREAK = 3  # After so many duplicates, a link to the pattern does not count as a way out.
FEW_NUMBERS = 70  # A calendar has fewer distinct numbers. With more, the numbers are the content.
REMEMBERED_TEXTS = 100
MAX_PATTERNS = 50

_SITE = "*"  # the key of the whole site's streak
_IGNORED = b"0123456789abcdefABCDEF \t\n"  # whitespace, and the digits of numbers and hexadecimal ids
_NUMBER = re.compile(rb"[0-9]+")
_VARIES = re.compile(r"\d+|(?<==)[^&]+")


def pattern(url: str) -> str:
    """Return a URL without its scheme, and with N for each number and each query value."""
    return _VARIES.sub("N", url.partition("://")[2][:200])


def rough_checksum(text: bytes) -> int:
    """Return a checksum of a text that its numbers, ids and white space do not change."""
    return crc32(text.translate(None, _IGNORED))


def is_duplicate_page(state: Json, text: str) -> bool:
    """Return whether a site has lately served this text, and remember the text in its state."""
    data = text.encode()
    texts, checksum = state.setdefault("texts", []), rough_checksum(data)
    if checksum in texts and len(set(_NUMBER.findall(data))) > FEW_NUMBERS:
        checksum = crc32(data)
    if seen := checksum in texts:
        texts.remove(checksum)
    texts.append(checksum)
    del texts[:-REMEMBERED_TEXTS]
    return seen


def observe(state: Json, url: str, is_duplicate: bool, links: list[str]) -> str:
    """Update a site's streaks with a page and its new links. Return a pattern that just became a trap."""
    streaks: dict[str, int] = state.setdefault("echoes", {})
    site = urls.site(url)
    if is_duplicate:  # A button that shares the page elsewhere leads to nothing new.
        links = [link for link in links if urls.site(link) == site or site not in link.partition("?")[2]]
    if not is_duplicate or any(urls.site(link) != site for link in links):
        if streaks:
            streaks.pop(pattern(url), None)
            streaks.pop(_SITE, None)
        return ""
    url_pattern = pattern(url)
    streaks[_SITE] = streaks.get(_SITE, 0) + 1
    if all(other == url_pattern or streaks.get(other, 0) >= SUSPECT_STREAK for other in map(pattern, links)):
        streaks[url_pattern] = streaks.get(url_pattern, 0) + 1
    if len(streaks) > MAX_PATTERNS:
        del streaks[min(streaks, key=streaks.__getitem__)]
    if streaks.get(url_pattern) == MAX_PATTERN_STREAK:
        streaks[url_pattern] += 1  # The trap is reported only once.
        return url_pattern
    return f"{url_pattern.partition('/')[0]}/*" if streaks.get(_SITE) == MAX_SITE_STREAK else ""


def refusal(state: Json, url: str) -> str:
    """Return why a link that was found on a duplicate page is skipped as a trap, or "" if it is not."""
    streaks, url_pattern = state.get("echoes", {}), pattern(url)
    if streaks.get(url_pattern, 0) >= MAX_PATTERN_STREAK:
        return f"a trap: {MAX_PATTERN_STREAK} pages in a row like {url_pattern} had nothing new"
    if streaks.get(_SITE, 0) >= MAX_SITE_STREAK:
        return f"a trap: {MAX_SITE_STREAK} pages in a row of this site had nothing new"
    return ""
