"""What is printed on a page, and where.

Lengths are in points. The page is turned so that its text is upright, and y grows downwards.
"""

import bisect
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# The widest distance between the baselines of one paragraph, in multiples of the font's size.
MAX_LEADING = 1.7
JITTER = 0.9  # points by which equal distances may differ, since browsers set text on whole pixels


class Word(NamedTuple):
    """One word, with its position and its font's measures."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    space: float  # the width of a space in its font
    follows: bool  # whether the file gives it as running on from the word before it

    @property
    def is_fixed_width(self) -> bool:
        """Whether its font is a typewriter's, judged by the width of a space."""
        return self.space > 0.4 * self.size


class Rule(NamedTuple):
    """A horizontal or vertical line: where it lies on one axis, and its ends on the other."""

    at: float
    start: float
    end: float


class Phrase:
    """Words that follow each other with single spaces."""

    __slots__ = ("is_bold", "left", "right", "text", "words")

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.text = " ".join(word.text for word in words)
        self.left, self.right = words[0].left, words[-1].right
        self.is_bold = all(word.is_bold for word in words)

    def overlaps(self, left: float, right: float) -> bool:
        """Return whether the phrase lies at least partly between two horizontal positions."""
        return self.left < right and left < self.right


class Line:
    """The phrases on one baseline, from left to right."""

    __slots__ = ("baseline", "is_bold", "middle", "phrases", "size", "text")

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self.phrases = phrases
        self.text = " ".join(phrase.text for phrase in phrases)
        longest = max((word for phrase in phrases for word in phrase.words), key=lambda word: len(word.text))
        self.baseline, self.size = longest.baseline, longest.size
        self.middle = self.baseline - self.size / 3
        self.is_bold = all(phrase.is_bold for phrase in phrases)

    def is_rule(self) -> bool:
        """Return whether the line is a rule that was typed, like "------"."""
        return all(len(phrase.text) > 2 and not phrase.text.strip("-=_─━ ") for phrase in self.phrases)

    def is_close_under(self, above: "Line") -> bool:
        """Return whether the two are spaced like lines of one paragraph."""
        return self.baseline - above.baseline <= MAX_LEADING * min(self.size, above.size)


@dataclass(slots=True)
class PrintedPage:
    """The lines of text and the rules of one page."""

    number: int
    lines: list[Line]  # from the top down
    horizontals: list[Rule]  # sorted, and with the edges of shaded areas
    verticals: list[Rule]  # sorted
    centre: float = 0.0  # halfway between the paper's left and right edges
    turned: list[str] = field(default_factory=list)  # words that run in another direction, as on a stamp
    problem: str = ""  # why some of it cannot be read

    def rules_between(self, top: float, bottom: float) -> list[Rule]:
        """Return the horizontal rules between two heights."""
        start, end = (bisect.bisect(self.horizontals, (at,)) for at in (top, bottom))
        return self.horizontals[start:end]

    def are_ruled_together(self, above: Line, below: Line) -> bool:
        """Return whether one vertical rule passes both lines."""
        return any(rule.start <= above.middle and below.middle <= rule.end for rule in self.verticals)

    def verticals_at(self, line: Line) -> list[float]:
        """Return the positions of the vertical rules that cross a line."""
        return [rule.at for rule in self.verticals if rule.start <= line.middle <= rule.end]


def join_rules(rules: Iterable[Rule]) -> list[Rule]:
    """Return the rules sorted, with those joined that continue each other, as the borders of cells do."""
    groups: list[list[Rule]] = []
    for rule in sorted(rules):
        if groups and rule.at - groups[-1][0].at <= 1.6:
            groups[-1].append(rule)
        else:
            groups.append([rule])
    joined: list[Rule] = []
    for group in groups:
        at = group[0].at
        for rule in sorted(group, key=lambda rule: rule.start):
            if joined and joined[-1].at == at and rule.start <= joined[-1].end + 3:
                joined[-1] = joined[-1]._replace(end=max(joined[-1].end, rule.end))
            else:
                joined.append(rule._replace(at=at))
    return joined


def lines_of(words: Iterable[Word], verticals: Sequence[Rule]) -> list[Line]:
    """Return the lines that words make. Pass the words in the order in which the file has them."""
    runs: list[list[Word]] = []
    for word in words:
        if runs and _runs_on(runs[-1][-1], word, verticals):
            runs[-1].append(word)
        else:
            runs.append([word])
    rows: list[list[Phrase]] = []
    baseline = 0.0
    for run in sorted(runs, key=lambda run: run[0].baseline):
        if not rows or run[0].baseline - baseline > 0.3 * min(run[0].size, rows[-1][0].words[0].size):
            rows.append([])
            baseline = run[0].baseline
        rows[-1].append(Phrase(run))
    return [Line(_with_currencies(sorted(row, key=lambda phrase: phrase.left))) for row in rows]


def unwrap(lines: Iterable[str]) -> str:
    """Return the lines of a cell as one text. A word that was broken at its hyphen is made whole."""
    return re.sub(r"(?<=\w-)\n", "", "\n".join(filter(None, lines)))


def most_common(values: Iterable[str]) -> tuple[str, int]:
    """Return the most frequent value and its count, or "" and 0 if there are no values."""
    return max(Counter(values).items(), key=lambda pair: pair[1], default=("", 0))


def _runs_on(before: Word, word: Word, verticals: Sequence[Rule]) -> bool:
    if not word.follows or abs(word.baseline - before.baseline) > 0.5 * max(word.size, before.size):
        return False
    if not -1 < word.left - before.right <= 1.7 * max(word.space, before.space):
        return False
    start, end = (bisect.bisect(verticals, (at,)) for at in (before.right - 0.5, word.left + 0.5))
    # A rule that touches the next word may be one that a long text runs over.
    is_stretched = abs(word.left - before.right - word.space) > 0.25 * word.space
    return not (
        is_stretched and any(rule.start <= word.baseline <= rule.end for rule in verticals[start:end])
    )


def _with_currencies(phrases: list[Phrase]) -> list[Phrase]:
    """Join each sign of currency to its amount. Accountants set them at the two ends of a cell."""
    joined: list[Phrase] = []
    for phrase in phrases:
        if joined and joined[-1].text in ("$", "£", "€") and re.match(r"[-(\d]", phrase.text):
            phrase = Phrase([*joined.pop().words, *phrase.words])
        joined.append(phrase)
    return joined
