"""The splitting of a list's text into the texts of its items."""

import re
from collections.abc import Callable, Iterator, Sequence

_MAX_PIECES = 6  # in one item that holds separators itself
_COMMA = "[,،、，]"
_SEPARATOR = "[;|•؛；]"


def default_separator(kind: str) -> str:
    """Return a pattern for the marks between items of a type, which spares the commas within one item."""
    if kind in ("name", "duration"):  # "DOE, JANE" and "2 years, 6 months"
        return _SEPARATOR
    if kind in ("text", "int", "number", "money"):  # "1,000"
        return rf"{_SEPARATOR}|(?<!\d),|,(?!\d)|[،、，]"
    return f"{_SEPARATOR}|{_COMMA}"


def chosen_separator(marks: Sequence[str]) -> str:
    """Return a pattern for the marks that a schema gives."""
    return "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))


def split_items(text: str, separator: str, is_one_item: Callable[[str], bool]) -> Iterator[str]:
    """Yield the items of each line. Pieces stay together within brackets, or if they are one item."""
    for line in text.split("\n"):
        marks = [found for found in re.finditer(rf"({separator})|\([^()]*\)", line) if found[1]]
        starts = [0, *(mark.end() for mark in marks)]
        ends = [*(mark.start() for mark in marks), len(line)]
        first = 0
        while first < len(starts):
            longest_first = range(min(first + _MAX_PIECES, len(ends)) - 1, first, -1)
            last = next(
                (n for n in longest_first if is_one_item(line[starts[first] : ends[n]].strip())), first
            )
            if item := line[starts[first] : ends[last]].strip():
                yield item
            first = last + 1
