"""A listing's way from one page to the next, and how it ends.

The request for a later page has these keys in its context, beside those of `Paging`:

    definition   the name of the definition that read the first page
    first        the URL of the first page
    led_away     whether actions led from the listed URL to the first page
    counted      how many pages before it count against --max-pages
    holder       what held the rows of the page before it
    full         the most rows that a page has had
    is_due       whether the page before it was full, so that more rows are to be expected
"""

import json
import re
from dataclasses import replace

from gleanery.jobs.scrape.definition import Definition
from gleanery.jobs.scrape.extraction import Extraction, row_nodes
from gleanery.model import urls
from gleanery.model.errors import ContentError, DefinitionError
from gleanery.model.request import Request
from gleanery.page.document import Element, Node, Page
from gleanery.page.navigation import forms
from gleanery.page.navigation.paging import Paging
from gleanery.page.navigation.request_builder import RequestBuilder
from gleanery.page.selectors.data import Reply
from gleanery.page.tables.html_grid import span
from gleanery.page.tree import KEY, Tree, is_data, line_of

MAX_PAGES = 10_000
CAPPED = "--max-pages was reached"  # how the reason for a capped listing starts
PRIORITY = 1  # A listing that has begun goes before the next URL of the list.

_DISABLED = "[aria-disabled=true], a.disabled, li.disabled, button.disabled"
_BY_POSITION = re.compile(r"(?:t[dh]|\*)\[\d|nth-(?:child|of-type)|first-(?:child|of-type)")
_NOWHERE = "a:is([href='#'], [href='javascript:;'], [href^='javascript:void']):not([onclick*=PostBack])"


def next_click(definition: Definition, page: Page, *, is_later: bool = False) -> forms.Click | None:
    """Return what a click on the page's `next` sends, or None on the last page.

    Raises ContentError if `next` matches only what cannot be followed. `is_later` says that `next` led to
    this page, so that a link to nowhere marks the end and is not the work of a script.
    """
    tree, problem = Tree("", page), None
    try:
        matches = definition.next.select(page, page.root) if definition.next else []
    except DefinitionError as error:
        raise ContentError(f"next {error}") from None
    for match in matches:
        if isinstance(match, str) or is_data(match) or not isinstance(match, Element):
            if (text := line_of(match)) in ("", "false"):
                continue
            if definition.reads_data and not any(sign in text for sign in "/?."):  # such as a cursor
                raise ContentError(f"next gives {text[:60]!r}, which is not a URL")
            match = text
        elif match.closest(_DISABLED) or (is_later and match.closest(_NOWHERE)):
            continue
        elif not match.closest("a, area, link, button, input, [onclick]") and match.tag != "form":
            inner = match.select("a, button, input[type=submit], input[type=image]")
            if not inner:  # Pagers show a bare "Next" on the last page.
                if match.closest("[role=button], [role=link], [data-href], [data-url], [data-page]"):
                    problem = match.tag
                continue
            match = inner[0] if len(inner) == 1 else match
        try:
            if click := forms.click(tree, match, {}):
                return click
            if isinstance(match, Element) and match.closest("a[href='#']"):
                problem = "a"
        except ContentError:
            problem = match.tag if isinstance(match, Element) else "a"
    if problem:
        raise ContentError(
            f"next matches a <{problem}> that is not one link, submit button or postback. "
            'If its script adds rows to the page, click it with "actions". '
            "If it replaces them, scrape the URLs that it asks for"
        )
    return None


class ListingPage:
    """One page of a definition that has `rows` or `next`, with what was found on it."""

    def __init__(self, definition: Definition, request: Request, page: Reply, found: list[Extraction]):
        self._definition, self._request, self._page = definition, request, page
        self._nodes = row_nodes(definition, page)
        shown = [repr((part.values, part.follows)) for part in found] + list(map(line_of, self._nodes))
        self.paging = Paging(request.context, shown)

    @property
    def lacks_rows(self) -> bool:
        """Whether it has no rows and does not look like the end of a listing, as with an error page."""
        if self._nodes or not self._definition.rows:
            return False
        context, source = self._request.context, self._page.json
        if self.paging.number == 1 or not context["is_due"]:
            return self.paging.number == 1
        if source is not None:  # An empty list leaves no element in the tree.
            text = source if isinstance(source, str) else source.decode(errors="replace")
            return context["holder"] not in text
        return not any(_name_of(element) == context["holder"] for element in self._page.root.select("body *"))

    @property
    def may_shift_columns(self) -> bool:
        """Whether cells are selected by their position, though some rows lack a cell that spans into them."""
        rows = (row for row in self._nodes if isinstance(row, Element) and row.tag == "tr")
        cells = (cell for row in rows for cell in row.select(":scope > [rowspan]:not(:last-child)"))
        return any(span(cell, "rowspan") > 1 for cell in cells) and bool(
            _BY_POSITION.search(json.dumps(self._definition.data["elements"]))
        )

    def next_request(self, max_pages: int) -> tuple[Request | None, str]:
        """Return the request for the next page, and why it must wait for another command, if it must.

        Raises ContentError if `next` cannot be followed.
        """
        request, context = self._request, self._request.context
        first = context.get("first", self._page.url)
        click = next_click(self._definition, self._page, is_later=self.paging.number > 1)
        if click is None or (click.method == "GET" and click.url == first):
            return None, ""
        counted = context.get("counted", 0) + 1
        full = max(context.get("full", 0), len(self._nodes))
        onward = self.paging.next_context() | {
            "definition": self._definition.name,
            "first": first,
            "led_away": context.get("led_away", bool(request.actions) and first != request.url),
            "counted": counted if counted < max_pages else 0,
            "holder": _holder_of(self._nodes[-1]) if self._nodes else "",
            "full": full,
            "is_due": len(self._nodes) == full,
        }
        # A link is followed once, which ends a loop. A form or a session may give one URL many pages.
        is_link = click.method == "GET" and click.url not in (request.url, *request.via)
        tag = "next" if is_link else f"next {self.paging.digest}"
        builder = RequestBuilder(request, self.paging.number)
        following = builder.build(click._replace(passwords=()), context=onward, tag=tag, priority=PRIORITY)
        if click.method == "POST":
            following = replace(following, headers=(*following.headers, ("Origin", urls.origin(request.url))))
        if counted < max_pages:
            return following, ""
        return following, f"{CAPPED} after page {self.paging.number:,}, and there are more"


def _holder_of(row: Node) -> str:
    if isinstance(row, Element) and is_data(row):
        return "[" if row.attr(KEY) == "item" else f'"{row.attr(KEY)}"'
    return _name_of(row.parent) if isinstance(row.parent, Element) else ""


def _name_of(element: Element) -> str:
    parent = element.parent.tag if isinstance(element.parent, Element) else ""
    return f"{parent} {element.tag}#{element.attr('id') or ''}.{element.attr('class') or ''}"
