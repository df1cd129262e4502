"""A region's terms of use and robots.txt, and whether they have changed since they were reviewed."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.model.capture import Capture
from gleanery.model.outcome import Item
from gleanery.model.request import Json, Request, digest
from gleanery.page.document import Page, is_markup
from gleanery.page.tree import line_of
from gleanery.store import nights, robots, scopes
from gleanery.store.database import Db
from gleanery.store.nights import Night

TERMS = "(terms)"  # in place of a page's name, and the kind of its item


def terms_request(region: Region, scope: str, priority: int) -> list[Request]:
    """Return a list with the request for a region's terms of use, or an empty list if it names none."""
    if region.terms is None:
        return []
    request = Request(region.terms.url, scope=scope, tag=TERMS, context={"page": TERMS})
    return [replace(request, queue=region.queue, profile=region.code, priority=priority)]


def terms_item(capture: Capture) -> Item:
    """Return an item with a digest of the terms' words, without the menus and footers around them."""
    if not is_markup(capture.head.mime, capture.content):
        return Item(TERMS, {"digest": digest("", capture.content)})
    root = Page(capture.content, capture.url, charset=capture.head.charset).root
    for frame in root.select("nav, header, footer, aside"):
        frame.extract()
    return Item(TERMS, {"digest": digest(line_of(root.select_one("main") or root))})


def compare(db: Db, night: Night, region: Region, origins: Iterable[str]) -> tuple[Json, list[str]]:
    """Compare a night's terms of use and robots.txt files with those of the night before.

    Return each document's digest and the day of its last change, by URL, and the notices for the user.
    """
    digests, notices = {}, []
    for origin in sorted(origins):
        if (file := robots.get(db, night.run, origin)) and not file.failure:
            digests[f"{origin}/robots.txt"] = digest(" ".join(re.sub(r"#.*", "", file.text).split()))
    if region.terms:
        items = [
            item for scope in night.scopes() for item in scopes.items_of_kind(db, night.run, scope, TERMS)
        ]
        if items:
            digests[region.terms.url] = items[-1].data["digest"]
        else:
            notices.append(f"its terms of use at {region.terms.url} could not be read")
    ended = set(nights.State) - {nights.State.RUNNING, nights.State.TRIED}
    earlier = nights.last(db, night.region, ended, night.run)
    documents = dict(earlier.documents) if earlier else {}
    reviewed = region.terms.reviewed.isoformat() if region.terms else None
    for url, current in digests.items():
        before, changed = documents.get(url, (current, ""))
        if before != current:
            changed = night.day
        documents[url] = current, changed
        if before != current or (reviewed and changed > reviewed):
            advice = f", and set 'reviewed' under 'terms' (now {reviewed})" if reviewed else ""
            notices.append(f"{url} changed on {changed}. Read it again{advice}")
    return documents, notices
