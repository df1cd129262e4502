"""Decide whether a part of a page is a value or another label, by comparing it with a known label."""

import enum
import itertools
import re
from collections.abc import Sequence

from gleanery.inputs.cell_texts import is_footer
from gleanery.page.document import Element
from gleanery.page.labels.label_signs import (
    MAX_LABEL_LENGTH,
    Mark,
    is_field_name,
    normalize_label,
    reads_as_data,
    reads_as_field,
)
from gleanery.page.labels.layout import Part, after, neighbour, parts_from, parts_of
from gleanery.page.tree import Tree, text_of

_NEARBY = (-1, 1, -2, 2, -3, 3)  # the rows that are compared, few so that time stays linear
_REACH = 20  # parts on either side of a label, among which other labels are looked for
_FOOTER_NAME = re.compile(r"(?i)footer|disclaimer|copyright")
_NUMBERED = re.compile(r"(\D+?) ?(?:#|No\.|[$€£]) ?\d\S*")  # a pair with no colon, like "Booking # 2026-1"


class Series(enum.Enum):
    """What a row of cells or a stack of lines consists of."""

    LABELS = enum.auto()  # its values are in the next row or stack
    PAIRS = enum.auto()  # each label is followed by its own value
    UNCLEAR = enum.auto()


class Below(enum.Enum):
    """What the text under a label is, when nothing stands beside the label."""

    VALUE = enum.auto()
    OTHER = enum.auto()
    UNCLEAR = enum.auto()


def is_below(part: Part, label: Part) -> bool:
    """Return whether a part that follows a label starts a new line."""
    return part.tag not in ("td", "th") and (part.line > label.line or part.is_box or label.is_box)


def judge_below(tree: Tree, part: Part, label: Part) -> Below:
    """Return whether the text under a label is its value, as it is if the other labels have theirs below."""
    node = part.node
    names = f"{node.tag} {node.attr('class')} {node.attr('id')}" if isinstance(node, Element) else ""
    if part.control or part.look.is_value:
        return Below.VALUE
    if _FOOTER_NAME.search(names) or is_footer(part.text):
        return Below.OTHER
    if Mark.HEADING in label.marks or part.tag in ("ul", "ol", "table", "dl"):
        return Below.VALUE
    nearby = parts_of(tree, label.container)[max(label.index - _REACH, 0) : label.index + _REACH]
    others = [other for other in nearby if other is not label and _is_peer(other, label)]
    places = [_has_value_below(tree, other) for other in others]
    if True in places and places.count(True) >= places.count(False):
        return Below.VALUE
    is_boxed = not (isinstance(label.container, Element) and label.container.tag == "body")
    if False not in places and is_boxed:  # a box of their own ties the two together
        return Below.VALUE
    if (numbered := _NUMBERED.fullmatch(part.text[:MAX_LABEL_LENGTH])) and is_field_name(numbered[1]):
        return Below.OTHER
    if False not in places:
        is_sentence = part.text.endswith(".") and len(part.text.split()) > 4
        return Below.UNCLEAR if is_sentence else Below.VALUE
    if (end := next((other for other in others if other.index > label.index), None)) is None:
        return Below.UNCLEAR
    # The next label bounds a value: either one box, or several lines such as a list or an address.
    is_bounded = (
        end.index == part.index + 1 if part.is_box else end.line > part.line + 1 == _next_line(tree, part)
    )
    return Below.VALUE if is_bounded else Below.UNCLEAR


def _is_peer(part: Part, label: Part) -> bool:
    """Return whether a part is or begins with another label, with or without this one's marks."""
    return (part.has_colon and label.has_colon) or _is_marked_like(part, label)


def _has_value_below(tree: Tree, label: Part) -> bool | None:
    """Return whether a label has its value below it and not beside it, or None if it has none."""
    if label.is_pair:
        first_line, _, rest = text_of(label.node).strip().partition("\n")
        return bool(rest) and normalize_label(first_line) == normalize_label(label.look.opening)
    following = (part for part in itertools.islice(after(tree, label), _REACH) if not part.is_decoration)
    value = next(following, None)
    if value is None or value.is_blank or is_label(tree, value, label):
        return None
    return is_below(value, label)


def _next_line(tree: Tree, part: Part) -> int | None:
    """Return the next line after a part's own that has anything on it."""
    lines = (other.line for other in itertools.islice(after(tree, part), _REACH))
    return next((line for line in lines if line > part.line), None)


def is_value(tree: Tree, part: Part, label: Part) -> bool:
    """Return whether a part that follows a label can be its value, and is no label, heading or pair."""
    if part.tag in ("th", "dt", "hr"):
        return False
    if part.is_blank or _is_in_column_of_values(tree, part, label):
        return True
    return not is_label(tree, part, label) and not _is_left_blank(tree, label, part)


def is_label(tree: Tree, part: Part, label: Part) -> bool:
    """Return whether a part is a label or a heading, or begins with one, on a page that has this label."""
    if not part.text or (part.look.is_value and not label.look.is_value):
        return False
    if Mark.TERM in part.marks:
        return True
    # Where a box holds just these two parts, it is likely to be one pair, whatever the second looks like.
    is_only_other = len(parts_of(tree, part.container)) == 2 and part.container == label.container
    if Mark.HEADING in part.marks:
        return not is_only_other or part.is_pair or part.look.style == label.look.style
    is_block = part.is_box and part.tag not in ("td", "th")
    starts_line = part.line > label.line or (is_block and not is_only_other)
    is_known = is_field_name(part.look.opening.partition(":")[0])
    if part.has_colon:
        # Beside a bold label, a plain "DUI: first offence" or "Held for:" is the value.
        is_plainer = not part.marks and (bool(label.marks) or not label.has_colon)
        is_like_block = is_block and part.look.style[:1] == label.look.style[:1]
        is_set_apart = starts_line or is_like_block or is_known or Mark.HEADING in label.marks
        return not is_plainer or is_set_apart or (bool(part.tag) and _introduces(tree, part, label))
    if reads_as_data(part.look.opening):
        return False
    has_a_value = part.is_pair or _introduces(tree, part, label)
    if label.marks and label.marks in part.marks:
        return not label.has_colon or starts_line or has_a_value
    if part.marks:
        return has_a_value and (starts_line or is_known or Mark.LABEL in part.marks)
    if is_block and part.goes_on and len(part.look.style) > 1:  # it opens with an element of its own
        return is_known or part.look.style == label.look.style
    return not label.has_colon and _is_styled_like(tree, part, label)


def series_of(tree: Tree, entries: Sequence[Part | None], other: Sequence[Part | None]) -> Series:
    """Return whether `entries` are all labels, whose values are in `other`. None stands for a blank entry."""
    filled = [part for part in entries if part and part.text != "#"]
    if len(filled) < 2 or any(part.is_pair for part in filled):
        return Series.PAIRS
    first = filled[0]
    if not any(entries[1::2]) and (len(entries) % 2 == 0 or any(other[1::2])):  # every value is blank
        return Series.PAIRS
    alike = [part for part in filled if _is_marked_like(part, first)]
    is_uniform = len({(part.marks, part.has_colon) for part in filled}) == 1
    if (
        first.marks
        and is_uniform
        and len(filled) > 2
        and not any(part and (part.marks or part.has_colon) for part in other)
    ):
        return Series.LABELS  # even if one of them reads as data, like a year
    if any(reads_as_data(part.text) for part in filled if not part.has_colon and Mark.TERM not in part.marks):
        return Series.PAIRS
    if len(alike) == len(filled) or len(alike) > max(len(entries) / 2, 1):
        # Were it another row of pairs, it would have a label in every other place.
        labels = [part for part in other[::2] if part]
        has_pairs = bool(labels) and all(
            _is_marked_like(part, first) or (part.has_colon and first.has_colon) for part in labels
        )
        is_odd = len(entries) % 2 == 1 and not all(_is_marked_like(part, first) for part in other if part)
        return Series.PAIRS if has_pairs and not (is_odd and len(alike) == len(entries)) else Series.LABELS
    if alike or len({part.look.style for part in filled}) > 1 or len(entries) != len(other):
        return Series.PAIRS
    return _series_by_words(entries, other)


def _series_by_words(entries: Sequence[Part | None], other: Sequence[Part | None]) -> Series:
    """Judge entries that have no marks, by the ones that the two readings take differently."""
    style = next(part.look.style for part in entries if part)
    values_if_pairs = [part.text for part in entries[1::2] if part]
    labels_if_pairs = [part.text for part in other[::2] if part]
    pairs = zip(other[::2], other[1::2], strict=False)
    has_value_without_label = len(entries) > 2 and any(value and not label for label, value in pairs)
    is_styled_apart = any(other) and all(part.look.style != style for part in other if part)
    evidence = (
        sum(map(is_field_name, values_if_pairs))
        + sum(2 if reads_as_data(text) else -reads_as_field(text) for text in labels_if_pairs)
        + (2 if has_value_without_label else 0)
        + (1 if is_styled_apart else 0)
    )
    if evidence >= 2:
        return Series.LABELS
    alternates = len(entries) == 2 or all(part and reads_as_field(part.text) for part in entries[::2])
    return Series.PAIRS if evidence < 0 or (evidence == 0 and alternates) else Series.UNCLEAR


def _is_marked_like(part: Part, label: Part) -> bool:
    """Return whether a part has all the signs by which the label is known as one."""
    if not (label.marks or label.has_colon) or (label.has_colon and not part.has_colon):
        return False
    is_worded_so = part.has_colon or Mark.TERM in part.marks or not reads_as_data(part.look.opening)
    return label.marks in part.marks and is_worded_so


def _is_styled_like(tree: Tree, part: Part, label: Part) -> bool:
    """Return whether a part without marks shares a style with the label that values do not have."""
    if part.look.style != label.look.style:
        return False
    if not part.tag or any(style.split()[0] == "a" for style in part.look.style):
        return True  # the next line of plain text, or the next link of a menu
    if part.index > label.index + 1:
        return True
    if (following := neighbour(tree, part, 1)) is None:
        return False
    if is_field_name(part.text) and reads_as_data(following.text):
        return True
    has_own_style = part.look.style != (part.tag,) or not (part.is_box or following.tag)
    return has_own_style and following.look.style[:1] != part.look.style[:1]


def _introduces(tree: Tree, part: Part, label: Part) -> bool:
    """Return whether plain content follows a part, as a value follows its label."""
    following = neighbour(tree, part, 1)
    if following is None or part.is_pair or not re.match(r"[\w$€£]", following.text):
        return False
    if following.tag in ("table", "dl"):
        return True
    is_next_label = not label.has_colon and following.look.style == label.look.style
    return not (following.marks or following.has_colon or is_next_label)


def _is_in_column_of_values(tree: Tree, part: Part, label: Part) -> bool:
    """Return whether a row nearby has the same shape, with a label and a plain value in these two places."""
    if not (part.tag and label.tag) or part.index != label.index + 1 or part.line != label.line:
        return False
    if (
        part.marks
        and part.look.style == label.look.style
        and not label.has_colon
        and is_field_name(part.text)
    ):
        return False  # the headings of a list that is empty
    width = len(parts_of(tree, label.container))
    for row in parts_from(tree, label.container):
        for other in filter(None, (neighbour(tree, row, step) for step in _NEARBY)):
            cells = parts_of(tree, other.node) if other.tag == row.tag else []
            if len(cells) == width:
                its_label, its_value = cells[label.index], cells[part.index]
                if (
                    (its_label.look.style, its_label.has_colon) == (label.look.style, label.has_colon)
                    and its_value.look.style[:1] == part.look.style[:1]
                    and its_label.text
                    and not its_label.is_pair
                    and not (its_value.has_colon or is_label(tree, its_value, its_label))
                ):
                    return True
    return False


def _is_left_blank(tree: Tree, label: Part, part: Part) -> bool:
    """Return whether the label is alone in its box, where the box next to it has both a label and a value."""
    if not (label.tag and part.tag) or part.tag in ("ul", "ol", "dd"):
        return False
    peers = (neighbour(tree, label, -1), neighbour(tree, part, 1))
    is_after_a_label = (earlier := neighbour(tree, label, -2)) is not None and (
        earlier.look.style == label.look.style and earlier.ends_in_colon and earlier.tag == "td"
    )
    return not is_after_a_label and any(
        peer and peer.is_pair and peer.look.style == label.look.style and _is_marked_like(peer, label)
        for peer in peers
    )
