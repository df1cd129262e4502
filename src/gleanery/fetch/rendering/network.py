"""A tab's only network, which answers its requests from the archive and keeps the others waiting."""

import contextlib
import json
import re
from collections import Counter
from dataclasses import dataclass, field

from gleanery.fetch.chromium.route import CACHEABLE_KINDS, Route
from gleanery.fetch.rendering.result import Lookup
from gleanery.fetch.rendering.windows import OriginWindow
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.cookies import Cookie, Jar
from gleanery.model.errors import BrowserError
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Json, Request, Role

MAX_PARTS = 200  # scripts, style sheets and data requests, of a page's loading and of each step of an action

_CACHED_TYPES = ("script", "stylesheet")
_DATA_TYPES = ("xhr",)  # which includes fetch()
_NEEDED_TYPES = (*_CACHED_TYPES, *_DATA_TYPES)
_VISUAL_TYPES = ("image", "font", "document")  # fetched only if a page's appearance is kept
_FETCHER_HEADERS = ("accept-", "cookie", "content-length", "host", "referer", "sec-", "user-agent")
_FRAMING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_LOADED = "window[Symbol.for('gleanery.loaded')]()"  # see network.js
_RANDOM_BOUNDARY = re.compile(r"----WebKitFormBoundary\w{16}")
_FIXED_BOUNDARY = "----WebKitFormBoundaryGleanery00000000"


@dataclass(slots=True)
class Traffic:
    """What became of the requests of one step of an action, or of the page's loading."""

    parts: int = 0
    answering_sites: set[str] = field(default_factory=set)  # those that gave data
    failed: dict[str, Failure] = field(default_factory=dict)  # the requests for data, by URL
    problem: str = ""  # something after which the page is sure to lack content


class Network:
    """Answers the requests of one tab."""

    def __init__(
        self, used: OriginWindow, request: Request, source: Capture, lookup: Lookup, keeps_appearance: bool
    ) -> None:
        self._window, self._cached, self._request, self._lookup = used.window, used.cached, request, lookup
        self._keeps_appearance = keeps_appearance
        self.url, self.document = request.url, source  # of the page that the tab shows
        self.moved_to: str | None = None  # where the page sent the tab before any action
        self.traffic = Traffic()
        self.data_sites = {urls.site(request.url)}  # the page's own, and those that have given it data
        self.steps = self.requested = self.answered = 0
        self._next_document: Capture | None = source
        self._waiting: list[tuple[Route, Request, Request]] = []  # each with its missing hop
        self._asked = Counter[int]()  # the number of earlier steps that made a request, by its fingerprint
        self._asked_in_step: set[int] = set()
        self._used: set[str] = set()  # the URLs of the parts that it was given, or that failed
        self.parts_from_cache = 0  # the scripts and style sheets that `traffic` has not counted

    @property
    def missing(self) -> list[Request]:
        """The requests that must be fetched before the page can go on."""
        return [hop for _, _, hop in self._waiting]

    def begin_step(self) -> None:
        """Count the requests from now on as those of another step of an action."""
        self.steps += 1
        self.traffic = Traffic()
        self._asked.update(self._asked_in_step)
        self._asked_in_step.clear()

    def note_popup(self) -> None:
        """Note that the page has opened another window, which is never loaded."""
        if self.steps:
            self.traffic.problem = "it opens another window, which is not read"

    async def cookies(self) -> Jar:
        """Return the cookies that the tab has now."""
        return tuple(map(_from_browser, (await self._window.storage("getCookies"))["cookies"]))

    async def set_cookies(self, cookies: Jar) -> None:
        """Give the tab these cookies."""
        for cookie in cookies:
            with contextlib.suppress(BrowserError):  # Chromium refuses some that servers send
                await self._window.storage("setCookies", cookies=[_for_browser(cookie)])

    async def used(self) -> tuple[str, ...]:
        """Return the URLs of all the parts that the page has used, also from the browser's cache."""
        for loaded in await self._window.evaluate_everywhere(_LOADED) if self._cached else ():
            for url in filter(None, map(urls.fetchable, map(str, loaded or ()))):
                if url in self._cached and url not in self._used:
                    self._used.add(url)
                    self.parts_from_cache += self._cached[url] in _NEEDED_TYPES
        return tuple(sorted(self._used))

    async def route(self, route: Route) -> None:
        """Answer a request of the browser, or keep it waiting as if the network were slow."""
        self.requested += 1
        try:
            await self._route(route)
        finally:
            self.answered += 1

    async def answer_waiting(self) -> None:
        """Look again for the responses that were missing."""
        waiting, self._waiting = self._waiting, []
        for route, request, _ in waiting:
            await self._answer(route, request)

    async def abort_waiting(self) -> None:
        """Refuse the requests that wait."""
        waiting, self._waiting = self._waiting, []
        for route, _, _ in waiting:
            if route.is_navigation:
                await _stay(route)
            else:
                route.abort()

    async def _route(self, route: Route) -> None:
        url, kind = urls.fetchable(route.url), route.kind
        if route.is_navigation:
            return await self._navigate(route, url)
        if kind in _NEEDED_TYPES:
            self.traffic.parts += 1
            is_wanted = self.traffic.parts <= MAX_PARTS
            if self.steps and not is_wanted:
                self.traffic.problem = f"the page makes over {MAX_PARTS} requests at once"
        else:
            is_wanted = self._keeps_appearance and kind in _VISUAL_TYPES
        if url is None or not is_wanted:
            return route.abort()
        return await self._answer(route, await self._part(route, url))

    async def _navigate(self, route: Route, url: str | None) -> None:
        """Load a page in the tab. One that no action led to is left to the caller, as a redirect."""
        if document := self._next_document:
            self._next_document = None
            return await _fulfil(route, document)
        if self.steps and url:
            return await self._answer(route, await self._part(route, url))
        if route.method == "GET":
            self.moved_to = url
        else:
            self.traffic.problem = f"the page submits a form to {url} by itself"
        return await _stay(route)

    async def _answer(self, route: Route, request: Request) -> None:
        answer = await self._lookup(request)
        if isinstance(answer, Request):
            return self._waiting.append((route, request, answer))
        if route.is_navigation:
            return await self._show(route, request, answer)
        self._record(request, answer.failure)
        if not answer.head.status or (answer.failure and answer.failure.kind is not Kind.STATUS):
            return route.abort()
        # An archive has one response for each URL. But a failure and a cookie must reach each page afresh.
        is_shared = self._keeps_appearance and route.kind in CACHEABLE_KINDS
        if caches := is_shared and not answer.failure and "set-cookie" not in answer.head.fields:
            self._cached[request.url] = route.kind
        return await _fulfil(route, answer, caches=caches)

    def _record(self, request: Request, failure: Failure | None) -> None:
        url, kind = request.url, request.context["as"]
        site = urls.site(url)
        self._used.add(url)
        if kind in _DATA_TYPES and failure:
            self.traffic.failed[url] = failure
        elif kind in _DATA_TYPES:
            self.traffic.answering_sites.add(site)
            self.data_sites.add(site)
        if kind in _NEEDED_TYPES and failure and failure.transient and site == urls.site(self.url):
            self.traffic.problem = f"the page needs {url}, which failed: {failure.reason}"

    async def _show(self, route: Route, request: Request, answer: Capture) -> None:
        """Load the page that an action has led to, or stay if it is none."""
        if answer.head.status in (204, 205):
            return await _stay(route)
        if answer.failure or "html" not in (answer.head.mime or "html"):
            what = f"failed: {answer.failure.reason}" if answer.failure else f"is {answer.head.mime}"
            self.traffic.problem = f"it leads to {request.url}, which {what}"
            return await _stay(route)
        self.url, self.document = answer.url, answer
        if answer.url == request.url:
            return await _fulfil(route, answer)
        # The redirects have been followed already, so a script only gives the tab their last address.
        self._next_document = answer
        target = json.dumps(answer.url).replace("<", "\\u003c")
        script = f"<script>location.replace({target})</script>"
        return await route.fulfil(200, [("content-type", "text/html")], script.encode())

    async def _part(self, sent: Route, url: str) -> Request:
        """Return the request that stands for one of the browser's."""
        headers = {k: v for k, v in sent.headers.items() if not k.startswith(_FETCHER_HEADERS)}
        body = sent.body
        # Chromium draws a new boundary for each form, by which the request could never be found again.
        boundary = _RANDOM_BOUNDARY.search(headers.get("content-type", ""))
        if boundary and _FIXED_BOUNDARY.encode() not in body:
            headers["content-type"] = headers["content-type"].replace(boundary[0], _FIXED_BOUNDARY)
            body = body.replace(boundary[0].encode(), _FIXED_BOUNDARY.encode())
        is_cached = sent.kind in _CACHED_TYPES
        part = self._request.child(
            url,
            method=sent.method,
            body=body,
            headers=tuple(headers.items()),
            cookies=await self.cookies(),
            role=Role.PART,
            context={"as": sent.kind},
            priority=self._request.priority + 1,
            # Pages share their scripts and style sheets, so the archive serves as the browser's cache.
            reuse=self._request.reuse or (is_cached and not self._keeps_appearance),
        )
        part.referrer = self.url
        self._asked_in_step.add(part.fingerprint)
        if self.steps and not is_cached:
            # A site that counts the pages itself answers the same request differently in each step.
            part.context["asked"] = asked = self._asked[part.fingerprint]
            part.tag = f"{asked} {self._request.url}"
        return part


async def _stay(route: Route) -> None:
    await route.fulfil(204)  # a 204 leaves the page where it is


async def _fulfil(route: Route, capture: Capture, *, caches: bool = False) -> None:
    fields = [
        (name, value)
        for name, values in capture.head.fields.items()
        if name not in _FRAMING_HEADERS and name != "location" and " " not in name
        for value in (values if name == "set-cookie" else [", ".join(values)])
    ]
    await route.fulfil(capture.head.status, fields, capture.content, caches=caches)


def _for_browser(cookie: Cookie) -> Json:
    domain = f".{cookie.domain}" if cookie.subdomains else cookie.domain
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": domain,
        "path": cookie.path,
        "secure": cookie.secure,
    }


def _from_browser(cookie: Json) -> Cookie:
    name, value = (text.encode().decode("latin-1") for text in (cookie["name"], cookie["value"]))
    domain = cookie["domain"]
    return Cookie(name, value, domain.removeprefix("."), cookie["path"], domain[0] == ".", cookie["secure"])
