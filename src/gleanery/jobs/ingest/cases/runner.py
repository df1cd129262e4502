"""Runs a project's test cases. It needs no workspace, network or secret, and never reads the clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest import dry_run
from gleanery.jobs.ingest.cases import expected
from gleanery.jobs.ingest.cases.case import CASE, EXPECTED, TESTS, Case, find_cases, read_case
from gleanery.jobs.ingest.cases.expected import Result
from gleanery.jobs.ingest.cases.site import SavedSite
from gleanery.jobs.ingest.definitions.project import REGIONS, Project
from gleanery.jobs.ingest.definitions.region import Region, load
from gleanery.jobs.ingest.fetch import navigation
from gleanery.jobs.ingest.fetch.handler import IngestHandler
from gleanery.jobs.ingest.fetch.replay import Replayed, walk
from gleanery.model.errors import ContentError, InputError
from gleanery.model.request import Request

MAX_UNSAVED = 3  # requests without a saved page that one case's verdict names


class Status(StrEnum):
    """How a test case ended."""

    PASSED = "passed"
    ACCEPTED = "accepted"  # its expected records were written anew
    FAILED = "failed"
    BROKEN = "broken"  # a file has a mistake, so it could not be run
    UNTESTED = "untested"  # of a region that has no case that expects a record


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result of one test case, as it is reported."""

    name: str  # REGION/CASE, or a region's alone
    status: Status
    records: int = 0
    details: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what may explain the details


class CaseRun(NamedTuple):
    """The records and problems that a definition gives on a case's saved pages."""

    result: Result
    problems: list[str]  # what a night of these pages would report
    site: SavedSite


def run_cases(project: Project, codes: Sequence[str], *, accept: bool = False) -> Iterator[Verdict]:
    """Yield a verdict for each case of these regions, or of all, and for each region that none tests."""
    chosen, cases = project.choose(list(codes)), find_cases(project.folder)
    for code in chosen:
        yield from _test_region(project, code, cases.get(code, []), accept)
    for name in [] if codes else sorted(cases.keys() - set(chosen)):
        advice = suggest(name, chosen) if len(chosen) <= 20 else "Rename the folder, or remove it."
        problem = f"{project.folder / TESTS / name}: is not named after a file in {REGIONS}/. {advice}"
        yield Verdict(name, Status.BROKEN, details=[problem])


def run_case(region: Region, case: Case) -> CaseRun:
    """Return what a region's definition makes of a case's pages. Raises InputError."""
    site, found = SavedSite(case), Replayed()
    handler = IngestHandler({region.code: region}, case.limit)
    found.add_visit(0, "", walk([_first_request(region, case.time)], site, handler))
    is_sample = case.is_partial or case.limit is not None
    if is_sample:
        found.searches.clear()  # a few narrower searches need not find what the wide one showed
    extraction = dry_run.extract(region, found, is_sample=is_sample)
    return CaseRun(expected.result_of(region.root, extraction), extraction.gaps + extraction.warnings, site)


def open_case(project: Project, region: Region, folder: Path) -> Case:
    """Read a case, whose URLs may be relative to the region's start page. Raises InputError."""
    if folder.parent == project.folder / TESTS:
        raise InputError(f"{folder}: holds a case's files itself. Move them to {folder / 'a-name'}.")
    base = _first_request(region, 0).url.partition("?")[0]
    return read_case(folder, project.folder, region.conventions.zone, base)


def _first_request(region: Region, time: float) -> Request:
    try:
        return navigation.first_request(region, time)
    except ContentError as error:
        raise InputError(f"{region.code}: cannot start: {error}. Check its vars.") from None


def _test_region(project: Project, code: str, folders: list[Path], accept: bool) -> Iterator[Verdict]:
    if not folders:
        yield Verdict(code, Status.UNTESTED, details=["it has no test case"])
        return
    try:
        region = load(project, code)
    except InputError as error:
        yield Verdict(code, Status.BROKEN, details=str(error).splitlines())
        return
    verdicts = [_test_case(project, region, folder, accept) for folder in folders]
    yield from verdicts
    if all(
        verdict.status in (Status.PASSED, Status.ACCEPTED) and not verdict.records for verdict in verdicts
    ):
        yield Verdict(code, Status.UNTESTED, details=["none of its cases expects a record"])


def _test_case(project: Project, region: Region, folder: Path, accept: bool) -> Verdict:
    name, path = f"{region.code}/{folder.name}", folder / EXPECTED
    try:
        case = open_case(project, region, folder)
        actual, problems, site = run_case(region, case)
        # Records that are lost for want of a page must not be accepted as the right ones.
        if site.unsaved and not (case.is_partial and site.used):
            return Verdict(name, Status.FAILED, details=_unsaved(site), notes=[_unsaved_advice(folder)])
        is_new = accept and not path.exists()
        wanted = actual if is_new else expected.read_expected(path, region.root)
    except InputError as error:
        return Verdict(name, Status.BROKEN, details=str(error).splitlines())
    details = expected.differences(region.root, wanted, actual)
    if not (details or is_new):
        return Verdict(name, Status.PASSED, len(actual.records))
    if accept:
        expected.write_expected(path, actual._replace(comment=wanted.comment))
    unused = [page.file or page.url for page in case.pages if page not in site.used]
    notes = [*problems, *([f"the definition never asks for {', '.join(unused[:5])}"] if unused else [])]
    return Verdict(name, Status.ACCEPTED if accept else Status.FAILED, len(actual.records), details, notes)


def _unsaved(site: SavedSite) -> list[str]:
    lines = [site.explain_unsaved(request) for request in site.unsaved[:MAX_UNSAVED]]
    more = len(site.unsaved) - MAX_UNSAVED
    return [*lines, *([f"it asks for {more:,} more that are not saved"] if more > 0 else [])]


def _unsaved_advice(folder: Path) -> str:
    return f"save the case again or, to skip such pages, add 'partial: true' to {folder / CASE}"
