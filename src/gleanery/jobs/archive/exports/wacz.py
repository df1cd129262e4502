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
from gleanery.jobs.archive.version import Kept, Kind, Version, sha256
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

_OURS = "gleanery/"  # wacz validate knows only files that lie in a folder
_WARC = "archive/data.warc.gz"


def write(shelf: VersionStore, version: Version, file: IO[bytes]) -> None:
    """A revisit becomes a whole response, since its original may belong to another version."""
    moment = max(datetime.fromtimestamp(version.time, UTC).timetuple()[:6], (1980, 1, 1, 0, 0, 0))
    listed, index = list[Json](), list[str]()
    with zipfile.ZipFile(file, "w") as package:

        def add(path: str, chunks: Iterable[bytes]) -> Json:
            digest, info = hashlib.sha256(), zipfile.ZipInfo(path, moment)
            info.external_attr = 0o644 << 16
            with package.open(
                info, "w", force_zip64=sum(kept.size for kept in version.captures) > 2**30
            ) as member:
                for chunk in chunks:
                    digest.update(chunk)
                    member.write(chunk)
            return {"path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": info.file_size}

        listed.append(add(_WARC, _records(shelf, version, index)))
        listed.append(add("indexes/index.cdx", (line.encode() for line in sorted(index))))
        listed.append(
            add("pages/pages.jsonl", (json.dumps(page).encode() + b"\n" for page in _pages(version)))
        )
        listed += [
            add(_OURS + MANIFEST, [version.manifest.encode()]),
            add(f"{_OURS}spec.txt", [str(version.spec).encode()]),
        ]
        described = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": version.title,
            "description": f"The micro archive {version.id}",
            "created": iso(version.time),
            "software": f"gleanery {VERSION}",
            # Without a type, validators take the manifest for a package of its own.
            "resources": [{"name": one["path"].rpartition("/")[2], "type": "file"} | one for one in listed],
        }
        own = add("datapackage.json", [json.dumps(described, indent=1).encode()])
        add("datapackage-digest.json", [json.dumps({"path": own["path"], "hash": own["hash"]}).encode()])


def check(path: Path) -> tuple[Version, list[str]]:
    """The version that a file holds, and each way in which its records differ from its manifest."""
    try:
        with zipfile.ZipFile(path) as package, tempfile.TemporaryDirectory() as folder:
            with package.open(_OURS + MANIFEST) as member:
                version = Version.parse(member.read(MAX_MANIFEST).decode())
            problems = [
                f"{one['path']} does not match its hash."
                for one in json.loads(package.read("datapackage.json"))["resources"]
                if one["hash"] != f"sha256:{sha256(_chunks(package, one['path']))}"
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
    left = {records.urn(kept.id): kept for kept in version.captures}
    try:
        for record in (one for one in reader.scan(warc) if one.kind not in ("warcinfo", "request")):
            kept = left.pop(record.get("WARC-Record-ID"), None)
            found = record.url, round(record.time), sha256(record.rest())
            if kept is None or found != (kept.url, round(kept.time), kept.sha256):
                yield f"the record of {record.url} is not the one that the manifest lists."
    except WorkspaceError:
        yield f"{_WARC} is damaged."
    yield from (f"the record of {kept.url} is missing." for kept in left.values())


def _records(shelf: VersionStore, version: Version, index: list[str]) -> Iterator[bytes]:
    """The lines of the index are added as their records pass."""
    offset = 0

    def counted(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal offset
        for chunk in chunks:
            offset += len(chunk)
            yield chunk

    yield from counted(records.warcinfo(Path(_WARC).name, version.time, _steady_id(version.id)))
    for kept in {kept.id: kept for kept in version.captures}.values():
        stored, start = shelf.stored(kept), offset
        capture = replace(
            shelf.workspace.load(stored), sent=shelf.workspace.sent(stored), time=kept.time + 1e-4
        )
        if sha256(records.block(capture)) != kept.sha256:
            raise WorkspaceError(f"the capture of {kept.url} has changed. See gleanery verify.")
        yield from counted(records.response(capture, kept.digest))
        if kept.kind == Kind.SCREENSHOT or version.answers.get(kept.request) is kept:
            index.append(_line(kept, capture, start, offset - start))
        yield from counted(records.request(capture, _steady_id(capture.id)) if capture.sent else ())


def _steady_id(name: str) -> str:
    """So that each export of a version has the same bytes."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _line(kept: Kept, capture: Capture, offset: int, length: int) -> str:
    """With its numbers as text, as Webrecorder's tools write them."""
    about = {"url": kept.url, "mime": kept.mime, "status": str(kept.status), "digest": kept.digest}
    about |= {"length": str(length), "offset": str(offset), "filename": Path(_WARC).name}
    method, url = capture.sent.partition(b" ")[0].decode(), kept.url
    if method not in ("GET", ""):
        about |= {"method": method, "requestBody": _as_query(capture.sent)[:MAX_QUERY]}
        url += f"{'&' if '?' in url else '?'}__wb_method={method}&{about['requestBody']}".removesuffix("&")
    return f"{memento.key(url)} {timestamp_of(kept.time)} {json.dumps(about)}\n"


def _as_query(request: bytes) -> str:
    """A body as replay tools put it into the key."""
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


def _flatten(value: Any, name: str, pairs: dict[str, str], times: dict[str, int]) -> None:
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else ((name, one) for one in value):
            _flatten(child, key, pairs, times)
    elif name:
        times[name] = times.get(name, 0) + 1
        if isinstance(value, float) and value.is_integer():  # as JavaScript writes it
            value = int(value)
        text = value if isinstance(value, str) else json.dumps(value)
        pairs[f"{name}.{times[name]}_" if times[name] > 1 else name] = text


def _pages(version: Version) -> Iterator[Json]:
    yield {"format": "json-pages-1.0", "id": "pages", "title": version.title}
    for url in dict.fromkeys(url for held in version.held for url in (held.final_url, *held.pages)):
        if (own := version.response(url)) and (shown := version.shown(url)):
            yield {"id": shown.id, "url": url, "ts": iso(own.time), "title": shown.title or url}
