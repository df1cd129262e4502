"""A crawl's say in what is fetched next, and in what is not."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gleanery.jobs.crawl import lanes, scout, tdmrep, traps
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import HTML, CrawlScope
from gleanery.jobs.crawl.sitemaps import MAX_LINKS
from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.model.cookies import Cookie
from gleanery.model.outcome import FrontierPolicy, Outcome, Rank
from gleanery.model.request import Json, Request, Role

SITEMAP, TDMREP = "sitemap", "tdmrep"  # the tags of what is not a page
ON_DUPLICATE_PAGE = {"echo": True}  # the context of a link that was found on a page with nothing new

_MAYBE_PDF = ("octet-stream", "pdf", "download")  # how its type ends, as servers give it

GOLDEN = 0.6180339887  # the fractions of its multiples spread evenly, however many are taken


def link(url: str, lane: str, **fields: Any) -> Request:
    fields.setdefault("priority", lanes.priority(lane))
    return Request(url, lane=lane, alias=_alias(url), **fields)


def _alias(url: str) -> str:
    return plain if (plain := urls.plain(url)) != url else ""


def seed(url: str) -> Request:
    return link(url, lanes.unplaced(lanes.BY_LINK[lanes.BEST]), priority=1)


class CrawlPolicy(FrontierPolicy):
    def __init__(self, config: Config) -> None:
        self._config = config
        self.bounds = CrawlScope(config)

    def choose(self, waiting: list[str], state: Json, /) -> Iterable[tuple[str, int]]:
        config, learned = self._config, lanes.Yield(state)
        if scout.is_scouting(state, config) and scout.shortfall(state.get("languages", {}), config):
            # Once a tenth of the sample is in, half of the turns look around, so that what pays best
            # does not hide what the rule asks for.
            pages = state.get("pages", 0)
            is_survey = pages >= config.scout_steps / 10 and pages * GOLDEN % 1 > 0.5
            return (
                learned.survey(waiting)
                if is_survey
                else learned.choose(waiting, 1 + config.scout_steps // 20)
            )
        return learned.choose(waiting, 1000)

    def prepare(self, request: Request, state: Json) -> Request | str:
        # The bounds may have changed since it was found.
        if reason := self.refusal(request, state):
            return reason
        if request.context == ON_DUPLICATE_PAGE and (reason := traps.refusal(state, request.url)):
            return reason
        if "cookies" in state and not request.cookies and request.tag != TDMREP:
            return replace(request, cookies=tuple(Cookie(*cookie) for cookie in state["cookies"]))
        return request

    def refusal(self, request: Request, state: Json) -> str:
        """Why the options keep a request out, if they do."""
        if request.role is Role.ROBOTS or request.tag == TDMREP:
            return self.ban(request)
        home = urls.site(request.url) if state.get("seeded") or self.is_seed(request) else ""
        return self.bounds.refusal(request.identity, home, is_page=not request.tag)

    def ban(self, rules: Request, /) -> str:
        """Also for a TDM list. Either is followed wherever it has moved to."""
        return self.bounds.ban(rules.via[0] if rules.via else rules.url)

    def unwanted(self, request: Request, head: Head) -> str:
        if request.role is not Role.PAGE or request.tag or not 200 <= head.status < 300:
            return ""
        # HTML is read for its links even where it is not kept.
        is_read = head.mime in HTML or not head.mime or self.bounds.accepts(head.get("content-type"))
        if is_read or (head.mime.endswith(_MAYBE_PDF) and self.bounds.accepts("application/pdf")):
            return ""
        return f"accepted_content does not admit {head.mime}, or it cannot be read"

    def on_retry(self, request: Request, state: Json) -> Outcome:
        """It counts against its lane at once, or one broken folder would get its whole site parked."""
        if request.lane:
            lanes.Yield(state).learn(request.lane, 0)
        return Outcome(state=state)

    def on_redirect(self, hop: Request) -> Outcome:
        if hop.tag == TDMREP:  # many sites send every unknown path to their home page
            is_list = urls.path(hop.url).endswith(".json") and urls.site(hop.url) == urls.site(hop.via[0])
            return Outcome([hop] if is_list else [])
        hop = replace(hop, alias=_alias(hop.url), priority=1)
        # Where a seed has moved to belongs to the crawl.
        home = urls.site(hop.url if self.is_seed(hop) else hop.via[-1])
        if reason := self.bounds.refusal(hop.identity, home, is_page=not hop.tag):
            return Outcome(skipped=[(hop, reason)])
        return Outcome([hop])

    def on_robots(self, origin: str, sitemaps: list[str]) -> Outcome:
        mapped = self.mapped(f"{origin}/", sitemaps)
        return replace(
            mapped,
            requests=[Request(origin + tdmrep.PATH, tag=TDMREP, priority=1), *mapped.requests],
            rank=Rank.BEGUN,
        )

    def mapped(self, base: str, sitemaps: list[str], depth: int = 1) -> Outcome:
        requests, skipped = [], []
        for url in filter(None, (urls.fetchable(text, base) for text in sitemaps[:MAX_LINKS])):
            # One that names a wanted language goes first, like /ca/sitemap.xml.
            words = re.findall("[a-z]+", urls.target(url))
            priority = 0 if any(code in words for code in self._config.langs_of_interest) else -1
            fields = {"role": Role.DOWNLOAD, "tag": SITEMAP, "context": {"depth": depth}}
            request = link(url, lanes.unplaced(lanes.SITEMAP), priority=priority, **fields)
            if reason := self.bounds.refusal(url, urls.site(base), is_page=False):
                skipped.append((request, reason))
            else:
                requests.append(request)
        return Outcome(requests, skipped=skipped)

    def is_seed(self, request: Request) -> bool:
        return (request.via[0] if request.via else request.identity) in self.bounds.seeds
