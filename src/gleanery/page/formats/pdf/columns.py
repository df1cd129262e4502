"""The columns of a table on one page: from its vertical rules, or else from how its text is aligned."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gleanery.inputs.table import has_digit
from gleanery.page.formats.file_table import Heading
from gleanery.page.formats.pdf.layout import Line, Phrase, PrintedPage, unwrap

Span = tuple[float, float]  # a left and a right end


@dataclass(slots=True)
class Columns:
    """Where the columns of a table lie on a page."""

    borders: list[float]  # between each column and the next
    spans: list[Span]  # how far the text of each reaches
    is_ruled: bool = False
    is_unsure: bool = False  # some text may belong to either of two headings

    def at(self, phrase: Phrase) -> int:
        """Return the index of the column in which a phrase starts."""
        return bisect.bisect(self.borders, phrase.left + 0.5)

    def is_crossed_by(self, phrase: Phrase) -> bool:
        """Return whether a phrase runs from one column into another."""
        return bisect.bisect(self.borders, phrase.right - 0.5) > self.at(phrase)

    def split(self, line: Line, least: int = 0) -> Line:
        """Cut a fixed-width line at these columns' edges, where only single spaces part its cells.

        A title or a note stays whole, since its words do not keep to the edges, or fill fewer columns
        than `least`. By default, that is over half of them.
        """
        parts: list[Phrase] = []
        for phrase in line.phrases:
            words = phrase.words
            for (_, end), (left, right) in itertools.pairwise(self.spans):
                if words[0].left < end - 0.5 and left + 0.5 < phrase.right:
                    cut = next(index for index, word in enumerate(words) if word.right > left + 0.5)
                    word = words[cut]
                    is_flush = abs(word.left - left) < 1 or (
                        has_digit(word.text) and abs(word.right - right) < 1
                    )
                    if not (word.is_fixed_width and is_flush and cut and word.left > end - 0.5):
                        return line
                    parts.append(Phrase(words[:cut]))
                    words = words[cut:]
            parts.append(phrase if words is phrase.words else Phrase(words))
        is_cut = len(parts) > len(line.phrases) and len(parts) >= (least or len(self.spans) // 2 + 1)
        return Line(parts) if is_cut else line


def split_at_typed_rules(page: PrintedPage, lines: list[Line]) -> list[Line]:
    """Cut headings and rows at the gaps in the rule that is typed between them, like "----- --------"."""
    rules = [line for line in page.lines if line.is_rule() and " " in line.text]
    columns = [_between([(w.left, w.right) for p in rule.phrases for w in p.words]) for rule in rules]
    tops = [rule.baseline - 2 * rule.size for rule in rules]
    return [
        columns[index - 1].split(line) if (index := bisect.bisect(tops, line.baseline)) else line
        for line in lines
    ]


def under_headings(page: PrintedPage, head: list[Line], body: list[Line]) -> tuple[list[Heading], Columns]:
    """Return a table's headings and its columns. Without lines for them, the headings are blank."""
    phrases = _cell_phrases(body)
    columns = _ruled(page, head, body) or _aligned(_heading_spans(head, phrases) if head else [], phrases)
    _widen(columns, phrases)
    return _headings(page, head, columns), columns


def continued(page: PrintedPage, body: list[Line], known: Columns, *, may_move: bool) -> Columns | None:
    """Return the columns of lines that go on with a table, or None if they do not fit it."""
    phrases, count = _cell_phrases(body), len(known.spans)
    rules, spans = _rules(page, body), _merge((phrase.left, phrase.right) for phrase in phrases)
    if known.is_ruled and len(rules := _inner(rules, known)) == count - 1:
        return _widen(Columns(rules, _narrow_spans(rules, spans), is_ruled=True), phrases)
    if known.is_ruled and len(rules) > 2:
        return None
    places = [
        [index for index, (left, right) in enumerate(known.spans) if a < right and left < b] for a, b in spans
    ]
    if all(len(place) == 1 for place in places) and len({place[0] for place in places}) == len(places):
        wider = list(known.spans)
        for (index,), (left, right) in zip(places, spans, strict=True):
            wider[index] = (min(left, wider[index][0]), max(right, wider[index][1]))
        return _between(wider)
    if may_move and len(spans) == count and len(body) > 1:  # as when facing pages have other margins
        return _between(spans)
    fitting = sum(not known.is_crossed_by(p) and p.overlaps(*known.spans[known.at(p)]) for p in phrases)
    return known if fitting >= 0.9 * len(phrases) else None


def split_at_columns(lines: list[Line]) -> list[Line]:
    """Cut the phrases in which one cell comes within a space of the next, as in a typewriter's font."""
    starts = Counter(round(phrase.left) for line in lines for phrase in line.phrases[1:])
    ends = Counter(round(phrase.right) for line in lines for phrase in line.phrases[:-1])
    rows = [line for line in lines if len(line.phrases) > 1]
    inked = _merge(
        (word.left, word.right) for line in rows for phrase in line.phrases for word in phrase.words
    )
    clear_starts, clear_ends = {round(left) for left, _ in inked}, {round(right) for _, right in inked}
    stops = {x for x in starts if x in clear_starts}
    right_stops = {x for x, count in ends.items() if x in clear_ends and count > max(len(rows) / 2, 1)}

    def cut(phrase: Phrase) -> list[Phrase]:
        words = phrase.words
        cuts = [
            index
            for index, (word, after) in enumerate(itertools.pairwise(words), 1)
            if round(after.left) in stops or (round(word.right) in right_stops and has_digit(word.text))
        ]
        return (
            [Phrase(words[a:b]) for a, b in itertools.pairwise([0, *cuts, len(words)])] if cuts else [phrase]
        )

    return [
        Line([part for phrase in line.phrases for part in cut(phrase)]) if len(line.phrases) > 1 else line
        for line in lines
    ]


def _cell_phrases(body: list[Line]) -> list[Phrase]:
    """Return the phrases that show where the columns are. One that is alone on its line may be a note."""
    several = [phrase for line in body if len(line.phrases) > 1 for phrase in line.phrases]
    return several or [line.phrases[0] for line in body[:1]]


def _merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted(spans):
        if merged and left < merged[-1][1] + 0.5:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    return merged


def _between(spans: list[Span]) -> Columns:
    return Columns([(one[1] + other[0]) / 2 for one, other in itertools.pairwise(spans)], spans)


def _widen(columns: Columns, phrases: Iterable[Phrase]) -> Columns:
    for phrase in phrases:
        if not columns.is_crossed_by(phrase):
            left, right = columns.spans[index := columns.at(phrase)]
            columns.spans[index] = (min(left, phrase.left), max(right, phrase.right))
    return columns


def _rules(page: PrintedPage, lines: list[Line]) -> list[float]:
    """Return the vertical rules that pass through at least half of the lines that any passes through."""
    counts = Counter(at for line in lines for at in page.verticals_at(line))
    most = max(counts.values(), default=0)
    return sorted(at for at, count in counts.items() if count >= most / 2)


def _inner(rules: list[float], known: Columns) -> list[float]:
    """Return the rules without the table's frame, if it has one."""
    return rules[1:-1] if len(rules) == len(known.spans) + 1 else rules


def _narrow_spans(borders: list[float], spans: list[Span]) -> list[Span]:
    """Return a span within each ruled column, to be widened to its text."""
    first, last = min(spans[0][0], borders[0] - 2), max(spans[-1][1], borders[-1] + 2)
    return [((a + b) / 2, (a + b) / 2 + 0.1) for a, b in itertools.pairwise([first, *borders, last])]


def _ruled(page: PrintedPage, head: list[Line], body: list[Line]) -> Columns | None:
    """Return the columns between vertical rules, if those part every heading from the next."""
    spans = _merge((phrase.left, phrase.right) for phrase in _cell_phrases(head) + _cell_phrases(body))
    borders = [at for at in _rules(page, body or head) if spans[0][0] < at < spans[-1][1]]
    if not borders:
        return None
    columns = Columns(borders, _narrow_spans(borders, spans), is_ruled=True)
    widest = max(head or body, key=lambda line: len(line.phrases))
    return columns if len({columns.at(phrase) for phrase in widest.phrases}) == len(widest.phrases) else None


def _heading_spans(head: list[Line], body: list[Phrase]) -> list[Span]:
    """Return how far each column's own heading reaches. That of a group of columns does not count."""
    main = max(reversed(head), key=lambda line: len(line.phrases))
    spans: list[Span] = []
    for line in reversed(head):
        for phrase in line.phrases:
            under = [span for span in spans if phrase.overlaps(*span)]
            is_own = line.baseline >= main.baseline or any(phrase.overlaps(p.left, p.right) for p in body)
            if not under and is_own:
                spans.append((phrase.left, phrase.right))
    return sorted(spans)


def _aligned(headings: list[Span], phrases: list[Phrase]) -> Columns:
    """Return a column for each heading, and one for each run of text that belongs to none."""
    inside = [p for p in phrases if sum(p.overlaps(*heading) for heading in headings) < 2]
    spans, strays = list(headings), []
    for left, right in _merge([*headings, *((phrase.left, phrase.right) for phrase in inside)]):
        covered = [index for index, (a, b) in enumerate(headings) if left <= a and b <= right]
        if not covered:
            strays.append((left, right))
            continue
        cuts = [_quietest(headings[i][1], headings[i + 1][0], inside) for i in covered[:-1]]
        for index, span in zip(covered, itertools.pairwise([left, *cuts, right]), strict=True):
            spans[index] = span
    empty = {index for index, span in enumerate(spans) if not any(p.overlaps(*span) for p in inside)}
    unnamed, is_unsure = [], False
    for stray in strays:  # a heading need not stand over its text: one may be centred, and the other not
        after = bisect.bisect(headings, stray)
        options = [index for index in (after - 1, after) if index in empty]
        if len(options) == 2:
            stray_text = [phrase for phrase in inside if phrase.overlaps(*stray)]
            is_next_fed = any(bisect.bisect(headings, other) == after + 1 for other in strays)
            side = _side(stray_text, stray[0] - headings[after - 1][1], headings[after][0] - stray[1])
            is_unsure |= side is None and not is_next_fed
            options = [options[side or 0]]
        if options:
            empty.remove(index := options[0])
            spans[index] = (min(spans[index][0], stray[0]), max(spans[index][1], stray[1]))
        else:
            unnamed.append(stray)
    columns = _between(sorted(spans + unnamed))
    columns.is_unsure = is_unsure
    return columns


def _side(text: list[Phrase], to_left: float, to_right: float) -> int | None:
    """Return 0 if a run of text belongs to the heading on its left, 1 for the right, or None if unsure."""
    ragged_left, ragged_right = (
        max(ends) - min(ends) > 1 for ends in zip(*((p.left, p.right) for p in text), strict=True)
    )
    if ragged_left != ragged_right:  # text that is set flush with one side of its column ends there
        return int(ragged_right)
    return int(to_right < to_left) if min(to_left, to_right) < max(to_left, to_right) / 3 else None


def _quietest(left: float, right: float, phrases: list[Phrase]) -> float:
    """Return the point between two headings that the fewest phrases run over."""
    points = [right, *(phrase.left for phrase in phrases if left < phrase.left < right)]
    return min(points, key=lambda x: sum(p.left < x - 0.25 < p.right for p in phrases)) - 0.25


def _headings(page: PrintedPage, head: list[Line], columns: Columns) -> list[Heading]:
    groups: list[list[str]] = [[] for _ in columns.spans]
    names: list[list[str]] = [[] for _ in columns.spans]
    for line in head:
        for phrase in line.phrases:
            covered = _covered(page, line, phrase, columns) if line is not head[-1] else [columns.at(phrase)]
            for index in covered:
                (groups if len(covered) > 1 else names)[index].append(phrase.text)
    _widen(columns, head[-1].phrases if head else ())
    return [
        tuple(" ".join(unwrap(part).split()) for part in parts if part)
        for parts in zip(groups, names, strict=True)
    ]


def _covered(page: PrintedPage, line: Line, phrase: Phrase, columns: Columns) -> Sequence[int]:
    """Return the columns that a phrase of the headings stands over."""
    if columns.is_ruled and (rules := page.verticals_at(line)):
        left = max((at for at in rules if at <= phrase.left + 0.5), default=-1e9)
        right = min((at for at in rules if at > phrase.left + 0.5), default=1e9)
        return [index for index, (a, b) in enumerate(columns.spans) if left < (a + b) / 2 < right]
    if under := [index for index, span in enumerate(columns.spans) if phrase.overlaps(*span)]:
        return under
    return range(columns.at(phrase), bisect.bisect(columns.borders, phrase.right - 0.5) + 1)
