"""A version as a WACZ 1.1.1 file that stands alone, and the check of one against its id."""

import hashlib
import json
import re
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from gleanery.jobs.archive.capture_period import capture_period
from gleanery.jobs.archive.exports import cdxj
from gleanery.jobs.archive.search import texts
from gleanery.jobs.archive.version import Kind, Version, sha256
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.capture import CHUNK, Body, Capture, Head
from gleanery.model.errors import ContentError, InputError, WorkspaceError
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.model.units import MB, iso
from gleanery.model.version import VERSION
from gleanery.page.text.searchable import as_shown
from gleanery.store import runs
from gleanery.warc import reader, records

MANIFEST = "manifest.json"
MAX_MANIFEST = 500 * MB
MAX_DECODED = 500 * MB  # of a body that is stored a second time, without its content coding
MAX_SEARCHED = 2**20  # the bytes of the list of pages, as it lies in the ZIP, that ReplayWeb.page searches

_GLEANERY_FOLDER = "gleanery/"  # wacz validate knows only files that lie in a folder
_WARC = "archive/data.warc.gz"
_PAGES = "pages/pages.jsonl"
_REPLAYED_CODINGS = ("", "gzip")  # ReplayWeb.page cannot undo zstd or deflate, nor a plain pywb Brotli
_CODING = re.compile(rb"(?im)^(?=content-encoding\s*:)")


def write(versions: VersionStore, version: Version, file: IO[bytes]) -> None:
    """Write a version as a WACZ file.

    A revisit becomes a whole response, since its original may belong to another version.
    """
    created = _creation_time(versions, version)
    moment = max(datetime.fromtimestamp(created, UTC).timetuple()[:6], (1980, 1, 1, 0, 0, 0))
    listed: list[Json] = []
    index: list[str] = []
    is_large = sum(capture.size for capture in version.captures) > 2**28  # bodies may be added decoded
    with zipfile.ZipFile(file, "w") as package:

        def add(path: str, chunks: Iterable[bytes]) -> Json:
            digest = hashlib.sha256()
            info = zipfile.ZipInfo(path, moment)
            info.external_attr = 0o644 << 16
            info.compress_type = zipfile.ZIP_DEFLATED if path == _PAGES else zipfile.ZIP_STORED
            with package.open(info, "w", force_zip64=is_large) as member:
                for chunk in chunks:
                    digest.update(chunk)
                    member.write(chunk)
            return {"path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": info.file_size}

        listed += [
            add(_WARC, _records(versions, version, created, index)),
            add("indexes/index.cdx", (line.encode() for line in sorted(index))),
            add(_PAGES, (json.dumps(page).encode() + b"\n" for page in _pages(versions, version))),
            add(_GLEANERY_FOLDER + MANIFEST, [version.manifest.encode()]),
            add(f"{_GLEANERY_FOLDER}spec.txt", [str(version.spec).encode()]),
        ]
        descriptor = add(
            "datapackage.json", [json.dumps(_data_package(version, created, listed), indent=1).encode()]
        )
        add(
            "datapackage-digest.json",
            [json.dumps({"path": descriptor["path"], "hash": descriptor["hash"]}).encode()],
        )
        if (size := package.getinfo(_PAGES).compress_size) > MAX_SEARCHED:
            log.warning(
                "ReplayWeb.page shows all the pages, but searches only about the first %d%% of their text. "
                "gleanery search has no such limit.",
                100 * MAX_SEARCHED // size,
            )


def check(path: Path) -> tuple[Version, list[str]]:
    """Return the version in a WACZ file, and a sentence for each mismatch with its hashes or its manifest.

    Raises WorkspaceError if the file is no ZIP file, and InputError if gleanery did not export it.
    """
    try:
        with zipfile.ZipFile(path) as package, tempfile.TemporaryDirectory() as folder:
            with package.open(_GLEANERY_FOLDER + MANIFEST) as member:
                version = Version.parse(member.read(MAX_MANIFEST).decode())
            problems = [
                f"{file_entry['path']} does not match its hash."
                for file_entry in json.loads(package.read("datapackage.json"))["resources"]
                if file_entry["hash"] != f"sha256:{sha256(_chunks(package, file_entry['path']))}"
            ]
            return version, [*problems, *_compare(version, Path(package.extract(_WARC, folder)))]
    except zipfile.BadZipFile as error:
        raise WorkspaceError(f"{path}: is damaged, or is no WACZ file: {error}.") from None
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{path}: has no manifest of gleanery's. Name a WACZ file that it exported."
        ) from None


def _chunks(package: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with package.open(name) as member:
        yield from iter(lambda: member.read(CHUNK), b"")


def _compare(version: Version, warc: Path) -> Iterator[str]:
    unmatched = {records.urn(capture.id): capture for capture in version.captures}
    originals: dict[str, int] = {}  # the offset of each record, by the id that its decoded form would have
    try:
        for record in reader.scan(warc):
            if record.kind in ("warcinfo", "request"):
                continue
            record_id = record.get("WARC-Record-ID")
            expected = None
            if capture := unmatched.pop(record_id, None):
                expected = capture.url, round(capture.time), capture.sha256
                originals[records.urn(_decoded_id(capture.id))] = record.offset
            elif record_id in originals and (decoded := _decoded(reader.read(warc, originals[record_id]))):
                expected = decoded.url, round(decoded.time), sha256(records.block(decoded))
            if expected != (record.url, round(record.time), sha256(record.chunks())):
                yield f"the record of {record.url} is not the one that the manifest lists."
    except WorkspaceError:
        yield f"{_WARC} is damaged."
    yield from (f"the record of {capture.url} is missing." for capture in unmatched.values())


def _creation_time(versions: VersionStore, version: Version) -> float:
    """Return when a version came to be, which unlike the time of an export is the same in every export.

    That is its last capture, or the start of its run if it was looked up later. An anchor may be any time.
    """
    run = versions.find(version.id).run
    with versions.workspace.store.read() as db:
        return max([runs.get(db, run).started, *(capture.time for capture in version.captures)])


def _data_package(version: Version, created: float, files: list[Json]) -> Json:
    period = capture_period(version)
    description = f"The micro archive {version.id}" + (f", captured {period}" if period else "")
    return {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": version.title,
        "description": description,
        "metadata": {"title": version.title},  # where ReplayWeb.page looks for it
        "created": iso(created),
        "software": f"gleanery {VERSION}",
        # Without a type, validators take the manifest for a package of its own.
        "resources": [{"name": file["path"].rpartition("/")[2], "type": "file"} | file for file in files],
    }


def _records(versions: VersionStore, version: Version, created: float, index: list[str]) -> Iterator[bytes]:
    """Yield the bytes of the WARC file, and append the CDXJ line of each response to `index`."""
    offset = 0

    def counted(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal offset
        for chunk in chunks:
            offset += len(chunk)
            yield chunk

    def exchange(capture: Capture, digest: str, *, is_indexed: bool) -> Iterator[bytes]:
        start = offset
        yield from counted(records.response(capture, digest))
        if is_indexed:
            index.append(cdxj.line(capture, digest, Path(_WARC).name, start, offset - start))
        yield from counted(records.request(capture, _stable_id(capture.id)) if capture.sent else ())

    yield from counted(records.warcinfo(Path(_WARC).name, created, _stable_id(version.id)))
    for capture in {capture.id: capture for capture in version.captures}.values():
        stored = versions.stored(capture)
        loaded = replace(
            versions.workspace.load(stored),
            sent=versions.workspace.load_request(stored),
            time=capture.time + 1e-4,
        )
        if sha256(records.block(loaded)) != capture.sha256:
            raise WorkspaceError(f"the capture of {capture.url} has changed. See gleanery verify.")
        is_replayed = capture.kind == Kind.SCREENSHOT or version.responses.get(capture.request) is capture
        decoded = _decoded(loaded) if is_replayed else None
        yield from exchange(loaded, capture.digest, is_indexed=is_replayed and not decoded)
        if decoded:
            yield from exchange(decoded, str(records.Digest(rest=decoded.body)), is_indexed=True)


def _decoded(capture: Capture) -> Capture | None:
    """Return a response without a content coding that some replay tool cannot undo.

    Return None if it has no such coding, or cannot be decoded.
    """
    if ",".join(capture.head.fields.get("content-encoding", ())) in _REPLAYED_CODINGS:
        return None
    try:
        body = Body(capture.decoded(MAX_DECODED))
    except ContentError:
        return None
    head = Head(_CODING.sub(b"X-Archive-Orig-", next(records.block(capture))))
    return replace(
        capture, id=_decoded_id(capture.id), head=head, body=body, copied_from=records.urn(capture.id)
    )


def _decoded_id(capture_id: str) -> str:
    return _stable_id(f"decoded {capture_id}")


def _stable_id(name: str) -> str:
    """Return a UUID that depends only on the name, so that each export of a version has the same bytes."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _pages(versions: VersionStore, version: Version) -> Iterator[Json]:
    # ReplayWeb.page ignores the texts unless the header announces them.
    yield {"format": "json-pages-1.0", "id": "pages", "title": version.title, "hasText": True}
    for shown, text in texts.read(versions, version, texts.pages_of(version)):
        time = (version.response(shown.url) or shown).time
        page = {"id": shown.id, "url": shown.url, "ts": iso(time), "title": shown.title or shown.url}
        yield page | ({"text": as_shown(text.words)} if text.words else {})
