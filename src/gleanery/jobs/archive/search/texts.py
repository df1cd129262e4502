"""The text of a version's pages and files. Each is read once, and then kept in a file of its own.

The files are only a cache: one that is missing or damaged is made again, and a full disk costs only time.
"""

import contextlib
import json
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from gleanery.engine import safe_display
from gleanery.jobs.archive.search.folding import fold
from gleanery.jobs.archive.version import Kind, Version, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, DamagedRecordError, InputError, MissingSegmentError
from gleanery.model.units import duration
from gleanery.model.version import VERSION
from gleanery.page import responses
from gleanery.page.text import searchable
from gleanery.runners.helper_process import HelperProcess

PDF_TIME_LIMIT = 120  # seconds

_FOLDER = "texts"
_SUFFIX = f"{VERSION}-{unicodedata.unidata_version}"  # another release may read or fold a text otherwise
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream")


class Text(NamedTuple):
    """What could be read of a capture."""

    words: str
    folded: str
    problem: str  # why some or all of it could not be read


def pages_of(version: Version) -> list[VersionCapture]:
    """Return the captures that are shown for a version's resources and for what they link to."""
    urls = (url for result in version.results for url in (result.final_url, *result.pages))
    return list(dict.fromkeys(filter(None, map(version.capture_to_show, urls))))


def documents_of(version: Version) -> list[VersionCapture]:
    """Return the captures that a search reads: the pages, and the frames and PDFs within them."""
    pages = pages_of(version)
    urls = {page.url.partition("#")[0] for page in pages}
    return pages + [
        part
        for part in version.responses.values()
        if part.is_good and part.url not in urls and (part.kind == Kind.PAGE or part.mime == responses.PDF)
    ]


def read(
    versions: VersionStore, version: Version, captures: Iterable[VersionCapture]
) -> Iterator[tuple[VersionCapture, Text]]:
    """Yield each of these captures of a version with its text."""
    folder = versions.workspace.scratch / _FOLDER / version.id
    with contextlib.closing(HelperProcess()) as helper:
        for capture in captures:
            path = folder / f"{capture.id}.{_SUFFIX}"
            if (text := _load(path)) is None:
                try:
                    _save(path, text := _extract(versions.load(capture), capture.kind, helper))
                except (DamagedRecordError, MissingSegmentError):  # not kept, since it may yet be restored
                    text = Text("", "", "its record in the workspace is damaged or missing")
            yield capture, text


def forget_removed(versions: VersionStore) -> None:
    """Delete the texts of the versions that the workspace no longer has."""
    folders = list((versions.workspace.scratch / _FOLDER).glob("*"))
    kept = {entry.id for entry in versions.entries()}
    for folder in folders:
        if folder.name not in kept:
            shutil.rmtree(folder, ignore_errors=True)


def _load(path: Path) -> Text | None:
    """Return a kept text, or None. Its checksum shows if the file is cut short or still being written."""
    try:
        return Text(*json.loads(isal_zlib.decompress(path.read_bytes())))
    except (OSError, isal_zlib.error):  # type: ignore[misc]
        return None


def _save(path: Path, text: Text) -> None:
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(isal_zlib.compress(json.dumps(text, ensure_ascii=False).encode(), 1))


def _extract(capture: Capture, kind: str, helper: HelperProcess) -> Text:
    try:
        words, problem = _words(capture, kind, helper)
    except ContentError as error:
        words, problem = "", str(error)
    return Text(words, fold(words), problem)


def _words(capture: Capture, kind: str, helper: HelperProcess) -> tuple[str, str]:
    """Return a capture's text, and a phrase for any part that has none to read. Raises ContentError."""
    capture.content = next(capture.decoded(safe_display.MAX_MARKUP), b"")
    mime = responses.sniff_mime(capture)
    is_page = kind in (Kind.PAGE, Kind.RENDERING) and mime != responses.PDF
    is_plain = mime.startswith("text/") or mime.endswith(("json", "yaml", "javascript"))
    is_plain |= mime in _UNTYPED and b"\0" not in capture.content
    if not (is_page or is_plain or mime == responses.PDF or mime.endswith(("/xml", "+xml"))):
        raise ContentError(f"files of the type {mime or 'that it has'} are not read")
    capture.content = safe_display.content_of(capture)
    if mime == responses.PDF:
        try:  # a hang or a crash of the native parser must not take a server with it
            return helper.call(PDF_TIME_LIMIT, searchable.of_pdf, capture.content)
        except InputError:
            raise ContentError(f"reading it crashed, or took over {duration(PDF_TIME_LIMIT)}") from None
    if is_page:
        return searchable.of_page(responses.parse_html(mime or "text/html", capture)), ""
    if mime.endswith("xml"):
        return searchable.of_page(safe_display.page_of(capture)), ""
    return searchable.of_plain(capture.content, capture.head.charset), ""
