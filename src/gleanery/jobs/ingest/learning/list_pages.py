"""The rows of a list page, its link to the next page, and the links to its rows' own pages."""

import re
from collections.abc import Sequence

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.learning import field_words, finders, other_parties
from gleanery.jobs.ingest.learning.draft_region import DraftRegion
from gleanery.jobs.ingest.learning.finders import Spec
from gleanery.jobs.ingest.learning.region_text import Block
from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.page.formats import binary_files
from gleanery.page.learning import data_lists, next_page
from gleanery.page.learning.lists import find_list
from gleanery.page.selectors.data import Reply
from gleanery.page.tree import is_data, line_of

DETAIL_PAGES = 3

_LINKS = [f"(.//a)[{place}]" for place in range(1, 5)]
_NO_PAGE = re.compile(r"(?i)\.(jpe?g|png|gif|webp|zip)(\?|$)")


def main_list(page: Context) -> Spec | None:
    """Return the `each` of a page's main list, or None if it has none."""
    tables = finders.tables(page)
    if not is_data(page.node) and (listing := find_list(page.tree.page)):
        known = set(listing.rows)
        tables = [table for table in tables if any(row.node in known for row in finders.rows(table[0], page))]
        if not tables:
            return {"css": listing.selector}
    if is_data(page.node):  # Arrays within the records are their children.
        arrays = [table for table in tables if len(finders.rows(table[0], page)) > 1]
        tables = [table for table in arrays if not any(table[0].startswith(f"{one}/") for (one,) in arrays)]
    table = max(tables, key=lambda table: len(finders.rows(table[0], page)), default=[None])
    return next(
        (spec for spec in table if spec and "name" in field_words.words(finders.words_of(spec))), table[0]
    )


def as_link(selector: Json) -> Spec:
    """Return what a `next` has in order to click the match of a selector."""
    return selector.get("selector") or {"click": selector}


def add_paging(draft: DraftRegion, block: Block, page: Context, each: Spec) -> None:
    """Give a list page its `expect` and its `next`, and warn if it may have rows that these do not reach."""
    block["expect"] = each
    if is_data(page.node):
        _add_data_paging(draft, block, page)
    elif onward := next_page.find_next(page.tree.page):
        second = draft.read(_on_the_same_host(page, [onward.url])).get(onward.url)
        block["next"] = as_link(next_page.best_selector(onward, second.tree.page if second else None))
        if second is None:
            draft.warnings.append("the next page was not tried. Check it with gleanery try.")
    elif next_page.find_more_button(page.tree.page):
        draft.fall_short("a script seems to load more rows, which the region does not reach. Add a 'next'.")


def _add_data_paging(draft: DraftRegion, block: Block, page: Context) -> None:
    """Follow the URL that a JSON reply gives for its next page. A spreadsheet or a PDF has no such page."""
    captures = (sample.capture for sample in draft.sampler.samples.values())
    capture = next(capture for capture in captures if capture.id == page.tree.capture)
    if binary_files.format_of(capture.content) or capture.head.mime == "text/csv":
        return
    reply = Reply(capture.content, capture.url, capture.head.mime, capture.head.charset)
    if reply.json is not None and (onward := data_lists.find_table(reply).next):
        block["next"] = onward["data"]
    else:
        draft.warnings.append("if this reply is one page of several, add a 'next' to the region.")


def link_in(rows: Sequence[Context]) -> str | None:
    """Return the XPath of the link that leads from each row to a page of its own, or None.

    A link whose words differ from row to row, such as a name, goes before one such as "Pay".
    """
    options = []
    for link in _LINKS:
        hrefs = [href for row in rows for href in _hrefs(link, row) if not _NO_PAGE.search(href)]
        is_own = len(hrefs) >= 0.8 * len(rows) and 3 * len(set(hrefs)) > len(rows) > 0
        if is_own and not _is_someone_elses(link, rows[0]):
            options.append(link)
    if options and all(len(_hrefs(".//a", row)) < 2 for row in rows):
        return ".//a"
    return max(options, key=lambda one: len({(*finders.texts(one, row),) for row in rows}) > 1, default=None)


def addresses(click: Spec, place: Context) -> set[str]:
    """Return where the links that a value finds lead."""
    hrefs = (node.attr("href") for node in finders.value_in(click, place).nodes(place))
    return {url for href in hrefs if href and (url := place.tree.page.resolve(href))}


def link_by_words(page: Context, wanted: set[str]) -> str | None:
    """Return an XPath that finds a link to one of some addresses by words that no other link has."""
    for link in page.node.select("a[href]"):
        url, text = page.tree.page.resolve(link.attr("href") or ""), line_of(link)
        if url and url in wanted and '"' not in text:
            path = f'//a[normalize-space()="{text}"]'
            if any(map(str.isalpha, text)) and len(addresses(path, page)) == 1:
                return path
    return None


def link_to(rows: Sequence[tuple[Context, set[str]]]) -> tuple[str, int]:
    """Return the XPath of the link that most often leads from a row to its given addresses, and how often."""
    counts = {link: sum(bool(addresses(link, row) & wanted) for row, wanted in rows) for link in _LINKS}
    return max(counts.items(), key=lambda item: item[1])


def details(draft: DraftRegion, rows: Sequence[Context]) -> tuple[str | None, list[Context]]:
    """Return the link from rows to their own pages, and a few of those pages."""
    if (click := link_in(rows)) is None:
        return None, []
    page = rows[0].tree.page
    links = (urls.fetchable(page.resolve(href) or "") or "" for row in rows for href in _hrefs(click, row))
    wanted = list(dict.fromkeys(_on_the_same_host(rows[0], list(links))))[:DETAIL_PAGES]
    if not (pages := draft.read(wanted)):
        why = (
            f"{wanted[0]}: {draft.sampler.failures[wanted[0]]}"
            if wanted
            else "they are no plain links on this host"
        )
        draft.warnings.append(f"no field comes from the rows' own pages: {why}.")
    return click, list(pages.values())


def _is_someone_elses(link: str, row: Context) -> bool:
    """Return whether a row's link stands in a column such as "Officer"."""
    links = finders.value_in(link, row).nodes(row)
    columns = (one for one in finders.columns(row) if other_parties.names_someone_else(finders.words_of(one)))
    cells = (cell for column in columns for cell in finders.value_in(column, row).nodes(row))
    return any(one in links for cell in cells for one in cell.select("a"))


def _hrefs(link: str, row: Context) -> list[str]:
    return finders.texts({"selector": link, "attribute": "href"}, row)


def _on_the_same_host(page: Context, links: Sequence[str]) -> list[str]:
    here = page.tree.page.url
    return [link for link in links if link and link != here and urls.authority(link) == urls.authority(here)]
