"""What is left of a page's URL without the parts that name its language. Translations have that in common."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from gleanery.model import urls
from gleanery.page.text import languages

MAX_MARKERS = 4  # in one URL

# What sites write in URLs in place of a language's code. Most are the codes of countries.
_ALSO_WRITTEN = {
    "ca": "va val", "cs": "cz", "da": "dk", "el": "gr", "es": "esp cas", "et": "ee", "gl": "gal", "ja": "jp",
    "ko": "kr", "pt": "br", "sl": "si", "sv": "se", "uk": "ua", "vi": "vn", "zh": "cn tw",
}  # fmt: skip
_SUBTAGS = r"(?:[-_](?:han[st]|latn|cyrl|arab))?(?:[-_](?:[a-z]{2}|419))?"  # a script and a region
_PARAMETER = r"(?:[\w.-]*(?:lang|locale|idiom|lengua|lingua|sprache)[\w.-]*|l|la|lg|ln|lng|hl|taal|culture)"
_PAGE_ENDING = r"\.(?:[sx]?html?|php|aspx?|jsp)"
_INDEX = re.compile(rf"(?i)/+(?:(?:index|default){_PAGE_ENDING})?$")


class Key(NamedTuple):
    """A URL without some of its markers, which are the parts that name the page's language."""

    text: str
    is_marked: bool  # whether any marker was taken out
    is_doubtful: bool  # whether one of those may be an ordinary word, as in /en-route


def keys(url: str, language: str, wanted: Sequence[str]) -> list[Key]:
    """Return a URL with each choice of its markers taken out, or with none.

    Only a marker of the language that the page is written in counts, so /ca/ on an English page is not one.
    It may name that language in itself, in English, or in any of the crawl's `wanted` languages.
    """
    address = unquote(urls.plain(url).partition("://")[2].partition("?")[0], errors="backslashreplace")
    query = sorted(filter(None, urls.plain(url).partition("?")[2].split("&")))
    subdomains_end = max(len(urls.host(url).removesuffix(".")) - len(urls.site(url)), 0)
    address += "?" + "".join(f"{unquote(pair, errors='backslashreplace')}&" for pair in query)
    markers = list(itertools.islice(_markers(address, subdomains_end, language, tuple(wanted)), MAX_MARKERS))
    found: dict[str, Key] = {}
    for size in range(len(markers) + 1):
        for chosen in itertools.combinations(markers, size):
            removed = {index for span, _ in chosen for index in span}
            rest = "".join(letter for index, letter in enumerate(address) if index not in removed)
            path, _, parameters = rest.removeprefix("www.").partition("?")
            text = f"{_INDEX.sub('', path)}?{parameters}"
            found.setdefault(text, Key(text, bool(chosen), any(is_doubtful for _, is_doubtful in chosen)))
    return list(found.values())


def _markers(
    address: str, subdomains_end: int, language: str, wanted: tuple[str, ...]
) -> Iterator[tuple[range, bool]]:
    """Yield the place of each marker, with its separator, and whether it is doubtful."""
    path_start, query_start = address.index("/"), address.index("?")
    parts = {
        "host": (0, subdomains_end),
        "path": (path_start, query_start),
        "query": (query_start, len(address)),
    }
    for part, pattern, is_doubtful in _patterns(language, wanted):
        start, end = parts[part]
        for match in pattern.finditer(address[start:end]):
            yield range(start + match.start(), start + match.end()), is_doubtful


@functools.cache
def _patterns(language: str, wanted: tuple[str, ...]) -> list[tuple[str, re.Pattern[str], bool]]:
    """Return the patterns of a language's markers, each with its part of a URL and if it is doubtful."""
    tables = languages.describe([*(code for code in wanted if code != language), language], [])
    tags = [tag for tag, code in tables.tags.items() if code == language]
    tags += _ALSO_WRITTEN.get(language.partition("-")[0], "").split()
    code = f"(?:{'|'.join(tags)}){_SUBTAGS}"
    names = [
        re.escape(name).replace(r"\ ", "[-_ +]?") for name, own in tables.names.items() if own == language
    ]
    name = f"(?:{'|'.join(names) or '(?!)'})"
    either = f"(?:{code}|{name})"
    ending = r"(?=(?:\.\w+)*/?$)"
    patterns = [
        ("host", rf"(?<![^.]){either}\.", False),  # ca.site.test
        ("query", rf"(?<=[?&]){_PARAMETER}=(?:{either}|\d\d?)&", False),  # ?lang=ca
        ("path", rf"/{code}(?=/|$)", False),  # /ca/
        ("path", rf"^/{name}(?=/|$)", False),  # /catala/
        # Deeper down, a name at the end is more often a page about that language.
        ("path", rf"(?<=.)/{name}(?=/.)", True),
        (
            "path",
            rf"(?<=[^/])(?:[._-]{code}|[._]{name}){ending}",
            False,
        ),  # page.ca.html, page_ca, page.html.ca
        ("path", rf"(?<=[^/])-{name}(?=\.(?:pdf|txt)$)", True),  # report-catalan.pdf
        ("path", rf"(?<=/){code}[_-](?=[^/]+/?$)", True),  # ca_page.html
        ("path", rf"(?:(?<=/){code}|(?<=^/){name})(?=\.\w+$)", True),  # /about/ca.html
    ]
    return [(part, re.compile(pattern, re.IGNORECASE), doubt) for part, pattern, doubt in patterns]
