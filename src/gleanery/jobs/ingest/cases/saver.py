"""Saves some of a night's archived pages, with the records that they give, as a test case."""

import math
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from gleanery.jobs.ingest.cases import runner, site
from gleanery.jobs.ingest.cases.case import EXPECTED, PAGES, TESTS, Case, SavedPage, write_case
from gleanery.jobs.ingest.cases.expected import write_expected
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch import navigation
from gleanery.jobs.ingest.fetch.handler import IngestHandler
from gleanery.jobs.ingest.fetch.replay import ABSENT, ArchivedVisit, Exchange, walk
from gleanery.model.errors import InputError
from gleanery.model.units import count
from gleanery.page.document import looks_like_html
from gleanery.store import captures, runs
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.workspace.folder import Workspace

_GIT_ATTRIBUTES = f"# Saved pages must keep their line endings.\n**/{PAGES}/* -text\n"


class Saved(NamedTuple):
    """A summary of a test case that was just saved."""

    folder: Path
    pages: int
    records: int
    warnings: list[str]


@dataclass(slots=True, eq=False)
class _Fetched:
    """A request of the night, with the answer at the end of its redirects."""

    page: SavedPage
    kind: str  # the page's name in the definition
    parent: "_Fetched | None"
    capture: str = ""  # the one that holds its content
    is_lacking: bool = False  # it was never fetched, or has been erased


def save_case(
    workspace: Workspace,
    night: Night,
    project: Project,
    region: Region,
    folder: Path,
    limit: int | None,
    wanted: Sequence[str] = (),
) -> Saved:
    """Write a case into a new folder, or nothing if it cannot be saved. Raises InputError.

    It holds `limit` pages of a kind from each page or, with `wanted`, those URLs and the way to them.
    """
    with workspace.store.read() as db:
        run = runs.get(db, night.run)
        limit = min(filter(None, (limit, run.config.get("limit"))), default=None)
        fetched = _fetched(workspace, db, run, night, region, limit)
        chosen = _choose(fetched, wanted, night) if wanted else fetched
        kept = _available(chosen)
        if not kept:
            raise InputError(
                f"{region.code}: run {night.run} did not fetch this start page, or it was erased. "
                f"Fetch one with gleanery try {region.code} --save {folder.name}."
            )
        (folder / PAGES).mkdir(parents=True)
        try:
            _write_pages(workspace, db, run, folder, kept)
            case = _case(folder, region, night, fetched, kept)
            write_case(replace(case, limit=limit), region.conventions.zone)
            records, warnings = _write_records(project, region, folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
    if not (attributes := project.folder / TESTS / ".gitattributes").exists():
        attributes.write_text(_GIT_ATTRIBUTES)
    if lacking := len(chosen) - len(kept):
        warnings.append(f"{count(lacking, 'page')} left out, as run {night.run} did not fetch or keep them")
    return Saved(folder, len(kept), records, warnings)


def _fetched(
    workspace: Workspace, db: Db, run: runs.Run, night: Night, region: Region, limit: int | None
) -> list[_Fetched]:
    """Return what the definition asks for in the night's first visit, since a case is one session."""
    scope = night.scopes()[0]
    first = navigation.first_request(region, night.started, scope)
    handler = IngestHandler({region.code: region}, limit)
    by_step: dict[int | None, _Fetched] = {}
    for exchange in walk([first], ArchivedVisit(workspace, db, run, scope), handler):
        request, parent = exchange.request, by_step.get(exchange.visited.parent)
        if request.via and parent:
            entry = parent
            entry.page = replace(entry.page, redirect=request.identity)
        else:
            page = SavedPage(
                request.identity, request.method, site.readable_fields(request), site.body_of(request)
            )
            entry = _Fetched(page, exchange.visited.page, parent)
        _note_answer(entry, exchange)
        by_step[exchange.visited.id] = entry
    return list(dict.fromkeys(by_step.values()))


def _note_answer(entry: _Fetched, exchange: Exchange) -> None:
    response, failure = exchange.response, exchange.outcome.failure
    if response is None and (exchange.capture or failure is None or failure == ABSENT):
        entry.is_lacking = True
    elif response is None or response.head.location or (response.failure and not response.content):
        if response and response.head.status >= 400:
            entry.page = replace(entry.page, status=response.head.status)
        elif failure:
            entry.page = replace(entry.page, error=failure.reason)
    elif response.truncated and failure:
        entry.page = replace(entry.page, error=failure.reason)
    else:
        head, entry.capture = response.head, response.id
        extension = (
            ".html" if looks_like_html(response.content) else site.FILE_TYPES.guess_extension(head.mime)
        )
        entry.page = replace(
            entry.page,
            status=head.status,
            # Without a type, a case would guess one, which the night did not.
            content_type=head.get("content-type") or "application/octet-stream",
            file=extension or ".bin",  # the rest of the name is known once the pages are chosen
            time=response.time,
        )


def _choose(fetched: list[_Fetched], wanted: Sequence[str], night: Night) -> list[_Fetched]:
    """Return the pages at these URLs, what they follow (but not their next pages), and the way to them."""
    chosen: set[_Fetched] = set()
    for url in wanted:
        named = {entry for entry in fetched if url in (entry.page.url, entry.page.redirect)}
        if not named:
            raise InputError(
                f"{night.region}: the definition does not reach {url} in run {night.run}. See gleanery why."
            )
        chosen |= named
    for entry in fetched:
        if entry.parent and entry.parent in chosen and entry.kind != entry.parent.kind:
            chosen.add(entry)
    for entry in reversed(fetched):
        if entry.parent and entry in chosen:
            chosen.add(entry.parent)
    return [entry for entry in fetched if entry in chosen]


def _available(chosen: list[_Fetched]) -> list[_Fetched]:
    """Return the pages that the archive holds, and that can be reached through such pages alone."""
    kept: dict[_Fetched, None] = {}
    for entry in chosen:
        if not entry.is_lacking and (entry.parent is None or entry.parent in kept):
            kept[entry] = None
    return list(kept)


def _write_pages(workspace: Workspace, db: Db, run: runs.Run, folder: Path, kept: list[_Fetched]) -> None:
    stored = captures.by_id(db, (entry.capture for entry in kept))
    width = max(len(str(len(kept))), 2)
    for number, entry in enumerate(kept, 1):
        if entry.capture:
            kind = "".join(letter if letter.isalnum() else "-" for letter in entry.kind[:40])
            entry.page = replace(entry.page, file=f"{PAGES}/{number:0{width}}-{kind}{entry.page.file}")
            with (folder / entry.page.file).open("wb") as file:
                file.writelines(workspace.load(stored[entry.capture]).decoded(run.settings.max_page))


def _case(folder: Path, region: Region, night: Night, fetched: list[_Fetched], kept: list[_Fetched]) -> Case:
    """Return the case, with a page's parent and time only where they can make a difference."""
    reads_clock = any("$now" in text for text in region.files.values())
    day_of, asked = region.conventions.day, Counter(_request(entry.page) for entry in fetched)
    pages = []
    for entry in kept:
        page = entry.page
        if entry.parent and asked[_request(page)] > 1:
            page = replace(page, parent=entry.parent.page.file)
        if page.time and not reads_clock and day_of(page.time) == day_of(night.started):
            page = replace(page, time=None)
        pages.append(page)
    time = night.started if reads_clock else math.floor(night.started)
    return Case(folder, time, pages, is_partial=len(kept) < len(fetched))


def _request(page: SavedPage) -> str:
    return repr((page.method, page.url, page.form, page.body))


def _write_records(project: Project, region: Region, folder: Path) -> tuple[int, list[str]]:
    """Run the case from its files, as a test will. Return how many records it gives, and its problems."""
    case = runner.open_case(project, region, folder)
    result, problems, saved = runner.run_case(region, case)
    if len(saved.used) < len(case.pages) or (saved.unsaved and not case.is_partial):
        cause = saved.explain_unsaved(saved.unsaved[0]) if saved.unsaved else "some are never asked for"
        raise InputError(f"{region.code}: its pages cannot be replayed from files, so none is saved: {cause}")
    write_expected(folder / EXPECTED, result)
    return len(result.records), problems if result.records else [*problems, "its pages give no record"]
