"""What a crawl makes of each capture."""

import math
import time
from dataclasses import replace

from gleanery.jobs.crawl import frontier_policy, lanes, scout, sitemaps, tdmrep, traps
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.document_reader import NOT_TO_KEEP, DocumentReader, ParsedDocument
from gleanery.jobs.crawl.frontier_policy import CrawlPolicy
from gleanery.jobs.crawl.languages import Languages
from gleanery.jobs.crawl.link_filter import FilteredLinks, LinkFilter, LinkSource
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Item, Outcome, Rank
from gleanery.model.progress import PAGES
from gleanery.model.request import MAX_REDIRECTS, Json, Request
from gleanery.page.links import refresh

DOCUMENT, PAGE = "document", "page"  # the kinds of item: with its text, and without
MOST_ORIGINS = 20  # of one site, whose reservations are kept
TELLING, POOR, GOOD = 5, 0.1, 0.4  # the pages after which a site is ranked, and the yields that rank it

_CUT = f"; links after the first {sitemaps.MAX_LINKS:,} are not followed"
_WORTH = {lanes.BEST: 1, lanes.WANTED: 0.5, lanes.OTHER: 0}


class CrawlHandler:
    def __init__(self, config: Config, languages: Languages, steer: CrawlPolicy) -> None:
        self._config, self._policy = config, steer
        self._reader = DocumentReader(config, languages, steer.bounds)
        self._gatherer = LinkFilter(steer.bounds, self._reader.hints)
        self._since = time.time()

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if request.tag == frontier_policy.TDMREP:
            return _tdmrep(request, capture, state)
        found: Failure | ParsedDocument | tuple[list[str], bool]
        try:
            if capture.failure:
                found = capture.failure
            elif request.tag == frontier_policy.SITEMAP:
                found = sitemaps.read(capture)
            else:
                found = self._reader.read(capture)
        except ContentError as error:
            found = Failure(Kind.CONTENT, str(error))
        return self._learn(request, capture, state, found)

    def _learn(
        self,
        request: Request,
        capture: Capture,
        state: Json,
        found: Failure | ParsedDocument | tuple[list[str], bool],
    ) -> Outcome:
        source = LinkSource(urls.site(request.url), capture.url, lanes.Yield(state))
        if is_seed := self._policy.is_seed(request):
            state["seeded"] = True
        if request.identity in request.via:  # the site let us in only once we had its cookie
            state["cookies"] = request.cookies
        if isinstance(found, Failure):
            outcome = Outcome(failure=found)
        elif isinstance(found, ParsedDocument):
            outcome = self._page(request, capture, state, source, found)
        else:
            outcome = self._sitemap(request, source, *found)
        if outcome.failure or request.tag:
            source.learned.learn(request.lane, 0)

        outcome.state, outcome.rank = state, _rank(state.get("pages", 0), source.learned.rate)
        outcome.park = is_seed and outcome.failure is not None and outcome.failure.transient
        scout.spend(state, self._config, capture.time, self._since)
        if closing := scout.closing(state, self._config):
            if "closed" not in state:  # more of its pages may have been under way
                state["closed"] = closing.cause
                outcome.counters = {**outcome.counters, f"dropped:{closing.cause}": 1}
            outcome.close = closing.reason
        return outcome

    def _sitemap(self, request: Request, source: LinkSource, listed: list[str], is_index: bool) -> Outcome:
        if not is_index:
            found = self._gatherer.gather(((link, None) for link in listed), source)
            note = f"it lists {len(listed):,} URLs" + _CUT * (len(listed) == sitemaps.MAX_LINKS)
            return Outcome(found.requests, skipped=found.skipped, note=note)
        if (depth := request.context["depth"]) > sitemaps.MAX_DEPTH:
            reason = f"it is an index of sitemaps within {sitemaps.MAX_DEPTH} others"
            return Outcome(failure=Failure(Kind.CONTENT, reason))
        return replace(self._policy.mapped(request.url, listed, depth + 1), note="it lists sitemaps")

    def _page(
        self, request: Request, capture: Capture, state: Json, source: LinkSource, reading: ParsedDocument
    ) -> Outcome:
        hints, is_echo = self._reader.hints, traps.is_duplicate_page(state, reading.whole)
        source.learned.learn(request.lane, 0 if is_echo else _WORTH[hints.grade(reading.language)])
        source.hint, source.context = (
            hints.of_page(reading.language),
            frontier_policy.ON_DUPLICATE_PAGE if is_echo else {},
        )
        found = self._links(request, capture, reading, source)
        scout.step(state, self._config, reading.language, len(capture.content))

        reserved = _reservations(reading.directives, state, capture.url)
        about = reading.about | {"reserved": reserved}
        kind, text = (PAGE, b"") if reading.unkept else (DOCUMENT, reading.text.encode())
        items = [] if reading.directives & NOT_TO_KEEP else [Item(kind, about, text, source.site)]
        note, counters = _account(reading, reserved, source.site)
        counters |= {PAGES: 1, "sites": state["pages"] == 1}
        note += _CUT * (len(reading.links) == sitemaps.MAX_LINKS)
        if found.broken:
            note += f"; skipped as no URLs: {', '.join(map(repr, found.broken[:5]))}"
        if pattern := traps.observe(state, request.url, is_echo, [new.url for new in found.requests]):
            counters[f"trap:{pattern}"] = 1
        for folder in found.repeated_folders:
            counters[f"trap:{source.site}/.../{folder[:200]}/..."] = 1
        return Outcome(found.requests, items, found.skipped, counters=counters, note=note)

    def _links(
        self, request: Request, capture: Capture, reading: ParsedDocument, source: LinkSource
    ) -> FilteredLinks:
        if (page := reading.page) is None:
            return FilteredLinks()
        source.base, source.encoding = page.base, page.encoding
        links = [] if "nofollow" in reading.directives else reading.links
        if (target := refresh(page, capture.head, within=math.inf)) and refresh(page, capture.head):
            is_onward = urls.plain(target) not in request.via and len(request.via) < MAX_REDIRECTS
            is_moved = urls.site(target) != source.site and self._policy.is_seed(request)
            is_visit = reading.unkept and urls.plain(target) == request.identity
            if is_onward and (is_moved or is_visit):  # it takes the crawl along, or hands out a visit's id
                moved = self._policy.on_redirect(request.redirect(target))
                return FilteredLinks(list(moved.requests), list(moved.skipped))
        elif target and ("nofollow" in reading.directives or urls.path(target) == urls.path(capture.url)):
            target = None  # a slow one is a mere link, unless it is a reload
        return self._gatherer.gather([(target, None), *links] if target else links, source)


def _account(reading: ParsedDocument, reserved: str, site: str) -> tuple[str, dict[str, int]]:
    """What became of a page, for `why` and for the run's counters."""
    if reading.unkept:
        return f"not kept: {reading.unkept}", {}
    if reserved:
        return f"out of the corpus, as its rights are reserved ({reserved})", {"reserved": 1}
    words = reading.about["words"]
    counters = {"documents": 1, f"words:{reading.language}": words, f"site:{site}": words}
    return f"kept, with {words:,} words in {reading.language}", counters


def _rank(pages: int, rate: float) -> Rank:
    if pages < TELLING or POOR <= rate < GOOD:
        return Rank.BEGUN
    return Rank.FIRST if rate >= GOOD else Rank.LAST


def _tdmrep(request: Request, capture: Capture, state: Json) -> Outcome:
    rules = [] if capture.failure else tdmrep.read(capture.content)
    if not any(reserved for _, reserved in rules):
        return Outcome(excused=capture.head.status == 404, note="it reserves nothing")
    known = state.setdefault("tdm", {})
    # On a site of very many hosts, the last list stands for the rest.
    known[urls.origin((*request.via, request.url)[0]) if len(known) < MOST_ORIGINS else "*"] = rules
    return Outcome(state=state, note="it reserves rights")


def _reservations(directives: set[str], state: Json, url: str) -> str:
    """A page's own word on TDM overrides its site's list."""
    known = state.get("tdm", {})
    rules = known.get(urls.origin(url)) or known.get("*")
    is_listed = rules and "no-tdm" not in directives and tdmrep.is_reserved(rules, url)
    return " ".join(["tdm"] * bool(is_listed or "tdm" in directives) + ["noai"] * ("noai" in directives))
