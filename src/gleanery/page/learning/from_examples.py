"""The learning of a selector from pages and the values that were copied from them.

`learn_value` finds each value on its page, makes many selectors that lead there, and tries them on every
example. The best agrees with the most examples and has the lowest cost, so some examples may be wrong.
"""

import enum
import functools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gleanery.model.errors import DefinitionError
from gleanery.page.document import Element, Node
from gleanery.page.learning.candidate_paths import PathMaker
from gleanery.page.learning.candidate_regexes import Cut, cuts
from gleanery.page.learning.row_parts import later_parts
from gleanery.page.learning.value_places import Place, TextIndex, is_within, key_of, shape_of
from gleanery.page.selectors.extractor import Extractor
from gleanery.page.selectors.regex import Regex
from gleanery.page.selectors.selector import XPathSelector
from gleanery.page.tree import line_of

MAX_SOURCES = 4  # examples from which candidates are made. All examples judge them.
MAX_PLACES = 8  # for each value
MAX_CANDIDATES = 2500
COST_OF_DISAGREEING = 40  # with every example. Only a far worse path is given up for one that fits less.
RIVAL_MARGIN = 1.0  # in cost

_selector = functools.lru_cache(maxsize=4096)(XPathSelector)
_regex = functools.lru_cache(maxsize=256)(Regex)


class Example(NamedTuple):
    """The values of one field on one page, or in one row of it. With none, it may have no such value."""

    index: TextIndex  # type: ignore[assignment]  # It hides the method of a tuple.
    values: Sequence[str]
    row: Node | None = None
    likely: Collection[Node] = ()  # text nodes that are preferred, if a value stands in several places
    may_differ: bool = False  # whether the page is newer than the values, so that numbers may have changed

    @property
    def scope(self) -> Node:
        """The node from which a selector starts."""
        return self.index.page.root if self.row is None else self.row

    def places(self, value: str) -> list[Place]:
        """Return the places of a value within the scope."""
        places = self.index.places(value)
        if self.row is None:
            return places
        inside = [place for place in places if is_within(place.node, self.row)]
        parts = later_parts(self.row)
        return inside or [place for place in places if any(is_within(place.node, part) for part in parts)]


class Rule(NamedTuple):
    """An XPath, the attribute to read in place of the text, and a regex whose one group is the value."""

    selector: str
    attribute: str = ""
    regex: str = ""
    flags: str = ""  # "g" if one text holds several values

    def as_json(self) -> dict[str, Any]:
        """Return the rule as an element of a scraperJSON definition."""
        regex = {"source": self.regex, "flags": list(self.flags)} if self.flags else self.regex
        keys = {"selector": self.selector, "attribute": self.attribute, "regex": regex}
        return {key: value for key, value in keys.items() if value}

    def extractor(self) -> Extractor:
        """Return the rule in compiled form."""
        regex = _regex(self.regex, self.flags) if self.regex else None
        return Extractor(_selector(self.selector), self.attribute or "text", regex)


class Verdict(enum.Enum):
    """How what a rule gives compares with an example. The value is the share of full agreement."""

    SAME = 1.0
    FEWER = 0.85  # some of the values, and nothing else
    ALIKE = 0.7  # another number of the same form, where the values may differ
    UNEXPECTED = 0.6  # a value where the example has none
    MORE = 0.4  # the values, and others
    NOTHING = 0.1
    OTHER = 0.0


@dataclass(frozen=True, slots=True)
class Fit:
    """A rule, with what it gives for each example and how that compares."""

    rule: Rule
    cost: float
    given: list[list[str]]
    verdicts: list[Verdict]
    rivals: tuple[Rule, ...] = ()  # rules that are about as good, and give other values for some example

    @property
    def agreed(self) -> int:
        """The number of examples whose values the rule gives exactly, not counting those with none."""
        return sum(
            v is Verdict.SAME and bool(given) for v, given in zip(self.verdicts, self.given, strict=True)
        )

    @property
    def loss(self) -> float:
        """The cost of the rule and of its disagreements, by which rules are ranked."""
        return self.cost + COST_OF_DISAGREEING * sum(1 - v.value for v in self.verdicts) / len(self.verdicts)


def learn_value(examples: Sequence[Example], name: str = "") -> Fit | None:
    """Return the rule that best gives the examples' values, or None if no value stands on its page.

    `name` is the field's. A label or a class that is like it is preferred.
    """
    fits = _ranked(examples, name)
    if not fits:
        return None
    best = _with_second_layout(fits, examples)
    near = (fit for fit in fits if fit.loss <= best.loss + RIVAL_MARGIN)
    rivals = tuple(fit.rule for fit in near if _keys(fit) != _keys(best))
    return Fit(best.rule, best.cost, best.given, best.verdicts, rivals)


def values_of(extractor: Extractor, example: Example) -> list[str]:
    """Return the filled values that an extractor gives in an example's scope, each on one line."""
    return flatten([extractor.shape(text) for text in extractor.texts(example.index.page, example.scope)])


def flatten(value: Any) -> list[str]:
    """Return the filled texts in nested lists, each on one line."""
    if isinstance(value, list):
        return [text for inner in value for text in flatten(inner)]
    return [line] if value and (line := " ".join(value.split())) else []


def judge(given: Sequence[str], example: Example, attribute: str = "") -> Verdict:
    """Compare what a rule gives with an example's values."""
    ours = [example.index.key(text, attribute) for text in given]
    wanted = [example.index.key(text, attribute) for text in example.values]
    if set(ours) == set(wanted) or "".join(ours) == "".join(wanted):  # One value may have several lines.
        return Verdict.SAME
    if not ours or not wanted:
        return Verdict.UNEXPECTED if ours else Verdict.NOTHING
    if (
        example.may_differ
        and len(ours) == len(wanted) == 1
        and shape_of(ours[0]) == shape_of(wanted[0]) != "a"
    ):
        return Verdict.ALIKE
    if set(ours) < set(wanted):
        return Verdict.FEWER
    return Verdict.MORE if set(ours) > set(wanted) and len(ours) <= 3 * len(wanted) + 2 else Verdict.OTHER


def _keys(fit: Fit) -> list[set[str]]:
    return [set(map(key_of, given)) for given in fit.given]


def _ranked(examples: Sequence[Example], name: str) -> list[Fit]:
    """Return the rules that agree with some example, best first. Those that cannot win are not all tried."""
    fits: list[Fit] = []
    bound = float("inf")
    for rule, cost in sorted(_candidates(examples, name).items(), key=lambda pair: pair[1])[:MAX_CANDIDATES]:
        if cost > bound:
            break
        if fit := _try(rule, cost, examples, bound):
            fits.append(fit)
            bound = min(bound, fit.loss + RIVAL_MARGIN)
    return sorted(fits, key=lambda fit: (round(fit.loss, 3), len(fit.rule.selector)))


def _try(rule: Rule, cost: float, examples: Sequence[Example], bound: float) -> Fit | None:
    """Return a rule's fit, or None if it gives no example's value or its loss passes `bound`."""
    given, verdicts, lost = [], [], 0.0
    share = 1 / len(examples)
    for example in examples:
        try:
            extractor = rule.extractor()
            texts = extractor.texts(example.index.page, example.scope)
        except DefinitionError:  # as for a tag that XPath reads as an operator
            return None
        values = flatten([extractor.shape(text) for text in texts[: 10 * len(example.values) + 50]])
        given.append(values)
        verdicts.append(judge(values, example, rule.attribute))
        # Blank and repeated matches would clutter the results.
        cost += share * 2 * (len(texts) > len(values) or len(set(values)) < len(values) > len(example.values))
        # The lines of a cell are more likely several values than one.
        cost += share * 3 * (verdicts[-1] is Verdict.SAME and len(values) < len(set(example.values)))
        lost += share * COST_OF_DISAGREEING * (1 - verdicts[-1].value)
        if cost + lost > bound:
            return None
    useful = (Verdict.SAME, Verdict.FEWER, Verdict.MORE)
    is_useful = any(values and verdict in useful for values, verdict in zip(given, verdicts, strict=True))
    return Fit(rule, cost, given, verdicts) if is_useful else None


def _with_second_layout(fits: list[Fit], examples: Sequence[Example]) -> Fit:
    """Return the best fit, joined with a rule for the examples in which it finds nothing, if that helps."""
    best = fits[0]
    missed = [e for e, verdict in zip(examples, best.verdicts, strict=True) if verdict is Verdict.NOTHING]
    for other in _ranked(missed, "")[:10] if missed else ():
        if other.rule[1:] == best.rule[1:]:
            rule = best.rule._replace(selector=f"{best.rule.selector} | {other.rule.selector}")
            if (
                both := _try(rule, best.cost + other.cost, examples, best.loss)
            ) and both.agreed > best.agreed:
                return both
    return best


def _candidates(examples: Sequence[Example], name: str) -> dict[Rule, float]:
    """Return the rules that lead to some value of the first examples that have one, with their costs."""
    costs: dict[Rule, list[float]] = defaultdict(list)
    sources = 0
    for example in examples:
        own: dict[Rule, float] = {}
        for rule, cost in _rules(example, name):
            own[rule] = min(cost, own.get(rule, cost))
        for rule, cost in own.items():
            costs[rule].append(cost)
        if (sources := sources + bool(own)) == MAX_SOURCES:
            break
    return {rule: sum(each) / len(each) for rule, each in costs.items()}


def _rules(example: Example, name: str) -> Iterator[tuple[Rule, float]]:
    maker, values = PathMaker(example.index, example.scope, name), example.values
    several = len(values) > 1
    for value in dict.fromkeys([*values[:3], *values[-1:], *([" ".join(values)] if several else [])]):
        places = sorted(example.places(value), key=lambda place: not _is_likely(place, example))
        for place in places[:MAX_PLACES]:
            doubt = 3.0 * (bool(example.likely) and not _is_likely(place, example))
            doubt += 1.2 * bool(place.attribute) + 2.0 * bool(place.around)
            shapes = [Cut(0, "")]
            if place.around:
                shapes = sorted(cuts(place.around[0], value, place.around[1], is_one_of_several=several))[:10]
            for cost, node, attribute in _readings(place, example):
                paths = sorted(set(maker.paths(node)))
                for path in paths[:25] if place.around else paths:
                    reads = "" if path.xpath.endswith("text()[normalize-space()][1]") else attribute
                    for cut in shapes:
                        yield (
                            Rule(path.xpath, reads, cut.source, cut.flags),
                            doubt + cost + path.cost + cut.cost,
                        )


def _is_likely(place: Place, example: Example) -> bool:
    return not place.attribute and any(is_within(text, place.node) for text in example.likely)


def _readings(place: Place, example: Example) -> Iterator[tuple[float, Node, str]]:
    """Yield the nodes whose text or attribute is that of a place, each with a cost and what to read."""
    node, spans = place.node, example.index.spans
    if place.attribute:
        yield 0, node, place.attribute
        return
    if not isinstance(node, Element):
        yield 0.3, node, ""
    for level, outer in enumerate([node, *node.ancestors][:5]):
        if isinstance(outer, Element) and (spans[outer] == spans[node] or (place.around and level == 1)):
            reads_well = " ".join(outer.text.split()) == line_of(outer) or not line_of(outer)
            yield 0.05 * level + 0.3 * (not reads_well), outer, "" if reads_well else "innerText"
        if outer == example.scope:
            return
