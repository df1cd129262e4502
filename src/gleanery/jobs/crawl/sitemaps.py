"""A tolerant reader of sitemaps in XML, plain text, RSS and Atom."""

import html
import itertools
import re

import webencodings

from gleanery.jobs.crawl.config import MAX_SITEMAP
from gleanery.model import content_encoding
from gleanery.model.capture import Capture

MAX_LINKS = 50_000  # the limit of sitemaps.org, which is applied to pages too
MAX_DEPTH = 3  # of indexes within indexes; sitemaps.org allows one

# Real sitemaps are often not well formed, so no XML parser reads them.
_LOC = re.compile(r"<(?:(?!image:|video:)\w+:)?loc>\s*(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*))")
# RSS and Atom feeds serve as sitemaps too.
_FEED = re.compile(r"<(?:rss|feed|rdf:RDF)\b")
_LINK = re.compile(r"""<link(?:>\s*(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*))|\s[^<>]*?\bhref=["']([^"'<>]*))""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});")


def read(capture: Capture) -> tuple[list[str], bool]:
    """Return a sitemap's links, and whether they are sitemaps too. Raise ContentError if it is unreadable."""
    data = b"".join(capture.decoded(MAX_SITEMAP))
    if data.startswith(b"\x1f\x8b"):  # Neither the name nor the type reliably shows gzip.
        data = b"".join(content_encoding.decode([data], "gzip", MAX_SITEMAP))
    text = webencodings.decode(data, "utf-8")[0].lstrip()
    if not text.startswith("<"):
        return re.findall(r"(?m)^[ \t]*(https?://\S+)", text)[:MAX_LINKS], False
    matches = itertools.islice((_LINK if _FEED.search(text[:4096]) else _LOC).finditer(text), MAX_LINKS)
    links = [
        loc[1] or _ENTITY.sub(lambda entity: html.unescape(entity[0]), loc[loc.lastindex or 1])
        for loc in matches
    ]
    return links, re.search(r"<(\w+:)?sitemapindex", text[:4096]) is not None
