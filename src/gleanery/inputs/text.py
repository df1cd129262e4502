"""The reader of users' text files."""

import re
from pathlib import Path

import webencodings

from gleanery.model.errors import InputError
from gleanery.model.units import MB, size


def read_text(path: Path, limit: int = 10 * MB) -> str:
    """Return a file's text. Raise InputError if it is missing, over `limit` bytes, or not text."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > limit:
        raise InputError(
            f"{path}: is over the limit of {size(limit)}. Split it, or check that it is the right file."
        )
    return decode(data, str(path))


def decode(data: bytes, name: str) -> str:
    """Return text with plain newlines, from UTF-8 or the encoding that a byte order mark names."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name}: is a spreadsheet or another packed file. Save it as CSV or plain text.")
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: is not UTF-8. Save the file with the UTF-8 encoding."
        ) from None
    if "\0" in text:
        raise InputError(f"{name}: is not UTF-8 text. Save the file with the UTF-8 encoding.")
    return re.sub(r"\r+\n?", "\n", text)
