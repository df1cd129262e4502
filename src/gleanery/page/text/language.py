"""The language of a text, by CLD2 or by a fastText model."""

import functools
from typing import Any

from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.page.text.plain_text import printable

UNKNOWN = "und"
MAX_SAMPLE = 2000  # characters; more gains nothing
MIN_SCORE = 0.5  # from which a fastText label counts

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
        if len(text) > MAX_SAMPLE:  # from all over, since a page may start with a notice in another language
            step, piece = len(text) // 4, MAX_SAMPLE // 4
            text = " ".join([text[start : start + piece] for start in range(0, 4 * step, step)])
        if self.model:
            if not any(map(str.isalpha, text)):
                return UNKNOWN, 0
            labels, scores = self._engine.predict(text.replace("\n", " "))
            is_sure = labels and scores[0] >= MIN_SCORE
            return (labels[0].removeprefix(_PREFIX), round(min(scores[0], 1), 3)) if is_sure else (UNKNOWN, 0)
        try:
            reliable, _, languages = self._engine.detect(text, isPlainText=True)
        except self._engine.error:  # it refuses control characters
            reliable, _, languages = self._engine.detect(printable(text), isPlainText=True)
        return (
            (languages[0][1], languages[0][2] / 100) if reliable and languages[0][1] != "un" else (UNKNOWN, 0)
        )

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
