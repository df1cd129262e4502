"""Pages that came together are read together, a stage at a time.

One stage's code and tables then stay in the processor's caches from page to page.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from gleanery.engine.bursts import BURST, LAPS, after_laps
from gleanery.model.outcome import LastStage, Stages
from gleanery.model.request import QueuedRequest

# Of one cohort, to bound its memory.
PAGES = 32
BYTES = 400_000

# Wraps the handling of one task, so that a hang or a crash in it is laid at that task's door.
Watch = Callable[[QueuedRequest], AbstractContextManager[None]]


class _Member(NamedTuple):
    task: QueuedRequest
    stages: Stages
    size: int
    result: asyncio.Future[LastStage]


class Cohorts:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._waiting, self._cohort = deque[_Member](), deque[_Member]()

    def join(self, task: QueuedRequest, stages: Stages, size: int) -> asyncio.Future[LastStage]:
        loop = asyncio.get_running_loop()
        if not (self._waiting or self._cohort):
            loop.call_soon(self._read)
        self._waiting.append(member := _Member(task, stages, size, loop.create_future()))
        return member.result

    def _read(self) -> None:
        cohort, until = self._cohort or self._gather(), time.monotonic() + BURST
        while cohort and time.monotonic() < until:
            task, stages, _, result = member = cohort.popleft()
            if result.cancelled():
                continue
            try:
                with self._watch(task):
                    next(stages)
            except StopIteration as end:
                result.set_result(end.value)
            except Exception as error:
                result.set_exception(error)
            else:
                cohort.append(member)
        if cohort or self._waiting:
            after_laps(LAPS, self._read)

    def _gather(self) -> deque[_Member]:
        size = 0
        while self._waiting and len(self._cohort) < PAGES and size < BYTES:
            self._cohort.append(member := self._waiting.popleft())
            size += member.size
        return self._cohort
