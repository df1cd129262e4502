"""The filter that sorts a capture's links into new requests and skipped ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gleanery.jobs.crawl import frontier_policy, lanes
from gleanery.jobs.crawl.crawl_scope import CrawlScope, repeated_folder
from gleanery.jobs.crawl.link_language import LinkLanguage
from gleanery.model import urls
from gleanery.model.request import Json, Request
from gleanery.page.navigation.links import Anchor

MAX_SEEN = 100_000  # links in each of the two sets that a worker keeps, to spare the store
MAX_UNSHUFFLED = 20  # Up to so many new links keep their page's order.


@dataclass(slots=True)
class LinkSource:
    """The page or sitemap on which links were found."""

    site: str
    base: str
    state: Json  # of the site
    site_yield: lanes.SiteYield
    encoding: str = "utf-8"
    hint: str = lanes.NO_HINT  # for the links that have no language hint themselves
    context: Json = field(default_factory=dict)


@dataclass(slots=True)
class FilteredLinks:
    """What became of the links of one page or sitemap."""

    requests: list[Request] = field(default_factory=list)
    skipped: list[tuple[Request, str]] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)  # the hrefs that are not valid URLs
    repeated_folders: set[str] = field(default_factory=set)  # the folders that trap links on this site repeat


class LinkFilter:
    """Drops the links that its worker has seen lately, and checks the others against the crawl scope.

    Its memory is lost with the worker, as is all that the worker has not committed, so no link goes
    missing.
    """

    def __init__(self, crawl_scope: CrawlScope, link_language: LinkLanguage) -> None:
        self._crawl_scope, self._link_language = crawl_scope, link_language
        self._seen: set[int] = set()
        self._seen_before: set[int] = set()

    def filter(self, links: Iterable[tuple[str, Anchor | None]], source: LinkSource) -> FilteredLinks:
        """Return the requests for the new links. Each link is an href, with its anchor if it has one."""
        result, base = FilteredLinks(), source.base
        # Most links stand on many pages, and are known by how they are written, before any parsing.
        origin = base[: base.find("/", 8)]
        depends_on = {"/": origin, "?": base}
        folder = base.partition("?")[0].rpartition("/")[0]
        for href, anchor in links:
            is_absolute = href.startswith(("https://", "http://"))
            start = origin if is_absolute else depends_on.get(href[:1], folder)
            if self._check_seen(
                (start, href, source.hint, anchor and self._link_language.translation(anchor))
            ):
                continue
            if (url := urls.fetchable(href, base, source.encoding)) is not None:
                self._add_link(url, href, anchor, source, result)
            elif (resolved := urls.resolve(href, base)) is None or resolved.startswith(("http:", "https:")):
                result.broken.append(href[:100])
        if len(result.requests) > MAX_UNSHUFFLED:
            # A lane is served in order. This order samples every part of a long list from the start.
            order = sorted(
                range(len(result.requests)), key=lambda index: index * frontier_policy.GOLDEN_RATIO % 1
            )
            result.requests = [result.requests[index] for index in order]
        if len(self._seen) > MAX_SEEN:
            self._seen_before, self._seen = self._seen, set()
        return result

    def _add_link(
        self, url: str, href: str, anchor: Anchor | None, source: LinkSource, result: FilteredLinks
    ) -> None:
        plain = urls.plain(url)
        is_new = not self._check_seen((source.site, plain))
        if reason := self._crawl_scope.refusal(plain, source.site, href):
            if is_new:
                result.skipped.append((frontier_policy.link(url, lanes.lane_of_hint(lanes.NO_HINT)), reason))
                if (folder := repeated_folder(plain)) is not None and urls.site(url) == source.site:
                    result.repeated_folders.add(folder)
            return
        is_same_site = urls.site(url) == source.site
        endings, state = self._crawl_scope.endings, source.state if is_same_site else {}
        if endings.is_in_doubt(plain, state):
            if is_new and (reason := endings.refusal(plain, state)):
                result.skipped.append((frontier_policy.link(url, lanes.IN_DOUBT), reason))
            elif is_new:
                result.requests.append(frontier_policy.link(url, lanes.IN_DOUBT, context=source.context))
            return
        hint = self._link_language.of_link(plain, anchor, source.hint)
        # A sitemap may have listed a URL long before a link tells its language.
        is_better = is_same_site and lanes.priority(hint) >= 0 and not self._check_seen((plain, lanes.BEST))
        if is_new or is_better:
            lane = source.site_yield.lane_of_link(plain, hint) if is_same_site else lanes.lane_of_hint(hint)
            result.requests.append(frontier_policy.link(url, lane, context=source.context))

    def _check_seen(self, link: object) -> bool:
        """Return whether a link was seen, and mark it seen."""
        if (key := hash(link)) in self._seen:
            return True
        self._seen.add(key)
        return key in self._seen_before
