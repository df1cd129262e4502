"""The report of an archive, which `gleanery.archive` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gleanery.jobs.archive.capture.handler import OVER_CAP
from gleanery.jobs.archive.checks import result as page_checks
from gleanery.jobs.archive.checks.result import PageCheck
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.archive.version import Version
from gleanery.store import runs
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True, slots=True)
class ArchiveReport:
    """How the making of an archive ended.

    A run that was paused or stopped, or a look-up that found nothing, has made no version.
    """

    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    id: str = ""
    url: str = ""  # the persistent URL
    number: int = 0  # the version's number in its series, from 1
    spec: Spec | None = None  # the enriched spec
    analysis: dict[str, Any] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # the reason, by each failed resource's URL
    problems: list[str] = field(default_factory=list)  # failures of services that were asked for
    warnings: list[str] = field(default_factory=list)
    distances: dict[str, float] = field(default_factory=dict)  # seconds from the anchor to each capture
    pages: int = 0  # how many pages were kept, with those that a depth or a prefix added
    pages_over_cap: int = 0  # how many linked pages were skipped because max_pages was reached
    name: str = ""  # the name of the archive that the version is in
    reason: str = ""  # why it is in that archive
    checks: list[PageCheck] = field(default_factory=list)  # of each page's copy, the worst first

    @property
    def ok(self) -> bool:
        """Whether a version was made, no resource or service failed, and no page lacks content."""
        return self.state == runs.State.DONE


def report_of(workspace: Workspace, run: int, version: Version) -> ArchiveReport:
    """Return the report of a version, without the id and the URL that it gets when it is saved."""
    results = list({result.url: result for result in version.results}.values())  # a URL may be listed twice
    failed = {result.url: result.failure for result in results if result.state == "failed"}
    problems = [f"{result.url}: {problem}" for result in results for problem in result.problems]
    warnings = (
        warning if warning.startswith("http") else f"{result.url}: {warning}"
        for result in results
        for warning in result.warnings
    )
    times = {result.url: version.time_of(result) for result in results}
    pages = {url.partition("#")[0] for result in results for url in (result.final_url, *result.pages) if url}
    with workspace.store.read() as db:
        over_cap = runs.counter_values(db, run, [OVER_CAP])[OVER_CAP]
        checks = page_checks.of_version(db, run, version)
    return ArchiveReport(
        workspace.folder,
        run,
        "incomplete" if failed or problems or any(check.is_faulty for check in checks) else "done",
        spec=version.spec,
        analysis=version.analysis,
        failed=failed,
        problems=problems,
        warnings=list(dict.fromkeys(warnings)),
        distances={url: time - version.time for url, time in times.items() if time is not None},
        pages=len(pages),
        pages_over_cap=over_cap,
        checks=checks,
    )
