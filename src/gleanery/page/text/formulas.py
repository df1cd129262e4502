"""Formulas as TeX, and raised or lowered text in a form that keeps its meaning."""

import re

from gleanery.page.document import Element
from gleanery.page.tree import elements

_RAISED = str.maketrans("0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_NUMBER = re.compile(r"[-+−=()0-9]+")
# The endings of ordinals and abbreviations, as in 1st, XIXe and Mme, which read rightly on the line.
_ENDING = re.compile(r"st|nd|rd|th|[eè]r?e?s?|[eè]mes?|mes?|lles?|[aoºª]s?|TM|SM")
_DELIMITED = re.compile(r"(?s)\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$")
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

# What stands for one formula: MathML, the markup of KaTeX and MathJax, and TeX that a script would typeset.
SELECTOR = "math, mjx-container, script, [class]:is(.katex, .math)"


def tex_of(element: Element) -> str | None:
    """Return the TeX of an element that matches SELECTOR, or None if it turns out to hold no formula."""
    if element.tag == "script":
        tex = element.text
    elif math := element if element.tag == "math" else _only_mathml(element):
        annotation = math.select_one("annotation[encoding*=tex i]")
        tex = annotation.text if annotation else math.attr("alttext") or _converted(math, 0)
    elif delimited := _DELIMITED.fullmatch(element.text.strip()):
        tex = delimited[delimited.lastindex or 0]
    else:
        return None
    return " ".join(tex.split())


def shifted(element: Element) -> str:
    """Return the text of a `sup` or `sub` element, so written that 10<sup>2</sup> does not read as 102."""
    text, is_raised = " ".join(element.text.split()), element.tag == "sup"
    if not text[:1].isalnum() and not _NUMBER.fullmatch(text):
        return text
    if element.select_one("a") or element.closest("a[href^='#']"):  # a footnote's mark
        return f"[{text}]"
    if _NUMBER.fullmatch(text):
        return text.translate(_RAISED if is_raised else _LOWERED)
    if is_raised and _ENDING.fullmatch(text):
        return text
    return ("^" if is_raised else "_") + (text if text.isalnum() else f"({text})")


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
