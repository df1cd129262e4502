"""The handler of a refresh, which reads a page as a crawl does and stores it only if it differs."""

from dataclasses import replace

from gleanery.jobs.crawl import frontier_policy, scout, sitemaps, traps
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
        if not outcome.items:  # It has opted out, as a notice that the site is down often does.
            if not before:
                return outcome
            fate = known.GONE if before.is_document else ""
            answer = _answer(document, before, self._previous_text(capture), fate)
            outcome.items = [before.tombstone(request.url, document.rejection, capture.id, answer)]
            return _with_fate(outcome, fate, capture)

        (item,) = outcome.items
        now = KnownPage.of_item(item, capture.original_id)
        has_new_text, previous_text = not before, None
        if before and not before.has_text_of(now):
            # The stored text may be another extractor's, so the old page is read as the new one was.
            previous_text = self._previous_text(capture)
            has_new_text = previous_text != _text_of(document)
        if has_new_text and self._belies_lastmod(request, capture):
            self._policy.doubt_lastmod(state)
            outcome.counters = {**outcome.counters, f"{known.WRONG_LASTMOD}:{source.site}": 1}
        fate = _fate(before, now, has_new_text=has_new_text)
        # The old item stays if it says all that the new one does, and its response can still be read.
        if not has_new_text and before == (
            now._replace(capture=capture.previous.id) if capture.previous else now
        ):
            outcome.items = []
        else:
            data = item.data | {known.HAS_NEW_TEXT: has_new_text, known.REASON: document.rejection}
            if has_new_text:
                data[known.ANSWER] = list(_answer(document, before, previous_text, fate))
            # A revisit record has no body, so the item cites the response that has it.
            outcome.items = [item._replace(data=data, capture=now.capture)]
        return _with_fate(outcome, fate, capture)

    def _previous_text(self, capture: Capture) -> str | None:
        """Return the text of the response that the corpus cites, if that is another one and can be read."""
        try:
            return (
                _text_of(self._reader.read(capture.previous, for_links=False)) if capture.previous else None
            )
        except ContentError:
            return None

    def _belies_lastmod(self, request: Request, capture: Capture) -> bool:
        """Return whether a page that has changed is said to be as it was at the last visit."""
        previous = capture.previous
        return bool(previous and 0 < request.lastmod < previous.time and not self._policy.is_seed(request))


def _text_of(document: ParsedDocument) -> str:
    return document.text or document.full_text


def _answer(
    document: ParsedDocument, before: KnownPage | None, previous_text: str | None, fate: str
) -> known.Answer:
    """Return a page's answer. A notice may carry the time or a request's id, so numbers do not count."""
    now = traps.rough_checksum(_text_of(document).encode())
    if previous_text is None:
        return known.Answer(now, before.text_hash if before else None, fate)
    return known.Answer(now, traps.rough_checksum(previous_text.encode()), fate)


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
