"""A search for a name that is known only by its keyed hash, since the name itself must not be kept.

Any run of words in a page may be the name, and hashing them all would be slow. So a trace also has a
hint, a 10-bit sum of its words' checksums, and only the runs with that sum are hashed. Loops over words
and characters are left to built-in functions, since a search reads every stored page of a region.
"""

import binascii
import html
import re
import string
import struct
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.records.entities import Entity, Hasher

_HINTS = 1024  # so few that a hint says nothing of a name, and enough to spare most hashing
_MAX_CLEARED = 2_000_000  # characters that a search remembers

# No pattern starts with a repeat, so that `re` can skip ahead to its first character.
_TAG = re.compile(r"<[^<>]*>|\"[\w -]++\"\s*:|\?[\w$%.]++=|&[\w$%.]++=")  # and the keys of JSON and of forms
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_PERCENT_ESCAPES = re.compile(r"%[0-9a-fA-F]{2}(?:%[0-9a-fA-F]{2})*")
_ESCAPED_BASE64_DIGIT = re.compile(r"%2[bfBF]")
_NON_ASCII = re.compile(r"([^\0-\x7f][^\0-\x7f]*)")

# Tables for bytes.translate. One lowers ASCII and blanks its punctuation, and one marks base64's digits.
_FOLD_ASCII = bytes(ord(c.lower() if c.isalnum() else " ") for c in map(chr, range(128))) + bytes(
    range(128, 256)
)
_MARK_BASE64 = bytes(
    ord("x" if chr(n) in f"{string.ascii_letters}{string.digits}+/" else " ") for n in range(256)
)
_LONG_MARKED_RUN = re.compile(b"x" * 40 + b"x*")


class NameHash(NamedTuple):
    """What is kept of a name. It fits any order of the words, and is part of the store's format."""

    length: int  # in words
    hint: int
    hash: int


def name_fields(root: EntityType) -> list[str]:
    """Return the fields that hold names or, in a schema that has none, the private texts among its keys."""
    return [name for name, field in root.fields.items() if field.type == "name"] or [
        path[0]
        for paths in root.keys
        for path in paths
        if len(path) == 1 and root.fields[path[0]].private and root.fields[path[0]].type == "text"
    ]


def names(root: EntityType, record: Entity) -> Iterator[str]:
    """Yield the values of a record's name fields."""
    cells = (record.cells.get(name) for name in name_fields(root))
    return (str(item) for cell in cells if cell for item in cell.items)


def of_names(full_names: Iterable[str], hasher: Hasher) -> set[NameHash]:
    """Return the trace of each name that has a word in it."""
    return {_trace(words, hasher) for name in full_names if (words := _folded(name).split())}


class NameSearch:
    """A search for any of some names, whatever their case, accents and order of words.

    `known` are names that the caller still has in memory. They never change what is found. If they account
    for all the traces, a text that lacks their longest words is passed over, which is several times faster.
    """

    def __init__(self, traces: Iterable[NameHash], hasher: Hasher, known: Iterable[str] = ()) -> None:
        self._traces, self._hasher = set(traces), hasher
        hints = defaultdict(list)
        for trace in self._traces:
            hints[trace.length].append(re.escape(chr(trace.hint)))
        self._hints = {length: re.compile(f"[{''.join(escaped)}]") for length, escaped in hints.items()}
        spelled = {_trace(words, hasher): words for words in (_folded(name).split() for name in known)}
        self._longest_words: set[bytes] | None = None
        if self._traces <= spelled.keys():
            self._longest_words = {max(spelled[trace], key=len) for trace in self._traces}
        self._cleared: set[str] = set()  # pieces of earlier texts that have none of those words
        self._cleared_size = 0

    def finds(self, text: str) -> bool:
        """Return whether the text has one of the names, also across tags, within escapes or in base64."""
        if not self._traces or (self._longest_words and self._lacks(self._longest_words, text)):
            return False
        plain, decoded = _readings(text)
        return any(
            self._is_among(_folded(reading).split()) for reading in {plain, _TAG.sub(" ", plain), decoded}
        )

    def _lacks(self, words: set[bytes], text: str) -> bool:
        """Return whether the text has none of these words in any reading.

        No word, escape or base64 runs across a "<". So the pieces between can be tested in any order, and
        the many that a site repeats on each page need to be tested only once.
        """
        pieces = set(text.split("<")) - self._cleared
        folded = _folded(" ".join(_readings(fresh := "<".join(pieces))))
        if any(word in folded for word in words):
            return False
        if self._cleared_size > _MAX_CLEARED:
            self._cleared, self._cleared_size = set(), 0
        self._cleared |= pieces
        self._cleared_size += len(fresh)
        return True

    def _is_among(self, words: Sequence[bytes]) -> bool:
        checksums = struct.pack(f"<{len(words)}I", *map(binascii.crc32, words))
        return any(
            _trace(words[found.start() : found.start() + length], self._hasher) in self._traces
            for length, wanted in self._hints.items()
            for found in wanted.finditer(_hints_of_runs(checksums, length))
        )


def _hints_of_runs(checksums: bytes, length: int) -> str:
    """Return a string whose nth code point is the hint of the `length` words from the nth on.

    The checksums are taken as the 32-bit digits of one integer, so that adding it to shifted copies of
    itself sums all the runs at once. Each digit is first cut to a hint's size, so that no sum carries.
    """
    count = len(checksums) // 4
    mask = int.from_bytes(struct.pack("<I", _HINTS - 1) * count, "little")
    digits = int.from_bytes(checksums, "little") & mask
    sums = sum(digits >> 32 * place for place in range(length)) & mask
    return sums.to_bytes(4 * count, "little").decode("utf-32-le")[: max(count - length + 1, 0)]


def _trace(words: Sequence[bytes], hasher: Hasher) -> NameHash:
    hint = sum(map(binascii.crc32, words)) % _HINTS
    return NameHash(len(words), hint, hasher.number("name " + b" ".join(sorted(words)).decode()))


def _readings(text: str) -> tuple[str, str]:
    """Return the text without the escapes of JSON, HTML and URLs, and the text that its base64 holds."""
    text = html.unescape(_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text))
    plain = _PERCENT_ESCAPES.sub(lambda found: unquote(found[0]), text.replace("+", " "))
    return plain, _base64_within(text)


def _base64_within(text: str) -> str:
    """Return the text that is held in long runs of base64, such as ASP.NET's view state."""
    data = _ESCAPED_BASE64_DIGIT.sub(lambda found: unquote(found[0]), text).encode(errors="replace")
    marked = _LONG_MARKED_RUN.finditer(data.translate(_MARK_BASE64))
    runs = (data[found.start() : found.end()] for found in marked)
    # The word between two runs keeps the end of one and the start of the next from passing for a name.
    decoded = b" base64 ".join(binascii.a2b_base64(run + b"A" * (-len(run) % 4)) for run in runs)
    return decoded.decode(errors="replace").replace("\ufffd", " ")


def _folded(text: str) -> bytes:
    """Return the text in UTF-8 without case or accents, and with spaces for all else but letters and digits.

    Stored traces are made of the words that this leaves, so the result must never change.
    """
    if not text.isascii():
        parts = _NON_ASCII.split(text)
        folded = {run: run.translate(_FOLDED) for run in set(parts[1::2])}
        parts[1::2] = map(folded.__getitem__, parts[1::2])
        text = "".join(parts)
    return text.encode().translate(_FOLD_ASCII)


class _FoldedCharacters(dict[int, str]):
    """A table for str.translate that drops case and accents, and blanks what is no letter or digit."""

    def __missing__(self, code: int) -> str:
        bare = "".join(c for c in unicodedata.normalize("NFKD", chr(code)) if not unicodedata.combining(c))
        self[code] = "".join(c if c.isalnum() else " " for c in bare.casefold())
        return self[code]


_FOLDED = _FoldedCharacters()
