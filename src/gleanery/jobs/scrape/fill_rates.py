"""How often each element of a definition was filled, and which have fallen since an earlier scrape."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gleanery.jobs.scrape.extraction import is_filled
from gleanery.jobs.scrape.results import Result, results
from gleanery.store import runs, scopes
from gleanery.workspace.folder import Workspace

SAMPLE = 500  # how many of a run's results are compared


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
            for name, filled in _filled(result.values, ""):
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


def drops(workspace: Workspace, run: runs.Run) -> Iterator[str]:
    """Yield a sentence for each element whose fill has halved since the last scrape by these definitions."""
    with workspace.store.read() as db:
        earlier = runs.newest(db, 200, run.id, run.job)
    alike = (other for other in earlier if other.config["definitions"] == run.config["definitions"])
    sampled = (
        _sample(workspace, other.id) for other in sorted(alike, key=lambda other: other.name != run.name)
    )
    before = next((sample for sample in sampled if any(fill.filled for fill in sample.values())), {})
    after = _sample(workspace, run.id) if before else {}
    for name in before.keys() & after.keys():
        for element, filled in before[name].filled.items():
            was, now = filled / before[name].pages, after[name].filled[element] / after[name].pages
            if now < was / 2:
                yield f"{element} in {name} is filled on {now:.0%} of pages, down from {was:.0%}"


def _sample(workspace: Workspace, run: int) -> dict[str, FillRates]:
    with workspace.store.read() as db:
        chosen = scopes.finished(db, run, 0, SAMPLE)
    return count_fills(results(workspace, chosen))
