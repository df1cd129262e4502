"""A crawl's handler, which turns each capture into a document, new requests and its site's state."""

import math
import time
from dataclasses import replace

from gleanery.jobs.crawl import frontier_policy, lanes, losses, scout, sitemaps, traps
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.document_reader import DocumentReader, ParsedDocument
from gleanery.jobs.crawl.frontier_policy import CrawlPolicy
from gleanery.jobs.crawl.link_filter import FilteredLinks, LinkFilter, LinkSource
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Item, Outcome, Rank
from gleanery.model.progress import PAGES
from gleanery.model.request import MAX_REDIRECTS, Json, Request
from gleanery.model.units import count
from gleanery.page import tdmrep
from gleanery.page.navigation.links import refresh
from gleanery.page.responses import NO_KEEP_DIRECTIVES
from gleanery.page.text.languages import Languages

DOCUMENT, PAGE = "document", "page"  # the item kinds of a page with its text, and of one without
GONE_STATUSES = (404, 410)
MAX_ORIGINS = 20  # how many origins of one site have their TDM lists kept
MIN_PAGES_TO_RANK = 5
POOR_YIELD, GOOD_YIELD = 0.1, 0.4  # the mean worth of a page at which a site goes last, or first

_LINKS_CUT = f"; links after the first {sitemaps.MAX_LINKS:,} are not followed"
_WORTH = {lanes.BEST: 1, lanes.WANTED: 0.5, lanes.OTHER: 0}


class CrawlHandler:
    """Reads pages, sitemaps and TDM lists, and updates what is known about their site."""

    def __init__(self, config: Config, languages: Languages, policy: CrawlPolicy) -> None:
        self._config, self._policy = config, policy
        self._reader = DocumentReader(config, languages, policy.crawl_scope)
        self._link_filter = LinkFilter(policy.crawl_scope, self._reader.link_language)
        self._started_at = time.time()

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if request.tag == frontier_policy.TDMREP:
            return _read_tdmrep(request, capture, state)
        parsed: Failure | ParsedDocument | sitemaps.Sitemap
        try:
            if request.tag == frontier_policy.SITEMAP and 200 <= capture.head.status < 300:
                parsed = sitemaps.read(capture)  # One that broke off still gives the links that came.
            elif capture.failure:
                parsed = capture.failure
            else:
                parsed = self._reader.read(capture)
        except ContentError as error:
            parsed = Failure.of_content(error)
        return self._outcome(request, capture, state, parsed)

    def _outcome(
        self,
        request: Request,
        capture: Capture,
        state: Json,
        parsed: Failure | ParsedDocument | sitemaps.Sitemap,
    ) -> Outcome:
        """Return the outcome of a page, a sitemap or a failure, and close a site that is worth no more."""
        source = LinkSource(urls.site(request.url), capture.url, state, lanes.SiteYield(state))
        if is_seed := self._policy.is_seed(request):
            state["seeded"] = True
        if request.identity in request.via:  # The site redirected back here after it set a cookie.
            state["cookies"] = request.cookies
        if isinstance(parsed, Failure):
            outcome = Outcome(failure=parsed)
        elif isinstance(parsed, ParsedDocument):
            outcome = self._page(request, capture, state, source, parsed)
        else:
            outcome = self._sitemap(request, source, parsed)
            if parsed.damage and not outcome.failure:
                reason = f"after {count(len(parsed.links), 'link')}, {parsed.damage}"
                outcome.failure = Failure(Kind.CONTENT, reason)
        if outcome.failure or request.tag:
            source.site_yield.learn(request.lane, 0)

        outcome.state = state
        outcome.rank = _rank(state.get("pages", 0), source.site_yield.mean_worth)
        outcome.park = is_seed and outcome.failure is not None and outcome.failure.transient
        asked_at = time.time() if capture.replayed else capture.time
        scout.count_time(state, self._config, asked_at, self._started_at)
        if closing := scout.closing(state, self._config):
            if "closed" not in state:  # Pages that were under way must not count the site again.
                state["closed"] = closing.cause
                outcome.counters = {**outcome.counters, f"dropped:{closing.cause}": 1}
            outcome.close = closing.reason
        return outcome

    def _sitemap(self, request: Request, source: LinkSource, sitemap: sitemaps.Sitemap) -> Outcome:
        listed = sitemap.links
        if not sitemap.is_index:
            links = self._link_filter.filter(((link, None) for link in listed), source)
            note = f"it lists {len(listed):,} URLs" + (
                _LINKS_CUT if len(listed) == sitemaps.MAX_LINKS else ""
            )
            return Outcome(links.requests, skipped=links.skipped, note=note)
        if (depth := request.context["depth"]) > sitemaps.MAX_DEPTH:
            reason = f"it is an index of sitemaps within {sitemaps.MAX_DEPTH} others"
            return Outcome(failure=Failure(Kind.CONTENT, reason))
        return replace(
            self._policy.request_sitemaps(request.url, listed, depth + 1), note="it lists sitemaps"
        )

    def _page(
        self, request: Request, capture: Capture, state: Json, source: LinkSource, document: ParsedDocument
    ) -> Outcome:
        link_language = self._reader.link_language
        is_duplicate = traps.is_duplicate_page(state, document.full_text)
        worth = max(
            _WORTH[link_language.grade(code)] for code in (document.language, *document.wanted_languages)
        )
        source.site_yield.learn(request.lane, 0 if is_duplicate else worth)
        source.hint = link_language.of_page(document.language)
        source.context = frontier_policy.ON_DUPLICATE_PAGE if is_duplicate else {}
        links = self._links(request, capture, document, source)
        # A bilingual page counts for the wanted language that its site has shown least.
        seen = state.get("languages", {})
        language = min(
            document.wanted_languages, key=lambda code: seen.get(code, 0), default=document.language
        )
        scout.count_page(state, self._config, language, len(capture.content))

        reserved = reservations(document.directives, state, capture.url)
        item_data = document.item_data | {"reserved": reserved}
        kind, text = (PAGE, b"") if document.rejection else (DOCUMENT, document.text.encode())
        items = [] if document.directives & NO_KEEP_DIRECTIVES else [Item(kind, item_data, text, source.site)]
        note, counters = note_and_counters(document, reserved, source.site)
        counters |= {PAGES: 1, "sites": state["pages"] == 1}
        if len(document.links) == sitemaps.MAX_LINKS:
            note += _LINKS_CUT
        if links.broken:
            note += f"; skipped as no URLs: {', '.join(map(repr, links.broken[:5]))}"
        if pattern := traps.observe(state, request.url, is_duplicate, [new.url for new in links.requests]):
            counters[f"trap:{pattern}"] = 1
        for folder in links.repeated_folders:
            counters[f"trap:{source.site}/.../{folder[:200]}/..."] = 1
        return Outcome(links.requests, items, links.skipped, counters=counters, note=note)

    def _links(
        self, request: Request, capture: Capture, document: ParsedDocument, source: LinkSource
    ) -> FilteredLinks:
        """Return the requests for a page's links, and for the target of its meta refresh."""
        if (page := document.page) is None:
            return FilteredLinks()
        source.base, source.encoding = page.base, page.encoding
        links = [] if "nofollow" in document.directives else document.links
        if (target := refresh(page, capture.head, within=math.inf)) and refresh(page, capture.head):
            is_onward = urls.plain(target) not in request.via and len(request.via) < MAX_REDIRECTS
            is_moved = urls.site(target) != source.site and self._policy.is_seed(request)
            is_same_page = document.rejection and urls.plain(target) == request.identity
            # A refresh counts as a redirect if a seed has moved, or if it only adds a session id.
            if is_onward and (is_moved or is_same_page):
                moved = self._policy.on_redirect(request.redirect(target))
                return FilteredLinks(list(moved.requests), list(moved.skipped))
        elif target and ("nofollow" in document.directives or urls.path(target) == urls.path(capture.url)):
            target = None  # A slow refresh is an ordinary link, unless it reloads the page.
        return self._link_filter.filter([(target, None), *links] if target else links, source)


def note_and_counters(document: ParsedDocument, reserved: str, site: str) -> tuple[str, dict[str, int]]:
    """Return the note that `gleanery why` shows for a page, and what it adds to the run's counters."""
    if document.rejection:
        cause = document.rejection_cause
        return losses.note(losses.NOT_KEPT, cause, document.rejection), {f"{losses.NOT_KEPT}:{cause}": 1}
    if reserved:
        return losses.note(losses.NOT_KEPT, losses.RESERVED, f"its rights are reserved ({reserved})"), {
            "reserved": 1
        }
    words = document.item_data["words"]
    counters = {"documents": 1, f"words:{document.language}": words, f"site:{site}": words}
    return f"kept, with {words:,} words in {document.language}", counters


def _rank(pages: int, rate: float) -> Rank:
    if pages < MIN_PAGES_TO_RANK or POOR_YIELD <= rate < GOOD_YIELD:
        return Rank.BEGUN
    return Rank.FIRST if rate >= GOOD_YIELD else Rank.LAST


def _read_tdmrep(request: Request, capture: Capture, state: Json) -> Outcome:
    rules = [] if capture.failure else tdmrep.read(capture.content)
    origin = urls.origin((*request.via, request.url)[0])
    if not any(reserved for _, reserved in rules):
        # A list that an earlier visit read stands until the site says that it has none.
        is_lifted = not capture.failure or capture.head.status in GONE_STATUSES
        if is_lifted and state.get("tdm", {}).pop(origin, None):
            return Outcome(state=state, excused=True, note="it no longer reserves anything")
        return Outcome(excused=capture.head.status == 404, note="it reserves nothing")
    by_origin = state.setdefault("tdm", {})
    # On a site of very many hosts, the last list stands for the rest.
    by_origin[origin if origin in by_origin or len(by_origin) < MAX_ORIGINS else "*"] = rules
    return Outcome(state=state, note="it reserves rights")


def reservations(directives: set[str], state: Json, url: str) -> str:
    """Return which of "tdm" and "noai" apply to a page. Its own directives override its site's list."""
    by_origin = state.get("tdm", {})
    rules = by_origin.get(urls.origin(url)) or by_origin.get("*")
    is_listed = rules and "no-tdm" not in directives and tdmrep.is_reserved(rules, url)
    applies = {"tdm": is_listed or "tdm" in directives, "noai": "noai" in directives}
    return " ".join(name for name in applies if applies[name])
