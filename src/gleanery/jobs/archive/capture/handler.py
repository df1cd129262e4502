"""What an archive makes of each capture.

All requests share one scope, so that a style sheet is fetched once for all its pages. A page is
tagged with the resource that it belongs to. A queue's state counts pages and parts against their limits.
"""

from dataclasses import dataclass, replace

from gleanery.engine import safe_display
from gleanery.fetch.request_head import ACCEPT
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import FrontierPolicy, Item, Outcome
from gleanery.model.request import Json, Request, Role
from gleanery.page import links, rewrite, text
from gleanery.page.document import Page
from gleanery.page.rewrite import Use
from gleanery.page.tree import line_of

SCOPE = "archive"
READ = "read"  # the kind of its items

MAX_PARTS = 20_000  # from one site
MAX_NESTING = 8  # of frames and imports
FEW_LETTERS = 200  # a page with scripts and less text is nothing without them

_NOT_THE_THING = (202, 204, 205, 206)  # firewalls send 202 with a challenge
_NEVER_PAGES = (Use.OTHER, Use.STYLE, "image", "font")


def first_request(url: str, plan: Json) -> Request:
    """`plan` may hold a depth, a prefix, whether to render, and that the page is wanted alone."""
    # As a download, since it may be any large file.
    return Request(
        url.partition("#")[0],
        headers=(("Accept", ACCEPT),),
        role=Role.DOWNLOAD,
        scope=SCOPE,
        tag=url,
        context=plan,
    )


def is_page(request: Request) -> bool:
    return request.role is not Role.PART


@dataclass(frozen=True, slots=True)
class ArchivePolicy(FrontierPolicy):
    max_pages: int

    def prepare(self, request: Request, state: Json) -> Request | str:
        if not is_page(request):
            return request if state.get("", 0) < MAX_PARTS else f"its site has given {MAX_PARTS:,} parts"
        is_over = "hops" in request.context and state.get(request.tag, 0) >= self.max_pages
        return f"max_pages, {self.max_pages:,}, was reached" if is_over else request


@dataclass(frozen=True, slots=True)
class ArchiveHandler:
    can_render: bool

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if capture.failure:
            return Outcome()
        if is_page(request) and capture.head.status in _NOT_THE_THING:
            reason = f"{Failure.of_status(capture.head.status).reason} came in place of it"
            return Outcome(failure=Failure(Kind.CONTENT, reason))
        try:
            outcome = self._read(request, capture)
        except ContentError as error:
            return Outcome(failure=Failure(Kind.CONTENT, str(error)))
        counter = request.tag if is_page(request) else ""
        if not counter or request.context.keys() & {"depth", "prefix"}:
            outcome.state = state | {counter: state.get(counter, 0) + 1}
        return outcome

    def _read(self, request: Request, capture: Capture) -> Outcome:
        asked_as, parts = request.context.get("as", ""), dict[str, Use]()
        use = safe_display.use_of(capture, asked_as)
        about: Json = {"screenshot": capture.screenshot and capture.screenshot.id}
        if use is Use.FRAME and not (is_page(request) or asked_as == Use.FRAME):
            use = Use.OTHER  # data for a script, or a notice in place of a picture
            about["warnings"] = ["a page came in its place"] * (asked_as in _NEVER_PAGES)
        about["use"] = use
        onward: list[Request] = []
        encoding = request.context.get("encoding", "")

        def note(url: str, needed_as: Use) -> str:
            if needed_as is not Use.LINK:
                parts.setdefault(url, needed_as)
            return ""

        if use is Use.FRAME:
            page = safe_display.page_of(capture)
            if target := links.refresh(page, capture.head):
                moved = Outcome.of_redirect(request, target)
                return replace(moved, items=[Item(READ, about | {"location": target})])
            if is_page(request):
                about |= {"title": text.title(page), "warnings": self._warnings(request, capture, page)}
                onward = [*self._rendering(request, capture, page), *_linked(request, page)]
            encoding = page.encoding
            rewrite.rewrite_html(page, note)
        elif use is not Use.OTHER:
            about["encoding"] = encoding
            safe_display.show(capture, use, note, encoding)
        nesting = request.context.get("nesting", 0) + 1
        onward += (
            request.child(
                url,
                role=Role.PART,
                priority=1,
                context={"as": needed_as, "nesting": nesting, "encoding": encoding},
            )
            for url, needed_as in parts.items()
            if nesting <= MAX_NESTING and not request.context.get("alone")
        )
        return Outcome(onward, [Item(READ, about | {"parts": list(parts)})])

    def _rendering(self, request: Request, capture: Capture, page: Page) -> list[Request]:
        if request.role is Role.RENDER or not self.can_render or not _is_to_be_rendered(request, page):
            return []
        route = (
            "".join(request.tag.partition("#")[1:])
            if not request.via and "hops" not in request.context
            else ""
        )
        return [replace(request, url=request.url + route, role=Role.RENDER, source=capture.id)]

    def _warnings(self, request: Request, capture: Capture, page: Page) -> list[str]:
        found = []
        if "noarchive" in links.directives(page, capture.head, "gleanery"):
            found.append("it asks not to be archived (noarchive). Think before you publish it")
        if (
            not self.can_render
            and _is_to_be_rendered(request, page)
            and len(line_of(page.root)) < FEW_LETTERS
        ):
            found.append("scripts seem to build it, and that needs Chromium and the extra 'browser'")
        return found


def _is_to_be_rendered(request: Request, page: Page) -> bool:
    wanted = request.context.get("headless")
    return rewrite.has_scripts(page) if wanted is None else bool(wanted)


def _linked(request: Request, page: Page) -> list[Request]:
    """Within the prefix or, without one, on the same site. The nearest pages come first."""
    plan, hops = request.context, request.context.get("hops", 0) + 1
    if hops > plan.get("depth", hops if "prefix" in plan else 0):
        return []
    site = urls.site(request.via[0] if request.via and hops > 1 else page.url)  # a link may redirect off it
    found = (urls.fetchable(link, page.base, page.encoding) for link in links.links(page))
    return [
        request.child(
            url,
            headers=request.headers,
            role=Role.DOWNLOAD,
            tag=request.tag,
            priority=-hops,
            context=plan | {"hops": hops},
        )
        for url in found
        if url and (url.startswith(plan["prefix"]) if "prefix" in plan else urls.site(url) == site)
    ]
