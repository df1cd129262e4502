"""A version as a WACZ 1.1.1 file that stands alone, and the check of one against its id."""

import base64
import contextlib
import hashlib
import json
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote_plus, urlencode

from gleanery.jobs.archive.services import memento
from gleanery.jobs.archive.specs.spec import timestamp_of
from gleanery.jobs.archive.version import Kind, Version, VersionCapture, sha256
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.capture import CHUNK, Capture, Head
from gleanery.model.errors import InputError, WorkspaceError
from gleanery.model.request import Json
from gleanery.model.units import MB, iso
from gleanery.model.version import VERSION
from gleanery.warc import reader, records

MANIFEST = "manifest.json"
MAX_MANIFEST = 500 * MB
MAX_QUERY = 4096  # characters of a body that pywb looks a request up by

_GLEANERY_FOLDER = "gleanery/"  # wacz validate knows only files that lie in a folder
_WARC = "archive/data.warc.gz"


def write(versions: VersionStore, version: Version, file: IO[bytes]) -> None:
    """Write a version as a WACZ file.

    A revisit becomes a whole response, since its original may belong to another version.
    """
    moment = max(datetime.fromtimestamp(version.time, UTC).timetuple()[:6], (1980, 1, 1, 0, 0, 0))
    listed: list[Json] = []
    index: list[str] = []
    is_large = sum(capture.size for capture in version.captures) > 2**30
    with zipfile.ZipFile(file, "w") as package:

        def add(path: str, chunks: Iterable[bytes]) -> Json:
            digest = hashlib.sha256()
            info = zipfile.ZipInfo(path, moment)
            info.external_attr = 0o644 << 16
            with package.open(info, "w", force_zip64=is_large) as member:
                for chunk in chunks:
                    digest.update(chunk)
                    member.write(chunk)
            return {"path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": info.file_size}

        listed.append(add(_WARC, _records(versions, version, index)))
        listed.append(add("indexes/index.cdx", (line.encode() for line in sorted(index))))
        listed.append(
            add("pages/pages.jsonl", (json.dumps(page).encode() + b"\n" for page in _pages(version)))
        )
        listed += [
            add(_GLEANERY_FOLDER + MANIFEST, [version.manifest.encode()]),
            add(f"{_GLEANERY_FOLDER}spec.txt", [str(version.spec).encode()]),
        ]
        described = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": version.title,
            "description": f"The micro archive {version.id}",
            "created": iso(version.time),
            "software": f"gleanery {VERSION}",
            # Without a type, validators take the manifest for a package of its own.
            "resources": [
                {"name": file_entry["path"].rpartition("/")[2], "type": "file"} | file_entry
                for file_entry in listed
            ],
        }
        descriptor = add("datapackage.json", [json.dumps(described, indent=1).encode()])
        add(
            "datapackage-digest.json",
            [json.dumps({"path": descriptor["path"], "hash": descriptor["hash"]}).encode()],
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
    try:
        for record in reader.scan(warc):
            if record.kind in ("warcinfo", "request"):
                continue
            capture = unmatched.pop(record.get("WARC-Record-ID"), None)
            actual = record.url, round(record.time), sha256(record.chunks())
            if capture is None or actual != (capture.url, round(capture.time), capture.sha256):
                yield f"the record of {record.url} is not the one that the manifest lists."
    except WorkspaceError:
        yield f"{_WARC} is damaged."
    yield from (f"the record of {capture.url} is missing." for capture in unmatched.values())


def _records(versions: VersionStore, version: Version, index: list[str]) -> Iterator[bytes]:
    """Yield the bytes of the WARC file, and append the CDXJ line of each response to `index`."""
    offset = 0

    def counted(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal offset
        for chunk in chunks:
            offset += len(chunk)
            yield chunk

    yield from counted(records.warcinfo(Path(_WARC).name, version.time, _stable_id(version.id)))
    for capture in {capture.id: capture for capture in version.captures}.values():
        stored = versions.stored(capture)
        start = offset
        loaded = replace(
            versions.workspace.load(stored),
            sent=versions.workspace.load_request(stored),
            time=capture.time + 1e-4,
        )
        if sha256(records.block(loaded)) != capture.sha256:
            raise WorkspaceError(f"the capture of {capture.url} has changed. See gleanery verify.")
        yield from counted(records.response(loaded, capture.digest))
        if capture.kind == Kind.SCREENSHOT or version.responses.get(capture.request) is capture:
            index.append(_index_line(capture, loaded, start, offset - start))
        yield from counted(records.request(loaded, _stable_id(loaded.id)) if loaded.sent else ())


def _stable_id(name: str) -> str:
    """Return a UUID that depends only on the name, so that each export of a version has the same bytes."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _index_line(capture: VersionCapture, loaded: Capture, offset: int, length: int) -> str:
    """Return a capture's CDXJ line, with its numbers as strings, as Webrecorder's tools write them."""
    fields = {
        "url": capture.url,
        "mime": capture.mime,
        "status": str(capture.status),
        "digest": capture.digest,
    }
    fields |= {"length": str(length), "offset": str(offset), "filename": Path(_WARC).name}
    method = loaded.sent.partition(b" ")[0].decode()
    url = capture.url
    if method not in ("GET", ""):
        fields |= {"method": method, "requestBody": _as_query(loaded.sent)[:MAX_QUERY]}
        url += f"{'&' if '?' in url else '?'}__wb_method={method}&{fields['requestBody']}".removesuffix("&")
    return f"{memento.surt_key(url)} {timestamp_of(capture.time)} {json.dumps(fields)}\n"


def _as_query(request: bytes) -> str:
    """Return a request's body as the query string that replay tools add to its key."""
    head, _, body = request.partition(b"\r\n\r\n")
    mime = Head(head).mime
    with contextlib.suppress(ValueError, RecursionError):
        if mime == "application/x-www-form-urlencoded" or not body:
            return unquote_plus(body.decode())
        if mime in ("application/json", "text/plain"):
            pairs: dict[str, str] = {}
            _flatten(json.loads(body), "", pairs, {})
            return urlencode(pairs)
    return f"__wb_post_data={base64.b64encode(body).decode()}"


def _flatten(value: Any, name: str, pairs: dict[str, str], counts: dict[str, int]) -> None:
    """Add the leaves of a JSON value to `pairs`, numbering repeated names as pywb does."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            _flatten(child, key, pairs, counts)
    elif name:
        counts[name] = counts.get(name, 0) + 1
        if isinstance(value, float) and value.is_integer():  # as JavaScript writes it
            value = int(value)
        text = value if isinstance(value, str) else json.dumps(value)
        pairs[f"{name}.{counts[name]}_" if counts[name] > 1 else name] = text


def _pages(version: Version) -> Iterator[Json]:
    yield {"format": "json-pages-1.0", "id": "pages", "title": version.title}
    for url in dict.fromkeys(url for result in version.results for url in (result.final_url, *result.pages)):
        if (response := version.response(url)) and (shown := version.capture_to_show(url)):
            yield {"id": shown.id, "url": url, "ts": iso(response.time), "title": shown.title or url}
