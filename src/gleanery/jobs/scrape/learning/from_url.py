"""The learning of a definition from one URL: its list with the next page and the details, or its values."""

import json
import re

from gleanery.jobs.scrape.learning.sampler import Learned, Sampler
from gleanery.jobs.scrape.learning.url_pattern import url_pattern
from gleanery.model import urls
from gleanery.model.errors import ContentError, GleaneryError
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.page.document import Element, Page
from gleanery.page.learning import data_lists, next_page
from gleanery.page.learning.columns import Column, find_columns, matches, text_in
from gleanery.page.learning.lists import Listing, find_list
from gleanery.page.learning.page_values import find_values, is_about_one_thing, is_built_by_scripts
from gleanery.page.learning.total_rows import doubtful_rows, path_without_totals
from gleanery.page.selectors.data import Reply
from gleanery.page.tables.html_grid import span
from gleanery.page.tree import line_of

DETAIL_PAGES = 3
MAX_DETAIL_COLUMNS = 10
MAX_VALUES = 30  # of a page with no list


def learn(url: str, sampler: Sampler) -> Learned:
    """Return a definition for the page at a URL. Raise GleaneryError if it cannot be fetched, or is empty."""
    page = sampler.fetch_one(url).page
    learned = Learned({"url": url_pattern([page.url])}, [url])
    try:
        if data_lists.is_data_reply(page):
            _learn_data(page, learned)
        else:
            _learn_page(page, learned, sampler)
    except ContentError as error:
        raise GleaneryError(f"{url}: {error}.") from None
    if not learned.definition["elements"]:
        raise GleaneryError("\n".join([f"{url}: has no list and no values to learn.", *learned.warnings]))
    return learned


def _learn_data(page: Reply, learned: Learned) -> None:
    table = data_lists.find_table(page)
    learned.definition |= {key: value for key, value in (("rows", table.rows), ("next", table.next)) if value}
    learned.definition["elements"] = _elements(
        table.columns if any(one.filled for one in table.columns) else []
    )
    if table.sign_of_more:
        learned.warnings.append(
            f"{table.sign_of_more} suggests more pages, but the reply has no URL for the next. "
            "List their URLs in a file, and give it to scrape with --urllist."
        )
    if table.left_out:
        learned.warnings.append(f"the definition leaves out the last {count(table.left_out, 'key')}.")


def _learn_page(page: Page, learned: Learned, sampler: Sampler) -> None:
    listing, onward = find_list(page), next_page.find_next(page)
    columns = find_columns(page, listing.rows) if listing and (listing.is_main or onward) else []
    passed_over = ""
    if listing and columns and not onward and _is_inner_list(page, listing, columns):
        passed_over, columns = f"its list of {count(len(listing.rows), 'row')} ({listing.selector})", []
    links = pages_among(page, _links_of(page, listing, columns)) if listing else []
    sampler.fetch([*links, *_on_the_same_host(page, [onward.url] if onward else [])])
    second = sample.page if onward and (sample := sampler.samples.get(onward.url)) else None
    if onward:
        learned.definition["next"] = next_page.best_selector(onward, second)
        if onward.url in sampler.failures:
            learned.warnings.append(
                f"the next page could not be tried: {onward.url}: {sampler.failures[onward.url]}."
            )
    elif button := next_page.find_more_button(page):
        action = json.dumps(presses_of(button), ensure_ascii=False)
        learned.warnings.append(f'a button seems to load more rows. To click it, add "actions": {action}')
    if listing and columns:
        learned.definition["rows"] = rows_selector(page, listing)
        learned.definition["elements"] = _elements(columns) | _details(
            page, listing, columns, links, learned, sampler
        )
        learned.warnings += _doubts(listing, second)
        learned.warnings += totals_left(learned.definition["rows"], [page, *filter(None, [second])])
        return
    learned.definition["elements"] = {
        one.name: _trimmed(one.spec, page) for one in find_values([page])[:MAX_VALUES]
    }
    if is_built_by_scripts(page) and not sampler.options.get("headless"):
        learned.warnings.append("the page seems to be built by scripts. Add --headless to render it first.")
        learned.is_complete = False
    elif passed_over:
        learned.warnings.append(
            f"the page seems to be about one thing, so these are its own values, and not {passed_over}. "
            "For that list, give learn a CSV file with two of its rows."
        )
    elif learned.definition["elements"]:
        learned.warnings.append(
            "the page has no main list, so these are its own values. "
            "To choose others, or a list that was missed, give learn a CSV file of examples."
        )


def presses_of(button: Json) -> list[Json]:
    """Return the actions that press a button until it loads no more rows."""
    return [{"click": button, "repeat": True}]


def rows_selector(page: Page, listing: Listing) -> Json:
    """Return the `rows` of a definition for a list, which leaves out its totals."""
    path = path_without_totals(page, listing.rows)
    return {"selector": path} if path else {"css": listing.selector}


def totals_left(rows: Json, pages: list[Page]) -> list[str]:
    """Return a warning if a definition's `rows` matches what may be a total or a note on these pages."""
    for page in pages:
        found = [row for row in matches(rows, page, page.root) if isinstance(row, Element)]
        for row in doubtful_rows(found):
            return [
                f'the row "{line_of(row)[:60]}" of {page.url} may be a total or a note. '
                "If it is, delete it from the table before you add up a column."
            ]
    return []


def _is_inner_list(page: Page, listing: Listing, columns: list[Column]) -> bool:
    return not any(_links_of(page, listing, columns)) and is_about_one_thing(page, listing.rows)


def _trimmed(spec: Json, page: Page) -> Json:
    """Return an element that reads its text as a browser shows it, which only those in rows do unasked."""
    found = [] if spec.keys() & {"attribute", "data"} else matches(spec, page, page.root)
    is_untidy = any(isinstance(one, Element) and one.text != line_of(one) for one in found)
    return spec | {"attribute": "innerText"} if is_untidy else spec


def _elements(columns: list[Column]) -> Json:
    return {column.name: column.spec for column in columns}


def _on_the_same_host(page: Page, links: list[str]) -> list[str]:
    """Return the links that may be sampled. Another host may be one that the user never meant to reach."""
    return [link for link in links if link and urls.authority(link) == urls.authority(page.url)]


def _links_of(page: Page, listing: Listing, columns: list[Column]) -> list[str]:
    """Return the URL of each row's own page, or "" for a row that has none."""
    specs = [column.spec for column in columns if column.spec.get("attribute") == "href"]
    written = (text_in(spec, page, row).partition("\n")[0] for spec in specs[:1] for row in listing.rows[:20])
    return [(link and urls.fetchable(page.resolve(link) or "")) or "" for link in written]


def pages_among(page: Page, links: list[str]) -> list[str]:
    """Return the first few of a page's links that are worth sampling as its rows' own pages."""
    is_file = re.compile(r"(?i)\.(pdf|zip|gz|docx?|xlsx?|csv|jpe?g|png|mp[34])(\?|$)").search
    distinct = dict.fromkeys(_on_the_same_host(page, links))
    return [link for link in distinct if link != page.url and not is_file(link)][:DETAIL_PAGES]


def _details(
    page: Page, listing: Listing, columns: list[Column], links: list[str], learned: Learned, sampler: Sampler
) -> Json:
    """Return the elements for what the rows' own pages add to the list."""
    samples = sampler.fetch(links)
    if links and not samples:
        learned.warnings.append(
            f"no column comes from the rows' own pages: {links[0]}: {sampler.failures[links[0]]}."
        )
    rows = dict(zip(_links_of(page, listing, columns), listing.rows, strict=False))
    listed = [{text_in(column.spec, page, rows[link]) for column in columns} for link in samples]
    names = {column.name for column in columns}
    added: Json = {}
    for column in find_values([sample.page for sample in samples.values()]):
        is_listed = all(value in known for value, known in zip(column.values, listed, strict=True) if value)
        is_constant = len(samples) > 1 and len(set(column.values)) == 1
        if not (is_listed or is_constant or column.name in names) and len(added) < MAX_DETAIL_COLUMNS:
            added[column.name] = column.spec | {"follow": "link"}
    return added


def _doubts(listing: Listing, second: Page | None) -> list[str]:
    """Return a warning for each sign that the rows may be read wrongly."""
    doubts = []
    if second and not second.root.select(listing.selector):
        doubts.append(f"rows matches nothing on the next page, {second.url}. Check rows and next.")
    cells = (
        cell
        for row in listing.rows
        if row.tag == "tr"
        for cell in row.select(":scope > [rowspan], :scope > [colspan]")
    )
    if any(span(cell, "rowspan") > 1 or span(cell, "colspan") > 1 for cell in cells):
        doubts.append("some cells span rows or columns, so values beside them may land in the wrong column.")
    return doubts
