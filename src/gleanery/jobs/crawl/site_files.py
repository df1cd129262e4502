"""Each site's output files, as linguacrawl names them. They are copied out of the store in numbered parts."""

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
PARTS_PER_BATCH = 500
SITES_PER_SYNC = 10


def write(workspace: Workspace, run: int, config: Config, idle_since: float | None = None) -> bool:
    """Write a batch of the parts that are due, and return whether there were any.

    With `idle_since`, only the sites that have been idle since that time are due.
    """
    if not workspace.has_output_files:
        return False
    with workspace.store.read() as db:  # The search goes through all sites, and must hold no worker up.
        due = output_parts.unwritten(db, run) or output_parts.next_parts(db, run, idle_since, PARTS_PER_BATCH)
    if not due:
        return False
    # A part's number and range are committed first, so that a crash repeats it exactly. No commit is
    # under way during this write, so no item can yet appear within a range.
    with workspace.store.write() as db:
        if not (waiting := output_parts.unwritten(db, run)):
            due = output_parts.next_parts(db, run, idle_since, len(due), [part.scope for part in due])
            output_parts.add(db, run, waiting := _number_parts(workspace, db, due))
    for group in batched(waiting, SITES_PER_SYNC):
        with OutputFiles(workspace) as files:
            for part in group:
                _write_part(workspace, files, run, config, part)
        with workspace.store.write_concurrently() as db:
            for part in sorted(group):  # Another command may be marking the same.
                output_parts.mark_written(db, run, part)
    return True


def _file_names(part: Part) -> list[str]:
    site = re.sub(r"[^\w.-]", "_", part.scope).lstrip(".")
    site = site if len(site) < 200 else f"{site[:180]}-{digest(site) % 2**64:016x}"
    return [f"{site}{f'.{part.number}' if part.number else ''}{suffix}" for suffix in SUFFIXES]


def _number_parts(workspace: Workspace, db: Db, parts: list[Part]) -> list[Part]:
    """Give each part the first number that no file of any program has, and claim its file names."""
    numbered: list[Part] = []
    while parts:
        taken = output_paths.claimed(db, [name for part in parts for name in _file_names(part)])
        names, clashing = [], []
        for part in parts:
            wanted = _file_names(part)
            if any(name in taken or os.path.lexists(workspace.folder / name) for name in wanted):
                clashing.append(part._replace(number=part.number + 1))
            else:
                numbered.append(part)
                taken.update(wanted)
                names += wanted
        output_paths.claim(db, names)
        parts = clashing
    return numbered


def _write_part(workspace: Workspace, files: OutputFiles, run: int, config: Config, part: Part) -> None:
    warc_name, table_name, state_name = _file_names(part)
    with workspace.store.read() as db:
        items = (
            item
            for item in scopes.items_between(db, run, part.scope, part.first, part.last)
            if not item.data["reserved"]
        )
        with files.write(warc_name) as warc, files.write(table_name) as table:
            warc.writelines(records.warcinfo(warc_name, time.time()))
            pages = sum(_copy_pages(workspace, db, batch, warc, table) for batch in batched(items, 20))
            table.write(igzip.compress(b"", mtime=0))  # An empty file is not valid gzip.
        backlog = queues.get_status(db, run, part.scope)
    state = json.loads(backlog.state or "{}") if backlog else {}
    summary = {
        "site": part.scope,
        "part": part.number,
        "pages_in_part": pages,
        "pages": state.get("pages", 0),
        "languages": state.get("languages", {}),
        "last_fetched": iso(state["last"]) if "last" in state else None,
        "scout": scout.verdict(state, config),
        "closed": backlog and backlog.closed,
    }
    with files.write(state_name) as file:
        file.write(json.dumps(summary, indent=2).encode() + b"\n")


def _copy_pages(
    workspace: Workspace, db: Db, batch: list[scopes.StoredItem], warc: IO[bytes], table: IO[bytes]
) -> int:
    """Append pages to a part's WARC and Bitextor files, and return how many could be read."""
    stored, lines = captures.by_id(db, (item.capture for item in batch)), []
    for item in batch:
        try:
            record, content = workspace.load_page(stored[item.capture])
            lines.append(_bitextor_line(item, content) if item.kind == DOCUMENT else b"")
        except (ContentError, WorkspaceError) as error:
            log.warning("%s is left out of its site's files: %s", item.data["url"], error)
        else:
            warc.write(record)
    table.write(igzip.compress(b"".join(lines), 1, mtime=0))
    return len(lines)


def _bitextor_line(item: scopes.StoredItem, content: bytes) -> bytes:
    item_data = item.data
    html, text = pybase64.b64encode(html_of(item_data, content)), pybase64.b64encode(item.text)
    return b"%s\t%s\t%s\t%s\n" % (item_data["url"].encode(), item_data["language"].encode(), html, text)


def html_of(item_data: dict[str, str], content: bytes) -> bytes:
    """Return a document's HTML in UTF-8, or nothing for plain text and PDF."""
    if not item_data["encoding"]:
        return b""
    if item_data["encoding"] == "UTF-8":
        return content
    return str(webencodings.decode(content, item_data["encoding"])[0]).encode()
