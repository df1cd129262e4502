"""The signs by which a reader tells a label or a heading from a value: its markup and its words."""

import enum
import functools
import itertools
import re
from typing import NamedTuple

from turbohtml import Text

from gleanery.page.document import Element, Node
from gleanery.page.text.innertext import is_seen

MAX_LABEL_LENGTH = 80  # characters


class Mark(enum.Flag):
    """A way in which markup sets a text apart."""

    NONE = 0
    TERM = enum.auto()  # <th> and <dt>
    LABEL = enum.auto()  # <label>
    NAMED = enum.auto()  # a class like "field-label"
    BOLD = enum.auto()
    HEADING = enum.auto()


class Look(NamedTuple):
    """The appearance of the text with which an element begins."""

    marks: Mark = Mark.NONE
    style: tuple[str, ...] = ()  # the tag and styling of each element around the text, outermost first
    opening: str = ""  # that text, as far as its marks or its own element reach
    is_value: bool = False  # whether the markup calls it a value


_MARKS_OF_TAGS = {
    **dict.fromkeys(("th", "dt"), Mark.TERM),
    "label": Mark.LABEL,
    **dict.fromkeys(("b", "strong"), Mark.BOLD),
    **dict.fromkeys("h1 h2 h3 h4 h5 h6 caption legend summary".split(), Mark.HEADING),
}
_MARKS_OF_CLASSES = {
    **dict.fromkeys("label labels lbl key term prompt caption fieldname fieldlabel".split(), Mark.NAMED),
    **dict.fromkeys("bold bolder semibold strong".split(), Mark.BOLD),
    **dict.fromkeys("head header heading hdr".split(), Mark.NAMED),
}
_VALUE_CLASSES = frozenset(("value", "val", "fieldvalue"))
_CLASS_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BOLD_STYLE = re.compile(r"(?i)font(?:-weight)?\s*:[^;]*\b(?:bold|bolder|[6-9]00)\b")

# These decide only where the markup gives no sign at all.
_FIELD_WORDS = frozenset(
    """address age agency alias amount bail birth birthdate bond booked booking born business case category
    charge charges city class code county court date description disposition dob ethnicity expires eyes
    facility fee first gender hair height housing id issued last licence license location name no number
    offence offense officer owner phone pod race released sex state status statute time type unit weight
    zip""".split()
)


@functools.lru_cache(maxsize=4096)
def normalize_label(label: str) -> str:
    """Return what two labels or headings must share to be the same."""
    return "".join(label.split()).strip(":：▲▼↑↓").casefold()


def look_of(element: Element) -> Look:
    """Return how the element's first text looks, from the element and those within it."""
    text = _first_text(element)
    inner = itertools.takewhile(lambda node: node != element, text.ancestors if text is not None else ())
    around = [element, *reversed([node for node in inner if isinstance(node, Element)])]
    signs = [signs_of(node) for node in around]
    marks = functools.reduce(Mark.__or__, (sign.marks for sign in signs))
    marked = [node for node, sign in zip(around, signs, strict=True) if sign.marks]
    opening = marked[-1] if marked else around[-1] if len(around) > 1 else text
    return Look(
        marks,
        tuple(sign.style[0] for sign in signs),
        " ".join(opening.text.split()) if opening is not None else "",
        any(sign.is_value for sign in signs),
    )


def signs_of(element: Element) -> Look:
    """Return what the element's own tag and attributes say about the text in it."""
    styling = (element.attr("style") or "", element.attr("bgcolor") or element.attr("color") or "")
    return _signs(element.tag, element.attr("class") or "", *styling)


def reads_as_data(text: str) -> bool:
    """Return whether a text is unlike any label, as are "1/2/80", "F", "4 Mill Lane" and "Roe, Ann"."""
    if len(text) > MAX_LABEL_LENGTH:
        return True
    digits, letters = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
    if digits and (digits >= letters or text.split()[0].isdigit()):
        return True
    return (len(text) == 1 and text.isupper()) or (", " in text and not reads_as_field(text))


def reads_as_field(text: str) -> bool:
    """Return whether a text begins or ends with a common English name of a field."""
    words = re.findall(r"\w+", text.casefold()) if len(text) <= MAX_LABEL_LENGTH else []
    return 0 < len(words) <= 4 and (words[0] in _FIELD_WORDS or words[-1] in _FIELD_WORDS)


def is_field_name(text: str) -> bool:
    """Return whether all of a text's words are such names, as in "Date of birth"."""
    return reads_as_field(text) and set(re.findall(r"\w+", text.casefold())) - {"of"} <= _FIELD_WORDS


@functools.lru_cache(maxsize=4096)
def _signs(tag: str, classes: str, style: str, colour: str) -> Look:
    words = {word.lower() for word in _CLASS_WORD.findall(classes)}
    is_value = tag == "dd" or not words.isdisjoint(_VALUE_CLASSES)
    marks = _MARKS_OF_TAGS.get(tag, Mark.NONE) | (Mark.BOLD if _BOLD_STYLE.search(style) else Mark.NONE)
    for word in () if is_value else words:
        marks |= _MARKS_OF_CLASSES.get(word, Mark.NONE)
    if "title" in words and not words.isdisjoint(("section", "panel", "card", "group")):
        marks |= Mark.HEADING
    bare_style = re.sub(r"(?i)[\w-]*width\s*:[^;]*;?", "", style)  # headings differ in width, and look alike
    return Look(marks, (" ".join(filter(None, (tag, classes, bare_style, colour))),), "", is_value)


def _first_text(element: Element) -> Text | None:
    stack = [iter(element.children)]
    while stack:
        node: Node | None = next(stack[-1], None)
        if node is None:
            stack.pop()
        elif isinstance(node, Text) and node.data.strip():
            return node
        elif isinstance(node, Element) and is_seen(node):
            stack.append(iter(node.children))
    return None
