"""Whether the store and the archive agree."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gleanery.model.errors import WorkspaceError
from gleanery.model.units import size
from gleanery.store import captures, erasures
from gleanery.store.database import Db
from gleanery.warc import reader, records
from gleanery.workspace import erasure_status
from gleanery.workspace.folder import Workspace


@dataclass(slots=True)
class Verification:
    captures: int = 0
    segments: int = 0
    size: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def verify(workspace: Workspace) -> Verification:
    """Read every committed record. It changes nothing, and may run beside a job."""
    verdict = Verification(problems=[f"the store is damaged: {line}" for line in workspace.store.check()])
    files = workspace.segments.names()  # first, since a row precedes its file
    with workspace.store.read() as db:
        verdict.problems += (f"capture {key} is named but not in the store" for key in captures.dangling(db))
        segments = captures.every_segment(db)
        groups = itertools.groupby(captures.in_file_order(db), key=lambda stored: stored.segment)
        name, rows = next(groups, (None, iter(())))
        for segment in segments:
            if segment.length:
                with workspace.segments.opened(segment.name) as path:
                    found = _check_segment(path, segment, rows if name == segment.name else (), verdict)
                    address = workspace.segments.address(segment.name)
                    verdict.problems += (problem.replace(str(path), address) for problem in found)
            if name == segment.name:
                name, rows = next(groups, (None, iter(())))
        if name is None and (orphan := next(rows, None)):
            verdict.problems.append(f"capture {orphan.id} lies in a segment that the store does not list")
        _check_erasures(workspace, db, verdict)
    for stray in sorted(files - {segment.name for segment in segments}):
        verdict.notes.append(f"{workspace.segments.address(stray)}: is not one of this workspace's segments.")
    return verdict


def _check_erasures(workspace: Workspace, db: Db, verdict: Verification) -> None:
    if left := erasure_status.find(workspace, db):
        command = erasure_status.erase_command(workspace, erasures.unfinished_records(db))
        verdict.problems += (*left, f"an erasure is unfinished. Finish it with: {command}")


def _check_segment(
    path: Path, segment: captures.SegmentRow, rows: Iterable[captures.StoredCapture], verdict: Verification
) -> Iterator[str]:
    verdict.segments += 1
    verdict.size += segment.length
    if not path.is_file():
        yield f"{path}: is missing. Restore it from a copy, or fetch again with --new-run."
        return
    extra = path.stat().st_size - segment.length
    if extra < 0:
        yield f"{path}: is {size(-extra)} shorter than what was committed."
    elif extra and segment.writer:
        verdict.notes.append(
            f"{path}: ends in {size(extra)} that were not committed. The next run cuts them off."
        )
    elif extra:
        yield f"{path}: has grown by {size(extra)} since it was sealed."
    try:
        yield from _check_records(path, segment.length, iter(rows), verdict)
    except WorkspaceError as error:
        yield f"{error} Restore the file from a copy, or fetch again with --new-run."


def _check_records(
    path: Path, length: int, rows: Iterator[captures.StoredCapture], verdict: Verification
) -> Iterator[str]:
    row = next(rows, None)
    for record in reader.scan(path, end=length):
        where = f"{path}: the record at offset {record.offset}"
        head = record.head().raw if record.kind == "response" else b""
        block, payload = records.Digest(head), records.Digest()
        for chunk in record.rest():
            block.update(chunk)
            payload.update(chunk)
        if str(block) != record.get("WARC-Block-Digest"):
            yield f"{where} does not match its digest."
        if record.kind in ("warcinfo", "request"):
            continue
        if row is None or row.offset > record.offset:
            yield f"{where} is not in the store."
            continue
        digest = record.get("WARC-Payload-Digest") if record.kind == "revisit" else str(payload)
        found = (record.offset, record.get("WARC-Record-ID"), record.url, digest)
        if not row.erased and found != (row.offset, records.urn(row.id), row.url, row.digest):
            yield f"{where} is not the capture of {row.url} that the store describes."
        verdict.captures += 1
        row = next(rows, None)
    if row:
        yield f"{path}: holds no record at offset {row.offset}, where the capture of {row.url} should be."
