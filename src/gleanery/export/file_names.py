"""The name that a site gives a file, and a form of it that is safe to save."""

import email.message
import email.utils
import functools
import itertools
import mimetypes
import re
from urllib.parse import unquote

from pathvalidate import sanitize_filename

from gleanery.model import urls
from gleanery.model.capture import Capture

MAX_NAME = 200  # bytes; most file systems take 255

_types = functools.cache(mimetypes.MimeTypes)  # Python's own table, the same on every machine
_EXTENSION = re.compile(r"(?s)(.+?)((?:\.tar)?\.[A-Za-z0-9]{1,10})?")
_SCRIPTS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".cfm", ".do")


def offered_name(capture: Capture) -> str:
    """Return the name in Content-Disposition (RFC 6266) or else in the URL, with a fitting extension."""
    name = _disposition_name(capture) or unquote(
        urls.path(capture.url).rstrip("/").rpartition("/")[2], errors="replace"
    )
    name = re.split(r"[/\\]", name)[-1] or "download"
    stem, extension = split(name)
    mime = "application/pdf" if capture.content.startswith(b"%PDF-") else capture.head.mime
    fitting = _types().guess_extension(mime, strict=False) if mime != "application/octet-stream" else None
    if fitting and extension.lower() in _SCRIPTS:
        return stem + fitting
    # What follows the last dot of "journal.pone.0115884" is no extension.
    return name + fitting if fitting and (not extension or re.search(r"\d\d", extension)) else name


def split(name: str) -> tuple[str, str]:
    """Return a file name's stem and its extension, which may be double like .tar.gz."""
    parts = _EXTENSION.fullmatch(name)
    return (parts[1], parts[2] or "") if parts else ("", "")


def safe_name(name: str, taken: set[str]) -> str:
    """Return a name that any file system takes and that `taken` lacks, and add it to `taken`."""
    stem, extension = split("".join(letter for letter in name if letter.isprintable()).strip(". "))
    stem = stem.encode()[: MAX_NAME - len(extension)].decode(errors="ignore").lstrip("-")
    stem = sanitize_filename(stem, replacement_text="_", platform="universal") or "download"
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{extension}" for number in itertools.count(1))
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _disposition_name(capture: Capture) -> str:
    message = email.message.Message()
    message["content-disposition"] = urls.escape_bytes(
        capture.head.get("content-disposition")[:4096].encode("latin-1")  # The parser takes quadratic time.
    )
    try:
        names = [value for key, value in message.get_params([], "content-disposition") if key == "filename"]
        encoded = [name for name in names if isinstance(name, tuple)]  # filename* outranks filename.
        return (
            email.utils.collapse_rfc2231_value(encoded[0]) if encoded else unquote(names[0]) if names else ""
        )
    except (TypeError, ValueError):  # A malformed header must not cost the download.
        return ""
