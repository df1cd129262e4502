"""The archive job's handler and frontier policy.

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
from gleanery.model.outcome import FrontierPolicy, Item, Outcome, Skip
from gleanery.model.rendering_note import RenderingNote
from gleanery.model.request import Json, Request, Role
from gleanery.page.document import Page
from gleanery.page.navigation import links
from gleanery.page.replay import rewrite
from gleanery.page.replay.rewrite import UrlUse
from gleanery.page.text import plain_text
from gleanery.page.tree import line_of

SCOPE = "archive"
READ = "read"  # the kind of the item that holds the handler's facts about a capture

MAX_PARTS = 20_000  # from one site
MAX_NESTING = 8  # of frames and imports
MIN_STATIC_TEXT = 200  # a page with scripts and less text than this is taken to be built by them
OVER_CAP = "over cap"  # the counter of the pages that were skipped at max_pages

_STATUSES_WITHOUT_CONTENT = (202, 204, 205, 206)  # firewalls send 202 with a challenge
_NEVER_PAGES = (UrlUse.OTHER, UrlUse.STYLE, "image", "font")
_PARTS = ""  # the key of the count of parts in a queue's state, whose other keys are resources' URLs


def first_request(url: str, plan: Json) -> Request:
    """Return the request for a resource's URL.

    `plan` may hold "depth", "prefix", "headless", and "alone" for a page that is wanted without its parts.
    """
    # The role is a download's, since a resource may be a file of any size.
    return Request(
        url.partition("#")[0],
        headers=(("Accept", ACCEPT),),
        role=Role.DOWNLOAD,
        scope=SCOPE,
        tag=url,
        context=plan,
    )


def is_page(request: Request) -> bool:
    """Return whether a request is for a resource or a linked page, and not for a part such as an image."""
    return request.role is not Role.PART


@dataclass(frozen=True, slots=True)
class ArchivePolicy(FrontierPolicy):
    """Skips the linked pages beyond a resource's `max_pages`, and the parts beyond a site's limit."""

    max_pages: int

    def prepare(self, request: Request, state: Json) -> Request | Skip:
        if not is_page(request):
            return (
                request
                if state.get(_PARTS, 0) < MAX_PARTS
                else Skip(f"its site has given {MAX_PARTS:,} parts")
            )
        is_linked = "hops" in request.context and request.role is not Role.RENDER  # a kept page is rendered
        is_over = is_linked and state.get(request.tag, 0) >= self.max_pages
        return Skip(f"max_pages, {self.max_pages:,}, was reached", OVER_CAP) if is_over else request

    def reads_body(self, request: Request, capture: Capture) -> bool:
        return safe_display.use_of(capture, request.context.get("as", "")) is not UrlUse.OTHER


@dataclass(frozen=True, slots=True)
class ArchiveHandler:
    """Reads a capture, and requests its parts, its rendering and the pages that it links to."""

    can_render: bool

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if capture.failure:
            return Outcome()
        if is_page(request) and capture.head.status in _STATUSES_WITHOUT_CONTENT:
            reason = f"{Failure.of_status(capture.head.status).reason} came in place of it"
            return Outcome(failure=Failure(Kind.CONTENT, reason))
        try:
            outcome = self._read(request, capture)
        except ContentError as error:
            return Outcome(failure=Failure(Kind.CONTENT, str(error)))
        counter = request.tag if is_page(request) else _PARTS
        is_capped = request.role is not Role.RENDER and request.context.keys() & {"depth", "prefix"}
        if counter == _PARTS or is_capped:
            outcome.state = state | {counter: state.get(counter, 0) + 1}
        return outcome

    def _read(self, request: Request, capture: Capture) -> Outcome:
        asked_as = request.context.get("as", "")
        parts: dict[str, UrlUse] = {}
        use = safe_display.use_of(capture, asked_as)
        facts: Json = {"screenshot": capture.screenshot and capture.screenshot.id}
        if use is UrlUse.FRAME and not (is_page(request) or asked_as == UrlUse.FRAME):
            use = UrlUse.OTHER  # data for a script, or a notice in place of a picture
            facts["warnings"] = ["a page came in its place"] if asked_as in _NEVER_PAGES else []
        facts["use"] = use
        follow_ups: list[Request] = []
        encoding = request.context.get("encoding", "")

        def add_part(url: str, needed_as: UrlUse) -> str:
            if needed_as is not UrlUse.LINK:
                parts.setdefault(url, needed_as)
            return ""

        if use is UrlUse.FRAME:
            page = safe_display.page_of(capture)
            if target := links.refresh(page, capture.head):
                redirect = Outcome.of_redirect(request, target)
                return replace(redirect, items=[Item(READ, facts | {"location": target})])
            if is_page(request):
                facts |= {"title": plain_text.title(page), "warnings": self._warnings(request, capture, page)}
                follow_ups = [*self._rendering(request, capture, page), *_linked_pages(request, page)]
            encoding = page.encoding
            rewrite.rewrite_html(page, add_part)
        elif use is not UrlUse.OTHER:
            facts["encoding"] = encoding
            safe_display.show(capture, use, add_part, encoding)
        nesting = request.context.get("nesting", 0) + 1
        follow_ups += (
            request.child(
                url,
                role=Role.PART,
                priority=1,
                context={"as": needed_as, "nesting": nesting, "encoding": encoding},
            )
            for url, needed_as in parts.items()
            if nesting <= MAX_NESTING and not request.context.get("alone")
        )
        return Outcome(follow_ups, [Item(READ, facts | {"parts": list(parts)})])

    def _rendering(self, request: Request, capture: Capture, page: Page) -> list[Request]:
        """Return the request to render a page in the browser, if it needs one, as a list."""
        if request.role is Role.RENDER or not self.can_render or not _is_to_be_rendered(request, page):
            return []
        # The resource's own fragment is kept, since scripts may choose the content by it.
        is_resource = not request.via and "hops" not in request.context
        fragment = "".join(request.tag.partition("#")[1:]) if is_resource else ""
        return [replace(request, url=request.url + fragment, role=Role.RENDER, source=capture.id)]

    def _warnings(self, request: Request, capture: Capture, page: Page) -> list[str]:
        warnings = []
        if capture.rendered_from and (left_out := RenderingNote.of(capture.content).left_out):
            warnings.append(f"its copy may lack content: {left_out}")
        if "noarchive" in links.directives(page, capture.head, "gleanery"):
            warnings.append("it asks not to be archived (noarchive). Think before you publish it")
        if (
            not self.can_render
            and _is_to_be_rendered(request, page)
            and len(line_of(page.root)) < MIN_STATIC_TEXT
        ):
            warnings.append("scripts seem to build it, and that needs Chromium and the extra 'browser'")
        return warnings


def _is_to_be_rendered(request: Request, page: Page) -> bool:
    wanted = request.context.get("headless")
    return rewrite.has_scripts(page) if wanted is None else bool(wanted)


def _linked_pages(request: Request, page: Page) -> list[Request]:
    """Return requests for a page's links within the prefix or, without one, on the same site.

    The pages that are fewest links from the resource get the highest priority.
    """
    plan = request.context
    hops = plan.get("hops", 0) + 1
    if hops > plan.get("depth", hops if "prefix" in plan else 0):
        return []
    site = urls.site(request.via[0] if request.via and hops > 1 else page.url)  # a link may redirect off it
    targets = (urls.fetchable(link, page.base, page.encoding) for link in links.links(page))
    return [
        request.child(
            url,
            headers=request.headers,
            role=Role.DOWNLOAD,
            tag=request.tag,
            priority=-hops,
            context=plan | {"hops": hops},
        )
        for url in targets
        if url and (url.startswith(plan["prefix"]) if "prefix" in plan else urls.site(url) == site)
    ]
