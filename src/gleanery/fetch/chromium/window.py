"""A browser's window, with cookies, storage, a cache and processes that no other window shares."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Self

from gleanery.fetch.chromium.frame import Frame, Target
from gleanery.fetch.chromium.process import Chromium
from gleanery.fetch.chromium.route import Route
from gleanery.model import urls
from gleanery.model.errors import BrowserError
from gleanery.model.request import Json

WIDTH, HEIGHT = 1280, 720  # as a page sees it

Router = Callable[[Route], Coroutine[Any, Any, None]]

_DRAWN_SIZE = {
    "width": 500,
    "height": 250,
}  # Chromium draws only so much of each frame, unless it is captured
_MEDIA = {"prefers-color-scheme": "light", "prefers-reduced-motion": "no-preference", "forced-colors": "none"}
_POLL_SECONDS = 0.1


class Window:
    """One tab in a browser context of its own. `open` makes one, and its methods raise BrowserError."""

    def __init__(self, chromium: Chromium, context: str, target: Target) -> None:
        self.chromium, self._context, self._target = chromium, context, target
        self.session = target.session
        self.router: Router = _refuse  # answers each request, at once or later
        self.on_popup: Callable[[], object] = lambda: None
        self.origins: set[str] = set()  # of the documents that it has asked for, with "" for a popup
        self._targets = [target]
        self._frames: dict[str, Frame] = {}  # by id, without the outermost
        self._documents: dict[str, Route] = {}  # the last that each frame has asked for
        self._scripts = {"size": f"outerWidth = {WIDTH}; outerHeight = {HEIGHT};"}  # and not _DRAWN_SIZE
        self._script_ids: dict[tuple[str, str], str] = {}  # by the target's frame and the script's name
        self._tasks: set[asyncio.Task[None]] = set()
        self._loaded = asyncio.Event()
        self._router_error: BaseException | None = None

    @classmethod
    async def open(cls, chromium: Chromium) -> Self:
        """Return a new, empty window."""
        browser = chromium.session
        context = await browser.send("Target.createBrowserContext")
        chromium.has_answered = True
        browser.post("Browser.setDownloadBehavior", behavior="deny", **context)
        page = await browser.send(
            "Target.createTarget", url="about:blank", newWindow=True, **_DRAWN_SIZE, **context
        )
        session = browser.attached(
            (await browser.send("Target.attachToTarget", flatten=True, **page))["sessionId"]
        )
        window = cls(chromium, context["browserContextId"], Target(session, page["targetId"]))
        sizes = {"width": WIDTH, "height": HEIGHT, "screenWidth": WIDTH, "screenHeight": HEIGHT}
        await session.send(
            "Emulation.setDeviceMetricsOverride",
            **sizes,
            deviceScaleFactor=1,
            mobile=False,
        )
        session.listeners["Page.loadEventFired"] = lambda _: window._loaded.set()
        await window._set_up(window._target)
        return window

    def close(self) -> None:
        """Drop the window with all that its pages have stored, and end its processes."""
        self.stop_routing()
        self.chromium.session.post("Target.disposeBrowserContext", browserContextId=self._context)

    def stop_routing(self) -> None:
        """Refuse all requests from now on, and drop the work on those that are being answered."""
        self.router, self.on_popup = _refuse, lambda: None
        for task in self._tasks:
            task.cancel()

    async def go_to(self, url: str) -> None:
        """Ask for a page, and return once its document has begun."""
        self._loaded.clear()
        answer = await self.session.send("Page.navigate", url=url)
        if error := answer.get("errorText"):
            raise BrowserError(f"{error} at {url}")
        if "loaderId" not in answer:  # only the fragment is another
            self._loaded.set()

    async def load(self, url: str) -> None:
        """Ask for a page, and return once it has loaded."""
        await self.go_to(url)
        await self._wait_for_load()

    async def replace_markup(self, html: str) -> None:
        """Parse other markup in place of the page's, at the same address, and return once it has loaded."""
        self._loaded.clear()
        await self.session.send("Page.setDocumentContent", frameId=self._target.frame, html=html)
        await self._wait_for_load()

    async def set_script(self, name: str, source: str) -> None:
        """Run a script in each new document before its own, in place of the last one of this name."""
        if self._scripts.get(name) != source:
            self._scripts.pop(name, None)
            self._scripts[name] = source
            await self._add_script(self._target, name)
            for target in self._targets[1:]:
                self._start(self._add_script(target, name))

    async def evaluate(self, script: str, argument: Any = None) -> Any:
        """Do as `Frame.evaluate` does, in the outermost frame. An error of the router is raised here."""
        if self._router_error:
            raise self._router_error
        return await Frame(self._target, self._target.frame).evaluate(script, argument)

    def inner_frames(self) -> list[Frame]:
        """Return the frames within the page, but none that waits for another document."""
        frames = self._frames.values()
        return [frame for frame in frames if not frame.target.session.ended and not self._is_leaving(frame)]

    async def evaluate_everywhere(self, script: str, argument: Any = None) -> list[Any]:
        """Return a script's value in the page and in each frame, less those that fail or leave meanwhile."""
        frames = [Frame(self._target, self._target.frame), *self.inner_frames()]
        calls = {asyncio.create_task(frame.evaluate(script, argument)): frame for frame in frames}
        try:
            # A frame answers nothing until its next document has come, which may take another round.
            while waiting := [
                call for call in calls if not call.done() and not self._is_leaving(calls[call])
            ]:
                await asyncio.wait(waiting, timeout=_POLL_SECONDS)
        finally:
            answered = [call for call in calls if not call.cancel() and not call.exception()]
        return [call.result() for call in answered]

    async def storage(self, command: str, **params: Any) -> Json:
        """Send one of the protocol's commands for cookies, which must name their context."""
        return await self.chromium.session.send(
            f"Storage.{command}", browserContextId=self._context, **params
        )

    async def _wait_for_load(self) -> None:
        while not self._loaded.is_set():
            if self.session.ended:
                raise BrowserError(self.session.ended)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._loaded.wait(), _POLL_SECONDS)

    def _is_leaving(self, frame: Frame) -> bool:
        return frame.id in self._documents and not self._documents[frame.id].is_answered

    async def _set_up(self, target: Target) -> None:
        session = target.session
        session.listeners |= {
            "Fetch.requestPaused": functools.partial(self._route, target),
            "Target.attachedToTarget": functools.partial(self._attach, target),
            "Runtime.executionContextCreated": functools.partial(self._note_frame, target),
            "Runtime.executionContextDestroyed": lambda gone: self._drop_frames(
                target, gone["executionContextId"]
            ),
            "Runtime.executionContextsCleared": lambda _: self._drop_frames(target),
            "Page.windowOpen": self._note_popup,
            "Page.javascriptDialogOpening": lambda dialog: session.post(
                "Page.handleJavaScriptDialog", accept=dialog["type"] == "beforeunload"
            ),
        }
        for domain in ("Page", "Runtime", "Fetch"):
            session.post(f"{domain}.enable")
        session.post("Emulation.setFocusEmulationEnabled", enabled=True)
        session.post(
            "Emulation.setEmulatedMedia", features=[{"name": n, "value": v} for n, v in _MEDIA.items()]
        )
        # A frame that waits to be started answers nothing, so the commands are sent without waiting for each.
        await asyncio.gather(
            session.send("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True),
            *(self._add_script(target, name) for name in self._scripts),
            session.send("Runtime.runIfWaitingForDebugger"),
        )

    async def _add_script(self, target: Target, name: str) -> None:
        if earlier := self._script_ids.pop((target.frame, name), None):
            target.session.post("Page.removeScriptToEvaluateOnNewDocument", identifier=earlier)
        added = await target.session.send("Page.addScriptToEvaluateOnNewDocument", source=self._scripts[name])
        self._script_ids[target.frame, name] = added["identifier"]

    def _attach(self, parent: Target, attached: Json) -> None:
        session, info = parent.session.attached(attached["sessionId"]), attached["targetInfo"]
        if info["type"] == "iframe":
            target = Target(session, info["targetId"], parent)
            self._targets = [
                *(one for one in self._targets if one is self._target or not one.session.ended),
                target,
            ]
            self._start(self._set_up(target))
        else:  # a worker, whose requests come through its page
            session.post("Runtime.runIfWaitingForDebugger")

    def _note_frame(self, target: Target, created: Json) -> None:
        context = created["context"]
        about = context.get("auxData", {})
        if about.get("isDefault") and about["frameId"] != self._target.frame:
            self._frames[about["frameId"]] = Frame(target, about["frameId"], context["id"])

    def _drop_frames(self, target: Target, context: int | None = None) -> None:
        for frame in list(self._frames.values()):
            if frame.target is target and context in (None, frame.context):
                del self._frames[frame.id]

    def _note_popup(self, opened: Json) -> None:
        self.origins.add("")
        self.on_popup()

    def _route(self, target: Target, paused: Json) -> None:
        route = Route(target.session, paused, self._target.frame)
        if route.kind == "document":
            self._documents[route.frame] = route
            self.origins.add(urls.origin(route.url))
        self._start(route.allow() if route.is_preflight else self.router(route))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_end)

    def _on_task_end(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, BrowserError):  # which only means that its frame is gone
            self._router_error = error


async def _refuse(route: Route) -> None:
    route.abort()
