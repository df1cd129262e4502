"""A scrape's handler, which turns each capture into values, followed links and downloads."""

from dataclasses import dataclass, replace

from gleanery.jobs.scrape import downloads
from gleanery.jobs.scrape.definition import Definition, choose
from gleanery.jobs.scrape.extraction import Extraction, read
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Json, Request, Role
from gleanery.page.document import Page, is_markup
from gleanery.page.navigation.links import refresh

PAGE, FILE = "page", "file"  # the kinds of item
_INCOMPLETE_STATUSES = (202, 204, 205, 206)  # Firewalls send 202 with a challenge.


@dataclass(frozen=True, slots=True)
class ScrapeHandler:
    """Applies the best matching definition to each page, and checks each download."""

    definitions: list[Definition]
    download: bool = True
    headless: bool | None = None  # None leaves it to each definition

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if capture.failure:
            return Outcome()
        if capture.head.status in _INCOMPLETE_STATUSES:
            return _failed(f"{Failure.of_status(capture.head.status).reason} came in place of it")
        if request.role is Role.DOWNLOAD:
            return _file_outcome(request.context["link"], request.context["expected"], capture)
        followed = request.context.get("followed", "")
        if not is_markup(capture.head.mime, capture.content):
            reason = f"it is not a page but {capture.head.mime or 'a file'}"
            return Outcome(note=reason) if followed else _failed(reason)

        page = Page(capture.content, capture.url, capture.head.mime, capture.head.charset)
        if target := refresh(page, capture.head):
            return Outcome.of_redirect(request, target)
        if followed:
            definition = next((d for d in self.definitions if d.name == request.context["definition"]), None)
        else:
            definition = choose(self.definitions, capture.url)
        is_headless = definition and definition.headless if self.headless is None else self.headless
        if is_headless and request.role is not Role.RENDER and not page.is_xml:
            route = "".join(request.scope.partition("#")[1:]) if not followed and not request.via else ""
            render = replace(request, url=request.url + route, role=Role.RENDER, source=capture.id)
            return Outcome([render], note="it is rendered next")
        if definition is None:
            return _failed(f"no definition's url matches {capture.url}")
        return self._page_outcome(request, capture, definition, read(definition, page, followed))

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
        priority = request.priority + 1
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


def _file_outcome(link: str, expected: str, capture: Capture) -> Outcome:
    if reason := downloads.mismatch(expected, capture):
        return _failed(reason)
    return Outcome(
        items=[Item(FILE, {"link": link, "expected": expected, "name": downloads.offered_name(capture)})]
    )


def _failed(reason: str) -> Outcome:
    return Outcome(failure=Failure(Kind.CONTENT, reason))
