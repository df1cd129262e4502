"""The frontier policy of a refresh: sitemaps go first, then the known pages, and then what is new."""

import sys
from collections.abc import Iterable
from dataclasses import replace

from gleanery.jobs.crawl import lanes, scout
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.frontier_policy import TDMREP, CrawlPolicy
from gleanery.jobs.crawl.refresh import known
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.outcome import Outcome, Skip
from gleanery.model.request import Json, Request

SPOT_CHECK_EVERY = 20  # of a site's pages that have a lastmod, one is requested whatever that says

_DOUBTED_UNTIL = "doubted until"  # the key in a site's state of the last refresh that ignores its lastmod
_SITEMAPS = lanes.lane_of_hint(lanes.SITEMAP)


class RefreshPolicy(CrawlPolicy):
    """Spares the requests that lastmod makes needless, and takes the pages that have gone out of the corpus.

    `number` counts the crawl's refreshes, from 1. No capture from before `trusted_from` spares a request.
    """

    def __init__(self, config: Config, number: int, trusted_from: float) -> None:
        super().__init__(config)
        self._number, self._trusted_from = number, trusted_from

    def choose_lanes(self, waiting: list[str], state: Json, /) -> Iterable[tuple[str, int]]:
        if known.LANE not in waiting:
            return super().choose_lanes(waiting, state)
        return [(_SITEMAPS if _SITEMAPS in waiting else known.LANE, sys.maxsize)]

    def prepare(self, request: Request, state: Json) -> Request | Skip:
        is_for_corpus = request.tag == TDMREP or request.via or known.page_of(request)
        if not is_for_corpus and scout.is_dropped(state, self._config):
            return Skip(scout.verdict(state, self._config))
        return super().prepare(request, state)

    def reusable_since(self, request: Request, state: Json, /) -> float | None:
        # A seed is always asked for, since it leads to what is new and its lastmod is often left as it was.
        if not (request.lastmod and known.page_of(request)) or self.is_seed(request):
            return None
        state["dated"] = state.get("dated", 0) + 1
        if state.get(_DOUBTED_UNTIL, 0) >= self._number or state["dated"] % SPOT_CHECK_EVERY == 0:
            return None
        return max(request.lastmod, self._trusted_from)

    def doubt_lastmod(self, state: Json) -> None:
        """Let no lastmod of a site spare a request, in this refresh and in the next."""
        state[_DOUBTED_UNTIL] = self._number + 1

    def previous_version(self, request: Request, /) -> str:
        return page.capture if (page := known.page_of(request)) else ""

    def on_end(self, request: Request, capture: Capture | None, outcome: Outcome, state: Json) -> Outcome:
        outcome = super().on_end(request, capture, outcome, state)
        if outcome.location or not (page := known.page_of(request)):
            return outcome
        status = capture.head.status if capture else 0
        if outcome.failure and not known.means_gone(outcome.failure, status):
            return outcome
        counters = dict(outcome.counters)
        if capture and not capture.replayed:
            counters[f"{known.ANSWERED}:{urls.authority(request.url)}"] = 1
        if not outcome.failure:
            return replace(outcome, counters=counters)
        # A 410 is sent on purpose, and a 404 also by a server that has lost its site for a while.
        fate = known.GONE if page.is_document else ""
        answer = known.Answer(known.NOT_FOUND, page.text_hash, fate) if status == 404 else None
        item = page.tombstone(request.url, outcome.failure.reason, capture.id if capture else None, answer)
        return replace(outcome, items=[item], counters=counters | {known.GONE: int(page.is_document)})

    def _ends_like_a_file(self, request: Request) -> bool:
        return super()._ends_like_a_file(request) and not known.page_of(request)
