"""Records that go on over several sibling elements, as a <dt> does over its <dd>.

The first element is the row. The others are its later parts, which a selector reaches from there.
"""

import itertools
from collections.abc import Collection, Sequence

from gleanery.page.document import Element, Node
from gleanery.page.learning import css_steps as css
from gleanery.page.learning.xpath_steps import node_test
from gleanery.page.tree import elements

MAX_PARTS = 3  # after the row


def later_parts(row: Node) -> list[Element]:
    """Return the siblings over which a row may go on, when the list's other rows are not known."""
    if not isinstance(row, Element):
        return []
    later = (node for node in row.next_siblings if isinstance(node, Element))
    others = itertools.takewhile(lambda node: _kind(node) != _kind(row), later)
    return list(itertools.islice(others, MAX_PARTS))


def parts_of(rows: Sequence[Element]) -> dict[Element, list[Element]]:
    """Return the later parts of each row. There are none unless most rows have a few before the next row."""
    known = set(rows)
    parts = {row: _until(row, known) for row in rows}
    followed = [row for row, after in itertools.pairwise(rows) if row.parent == after.parent]
    if sum(0 < len(parts[row]) <= MAX_PARTS for row in followed) <= len(followed) / 2:
        return {}
    before = (node for node in rows[0].previous_siblings if isinstance(node, Element) and node.text.strip())
    leading = {_kind(node) for node in itertools.islice(before, 1)}
    if not parts[rows[-1]] and any(found and _kind(found[-1]) in leading for found in parts.values()):
        return {}  # The parts stand before their rows, so each row would get those of the next.
    return {row: found[:MAX_PARTS] for row, found in parts.items()}


def first_parts(rows: Sequence[Element]) -> list[Element]:
    """Return the elements that open the records, if these rows stand in later parts. Otherwise return []."""
    while len({row.parent for row in rows}) == len(rows) > 1:
        rows = [row.parent for row in rows if isinstance(row.parent, Element)]
    if len(rows) < 3 or (parent := rows[0].parent) is None or any(row.parent != parent for row in rows):
        return []
    siblings = [one for one in elements(parent) if one.text.strip()]
    start = siblings.index(rows[0]) if rows[0] in siblings else 0
    for opening in reversed(siblings[max(start - MAX_PARTS, 0) : start]):
        if _kind(opening) != _kind(rows[0]) and opening.matches("dt, h2, h3, h4, h5, :has(a[href])"):
            firsts = [one for one in siblings if _kind(one) == _kind(opening)]
            owned = [set(parts).intersection(rows) for parts in parts_of(firsts).values()]
            if sum(map(len, owned)) == len(rows) and max(map(len, owned)) == 1:
                return firsts
    return []


def step_to(part: Element, row: Element) -> str:
    """Return the XPath from a row to a later part. If that is missing, it does not reach the next row's."""
    before = itertools.takewhile(lambda node: node != part, row.next_siblings)
    between = [node for node in before if isinstance(node, Element)]
    filled = [one for one in later_parts(row) if one.text.strip()]
    wanted = _test(part, [row, *between, *filled])
    if filled == [part] and not between:
        return f"following-sibling::*[1][{wanted}]"
    step = f"following-sibling::*[{wanted} or {_test(row, [part])}][1][{wanted}]"
    earlier = sum(_kind(node) == _kind(part) for node in between)
    return "/".join([step] * (earlier + 1))


def _until(row: Element, rows: Collection[Element]) -> list[Element]:
    later = (node for node in row.next_siblings if isinstance(node, Element))
    filled = (node for node in itertools.takewhile(lambda node: node not in rows, later) if node.text.strip())
    return list(itertools.islice(filled, MAX_PARTS + 1))


def _kind(element: Element) -> tuple[str, str, int]:
    """Return an element's tag and first class, and the number of its cells if it is a table's row."""
    return element.tag, "".join(css.classes(element)[:1]), len(elements(element)) * (element.tag == "tr")


def _test(element: Element, others: Sequence[Element]) -> str:
    """Return a predicate that tells an element from the others that are not of its kind."""
    tag, name, cells = kind = _kind(element)
    rivals = {_kind(other) for other in others if other.tag == tag} - {kind}
    if name and rivals:
        tests = [f"contains(@class, '{name}')"]
    else:
        tests = [f"not(contains(@class, '{other}'))" for other in sorted({one[1] for one in rivals} - {""})]
    tests += [f"count(*)={cells}"] * any(one[1] == name for one in rivals)
    return f"self::{node_test(element)}" + "".join(f"[{test}]" for test in tests)
