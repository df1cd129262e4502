"""Text in the form in which it is compared: without letter case, accents or kinds of punctuation.

Each character is folded by itself, so a place in the folded text can be traced back to the original.
"""

import bisect
import itertools
import re
import unicodedata

from gleanery.page.text.searchable import EDGE, LINE_END_HYPHEN

# Apart from letters, digits and symbols, folded text has only these three.
SPACE, PUNCTUATION = " ", "."
JOINT = "\x1f"  # where a word may end, and may also go on

_CHUNK = 500  # characters
_SYMBOLS = "#%&@"  # Unicode calls them punctuation, but C# is not C
# The marks that writers may leave out: accents, the vowels of Hebrew and Arabic, and variation selectors.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0640\u064b-\u065f\u0670\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
# Unicode does not take these apart, but people type them without their strokes.
_PLAIN = dict(zip("øłđðħıŧ", "olddhit", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
_PLAIN |= {"\u02bc": PUNCTUATION} | dict.fromkeys((EDGE, LINE_END_HYPHEN, "\u200c"), JOINT)


class _Table(dict[int, str]):
    """The folded form of each character, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        folded = "".join(map(_fold_decomposed, _OPTIONAL_MARKS.sub("", decomposed)))
        is_sign = unicodedata.category(character) in ("So", "No") and folded.isalnum()  # as in Acme™ or word²
        self[code] = f"{JOINT}{folded}{JOINT}" if is_sign else folded
        return self[code]


_TABLE = _Table({0x2011: PUNCTUATION})  # the hyphen that never ends a line decomposes into the one that does


def fold(text: str) -> str:
    """Return a text in the form in which it is compared."""
    return text.translate(_TABLE)


class Places:
    """Traces places in the folded form of a text back to that text."""

    def __init__(self, text: str) -> None:
        self._text = text
        lengths = (len(fold(text[start : start + _CHUNK])) for start in range(0, len(text), _CHUNK))
        self._chunk_starts = [0, *itertools.accumulate(lengths)]

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Return the span of the text that a span of its folded form came from, with its last accents."""
        first, after = self._character_at(start), self._character_at(end - 1) + 1
        while after < len(self._text) and not fold(self._text[after]):
            after += 1
        return first, after

    def _character_at(self, place: int) -> int:
        chunk = bisect.bisect_right(self._chunk_starts, place) - 1
        characters = self._text[chunk * _CHUNK : (chunk + 1) * _CHUNK]
        ends = list(itertools.accumulate(len(_TABLE[ord(character)]) for character in characters))
        return chunk * _CHUNK + bisect.bisect_right(ends, place - self._chunk_starts[chunk])


def _fold_decomposed(character: str) -> str:
    category = unicodedata.category(character)
    if character in _PLAIN:
        return _PLAIN[character]
    if category[0] == "S" or character in _SYMBOLS:
        return f"{JOINT}{character}{JOINT}"
    if category[0] == "P":
        return PUNCTUATION
    if category == "Cf":  # such as a soft hyphen, or a mark of direction
        return ""
    return SPACE if category[0] == "Z" or category == "Cc" else character
