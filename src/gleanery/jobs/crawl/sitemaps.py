"""A reader of sitemaps in XML, plain text, RSS and Atom, which takes what it can from a damaged one."""

import calendar
import contextlib
import itertools
import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import webencodings

from gleanery.jobs.crawl.config import MAX_SITEMAP
from gleanery.jobs.crawl.xml_tags import Tag, tags
from gleanery.model import content_encoding
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError

MAX_LINKS = 50_000  # the limit of sitemaps.org, which is applied to pages too
MAX_DEPTH = 3  # of indexes within indexes; sitemaps.org allows one

_FEEDS = ("rss", "feed", "RDF")
_ROOTS = ("urlset", "sitemapindex", *_FEEDS)
_ENTRIES, _FEED_ENTRIES = ("url", "sitemap"), ("item", "entry")
_LEAVES = ("loc", "lastmod", "changefreq", "priority", "link")  # They hold no others, even if left open.
_ROOT = re.compile(rf"<(?:[\w.-]+:)?(?:{'|'.join(_ROOTS)})[\s>]")
_NAMESPACE = re.compile(r"/schemas/sitemap/0\.\d+/?$")  # that of sitemaps.org, or Google's before it
_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
_DATETIME = re.compile(
    r"(?a)(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?)?)?"
)
_LAST_ZONE = "-12:00"


class Sitemap(NamedTuple):
    """What a sitemap lists."""

    links: list[str]  # as they are written
    is_index: bool  # whether the links are sitemaps too
    lastmod: dict[str, float]  # for each link that has one, the latest Unix time that it can mean
    damage: str = ""  # why there may have been more links


def read(capture: Capture) -> Sitemap:
    """Return what a sitemap lists. Raise ContentError if it is damaged and gives nothing."""
    text, damage = _text(capture)
    if text.startswith("<") or _ROOT.search(text, 0, 4096):  # A server's warning may come first.
        sitemap = _read_xml(text)
    else:
        whole_lines = text.rpartition("\n")[0] if damage or capture.failure else text
        lines = re.finditer(r"(?m)^[ \t]*(https?://\S+)", whole_lines.replace("\r", "\n"))
        sitemap = Sitemap([line[1] for line in itertools.islice(lines, MAX_LINKS)], False, {})
    if (damage := damage or sitemap.damage) and not sitemap.links:
        raise ContentError(damage)
    return sitemap._replace(damage=damage)


def latest_time(text: str) -> float | None:
    """Return the latest Unix time that a W3C datetime can mean, or None if it is not one.

    A page whose `lastmod` is only a date may have changed at the end of that day, in any time zone.
    """
    if not (parts := _DATETIME.fullmatch(text)):
        return None
    year, month, day, time, zone = parts.groups()
    month, time = month or "12", f"{time}:59"[:8] if time else "23:59:59"
    with contextlib.suppress(ValueError):
        day = day or calendar.monthrange(int(year), int(month))[1]
        return datetime.fromisoformat(f"{year}-{month}-{day}T{time}{zone or _LAST_ZONE}").timestamp()
    return None


def _text(capture: Capture) -> tuple[str, str]:
    """Return as much of a sitemap's text as can be decoded, and why the rest cannot."""
    data, damage = _as_far_as_possible(capture.decoded(MAX_SITEMAP))
    if data.startswith(b"\x1f\x8b"):  # Neither the name nor the type reliably shows gzip.
        data, inner_damage = _as_far_as_possible(content_encoding.decode([data], "gzip", MAX_SITEMAP))
        damage = damage or inner_damage
    declared = webencodings.lookup(found[1].decode()) if (found := _ENCODING.match(data[:200])) else None
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    encoding = declared if declared and not declared.name.startswith("utf") else "utf-8"
    return webencodings.decode(data, encoding)[0].lstrip(), damage


def _as_far_as_possible(chunks: Iterator[bytes]) -> tuple[bytes, str]:
    parts: list[bytes] = []
    try:
        parts.extend(chunks)
    except ContentError as error:
        return b"".join(parts), str(error)
    return b"".join(parts), ""


def _read_xml(text: str) -> Sitemap:
    stream = tags(text)
    root = next((tag for tag in stream if tag.name in (*_ROOTS, *_ENTRIES) and not tag.is_end), None)
    if root is None:
        return Sitemap([], False, {}, "it is not a sitemap")
    entries, is_whole = _Entries(root), root.is_empty
    for tag in stream:
        if tag.name == root.name:
            is_whole = tag.is_end or tag.is_empty
        entries.add(tag)
    damage = "" if is_whole else f"it is cut off before </{root.name}>"
    return Sitemap(entries.links, root.name in ("sitemapindex", "sitemap"), entries.lastmod, damage)


class _Entries:
    """Gathers the links and dates from the tags that follow the root element's."""

    def __init__(self, root: Tag) -> None:
        self.links: list[str] = []
        self.lastmod: dict[str, float] = {}
        self._root = root
        self._prefixes = {"", root.prefix}  # those of the sitemap's own elements
        self._prefixes |= {name[6:] for name, value in root.attributes().items() if _NAMESPACE.search(value)}
        self._extension = ""  # the name of the open element whose content is not the sitemap's own
        self._link, self._date = "", ""  # of the entry that is being read

    def add(self, tag: Tag) -> None:
        """Take the next tag into account."""
        if self._root.name in _FEEDS:
            self._add_of_feed(tag)
        elif tag.name in _ENTRIES and self._is_own(tag):
            self._extension = self._link = self._date = ""
        elif self._extension:
            if tag.is_end and tag.name == self._extension:
                self._extension = ""
        elif tag.is_end or tag.is_empty:
            return
        elif tag.name not in _LEAVES:
            self._extension = "" if tag.name in _ROOTS else tag.name
        elif tag.name == "loc" and self._is_own(tag):
            self._note(link=tag.text)
        elif tag.name == "lastmod" and self._is_own(tag):
            self._note(date=tag.text)

    def _add_of_feed(self, tag: Tag) -> None:
        if tag.name in _FEED_ENTRIES:
            self._link = self._date = ""
        elif tag.name == "updated" and not tag.is_end:
            self._note(date=tag.text)
        elif tag.name == "link" and not tag.is_end:
            attributes = tag.attributes()
            if attributes.get("rel", "alternate") == "alternate":
                self._note(link=attributes.get("href", "").strip() or tag.text)

    def _is_own(self, tag: Tag) -> bool:
        """Return whether an element is of the sitemap's namespace, unlike `image:loc`."""
        if "xmlns" in tag.rest:
            declared = tag.attributes().get(f"xmlns:{tag.prefix}" if tag.prefix else "xmlns")
            if declared:
                return bool(_NAMESPACE.search(declared))
        return tag.prefix in self._prefixes

    def _note(self, link: str = "", date: str = "") -> None:
        """Note an entry's link or its date, which may come in either order."""
        if link:
            if len(self.links) == MAX_LINKS:
                return
            self.links.append(link)
        self._link, self._date = link or self._link, date or self._date
        if self._link and self._date and (time := latest_time(self._date)) is not None:
            self.lastmod[self._link] = max(time, self.lastmod.get(self._link, time))
