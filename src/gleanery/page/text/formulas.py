"""Formulas as TeX, and raised or lowered text in a form that keeps its meaning."""

import itertools
import re

from turbohtml import Text

from gleanery.page.document import Element, Node
from gleanery.page.tree import elements

_RAISED = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_NUMBER = re.compile(r"[-+−–=()0-9]+")
_BRACKETED = re.compile(r"\([^()]*\)")
# The endings of ordinals and abbreviations, as in 1st, XIXe and Mme, which read rightly on the line.
_ENDING = re.compile(r"st|nd|rd|th|[eè]r?e?s?|[eè]mes?|mes?|lles?|[aoºª]s?|TM|SM")
_TAKES_A_LETTER = re.compile(r"(?:[\d.IVXMN]|\bn|\w\w)$")  # as in 2e, 1.a and no, but not in x^a
_NUMBERED = re.compile(r"^\([\w.]+\)[¶#]?\s*")  # Sphinx puts an equation's number before it
_MAX_DEPTH = 50
_LAYOUTS = {
    "msup": "{{{}}}^{{{}}}",
    "mover": "{{{}}}^{{{}}}",
    "msub": "{{{}}}_{{{}}}",
    "munder": "{{{}}}_{{{}}}",
    "msubsup": "{{{}}}_{{{}}}^{{{}}}",
    "munderover": "{{{}}}_{{{}}}^{{{}}}",
    "mfrac": "\\frac{{{}}}{{{}}}",
    "mroot": "\\sqrt[{1}]{{{0}}}",
}
_JOINERS = {"mtable": " \\\\ ", "mtr": " & "}
_WRAPPERS = {"msqrt": "\\sqrt{{{}}}", "mtable": "\\begin{{matrix}}{}\\end{{matrix}}", "mfenced": "({})"}

# TeX between the delimiters that MathJax and KaTeX look for. The last group that matched has it.
DELIMITED = re.compile(r"(?s)\\\(((?:(?!\\[()]).)+)\\\)|\\\[((?:(?!\\[][]).)+)\\\]|\$\$([^$]+)\$\$")

# What stands for one formula: MathML, the markup of KaTeX and MathJax, a picture with TeX in its `alt`, and
# TeX that a script would typeset.
_BESIDE_ITS_SCRIPT = ("MathJax", "MathJax_Preview", "MathJax_Display", "MathJax_CHTML", "MathJax_SVG")
TAGS = "math, mjx-container, script"
CLASSES = ("katex", "math", "latex", "arithmatex", *_BESIDE_ITS_SCRIPT)
SELECTOR = ", ".join([TAGS, *(f".{name}" for name in CLASSES)])


def tex_of(element: Element) -> str | None:
    """Return the TeX of an element that matches SELECTOR, or None if it turns out to hold no formula."""
    if element.tag == "script":
        tex = element.text
    elif math := element if element.tag == "math" else _only_mathml(element):
        annotation = math.select_one("annotation[encoding*=tex i]")
        tex = annotation.text if annotation else math.attr("alttext") or _converted(math, 0)
    elif _precedes_its_script(element):
        tex = ""
    elif delimited := DELIMITED.fullmatch(text := _NUMBERED.sub("", element.text.strip())):
        tex = delimited[delimited.lastindex or 0]
    elif not text and (picture := element if element.tag == "img" else element.select_one("img")):
        tex = picture.attr("alt") or ""
    else:
        return None
    return " ".join(tex.split())


def shifted(element: Element, depth: int = 0) -> str:
    """Return the text of a `sup` or `sub` element, so written that 10<sup>2</sup> does not read as 102."""
    whole, is_raised = text_with_shifts(element, depth + 1), element.tag == "sup"
    text, space = " ".join(whole.split()), " " * whole[-1:].isspace()
    if text.startswith("[") or not (_NUMBER.fullmatch(text) or any(map(str.isalnum, text))):
        return text + space
    if _is_footnote_mark(element):
        return f"[{text}]{space}"
    if _NUMBER.fullmatch(text):
        return text.translate(_RAISED if is_raised else _LOWERED) + space
    is_ending = is_raised and _ENDING.fullmatch(text)
    if is_ending and (len(text) > 1 or _TAKES_A_LETTER.search(_text(element.previous_sibling)[-2:])):
        return text + space
    is_one_word = text.isalnum() and (space or not _text(element.next_sibling)[:1].isalnum())
    is_bare = is_one_word or _BRACKETED.fullmatch(text)
    return ("^" if is_raised else "_") + (text if is_bare else f"({text})") + space


def text_with_shifts(node: Node, depth: int = 0) -> str:
    """Return a node's text, with that of each `sup` and `sub` within it as `shifted` writes it."""
    if not isinstance(node, Element) or depth > _MAX_DEPTH or node.select_one("sup, sub") is None:
        return _text(node)
    return "".join(
        shifted(child, depth)
        if isinstance(child, Element) and child.tag in ("sup", "sub")
        else text_with_shifts(child, depth + 1)
        for child in node
    )


def _text(node: Node | None) -> str:
    return node.text if isinstance(node, Element | Text) else ""


def _is_footnote_mark(element: Element) -> bool:
    link = element.closest("a[href^='#']")
    return bool(element.select_one("a")) or (link is not None and link.text.strip() == element.text.strip())


def _precedes_its_script(element: Element) -> bool:
    """Return whether an element is MathJax 2's picture of a formula, whose TeX follows in a script."""
    following = itertools.islice(element.next_siblings, 4)
    return any(map(element.has_class, _BESIDE_ITS_SCRIPT)) and any(
        isinstance(node, Element) and node.tag == "script" for node in following
    )


def _only_mathml(element: Element) -> Element | None:
    """Return the MathML of a typeset formula. The class `math` may also be on a whole page about maths."""
    found = element.select("math")
    is_typeset = element.tag == "mjx-container" or element.has_class("katex")
    return found[0] if len(found) == 1 and is_typeset else None


def _converted(element: Element, depth: int) -> str:
    """Return TeX for presentation MathML. Symbols stay the Unicode characters that they are."""
    children = [child for child in elements(element) if not child.tag.startswith(("annotation", "mphantom"))]
    if not children or depth > _MAX_DEPTH:
        return element.text.strip()
    parts = [_converted(child, depth + 1) for child in children]
    layout = _LAYOUTS.get(element.tag, "")
    if layout and len(parts) == (3 if element.tag in ("msubsup", "munderover") else 2):
        return layout.format(*parts)
    return _WRAPPERS.get(element.tag, "{}").format(_JOINERS.get(element.tag, " ").join(parts))
