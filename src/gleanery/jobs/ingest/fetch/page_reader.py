"""One capture, read by its page's definition."""

import functools
import itertools
import re
from collections.abc import Collection, Iterable, Iterator

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import Follow, PageSpec, RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.values import Piece, Repeat, bind
from gleanery.jobs.ingest.fetch import drafts, navigation
from gleanery.jobs.ingest.fetch.navigation import Link, Navigator
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Json, Request, digest
from gleanery.page import data
from gleanery.page.document import Node, Page, looks_like_html
from gleanery.page.innertext import inner_text
from gleanery.page.table_footers import is_empty_note
from gleanery.page.tree import Tree, line_of
from gleanery.store.database import batched

# The kinds of item: drafts; the fields that matched; a site's own head count; why results are missing;
# what a search showed; the end of a session.
RECORDS, MATCHED, TOTAL, GAP, SEARCH, EXPIRED = "records", "matched", "total", "gap", "search", "expired"

MAX_NARROWINGS = 24
MAX_HOPS = 50_000  # from the start to any page


class PageReader:
    def __init__(
        self,
        region: Region,
        page: PageSpec,
        request: Request,
        capture: Capture,
        limit: int | None,
        observe: drafts.Observer | None,
    ) -> None:
        self._region, self._page, self._request, self._capture = region, page, request, capture
        self._limit, self._observe, self._place = limit, observe, request.context
        self._navigator = Navigator(region, request)
        self._shown: list[int] = []  # a digest of each result, to tell this page from others
        self._words: list[str] = []  # the same without links, which may hold a session's token
        self._items: list[Item] = []
        self._matched: set[str] = set()  # the fields that matched anything, before rules moved their texts
        self._leads: dict[Node, bool] = {}  # whether each row of a table led anywhere
        self.is_stuck = False  # narrowing has led nowhere

    def has_expired(self) -> bool:
        if (expired := self._page.expired or self._region.expired) is None:
            return False
        try:
            return expired.holds(self._context)
        except ContentError:  # a sign-in page where JSON was expected, say
            page = Page(self._capture.content, self._capture.url, charset=self._capture.head.charset)
            return expired.holds(self._within(Tree(self._capture.id, page)))

    def outcome(self, done: Collection[int], *, may_narrow: bool) -> Outcome:
        """Without the branches that are done. Raises ContentError."""
        page, context = self._page, bind(self._page.let, self._context)
        if page.expect and not page.expect.holds(context):
            raise ContentError(f"it is not what was expected ({page.expect.where})")
        total = self._total(context)
        is_capped = bool(page.capped and page.capped.holds(context))
        records = list(self._records(context))
        ways = [way for follow in page.follows for way in self._ways(follow, context, marks=True)]
        whole = digest(repr(self._shown))
        if whole in self._place.get("earlier", ()):
            return Outcome(items=self._lost_place(whole), note="page repeated")
        if self._is_blank_next_page(context):
            raise ContentError(
                "the page before it links to it, but it lists nothing and does not say so, as an error page "
                "would. If the site's last page looks like that, give the page an 'expect'"
            )
        if self._place.get("hops", 0) >= MAX_HOPS:
            raise ContentError(f"it lies {MAX_HOPS:,} pages from the start")

        if not page.records and not all(self._leads.values()):  # whoever stands there would seem gone
            gap = f"a row of a {page.name} page has nothing to click. If it is no record, skip it with 'when'"
            self._items.append(Item(GAP, {"gap": gap}))
        is_single = not any(spec.repeat.each for spec in page.records)
        self._items += (
            Item(RECORDS, {"records": some, "single": is_single}) for some in batched(records, 200)
        )
        if page.records:
            self._items.append(Item(MATCHED, {"page": page.name, "fields": sorted(self._matched)}))
        if is_capped or "capped" in self._place:
            search = {"capped": is_capped, "narrows": self._place.get("capped", []), "shown": self._shown}
            self._items.append(Item(SEARCH, search | {"id": self._place["id"], "page": page.name}))
        onward: list[tuple[Link, Json, int]] = [(way, {}, 1) for way in ways]
        onward += self._narrower(context, may_narrow) if is_capped else self._next(context, total, whole)
        listing = digest(repr((self._place.get("branch"), self._words)))
        requests = [
            self._navigator.request(
                way,
                place | {"branch": branch, "hops": self._place.get("hops", 0) + 1},
                self._request.priority + deeper,
            )
            for number, (way, place, deeper) in enumerate(onward)
            if (branch := digest(f"{listing} {way.page.name} {number}")) not in done
        ]
        self._items += (Item(GAP, {"gap": f"in a {page.name} page, {gap}"}) for gap in context.tree.gaps)
        return Outcome(requests, self._items)

    @functools.cached_property
    def _context(self) -> Context:
        page = self._page
        return self._within(data.read(self._request, self._capture, page.format, page.encoding, page.parts))

    def _within(self, tree: Tree) -> Context:
        return navigation.context_of(
            self._region, tree, self._capture.time, self._capture.head.status, self._place
        )

    def _is_blank_next_page(self, context: Context) -> bool:
        """Return whether a link to a next page has led to HTML with no list, not even an empty one."""
        page = self._page
        is_linked = "number" in self._place and all(follow.click for follow in page.next)
        if not is_linked or self._shown or page.expect or not looks_like_html(self._capture.content):
            return False
        repeats = [spec.repeat for spec in page.records] + [follow.repeat for follow in page.follows]
        lists = [repeat.each for repeat in repeats if repeat.each]
        lines = re.split(r"[\n\t]", inner_text(context.node))
        is_said = any(is_empty_note([line]) for line in lines)
        return bool(lists) and not is_said and not any(each.holds(context) for each in lists)

    def _total(self, context: Context) -> int | None:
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
        if "number" not in self._place:  # later pages need not repeat it
            raise ContentError(f"it shows no total ({value.where})")
        return None

    def _records(self, page: Context) -> Iterator[Json]:
        """A page that should show one record and shows none is an error, such as a notice of maintenance."""
        is_empty = bool(self._page.records)
        for spec in self._page.records:
            is_empty &= not spec.repeat.each
            for match in self._matches(spec.repeat, page, marks=True):
                context = spec.repeat.admit(match)
                draft = drafts.read(spec, context, self._note_field) if context else {}
                is_empty &= bool(context) and not draft
                if draft:
                    self._mark(repr(_texts(draft)))
                    drafts.tidy(draft, self._region, page)
                    yield draft
        if is_empty:
            raise ContentError("none of its record's fields matches anything")

    def _note_field(self, spec: RecordSpec, context: Context, name: str, found: list[Piece]) -> None:
        if found:
            self._matched.add(f"{spec.type.name}.{name}")
        if self._observe:
            self._observe(spec, context, name, found)

    def _matches(self, repeat: Repeat, page: Context, *, marks: bool) -> Iterator[Context]:
        for match in repeat.matches(page):
            if marks and repeat.each:
                self._mark(line_of(match.node))
            yield match

    def _ways(self, follow: Follow, page: Context, *, marks: bool = False) -> Iterator[Link]:
        matches = self._matches(follow.repeat, page, marks=marks)
        for way in itertools.islice(
            (way for match in matches for way in self._from(follow, match)), self._limit
        ):
            if marks and follow.click:
                self._mark(way.words)
                self._shown += [digest(way.click.url)] * (way.click.method == "GET")
            yield way

    def _from(self, follow: Follow, match: Context) -> list[Link]:
        found = list(navigation.ways(self._region, follow, match))
        if follow.repeat.each and follow.repeat.each.finder == "rows":
            is_served = bool(found) or follow.repeat.admit(match) is None
            self._leads[match.node] = is_served or self._leads.get(match.node, False)
        return found

    def _mark(self, words: str) -> None:
        self._shown.append(digest(words))
        self._words.append(words)

    def _lost_place(self, whole: int) -> list[Item]:
        """A last page that repeats is an end. A step back may also be a session that was forgotten."""
        earlier, region = self._place["earlier"], self._region
        went_back = self._shown and whole in (earlier[:-1] or earlier)
        can_tell = self._page.expired or region.expired or any(page.total for page in region.pages.values())
        if can_tell or not went_back:
            return []
        gap = (
            f"the next {self._page.name} page was an earlier one again, so the site may have lost its place. "
            "Give the page a 'total' or an 'expired', or end its 'next' with 'when'"
        )
        return [Item(GAP, {"gap": gap})]

    def _next(self, context: Context, total: int | None, whole: int) -> Iterable[tuple[Link, Json, int]]:
        number, offset = self._place.get("number", 1), self._place.get("offset", 0)
        # The pages numbered 1, 2, 4, 8 and so on, and the last: enough to notice any cycle.
        earlier = [*self._place.get("earlier", [])[: (number - 1).bit_length()], whole]
        for follow in self._page.next if number < (self._limit or MAX_HOPS + 1) else ():
            place = {"number": number + 1, "earlier": earlier}
            place |= {"capped": self._place["capped"]} if "capped" in self._place else {}
            if follow.offset:  # by the rows that came, since a server may send fewer than were asked for
                place["offset"] = offset + len(follow.offset.nodes(context))
                if place["offset"] == offset or (total is not None and place["offset"] >= total):
                    continue
            for match in follow.repeat.matches(context):
                for way in navigation.ways(self._region, follow, match, place):
                    return [(way._replace(is_listed=False), place, 0)]
        return []

    def _narrower(self, context: Context, may_narrow: bool) -> list[tuple[Link, Json, int]]:
        """Depth first, so that a site which ignores the search is noticed after few requests."""
        place = {"capped": [*self._place.get("capped", ()), self._place["id"]]}
        self.is_stuck = not may_narrow or len(place["capped"]) > MAX_NARROWINGS
        follows = [] if self.is_stuck else self._page.narrow
        found = [(way, place, 1) for follow in follows for way in self._ways(follow, context)]
        if not found:
            self._items.append(
                Item(GAP, {"gap": f"the site cut the results of a {self._page.name} page short"})
            )
        return found


def _texts(draft: Json) -> object:
    fields = [text for text, _ in draft.get("fields", {}).values()]
    return fields, [_texts(child) for children in draft.get("children", {}).values() for child in children]
