"""The languages of a text: each one's share, and the paragraphs that are in some of them."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gleanery.model.request import Json
from gleanery.page.text.language import UNKNOWN, Detector
from gleanery.page.text.paragraphs import Paragraph, as_text, of_text

# Sizes are bytes of UTF-8, by which a Chinese sentence is about as long as an English one.
LONG_LINE = 100  # from which the detector is believed, whatever the rest of the page is in
MIN_SHORT_SHARE = 0.15  # of a text, from which a language counts though all its lines are short
MIN_TOLD_SHARE = 0.8  # of a text whose whole cannot be told, from which its lines are believed
MAX_MAIN_SHARE = 0.75  # of a line, under which its sentences are told one by one
MIN_LISTING_SHARE = 0.7  # of a text, from which a listing may be prose, as a mail in an archive is
MAX_SIGN_SHARE = 0.01  # of such a listing, for the signs of code

_CODE_SIGN = re.compile(r"[][{}=<_/\\$#|]")
_SENTENCE = re.compile(r".+?(?:[.!?…؟।][\"'»”)]*\s+|[。！？]+|\s[/|]\s|$)")
_SENTENCE_END = re.compile(r"[.!?…؟।。！？][\"'»”)]*\s*$")


class Identified(NamedTuple):
    """A text's main language with its score, and the share of each of its languages, the largest first."""

    language: str
    score: float
    shares: dict[str, float]

    def fields(self) -> Json:
        """Return these as the fields of an item's data."""
        return {"language": self.language, "language_score": self.score, "languages": self.shares}


@dataclass(slots=True)
class _Passage:
    """What has one language: a line of prose, a sentence of a bilingual line, a table, or code."""

    paragraph: int  # the index of its paragraph
    line: int  # the index of its line in that
    text: str
    language: str  # UNKNOWN until it is told
    is_heading: bool = False
    is_neutral: bool = False  # as code, formulas and tables of figures are

    @property
    def size(self) -> int:
        return 0 if self.is_neutral else len(self.text.encode())


class LanguageIdentifier:
    """Tells the languages of texts. `codes` gives the code for each of the detector's labels."""

    def __init__(self, detector: Detector, codes: Mapping[str, str]) -> None:
        self._detector, self._codes = detector, codes

    def identify(self, text: str, paragraphs: Sequence[Paragraph] = ()) -> Identified:
        """Return a text's languages. Its paragraphs, if they are given, keep code out of the shares.

        It is read line by line only if a sample shows a second language.
        """
        language, score, may_be_mixed = self._survey(text)
        if not may_be_mixed:
            return Identified(language, score, {language: 1.0})
        paragraphs = paragraphs or [Paragraph(line, "") for line in text.splitlines()]
        if not (shares := _shares(self._passages(paragraphs, language))) or list(shares) == [language]:
            return Identified(language, score, {language: 1.0})
        if language == UNKNOWN:
            return Identified(language, score, shares)
        return Identified(*next(iter(shares.items())), shares)

    def main_language(self, text: str) -> str:
        """Return the language of most of a text, or UNKNOWN."""
        return self._codes.get(self._detector.detect(text)[0], UNKNOWN)

    def keep(
        self, paragraphs: Sequence[Paragraph], wanted: Collection[str]
    ) -> tuple[list[Paragraph], dict[str, float]]:
        """Return what is in the wanted languages, and the share that each of them has of that."""
        passages = self._passages(paragraphs, self._survey(as_text(paragraphs))[0])
        chosen = list(_chosen(passages, wanted))
        if not (shares := _shares(chosen)):
            return [], {}
        totals, kept = Counter(passage.paragraph for passage in passages), []
        for index, group in itertools.groupby(chosen, lambda passage: passage.paragraph):
            if len(parts := list(group)) == totals[index]:
                kept.append(paragraphs[index])
                continue
            for _, sentences in itertools.groupby(parts, lambda passage: passage.line):
                kept += of_text("".join(sentence.text for sentence in sentences).strip(" /|"))
        return kept, shares

    def _survey(self, text: str) -> tuple[str, float, bool]:
        label, score, may_be_mixed = self._detector.survey(text)
        return self._codes.get(label, UNKNOWN), score, may_be_mixed

    def _passages(self, paragraphs: Sequence[Paragraph], overall: str) -> list[_Passage]:
        """Return the passages of a text whose sample is in `overall`, each with its language."""
        total = sum([len(paragraph.text) for paragraph in paragraphs])
        passages = [passage for pair in enumerate(paragraphs) for passage in self._split(*pair, total)]
        believed = _believed(passages, overall)
        for passage in passages:
            if passage.language not in believed:
                passage.language = UNKNOWN
        prose = [passage for passage in passages if not passage.is_neutral]
        if not any(passage.language != UNKNOWN for passage in prose):
            for passage in passages:
                passage.language, passage.is_neutral = overall, False
            return passages
        start = 0
        for language, group in itertools.groupby([passage.language for passage in prose]):
            end = start + len(list(group))
            if language == UNKNOWN:
                before = prose[start - 1 if start else end].language
                self._fill(prose[start:end], before, prose[end].language if end < len(prose) else before)
            start = end
        return passages

    def _split(self, index: int, paragraph: Paragraph, total: int) -> Iterator[_Passage]:
        """Yield a paragraph's passages, each with the language that the detector is sure of, if any."""
        if not paragraph.is_prose:
            has_language = _has_language(paragraph, total)
            language, score, _ = self._survey(paragraph.text) if has_language else (UNKNOWN, 0, False)
            is_neutral = score < MAX_MAIN_SHARE
            yield _Passage(index, 0, paragraph.text, UNKNOWN if is_neutral else language, False, is_neutral)
            return
        is_heading = paragraph.kind == "heading"
        for number, line in enumerate(paragraph.text.splitlines()):
            language, score, may_be_mixed = self._survey(line)
            if may_be_mixed and score < MAX_MAIN_SHARE and len(parts := _SENTENCE.findall(line)) > 1:
                told = [self._survey(part)[0] for part in parts]
                if len(set(told) - {UNKNOWN}) > 1:
                    for part, own in zip(parts, told, strict=True):
                        yield _Passage(index, number, part, own, is_heading)
                    continue
            yield _Passage(index, number, line, language, is_heading)

    def _fill(self, untold: list[_Passage], before: str, after: str) -> None:
        """Give each of a run of untold passages the language of the passage before the run, or after it.

        Where those differ, the run is cut once. The cut follows the detector's guesses, and otherwise it is
        at the first heading, or at a last line that is no sentence and so is probably a heading.
        """
        cut = len(untold)
        if before != after:
            headings = (n for n, passage in enumerate(untold) if passage.is_heading)
            likely = next(headings, cut if _SENTENCE_END.search(untold[-1].text) else cut - 1)
            guesses = [self._codes.get(self._detector.guess(passage.text)) for passage in untold]
            votes = [0, *itertools.accumulate((guess == before) - (guess == after) for guess in guesses)]
            cut = max(range(len(votes)), key=lambda n: (votes[n], -abs(n - likely)))
        for number, passage in enumerate(untold):
            passage.language = before if number < cut else after


def _has_language(paragraph: Paragraph, total: int) -> bool:
    """Return whether a paragraph is a long table, or prose set as a listing that is most of a text."""
    text = paragraph.text
    if paragraph.kind == "code" and len(text) >= MIN_LISTING_SHARE * total:
        is_readable = len(_CODE_SIGN.findall(text)) <= MAX_SIGN_SHARE * len(text)
    else:
        is_readable = paragraph.kind == "table"
    return is_readable and len(text.encode()) >= LONG_LINE


def _believed(passages: list[_Passage], overall: str) -> set[str]:
    """Return the languages for which a text has enough evidence. Short lines are often told wrongly."""
    sizes = _sizes(passages)
    total, untold = sizes.total(), sizes.pop(UNKNOWN, 0)
    if overall == UNKNOWN and total - untold < MIN_TOLD_SHARE * total:
        return set()  # It is probably in a language that the detector lacks.
    return {
        overall,
        *(passage.language for passage in passages if passage.size >= LONG_LINE),
        *(
            language
            for language, size in sizes.items()
            if size >= max(MIN_SHORT_SHARE * total, LONG_LINE / 2)
        ),
    }


def _chosen(passages: list[_Passage], wanted: Collection[str]) -> Iterator[_Passage]:
    """Yield the passages in wanted languages, and the neutral ones that stand beside them.

    Code after a paragraph and its translation thus stays with both. It never belongs to the next heading.
    """
    runs = [list(group) for _, group in itertools.groupby(passages, lambda passage: passage.is_neutral)]
    for number, run in enumerate(runs):
        if not run[0].is_neutral:
            yield from (passage for passage in run if passage.language in wanted)
            continue
        beside = runs[number - 1][-1:] if number else []
        if number + 1 < len(runs) and not (beside and runs[number + 1][0].is_heading):
            beside.append(runs[number + 1][0])
        if any(passage.language in wanted for passage in beside):
            yield from run


def _sizes(passages: list[_Passage]) -> Counter[str]:
    sizes = Counter[str]()
    for passage in passages:
        sizes[passage.language] += passage.size
    return +sizes


def _shares(passages: list[_Passage]) -> dict[str, float]:
    sizes = _sizes(passages)
    return {language: max(round(size / sizes.total(), 3), 0.001) for language, size in sizes.most_common()}
