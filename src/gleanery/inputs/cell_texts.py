"""What the text of a table's cell says: whether it is a total's caption, a footer, an id or a figure."""

import enum
import re
from collections.abc import Collection, Sequence
from decimal import Decimal

_TOTAL = (
    "totals?|totale?s|total[ei]|totaal|totalt|totais|sum|summe|summa|suma|somme|soma|gesamt|insgesamt|i alt"
    "|razem|ogółem|celkem|spolu|ukupno|összesen|yhteensä|toplam|jumlah|итого|всего|усього|разом|σύνολο"
    "|المجموع|الإجمالي|कुल|合計|合计|总计|總計|합계|총계"
)
_ONLY_A_TOTAL = re.compile(
    r"(?:grand|sub|sous|page|running|overall)[ -]?tota(?:l|ls|les?|al)|total (?:général|general|geral)"
    r"|(?:gesamt|zwischen|end)(?:summe|betrag)|totale (?:generale|complessivo)|eindtotaal|小計|小计|소계"
)
_BARE = re.compile(_TOTAL)
_WITH_WORDS = re.compile(rf"(?:{_TOTAL}|{_ONLY_A_TOTAL.pattern}) (.+)|(.+) (?:(?:sub ?)?totals?)")
COUNTED_NOUNS = frozenset(
    """all amount bail balance bond booking charge cost count due entries fee fine for found in inmate item no
    number of outstanding owed paid record result row the""".split()
)
# Each caption holds one of these. Looking for plain words is many times faster than for a pattern.
CAPTION_STEMS = (
    *("tota", "sum", "som", "gesamt", "betrag", "小計", "小计", "소계"),
    *(word for word in _TOTAL.split("|") if not word.startswith(("tota", "sum", "som"))),
)
_FOOTER = re.compile(
    r"(?i)\W*(?:(?:page|report|data|last) )?(?:prepared|printed|generated|compiled|exported|run|updated)"
    r"(?: (?:by|on|at|date|time)$|(?: (?:by|on|at|date|time))?(?::| \d+[/.-]\d| \w+ \d+,? \d{4}))"
    r"|\W*(?:(?:source|disclaimer):|page \d+(?: of \d+)?\W*$|end of (?:report|list)\W*$)"
    r"|©|copyright (?:©|\(c\)|\d{4})|.{0,200}\b(?:presumed innocent|all rights reserved)"
    r"|this (?:report|page|site|list|roster|register|information) .{0,80}\b(?:not|only|subject to)\b"
)
_LABEL = re.compile(r"([^:：]{2,60})[:：] ?(.*)")
_LETTERS = re.compile(r"[^\d\s:：=()\[\].,*#$€£¥₹/-]+")  # Unlike \w, this takes Hindi's vowel signs.
_NUMBER = re.compile(r"(\d{1,3}(?:[ ,.']\d{2,3})*?|\d{1,20})(?:[.,](\d{1,2}))?")
_FIGURE = re.compile(rf"(?:[A-Z]{{1,3}} ?)?[^\w]{{0,3}}{_NUMBER.pattern}(?: ?[^\W\d]{{1,12}})?[^\w]{{0,3}}")
_MAX_CAPTION = 60  # characters of a caption


class Caption(enum.IntEnum):
    """How surely a cell's words announce a total."""

    NONE = 0
    POSSIBLE = 1  # "Total outstanding", but also "Total Wine"
    LIKELY = 2  # "Total", "Total bond"
    CERTAIN = 3  # "Total:", "Subtotal"


def is_total_caption(text: str) -> bool:
    """Return whether a cell has the words with which a total is announced."""
    return caption_of(text, COUNTED_NOUNS) >= Caption.LIKELY


def names_total(text: str) -> bool:
    """Return whether a text could be a total's caption, as even "Total Wine" could."""
    return caption_of(text, ()) > Caption.NONE


def is_footer(text: str) -> bool:
    """Return whether a text is about the page itself, like "Printed 3/4/2026" or a disclaimer."""
    return _FOOTER.match(text) is not None


def count_parameters(row: Sequence[str]) -> int:
    """Return how many labels a row has if it is like "Agency: | Alder | Status: Active", and otherwise 0."""
    labels, awaits_value = 0, False
    for text in row:
        label = _LABEL.fullmatch(text) if text[:1].isalpha() and "://" not in text else None
        if awaits_value:
            if label and not label[2]:  # headings may all end in a colon
                return 0
            awaits_value = False
        elif label:
            labels, awaits_value = labels + 1, not label[2]
        elif text and labels:
            return 0
    return labels if 2 * labels >= sum(map(bool, row)) else 0


def shape_of(text: str) -> str:
    """Return what "P-17" and "Q-2026" have in common."""
    return re.sub(r"\d([\d,.]*\d)?", "9", re.sub(r"[^\W\d]+", "a", text))


def words_of(text: str) -> str:
    """Return a text's words in lower case, without its digits and punctuation."""
    return " ".join(_LETTERS.findall(text.casefold()))


def is_id(text: str) -> bool:
    """Return whether a text is like "P-17" or "3/4/2026 9:30", and unlike "Ward 3" or "Count:2"."""
    digits = sum(map(str.isdigit, text))
    is_one_word = " " not in text and ":" not in text
    return digits > 0 and (is_one_word or digits >= sum(map(str.isalpha, text)) + 2)


def is_note(text: str) -> bool:
    """Return whether a row's first cell is a footer, or a label with at most a figure after its colon."""
    label = _LABEL.fullmatch(text) if text[:1].isalpha() else None
    return is_footer(text) or bool(label and (not label[2] or figure_of(label[2]) is not None))


def group_of(row: Sequence[str]) -> str:
    """Return "north" for a row with the caption "North Total" or "Total for North"."""
    match = next(filter(None, (_WITH_WORDS.fullmatch(words_of(text[:_MAX_CAPTION])) for text in row)), None)
    return (match[1] or match[2]).removeprefix("for ") if match else ""


def caption_of(text: str, nouns: Collection[str]) -> Caption:
    """Return how surely a cell announces a total. `nouns` are the things that the table may count."""
    if len(text) > _MAX_CAPTION or re.fullmatch(r"[\w./-]*\d[\w./-]*", text):  # "SUM-17" is an id
        return Caption.NONE
    words = words_of(text)
    if _ONLY_A_TOTAL.fullmatch(words):
        return Caption.CERTAIN
    if _BARE.fullmatch(words):
        grade = Caption.LIKELY
    elif match := _WITH_WORDS.fullmatch(words):
        rest = (match[1] or match[2]).split()
        is_known = rest[0] == "for" or all(word in nouns or word.removesuffix("s") in nouns for word in rest)
        grade = Caption.LIKELY if is_known or _ONLY_A_TOTAL.search(words) else Caption.POSSIBLE
    else:
        return Caption.NONE
    _, colon, after = text.replace("：", ":").partition(":")
    return Caption.CERTAIN if colon and (not after or figure_of(after.strip()) is not None) else grade


def figure_of(text: str) -> Decimal | None:
    """Return the number in a cell like "$1,200.50", "1.200,50 EUR" or "3 charges", without its sign."""
    match = _FIGURE.fullmatch(text) if len(text) < _MAX_CAPTION else None
    return Decimal(f"{re.sub(r'[^0-9]', '', match[1]) or 0}.{match[2] or 0}") if match else None
