"""A region's terms of use and robots.txt, and whether they have changed since they were reviewed."""

import re
from collections.abc import Iterable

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
    if region.terms is None:
        return []
    where = {"scope": scope, "queue": region.queue, "profile": region.code, "priority": priority}
    return [Request(region.terms.url, tag=TERMS, context={"page": TERMS}, **where)]  # type: ignore[arg-type]


def terms_item(capture: Capture) -> Item:
    """Only their words count, and not the menus, dates and tokens around them."""
    if not is_markup(capture.head.mime, capture.content):
        return Item(TERMS, {"digest": digest("", capture.content)})
    root = Page(capture.content, capture.url, charset=capture.head.charset).root
    for frame in root.select("nav, header, footer, aside"):
        frame.extract()
    return Item(TERMS, {"digest": digest(line_of(root.select_one("main") or root))})


def compare(db: Db, night: Night, region: Region, origins: Iterable[str]) -> tuple[Json, list[str]]:
    """Each document's digest with the day of its last change, and what the user should hear of them."""
    found, notices = {}, []
    for origin in sorted(origins):
        if (file := robots.get(db, night.run, origin)) and not file.failure:
            found[f"{origin}/robots.txt"] = digest(" ".join(re.sub(r"#.*", "", file.text).split()))
    if region.terms:
        read = [item for scope in night.scopes() for item in scopes.of_kind(db, night.run, scope, TERMS)]
        found |= {region.terms.url: read[-1].data["digest"]} if read else {}
        notices += [f"its terms of use at {region.terms.url} could not be read"] * (not read)
    ended = set(nights.State) - {nights.State.RUNNING, nights.State.TRIED}
    documents = (
        dict(earlier.documents) if (earlier := nights.last(db, night.region, ended, night.run)) else {}
    )
    reviewed = region.terms.reviewed.isoformat() if region.terms else None
    for url, now in found.items():
        before, changed = documents.get(url, (now, ""))
        documents[url] = now, (changed := changed if before == now else night.day)
        if before != now or (reviewed and changed > reviewed):
            advice = f", and set 'reviewed' under 'terms' (now {reviewed})" if reviewed else ""
            notices.append(f"{url} changed on {changed}. Read it again{advice}")
    return documents, notices
