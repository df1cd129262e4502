"""Names for columns, from a page's own words or from the kind of their values."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from gleanery.page.document import Element
from gleanery.page.learning import css_steps as css

MAX_NAME = 40  # characters

_MONEY = r"(?:[$€£¥₹₽₩₺]|R\$|USD|EUR|GBP|CHF|kr\.?|zł|Kč|руб\.?|円|元)"
_KINDS = {
    "price": re.compile(rf"(?i){_MONEY}\s?\d[\d\s.,]*|\d[\d\s.,]*\s?{_MONEY}"),
    "date": re.compile(
        r"(?:\w+,? )?(?:\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?"
        r"|\d\d?\w{0,2}\.? (?:de )?[^\W\d]{3,}\.?,? (?:de )?\d{4}"
        r"|[^\W\d]{3,}\.? \d\d?\w{0,2},? \d{4}|\d+ \w+ ago)(?:[T, ].{0,20})?"
    ),
    "email": re.compile(r"[\w.+-]+@[\w.-]+"),
    "phone": re.compile(r"\+\d[\d ()-]{7,}|\(\d{3}\) ?\d{3}-\d{4}"),
    "number": re.compile(r"[-+]?\d[\d.,]*"),
}
_FIELDS = re.compile(
    r"\b(title|name|price|author|date|time|location|address|city|company|brand|category|categories|venue|rating|score|summary"
    r"|description|excerpt|availability|stock|status|tags?|comments|replies|views|salary|isbn|sku|year|phone)\b"
)
_FOLDER = re.compile(r"/(author|user|member|brand|company|tag|category)s?/[^/]+/?$")
_FILLER = frozenset(
    "item entry post card product field list wrapper wrap inner content value link js meta".split()
)


def as_name(words: str) -> str:
    """Return words as a column's name: "Price (excl. tax)" gives price_excl_tax."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", words).replace("%", " percent ").lower()
    kept = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in spaced)
    return "_".join(kept.split())[:MAX_NAME].strip("_") or ("number" if "#" in words else "")


def unique(name: str, taken: Collection[str]) -> str:
    """Return the name, with a number after it if it is taken."""
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(one for one in (name, *numbered) if one not in taken)


def kind_of(values: Sequence[str]) -> str:
    """Return what most of the values are, such as "price" or "date", or "" if they are plain text."""
    filled = [value for value in values if value]
    fits = (
        kind
        for kind, form in _KINDS.items()
        if sum(bool(form.fullmatch(v[:80])) for v in filled) > 0.7 * len(filled)
    )
    return next(fits, "")


def field_in(names: str) -> str:
    """Return the first common name of a field among some words, or "" if there is none."""
    return found[0] if (found := _FIELDS.search(names.replace("_", " "))) else ""


def name_for(element: Element, row: Element, values: Sequence[str]) -> str:
    """Return a name for the column that an element of a row belongs to."""
    chain = [element, *css.ancestors(element, row)[:2]] if element != row else []
    declared = element.attr("itemprop") if chain else None
    if declared and declared not in ("url", "text"):
        return "title" if declared == "headline" else as_name(declared)
    own, *outer = [_class_names(one) for one in chain] or [[]]
    known = [name for names in (own, *outer) for name in names if field_in(name)]
    kind = "date" if element.tag == "time" else kind_of(values)
    if kind not in ("", "number"):
        return next((name for name in known if kind in name.split("_")), kind)
    if any(re.fullmatch("h[1-6]", one.tag) for one in chain) and not any(map(field_in, own)):
        return "title"
    if not any(map(field_in, own)) and (unit := _name_in_values(values)):
        return unit
    longest = max(map(len, values), default=0)
    if not known and longest > 1 and (folder := _name_in_links(element)):
        return folder
    fallback = kind or ("summary" if longest > 80 else "text")
    return next(iter(known or [name for name in own if len(name) > 2]), fallback)


def _name_in_links(element: Element) -> str:
    """Return the field that a link's folder names, as /author/ann does."""
    link = element.closest("a[href]")
    folder = _FOLDER.search(link.attr("href") or "") if link is not None else None
    return folder[1] if folder else ""


def _name_in_values(values: Sequence[str]) -> str:
    """Return the word that follows a number in every value, as in "12 reviews", or else ""."""
    counts = [re.fullmatch(r"\(?\d[\d.,]*%?\s([^\W\d]{3,})\)?", value) for value in values if value]
    units = {found[1].lower() if found else "" for found in counts}
    return max(units, key=len) if len({unit.removesuffix("s") for unit in units}) == 1 else ""


def _class_names(element: Element) -> list[str]:
    """Return a name from each class of an element, without its block's name and words such as "item"."""
    written = [
        step.removeprefix("[class*=").strip("._]")
        for step in css.named_steps(element)
        if "class*" in step or step[0] == "."
    ]
    names = (
        as_name(re.split("__|(?<=[a-z])_(?=[a-z]+$)" if name[:1].isupper() else "__", name)[-1])
        for name in written
    )
    return ["_".join(word for word in name.split("_") if word not in _FILLER) for name in names]
