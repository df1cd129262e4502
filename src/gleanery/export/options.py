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

# The Parquet type of each key that `Workspace.cite` returns.
CITATION_COLUMNS = dict.fromkeys(("id", "url", "date", "digest", "warc"), "string") | dict.fromkeys(
    ("status", "offset", "length"), "int64"
)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_TEMP_PREFIX = f".gleanery-{zlib.crc32(socket.gethostname().encode()):08x}"  # then a pid and an id


@dataclass(frozen=True)
class Export(ABC):
    """One export. Each job has a subclass, whose further fields are its options, named after their flags."""

    formats: ClassVar[Sequence[str]]  # the first is the default
    suffixes: ClassVar[Mapping[str, str]] = {}  # the format for each file suffix that is not a format's name

    format: str
    file: Path | None  # None for standard output
    run: int | None  # the run that the user named
    newest: int  # that run, or else the job's last

    def expected_runs(self, workspace: Workspace) -> set[int]:
        """Return the runs whose results the user expects in the export. Each unfinished one is warned of."""
        return {self.newest}

    @abstractmethod
    def write(self, workspace: Workspace) -> None:
        """Write the results to `file` in `format`."""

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
    is_special = path.exists() and not path.is_file()
    path = path if is_special else path.resolve()
    temporary = path if is_special else path.with_name(f"{_TEMP_PREFIX}.{os.getpid()}.{new_id()}.part")
    try:
        _remove_abandoned(path.parent)
        with temporary.open("wb") as file:
            yield file
            if not is_special:
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave an empty file in the old one's place
        if not is_special:
            temporary.replace(path)
    except OSError as error:
        message = f"{path}: cannot be written: {error.strerror or error}."
        if error.errno in _NO_ROOM:
            raise WorkspaceError(f"{message} Check the disk's free space, or name another file.") from None
        raise InputError(f"{message} Name a file in a folder that you can write to.") from None
    finally:
        if not is_special:
            with contextlib.suppress(OSError):  # a read-only disk refuses even if there is no such file
                temporary.unlink()


@functools.cache  # one export may write thousands of files there
def _remove_abandoned(folder: Path) -> None:
    """Remove the temporary files of killed exports, which may be large or hold data erased since."""
    for temporary in folder.glob(f"{_TEMP_PREFIX}.*.*.part"):
        with contextlib.suppress(OSError, ValueError, OverflowError):
            try:
                os.kill(int(temporary.name.split(".")[2]), 0)  # signal 0 only asks whether the process exists
            except ProcessLookupError:
                temporary.unlink()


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
