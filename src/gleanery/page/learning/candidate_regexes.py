"""Regular expressions that might cut a value out of a longer text. Each has one group."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|]")
_NUMBER = re.compile(r"\d(?:[\d.,]*\d)?")
_TOKEN = re.compile(r"[^\W\d]+|\d+|\S")
_SEPARATORS = ",;|/·•"


class Cut(NamedTuple):
    """A regular expression, and its cost: the higher, the less likely it is to hold on other pages."""

    cost: float
    source: str
    flags: str = ""


def cuts(before: str, value: str, after: str, *, is_one_of_several: bool) -> Iterator[Cut]:
    """Yield expressions for a value that stands between two texts."""
    bodies = [(0.3, ".+?"), (0.8, r"[\s\S]+?")]
    if _NUMBER.search(value) and len(value) <= 40 and sum(map(str.isalpha, value)) <= 3:
        shape = r"\d(?:[\d.,]*\d)?".join(map(_literal, _NUMBER.split(value)))
        yield Cut(1.0 + len(before + after) / 40, f"({shape})")
        for cost, left in _contexts(before, is_before=True):
            yield Cut(cost + 0.4 + len(after) / 40, f"{left}({shape})")
        for cost, right in _contexts(after, is_before=False):
            yield Cut(cost + 0.4 + len(before) / 40, f"({shape}){right}")
    lefts = [*_contexts(before, is_before=True)] or [(0.0, r"^\s*")]
    rights = [*_contexts(after, is_before=False)] or [(0.0, r"\s*$")]
    for left_cost, left in lefts:
        for right_cost, right in rights:
            for cost, body in bodies:
                yield Cut(left_cost + right_cost + cost, f"{left}({body}){right}")
    if is_one_of_several:
        for mark in {before.strip()[-1:], after.strip()[:1]} & set(_SEPARATORS):
            yield Cut(0.5, rf"([^{mark}\s](?:[^{mark}]*[^{mark}\s])?)", "g")
            yield Cut(1.0, rf"[:{mark}]\s*([^{mark}]*[^{mark}\s])", "g")


def _contexts(text: str, *, is_before: bool) -> Iterator[tuple[float, str]]:
    """Yield patterns for the one, two and three tokens of a text that are next to the value."""
    tokens = list(_TOKEN.finditer(text))
    for size in range(1, min(len(tokens), 3) + 1):
        near = text[tokens[-size].start() :] if is_before else text[: tokens[size - 1].end()]
        pattern = re.sub(r"\d+", r"\\d+", _literal(near.strip()))
        is_spaced = (near[-1] if is_before else near[0]).isspace()
        gap = r"\s+" if is_spaced and near.strip()[-1 if is_before else 0] != ":" else r"\s*"
        # All of a short label is the safest context, and a piece of a long text is the least safe.
        cost = 0.2 if size == len(tokens) else 0.3 + 0.2 * size + min(len(text) / 100, 3)
        yield cost, pattern + gap if is_before else gap + pattern


def _literal(text: str) -> str:
    return re.sub(r"\s+", r"\\s+", _SPECIAL.sub(r"\\\g<0>", text))
