"""The report of an ingest, which `gleanery.ingest` returns, and the nights in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.model.progress import Progress
from gleanery.store import captures, nights, runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True, slots=True)
class IngestProgress(Progress):
    """An ingest so far, counted in regions."""

    phases: tuple[str, ...]  # of the nights that take long, like "county: matching 5,000 of 20,000 rows"


@dataclass(frozen=True, slots=True)
class Night:
    """How one region fared in one run. The numbers count records."""

    region: str
    run: int
    date: str
    state: str  # running, complete, incomplete, doubtful, failed or tried
    reasons: tuple[str, ...]  # why it is not complete, or lacks records although it is
    warnings: tuple[str, ...]
    seen: int
    added: int
    changed: int
    gone: int
    rejected: int
    held: int
    # By the text of a reason or a warning, the URL and the place of each record that it is about.
    sources: dict[str, list[str]] = field(default_factory=dict, hash=False)


def night_of(db: Db, night: nights.Night) -> Night:
    """Return a stored night as users get it."""
    summary = night.summary
    reasons, warnings = (
        tuple(summary.get("reasons", ())),
        (*summary.get("notices", ()), *summary.get("warnings", ())),
    )
    numbers = {
        name: summary.get(name, 0) for name in ("seen", "added", "changed", "gone", "rejected", "held")
    }
    cited = summary.get("sources", {})
    pages = captures.by_id(db, {capture for places in cited.values() for capture, _ in places})
    sources = {
        text: [f"{pages[capture].url} {place and f'({place})'}".strip() for capture, place in places]
        for text, places in cited.items()
    }
    state = night.state.value
    return Night(night.region, night.run, night.day, state, reasons, warnings, **numbers, sources=sources)


@dataclass(frozen=True, slots=True)
class IngestReport:
    """The result of an ingest: the run's state, and a night for each of its regions."""

    output: Path
    run: int
    state: str  # done, incomplete, paused or stopped
    nights: tuple[Night, ...]
    _folder: Path = field(repr=False)  # absolute, since the working directory may change

    @property
    def ok(self) -> bool:
        """Whether every night is complete and has no rejected record."""
        return self.state == runs.State.DONE

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield the records of this run's regions, as `export` gives them."""
        with Workspace(self._folder) as workspace, workspace.store.read() as db:
            yield from RecordReader(workspace, db, [night.region for night in self.nights]).records()
