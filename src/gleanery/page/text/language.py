"""The language of a text, by CLD2 or by a fastText model."""

import functools
import statistics
from typing import Any

from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.page.text.plain_text import printable

UNKNOWN = "und"
MAX_SAMPLE = 2000  # characters; more gains nothing
MIN_SCORE = 0.5  # from which a fastText label counts
MIN_SECOND_PERCENT = 4  # of CLD2's sample, from which a second language is worth looking for

_SAMPLE_PIECES = 12
_FASTTEXT_PART = 240  # characters
_MIN_TOLD_PARTS = 0.75
_PREFIX = "__label__"


class Detector:
    """Identifies languages by CLD2, or by the fastText model at the path `model`.

    The model is loaded on first use, in the process that uses it.
    """

    def __init__(self, model: str | None = None) -> None:
        self.model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return Detector, (self.model,)

    def labels(self) -> list[str]:
        """Return the labels that `detect` can give, as the detector itself spells them."""
        if self.model:
            # A threshold below zero keeps fastText from pruning any label.
            return [label.removeprefix(_PREFIX) for label in self._engine.predict("", k=-1, threshold=-1)[0]]
        codes = dict(self._engine.LANGUAGES)
        return [codes[name] for name in self._engine.DETECTED_LANGUAGES]

    def detect(self, text: str) -> tuple[str, float]:
        """Return a text's language and a score from 0 to 1, or UNKNOWN and 0 if the detector is unsure.

        CLD2's score is the share of the text that is in that language.
        """
        return self._by_fasttext(_sample(text)) if self.model else self.survey(text)[:2]

    def survey(self, text: str) -> tuple[str, float, bool]:
        """Return what `detect` does, and whether the text may hold another language too.

        For a text in one language, this costs about as much as `detect`.
        """
        sample = _sample(text)
        if not self.model:
            reliable, _, (first, second, _) = self._by_cld2(sample)
            if not reliable or first[1] == "un":
                return UNKNOWN, 0, True
            return first[1], first[2] / 100, second[1] != "un" and second[2] >= MIN_SECOND_PERCENT
        # fastText can be sure of a text of which a third is in another language, so it is asked about parts.
        parts = [self._by_fasttext(part) for part in _pieces(sample, len(sample) // _FASTTEXT_PART or 1)]
        told = [part for part in parts if part[0] != UNKNOWN]
        if len({label for label, _ in told}) == 1 and len(told) >= _MIN_TOLD_PARTS * len(parts):
            return told[0][0], round(statistics.fmean(score for _, score in told), 3), False
        return *self._by_fasttext(sample), True

    def guess(self, text: str) -> str:
        """Return the likeliest language of a text that is too short to be sure of, or UNKNOWN."""
        if self.model:
            return self._by_fasttext(text, min_score=0)[0]
        label: str = self._by_cld2(text, bestEffort=True)[2][0][1]
        return UNKNOWN if label == "un" else label

    def _by_fasttext(self, text: str, min_score: float = MIN_SCORE) -> tuple[str, float]:
        if not any(map(str.isalpha, text)):
            return UNKNOWN, 0
        labels, scores = self._engine.predict(text.replace("\n", " "))
        is_sure = labels and scores[0] >= min_score
        return (labels[0].removeprefix(_PREFIX), round(min(scores[0], 1), 3)) if is_sure else (UNKNOWN, 0)

    def _by_cld2(self, text: str, **options: bool) -> Any:
        try:
            return self._engine.detect(text, isPlainText=True, **options)
        except self._engine.error:  # it refuses control characters
            return self._engine.detect(printable(text), isPlainText=True, **options)

    @functools.cached_property
    def _engine(self) -> Any:
        if not self.model:
            require("pycld2", "cld2", "telling languages apart")
            import pycld2

            return pycld2
        require("fasttext", "fasttext", "a fastText model")
        import fasttext

        try:
            return fasttext.load_model(self.model)
        except (ValueError, MemoryError):
            raise InputError(f"{self.model} is not a fastText model. Name a .bin or .ftz file.") from None


def _sample(text: str) -> str:
    """Return pieces from all over a long text, since any part of it may be in another language."""
    if len(text) <= MAX_SAMPLE:
        return text
    return " ".join(_pieces(text, _SAMPLE_PIECES, MAX_SAMPLE // _SAMPLE_PIECES))


def _pieces(text: str, number: int, length: int = 0) -> list[str]:
    """Return so many evenly spaced pieces of a text. Without a length, they cover it."""
    step = len(text) // number
    starts = [text.rfind(" ", max(n * step - 20, 0), n * step) + 1 or n * step for n in range(number)]
    ends = [start + length for start in starts] if length else [*starts[1:], len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]
