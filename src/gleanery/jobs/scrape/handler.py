"""A scrape's handler, which turns each capture into values, followed links and downloads."""

import json
from dataclasses import dataclass, replace

from gleanery.export import file_names
from gleanery.jobs.scrape import downloads, listing, login
from gleanery.jobs.scrape.actions import for_next_page
from gleanery.jobs.scrape.definition import Definition, choose
from gleanery.jobs.scrape.extraction import ROWS, Extraction, combine, read, read_rows
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, DefinitionError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import FrontierPolicy, Item, Outcome, Skip
from gleanery.model.request import Json, Request, Role
from gleanery.page.document import is_markup
from gleanery.page.formats.readers import is_json
from gleanery.page.navigation.links import refresh
from gleanery.page.selectors.data import Reply

PAGE, FILE, NOT_PAGE = "page", "file", "not page"  # the kinds of item. The last is for a row's link
# The keys of the hints for a listing that has only one page, cells that span rows, or an empty page.
NEXT, SPANS, GAP = "(next)", "(spans)", "(gap)"
_INCOMPLETE_STATUSES = (202, 204, 205, 206)  # Firewalls send 202 with a challenge.

IS_A_FILE = "it is not a page but"  # how the reason for such a failure starts


class ScrapePolicy(FrontierPolicy):
    """Gives a site's requests its session, and keeps a listing's pages apart if they redirect to one URL.

    `logins` has the URL of the form at each site where the run signs in.
    """

    def __init__(self, logins: dict[str, str]) -> None:
        self._logins = logins
        self.keeps_order = bool(logins)

    def prepare(self, request: Request, state: Json) -> Request | Skip:
        return login.with_session(request, state) if request.live_queue in self._logins else request

    def on_redirect(self, hop: Request) -> Outcome:
        if login.STEP in hop.context:
            return Outcome([replace(hop, priority=hop.priority + 1)])
        if hop.via[-1] != (form := self._logins.get(hop.live_queue)) and form in (
            hop.url,
            hop.url.partition("?")[0],
        ):
            return Outcome(failure=login.SIGNED_OUT)  # So the page is retried, and not the form.
        number = hop.context.get("number")
        return Outcome([replace(hop, tag=f"page {number}", priority=hop.priority + 1) if number else hop])


@dataclass(frozen=True, slots=True)
class ScrapeHandler:
    """Applies the best matching definition to each page, and checks each download."""

    definitions: list[Definition]
    download: bool = True
    headless: bool | None = None  # None leaves it to each definition
    max_pages: int = listing.MAX_PAGES
    logins: dict[str, str] | None = None  # the definition that signs in at each site. None with an archive

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if login.STEP in request.context:
            definition = self._named((self.logins or {}).get(request.queue, ""))
            return (
                login.handle(definition.login, request, capture)
                if definition and definition.login
                else Outcome()
            )
        if capture.failure:
            return Outcome()
        if reason := incompleteness(capture):
            return failed(reason)
        if request.role is Role.DOWNLOAD:
            if target := downloads.moved_to(request.context["expected"], capture):
                return Outcome.of_redirect(request, target)
            return _file_outcome(request.context["link"], request.context["expected"], capture)
        try:
            return self._read(request, capture)
        except (ContentError, DefinitionError) as error:
            return failed(str(error))

    def _named(self, name: str) -> Definition | None:
        return next((definition for definition in self.definitions if definition.name == name), None)

    def _read(self, request: Request, capture: Capture) -> Outcome:
        followed, head = request.context.get("followed", ""), capture.head
        name = request.context.get("definition")
        url = (
            request.url if request.actions else capture.url
        )  # Actions may lead away from the definition's url.
        definition = self._named(name) if name else choose(self.definitions, url)
        is_data = bool(definition and definition.reads_data and is_json(capture.content, head.mime))
        if not is_data and not is_markup(head.mime, capture.content):
            reason = f"{IS_A_FILE} {head.mime or 'a file'}"
            if followed and definition and definition.rows:
                return Outcome(items=[Item(NOT_PAGE, request.context | {"reason": reason})], note=reason)
            return Outcome(note=reason) if followed else failed(reason)

        page = Reply(capture.content, capture.url, head.mime, head.charset)
        if not is_data and (target := refresh(page, head)):
            return Outcome.of_redirect(request, target)
        if definition and definition.login and self.logins is not None:
            if (site := definition.login.site) not in self.logins:
                return failed(
                    f"{definition.name} signs in to {site}, which needs a URL of that site in the list"
                )
            if urls.site(capture.url) == site and login.is_signed_out(definition.login, page):
                return Outcome(failure=login.SIGNED_OUT)
        is_headless = definition and definition.headless if self.headless is None else self.headless
        if is_headless and request.role is not Role.RENDER and not page.is_xml and not is_data:
            route = "" if name else listed_route(request)
            actions = definition.actions if definition and not followed else ()
            if "first" in request.context:
                actions = tuple(for_next_page(actions, led_away=request.context.get("led_away", False)))
            return Outcome([request.rendering(capture.id, actions, route)], note="it is rendered next")
        if definition is None:
            return failed(f"no definition's url matches {capture.url}")
        if followed or not (definition.rows or definition.next):
            outcome = self._page_outcome(request, capture, definition, read(definition, page, followed))
        else:
            outcome = self._listing_outcome(request, capture, definition, page)
        if definition.action_fault and request.role is Role.RENDER and not followed:
            reason = f"no action was run, since {definition.action_fault.removesuffix('.')}"
            outcome.failure = Failure(Kind.BROWSER, reason)
        return outcome

    def _listing_outcome(
        self, request: Request, capture: Capture, definition: Definition, page: Reply
    ) -> Outcome:
        """Return the outcome of a page that has rows or a next page. Its item's text holds the rows."""
        rows = read_rows(definition, page)
        position = listing.ListingPage(definition, request, page, rows)
        if position.paging.is_repeat and not position.lacks_rows:
            return Outcome(note="it repeats an earlier page, so the listing ends")
        whole = combine(definition, page, rows)
        outcome = self._page_outcome(request, capture, definition, whole)
        item, *files = outcome.items
        item.data.update(url=capture.url, digest=position.paging.digest)
        if definition.rows:
            item.data.update(values={}, rows=len(rows))
            stored = [{"values": r.values, "follows": r.follows, "downloads": r.downloads} for r in rows]
            outcome.items = [item._replace(text=json.dumps(stored).encode()), *files]
        try:
            following, held_back = position.next_request(self.max_pages)
        except ContentError as error:
            following, held_back = None, ""
            item.data["problem"] = f"page {position.paging.number:,}: {error}"
        if definition.next and position.paging.number == 1:
            item.data["hints"][NEXT] = (
                "it leads to no other page" if following else "it finds nothing to follow"
            )
        if position.may_shift_columns:
            item.data["hints"][SPANS] = (
                "some cells span rows, so the values below them may be in the wrong column. "
                "Select cells by class, or count from the end, like td[last() - 1]"
            )
        if definition.rows and not rows and position.paging.number == 1:
            outcome.failure = Failure(Kind.CONTENT, f"it has no rows: {whole.hints[ROWS]}")
        elif following and held_back:
            outcome.skipped = [(following, held_back)]
        elif following:
            outcome.requests = [*outcome.requests, following]
        elif position.lacks_rows:
            reason = "it has no rows, though a full page links to it. It may be an error page"
            outcome.failure = Failure(Kind.CONTENT, reason)
        return outcome

    def _page_outcome(
        self, request: Request, capture: Capture, definition: Definition, extraction: Extraction
    ) -> Outcome:
        """Return a page's item, and the requests for the links that it follows and downloads."""
        if not self.download:
            extraction.downloads.clear()
        names = [element.name for element in definition.elements if element.is_shown]
        data = {"definition": definition.name, "names": names} | request.context
        items = [Item(PAGE, data | vars(extraction))]
        # What one page leads to goes before the next page, so results finish while their cookies are fresh.
        priority = max(request.priority, listing.PRIORITY if definition.next else 0) + 1
        # Tags keep two links apart when they redirect to one URL, since each needs its own answer.
        requests = [
            request.child(
                url,
                priority=priority,
                tag=f"{name} {url}",
                context={"definition": definition.name, "followed": name, "link": url},
            )
            for name, links in extraction.follows.items()
            for url in links
        ]
        for url, expected in dict.fromkeys((link.url, link.expected) for link in extraction.downloads):
            if url == capture.url and not expected:  # A page that names itself is not fetched twice.
                items += _file_outcome(url, expected, capture).items
            elif urls.fetchable(url):
                context = {"link": url, "expected": expected}
                tag = f"{expected} {url}"
                requests.append(
                    request.child(url, role=Role.DOWNLOAD, priority=priority, tag=tag, context=context)
                )
        return Outcome(requests, items, note=f"it was read with {definition.name}")


def incompleteness(capture: Capture) -> str:
    """Return why a successful response is not what was asked for, or ""."""
    status = capture.head.status
    return f"{Failure.of_status(status).reason} came in place of it" if status in _INCOMPLETE_STATUSES else ""


def listed_route(request: Request) -> str:
    """Return the fragment of the listed URL, which its page's scripts are to see unless it has redirected."""
    return "" if request.via else "".join(request.scope.partition("#")[1:])


def _file_outcome(link: str, expected: str, capture: Capture) -> Outcome:
    if reason := downloads.mismatch(expected, capture):
        return failed(reason)
    return Outcome(
        items=[Item(FILE, {"link": link, "expected": expected, "name": file_names.offered_name(capture)})]
    )


def failed(reason: str) -> Outcome:
    """Return the outcome of a response whose content is of no use."""
    return Outcome(failure=Failure(Kind.CONTENT, reason))
