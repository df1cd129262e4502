"""The comparison of a page with its older version, to learn again a selector that a redesign has broken."""

import difflib
import enum
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gleanery.model.errors import DefinitionError
from gleanery.page.document import Element, Node
from gleanery.page.labels.label_signs import Mark, look_of
from gleanery.page.learning.example_rows import learn_rows, locate_rows
from gleanery.page.learning.from_examples import (
    Example,
    Rule,
    Verdict,
    flatten,
    judge,
    learn_value,
    values_of,
)
from gleanery.page.learning.value_places import TextIndex, is_within, key_of, shape_of
from gleanery.page.selectors.extractor import Extractor
from gleanery.page.selectors.selector import Selector, XPathSelector

TOLERATED = 0.15  # the share of pages on which a sound selector may fail, since values come and go
CONVINCING = 0.8  # the share of pages on which a new selector must fit
MAX_ROWS = 12  # of each page, that are looked for on its new version
MAX_ALIGNED = 5000  # texts of a page. The time that alignment takes grows with their square.


class Versions:
    """The old and the new version of one page."""

    def __init__(self, old: TextIndex, new: TextIndex) -> None:
        self.old, self.new = old, new
        self.shared = set(old.keys) & set(new.keys)

    @functools.cached_property
    def moved(self) -> dict[int, int]:
        """For the index of an old text, that of the new text which stands in its place, changed or not."""
        old, new = (
            [key if key in self.shared else f" {shape_of(key)}" for key in index.keys[:MAX_ALIGNED]]
            for index in (self.old, self.new)
        )
        blocks = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 1000).get_matching_blocks()
        return {start + step: end + step for start, end, size in blocks for step in range(size)}


class Pair(NamedTuple):
    """The two versions of a page, or of one row of it."""

    versions: Versions
    old_row: Node | None = None
    new_row: Node | None = None

    @property
    def old(self) -> Example:
        """The old version, as an example without values."""
        return Example(self.versions.old, (), self.old_row)

    @property
    def new(self) -> Example:
        """The new version, as an example without values."""
        return Example(self.versions.new, (), self.new_row, may_differ=True)


class State(enum.Enum):
    """What became of a selector."""

    SOUND = "sound"
    MENDED = "mended"
    UNSURE = "unsure"  # There is a new rule, with too little evidence for it.
    LOST = "lost"  # It is broken, and no new rule was found.


@dataclass(frozen=True, slots=True)
class Finding:
    """A selector's state, its new rule if it has one, and the evidence for that."""

    state: State
    rule: Rule | None = None
    compared: int = 0  # the pages or rows that had a value before
    agreed: int = 0  # those that give the same value again
    changed: int = 0  # those that give another value of the same kind
    doubt: str = ""


def relearn_value(
    pairs: Sequence[Pair], extractor: Extractor, name: str = "", in_use: Extractor | None = None
) -> Finding:
    """Judge an extractor that read the old pages well, and learn it again if it fails on the new ones.

    `in_use` is the one to judge on the new pages, if it has been changed since.
    """
    in_use = in_use or extractor
    if extractor.attribute == "html":  # A redesign changes the markup, so the words are compared.
        finding = relearn_value(
            pairs, replace(extractor, attribute="text"), name, replace(in_use, attribute="text")
        )
        return replace(finding, rule=finding.rule and finding.rule._replace(attribute="html"))
    known = [(pair, values) for pair in pairs if (values := values_of(extractor, pair.old))]
    current = _compare(known, in_use)
    working = current.agreed + sum(
        _is_changed_in_place(pair, values, extractor, in_use) for pair, values in known
    )
    if len(known) - working <= TOLERATED * len(known):
        return current
    rules = _new_rules(pairs, extractor, name)
    options = [replace(_compare(known, rule.extractor()), rule=rule, doubt=doubt) for rule, doubt in rules]
    best = max(options, key=lambda option: (option.agreed, option.changed), default=None)
    fitting = current.agreed + current.changed
    if best is None or (
        best.agreed <= max(working, current.agreed) and best.agreed + best.changed <= fitting
    ):
        return current if 2 * fitting >= len(known) else replace(current, state=State.LOST)
    doubt = best.doubt
    if best.agreed + best.changed < CONVINCING * len(known):
        doubt = "too few of the old values came back"
    elif best.agreed < min(2, len(known)) and not all(_labelled(pair, extractor) for pair, _ in known):
        doubt = "the values have changed too, so it was found only by its place among the other texts"
    return replace(best, state=State.UNSURE if doubt else State.MENDED, doubt=doubt)


def relearn_rows(
    pairs: Sequence[Pair], selector: Selector, fields: Sequence[Extractor], in_use: Selector | None = None
) -> tuple[Finding, list[Pair]]:
    """Judge a selector of rows, and learn it again if need be. Also return the rows in both versions.

    `selector` and `fields` read the old pages. `in_use` is as for `relearn_value`.
    """
    old = [Pair(p.versions, row, p.new_row) for p in pairs for row in _select(selector, p.old)[:MAX_ROWS]]
    wanted = [p.new._replace(values=[v for field in fields for v in values_of(field, p.old)]) for p in old]
    located = locate_rows(wanted, [_texts_of(pair) for pair in old])
    agreed = sum(element is not None for element in located)
    current = {pair.new.scope: _select(in_use or selector, pair.new) for pair in pairs}
    if 2 * sum(bool(current[row.scope]) for row in wanted) >= len(wanted):
        kept = [
            _only_match(element, current[row.scope]) for row, element in zip(wanted, located, strict=True)
        ]
        if len(set(kept) - {None}) >= CONVINCING * agreed:
            in_order = [
                Pair(pair.versions, old_row, new_row)
                for pair in pairs
                for old_row, new_row in zip(
                    _select(selector, pair.old), current[pair.new.scope], strict=False
                )
            ]
            return Finding(State.SOUND, None, len(old), agreed), _paired(old, kept) or in_order[:MAX_ROWS]
    doubt = "" if agreed >= min(2, len(old)) else "the old rows are gone, so it was found only by its place"
    if doubt:
        wanted = [row._replace(values=_texts_in_place(pair)) for pair, row in zip(old, wanted, strict=True)]
        located = locate_rows(wanted)
    if (rule := learn_rows(wanted, located)) is None:
        return Finding(State.LOST, None, len(old)), []
    was = sum(len(_select(selector, pair.old)) for pair in pairs)
    now = sum(len(_select(rule.extractor().selector, pair.new)) for pair in pairs)
    if not doubt and abs(now - was) > max(was / 2, 2):
        doubt = f"it has {now:,} matches where the old one had {was:,}"
    state = State.UNSURE if doubt else State.MENDED
    return Finding(state, rule, len(old), agreed, 0, doubt), _paired(old, located)


def _select(selector: Selector, example: Example) -> list[Node]:
    return [node for node in selector.select(example.index.page, example.scope) if not isinstance(node, str)]


def _only_match(element: Element | None, matches: Sequence[Node]) -> Node | None:
    """Return the one match that holds a located row or stands in it, or None."""
    near = [m for m in matches if element is not None and (is_within(element, m) or is_within(m, element))]
    return near[0] if len(near) == 1 else None


def _paired(old: Sequence[Pair], new: Sequence[Node | None]) -> list[Pair]:
    return [pair._replace(new_row=row) for pair, row in zip(old, new, strict=True) if row is not None]


def _texts_of(pair: Pair) -> list[str]:
    """Return the longest texts of an old row that its new page has too."""
    old = pair.versions.old
    kept = (at for at in old.spans.get(pair.old.scope, ()) if old.keys[at] in pair.versions.shared)
    return sorted(flatten([old.texts[at].data for at in kept]), key=len)[-8:]


def _texts_in_place(pair: Pair) -> list[str]:
    """Return the new texts that stand where those of an old row did."""
    versions = pair.versions
    places = (versions.moved.get(at) for at in versions.old.spans.get(pair.old.scope, ()))
    return flatten([versions.new.texts[at].data for at in places if at is not None])


def _compare(known: Sequence[tuple[Pair, list[str]]], extractor: Extractor) -> Finding:
    """Count the new pages on which an extractor gives the old values, and those with others of their kind."""
    agreed, changed = 0, []
    for pair, values in known:
        given = values_of(extractor, pair.new)
        if judge(given, pair.new._replace(values=values), extractor.attribute) is Verdict.SAME:
            agreed += 1
        elif (
            given
            and len(given) <= 2 * len(values) + 2
            and set(map(shape_of, given)) <= set(map(shape_of, values))
        ):
            changed.append((tuple(values), tuple(given)))
    # One text in place of many different ones is a label or a button.
    is_fixed = len({new for _, new in changed}) == 1 and len({old for old, _ in changed}) > 2
    return Finding(State.SOUND, None, len(known), agreed, 0 if is_fixed else len(changed))


def _is_changed_in_place(pair: Pair, values: list[str], extractor: Extractor, in_use: Extractor) -> bool:
    """Return whether `in_use` gives a new value of the old kind, after the same text as before."""
    given = values_of(in_use, pair.new)
    if not given or shape_of(given[0]) != shape_of(values[0]) or pair.old.places(given[0]):
        return False
    if not (old := _spans(extractor, pair.old)) or not (new := _spans(in_use, pair.new)):
        return extractor.attribute != "text"  # An attribute has no text before it.
    fixed = pair.versions.shared - {key_of(values[0])}
    before = [
        next((key for key in reversed(index.keys[: spans[0].start]) if key in fixed), "")
        for index, spans in ((pair.versions.old, old), (pair.versions.new, new))
    ]
    return before[0] == before[1]


def _spans(extractor: Extractor, example: Example) -> list[range]:
    """Return the indexes of the texts from which an extractor takes each of its first values."""
    index, selector = example.index, extractor.selector
    nodes = _select(selector, example)
    if not nodes and isinstance(selector, XPathSelector):  # It gives text nodes as strings.
        try:
            nodes = _select(XPathSelector(f"({selector.source})/.."), example)
        except DefinitionError:  # It computes a string.
            return []
    spans = []
    for text in flatten(extractor.texts(index.page, example.scope))[:MAX_ROWS]:
        places = (place.node for place in example.places(text) if not place.attribute)
        spans += [index.spans[node] for node in places if any(is_within(node, outer) for outer in nodes)][:1]
    return spans


def _labelled(pair: Pair, extractor: Extractor) -> int | None:
    """Return the index of the new text that follows the label of the old value, if it had a label."""
    old, new = pair.versions.old, pair.versions.new
    spans = _spans(extractor, pair.old)
    if len(spans) != 1 or len(spans[0]) != 1 or (at := spans[0].start - 1) < 0:
        return None
    label, parent = old.keys[at], old.texts[at].parent
    marks = look_of(parent).marks if isinstance(parent, Element) else Mark.NONE
    if re.search(r"\d", label) or not (label.endswith(":") or marks & (Mark.TERM | Mark.LABEL | Mark.NAMED)):
        return None
    after = [index + 1 for index in new.spans[pair.new.scope][:-1] if new.keys[index] == label]
    return (
        after[0] if len(after) == 1 and shape_of(new.keys[after[0]]) == shape_of(old.keys[at + 1]) else None
    )


def _example(pair: Pair, extractor: Extractor) -> Example:
    """Return the old values as an example on the new page. One that is gone gives way to its successor."""
    versions, values = pair.versions, values_of(extractor, pair.old)
    spans = _spans(extractor, pair.old) if values else []
    moved = [versions.moved[at] for span in spans for at in span if at in versions.moved]
    labelled = _labelled(pair, extractor) if values else None
    likely = [versions.new.texts[at] for at in (moved if labelled is None else [labelled])]
    is_gone = not any(pair.new.places(value) for value in values[:MAX_ROWS])
    is_number = bool(values) and shape_of(values[0]) != shape_of("text")
    if likely and not extractor.regex and (is_gone or (labelled is not None and is_number)):
        values = flatten([text.data for text in likely])
    return pair.new._replace(values=values, likely=likely)


def _new_rules(pairs: Sequence[Pair], extractor: Extractor, name: str) -> list[tuple[Rule, str]]:
    """Return rules that may take an extractor's place, each with any doubt. The first keeps its regex."""
    rules = []
    for regex in dict.fromkeys([None, extractor.regex]):
        if fit := learn_value([_example(pair, replace(extractor, regex=regex)) for pair in pairs], name):
            rule = fit.rule
            if extractor.regex and not regex:
                rule = rule._replace(regex=extractor.regex.source, flags=extractor.regex.flags)
            if extractor.attribute == "innerText" and not rule.attribute:
                rule = rule._replace(attribute="innerText")
            rival = fit.rivals and f"{fit.rivals[0].selector} fits as well, and gives other values"
            rules.append((rule, rival or ""))
    return rules
