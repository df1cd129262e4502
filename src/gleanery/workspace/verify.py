"""Checking that a workspace's store and its WARC segments agree."""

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
    """How much was checked, the problems that were found, and notes on what is odd but harmless."""

    captures: int = 0
    segments: int = 0
    size: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def verify(workspace: Workspace) -> Verification:
    """Check every committed record against the store. This changes nothing, and may run beside a job."""
    result = Verification(problems=[f"the store is damaged: {line}" for line in workspace.store.check()])
    files = workspace.segments.names()  # before the rows are read, since a row precedes its file
    with workspace.store.read() as db:
        result.problems += (
            f"capture {key} is named but not in the store" for key in captures.missing_ids(db)
        )
        segments = captures.all_segments(db)
        groups = itertools.groupby(captures.in_file_order(db), key=lambda stored: stored.segment)
        name, rows = next(groups, (None, iter(())))
        for segment in segments:
            if segment.length:
                with workspace.segments.local_file(segment.name) as path:
                    problems = _check_segment(path, segment, rows if name == segment.name else (), result)
                    address = workspace.segments.address(segment.name)
                    result.problems += (problem.replace(str(path), address) for problem in problems)
            if name == segment.name:
                name, rows = next(groups, (None, iter(())))
        if name is None and (orphan := next(rows, None)):
            result.problems.append(f"capture {orphan.id} lies in a segment that the store does not list")
        _check_erasures(workspace, db, result)
    for stray in sorted(files - {segment.name for segment in segments}):
        result.notes.append(f"{workspace.segments.address(stray)}: is not one of this workspace's segments.")
    return result


def _check_erasures(workspace: Workspace, db: Db, result: Verification) -> None:
    if remains := erasure_status.find(workspace, db):
        command = erasure_status.erase_command(workspace, erasures.unfinished_records(db))
        result.problems += (*remains, f"an erasure is unfinished. Finish it with: {command}")


def _check_segment(
    path: Path, segment: captures.SegmentRow, rows: Iterable[captures.StoredCapture], result: Verification
) -> Iterator[str]:
    result.segments += 1
    result.size += segment.length
    if not path.is_file():
        yield f"{path}: is missing. Restore it from a copy, or fetch again with --new-run."
        return
    extra = path.stat().st_size - segment.length
    if extra < 0:
        yield f"{path}: is {size(-extra)} shorter than what was committed."
    elif extra and segment.writer:
        result.notes.append(
            f"{path}: ends in {size(extra)} that were not committed. The next run cuts them off."
        )
    elif extra:
        yield f"{path}: has grown by {size(extra)} since it was sealed."
    try:
        yield from _check_records(path, segment.length, iter(rows), result)
    except WorkspaceError as error:
        yield f"{error} Restore the file from a copy, or fetch again with --new-run."


def _check_records(
    path: Path, length: int, rows: Iterator[captures.StoredCapture], result: Verification
) -> Iterator[str]:
    row = next(rows, None)
    for record in reader.scan(path, end=length):
        where = f"{path}: the record at offset {record.offset}"
        head = record.head().raw if record.kind == "response" else b""
        block, payload = records.Digest(head), records.Digest()
        for chunk in record.chunks():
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
        actual = (record.offset, record.get("WARC-Record-ID"), record.url, digest)
        if not row.erased and actual != (row.offset, records.urn(row.id), row.url, row.digest):
            yield f"{where} is not the capture of {row.url} that the store describes."
        result.captures += 1
        row = next(rows, None)
    if row:
        yield f"{path}: holds no record at offset {row.offset}, where the capture of {row.url} should be."
