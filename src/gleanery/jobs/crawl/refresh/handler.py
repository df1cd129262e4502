"""The handler of a refresh, which reads a page as a crawl does and stores it only if it differs."""

from dataclasses import replace

from gleanery.jobs.crawl import frontier_policy, scout, sitemaps
from gleanery.jobs.crawl.document_reader import ParsedDocument
from gleanery.jobs.crawl.handler import CrawlHandler
from gleanery.jobs.crawl.link_filter import LinkSource
from gleanery.jobs.crawl.refresh import known
from gleanery.jobs.crawl.refresh.known import KnownPage
from gleanery.jobs.crawl.refresh.policy import RefreshPolicy
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.outcome import Outcome
from gleanery.model.request import Json, Request


class RefreshHandler(CrawlHandler):
    """Compares each page with what the corpus has of it, and hands on the dates that sitemaps give."""

    _policy: RefreshPolicy

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        outcome = super().__call__(request, capture, state)
        if known.HAS_KNOWN_PAGES in state and scout.is_dropped(state, self._config):
            outcome.close = ""  # Its documents are still checked, and the policy skips all else.
        return outcome

    def _sitemap(self, request: Request, source: LinkSource, sitemap: sitemaps.Sitemap) -> Outcome:
        outcome = super()._sitemap(request, source, sitemap)
        if known.HAS_KNOWN_PAGES in source.state and not sitemap.is_index:
            outcome.dated = [
                frontier_policy.link(url, known.LANE, lastmod=lastmod)
                for link, lastmod in sitemap.lastmod.items()
                if (url := urls.fetchable(link, source.base))
            ]
        return outcome

    def _page(
        self, request: Request, capture: Capture, state: Json, source: LinkSource, document: ParsedDocument
    ) -> Outcome:
        outcome = super()._page(request, capture, state, source, document)
        before = known.page_of(request)
        if not outcome.items:  # It has opted out.
            if not before:
                return outcome
            outcome.items = [before.tombstone(request.url, document.rejection, capture.id)]
            return _with_fate(outcome, known.GONE if before.is_document else "", capture)

        (item,) = outcome.items
        now = KnownPage.of_item(item, capture.original_id)
        has_new_text = not before or self._has_new_text(before, now, capture, document)
        if has_new_text and self._belies_lastmod(request, capture):
            self._policy.doubt_lastmod(state)
            outcome.counters = {**outcome.counters, f"{known.WRONG_LASTMOD}:{source.site}": 1}
        # The old item stays if it says all that the new one does, and its response can still be read.
        if not has_new_text and before == (
            now._replace(capture=capture.previous.id) if capture.previous else now
        ):
            outcome.items = []
        else:
            data = item.data | {known.HAS_NEW_TEXT: has_new_text, known.REASON: document.rejection}
            # A revisit record has no body, so the item cites the response that has it.
            outcome.items = [item._replace(data=data, capture=now.capture)]
        return _with_fate(outcome, _fate(before, now, has_new_text=has_new_text), capture)

    def _has_new_text(
        self, before: KnownPage, now: KnownPage, capture: Capture, document: ParsedDocument
    ) -> bool:
        if before.capture == now.capture or (now.is_document and before.text_hash == now.text_hash):
            return False
        if capture.previous is None:
            return True
        # The stored text may be another extractor's, so the old page is read as the new one was.
        try:
            previous = self._reader.read(capture.previous)
        except ContentError:
            return True
        return (previous.text or previous.full_text) != (document.text or document.full_text)

    def _belies_lastmod(self, request: Request, capture: Capture) -> bool:
        """Return whether a page that has changed is said to be as it was at the last visit."""
        previous = capture.previous
        return bool(previous and 0 < request.lastmod < previous.time and not self._policy.is_seed(request))


def _fate(before: KnownPage | None, now: KnownPage, *, has_new_text: bool) -> str:
    """Return what has become of a page as a document, or "" if it was none and is none."""
    if not (before and before.is_document):
        return known.NEW if now.is_document else ""
    if not now.is_document:
        return known.GONE
    return known.CHANGED if has_new_text else known.UNCHANGED


def _with_fate(outcome: Outcome, fate: str, capture: Capture) -> Outcome:
    """Add a page's fate to its counters and to the note that `gleanery why` shows."""
    counters = {**outcome.counters, known.SPARED: int(capture.replayed)}
    if fate:
        counters[fate] = 1
        outcome.note += f"; it is {fate} since the last visit"
    if capture.replayed:
        outcome.note += "; it was not requested, as a sitemap's lastmod is older than the last visit"
    return replace(outcome, counters=counters)
