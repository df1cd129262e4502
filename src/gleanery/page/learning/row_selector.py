"""A CSS selector for the rows of a list."""

import re
from collections.abc import Iterable, Iterator

from gleanery.page.document import Element, Page
from gleanery.page.learning import css_steps as css
from gleanery.page.tables.html_grid import cells_of


def selector_for(page: Page, rows: list[Element]) -> str | None:
    """Return the sturdiest selector that matches just these rows, or else one that comes near, or None."""
    wanted = set(rows)
    errors: dict[str, int] = {}

    def first_exact(selectors: Iterable[str]) -> str | None:
        for selector in selectors:
            if selector not in errors:
                found = set(page.root.select(selector))
                errors[selector] = len(found - wanted) + 3 * len(wanted - found)
            if not errors[selector]:
                return selector
        return None

    def nearest() -> str:
        return min(errors, key=errors.__getitem__)

    exact = (
        first_exact(_by_names(rows))
        or first_exact(_narrowed(nearest(), page, wanted))
        or first_exact(_by_place(rows))
    )
    return exact or (nearest() if errors[nearest()] <= len(rows) / 3 else None)


def _narrowed(selector: str, page: Page, wanted: set[Element]) -> Iterator[str]:
    """Yield the selector with a condition against each name in the first thing that it wrongly matches."""
    for extra in [match for match in page.root.select(selector) if match not in wanted][:1]:
        yield from (f"{selector}:not({step})" for step in css.named_steps(extra))
        for inner in extra.select("*")[:10]:
            yield from (f"{selector}:not(:has({step}))" for step in css.named_steps(inner))


def _by_names(rows: list[Element]) -> Iterator[str]:
    """Yield selectors made of the tags and names of the rows and of what holds them, the shortest first."""
    first, tag = rows[0], css.tag(rows[0])
    shared = [step for step in css.named_steps(first) if all(row.matches(step) for row in rows)]
    shared.sort(key=lambda step: not re.search(r"(?i)item|card|product|result|row|post|entry", step))
    steps = [*(f"{tag}{step}" for step in shared), tag]
    parent, *above = css.ancestors(first)
    parents = [f"{css.tag(parent)}{step}" for step in css.named_steps(parent)]
    anchors = list(css.anchors(first))
    plain = steps[:-1] + [tag] * (tag not in ("div", "li", "a", "p", "tr"))
    plain += [f"{outer} > {step}" for outer in parents for step in steps]
    plain += [f"{anchor} {step}" for anchor in anchors for step in steps]
    path = f"{css.tag(parent)} > {steps[0]}"
    plain += [f"{anchor} {path}" for anchor in anchors] + [path]
    for up in above[:4]:
        plain += [f"{step} > {path}" for step in (*css.named_steps(up)[:2], css.tag(up))]
        path = f"{css.tag(up)} > {path}"
    yield from plain
    for condition in _conditions(rows):
        yield from (selector + condition for selector in plain)


def _by_place(rows: list[Element]) -> Iterator[str]:
    """Yield selectors that count the list's place among its siblings. A new box above breaks them."""
    parent, *above = css.ancestors(rows[0])
    holder, inner = (above[0], "> tbody >") if parent.tag == "tbody" and above else (parent, ">")
    for anchor in (*css.anchors(holder), ""):
        for condition in ("", *_conditions(rows)):
            yield f"{anchor} {css.position(holder)} {inner} {css.tag(rows[0])}{condition}".strip()


def _conditions(rows: list[Element]) -> list[str]:
    """Return pseudo-classes that hold for all the rows, and may not for the headings and gaps among them."""
    inner = [(css.named_steps(one) or [css.tag(one)])[0] for one in rows[0].select(":not(br)")[:20]]
    conditions = [f":has({step})" for step in dict.fromkeys(inner)][:8]
    if rows[0].tag == "tr":
        wide = f":has(> :nth-child({min(len(cells_of(row)) for row in rows)}))"
        conditions = [
            ":has(td)",
            wide,
            ":not(:first-child)",
            f":has(td){wide}",
            f":not(:first-child){wide}",
            *conditions,
        ]
    return [condition for condition in conditions if all(row.matches(condition) for row in rows[:100])]
