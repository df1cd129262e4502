"""Temporal, which decides what worker does which task, and gives a silent worker's tasks to others.

A task is a few ids. Its workflow repeats it for as long as it asks for that, each time on whichever
worker is next in line. Nothing else enters Temporal, so its database may be lost.
"""

import asyncio
import concurrent.futures
import contextlib
import logging
import re
import signal
import threading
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
ROUNDS = 10  # in one workflow's history, which is replayed for each
MOST_TASKS = 2000  # on one worker
CHECK_EVERY = 3.0
CALL_WITHIN = timedelta(seconds=5)

_ADVICE = "Check its namespace, API key and certificates."
_REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.NOT_FOUND)
# What no waiting will mend, by the words in a failure to connect. The first that matches counts.
_FAULTS = {
    "Unauthenticated|PermissionDenied": "refuses this worker. Check TEMPORAL_API_KEY.",
    "NotValidForName": "has a certificate for another name. Set TEMPORAL_TLS_SERVER_NAME.",
    "InvalidCertificate": "has a certificate that is not trusted. Set TEMPORAL_TLS_SERVER_CA_CERT_PATH.",
    "InvalidContentType": "does not speak TLS. Set TEMPORAL_TLS=false.",
    "(?i)certificate|PrivateKey|KeyMismatch|UnknownCA|both client cert": (
        "needs a valid client certificate and its key. Check each TEMPORAL_TLS_CLIENT_ variable."
    ),
}
_HANGS_UP = " If it is running, it may want TEMPORAL_TLS or a client certificate."


@dataclass(frozen=True)
class ClusterTask:
    kind: str
    workspace: str = ""
    run: int = 0
    share: int = 0


@dataclass(frozen=True)
class ActivityContext:
    """One worker's turn at a task."""

    task: ClusterTask
    attempt: int
    over: threading.Event  # set when the task is taken away
    start: Callable[[Iterable[ClusterTask]], None]  # those that are not running already


Activity = Callable[[ActivityContext], bool]  # says whether the task is to be repeated


@workflow.defn(name=NAME)
class RepeatWorkflow:
    @workflow.run
    async def run(self, task: ClusterTask, silence: float) -> None:
        for _ in range(ROUNDS):
            if not await workflow.execute_activity(
                NAME,
                task,
                start_to_close_timeout=timedelta(days=3650),
                heartbeat_timeout=timedelta(seconds=silence),
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
            ):
                return
        workflow.continue_as_new(args=[task, silence])


class TemporalWorker:
    """This process as one of Temporal's workers. Every member sees to it that the `first` task runs."""

    def __init__(self, address: str | None, duty: Activity, first: ClusterTask) -> None:
        try:
            self._settings: dict[str, Any] = dict(ClientConfig.load_client_connect_config())
        except (RuntimeError, ValueError, OSError):  # whose message may repeat a key
            raise InputError("Temporal's settings cannot be read. Check each TEMPORAL_ variable.") from None
        self._address = self._settings["target_host"] = (
            address or self._settings.get("target_host") or "127.0.0.1:7233"
        )
        if "@" in self._address or "/" in self._address:
            raise InputError("Temporal's address must be like temporal.example:7233.")
        self._duty, self._first, self._silence, self._is_away = duty, first, cluster.lease() / 2, False
        self._has_joined = False
        self._threads = concurrent.futures.ThreadPoolExecutor(MOST_TASKS)

    async def serve(self) -> None:
        """Until SIGINT or SIGTERM."""
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)  # we say what matters, once
        Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))
        self._loop, working = asyncio.get_running_loop(), asyncio.create_task(self._work())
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
            self._note(away=True)

    async def _poll(self) -> None:
        worker = Worker(
            self._client,
            task_queue=NAME,
            workflows=[RepeatWorkflow],
            activities=[self._perform],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=MOST_TASKS,
            # Both would keep a task on the worker that had it, and a newcomer would get none.
            max_cached_workflows=0,
            disable_eager_activity_execution=True,
        )
        running = asyncio.create_task(worker.run())
        try:
            while not (await asyncio.wait([running], timeout=CHECK_EVERY))[0]:
                with contextlib.suppress(UnavailableError):
                    await self._start([self._first])  # again, if Temporal has lost its database
            log.error("Temporal at %s refuses this worker. %s", self._address, _ADVICE)
            running.exception()  # whose text may repeat a key
            await asyncio.sleep(CHECK_EVERY)
        finally:
            await asyncio.wait([asyncio.create_task(worker.shutdown())], timeout=CHECK_EVERY)

    async def _connect(self) -> bool:
        try:
            self._client = await Client.connect(**self._settings)
            await self._start([self._first])
        except (RuntimeError, ValueError) as error:
            for words, fault in _FAULTS.items():
                if re.search(words, str(error)):
                    raise InputError(f"Temporal at {self._address} {fault}") from None
            if isinstance(error, ValueError):
                raise InputError("Temporal's address, or another TEMPORAL_ setting, is not valid.") from None
            self._note(away=True, hint=_HANGS_UP * ("after connection" in str(error)))
        except UnavailableError:
            pass
        return not self._is_away

    async def _start(self, tasks: Iterable[ClusterTask]) -> None:
        try:
            for task in tasks:
                await self._client.start_workflow(
                    NAME,
                    args=[task, self._silence],
                    id="-".join(map(str, (NAME, *astuple(task)))),
                    task_queue=NAME,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                    task_timeout=timedelta(seconds=min(self._silence, 10)),
                    rpc_timeout=CALL_WITHIN,
                )
                self._note(away=False)
        except RPCError as error:
            if error.status in _REFUSALS and not (self._is_away or self._has_joined):
                raise InputError(
                    f"Temporal at {self._address} answers {error.status.name}. {_ADVICE}"
                ) from None
            self._note(away=True)
            raise UnavailableError("Temporal", error.status.name) from None

    def _note(self, *, away: bool, hint: str = "") -> None:
        if away and not self._is_away:
            log.warning("Temporal at %s is away. Waiting for it; nothing is lost.%s", self._address, hint)
        elif self._is_away and not away:
            log.info("Temporal is back.")
        self._is_away = away

    @activity.defn(name=NAME)
    async def _perform(self, task: ClusterTask) -> bool:
        def start(tasks: Iterable[ClusterTask]) -> None:
            asyncio.run_coroutine_threadsafe(self._start(tasks), self._loop).result()

        shift = ActivityContext(task, activity.info().attempt, threading.Event(), start)
        doing = self._loop.run_in_executor(self._threads, self._duty, shift)
        try:
            while not (await asyncio.wait([doing], timeout=self._silence / 4))[0]:
                activity.heartbeat()
            return doing.result()
        except Exception as error:
            if not isinstance(error, GleaneryError):
                log.exception("a task failed")
            raise ApplicationError(type(error).__name__) from None  # its message may hold a URL
        finally:
            shift.over.set()
            doing.cancel()
