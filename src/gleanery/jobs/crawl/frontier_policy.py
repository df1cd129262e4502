"""A crawl's frontier policy, which decides what is fetched next and what is skipped."""

import itertools
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gleanery.jobs.crawl import endings, lanes, losses, scout, traps
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import CrawlScope
from gleanery.jobs.crawl.sitemaps import MAX_LINKS
from gleanery.model import urls
from gleanery.model.capture import Capture, Head
from gleanery.model.cookies import Cookie
from gleanery.model.failure import Kind
from gleanery.model.outcome import FrontierPolicy, Outcome, Rank, Skip
from gleanery.model.request import Json, Request, Role
from gleanery.page import tdmrep
from gleanery.page.responses import HTML

SITEMAP, TDMREP = "sitemap", tdmrep.TAG  # the tags of requests that are not for pages
ON_DUPLICATE_PAGE = {"echo": True}  # the context of a link that was found on a page with nothing new

_MAYBE_PDF = ("octet-stream", "pdf", "download")  # the endings of the types that servers give to PDFs

GOLDEN_RATIO = 0.6180339887  # The fractional parts of its multiples spread evenly between 0 and 1.


def link(url: str, lane: str, **fields: Any) -> Request:
    """Return the request for a link that waits in a lane. `fields` are further fields of the request."""
    fields.setdefault("priority", lanes.priority(lane))
    return Request(url, lane=lane, alias=_alias(url), **fields)


def _alias(url: str) -> str:
    return plain if (plain := urls.plain(url)) != url else ""


def seed(url: str) -> Request:
    """Return the request for a seed, which goes before any link."""
    return link(url, lanes.lane_of_hint(lanes.BY_LINK[lanes.BEST]), priority=1)


class CrawlPolicy(FrontierPolicy):
    """Prefers the lanes that have given wanted text, and skips traps and URLs outside the crawl scope."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.crawl_scope = CrawlScope(config)
        self._endings = self.crawl_scope.endings

    def choose_lanes(self, waiting: list[str], state: Json, /) -> Iterable[tuple[str, int]]:
        others = [lane for lane in waiting if lane != lanes.IN_DOUBT]
        # Each batch tries one link that is in doubt, so that few gather before it is known what they are.
        tried = [(lanes.IN_DOUBT, 1 if others else sys.maxsize)] if lanes.IN_DOUBT in waiting else []
        return itertools.chain(tried, self._best_lanes(others, state) if others else ())

    def _best_lanes(self, waiting: list[str], state: Json) -> Iterable[tuple[str, int]]:
        config, site_yield = self._config, lanes.SiteYield(state)
        if scout.is_scouting(state, config) and scout.shortfall(state.get("languages", {}), config):
            # Once a tenth of the sample is in, half of the batches try the least known folders, so that
            # the best lane does not hide a language that the scout's rule asks for.
            pages = state.get("pages", 0)
            if pages >= config.scout_steps / 10 and pages * GOLDEN_RATIO % 1 > 0.5:
                return site_yield.survey(waiting)
            return site_yield.choose(waiting, 1 + config.scout_steps // 20)
        return site_yield.choose(waiting, 1000)

    def prepare(self, request: Request, state: Json) -> Request | Skip:
        # A resumed crawl's options may have changed since the link was found.
        if reason := self.refusal(request, state):
            return Skip(reason)
        if request.context == ON_DUPLICATE_PAGE and (reason := traps.refusal(state, request.url)):
            return Skip(reason)
        if self._ends_like_a_file(request) and (reason := self._endings.refusal(request.identity, state)):
            return Skip(reason)
        if "cookies" in state and not request.cookies and request.tag != TDMREP:
            return replace(request, cookies=tuple(Cookie(*cookie) for cookie in state["cookies"]))
        return request

    def refusal(self, request: Request, state: Json) -> str:
        """Return why the options keep a request out, or "" if they allow it."""
        if request.role is Role.ROBOTS or request.tag == TDMREP:
            return self.refuse_robots(request)
        allowed_site = urls.site(request.url) if state.get("seeded") or self.is_seed(request) else ""
        return self.crawl_scope.refusal(request.identity, allowed_site)

    def refuse_robots(self, rules: Request, /) -> str:
        """Judge a robots.txt or a TDM list by the URL that was first asked for, wherever it has moved."""
        return self.crawl_scope.ban(rules.via[0] if rules.via else rules.url)

    def refuse_body(self, request: Request, head: Head) -> str:
        if request.role is not Role.PAGE or request.tag or not 200 <= head.status < 300:
            return ""
        # HTML is read for its links even where it is not kept.
        is_read = head.mime in HTML or not head.mime or self.crawl_scope.accepts(head.get("content-type"))
        if is_read or (head.mime.endswith(_MAYBE_PDF) and self.crawl_scope.accepts("application/pdf")):
            return ""
        return f"accepted_content does not admit {head.mime}, or it cannot be read"

    def reads_body(self, request: Request, capture: Capture) -> bool:
        return request.tag == SITEMAP or not capture.failure

    def on_end(self, request: Request, capture: Capture | None, outcome: Outcome, state: Json) -> Outcome:
        """Count a failure under its cause, and learn what the site serves at URLs with this ending."""
        status = capture.head.status if capture else 0
        if outcome.failure and (cause := losses.cause_of_failure(request, outcome.failure, status)):
            outcome.counters = {**outcome.counters, f"{losses.LOST}:{cause}": 1}
        if capture and self._ends_like_a_file(request):
            outcome.state = state if outcome.state is None else outcome.state
            self._endings.learn(request.identity, self._kind_of_reply(capture, outcome), outcome.state)
        return outcome

    def _ends_like_a_file(self, request: Request) -> bool:
        """Return whether a request is for a link whose ending may spare the site that request."""
        is_link = request.role is Role.PAGE and not (request.tag or request.reuse)
        return is_link and bool(self._endings.of(request.identity)) and not self.is_seed(request)

    def _kind_of_reply(self, capture: Capture, outcome: Outcome) -> int:
        if outcome.location:  # A wiki sends /wiki/Nodejs.js on to another page of the same folder.
            folder = capture.url.partition("?")[0].rpartition("/")[0]
            return 0 if outcome.location.startswith(f"{folder}/") else endings.UNCLEAR
        if outcome.failure:
            return endings.FILE if outcome.failure.kind is Kind.UNWANTED else endings.UNCLEAR
        return endings.PAGE if capture.head.mime in HTML or "documents" in outcome.counters else endings.FILE

    def on_retry(self, request: Request, state: Json) -> Outcome:
        """Count the failure against its lane at once, or one broken folder would get its site parked."""
        if request.lane:
            lanes.SiteYield(state).learn(request.lane, 0)
        return Outcome(state=state)

    def on_redirect(self, hop: Request) -> Outcome:
        if hop.tag == TDMREP:
            return Outcome([hop] if tdmrep.may_have_moved(hop.via[0], hop.url) else [])
        hop = replace(hop, alias=_alias(hop.url), priority=1)
        # The site to which a seed redirects belongs to the crawl.
        allowed_site = urls.site(hop.url if self.is_seed(hop) else hop.via[-1])
        if reason := self.crawl_scope.refusal(hop.identity, allowed_site):
            return Outcome(skipped=[(hop, reason)])
        return Outcome([hop])

    def on_robots(self, origin: str, sitemaps: list[str]) -> Outcome:
        outcome = self.request_sitemaps(f"{origin}/", sitemaps)
        return replace(
            outcome,
            requests=[Request(origin + tdmrep.PATH, tag=TDMREP, priority=1), *outcome.requests],
            rank=Rank.BEGUN,
        )

    def request_sitemaps(self, base: str, sitemaps: list[str], depth: int = 1) -> Outcome:
        """Return the requests for sitemaps that `base` names. `depth` is 1 for those in robots.txt."""
        requests, skipped = [], []
        for url in filter(None, (urls.fetchable(text, base) for text in sitemaps[:MAX_LINKS])):
            # A sitemap that names a wanted language goes first, like /ca/sitemap.xml.
            words = re.findall("[a-z]+", urls.target(url))
            priority = 0 if any(code in words for code in self._config.langs_of_interest) else -1
            fields = {"role": Role.DOWNLOAD, "tag": SITEMAP, "context": {"depth": depth}}
            request = link(url, lanes.lane_of_hint(lanes.SITEMAP), priority=priority, **fields)
            if reason := self.crawl_scope.refusal(url, urls.site(base)):
                skipped.append((request, reason))
            else:
                requests.append(request)
        return Outcome(requests, skipped=skipped)

    def is_seed(self, request: Request) -> bool:
        """Return whether a request is for a seed, or was redirected from one."""
        return (request.via[0] if request.via else request.identity) in self.crawl_scope.seeds
