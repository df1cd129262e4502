"""Run a page's scripts in Chromium, with the archive as its only network.

The browser fetches nothing. Requests that the archive cannot answer are returned to the caller, which
fetches them like any others and then renders the page again. So they obey robots.txt, the delays and the
limits, and are archived. The clock and the random numbers are the same each time, so that a page asks for
the same URLs.
"""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gleanery.model import urls
from gleanery.model.capture import SCREENSHOT, Body, Capture, Head
from gleanery.model.cookies import Cookie, Jar
from gleanery.model.errors import MissingExtraError
from gleanery.model.extras import require
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request, Role
from gleanery.model.settings import Settings
from gleanery.model.units import duration, size

if TYPE_CHECKING:
    from playwright import async_api as playwright

MAX_PARTS = 200  # scripts, style sheets and data requests of one page
MAX_HEIGHT = 10_000  # of a screenshot, in pixels
SCRIPT_SECONDS = 5  # of the page's own clock, which runs as fast as its scripts do

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MAC_PROGRAMS = [f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome")]
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_CACHED_TYPES = ("script", "stylesheet")
_NEEDED_TYPES = (*_CACHED_TYPES, "xhr", "fetch")
_VISUAL_TYPES = ("image", "font", "document")  # fetched only if a page's appearance is kept
_FETCHER_HEADERS = ("accept-", "cookie", "content-length", "host", "referer", "sec-", "user-agent")
_FRAMING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_IDLE_SECONDS = 0.1  # without a request, after which a page counts as idle
_WINDOW: Any = {"width": 1280, "height": 720}
_SAME_RANDOM_NUMBERS = """{
  let state = 1;
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0);
  Math.random = () => next() / 2 ** 32;
  crypto.getRandomValues = (array) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(bytes.map(() => next() >>> 24));
    return array;
  };
  const digit = () => (next() >>> 28).toString(16);
  crypto.randomUUID = () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, digit);
}"""

_FREEZE = Path(__file__).with_name("freeze.js")

# Returns a request's last capture, or else the request that must be made to get one.
Lookup = Callable[[Request], Awaitable[Capture | Request]]


def find_chromium() -> str:
    """Return the path of the system's Chromium. Raise MissingExtraError if it or Playwright is missing."""
    require("playwright", "browser", "rendering")
    named = os.environ.get("GLEANERY_BROWSER")
    for name in [named] if named else [*_PROGRAMS, *_MAC_PROGRAMS]:
        if path := shutil.which(name):
            return path
    raise MissingExtraError(
        "rendering needs Chromium or Chrome. Install one, or set GLEANERY_BROWSER to its path."
    )


@dataclass(slots=True)
class Rendering:
    """The result of one attempt to render a page.

    It has the rendered page or its failure, or the requests that must be fetched before another attempt, or
    the URL that the page navigated to.
    """

    capture: Capture | None = None
    missing: list[Request] = field(default_factory=list)
    moved_to: str | None = None
    cookies: Jar = ()


class Browser:
    """A headless Chromium, which is started when the first page is rendered."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._driver: playwright.Playwright | None = None
        self._chromium: playwright.Browser | None = None

    async def close(self) -> None:
        """Stop Chromium, if it was started."""
        if self._driver:
            await self._driver.stop()

    async def render(self, request: Request, source: Capture, lookup: Lookup) -> Rendering:
        """Run the scripts of the page in `source`, and answer their requests through `lookup`.

        A failure or a timeout of the browser is returned in the result's capture.
        """
        try:
            program = find_chromium()
        except MissingExtraError as error:
            return _failed(request, str(error).removesuffix("."))
        from playwright.async_api import Error, async_playwright

        try:
            self._driver = self._driver or await async_playwright().start()
            if not self._chromium or not self._chromium.is_connected():
                self._chromium = await self._driver.chromium.launch(
                    executable_path=program,
                    args=_FLAGS,
                    chromium_sandbox=os.geteuid() != 0,  # Chromium has no sandbox for root
                    handle_sigint=False,
                )
            context = await self._chromium.new_context(
                user_agent=self._settings.user_agent, service_workers="block", accept_downloads=False
            )
            try:
                async with asyncio.timeout(self._settings.handler_timeout):
                    return await _Tab(request, source, lookup, self._settings).run(context)
            finally:
                await context.close()
        except TimeoutError:
            return _failed(
                request, f"the page's scripts ran for over {duration(self._settings.handler_timeout)}"
            )
        except Error as error:
            return _failed(request, f"the browser failed: {error.message.splitlines()[0]}")


class _Tab:
    """One attempt to render one page."""

    def __init__(self, request: Request, source: Capture, lookup: Lookup, settings: Settings) -> None:
        self._request = request
        self._source = source
        self._lookup = lookup
        self._limit = settings.max_page
        self._keeps_appearance = settings.whole_pages
        self._result = Rendering()
        self._requested = self._answered = self._needed = 0
        self._opened = False
        self._pending: list[playwright.Route] = []
        self._failure: Failure | None = None

    async def run(self, context: "playwright.BrowserContext") -> Rendering:
        """Load the page, run its clock for `SCRIPT_SECONDS`, and return the result."""
        from playwright.async_api import Error

        for cookie in self._request.cookies:
            with contextlib.suppress(Error):  # Chromium refuses some that servers send
                await context.add_cookies([_for_browser(cookie)])
        await context.add_init_script(_SAME_RANDOM_NUMBERS)
        await context.clock.install(time=self._source.time - 60)
        await context.clock.pause_at(self._source.time)
        await context.route("**/*", self._route)
        self._page = await context.new_page()
        await self._page.goto(self._request.url, wait_until="commit")
        for second in range(SCRIPT_SECONDS):
            if not await self._wait_until_idle():
                break
            # For a moment the whole page is in view, so that lazy pictures load.
            if self._keeps_appearance and second in (2, 3):
                await self._page.set_viewport_size(
                    _WINDOW | {"height": MAX_HEIGHT} if second == 2 else _WINDOW
                )
                await asyncio.sleep(_IDLE_SECONDS)
            await context.clock.run_for(1000)
        is_complete = await self._wait_until_idle()
        self._result.cookies = tuple(map(_from_browser, await context.cookies()))
        if is_complete:
            self._result.capture = await self._capture()
        await self._page.close()
        for route in self._pending:  # Playwright keeps a task for each until it is answered
            with contextlib.suppress(Error):
                await route.abort()
        return self._result

    async def _wait_until_idle(self) -> bool:
        """Wait until the page stops making requests. Return False if it navigated or lacks a response."""
        while True:
            requested = self._requested
            await asyncio.sleep(_IDLE_SECONDS)
            if self._result.moved_to:
                return False
            loading = await self._page.evaluate("document.readyState") != "complete"
            if requested == self._requested == self._answered and (self._result.missing or not loading):
                return not self._result.missing

    async def _capture(self) -> Capture:
        url = self._request.url
        failure = self._failure
        screenshot = None
        if self._keeps_appearance:
            picture = await self._page.screenshot(
                full_page=True, clip=_WINDOW | {"x": 0, "y": 0, "height": MAX_HEIGHT}, animations="disabled"
            )
            screenshot = Capture(SCREENSHOT + url, Head.of_type("image/png"), Body([picture]))
        text = await (
            self._page.evaluate(_FREEZE.read_text()) if self._keeps_appearance else self._page.content()
        )
        if len(html := str(text).encode(errors="replace")) > self._limit:
            html = b""
            failure = Failure(Kind.TOO_LARGE, f"the rendered page is over the limit of {size(self._limit)}")
        head = Head.of_type("text/html; charset=utf-8")
        return Capture(url, head, Body([html]), failure, rendered_from=self._source.id, screenshot=screenshot)

    async def _route(self, route: "playwright.Route") -> None:
        from playwright.async_api import Error

        self._requested += 1
        with contextlib.suppress(Error):  # the page may be gone by now
            try:
                await self._answer(route)
            finally:
                self._answered += 1

    async def _answer(self, route: "playwright.Route") -> None:
        browser_request = route.request
        url = urls.fetchable(browser_request.url)
        if browser_request.is_navigation_request() and browser_request.frame == self._page.main_frame:
            if not self._opened:
                self._opened = True
                return await _fulfil(route, self._source)
            if browser_request.method == "GET" and not self._result.missing:
                self._result.moved_to = url
            elif browser_request.method != "GET":
                self._failure = Failure(Kind.BROWSER, f"the page submits a form to {url} by itself")
            return await route.fulfill(status=204)  # a 204 leaves the page where it is
        is_needed = browser_request.resource_type in _NEEDED_TYPES
        if is_needed:
            self._needed += 1
        is_wanted = (
            self._needed <= MAX_PARTS
            if is_needed
            else self._keeps_appearance and browser_request.resource_type in _VISUAL_TYPES
        )
        if url is None or not is_wanted:
            return await route.abort()
        answer = await self._lookup(await self._subrequest(browser_request, url))
        if isinstance(answer, Request):
            self._pending.append(route)  # left unanswered, as if the network were slow
            return self._result.missing.append(answer)
        if (
            is_needed
            and answer.failure
            and answer.failure.transient
            and urls.site(url) == urls.site(self._request.url)
        ):
            self._failure = Failure(
                Kind.BROWSER, f"the page needs {url}, which failed: {answer.failure.reason}"
            )
        if not answer.head.status or (answer.failure and answer.failure.kind is not Kind.STATUS):
            return await route.abort()
        return await _fulfil(route, answer)

    async def _subrequest(self, browser_request: "playwright.Request", url: str) -> Request:
        return self._request.child(
            url,
            method=browser_request.method,
            body=browser_request.post_data_buffer or b"",
            headers=tuple(
                (k, v)
                for k, v in browser_request.headers.items()
                if not k.lower().startswith(_FETCHER_HEADERS)
            ),
            cookies=tuple(map(_from_browser, await self._page.context.cookies())),
            role=Role.PART,
            context={"as": browser_request.resource_type},
            priority=self._request.priority + 1,
            # Pages share their scripts and style sheets, so the archive serves as the browser's cache.
            reuse=self._request.reuse
            or (browser_request.resource_type in _CACHED_TYPES and not self._keeps_appearance),
        )


async def _fulfil(route: "playwright.Route", capture: Capture) -> None:
    headers = {
        name: ("\n" if name == "set-cookie" else ", ").join(values)
        for name, values in capture.head.fields.items()
        if name not in _FRAMING_HEADERS and name != "location" and " " not in name
    }
    await route.fulfill(status=capture.head.status, headers=headers, body=capture.content)


def _failed(request: Request, reason: str) -> Rendering:
    return Rendering(Capture(request.url, failure=Failure(Kind.BROWSER, reason)))


def _for_browser(cookie: Cookie) -> Any:
    domain = f".{cookie.domain}" if cookie.subdomains else cookie.domain
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": domain,
        "path": cookie.path,
        "secure": cookie.secure,
    }


def _from_browser(cookie: "playwright.Cookie") -> Cookie:
    name, value = (text.encode().decode("latin-1") for text in (cookie["name"], cookie["value"]))
    domain = cookie["domain"]
    return Cookie(name, value, domain.removeprefix("."), cookie["path"], domain[0] == ".", cookie["secure"])
