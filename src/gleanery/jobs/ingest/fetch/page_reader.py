"""Reading one capture by its page's definition, into drafts of records and further requests."""

import functools
import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import Follow, PageSpec, RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.values import Piece, Repeat, bind
from gleanery.jobs.ingest.fetch import drafts, navigation
from gleanery.jobs.ingest.fetch.navigation import Link, Navigator
from gleanery.jobs.ingest.phases import SILENT, Phases
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Json, Request, digest
from gleanery.page.document import Node, Page, looks_like_html
from gleanery.page.formats import readers
from gleanery.page.navigation.paging import Paging
from gleanery.page.tables.footer_rows import is_empty_note
from gleanery.page.text.innertext import inner_text
from gleanery.page.tree import Tree, is_printed, line_of
from gleanery.store.database import batched

# These are the kinds of item that a page gives.
RECORDS = "records"  # drafts of records
MATCHED = "matched"  # the names of the fields that matched
TOTAL = "total"  # the number of results that the site states
GAP = "gap"  # why results may be missing
SEARCH = "search"  # what a capped or narrowed search showed
EXPIRED = "expired"  # the end of a session

MAX_NARROWINGS = 24  # of one search
MAX_HOPS = 50_000  # from the start to any page


class _Onward(NamedTuple):
    """A link to be requested."""

    link: Link
    position: Json  # keys for its request's context
    extra_priority: int  # 1 puts it before the next page of the listing


class PageReader:
    """Reads one capture, or else the `tree` that is given for a part of it.

    `limit` caps the links of each follow, and the pages of each listing.
    """

    def __init__(
        self,
        region: Region,
        page: PageSpec,
        request: Request,
        capture: Capture,
        limit: int | None,
        observe: drafts.Observer | None,
        tree: Tree | None = None,
        phases: Phases = SILENT,
    ) -> None:
        self._region, self._page, self._request, self._capture = region, page, request, capture
        self._limit, self._observe, self._tree, self._phases = limit, observe, tree, phases
        self._position = request.context
        self._results: list[str] = []  # the texts and URLs that tell this page from others
        self._result_texts: list[str] = []  # the same without the URLs, which may hold a session's token
        self._items: list[Item] = []
        self._matched: set[str] = set()  # the fields that matched anything, before rules moved their texts
        self._row_has_link: dict[Node, bool] = {}  # also true for a row that `when` skips
        self.is_stuck = False  # whether the results are capped and may not be narrowed further

    def has_expired(self) -> bool:
        """Return whether the definition's `expired` holds, which means that the session has ended."""
        if (expired := self._page.expired or self._region.expired) is None:
            return False
        try:
            return expired.holds(self._context)
        except ContentError:  # a sign-in page where JSON was expected, say
            page = Page(self._capture.content, self._capture.url, charset=self._capture.head.charset)
            return expired.holds(self._context_of(Tree(self._capture.id, page)))

    def outcome(self, done: Collection[int] = (), *, may_narrow: bool = False) -> Outcome:
        """Return the page's items and requests, without the requests of the branches in `done`.

        Raises ContentError if the page is not as its definition describes it.
        """
        page, context = self._page, bind(self._page.let, self._context)
        if page.expect and not page.expect.holds(context):
            raise unexpected(page, "PDF" if is_printed(context.node) else "page")
        total = self._total(context)
        is_capped = bool(page.capped and page.capped.holds(context))
        records = list(self._records(context))
        links = [link for follow in page.follows for link in self._links(follow, context, are_results=True)]
        paging = Paging(self._position, self._results)
        if paging.is_repeat:
            return Outcome(items=self._gaps_of_repeat(paging), note="page repeated")
        if self._is_blank_next_page(context):
            raise ContentError(
                "the page before it links to it, but it lists nothing and does not say so, as an error page "
                "would. If the site's last page looks like that, give the page an 'expect'"
            )
        if self._position.get("hops", 0) >= MAX_HOPS:
            raise ContentError(f"it lies {MAX_HOPS:,} pages from the start")

        self._add_records(records)
        if is_capped or "capped" in self._position:
            narrows = self._position.get("capped", [])
            search = {"capped": is_capped, "narrows": narrows, "shown": paging.result_digests}
            self._items.append(Item(SEARCH, search | {"id": self._position["id"], "page": page.name}))
        onward = [_Onward(link, {}, 1) for link in links]
        onward += self._narrower(context, may_narrow) if is_capped else self._next(context, total, paging)
        requests = list(self._requests(onward, done))
        for gap in context.tree.gaps:
            self._add_gap(f"in a {page.name} page, {gap}")
        return Outcome(requests, self._items)

    @functools.cached_property
    def _context(self) -> Context:
        page = self._page
        tree = self._tree or readers.read(
            self._request, self._capture, page.format, page.encoding, page.parts
        )
        return self._context_of(tree)

    def _context_of(self, tree: Tree) -> Context:
        capture = self._capture
        return navigation.context_of(self._region, tree, capture.time, capture.head.status, self._position)

    def _add_gap(self, gap: str) -> None:
        self._items.append(Item(GAP, {"gap": gap}))

    def _add_records(self, records: list[Json]) -> None:
        page = self._page
        if page.records:
            is_single = not any(spec.repeat.each for spec in page.records)
            for batch in batched(records, 200):
                self._items.append(Item(RECORDS, {"records": batch, "single": is_single}))
            self._items.append(Item(MATCHED, {"page": page.name, "fields": sorted(self._matched)}))
        elif not all(self._row_has_link.values()):  # that row's record would seem to be gone
            self._add_gap(
                f"a row of a {page.name} page has nothing to click. If it is no record, skip it with 'when'"
            )

    def _requests(self, onward: list[_Onward], done: Collection[int]) -> Iterator[Request]:
        navigator = Navigator(self._region, self._request)
        listing = digest(repr((self._position.get("branch"), self._result_texts)))
        hops = self._position.get("hops", 0) + 1
        for number, (link, position, extra_priority) in enumerate(onward):
            if (branch := digest(f"{listing} {link.page.name} {number}")) not in done:
                priority = self._request.priority + extra_priority
                yield navigator.request(link, position | {"branch": branch, "hops": hops}, priority)

    def _is_blank_next_page(self, context: Context) -> bool:
        """Return whether a link to a next page has led to HTML with no list, not even an empty one."""
        page = self._page
        is_linked = "number" in self._position and all(follow.click for follow in page.next)
        if not is_linked or self._results or page.expect or not looks_like_html(self._capture.content):
            return False
        repeats = [spec.repeat for spec in page.records] + [follow.repeat for follow in page.follows]
        lists = [repeat.each for repeat in repeats if repeat.each]
        lines = re.split(r"[\n\t]", inner_text(context.node))
        has_empty_note = any(is_empty_note([line]) for line in lines)
        return bool(lists) and not has_empty_note and not any(each.holds(context) for each in lists)

    def _total(self, context: Context) -> int | None:
        """Return the number of results that the page states, and keep it as an item."""
        if (value := self._page.total) is None:
            return None
        texts = [text for text, _ in value.texts(context)]
        try:
            total = context.locals.conventions.read("int", texts[0], context.today) if texts else None
        except ValueError:
            total = None
        if isinstance(total, int):
            self._items.append(Item(TOTAL, {"total": total, "of": self._page.total_of}))
            return total
        if "number" not in self._position:  # later pages need not repeat it
            raise ContentError(f"it shows no total ({value.where})")
        return None

    def _records(self, page: Context) -> Iterator[Json]:
        """Yield the page's drafts.

        Raises ContentError if it should show one record and shows none, as a notice of maintenance would.
        """
        is_empty = bool(self._page.records)
        for spec in self._page.records:
            is_empty &= not spec.repeat.each
            for done, match in enumerate(self._matches(spec.repeat, page, are_results=True)):
                self._phases.report("reading", done, 0)
                context = spec.repeat.admit(match)
                draft = drafts.read(spec, context, self._note_field) if context else {}
                is_empty &= bool(context) and not draft
                if draft:
                    self._note_result(repr(_texts(draft)))
                    drafts.apply_rules(draft, self._region, page)
                    yield draft
        if is_empty:
            raise ContentError("none of its record's fields matches anything")

    def _note_field(self, spec: RecordSpec, context: Context, name: str, pieces: list[Piece]) -> None:
        if pieces:
            self._matched.add(f"{spec.type.name}.{name}")
        if self._observe:
            self._observe(spec, context, name, pieces)

    def _note_result(self, text: str) -> None:
        self._results.append(text)
        self._result_texts.append(text)

    def _matches(self, repeat: Repeat, page: Context, *, are_results: bool) -> Iterator[Context]:
        for match in repeat.matches(page):
            if are_results and repeat.each:
                self._note_result(line_of(match.node))
            yield match

    def _links(self, follow: Follow, page: Context, *, are_results: bool = False) -> Iterator[Link]:
        """Yield a follow's links. If they `are_results`, they count in telling this page from others."""
        matches = self._matches(follow.repeat, page, are_results=are_results)
        links = (link for match in matches for link in self._links_of_match(follow, match))
        for link in itertools.islice(links, self._limit):
            if are_results and follow.click:
                self._note_result(link.text)
                if link.click.method == "GET":
                    self._results.append(link.click.url)
            yield link

    def _links_of_match(self, follow: Follow, match: Context) -> list[Link]:
        links = list(navigation.links(self._region, follow, match))
        if follow.repeat.each and follow.repeat.each.finder == "rows":
            is_handled = bool(links) or follow.repeat.admit(match) is None
            self._row_has_link[match.node] = is_handled or self._row_has_link.get(match.node, False)
        return links

    def _gaps_of_repeat(self, paging: Paging) -> list[Item]:
        """Return a gap if paging went back, unless the definition can notice a lost session by itself."""
        region = self._region
        can_tell = self._page.expired or region.expired or any(page.total for page in region.pages.values())
        if can_tell or not paging.went_back:
            return []
        gap = (
            f"the next {self._page.name} page was an earlier one again, so the site may have lost its place. "
            "Give the page a 'total' or an 'expired', or end its 'next' with 'when'"
        )
        return [Item(GAP, {"gap": gap})]

    def _next(self, context: Context, total: int | None, paging: Paging) -> list[_Onward]:
        """Return the first link to a next page, if there is any."""
        if paging.number >= (self._limit or MAX_HOPS + 1):
            return []
        offset = self._position.get("offset", 0)
        for follow in self._page.next:
            position = paging.next_context()
            if "capped" in self._position:
                position["capped"] = self._position["capped"]
            if follow.offset:  # by the rows that came, since a server may send fewer than were asked for
                position["offset"] = offset + len(follow.offset.nodes(context))
                if position["offset"] == offset or (total is not None and position["offset"] >= total):
                    continue
            for match in follow.repeat.matches(context):
                for link in navigation.links(self._region, follow, match, position):
                    return [_Onward(link._replace(is_listed=False), position, 0)]
        return []

    def _narrower(self, context: Context, may_narrow: bool) -> list[_Onward]:
        """Return the links to narrower searches.

        They go depth first, so that a site which ignores the search is noticed after few requests.
        """
        position = {"capped": [*self._position.get("capped", ()), self._position["id"]]}
        self.is_stuck = not may_narrow or len(position["capped"]) > MAX_NARROWINGS
        follows = [] if self.is_stuck else self._page.narrow
        onward = [_Onward(link, position, 1) for follow in follows for link in self._links(follow, context)]
        if not onward:
            self._add_gap(f"the site cut the results of a {self._page.name} page short")
        return onward


def unexpected(page: PageSpec, kind: str) -> ContentError:
    """Return the error for a reply that fails its page's `expect`. `kind` is a word for the reply."""
    assert page.expect
    return ContentError(
        f"it is not what was expected: 'expect' ({page.expect.where}) does not match this {kind}. "
        "Look at what the site sent, and change 'expect' if that is the right page"
    )


def _texts(draft: Json) -> object:
    fields = [text for text, _ in draft.get("fields", {}).values()]
    return fields, [_texts(child) for children in draft.get("children", {}).values() for child in children]
