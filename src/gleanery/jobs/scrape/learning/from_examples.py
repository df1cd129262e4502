"""The learning of a definition from a file of examples, which come from pages or from a listing's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from gleanery.jobs.scrape.learning.examples_file import ExampleRow, read_examples
from gleanery.jobs.scrape.learning.from_url import totals_left
from gleanery.jobs.scrape.learning.sampler import Learned, Sampler
from gleanery.jobs.scrape.learning.url_pattern import url_pattern
from gleanery.model.errors import GleaneryError
from gleanery.page.learning.example_rows import learn_rows, locate_rows
from gleanery.page.learning.from_examples import Example, Fit, Verdict, learn_value
from gleanery.page.learning.lists import find_list
from gleanery.page.learning.next_page import find_next
from gleanery.page.learning.value_places import TextIndex

Located = list[tuple[ExampleRow, Example]]  # each row of the file, and where its values should stand


def learn(path: Path, sampler: Sampler) -> Learned:
    """Return the definition that gives the file's values. Raise GleaneryError if none can be learned."""
    rows = read_examples(path)
    samples = sampler.fetch(row.url for row in rows)
    indexes = {url: TextIndex(sample.page) for url, sample in samples.items()}
    learned = Learned({"url": url_pattern(sample.capture.url for sample in samples.values())}, list(samples))
    for url, row in {row.url: row for row in reversed(rows) if row.url not in samples}.items():
        _fall_short(learned, f"{path}, row {row.number}: {url}: {sampler.failures[url]}.")
    distinct = {(row.url, str(row.cells)): row for row in rows if row.url in samples}
    located = [(row, Example(indexes[row.url], ())) for row in distinct.values()]
    if max(Counter(row.url for row, _ in located).values(), default=0) > 1 or _is_one_row(located):
        located = _in_listing(path, located, learned)
    elements = learned.definition["elements"] = {}
    for name in rows[0].cells if located else ():
        examples = [example._replace(values=row.cells[name]) for row, example in located]
        if not any(example.values for example in examples):
            learned.warnings.append(f"{path}: column {name} has no example, so it is left out.")
            continue
        if fit := learn_value(examples, name):
            elements[name] = fit.rule.as_json()
        elif "rows" in learned.definition and not any(e.index.places(v) for e in examples for v in e.values):
            learned.warnings.append(
                f"{path}: column {name} is left out. If its values are on the rows' own pages, "
                "give learn the listing's URL in place of the file."
            )
        for at, (row, _) in enumerate(located):
            place = f"{path}, row {row.number}, column {name}"
            for problem in _problems(examples[at], fit, at):
                _fall_short(learned, f"{place}: {problem}")
            if fit and fit.verdicts[at] is Verdict.UNEXPECTED:
                learned.warnings.append(
                    f"{place}: is blank, but the selector gives {_quoted(fit.given[at])}."
                )
    if not elements:
        hint = ["If a script draws the values, add --headless."] if samples else []
        raise GleaneryError("\n".join([*learned.warnings, " ".join(["nothing could be learned.", *hint])]))
    if len(located) == 1:
        learned.warnings.append("one example may not show what varies. Add two more for a safer definition.")
    return learned


def _is_one_row(located: Located) -> bool:
    """Return whether there is a lone example, whose values all stand in one row of its page's main list."""
    if len(located) != 1:
        return False
    ((row, example),) = located
    listing = find_list(example.index.page)
    values = [value for values in row.cells.values() for value in values]
    rows = listing.rows if listing and listing.is_main else []
    return any(all(example._replace(row=one).places(value) for value in values) for one in rows)


def _in_listing(path: Path, located: Located, learned: Learned) -> Located:
    """Add `rows` and `next` to the definition, and return each example that was found with its row."""
    wanted = [
        example._replace(values=[value for values in row.cells.values() for value in values])
        for row, example in located
    ]
    elements = locate_rows(wanted)
    rule = learn_rows(wanted, elements)
    found = []
    for (row, example), element in zip(located, elements, strict=True):
        if rule and element is not None:
            found.append((row, example._replace(row=element)))
            continue
        missing = [
            f"{path}, row {row.number}, column {name}: {problem}"
            for name, values in row.cells.items()
            for problem in _missing(example._replace(values=values))
        ]
        for problem in missing or [f"{path}, row {row.number}: no one row of {row.url} holds these values."]:
            _fall_short(learned, problem)
    if rule:
        learned.definition["rows"] = rule.as_json()
        learned.warnings += totals_left(rule.as_json(), [example.index.page for _, example in located[:1]])
        if onward := next(filter(None, (find_next(example.index.page) for _, example in located)), None):
            learned.definition["next"] = onward.selectors[0]
    return found


def _problems(example: Example, fit: Fit | None, at: int) -> list[str]:
    """Return a sentence for each way in which a fit does not give the values of the example at an index."""
    if not example.values or (fit and fit.verdicts[at] is Verdict.SAME):
        return []
    given = _quoted(fit.given[at]) if fit else "nothing"
    unfit = f"no selector fits every example. The best gives {given}, not {_quoted(example.values)}."
    return list(_missing(example)) or [unfit]


def _missing(example: Example) -> Iterator[str]:
    for value in example.values:
        if not example.places(value):
            nearest = example.index.nearest(value, example.scope)
            where = "on the page" if example.row is None else "in its row"
            advice = f"The nearest text is {_quoted([nearest])}." if nearest else "No text there is like it."
            yield f"{_quoted([value])} is not {where}. {advice}"


def _quoted(values: Sequence[str]) -> str:
    shown = [f'"{value[:79]}…"' if len(value) > 80 else f'"{value}"' for value in values[:3]]
    return (", ".join(shown) or "nothing") + (f" and {len(values) - 3} more" if len(values) > 3 else "")


def _fall_short(learned: Learned, warning: str) -> None:
    learned.warnings.append(warning)
    learned.is_complete = False
