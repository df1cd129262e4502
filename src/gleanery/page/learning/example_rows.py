"""The rows of a listing, found from the values of a few of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from gleanery.page.document import Element, Node
from gleanery.page.learning.candidate_paths import Path, PathMaker
from gleanery.page.learning.from_examples import Example, Rule
from gleanery.page.learning.row_parts import later_parts
from gleanery.page.learning.total_rows import against_totals
from gleanery.page.learning.value_places import is_within, key_of
from gleanery.page.tree import elements

MAX_CANDIDATES = 400
MAX_PLACES = 20  # of the value by which a row is looked for

Kind = tuple[str, ...]


def locate_rows(rows: Sequence[Example], beside: Sequence[Sequence[str]] = ()) -> list[Element | None]:
    """Return the element that holds each example's values, or None where there is none.

    An example has all the values of one row, of which some may be wrong. The elements are all of one kind,
    and no two examples get the same. `beside` may have other texts of each row, which tell it from a
    mention of the same item in a sidebar.
    """
    counts = Counter((id(row.index), key_of(value)) for row in rows for value in set(row.values))
    by_kind: dict[Kind, dict[int, tuple[float, Element]]] = defaultdict(dict)
    for number, row in enumerate(rows):
        own = [value for value in row.values if counts[id(row.index), key_of(value)] == 1]
        others = [_around(row, text) for text in beside[number]] if beside else []
        for share, element in _holders(row, sorted(own or row.values, key=len)[-2:]):
            best = by_kind[_tags(element)]
            share += sum(element in holders for holders in others) / (2 * len(others) + 1)
            if share > best.get(number, (0.0,))[0]:
                best[number] = share, element

    def merit(kind: Kind) -> tuple[float, int]:
        holders = Counter(element for _, element in by_kind[kind].values())
        return round(sum(share for share, one in by_kind[kind].values() if holders[one] == 1), 3), len(kind)

    kind = max(by_kind, key=merit, default=None)
    found = {number: element for number, (_, element) in by_kind[kind].items()} if kind else {}
    holders = Counter(found.values())
    found = {number: element for number, element in found.items() if holders[element] == 1}
    while found and _may_widen([(rows[number].scope, element) for number, element in found.items()]):
        found = {n: element.parent for n, element in found.items() if isinstance(element.parent, Element)}
    return [found.get(number) for number in range(len(rows))]


def learn_rows(rows: Sequence[Example], located: Sequence[Element | None]) -> Rule | None:
    """Return the rule that best selects the located rows and all that are like them, if any selects those."""
    pairs = [(row, element) for row, element in zip(rows, located, strict=True) if element is not None]
    if not pairs:
        return None
    known = {element for _, element in pairs}
    pages = {row.scope: row for row, _ in pairs}
    peers = {peer for scope in pages for peer in _peers(scope, list(known))}
    row, first = pairs[0]
    plain = sorted(set(PathMaker(row.index, row.scope).by_names(first)))[:MAX_CANDIDATES]
    tests = [Path(0, ""), *(Path(0.8, f"[{tag}]") for tag in {child.tag: 0 for child in elements(first)})]
    # Where a record has two table rows, the number of cells may be all that tells the first.
    tests = tests[:4] + [Path(1.5, f"[count(*)={len(elements(first))}]")] * (first.tag == "tr")
    best: tuple[float, Rule] | None = None
    for cost, xpath in sorted(path.then(test) for path in plain for test in tests):
        if best and cost >= best[0]:
            break
        selector = (rule := Rule(xpath)).extractor().selector
        matches = {match for scope, row in pages.items() for match in selector.select(row.index.page, scope)}
        loss = (
            cost
            + 10 * bool(matches - peers)
            + (60 * len(peers - matches) + 20 * len(matches - peers)) / len(peers)
        )
        if known <= matches and (not best or loss < best[0]):
            best = loss, rule
    if not best:
        return None
    found = best[1].extractor().selector.select(row.index.page, row.scope)
    return Rule(best[1].selector + against_totals([one for one in found if isinstance(one, Element)], known))


def _holders(row: Example, anchors: Sequence[str]) -> Iterator[tuple[float, Element]]:
    """Yield each element around an anchor that holds much of a row's text, with its share of the values."""
    places = {value: [place.node for place in row.places(value)] for value in row.values}
    around = {value: _around(row, value) for value in places}
    # A title may be mentioned in its abstract too, so a place where a value stands alone counts for more.
    alone = {value: _around(row, value, is_alone=True) for value in places}
    starts = [node for anchor in anchors for node in places[anchor][:MAX_PLACES]]
    for element in dict.fromkeys(outer for node in starts for outer in (node, *node.ancestors)):
        is_small = len(row.index.spans[element]) <= 60 + 4 * len(places)
        if isinstance(element, Element) and is_small and not is_within(row.scope, element):
            parts = later_parts(element)
            held = {
                value: (1.0 if element in holders else 0.8)
                * (0.7 if alone[value] and alone[value].isdisjoint((element, *parts)) else 1.0)
                for value, holders in around.items()
                if not holders.isdisjoint((element, *parts))
            }
            if sum(map(len, held)) >= 0.4 * sum(
                len(value) for value in places if places[value] or len(places) > 2
            ):
                yield sum(held.values()) / len(places), element


def _around(row: Example, value: str, *, is_alone: bool = False) -> set[Node]:
    places = (place for place in row.places(value) if not (is_alone and place.around))
    return {outer for place in places for outer in (place.node, *place.node.ancestors)}


def _may_widen(found: Sequence[tuple[Node, Element]]) -> bool:
    """Return whether the rows' parents are rows too, as they are when each holds only one."""
    known = [element for _, element in found]
    if known[0].tag in ("td", "th"):
        return len({element.parent for element in known}) == len(known)
    scopes = {scope for scope, _ in found}
    parents = [peer.parent for scope in scopes for peer in _peers(scope, known)]
    return len(set(parents)) == len(parents) > len(scopes) and scopes.isdisjoint(parents)


def _peers(scope: Node, known: Sequence[Element]) -> list[Element]:
    """Return the elements that stand where the known rows do, and are built as they are."""
    settings = {_setting(row) for row in known}
    classes = {name for row in known if (name := row.attr("class"))}
    builds = {_build(row) for row in known}

    def is_alike(element: Element) -> bool:
        build = _build(element)
        return element.attr("class") in classes or any(2 * len(build & b) >= len(build | b) for b in builds)

    alike = (element for element in scope.select("*") if element.tag == known[0].tag)
    return [element for element in alike if _setting(element) in settings and is_alike(element)]


def _tags(element: Element) -> Kind:
    return tuple(outer.tag for outer in (element, *element.ancestors) if isinstance(outer, Element))


def _setting(element: Element) -> Kind:
    """Return the tags and the names of an element's ancestors, less the numbers that tell siblings apart."""
    outers = (outer for outer in element.ancestors if isinstance(outer, Element))
    names = (f"{_name(outer)}#{outer.attr('id') or ''}" if outer.tag != "body" else "" for outer in outers)
    return tuple(re.sub(r"\d+|odd|even", "", name) for name in names)


def _build(element: Element) -> frozenset[str]:
    inner = element.select("*")
    return frozenset([*(one.tag for one in inner), *map(_name, inner)])


def _name(element: Element) -> str:
    return ".".join([element.tag, *(element.attr("class") or "").split()[:1]])
