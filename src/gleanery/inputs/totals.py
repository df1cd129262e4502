"""Tell a table's records from its totals, group headings and footers, whatever the format of the table.

A firm may be called Total, so the word alone is never enough. The less certain a row's caption is,
the more the rest of the row must agree: it has no other words, its figures add up, or it is emphasised.
A row that could be either is kept, and the caller reports it.
"""

import enum
import functools
import itertools
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal

UNSURE_RECORD = "a row may be a record, or a total, a heading or a note"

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
    number of outstanding owed paid record result row the""".split()
)
# Each caption holds one of these. Looking for plain words is many times faster than for a pattern.
_STEMS = (
    *("tota", "sum", "som", "gesamt", "betrag", "小計", "小计", "소계"),
    *(word for word in _TOTAL.split("|") if not word.startswith(("tota", "sum", "som"))),
)
_MAY_BE_NOTE = re.compile("[ :：©]")
_NINES = str.maketrans("012345678", "9" * 9)
_FOOTER = re.compile(
    r"(?i)\W*(?:(?:page|report|data|last) )?(?:prepared|printed|generated|compiled|exported|run|updated)"
    r"(?: (?:by|on|at|date|time)$|(?: (?:by|on|at|date|time))?(?::| \d+[/.-]\d| \w+ \d+,? \d{4}))"
    r"|\W*(?:(?:source|disclaimer):|page \d+(?: of \d+)?\W*$|end of (?:report|list)\W*$)"
    r"|©|copyright (?:©|\(c\)|\d{4})|.{0,200}\b(?:presumed innocent|all rights reserved)"
    r"|this (?:report|page|site|list|roster|register|information) .{0,80}\b(?:not|only|subject to)\b"
)
_LABEL = re.compile(r"([^:：]{2,60})[:：] ?(.*)")
_WORD = re.compile(r"[^\W\d_]+")
_LETTERS = re.compile(r"[^\d\s:：=()\[\].,*#$€£¥₹/-]+")  # Unlike \w, this takes Hindi's vowel signs.
_NUMBER = re.compile(r"(\d{1,3}(?:[ ,.']\d{2,3})*?|\d{1,20})(?:[.,](\d{1,2}))?")
_FIGURE = re.compile(rf"(?:[A-Z]{{1,3}} ?)?[^\w]{{0,3}}{_NUMBER.pattern}(?: ?[^\W\d]{{1,12}})?[^\w]{{0,3}}")
_MONEY = re.compile(r"[$€£¥₹]|\d[.,]\d\d$")
_DASHES = "-–—"  # which some tables print in a blank cell
_MAX_CAPTION = 60  # characters of a caption
_SAMPLE = 30  # rows
_BLOCK = 200  # rows, which are passed at once if none of them stands out
_MANY_RECORDS = 5  # records, from which a column that they all fill is taken to be required


class Verdict(enum.Enum):
    """What a row of a table is taken for."""

    RECORD = enum.auto()
    UNSURE = enum.auto()
    NO_RECORD = enum.auto()  # a total, a group's heading or a footer


class _Caption(enum.IntEnum):
    """How surely a cell's words announce a total."""

    NONE = 0
    POSSIBLE = 1  # "Total outstanding", but also "Total Wine"
    LIKELY = 2  # "Total", "Total bond"
    CERTAIN = 3  # "Total:", "Subtotal"


class _Records:
    """Some of a table's rows that are records, with the sum of each column."""

    def __init__(self, table: Sequence[Sequence[str]]) -> None:
        self._table = table
        self.indexes = array("L")
        self._sums: dict[int, tuple[int, Decimal]] = {}  # how many rows each column's sum covers so far

    def __len__(self) -> int:
        return len(self.indexes)

    @property
    def last(self) -> Sequence[str]:
        """The last record, or no cells if there is none."""
        return self._table[self.indexes[-1]] if self else ()

    def are_summed_in(self, row: Sequence[str]) -> bool:
        """Return whether the row gives a column's sum or the number of records."""
        return any(
            (figure == len(self) or figure == self._sum(column)) and not self._is_next_number(column, text)
            for column, text in enumerate(row)
            if (figure := _figure(text)) is not None
        )

    def has_words_in(self, column: int) -> bool:
        """Return whether the first records have text in a column, and never a digit."""
        texts = [text for index in self.indexes[:_SAMPLE] if (text := _cell(self._table[index], column))]
        return bool(texts) and not any(character.isdigit() for text in texts for character in text)

    def _sum(self, column: int) -> Decimal:
        done, total = self._sums.get(column, (0, Decimal()))
        total += sum(_figure(_cell(self._table[index], column)) or 0 for index in self.indexes[done:])
        self._sums[column] = len(self), total
        return total

    def _is_next_number(self, column: int, text: str) -> bool:
        """Return whether a column numbers the rows, so that 3 follows 1 and 2 without being their sum."""
        count = len(self)
        return text == str(count + 1) and (not count or _cell(self.last, column) == str(count))


class _Judge:
    """Compares each row of one table with the table's ordinary rows, and with the records above it.

    A register may have a million rows and no total, so what describes them all is worked out only if needed.
    """

    def __init__(
        self, headings: Sequence[str], rows: Sequence[Sequence[str]], emphasised: Collection[int]
    ) -> None:
        self._rows, self._emphasised = rows, emphasised
        self._table = _Records(rows)
        self._group = _Records(rows)  # the records since the last subtotal
        self._required: set[int] = set()  # the columns that all records so far fill
        nouns = _COUNTED | {word.removesuffix("s") for word in _WORD.findall(" ".join(headings).casefold())}
        self._captions: dict[int, list[_Caption]] = {}
        self._single_cells: dict[int, str] = {}
        self._notes: dict[int, str] = {}
        self._filled: dict[range, set[int]] = {}  # for each block, the columns that all its rows fill
        for indexes, block in _blocks(rows):
            self._note_unusual(indexes, block, nouns)
            self._filled[indexes] = _filled_in_all(block)
        # In a table of labels and their values, a colon says nothing.
        self._is_form = sum(not is_footer(text) for text in self._notes.values()) > max(len(rows) / 2, 1)
        self._unusual = {*self._captions, *self._single_cells, *self._notes}
        self._last_ordinary = next((n for n in reversed(range(len(rows))) if n not in self._unusual), -1)
        totalled = {_group_of(rows[index]) for index in self._captions if not _has_other_words(rows[index])}
        self._group_names = totalled.intersection(map(_words, self._single_cells.values())) - {""}

    def verdicts(self) -> list[Verdict]:
        """Return a verdict for each row, judged from the top down."""
        verdicts, is_after_total = list[Verdict](), False
        for indexes, filled in self._filled.items():
            is_plain = self._unusual.isdisjoint(indexes) and indexes.stop <= self._last_ordinary
            if is_plain and self._table and self._required <= filled:
                self._table.indexes.extend(indexes)
                self._group.indexes.extend(indexes)
                verdicts += [Verdict.RECORD] * len(indexes)
                is_after_total = False
                continue
            for index in indexes:
                row = self._rows[index]
                verdict = self._as_total(index) if index in self._captions else Verdict.RECORD
                if verdict is Verdict.NO_RECORD:
                    is_after_total = True
                elif verdict is Verdict.RECORD and index in self._single_cells:
                    verdict = self._as_heading(index, is_after_total=is_after_total)
                if verdict is Verdict.RECORD and any(row):
                    verdict = self._as_footer(index, row)
                if verdict is Verdict.RECORD:
                    self._add_record(index, row)
                    is_after_total = False
                elif self._group:
                    self._group = _Records(self._rows)
                verdicts.append(verdict)
        return verdicts

    def _note_unusual(self, indexes: range, block: list[Sequence[str]], nouns: Collection[str]) -> None:
        """Note the rows that have a caption, only one filled cell, or a note in their first."""
        text = " ".join(map(" ".join, block)).casefold()
        for stem in [stem for stem in _STEMS if stem in text]:
            for index, row in zip(indexes, block, strict=True):
                if stem in " ".join(row).casefold() and any(grades := [_caption(t, nouns) for t in row]):
                    self._captions[index] = grades
        firsts = [row[0] for row in block if len(row) > 1 and row[0] and row[1]]
        if len(firsts) == len(block) and not _MAY_BE_NOTE.search("".join(firsts)):
            return
        for index, row in zip(indexes, block, strict=True):
            if len(row) - row.count("") == 1:
                self._single_cells[index] = "".join(row)
            if row and _MAY_BE_NOTE.search(first := row[0] or _first(row)) and _is_note(first):
                self._notes[index] = first

    def _add_record(self, index: int, row: Sequence[str]) -> None:
        filled = {column for column, text in enumerate(row) if text.strip(_DASHES)}
        self._required = self._required & filled if self._table else filled
        self._table.indexes.append(index)
        self._group.indexes.append(index)

    def _ordinary_rows(self) -> Iterator[Sequence[str]]:
        return (row for index, row in enumerate(self._rows) if index not in self._unusual)

    @functools.cached_property
    def _first_column(self) -> int:
        if any(row and row[0] for row in self._ordinary_rows()):
            return 0
        return min((row.index(_first(row)) for row in self._ordinary_rows() if any(row)), default=0)

    @functools.cached_property
    def _ordinary(self) -> tuple[int, set[int]]:
        """How many ordinary rows fill the first column, and the columns that all of those fill."""
        rows = (row for row in self._ordinary_rows() if _cell(row, self._first_column))
        blocks = [(len(block), _filled_in_all(block)) for _, block in _blocks(rows)]
        filled = set.intersection(*(columns for _, columns in blocks)) if blocks else set()
        return sum(size for size, _ in blocks), filled

    @functools.cached_property
    def _id_shapes(self) -> set[str]:
        """The shapes of the ids in the first column, or none if that holds other things."""
        column = self._first_column
        leads = Counter(row[column].translate(_NINES) for row in self._ordinary_rows() if column < len(row))
        del leads[""]
        ids = list(filter(_is_id, leads))
        count = sum(map(leads.__getitem__, ids))
        has_ids = count > 1 and leads.total() - count <= max(leads.total() / 10, 1)
        return set(map(shape_of, ids)) if has_ids else set()

    def _as_total(self, index: int) -> Verdict:
        """Judge a row that has a caption such as "Total"."""
        row, grades, count = self._rows[index], self._captions[index], len(self._table)
        others = {n: text for n, text in enumerate(row) if not grades[n] and _is_filled(text)}
        is_bare = all(self._is_sum(column, text) for column, text in others.items())
        figures = [re.sub(r"^\D+", "", text) if grades[n] else text for n, text in enumerate(row)]
        adds_up, has_gap = self._adds_up(figures), self._has_gap(row)
        is_emphasised, is_at_end, grade = index in self._emphasised, index > self._last_ordinary, max(grades)
        name, above = _group_of(row), self._table.last
        # In the column of ids, a total may repeat its group's value or give the count.
        is_new_id = _cell(row, self._first_column) not in (_cell(above, self._first_column), str(count))
        if self._has_id(row) and (is_new_id or not (has_gap or is_emphasised)):
            is_like_total = is_bare and (is_emphasised or (adds_up and count > 1))
            return _verdict(False, is_like_total and grade >= _Caption.LIKELY)
        if self._lacks_id(row) and grades[self._first_column]:
            return _verdict(is_bare or (grade >= _Caption.LIKELY and (adds_up or has_gap)), True)
        if is_bare and name and (name in self._group_names or (adds_up and name in map(_words, above))):
            return Verdict.NO_RECORD
        match grade:
            case _Caption.CERTAIN:
                is_first = bool(grades[row.index(_first(row))])
                return _verdict(is_bare or is_emphasised or (adds_up and is_first), is_first or has_gap)
            case _Caption.LIKELY if is_bare:
                is_money = count > 0 and bool(others) and all(map(_MONEY.search, others.values()))
                return _verdict(is_emphasised or adds_up or is_at_end + has_gap + is_money > 1, has_gap)
            case _Caption.LIKELY:
                return _verdict(is_emphasised and adds_up, adds_up and count > 1 and (has_gap or is_at_end))
            case _:
                is_suffix = any(_words(text).endswith((" total", " totals")) for text in row)
                is_like_total = (adds_up and count > 1) or (is_suffix and has_gap)
                return _verdict(is_bare and adds_up and is_emphasised, is_bare and is_like_total)

    def _as_heading(self, index: int, *, is_after_total: bool) -> Verdict:
        """Judge a row with one filled cell, which may be a group's heading, a note or a sparse record."""
        row, text, (ordinary, required) = self._rows[index], self._single_cells[index], self._ordinary
        if not _cell(row, self._first_column) or len(required) < 2 or self._has_id(row):
            return Verdict.RECORD
        if self._id_shapes:
            return _verdict(self._lacks_id(row), True)
        is_under_table = index > self._last_ordinary and (is_after_total or text.startswith("*"))
        if is_under_table or is_footer(text) or _words(text) in self._group_names:
            return Verdict.NO_RECORD
        # A table that is grouped starts with a heading, and has several.
        is_grouped = 0 in self._single_cells and len(self._single_cells) > 1 and index < self._last_ordinary
        is_emphasised = index in self._emphasised
        is_rare = ordinary >= _MANY_RECORDS and len(required) > 2
        return _verdict(is_grouped and is_emphasised, is_grouped or is_emphasised or is_rare)

    def _as_footer(self, index: int, row: Sequence[str]) -> Verdict:
        """Judge a row with no caption of a total, such as "Prepared by:", "Count: 2" or a bare sum."""
        first, has_gap, is_at_end = _first(row), self._has_gap(row), index >= self._last_ordinary
        is_suspect = has_gap or index in self._notes or (is_at_end and count_parameters(row) > 1)
        if not is_suspect or self._has_id(row):
            return Verdict.RECORD
        lacks_id, count = self._lacks_id(row), len(self._table)
        if self._is_form and not (lacks_id or has_gap):
            return Verdict.RECORD
        if count_parameters(row) > 1 or (is_footer(first) and (lacks_id or has_gap or is_at_end)):
            return Verdict.NO_RECORD
        figures = {n: re.sub(r".*[:：] ?", "", text) for n, text in enumerate(row) if _is_filled(text)}
        words = [text for text in figures.values() if text and _figure(text) is None]
        adds_up = count > 0 and self._adds_up([figures.get(n, "") for n in range(len(row))])
        if index in self._notes:
            is_short = has_gap or not count
            is_count = adds_up and not words and (has_gap or is_at_end)
            return _verdict(is_count or (lacks_id and is_short), lacks_id or has_gap or is_at_end)
        if not (has_gap and count > 1):
            return Verdict.RECORD
        if not words:
            return _verdict(adds_up and (is_at_end or index in self._emphasised), adds_up)
        is_count = any(text == str(count) and self._table.has_words_in(n) for n, text in figures.items())
        is_summary = words == [first] and len(figures) > 1 and (lacks_id or is_count)
        return _verdict(is_summary and lacks_id and adds_up, is_summary)

    def _adds_up(self, row: Sequence[str]) -> bool:
        return self._table.are_summed_in(row) or (bool(self._group) and self._group.are_summed_in(row))

    def _is_sum(self, column: int, text: str) -> bool:
        """Return whether a cell may be a total's figure. In a column of words, only a count can be."""
        figure, counts = _figure(text), (len(self._table), len(self._group))
        if figure is None:
            return False
        return figure in counts or not text.isdecimal() or not self._table.has_words_in(column)

    def _has_gap(self, row: Sequence[str]) -> bool:
        """Return whether a row leaves a column blank that every record above it fills."""
        return not all(column < len(row) and row[column].strip(_DASHES) for column in self._required)

    def _has_id(self, row: Sequence[str]) -> bool:
        return bool(self._id_shapes) and shape_of(_cell(row, self._first_column)) in self._id_shapes

    def _lacks_id(self, row: Sequence[str]) -> bool:
        """Return whether a row has words in the column in which the records have an id or a date."""
        text = _cell(row, self._first_column)
        return bool(self._id_shapes and text) and not _is_id(text)


def judge_rows(
    headings: Sequence[str], rows: Sequence[Sequence[str]], emphasised: Collection[int] = ()
) -> list[Verdict]:
    """Return for each row whether it is a record.

    The cells are stripped texts. `emphasised` has the indexes of rows that stand out, as by bold type.
    """
    if 0 in emphasised and len(emphasised) > max(len(rows) / 2, 1):  # In this table, emphasis marks records.
        emphasised = ()
    return _Judge(headings, rows, emphasised).verdicts()


def is_total_caption(text: str) -> bool:
    """Return whether a cell has the words with which a total is announced."""
    return _caption(text, _COUNTED) >= _Caption.LIKELY


def names_total(text: str) -> bool:
    """Return whether a text could be a total's caption, as even "Total Wine" could."""
    return _caption(text, ()) > _Caption.NONE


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


def _verdict(is_no_record: bool, is_unsure: bool) -> Verdict:
    return Verdict.NO_RECORD if is_no_record else Verdict.UNSURE if is_unsure else Verdict.RECORD


def _blocks(rows: Iterable[Sequence[str]]) -> Iterator[tuple[range, list[Sequence[str]]]]:
    """Yield the rows in blocks, each with their indexes."""
    remaining, start = iter(rows), 0
    while block := list(itertools.islice(remaining, _BLOCK)):
        yield range(start, start := start + len(block)), block


def _filled_in_all(rows: Iterable[Sequence[str]]) -> set[int]:
    columns = enumerate(zip(*rows, strict=False))
    return {number for number, texts in columns if all(map(str.strip, texts, itertools.repeat(_DASHES)))}


def _cell(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _first(row: Sequence[str]) -> str:
    return next(filter(None, row), "")


def _words(text: str) -> str:
    return " ".join(_LETTERS.findall(text.casefold()))


def _is_id(text: str) -> bool:
    """Return whether a text is like "P-17" or "3/4/2026 9:30", and unlike "Ward 3" or "Count:2"."""
    digits = sum(map(str.isdigit, text))
    is_one_word = " " not in text and ":" not in text
    return digits > 0 and (is_one_word or digits >= sum(map(str.isalpha, text)) + 2)


def _is_note(text: str) -> bool:
    """Return whether a row's first cell is a footer, or a label with at most a figure after its colon."""
    label = _LABEL.fullmatch(text) if text[:1].isalpha() else None
    return is_footer(text) or bool(label and (not label[2] or _figure(label[2]) is not None))


def _has_other_words(row: Sequence[str]) -> bool:
    return any(_is_filled(text) and _figure(text) is None and not names_total(text) for text in row)


def _group_of(row: Sequence[str]) -> str:
    """Return "north" for a row with the caption "North Total" or "Total for North"."""
    match = next(filter(None, (_WITH_WORDS.fullmatch(_words(text[:_MAX_CAPTION])) for text in row)), None)
    return (match[1] or match[2]).removeprefix("for ") if match else ""


def _caption(text: str, nouns: Collection[str]) -> _Caption:
    """Return how surely a cell announces a total. `nouns` are the things that the table may count."""
    if len(text) > _MAX_CAPTION or re.fullmatch(r"[\w./-]*\d[\w./-]*", text):  # "SUM-17" is an id
        return _Caption.NONE
    words = _words(text)
    if _ONLY_A_TOTAL.fullmatch(words):
        return _Caption.CERTAIN
    if _BARE.fullmatch(words):
        grade = _Caption.LIKELY
    elif match := _WITH_WORDS.fullmatch(words):
        rest = (match[1] or match[2]).split()
        is_known = rest[0] == "for" or all(word in nouns or word.removesuffix("s") in nouns for word in rest)
        grade = _Caption.LIKELY if is_known or _ONLY_A_TOTAL.search(words) else _Caption.POSSIBLE
    else:
        return _Caption.NONE
    _, colon, after = text.replace("：", ":").partition(":")
    return _Caption.CERTAIN if colon and (not after or _figure(after.strip()) is not None) else grade


def _figure(text: str) -> Decimal | None:
    """Return the number in a cell like "$1,200.50", "1.200,50 EUR" or "3 charges", without its sign."""
    match = _FIGURE.fullmatch(text) if len(text) < _MAX_CAPTION else None
    return Decimal(f"{re.sub(r'[^0-9]', '', match[1]) or 0}.{match[2] or 0}") if match else None


def _is_filled(text: str) -> bool:
    return any(map(str.isalnum, text))
