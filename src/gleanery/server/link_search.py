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
from gleanery.page.links import links
from gleanery.store import captures, referrers
from gleanery.store.database import Db, batched
from gleanery.store.requests import StoredRequest
from gleanery.workspace.folder import Workspace

MOST_PAGES = 1000
MOST_BYTES = 50 * MB
MOST_SECONDS = 10
LARGEST_PAGE = 10 * MB

_TEXT_TYPE = re.compile(r"text/|.*(xml|json)$|$")
_URL_IN_DATA = re.compile(r"""(?:https?://|(?<=[">])/)[^\s"<>]+""")


class Search(NamedTuple):
    page: StoredRequest | None  # the first that links to the URL
    shortfall: str = ""  # why, if none does, some page still may


def find_link(workspace: Workspace, db: Db, url: str, candidates: list[int], *, has_more: bool) -> Search:
    """Search the pages of these requests in order. `has_more` says that the list leaves some out."""
    wanted, deadline = urls.plain(url.partition("#")[0]), time.monotonic() + MOST_SECONDS
    searched = unreadable = spent = 0
    for entry, stored in _pages(db, candidates[:MOST_PAGES]):
        if spent > MOST_BYTES or time.monotonic() > deadline:
            break
        try:
            capture = None if stored.erased or stored.size > LARGEST_PAGE else _load(workspace, stored)
        except (ContentError, WorkspaceError):
            capture = None
        if capture is None:
            unreadable += 1
        elif any(urls.plain(link) == wanted for link in _links(capture)):
            return Search(entry)
        else:
            searched, spent = searched + 1, spent + len(capture.content)
    else:
        if len(candidates) <= MOST_PAGES and not has_more:
            skipped = f"{count(unreadable, 'page')} could not be searched (erased, damaged or too large)"
            return Search(None, skipped if unreadable else "")
    return Search(None, f"the search for a link was cut short after {count(searched, 'page')}")


def _pages(db: Db, candidates: list[int]) -> Iterator[tuple[StoredRequest, captures.StoredCapture]]:
    """Yield those of the requests whose response is a text that may hold links."""
    for batch in batched(candidates, 50):  # a request may carry a form of a megabyte
        entries = [
            entry for entry in referrers.by_id(db, list(batch)) if entry.request.role is not Role.ROBOTS
        ]
        stored = captures.by_id(db, (entry.capture for entry in entries if entry.capture))
        for entry in entries:
            one = stored.get(entry.capture or "")
            if one and (one.segment or one.erased) and 200 <= one.status < 300 and _TEXT_TYPE.match(one.mime):
                yield entry, one


def _load(workspace: Workspace, stored: captures.StoredCapture) -> Capture:
    capture = workspace.load(stored)
    capture.content = b"".join(capture.decoded(LARGEST_PAGE))
    return capture


def _links(capture: Capture) -> Iterator[str]:
    mime, content = capture.head.mime, capture.content
    written, base, encoding = list[str](), capture.url, "utf-8"
    if not is_markup(mime, content):
        return
    if "html" in mime or looks_like_html(content):
        page = Page(content, capture.url, charset=capture.head.charset)
        base, encoding = page.base, page.encoding
        written += links(page)
        written += (
            one.attr("src") or one.attr("href") or "" for one in page.root.select("[src], link[href]")
        )
    if not written and not looks_like_html(content):  # JSON is often sent as HTML
        text = content.decode(errors="replace").replace("\\/", "/").replace("\\u0026", "&")
        written = [html.unescape(link) if "xml" in mime else link for link in _URL_IN_DATA.findall(text)]
    yield from filter(None, (urls.fetchable(link, base, encoding) for link in written if link))
