"""Each site's files, as linguacrawl names them. They are copied out of the store in numbered parts."""

import json
import os
import re
import time
from typing import IO

import pybase64
import webencodings
from isal import igzip

from gleanery.jobs.crawl import scout
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.model.errors import ContentError, WorkspaceError
from gleanery.model.progress import log
from gleanery.model.request import digest
from gleanery.model.units import iso
from gleanery.store import captures, output_parts, output_paths, queues, scopes
from gleanery.store.database import Db, batched
from gleanery.store.output_parts import Part
from gleanery.warc import records
from gleanery.workspace.folder import Workspace
from gleanery.workspace.output_files import OutputFiles

SUFFIXES = (".warc.gz", ".bitextor.gz", ".state")
BATCH = 500
TOGETHER = 10  # sites whose files are synced at once


def write(workspace: Workspace, run: int, config: Config, idle_since: float | None = None) -> bool:
    """Write some parts that are due: every site's, or those of sites that have ended. False if none was."""
    with workspace.store.read() as db:
        if not workspace.has_output_files or not (
            output_parts.unwritten(db, run) or output_parts.due(db, run, idle_since, 1)
        ):
            return False
    # A part's number and range are settled first, so that a crash repeats it exactly.
    with workspace.store.write() as db:
        if not (waiting := output_parts.unwritten(db, run)):
            waiting = [
                _numbered(workspace, db, part) for part in output_parts.due(db, run, idle_since, BATCH)
            ]
            output_parts.add(db, run, waiting)
    for some in batched(waiting, TOGETHER):
        with OutputFiles(workspace) as drafts:
            for part in some:
                _write_part(workspace, drafts, run, config, part)
        with workspace.store.write() as db:
            for part in some:
                output_parts.mark_written(db, run, part)
    return True


def _names(part: Part) -> list[str]:
    site = re.sub(r"[^\w.-]", "_", part.scope).lstrip(".")
    site = site if len(site) < 200 else f"{site[:180]}-{digest(site) % 2**64:016x}"
    return [f"{site}{f'.{part.number}' if part.number else ''}{suffix}" for suffix in SUFFIXES]


def _numbered(workspace: Workspace, db: Db, part: Part) -> Part:
    """With the first number that no file has: linguacrawl's, another run's, or anyone's."""
    while output_paths.ours(db, _names(part)) or any(
        os.path.lexists(workspace.folder / name) for name in _names(part)
    ):
        part = part._replace(number=part.number + 1)
    output_paths.claim(db, _names(part))
    return part


def _write_part(workspace: Workspace, drafts: OutputFiles, run: int, config: Config, part: Part) -> None:
    warc_name, table_name, state_name = _names(part)
    with workspace.store.read() as db:
        found = (
            f
            for f in scopes.found_between(db, run, part.scope, part.first, part.last)
            if not f.data["reserved"]
        )
        with drafts.write(warc_name) as warc, drafts.write(table_name) as table:
            warc.writelines(records.warcinfo(warc_name, time.time()))
            pages = sum(_copy(workspace, db, batch, warc, table) for batch in batched(found, 20))
            table.write(igzip.compress(b"", mtime=0))  # an empty file is not valid gzip
        backlog = queues.backlog(db, run, part.scope)
    state = json.loads(backlog.state or "{}") if backlog else {}
    summary = {
        "site": part.scope,
        "part": part.number,
        "pages_in_part": pages,
        "pages": state.get("pages", 0),
        "languages": state.get("languages", {}),
        "last_fetched": iso(state.get("last", 0)),
        "scout": scout.verdict(state, config),
        "closed": backlog and backlog.closed,
    }
    with drafts.write(state_name) as file:
        file.write(json.dumps(summary, indent=2).encode() + b"\n")


def _copy(workspace: Workspace, db: Db, batch: list[scopes.Found], warc: IO[bytes], table: IO[bytes]) -> int:
    stored, lines = captures.by_id(db, (found.capture for found in batch)), []
    for found in batch:
        try:
            record, content = workspace.page(stored[found.capture])
            lines.append(_line(found, content) if found.kind == DOCUMENT else b"")
        except (ContentError, WorkspaceError) as error:
            log.warning("%s is left out of its site's files: %s", found.data["url"], error)
        else:
            warc.write(record)
    table.write(igzip.compress(b"".join(lines), 1, mtime=0))
    return len(lines)


def _line(found: scopes.Found, content: bytes) -> bytes:
    about = found.data
    html, text = pybase64.b64encode(html_of(about, content)), pybase64.b64encode(found.text)
    return b"%s\t%s\t%s\t%s\n" % (about["url"].encode(), about["language"].encode(), html, text)


def html_of(about: dict[str, str], content: bytes) -> bytes:
    """A document's HTML in UTF-8. Plain text and PDFs have none."""
    if not about["encoding"]:
        return b""
    return (
        content
        if about["encoding"] == "UTF-8"
        else str(webencodings.decode(content, about["encoding"])[0]).encode()
    )
