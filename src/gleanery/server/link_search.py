"""A bounded search of archived pages for a link to a URL, since the store keeps only followed links."""

import html
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, WorkspaceError
from gleanery.model.request import Role
from gleanery.model.units import MB, count
from gleanery.page.document import Page, is_markup, looks_like_html
from gleanery.page.navigation.links import links
from gleanery.store import captures, referrers
from gleanery.store.database import Db, batched
from gleanery.store.requests import StoredRequest
from gleanery.workspace.folder import Workspace

MAX_PAGES = 1000
MAX_BYTES = 50 * MB
MAX_SECONDS = 10
MAX_PAGE_SIZE = 10 * MB

_TEXT_TYPE = re.compile(r"text/|.*(xml|json)$|$")
_URL_IN_DATA = re.compile(r"""(?:https?://|(?<=[">])/)[^\s"<>]+""")


class Search(NamedTuple):
    """The result of a search for a link."""

    page: StoredRequest | None  # the first page that links to the URL
    shortfall: str = ""  # if no page was found, why the search was incomplete


def find_link(workspace: Workspace, db: Db, url: str, candidates: list[int], *, has_more: bool) -> Search:
    """Search the pages of the requests `candidates`, in order, for a link to a URL.

    `has_more` says that the list leaves out some pages that could hold the link.
    """
    wanted = urls.plain(url.partition("#")[0])
    deadline = time.monotonic() + MAX_SECONDS
    searched = unreadable = bytes_read = 0
    for entry, stored in _pages(db, candidates[:MAX_PAGES]):
        if bytes_read > MAX_BYTES or time.monotonic() > deadline:
            break
        try:
            capture = None if stored.erased or stored.size > MAX_PAGE_SIZE else _load(workspace, stored)
        except (ContentError, WorkspaceError):
            capture = None
        if capture is None:
            unreadable += 1
        elif any(urls.plain(link) == wanted for link in _links(capture)):
            return Search(entry)
        else:
            searched += 1
            bytes_read += len(capture.content)
    else:
        if len(candidates) <= MAX_PAGES and not has_more:
            skipped = f"{count(unreadable, 'page')} could not be searched (erased, damaged or too large)"
            return Search(None, skipped if unreadable else "")
    return Search(None, f"the search for a link was cut short after {count(searched, 'page')}")


def _pages(db: Db, candidates: list[int]) -> Iterator[tuple[StoredRequest, captures.StoredCapture]]:
    """Yield each request whose response is a text that may hold links, with its capture."""
    for batch in batched(candidates, 50):  # a request may carry a form of a megabyte
        entries = [
            entry for entry in referrers.by_id(db, list(batch)) if entry.request.role is not Role.ROBOTS
        ]
        by_id = captures.by_id(db, (entry.capture for entry in entries if entry.capture))
        for entry in entries:
            stored = by_id.get(entry.capture or "")
            if (
                stored
                and (stored.segment or stored.erased)
                and 200 <= stored.status < 300
                and _TEXT_TYPE.match(stored.mime)
            ):
                yield entry, stored


def _load(workspace: Workspace, stored: captures.StoredCapture) -> Capture:
    capture = workspace.load(stored)
    capture.content = b"".join(capture.decoded(MAX_PAGE_SIZE))
    return capture


def _links(capture: Capture) -> Iterator[str]:
    mime, content = capture.head.mime, capture.content
    raw_links: list[str] = []
    base = capture.url
    encoding = "utf-8"
    if not is_markup(mime, content):
        return
    if "html" in mime or looks_like_html(content):
        page = Page(content, capture.url, charset=capture.head.charset)
        base, encoding = page.base, page.encoding
        raw_links += links(page)
        raw_links += (
            element.attr("src") or element.attr("href") or ""
            for element in page.root.select("[src], link[href]")
        )
    if not raw_links and not looks_like_html(content):  # JSON is often sent as HTML
        text = content.decode(errors="replace").replace("\\/", "/").replace("\\u0026", "&")
        raw_links = [html.unescape(link) if "xml" in mime else link for link in _URL_IN_DATA.findall(text)]
    yield from filter(None, (urls.fetchable(link, base, encoding) for link in raw_links if link))
