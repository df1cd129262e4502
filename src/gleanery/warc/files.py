"""WARC files as they lie on disk: by themselves, or inside a WACZ package."""

import mmap
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gleanery.model.errors import InputError

# Heritrix adds .open to a file while it writes it, and .invalid if it could not finish it.
_WARC_SUFFIXES = tuple(
    f".warc{compression}{state}" for compression in ("", ".gz", ".zst") for state in ("", ".open", ".invalid")
)
# These hold no response that can be read. They are looked at all the same, so that the user is told.
_LOOK_ALIKES = (".wet", ".wet.gz", ".wat", ".wat.gz", ".arc", ".arc.gz")
_ZIP = b"PK\x03\x04"
_ZIP_HEADER = struct.Struct("<26xHH")  # A member's header ends with the lengths of the two fields after it.
_MAX_NESTING = 2


class WarcFile(NamedTuple):
    """The bytes of a WARC file, which lie from `start` to `end` in the file at `path`."""

    name: str  # for messages
    path: Path
    start: int
    end: int
    is_deflated: bool = False  # whether its package has compressed it once more


def is_archive_name(name: str) -> bool:
    """Return whether a file in a folder is to be taken for a web archive."""
    # macOS keeps a file's attributes in a second file, whose name starts with "._".
    return name.lower().endswith((*_WARC_SUFFIXES, *_LOOK_ALIKES, ".wacz")) and not name.startswith("._")


def warcs_in(path: Path) -> list[WarcFile]:
    """Return a WARC file itself, or those in a WACZ package. Raise InputError if it cannot be opened."""
    try:
        whole = WarcFile(str(path), path.resolve(), 0, path.stat().st_size)
        with path.open("rb") as file:
            if file.read(len(_ZIP)) != _ZIP:
                return [whole]
            members = list(_members(file.fileno(), whole, _MAX_NESTING))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError, struct.error):
        raise InputError(f"{path}: is a WACZ package that is cut off or damaged. Get a whole copy.") from None
    if not members:
        raise InputError(f"{path}: is a ZIP file with no WARC file in it.")
    return members


def _members(descriptor: int, package: WarcFile, nesting: int) -> Iterator[WarcFile]:
    # A ZIP file is read from its end, so a view that ends with the package serves for a nested one too.
    with mmap.mmap(descriptor, package.end, access=mmap.ACCESS_READ) as view:
        for info in zipfile.ZipFile(view).infolist():  # type: ignore[call-overload]
            # Unlike an empty download, an empty member of a whole package lacks nothing.
            if not is_archive_name(name := info.filename.rpartition("/")[2]) or not info.file_size:
                continue
            start = info.header_offset + _ZIP_HEADER.size
            start += sum(_ZIP_HEADER.unpack_from(view, info.header_offset))
            is_deflated, is_package = info.compress_type == zipfile.ZIP_DEFLATED, name.endswith(".wacz")
            is_readable = info.compress_type == zipfile.ZIP_STORED or (is_deflated and not is_package)
            member = WarcFile(
                f"{package.name}/{info.filename}",
                package.path,
                start,
                start + info.compress_size,
                is_deflated,
            )
            if not is_readable or info.flag_bits & 1 or (is_package and not nesting):
                raise InputError(f"{member.name}: cannot be read inside its package. Unzip that first.")
            # Browsertrix gives the packages of several crawls as one.
            yield from _members(descriptor, member, nesting - 1) if is_package else [member]
