"""A capture's links, sorted into new requests and those that are skipped."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gleanery.jobs.crawl import frontier_policy, lanes
from gleanery.jobs.crawl.crawl_scope import CrawlScope, repeated_folder
from gleanery.jobs.crawl.link_language import LinkLanguage
from gleanery.model import urls
from gleanery.model.request import Json, Request
from gleanery.page.links import Anchor

SEEN = 100_000  # links that a worker remembers, twice over, to spare the store
IN_ORDER = 20


@dataclass(slots=True)
class LinkSource:
    """Where links stand."""

    site: str
    base: str
    learned: lanes.Yield
    encoding: str = "utf-8"
    hint: str = lanes.NO_HINT  # for a link that says nothing itself
    context: Json = field(default_factory=dict)


@dataclass(slots=True)
class FilteredLinks:
    requests: list[Request] = field(default_factory=list)
    skipped: list[tuple[Request, str]] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)  # what is no URL at all
    repeated_folders: set[str] = field(default_factory=set)  # by which the site's own links are traps


class LinkFilter:
    """What it remembers dies with its worker, as does all that the worker has not committed."""

    def __init__(self, bounds: CrawlScope, hints: LinkLanguage) -> None:
        self._bounds, self._hints = bounds, hints
        self._seen: set[int] = set()
        self._seen_before: set[int] = set()

    def gather(self, links: Iterable[tuple[str, Anchor | None]], source: LinkSource) -> FilteredLinks:
        found, base = FilteredLinks(), source.base
        # Most links stand on many pages, and are known by how they are written, before any parsing.
        depends_on = {"/": (origin := base[: base.find("/", 8)]), "?": base}
        folder = base.partition("?")[0].rpartition("/")[0]
        for written, anchor in links:
            is_whole = written.startswith(("https://", "http://"))
            start = origin if is_whole else depends_on.get(written[:1], folder)
            if self._is_known((start, written, source.hint, anchor and self._hints.translation(anchor))):
                continue
            if (url := urls.fetchable(written, base, source.encoding)) is not None:
                self._sort(url, written, anchor, source, found)
            elif (whole := urls.resolve(written, base)) is None or whole.startswith(("http:", "https:")):
                found.broken.append(written[:100])
        if len(found.requests) > IN_ORDER:
            # A lane is served in order. This order samples every part of a long list from the start.
            places = sorted(range(len(found.requests)), key=lambda place: place * frontier_policy.GOLDEN % 1)
            found.requests = [found.requests[place] for place in places]
        if len(self._seen) > SEEN:
            self._seen_before, self._seen = self._seen, set()
        return found

    def _sort(
        self, url: str, written: str, anchor: Anchor | None, source: LinkSource, found: FilteredLinks
    ) -> None:
        is_new = not self._is_known((source.site, plain := urls.plain(url)))
        if reason := self._bounds.refusal(plain, source.site, written):
            if is_new:
                found.skipped.append((frontier_policy.link(url, lanes.unplaced(lanes.NO_HINT)), reason))
                if (folder := repeated_folder(plain)) is not None and urls.site(url) == source.site:
                    found.repeated_folders.add(folder)
            return
        hint, is_own = self._hints.of_link(plain, anchor, source.hint), urls.site(url) == source.site
        # A sitemap may have listed it long before a link tells its language.
        is_better = is_own and lanes.priority(hint) >= 0 and not self._is_known((plain, lanes.BEST))
        if is_new or is_better:
            lane = source.learned.place(plain, hint) if is_own else lanes.unplaced(hint)
            found.requests.append(frontier_policy.link(url, lane, context=source.context))

    def _is_known(self, link: object) -> bool:
        """And from now on it is."""
        if (mark := hash(link)) in self._seen:
            return True
        self._seen.add(mark)
        return mark in self._seen_before
