"""How often each element of a definition was filled, and which have fallen since an earlier scrape."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gleanery.export.text_formats import shell_quote
from gleanery.jobs.base import STOPPED_MATCHING
from gleanery.jobs.scrape import history
from gleanery.jobs.scrape.extraction import ROWS, is_filled
from gleanery.jobs.scrape.history import Reading
from gleanery.jobs.scrape.main_text import MAIN_TEXT
from gleanery.jobs.scrape.results import Result, newest
from gleanery.model.units import count
from gleanery.store import runs, scopes
from gleanery.workspace.folder import Workspace

WELL_FILLED, NEARLY_EMPTY = 0.5, 0.2  # a share of the pages, and a share of the rate before
MIN_SAME_PAGES = 3  # that have lost a value, before it counts as a break
MIN_OTHER_PAGES = 5  # where the URLs are not those of the earlier scrape
BY_CHANCE = 0.001  # the greatest likelihood that so many other pages simply lack the value
MAX_ROWS = 200  # of each listing


@dataclass(slots=True)
class FillRates:
    """How many pages a definition read, how many filled each element, and the hints for the empty ones."""

    pages: int = 0
    filled: Counter[str] = field(default_factory=Counter)
    hints: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


def count_fills(scraped: Iterable[Result]) -> dict[str, FillRates]:
    """Return the fill rates of these results, by the name of their definition."""
    table: dict[str, FillRates] = defaultdict(FillRates)
    for result in scraped:
        if result.scraper:
            fill = table[result.scraper]
            fill.pages += 1
            flat = ((name, bool(values)) for name, values in result.values.items())
            for name, filled in flat if result.scraper == MAIN_TEXT else _filled(result.values, ""):
                fill.filled[name] += filled
                if not filled and name in result.hints:
                    fill.hints[name][result.hints[name]] += 1
    return table


def _filled(values: dict[str, list[Any]], prefix: str) -> Iterator[tuple[str, bool]]:
    for name, matches in values.items():
        yield prefix + name, is_filled(matches)
        # The objects of JSON may differ in their keys, and stand among texts.
        if records := [match for match in matches if isinstance(match, dict)]:
            merged = {
                key: [value for record in records for value in record.get(key, [])] for key in records[0]
            }
            yield from _filled(merged, f"{prefix}{name}.")


class Drop(NamedTuple):
    """An element that is filled less than half as often as in an earlier scrape."""

    sentence: str
    is_break: bool  # whether it was well filled, is nearly empty, and has enough pages to show that
    element: str = ""


def drops(workspace: Workspace, run: runs.Run) -> list[Drop]:
    """Return the drops in a run, by comparison with the earlier ones.

    A break is looked for in several earlier runs, so that one broken run does not hide it from the next.
    """
    if not run.config["definitions"]:
        return []
    with workspace.store.read() as db:
        chosen = newest(db, run.id)
        first = scopes.finished(db, run.id, 0, history.SAMPLE)
    # A run that is given new URLs on another day is compared with its own beginning too.
    last_asked = max((scope.touched for scope in chosen), default=0)
    begun = history.readings(workspace, run, [scope for scope in first if scope.touched < last_asked])
    added = history.readings(workspace, run, [s for s in chosen if s.touched == last_asked]) if begun else []
    found: dict[tuple[str, str], Drop] = {}
    comparisons = [
        *((now, history.earlier(workspace, now)) for now in history.readings(workspace, run, chosen)),
        *((now, (before for before in begun if before.name == now.name)) for now in added),
    ]
    for now, baselines in comparisons:
        for age, before in enumerate(baselines):
            for element, drop in _compare(workspace, before, now):
                known = found.get((now.name, element))
                if (drop.is_break and not (known and known.is_break)) or (not age and not known):
                    found[now.name, element] = drop._replace(element=element)
            if not age and not _may_be_broken(now, count_reading(workspace, now, now.found)):
                break
    return list(found.values())


def shortfall(workspace: Workspace, found: Iterable[Drop], failed: int) -> str:
    """Return why a run with these drops and so many failed URLs is incomplete, or "" if it is not."""
    reasons = [f"{count(failed, 'URL')} failed"] if failed else []
    if any(drop.is_break for drop in found):
        reasons.append(f"{STOPPED_MATCHING}, so run: gleanery mend {shell_quote(workspace.folder)}")
    return "; ".join(reasons)


def _may_be_broken(reading: Reading, fill: FillRates) -> bool:
    is_unpaged = "next" in reading.definition and all(len(one.pages) == 1 for one in reading.found.values())
    return is_unpaged or min(fill.filled.values(), default=0) <= NEARLY_EMPTY * fill.pages


def count_reading(workspace: Workspace, reading: Reading, urls: Iterable[str]) -> FillRates:
    """Count the pages, or a listing's rows. One whose linked page failed says nothing about a selector."""
    fill = FillRates()
    for url in urls:
        findings = reading.found[url]
        files = tuple(f"{link}: " for link, _ in findings.failed_files)
        for row in itertools.islice(findings.rows(workspace), MAX_ROWS):
            if all(error.startswith(files) for error in row.errors):
                fill.pages += 1
                fill.filled.update({name: int(filled) for name, filled in _filled(row.values, "")})
    return fill


def _compare(workspace: Workspace, old: Reading, new: Reading) -> Iterator[tuple[str, Drop]]:
    shared = [url for url in new.found if url in old.found]
    is_same_list = 2 * len(shared) > len(new.found) or len(shared) >= MIN_OTHER_PAGES
    before = count_reading(workspace, old, shared if is_same_list else old.found)
    after = count_reading(workspace, new, shared if is_same_list else new.found)
    yield from _listing_drops(old, new, shared)
    usual = [name for name, filled in before.filled.items() if filled and name in after.filled]
    unit = "rows" if ROWS in new.definition else "pages"
    lost = sum(not after.filled[name] for name in usual)
    for name in usual:
        was, now = before.filled[name] / before.pages, after.filled[name] / after.pages
        if is_same_list:
            is_enough = was * after.pages >= MIN_SAME_PAGES or 2 * lost > len(usual)
        else:
            chance = (1 - (before.filled[name] + 1) / (before.pages + 2)) ** (
                after.pages - after.filled[name]
            )
            is_enough = after.pages >= MIN_OTHER_PAGES and chance <= BY_CHANCE
        if now < was / 2 and (is_same_list or is_enough):
            sentence = f"{name} in {new.name} is filled on {now:.0%} of {unit}, down from {was:.0%}"
            yield name, Drop(sentence, is_enough and was >= WELL_FILLED and now <= NEARLY_EMPTY * was)


def _listing_drops(old: Reading, new: Reading, shared: list[str]) -> Iterator[tuple[str, Drop]]:
    """Yield a drop if the listings have lost their rows, or end after a first page that is still full."""
    pairs = [(old.found[url], new.found[url]) for url in shared]
    sizes = [(before.pages[0].data.get(ROWS, 0), now.pages[0].data.get(ROWS, 0)) for before, now in pairs]
    was, now = sum(before for before, _ in sizes), sum(after for before, after in sizes if before)
    if ROWS in new.definition and now < was / 2:
        # A list may well shrink, so only one with nothing left counts as a break.
        is_break = sum(bool(before and after) for before, after in sizes) <= NEARLY_EMPTY * len(sizes)
        yield ROWS, Drop(f"rows in {new.name} has {now:,} matches, down from {was:,}", is_break)
    paged = [
        len(after.pages) == 1 and not after.errors and size[1] >= size[0]
        for (before, after), size in zip(pairs, sizes, strict=True)
        if len(before.pages) > 1
    ]
    if "next" in new.definition and paged and sum(paged) >= (1 - NEARLY_EMPTY) * len(paged):
        yield "next", Drop(f"next in {new.name} no longer leads past the first page", True)
