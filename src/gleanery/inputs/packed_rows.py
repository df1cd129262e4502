"""The rows of a table of any length, in about as much memory as their text."""

import functools
import itertools
import marshal
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

_CHUNK = 1000  # rows
_UNPACKED = 25  # the chunks at the top, which are left as they are. Most tables have no more

OnProgress = Callable[[int, int], None] | None


class PackedRows(Sequence[list[str]]):
    """A list of rows that is quick to read in order. As plain lists, they would take eight times the room.

    `on_progress` gets the number of rows so far and that of all, or 0 while they are first read.
    """

    def __init__(self, rows: Iterable[list[str]], on_progress: OnProgress = None) -> None:
        self.on_progress = on_progress
        self._chunks: list[list[list[str]] | bytes] = []
        self._length = 0
        self._current_chunk = 0  # progress is reported whenever another one is read
        self.widths = Counter[int]()  # how many rows have each number of cells
        remaining = iter(rows)
        while chunk := list(itertools.islice(remaining, _CHUNK)):
            self._chunks.append(chunk if len(self._chunks) < _UNPACKED else marshal.dumps(chunk))
            self._length += len(chunk)
            self.widths.update(map(len, chunk))
            if on_progress:
                on_progress(self._length, 0)
        self._unpack = functools.lru_cache(maxsize=4)(_unpack)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[list[str]]:
        return itertools.chain.from_iterable(map(self._chunk, range(len(self._chunks))))

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._length)[index]
        if isinstance(chosen, range):
            return [self[number] for number in chosen]
        return self._chunk(chosen // _CHUNK)[chosen % _CHUNK]

    def _chunk(self, number: int) -> list[list[str]]:
        if self.on_progress and number != self._current_chunk:
            self.on_progress(number * _CHUNK, self._length)
        self._current_chunk, chunk = number, self._chunks[number]
        return self._unpack(chunk) if isinstance(chunk, bytes) else chunk


def _unpack(chunk: bytes) -> list[list[str]]:
    rows: list[list[str]] = marshal.loads(chunk)
    return rows
