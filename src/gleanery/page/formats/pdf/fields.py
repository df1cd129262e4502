"""The text of a PDF as a tree of pages and lines, in which the value of each label is a `field`."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

from turbohtml import Element, Text

from gleanery.inputs.cell_texts import is_footer
from gleanery.inputs.table import has_digit
from gleanery.model.errors import ContentError
from gleanery.page.document import Node
from gleanery.page.formats.file_table import page_range
from gleanery.page.formats.pdf.layout import Line, Phrase, PrintedPage, Word, unwrap
from gleanery.page.tables.table_lookup import normalize_label
from gleanery.page.tree import KEY, PLACE, PRINTED, storable

MAX_LABEL_WORDS = 8

_RUNS_ON = "runs-on"  # marks a value that another label follows, with nothing to show where it starts
_AFTER_VALUE = "after-value"  # marks the value of that other label
_UNSURE = "unsure"  # marks a text under a label, where the other labels have their values beside them


@dataclass(slots=True)
class _Part:
    """A label, or some other text of a line."""

    phrase: Phrase
    is_label: bool = False
    is_mixed: bool = False  # a value and the next label, which cannot be told apart
    label: "_Part | None" = None  # whose value it is
    more: list[str] = field(default_factory=list)  # the rest of the value, from the lines below
    is_moved: bool = False  # it is in the `more` of another part
    is_unsure: bool = False  # it may be no value of its label

    @property
    def has_colon(self) -> bool:
        return self.phrase.text.endswith((":", "："))


def has_label(line: Line) -> bool:
    """Return whether a line is like one of a form, with labels that end in a colon, and their values."""
    labels = [any(map(_ends_label, phrase.words[:MAX_LABEL_WORDS])) for phrase in line.phrases]
    is_headings = all(phrase.text.endswith(":") for phrase in line.phrases)
    return labels[0] and 2 * sum(labels) >= len(labels) and not is_headings


def add_page(root: Element, page: PrintedPage) -> None:
    """Add a `page` element to a PDF's root, with a `line` for each line of text."""
    marks = {KEY: "", PRINTED: "", PLACE: page_range(page.number, page.number)}
    root.append(element := Element("page", marks | {"number": str(page.number)}))
    lines = [_parts(line) for line in page.lines]
    _pair(page, lines)
    for parts in lines:
        if children := [node for part in parts if not part.is_moved for node in _nodes(part)]:
            element.append(Element("line", marks, [*children[:-1], Text("\n")]))
    if page.turned:
        element.append(Element("line", marks, [Text(storable(" ".join(page.turned)) + "\n")]))


def labelled(node: Node, labels: Sequence[str]) -> list[Element]:
    """Return the values of the first of these labels that a PDF's text has.

    Raises ContentError if it cannot be told where such a value ends, or whether it is one.
    """
    fields = cast(list[Element], node.xpath(".//field"))
    for label in labels:
        found = [one for one in fields if normalize_label(one.attr(KEY) or "") == label] or [
            one for one in fields if one.attr(_AFTER_VALUE) and label in _endings(one.attr(KEY) or "")
        ]
        if unsure := next((one for one in found if one.attr(_RUNS_ON) or one.attr(_UNSURE)), None):
            line, key = unsure.closest(f"[{PLACE}]"), unsure.attr(KEY)
            place = line.attr(PLACE) if line is not None else "the PDF"
            question = (
                f"where the value of {key!r} ends and the next label starts"
                if unsure.attr(_RUNS_ON)
                else f"whether {key!r} is blank or has its value under it"
            )
            raise ContentError(f"on {place}, nothing shows {question}. Read it with a regex")
        if found:
            return [one for one in found if one.text.strip()]
    return []


def _endings(text: str) -> list[str]:
    words = text.split()
    return [normalize_label(" ".join(words[start:])) for start in range(len(words))]


def _nodes(part: _Part) -> list[Element | Text]:
    text = Text(storable(unwrap([part.phrase.text, *part.more])))
    if part.label is None:
        return [text, Text(" ")]
    attributes = {KEY: storable(part.label.phrase.text).rstrip(" :：.")[:200] or ":"}
    if part.label.phrase.text.endswith(".:") or re.fullmatch(r".*[^.]\.", part.label.phrase.text):
        attributes[KEY] += "."  # it ends an abbreviation, and is no row of dots that leads to the value
    attributes |= {_RUNS_ON: "true"} if part.is_mixed else {}
    attributes |= {_UNSURE: "true"} if part.is_unsure else {}
    attributes |= {_AFTER_VALUE: "true"} if part.label.is_mixed else {}
    return [Element("field", attributes, [text]), Text(" ")]


def _ends_label(word: Word) -> bool:
    return word.text.endswith((":", "：")) and not has_digit(word.text[-2:-1])


def _parts(line: Line) -> list[_Part]:
    """Cut a line into labels and other texts."""
    parts: list[_Part] = []
    for phrase in line.phrases:
        words = [half for word in phrase.words for half in _cut_at_colon(word)]
        start = 0
        for end, word in enumerate(words, 1):
            if _ends_label(word) or (word.text.endswith(":") and start == 0):
                if end == 1 and word.text == ":" and parts:  # colons are lined up in a column of their own
                    parts[-1] = _Part(Phrase([*parts[-1].phrase.words, word]), is_label=True)
                elif start or len(words[:end]) <= MAX_LABEL_WORDS:
                    parts += _value_and_label(words[start:end], follows_label=start > 0)
                else:
                    continue
                start = end
        if words[start:]:
            parts.append(_Part(Phrase(words[start:])))
    return parts


def _cut_at_colon(word: Word) -> list[Word]:
    """Return "Name:Ann" as two words. A time and a URL stay whole."""
    if not (found := re.fullmatch(r"([^\W\d_]{2,}\.?[:：])([^/\\:].*)", word.text)) or found[1].islower():
        return [word]
    middle = word.left + (word.right - word.left) * len(found[1]) / len(word.text)
    return [word._replace(text=found[1], right=middle), word._replace(text=found[2], left=middle)]


def _value_and_label(words: list[Word], *, follows_label: bool) -> list[_Part]:
    """Part the words that end in a colon into the value of the label before them, and the next label."""
    start = len(words) - 1
    while start and words[start - 1].is_bold == words[-1].is_bold:
        start -= 1
    if follows_label and not start and not words[-1].is_bold and len(words) > 1:
        capitals = [n for n, word in enumerate(words) if n and word.text[0].isupper()]
        if capitals and has_digit(words[capitals[-1] - 1].text) and capitals[-1] == 1:
            start = 1
        else:
            return [_Part(Phrase(words), is_label=True, is_mixed=True)]
    label = _Part(Phrase(words[start:]), is_label=True)
    return [_Part(Phrase(words[:start])), label] if start else [label]


def _pair(page: PrintedPage, lines: list[list[_Part]]) -> None:
    """Give each label the value that stands beside it, or else under it."""
    for parts in lines:
        _mark_bare_labels(parts)
        for part, after in itertools.pairwise(parts):
            if part.is_label and (after.is_mixed or not after.is_label):
                after.label = part
    _pair_below(page, lines)
    margin = max((line.phrases[-1].right for line in page.lines), default=0)
    for index, parts in enumerate(lines):
        for part, limit in _with_limits(parts):
            if part.label and not part.is_mixed:
                _extend(page, lines, index, part, limit, margin)


def _with_limits(parts: list[_Part]) -> Iterator[tuple[_Part, float]]:
    """Yield each part of a line with the point at which the next one starts."""
    return zip(parts, [*(part.phrase.left for part in parts[1:]), 1e9], strict=False)


def _pair_below(page: PrintedPage, lines: list[list[_Part]]) -> None:
    """Give each label with nothing beside it the text under it, if other labels have their values so."""
    found: list[tuple[int, _Part, _Part]] = []
    beside: Counter[bool] = Counter()  # labels with a colon are compared only with each other
    for index, parts in enumerate(lines):
        taken = {id(part.label) for part in parts}
        for label, limit in _with_limits(parts):
            if id(label) in taken:
                beside[label.has_colon] += 1
            elif label.is_label and (value := _text_below(page, lines, index, label, limit)):
                found.append((index, label, value))
    below, in_line = Counter(label.has_colon for _, label, _ in found), Counter(n for n, _, _ in found)
    for index, label, value in found:
        line, under = page.lines[index], page.lines[index + 1]
        is_headings = len(lines[index]) > 1 and all(part.is_label for part in lines[index])
        is_usual = below[label.has_colon] > beside[label.has_colon]
        if is_usual or in_line[index] > 1 or (is_headings and not label.has_colon):
            value.label = label
        elif under.is_close_under(line) and under.size > line.size - 0.4:  # and so is no small print
            value.label, value.is_unsure = label, True


def _mark_bare_labels(parts: list[_Part]) -> None:
    """Mark the labels that have no colon: bold texts, or the first of two."""
    if any(part.is_label for part in parts):
        return
    for place, part in enumerate(parts):
        is_short = len(part.phrase.words) <= MAX_LABEL_WORDS
        is_first_of_two = len(parts) == 2 and place == 0 and not parts[1].phrase.is_bold
        part.is_label = is_short and (part.phrase.is_bold or is_first_of_two)


def _under(parts: list[_Part], left: float, limit: float) -> _Part | None:
    """Return the text that starts at this point of a line, if it is no label and has none."""
    found = next((part for part in parts if abs(part.phrase.left - left) < 3), None)
    return found if found and not (found.is_label or found.label or found.phrase.right > limit) else None


def _text_below(
    page: PrintedPage, lines: list[list[_Part]], index: int, label: _Part, limit: float
) -> _Part | None:
    """Return the text directly under a label, unless it is a label, a value or a footer."""
    if index + 1 == len(lines):
        return None
    line, below, parts = page.lines[index], page.lines[index + 1], lines[index + 1]
    if below.baseline - line.baseline > 2.3 * max(line.size, below.size):
        return None
    labels = [part.phrase.left for part in lines[index] if part.is_label]
    if len(labels) == len(lines[index]) == len(parts) == 2 and abs(parts[1].phrase.left - labels[1]) < 3:
        # Two texts under two labels are their values, and no pair of their own.
        parts[0].is_label &= parts[0].phrase.is_bold or parts[0].phrase.text.endswith(":")
        parts[1].label = parts[1].label if parts[0].is_label else None
    value = _under(parts, label.phrase.left, limit)
    return value if value and not is_footer(value.phrase.text) else None


def _extend(
    page: PrintedPage, lines: list[list[_Part]], index: int, value: _Part, limit: float, margin: float
) -> None:
    """Add the lines that a value wraps onto: those under it, or under its label once it has filled a line."""
    assert value.label
    last = value.phrase
    for below in range(index + 1, len(lines)):
        above, line = page.lines[below - 1], page.lines[below]
        rules = page.rules_between(above.middle, line.middle)
        is_ruled_off = any(rule.start < value.phrase.left - 1 < rule.end for rule in rules)
        if not line.is_close_under(above) or is_ruled_off or abs(line.size - last.words[0].size) > 0.4:
            return
        rest = _under(lines[below], value.phrase.left, limit)
        if rest is None and (rest := _under(lines[below], value.label.phrase.left, limit)):
            word = rest.phrase.words[0]
            is_full = last.right + word.space + word.right - word.left > min(limit - 3 * word.size, margin)
            rest = rest if is_full and len(last.words) > 2 else None
        if rest is None or rest.is_moved:
            return
        rest.is_moved, last = True, rest.phrase
        value.more.append(rest.phrase.text)
