"""The interface that every job implements.

A `Job` is a kind of work, such as scraping. The command line, the server, exports and metrics know jobs
only through it, and find them in `registry.py`. An `Execution` is one process's work on one run, and
`driver.py` takes it through the run's life.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from gleanery.engine import run_status
from gleanery.engine.worker import WorkerConfig
from gleanery.export.options import Export
from gleanery.jobs.watch import Watch
from gleanery.model.errors import InputError
from gleanery.model.outcome import FrontierPolicy, Handler
from gleanery.model.progress import Progress
from gleanery.model.request import Json
from gleanery.model.secrets import Secrets
from gleanery.store import runs
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.warc.url_index import WarcIndex
from gleanery.workspace.folder import Workspace

if TYPE_CHECKING:
    from gleanery.jobs.submission import Submission

STOPPED_MATCHING = "a definition has stopped matching"  # begins the reason of a run that failed for that


class Report(Protocol):
    """How a run ended. Each job adds what is particular to it."""

    @property
    def output(self) -> Path: ...
    @property
    def run(self) -> int: ...
    @property
    def state(self) -> str: ...
    @property
    def ok(self) -> bool: ...


R = TypeVar("R", bound=Report)


class Execution(ABC, Generic[R]):
    """One process's work on one run: it configures the workers, collects their results, and ends the run."""

    processes = 1  # how many workers to start on this machine
    progress_interval = 0.0  # the least number of seconds between two calls of `progress`
    report_progress: Callable[[], None] | None = None  # set by the driver, for work that takes long

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        handler: Handler,
        secrets: Secrets,
        *,
        policy: FrontierPolicy | None = None,
        warc_index: WarcIndex | None = None,
    ) -> None:
        self.workspace, self.run = workspace, run
        folder = workspace.folder.absolute()
        self.worker_config = WorkerConfig(
            folder, run.id, handler, secrets, warc_index, policy or FrontierPolicy()
        )

    @abstractmethod
    def perform(self, fetch: Callable[[], None]) -> R:
        """Do the run's work, set its final state, and return its report.

        `fetch` returns when the frontier is empty, or when the run is paused, stopped or out of time. It
        may be called again after more requests are added. If the store goes away, this method is repeated.
        """

    def prepare(self) -> Iterator[None]:
        """Do what must come before the workers start. Yield several times a second, to report progress."""
        return iter(())

    def collect(self) -> bool:
        """Deal with some of what the workers have finished, and return whether more may be waiting."""
        return False

    def progress(self, db: Db) -> Progress:
        """Return how far the run has got. By default, it is counted in requests."""
        return run_status.progress_in_requests(db, self.run.id)

    def mark_resumed(self, db: Db) -> None:
        """Mark a paused or interrupted run as running again."""
        runs.set_state(db, self.run.id, runs.State.RUNNING)


class Job(Protocol):
    """A kind of work. A job inherits from this class to get the defaults of the optional methods."""

    name: str

    def restore(self, workspace: Workspace, run: Run) -> Execution[Any]:
        """Return an execution of a run, made from what the store holds. Raise InputError if it cannot be."""

    def export_type(self) -> type[Export]:
        """Return the class that holds the options of its exports, and writes them."""

    def submission_type(self) -> "type[Submission]":
        """Return the model of the JSON by which a server is asked to start a run of it."""

    def results(self, workspace: Workspace, run: Run, watch: Watch) -> Iterator[Any]:
        """Yield each of a run's results once, reading the store for new ones at each of `watch.polls()`.

        No transaction may be open at a `yield`, since the caller can take any time over a result.
        """
        raise InputError(f"a {self.name} has no results to iterate. Call it without Stream.")

    def capture_of(self, result: Any) -> str:
        """Return the id of the capture of the page behind one of its `results`, or "" if there is none."""
        return str(result["captures"][0]["id"]) if result["captures"] else ""

    def title(self, db: Db, run: Run) -> str:
        """Return the words by which the app lists a run that has no saved definition."""
        return run.name

    def warnings(self, db: Db, run: Run) -> list[str]:
        """Return the signs of a broken definition that are shown wherever the run is. This must be quick."""
        return []

    def may_retry(self, db: Db, run: Run) -> bool:
        """Return whether a run that has ended has failures that can be tried again."""
        return run.state is runs.State.INCOMPLETE

    def requeue_failures(self, db: Db, run: Run) -> bool:
        """Put an ended run's failed requests back, or return False if a retry needs a run of its own."""
        return False

    def details(self, db: Db, run: Run) -> Json:
        """Return what the API and the run's page show beside the figures that every run has."""
        return {}

    def regressions(self, workspace: Workspace, run: Run) -> Iterable[str]:
        """Return a sentence for each sign that the definition has stopped matching, for an alert."""
        return ()

    def problems(self, db: Db, run: Run) -> Iterable[str]:
        """Return the sentences with which an alert explains an incomplete run."""
        return ()

    def explain_queue(self, run: Run, state: str) -> str:
        """Return in words the JSON state that the job keeps for one of the run's queues."""
        return ""

    def explain_unfollowed_link(self) -> str:
        """Return the reason that `gleanery why` gives for a link that the job saw and did not request."""
        return "that link was not followed"

    def clean_up(self, workspace: Workspace, run: int) -> None:
        """Tidy up after a run that was stopped while no process was working on it."""
        return
