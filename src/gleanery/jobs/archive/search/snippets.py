"""The passages of a text that show why it was found, cut into matches and what lies between them."""

import bisect
import itertools
import re
from dataclasses import dataclass

from gleanery.jobs.archive.search.folding import Places
from gleanery.jobs.archive.search.query import Term
from gleanery.jobs.archive.search.texts import Text
from gleanery.page.text.searchable import as_shown

MAX_SNIPPETS = 3
CONTEXT = 70  # characters on each side of a match
MAX_TRACED = 100  # of each term's matches in one text

_Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Piece:
    """A part of a snippet. It is plain text, and never markup."""

    text: str
    match: bool


def of_text(text: Text, terms: list[Term], title: str) -> list[list[Piece]]:
    """Return a few snippets in the text's order. Each term's first match is preferred to any second one.

    The title, which is shown anyway, gives a snippet only if nothing else does.
    """
    places = Places(text.words)
    by_term = [
        [
            places.span(*match.span())
            for match in itertools.islice(term.pattern.finditer(text.folded), MAX_TRACED)
        ]
        for term in terms
    ]
    first_line = text.words.partition("\n")[0]
    body = len(first_line) + 1 if title and first_line.split() == title.split() else 0
    in_body = [[span for span in spans if span[0] >= body] for spans in by_term]
    if not any(in_body):
        in_body, body = by_term, 0
    windows: list[_Span] = []
    for start, end in filter(None, itertools.chain(*itertools.zip_longest(*in_body))):
        if len(windows) < MAX_SNIPPETS and not any(left <= start and end <= right for left, right in windows):
            windows.append(_around(text.words, start, end, body))
    matches = _merged(list(itertools.chain(*by_term)))
    return [_pieces(text.words, window, matches, body) for window in _merged(windows)]


def _around(words: str, start: int, end: int, body: int) -> _Span:
    """Return a match's span with its context, which ends at a space if one is near."""
    left, right = max(start - CONTEXT, body), min(end + CONTEXT, len(words))
    if left > body and (space := re.search(r"\s", words[left : left + CONTEXT // 3])):
        left += space.end()
    if right < len(words) and (space := re.search(r"\s\S*\Z", words[right - CONTEXT // 3 : right])):
        right -= len(space[0])
    return left, right


def _merged(spans: list[_Span]) -> list[_Span]:
    """Return spans in order, with those joined that overlap or touch."""
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _pieces(words: str, window: _Span, matches: list[_Span], body: int) -> list[Piece]:
    left, right = window
    edges = list(itertools.chain(*matches))  # a place is within a match after an odd number of these
    cuts = [left, *(edge for edge in edges if left < edge < right), right]
    pieces = [
        Piece(re.sub(r"\s+", " ", as_shown(words[start:end])), bisect.bisect_right(edges, start) % 2 == 1)
        for start, end in itertools.pairwise(cuts)
    ]
    return [Piece("… ", False)] * (left > body) + pieces + [Piece(" …", False)] * (right < len(words))
