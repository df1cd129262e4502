"""Tell a table's rows of totals from its records, whatever the format of the table.

A firm may be called Total, so the word alone is never enough. The less certain a row's caption is,
the more the rest of the row must agree: it has no other words, its figures add up, or it is emphasised.
"""

import enum
import re
from collections import Counter, defaultdict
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
_COUNTED = frozenset(
    """all amount bail balance bond booking charge cost count due entries fee fine for found in inmate item no
    number of owed paid record result row the""".split()
)
_WORD = re.compile(r"[^\W\d_]+")
_LETTERS = re.compile(r"[^\d\s:：=()\[\].,*#$€£¥₹/-]+")  # unlike \w, this takes the vowel signs of Hindi
_NUMBER = re.compile(r"(\d{1,3}(?:[ ,.']\d{2,3})*?|\d{1,20})(?:[.,](\d{1,2}))?")
_FIGURE = re.compile(rf"(?:[A-Z]{{1,3}} ?)?[^\w]{{0,3}}{_NUMBER.pattern}(?: ?[^\W\d]{{1,12}})?[^\w]{{0,3}}")
_MONEY = re.compile(r"[$€£¥₹]|\d[.,]\d\d$")
_LONGEST = 60  # characters of a caption


class _Caption(enum.IntEnum):
    """How surely a cell's words announce a total."""

    NONE = 0
    POSSIBLE = 1  # "Total outstanding", but also "Total Wine"
    LIKELY = 2  # "Total", "Total bond"
    CERTAIN = 3  # "Total:", "Subtotal"


class _Sums:
    """The sum of each column over the records that have been added."""

    def __init__(self) -> None:
        self.count = 0
        self.filled: Counter[int] = Counter()
        self._sums: defaultdict[int, Decimal] = defaultdict(Decimal)
        self._serial: Counter[int] = Counter()

    def add(self, row: Sequence[str]) -> None:
        self.count += 1
        for column, text in enumerate(row):
            self.filled[column] += bool(text)
            if (figure := _figure(text)) is not None:
                self._sums[column] += figure
                self._serial[column] += text == str(self.count)

    def are_in(self, row: Sequence[str]) -> bool:
        """Return whether the row gives a column's sum or the number of records."""
        return any(
            _figure(text) in (self._sums.get(column, 0), self.count)
            for column, text in enumerate(row)
            # In a column that numbers the rows, 3 follows 1 and 2 without being their sum.
            if not (self._serial[column] == self.count and text == str(self.count + 1))
        )


def total_rows(
    headings: Sequence[str], rows: Sequence[Sequence[str]], emphasised: Collection[int] = ()
) -> set[int]:
    """Return the indexes of the rows that are totals or subtotals.

    The cells are stripped texts. `emphasised` has the indexes of rows that stand out, as by bold type.
    """
    nouns = _COUNTED | {word.removesuffix("s") for word in _WORD.findall(" ".join(headings).casefold())}
    captions = [[_caption(text, nouns) for text in row] for row in rows]
    if not emphasised and not any(map(any, captions)):
        return set()
    last_plain = max((index for index, row in enumerate(captions) if not any(row)), default=-1)
    totals: set[int] = set()
    table, group = _Sums(), _Sums()  # a group is the records since the last subtotal
    for index, (row, grades) in enumerate(zip(rows, captions, strict=True)):
        if (any(grades) or index in emphasised) and _is_total(
            row, grades, table, group, is_emphasised=index in emphasised, is_at_end=index > last_plain
        ):
            totals.add(index)
            group = _Sums()
        else:
            table.add(row)
            group.add(row)
    return totals


def is_total_caption(text: str) -> bool:
    """Return whether a cell has the words with which a total is announced."""
    return _caption(text, _COUNTED) >= _Caption.LIKELY


def _is_total(
    row: Sequence[str],
    grades: Sequence[_Caption],
    table: _Sums,
    group: _Sums,
    *,
    is_emphasised: bool,
    is_at_end: bool,
) -> bool:
    others = [text for text, grade in zip(row, grades, strict=True) if not grade and _is_filled(text)]
    has_only_figures = all(_figure(text) is not None for text in others)
    figures = [re.sub(r"^\D+", "", text) if grade else text for text, grade in zip(row, grades, strict=True)]
    adds_up = table.are_in(figures) or (group.count > 0 and group.are_in(figures))
    has_gap = any(
        count == table.count and not (column < len(row) and _is_filled(row[column]))
        for column, count in table.filled.items()
    )
    match max(grades, default=_Caption.NONE):
        case _Caption.CERTAIN:
            return has_only_figures or is_emphasised or adds_up
        case _Caption.LIKELY if has_only_figures:
            is_money = table.count > 0 and bool(others) and all(map(_MONEY.search, others))
            return is_emphasised or adds_up or (is_at_end and (has_gap or is_money)) or (has_gap and is_money)
        case _Caption.LIKELY:
            return is_emphasised and adds_up
        case _Caption.POSSIBLE:
            return has_only_figures and adds_up and (is_emphasised or (has_gap and table.count > 1))
        case _:
            return has_only_figures and adds_up and has_gap and table.count > 1


def _caption(text: str, nouns: Collection[str]) -> _Caption:
    if len(text) > _LONGEST:
        return _Caption.NONE
    words = " ".join(_LETTERS.findall(text.casefold()))
    if _ONLY_A_TOTAL.fullmatch(words):
        return _Caption.CERTAIN
    if _BARE.fullmatch(words):
        grade = _Caption.LIKELY
    elif found := _WITH_WORDS.fullmatch(words):
        rest = (found[1] or found[2]).split()
        is_known = rest[0] == "for" or all(word in nouns or word.removesuffix("s") in nouns for word in rest)
        grade = _Caption.LIKELY if is_known or _ONLY_A_TOTAL.search(words) else _Caption.POSSIBLE
    else:
        return _Caption.NONE
    _, colon, after = text.replace("：", ":").partition(":")
    return _Caption.CERTAIN if colon and (not after or _figure(after.strip()) is not None) else grade


def _figure(text: str) -> Decimal | None:
    """Return the number in a cell like "$1,200.50", "1.200,50 EUR" or "3 charges", without its sign."""
    found = _FIGURE.fullmatch(text) if len(text) < _LONGEST else None
    return Decimal(f"{re.sub(r'[^0-9]', '', found[1]) or 0}.{found[2] or 0}") if found else None


def _is_filled(text: str) -> bool:
    return any(map(str.isalnum, text))
