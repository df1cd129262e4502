"""The report of an archive, which `gleanery.archive` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.archive.version import Version
from gleanery.store import runs
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True, slots=True)
class ArchiveReport:
    """A run that was paused or stopped, or a look-up that found nothing, has made no version."""

    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    id: str = ""
    url: str = ""  # the persistent one
    number: int = 0  # among the versions of the same thing
    spec: Spec | None = None  # enriched
    analysis: dict[str, Any] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # each resource's reason
    problems: list[str] = field(default_factory=list)  # with services that were asked for
    warnings: list[str] = field(default_factory=list)
    distances: dict[str, float] = field(default_factory=dict)  # in seconds, of each capture from the anchor

    @property
    def ok(self) -> bool:
        return self.state == runs.State.DONE


def report_of(workspace: Workspace, run: int, version: Version) -> ArchiveReport:
    """Return the report of a version, without the id and the URL that it gets when it is saved."""
    held = list({one.url: one for one in version.held}.values())
    failed = {one.url: one.failure for one in held if one.state == "failed"}
    problems = [f"{one.url}: {problem}" for one in held for problem in one.problems]
    return ArchiveReport(
        workspace.folder,
        run,
        "incomplete" if failed or problems else "done",
        spec=version.spec,
        analysis=version.analysis,
        failed=failed,
        problems=problems,
        warnings=list(
            dict.fromkeys(
                w if w.startswith("http") else f"{one.url}: {w}" for one in held for w in one.warnings
            )
        ),
        distances={
            one.url: time - version.time for one in held if (time := version.time_of(one)) is not None
        },
    )
