"""The choice of one response for each listed URL, and the request by which a worker reads it."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gleanery.engine import frontier
from gleanery.engine.record_places import PLACES, Place, PlaceReader
from gleanery.jobs.crawl import frontier_policy, losses
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import CrawlScope
from gleanery.jobs.crawl.from_warc.handler import GAP, LISTED_AS_RESERVED
from gleanery.jobs.crawl.from_warc.lister import FAILED, GONE, TRUNCATED
from gleanery.model import urls
from gleanery.model.capture import REDIRECTS, Head, mime_of
from gleanery.model.errors import ContentError, WorkspaceError
from gleanery.model.progress import log
from gleanery.model.request import MAX_REDIRECTS, Request
from gleanery.page import tdmrep
from gleanery.page.responses import HTML
from gleanery.store import requests
from gleanery.store.database import batched
from gleanery.store.listing import Entry, Listing
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

# The ranks of one URL's responses, of which the highest is used.
_ERROR, _NOT_WHOLE, _REDIRECT, _PERHAPS_WHOLE, _WHOLE = range(5)


class _Choice(NamedTuple):
    rank: int
    entry: Entry
    original: Entry | None = None  # for a revisit, the response that holds its body

    @property
    def places(self) -> list[Place]:
        return [Place(*entry.place) for entry in (self.entry, self.original) if entry]


class _Refusal(NamedTuple):
    counter: str
    reason: str

    @property
    def note(self) -> str:
        """What `gleanery why` says of the URL."""
        kind, _, cause = self.counter.partition(":")
        return losses.note(kind, cause, self.reason) if kind == losses.LOST else self.reason


class Seeder:
    """Fills a run's frontier from a listing. `counters` then has what was lost or passed over, by cause."""

    def __init__(self, listing: Listing, places: PlaceReader, config: Config) -> None:
        self._listing, self._places, self._max_size = listing, places, config.settings().max_page
        self._policy = frontier_policy.CrawlPolicy(config)
        self._has_tlds = bool(config.accepted_tlds)
        seeds = config.seed_urls if self._has_tlds else []  # Without accepted_tlds, every site counts.
        moved = [hop.entry.url for seed in seeds for hop in self._follow(seed)]
        self._crawl_scope = CrawlScope(replace(config, seed_urls=[*config.seed_urls, *moved]))
        self._is_page = functools.lru_cache(maxsize=1000)(self._is_type_of_page)
        self._tdm_rules = functools.lru_cache(maxsize=10_000)(self._read_tdm_rules)
        self._tdm_requests: list[Request] = []
        self.counters = Counter[str]()

    def seed(self, workspace: Workspace, run: Run) -> Iterator[None]:
        """Store a request for each URL, and yield after each batch. It may be repeated after a crash."""
        for keys in batched(self._listing.keys(), 2000):
            wanted, refused = [], []
            for key in keys:
                if (choice := self._choose(key, counts=True)) is None:
                    self.counters["passed:not asked for with GET"] += 1
                elif refusal := self._refusal(choice):
                    self.counters[refusal.counter] += 1
                    refused.append((Request(key), refusal.note))
                else:
                    wanted.append(self._request(choice))
            with workspace.store.write() as db:
                frontier.seed(db, run, [*self._tdm_requests, *wanted])
                frontier.record(db, run, requests.State.SKIPPED, refused)
            self._tdm_requests.clear()
            yield

    def _choose(self, key: str, *, counts: bool = False) -> _Choice | None:
        """Return a URL's newest whole success, or else its newest response of the best rank.

        A response counts for nothing once a refresh has found its page gone.
        """
        best, captures, is_outdated = None, 0, False
        for entry in self._listing.responses(key):
            captures += entry.flaw != GONE
            if entry.flaw == GONE:
                best, is_outdated = best or _Choice(_ERROR, entry), True
            elif not is_outdated and (best is None or best.rank < _WHOLE):
                choice = self._rank(entry)
                best = choice if best is None or choice.rank > best.rank else best
        if counts and captures > 1:
            self.counters["passed:another capture of the same URL"] += captures - 1
        return best

    def _rank(self, entry: Entry) -> _Choice:
        if entry.status in REDIRECTS:
            return _Choice(_REDIRECT, entry)
        is_success = 200 <= entry.status < 300 and entry.status != 204
        if entry.refers_to and (is_success or entry.status in (0, 304)):
            original = self._listing.original(entry)
            return _Choice(_WHOLE if original else _NOT_WHOLE, entry, original)
        if not is_success:
            return _Choice(_ERROR, entry)
        return _Choice({TRUNCATED: _NOT_WHOLE, FAILED: _PERHAPS_WHOLE}.get(entry.flaw, _WHOLE), entry)

    def _refusal(self, choice: _Choice) -> _Refusal | None:
        """Return why a URL's response is not read, if it is not."""
        entry, body = choice.entry, choice.original or choice.entry
        content_type = entry.content_type or body.content_type
        if urls.path(entry.url) in ("/robots.txt", tdmrep.PATH):
            return _Refusal("passed:not a page", "it is not a page")
        allowed_site = "" if self._has_tlds else urls.site(entry.url)
        if reason := self._crawl_scope.refusal(entry.key, allowed_site):
            return _Refusal("passed:left out by the filters on URLs", reason)
        if entry.flaw == GONE:
            return _Refusal("passed:gone at a refresh", "a refresh has found it gone since it was archived")
        if choice.rank == _ERROR and not entry.status:
            return _Refusal("lost:no HTTP response", "its record holds no HTTP response")
        if choice.rank == _ERROR:
            return _Refusal("passed:an error or no content", f"it was archived with HTTP {entry.status}")
        if choice.rank != _REDIRECT and not self._is_page(content_type):
            reason = f"accepted_content does not admit {mime_of(content_type)}, or it cannot be read"
            return _Refusal("passed:not in accepted_content", reason)
        if choice.rank == _NOT_WHOLE and entry.refers_to:
            return _Refusal(
                "lost:revisit without its original", "it is a revisit of a record that is missing"
            )
        if choice.rank == _NOT_WHOLE:
            return _Refusal("lost:truncated in the archive", "the archive holds only a part of it")
        if max(entry.size, body.size) > self._max_size:
            return _Refusal("lost:over max_page_size", "it is larger than max_page_size")
        return None

    def _is_type_of_page(self, content_type: str) -> bool:
        # A workspace's store has the media type alone, and accepted_content may ask for a charset.
        types = [content_type] if ";" in content_type else [content_type, f"{content_type}; charset=utf-8"]
        if mime_of(content_type) in HTML:  # No links are wanted from it.
            return any(map(self._crawl_scope.accepts, types))
        return not all(self._policy.refuse_body(Request(""), Head.of_type(name)) for name in types)

    def _request(self, choice: _Choice) -> Request:
        request = _to_read(choice)
        if (rules := self._tdm_rules(urls.origin(request.url))) and tdmrep.is_reserved(rules, request.url):
            request.context[LISTED_AS_RESERVED] = True
        return request

    def _read_tdm_rules(self, origin: str) -> list[tuple[str, bool]]:
        """Return the rules of an origin's archived TDM list, wherever its redirects lead."""
        hops = list(self._follow(origin + tdmrep.PATH))
        if not hops or (last := hops[-1]).rank in (_ERROR, _REDIRECT):
            return []
        try:
            if last.rank == _NOT_WHOLE or (last.original or last.entry).size > self._max_size:
                raise ContentError("it is not whole, or is too large.")
            capture = self._places.read(last.entry.url, *last.places)
            if capture.truncated:
                raise ContentError("it is not whole.")
            rules = tdmrep.read(b"".join(capture.decoded(self._max_size)))
        except (ContentError, WorkspaceError) as error:
            if mime_of(last.entry.content_type) not in HTML:  # Many sites answer any path with a page.
                log.warning("%s cannot be read, so it reserves nothing: %s", last.entry.url, error)
                self.counters[f"{GAP}:TDM list"] += 1
            return []
        if rules:  # They are copied with the pages, so that they still count when this workspace is read.
            self._tdm_requests += (
                replace(_to_read(hop), tag=frontier_policy.TDMREP, priority=1) for hop in hops
            )
        return rules

    def _follow(self, url: str) -> Iterator[_Choice]:
        """Yield the response for a URL, and each one that its archived redirects lead to."""
        for _ in range(MAX_REDIRECTS):
            if (choice := self._choose(urls.plain(url))) is None:
                return
            yield choice
            if choice.rank != _REDIRECT or choice.entry.size > self._max_size:
                return
            try:
                location = self._places.read(choice.entry.url, *choice.places).head.location
            except WorkspaceError:
                return
            if not location or not (target := urls.fetchable(location, choice.entry.url)):
                return
            url = target


def _to_read(choice: _Choice) -> Request:
    """Return the request by which a worker reads a response."""
    url, key = choice.entry.url, choice.entry.key
    return Request(url, alias=key if key != url else "", reuse=True, context={PLACES: choice.places})
