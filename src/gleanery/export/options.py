"""What the user asks of an export, and the files that it is written to."""

import contextlib
import errno
import functools
import os
import socket
import sys
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar, cast

from isal import igzip

from gleanery.model.capture import new_id
from gleanery.model.errors import InputError, WorkspaceError
from gleanery.model.request import Json
from gleanery.store.database import batched
from gleanery.workspace.folder import Workspace

# The types of a cited capture's keys.
CITED = dict.fromkeys(("id", "url", "date", "digest", "warc"), "string") | dict.fromkeys(
    ("status", "offset", "length"), "int64"
)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DRAFT = f".gleanery-{zlib.crc32(socket.gethostname().encode()):08x}"  # a process and an id follow


@dataclass(frozen=True)
class Export(ABC):
    """One export. Each job has a subclass, whose further fields are its options, named after their flags."""

    formats: ClassVar[Sequence[str]]  # the first is the default
    suffixes: ClassVar[Mapping[str, str]] = {}  # the format for each file suffix that is not a format's name

    format: str
    file: Path | None  # None for standard output
    run: int | None  # the run that the user named
    newest: int  # that run, or else the job's last

    @property
    def is_of_newest_run(self) -> bool:
        """Whether it holds results of the run `newest`, so that the user must hear if that is unfinished."""
        return True

    @abstractmethod
    def write(self, workspace: Workspace) -> None:
        """Write the results."""

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file or standard output for writing. A name that ends in .gz is gzipped."""
        with replacing(self.file) if self.file else contextlib.nullcontext(sys.stdout.buffer) as file:
            if self.file and self.file.suffix.lower() == ".gz":
                with igzip.IGzipFile("", "wb", 2, file) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield file


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that the user named. It appears whole or not at all, unless it is a device or a pipe."""
    special = path.exists() and not path.is_file()
    path = path if special else path.resolve()
    draft = path if special else path.with_name(f"{_DRAFT}.{os.getpid()}.{new_id()}.part")
    try:
        _clear_drafts(path.parent)
        with draft.open("wb") as file:
            yield file
            if not special:
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave an empty file in the old one's place
        if not special:
            draft.replace(path)
    except OSError as error:
        said = f"{path}: cannot be written: {error.strerror or error}."
        if error.errno in _NO_ROOM:
            raise WorkspaceError(f"{said} Check the disk's free space, or name another file.") from None
        raise InputError(f"{said} Name a file in a folder that you can write to.") from None
    finally:
        if not special:
            with contextlib.suppress(OSError):  # a read-only disk refuses even if there is no such file
                draft.unlink()


@functools.cache  # one export may write thousands of files there
def _clear_drafts(folder: Path) -> None:
    """Those of exports that were killed. They may be large, and may hold what has been erased since."""
    for draft in folder.glob(f"{_DRAFT}.*.*.part"):
        with contextlib.suppress(OSError, ValueError, OverflowError):
            try:
                os.kill(int(draft.name.split(".")[2]), 0)  # only asks whether it lives
            except ProcessLookupError:
                draft.unlink()


def write_parquet(file: IO[bytes], columns: Mapping[str, Any], records: Iterable[Json]) -> None:
    """Write records as Parquet.

    A column's type is an Arrow type, its name or, for a list of objects, the same mapping for their keys.
    """
    import pyarrow as arrow
    import pyarrow.parquet as parquet

    if file.isatty():
        raise InputError("Parquet is not for a terminal. Name a file after the folder.")
    schema = arrow.schema(
        (name, arrow.list_(arrow.struct(kind.items())) if isinstance(kind, Mapping) else kind)
        for name, kind in columns.items()
    )
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batched(records, 5000):
            writer.write_table(arrow.Table.from_pylist(batch, schema))
