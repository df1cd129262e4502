"""The link to Temporal, which assigns tasks to a cluster's workers and reassigns those of a silent one.

A task is a few ids. Its workflow repeats it for as long as its activity asks for that, each time on
whichever worker is next in line. Temporal holds nothing else, so losing its database loses no work.

A workflow's heartbeat timeout follows from the lease. Each attempt keeps to the timeout that it was given,
and returns the one that its worker wants for the next. So a new lease reaches workflows that never end.
"""

import asyncio
import concurrent.futures
import contextlib
import logging
import math
import re
import signal
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from gleanery.inputs import cluster
from gleanery.model.errors import GleaneryError, InputError, UnavailableError
from gleanery.model.progress import log

NAME = "gleanery"  # of the task queue, the workflow and the activity
MAX_REPEATS = 10  # repetitions in one workflow's history, which is replayed before each of them
MAX_TASKS = 2000  # on one worker
CHECK_EVERY = 3.0  # seconds
RPC_TIMEOUT = timedelta(seconds=5)

_ADVICE = "Check its namespace, API key and certificates."
_REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.NOT_FOUND)
# The connection errors that waiting will not mend, by a pattern in their text. The first match counts.
_FAULTS = {
    "Unauthenticated|PermissionDenied": "refuses this worker. Check TEMPORAL_API_KEY.",
    "NotValidForName": "has a certificate for another name. Set TEMPORAL_TLS_SERVER_NAME.",
    "InvalidCertificate": "has a certificate that is not trusted. Set TEMPORAL_TLS_SERVER_CA_CERT_PATH.",
    "InvalidContentType": "does not speak TLS. Set TEMPORAL_TLS=false.",
    "(?i)certificate|PrivateKey|KeyMismatch|UnknownCA|both client cert": (
        "needs a valid client certificate and its key. Check each TEMPORAL_TLS_CLIENT_ variable."
    ),
}
_TLS_HINT = " If it is running, it may want TEMPORAL_TLS or a client certificate."


@dataclass(frozen=True)
class ClusterTask:
    """A piece of work that Temporal assigns to one worker. Its fields make up its workflow's id."""

    kind: str  # "dispatch", "fetch", "attend" or "schedule": see server/activities.py
    workspace: str = ""
    run: int = 0
    share: int = 0


@dataclass(frozen=True)
class ActivityContext:
    """What an activity is given for one attempt at a task on this worker."""

    task: ClusterTask
    attempt: int
    cancelled: threading.Event  # set when the task is taken away from this worker
    start: Callable[[Iterable[ClusterTask]], None]  # starts other tasks, unless they are running
    outdated_at: float = math.inf  # on the monotonic clock

    @property
    def is_outdated(self) -> bool:
        """Whether a task that never ends should return True now, to be repeated under this worker's lease."""
        return time.monotonic() > self.outdated_at


Activity = Callable[[ActivityContext], bool]  # returns whether the task is to be repeated


@workflow.defn(name=NAME)
class RepeatWorkflow:
    """The one workflow, which repeats a task until its activity returns no timeout for another turn."""

    @workflow.run
    async def run(self, task: ClusterTask, heartbeat_timeout: float) -> None:
        """Repeat a task. It goes to another worker after `heartbeat_timeout` seconds of silence."""
        for _ in range(MAX_REPEATS):
            result = await workflow.execute_activity(
                NAME,
                task,
                start_to_close_timeout=timedelta(days=3650),
                heartbeat_timeout=timedelta(seconds=heartbeat_timeout),
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
            )
            if not result:
                return
            if result is not True:  # which the first release's activity returned
                heartbeat_timeout = result
        workflow.continue_as_new(
            args=[task, heartbeat_timeout], task_timeout=_task_timeout(heartbeat_timeout)
        )


def _task_timeout(heartbeat_timeout: float) -> timedelta:
    return timedelta(seconds=min(heartbeat_timeout, 10))


class TemporalWorker:
    """This process as one of Temporal's workers, which calls `perform` in a thread for each task.

    Every worker starts `permanent_task` again whenever that is not running.
    """

    def __init__(self, address: str | None, perform: Activity, permanent_task: ClusterTask) -> None:
        try:
            self._settings: dict[str, Any] = dict(ClientConfig.load_client_connect_config())
        except (RuntimeError, ValueError, OSError):  # the message may repeat an API key
            raise InputError("Temporal's settings cannot be read. Check each TEMPORAL_ variable.") from None
        self._address = self._settings["target_host"] = (
            address or self._settings.get("target_host") or "127.0.0.1:7233"
        )
        if "@" in self._address or "/" in self._address:
            raise InputError("Temporal's address must be like temporal.example:7233.")
        self._activity = perform
        self._permanent_task = permanent_task
        self._heartbeat_timeout = cluster.lease() / 2
        self._is_unavailable = False
        self._has_joined = False
        self._threads = concurrent.futures.ThreadPoolExecutor(MAX_TASKS)

    async def serve(self) -> None:
        """Perform tasks until SIGINT or SIGTERM. Raise InputError for settings that Temporal refuses."""
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)  # this class logs what matters, once
        Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))
        self._loop = asyncio.get_running_loop()
        working = asyncio.create_task(self._work())
        for stop in (signal.SIGINT, signal.SIGTERM):
            self._loop.add_signal_handler(stop, working.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await working

    async def _work(self) -> None:
        while not await self._connect():
            await asyncio.sleep(CHECK_EVERY)
        log.info("it has joined the cluster at %s. Ctrl-C hands its work to the others.", self._address)
        self._has_joined = True
        while True:  # the SDK gives up on a namespace that is gone, as after Temporal lost its database
            await self._poll()
            self._set_availability(unavailable=True)

    async def _poll(self) -> None:
        worker = Worker(
            self._client,
            task_queue=NAME,
            workflows=[RepeatWorkflow],
            activities=[self._perform],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=MAX_TASKS,
            # Both would keep a task on the worker that had it, and a new worker would get none.
            max_cached_workflows=0,
            disable_eager_activity_execution=True,
        )
        running = asyncio.create_task(worker.run())
        try:
            while not (await asyncio.wait([running], timeout=CHECK_EVERY))[0]:
                with contextlib.suppress(UnavailableError):
                    await self._start([self._permanent_task])  # again, if Temporal has lost its database
            log.error("Temporal at %s refuses this worker. %s", self._address, _ADVICE)
            running.exception()  # retrieved but not logged, since its text may repeat an API key
            await asyncio.sleep(CHECK_EVERY)
        finally:
            await asyncio.wait([asyncio.create_task(worker.shutdown())], timeout=CHECK_EVERY)

    async def _connect(self) -> bool:
        try:
            self._client = await Client.connect(**self._settings)
            await self._start([self._permanent_task])
        except (RuntimeError, ValueError) as error:
            for pattern, fault in _FAULTS.items():
                if re.search(pattern, str(error)):
                    raise InputError(f"Temporal at {self._address} {fault}") from None
            if isinstance(error, ValueError):
                raise InputError("Temporal's address, or another TEMPORAL_ setting, is not valid.") from None
            self._set_availability(
                unavailable=True, hint=_TLS_HINT if "after connection" in str(error) else ""
            )
        except UnavailableError:
            pass
        return not self._is_unavailable

    async def _start(self, tasks: Iterable[ClusterTask]) -> None:
        try:
            for task in tasks:
                await self._client.start_workflow(
                    NAME,
                    args=[task, self._heartbeat_timeout],
                    id="-".join(map(str, (NAME, *astuple(task)))),
                    task_queue=NAME,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                    task_timeout=_task_timeout(self._heartbeat_timeout),
                    rpc_timeout=RPC_TIMEOUT,
                )
                self._set_availability(unavailable=False)
        except RPCError as error:
            if error.status in _REFUSALS and not (self._is_unavailable or self._has_joined):
                raise InputError(
                    f"Temporal at {self._address} answers {error.status.name}. {_ADVICE}"
                ) from None
            self._set_availability(unavailable=True)
            raise UnavailableError("Temporal", error.status.name) from None

    def _set_availability(self, *, unavailable: bool, hint: str = "") -> None:
        """Record whether Temporal can be reached, and log a change."""
        if unavailable and not self._is_unavailable:
            log.warning("Temporal at %s is away. Waiting for it; nothing is lost.%s", self._address, hint)
        elif self._is_unavailable and not unavailable:
            log.info("Temporal is back.")
        self._is_unavailable = unavailable

    @activity.defn(name=NAME)
    async def _perform(self, task: ClusterTask) -> float:
        """Do a task. Return the heartbeat timeout for its next turn, or 0 if it is to have none."""

        def start(tasks: Iterable[ClusterTask]) -> None:
            asyncio.run_coroutine_threadsafe(self._start(tasks), self._loop).result()

        info, wanted = activity.info(), self._heartbeat_timeout
        given = info.heartbeat_timeout.total_seconds() if info.heartbeat_timeout else wanted
        # It works for a while even so, or workers with different leases would only pass it round.
        outdated_at = math.inf if abs(given - wanted) < 0.01 else time.monotonic() + min(given, wanted)
        context = ActivityContext(task, info.attempt, threading.Event(), start, outdated_at)
        future = self._loop.run_in_executor(self._threads, self._activity, context)
        try:
            while not (await asyncio.wait([future], timeout=min(given, wanted) / 4))[0]:
                activity.heartbeat()
            return wanted if future.result() else 0
        except Exception as error:
            if not isinstance(error, GleaneryError):
                log.exception("a task failed")
            raise ApplicationError(type(error).__name__) from None  # its message may hold a URL
        finally:
            context.cancelled.set()
            future.cancel()
