"""Temporary files for more values than memory holds."""

import bisect
import contextlib
import itertools
import operator
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec

from gleanery.model.errors import WorkspaceError

_IN_MEMORY = 10_000  # rows of a `SortedRows`
_PARTS = 200  # of a `SortedRows`
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(list[tuple[Any, ...]]).decode
_FIRST = operator.itemgetter(0)


class Spool:
    """A list of byte strings in a temporary file. Raises WorkspaceError if the disk is full."""

    def __init__(self) -> None:
        try:
            self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError as error:
            raise _failed(error) from error
        self._offsets = array("Q", [0])
        self._is_at_end = True

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> bytes:
        start, end = self._offsets[index], self._offsets[index + 1]
        self._is_at_end = False
        try:
            self._file.seek(start)
            return self._file.read(end - start)
        except OSError as error:
            raise _failed(error) from error

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))

    def append(self, data: bytes) -> int:
        """Add a value, and return its index."""
        try:
            if not self._is_at_end:
                self._file.seek(self._offsets[-1])
                self._is_at_end = True
            self._offsets.append(self._offsets[-1] + self._file.write(data))
        except OSError as error:
            raise _failed(error) from error
        return len(self._offsets) - 2

    def close(self) -> None:
        """Delete the file."""
        with contextlib.suppress(OSError):  # what could not be written is not needed
            self._file.close()


class SortedRows:
    """Tuples of plain values that are added in any order, and read in the order of their first values.

    The rows that are added first decide where all are cut into parts, each of which must fit in memory. So
    the first values have to be spread evenly, as hashes are.
    """

    def __init__(self, spool: Spool) -> None:
        self._spool, self._spooled_rows = spool, 0
        self._waiting: list[tuple[Any, ...]] = []
        self._starts: list[Any] = []  # the least first value of each part but the first
        self._parts: list[list[int]] = [[]]  # the indexes in the spool of each part's pieces

    def __len__(self) -> int:
        return self._spooled_rows + len(self._waiting)

    def extend(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """Add rows."""
        self._waiting += rows
        if len(self._waiting) >= _IN_MEMORY:
            self._flush()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        if not self._spooled_rows:
            return iter(sorted(self._waiting, key=_FIRST))
        self._flush()
        return itertools.chain.from_iterable(map(self._sorted, self._parts))

    def _flush(self) -> None:
        rows, self._waiting = sorted(self._waiting, key=_FIRST), []
        if not self._spooled_rows:
            self._starts = list(map(_FIRST, rows[:: max(len(rows) // _PARTS, 1)]))
            self._parts += [[] for _ in self._starts]
        cuts = [0, *(bisect.bisect_left(rows, start, key=_FIRST) for start in self._starts), len(rows)]
        for part, (start, end) in zip(self._parts, itertools.pairwise(cuts), strict=True):
            part.append(self._spool.append(_encode(rows[start:end])))
        self._spooled_rows += len(rows)

    def _sorted(self, pieces: list[int]) -> list[tuple[Any, ...]]:
        decoded = map(_decode, map(self._spool.__getitem__, pieces))
        return sorted(itertools.chain.from_iterable(decoded), key=_FIRST)


def _failed(error: OSError) -> WorkspaceError:
    return WorkspaceError(f"a temporary file failed: {error.strerror}. Set TMPDIR to a folder with space.")
