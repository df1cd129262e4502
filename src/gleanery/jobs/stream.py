"""`gleanery.Stream`, which runs any job and yields its results as they are committed.

The job's call runs in a thread, and never waits for the loop. The loop reads the results back from the
store, a few at a time, so those that it has not reached take no memory.
"""

import asyncio
import atexit
import contextlib
import contextvars
import functools
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, ParamSpec, Self

from gleanery.export.text_formats import shell_quote
from gleanery.jobs import registry, watch
from gleanery.jobs.base import Job, R
from gleanery.jobs.watch import Stopped, Watch
from gleanery.model.errors import InputError, NotFoundError
from gleanery.model.progress import log
from gleanery.store import captures, runs
from gleanery.workspace.folder import Workspace

P = ParamSpec("P")

_END = object()
_calls: set[Watch] = set()  # those of this process that have not ended


class Stream(Generic[R]):
    """A job's results as they are committed, for one `for` or `async for` loop.

    `job` is `scrape`, `crawl`, `ingest` or `archive`, and the other arguments are its own. The job starts
    with the loop, which raises its errors. Leaving the loop stops it, and the same call again resumes and
    yields every result from the first. `with` and `async with` wait until it has stopped.
    """

    def __init__(self, job: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> None:
        if not callable(job):
            raise InputError(
                "Stream takes a job and then its arguments, like Stream(gleanery.crawl, config)."
            )
        self._call = functools.partial(job, *args, **kwargs)
        self._watch = Watch()
        self._is_started = False
        self._report: R | None = None
        self._error: BaseException | None = None
        self._source: tuple[Path, Job] | None = None  # the workspace's folder, and the run's job
        self._workspace: Workspace | None = None  # open while the loop runs

    @property
    def report(self) -> R | None:
        """What the job returned, or None if it is still running, has failed or was stopped by the loop."""
        return self._report

    def body(self, result: Any) -> bytes:
        """Return the archived body of the page behind a result, or of the capture with this id.

        Raises InputError if there is none, as for a URL that failed.
        """
        if self._source is None:
            raise InputError("this stream has yielded nothing yet. Call body() in its loop, or after it.")
        folder, job = self._source
        capture = result if isinstance(result, str) else job.capture_of(result)
        with contextlib.ExitStack() as stack:
            workspace = self._workspace or stack.enter_context(Workspace(folder))
            with workspace.store.read() as db:
                stored = captures.by_id(db, [capture]).get(capture)
            if stored is None or stored.erased:
                what = f"capture {capture!r}" if capture else "page for this result. See its errors"
                raise NotFoundError(f"{folder}: holds no {what}.")
            return b"".join(workspace.load(stored).decoded(limit=2**63))

    def __iter__(self) -> Iterator[Any]:
        return self._start()

    def __aiter__(self) -> AsyncIterator[Any]:
        return _InThread(self._start(), self._watch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        _stop(self._watch)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self._watch.stopping.set()
        await asyncio.to_thread(_stop, self._watch)

    def _start(self) -> Generator[Any, None, None]:
        if self._is_started or self._watch.stopping.is_set():
            raise InputError("a Stream serves one loop. Make it again to resume its run.")
        self._is_started = True
        return self._results(contextvars.copy_context())

    def _results(self, context: contextvars.Context) -> Generator[Any, None, None]:
        """Start the call, yield its results, and stop it if the loop leaves first."""
        watched = self._watch
        _calls.add(watched)
        threading.Thread(target=context.run, args=[self._work], name="gleanery job", daemon=True).start()
        try:
            watched.begun.wait()
            if watched.execution:
                yield from self._read(watched.execution.worker_config.folder, watched.execution.run.id)
            elif self._report:
                yield from self._read(self._report.output.absolute(), self._report.run)
            watched.ended.wait()
        except GeneratorExit:
            _stop(watched)
            if self._error:  # Python would not raise it from here.
                log.error("the job had failed before its loop was left: %s", self._error)
            raise
        finally:
            _stop(watched)
        if self._error:
            raise self._error

    def _read(self, folder: Path, number: int) -> Iterator[Any]:
        with Workspace(folder) as workspace:
            with workspace.store.read() as db:
                run = runs.get(db, number)
            job = registry.job(run.job)
            self._source, self._workspace = (folder, job), workspace
            try:
                for result in job.results(workspace, run, self._watch):
                    if self._watch.stopping.is_set():
                        return
                    yield result
            finally:
                self._workspace = None
            if (report := self._report) and not report.ok:
                with workspace.store.read() as db:
                    reason = runs.get(db, number).reason
                log.warning(
                    "run %s is %s. See the stream's report, or: gleanery why %s",
                    number,
                    ": ".join(filter(None, (report.state, reason))),
                    shell_quote(report.output),
                )

    def _work(self) -> None:
        """Make the job's call, and keep its report or its error."""
        watched = self._watch
        watch.current.set(watched)
        try:
            for other in _calls.copy() - {watched}:
                if other.stopping.is_set() and not watched.stopping.is_set():
                    other.ended.wait()  # It may still hold the run that this call is to resume.
            if not watched.stopping.is_set():
                self._report = watched.report = self._call()
        except Stopped:
            pass
        except BaseException as error:
            self._error = error
        finally:
            watched.ended.set()
            watched.begun.set()
            _calls.discard(watched)


class _InThread:
    """An asynchronous iterator over a generator, which runs in a thread so that it blocks no event loop.

    An asynchronous generator would not do, as it learns of a `break` only when the loop is next idle.
    """

    def __init__(self, results: Generator[Any, None, None], watched: Watch) -> None:
        self._results = results
        self._thread = thread = ThreadPoolExecutor(1, "gleanery results")

        def leave() -> None:
            watched.stopping.set()
            with contextlib.suppress(RuntimeError):  # The interpreter is ending, and `_stop_all` follows.
                thread.submit(results.close)
            thread.shutdown(wait=False)

        self._leave = weakref.finalize(self, leave)
        self._watch = watched

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        if not self._leave.alive:
            raise InputError("this stream was cancelled. Make it again to resume its run.")
        try:
            result = await asyncio.wrap_future(self._thread.submit(next, self._results, _END))
        except asyncio.CancelledError:
            self._leave()
            await asyncio.to_thread(_stop, self._watch)
            raise
        if result is _END:
            raise StopAsyncIteration
        return result


def _stop(watched: Watch) -> None:
    """Ask a call to stop, and wait until its workers have committed and left."""
    watched.stopping.set()
    if watched in _calls:
        watched.ended.wait()


@atexit.register
def _stop_all() -> None:
    for watched in _calls.copy():
        _stop(watched)
