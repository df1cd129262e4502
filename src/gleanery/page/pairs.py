"""Decide whether a part of a page is a value or another label, by comparing it with a known label."""

import enum
import re
from collections.abc import Sequence

from gleanery.page.appearance import Mark, is_field_name, reads_as_data, reads_as_field
from gleanery.page.layout import Part, neighbour, parts_from, parts_of
from gleanery.page.tree import Tree

_NEARBY = (-1, 1, -2, 2, -3, 3)  # the rows that are compared, few so that time stays linear


class Series(enum.Enum):
    """What a row of cells or a stack of lines consists of."""

    LABELS = enum.auto()  # its values are in the next row or stack
    PAIRS = enum.auto()  # each label is followed by its own value
    UNCLEAR = enum.auto()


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


def series_of(tree: Tree, own: Sequence[Part | None], other: Sequence[Part | None]) -> Series:
    """Return whether `own` is all labels, whose values are in `other`. None stands for a blank entry."""
    filled = [part for part in own if part and part.text != "#"]
    if len(filled) < 2 or any(part.is_pair for part in filled):
        return Series.PAIRS
    first = filled[0]
    if not any(own[1::2]) and (len(own) % 2 == 0 or any(other[1::2])):  # every value is blank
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
    if len(alike) == len(filled) or len(alike) > max(len(own) / 2, 1):
        # Were it another row of pairs, it would have a label in every other place.
        labels = [part for part in other[::2] if part]
        has_pairs = bool(labels) and all(
            _is_marked_like(part, first) or (part.has_colon and first.has_colon) for part in labels
        )
        is_odd = len(own) % 2 == 1 and not all(_is_marked_like(part, first) for part in other if part)
        return Series.PAIRS if has_pairs and not (is_odd and len(alike) == len(own)) else Series.LABELS
    if alike or len({part.look.style for part in filled}) > 1 or len(own) != len(other):
        return Series.PAIRS
    return _series_by_words(own, other)


def _series_by_words(own: Sequence[Part | None], other: Sequence[Part | None]) -> Series:
    """Judge entries that have no marks, by the ones that the two readings take differently."""
    style = next(part.look.style for part in own if part)
    values_if_pairs = [part.text for part in own[1::2] if part]
    labels_if_pairs = [part.text for part in other[::2] if part]
    evidence = (
        sum(map(is_field_name, values_if_pairs))
        + sum(2 if reads_as_data(text) else -reads_as_field(text) for text in labels_if_pairs)
        + 2
        * any(
            value and not label and len(own) > 2
            for label, value in zip(other[::2], other[1::2], strict=False)
        )
        + all(part.look.style != style for part in other if part) * any(other)
    )
    if evidence >= 2:
        return Series.LABELS
    alternates = len(own) == 2 or all(part and reads_as_field(part.text) for part in own[::2])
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
