"""What a worker leaves for its parent to read after its death, and what its parent deals to it."""

import mmap
import os
import pickle
from collections.abc import Collection

from gleanery.model.errors import GleaneryError

# A worker's exit statuses, beside 0.
FAILED = 3
LOST_LEASE = 4

_HEAD = 256


class WorkerStatus:
    """A shared nameless file: the task being handled, the worker's shares, and the error that stopped it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        if not os.fstat(descriptor).st_size:
            os.pwrite(descriptor, bytes(4096), 0)  # now, so that even a full disk can be reported
        self._head = mmap.mmap(descriptor, _HEAD)
        self._task = memoryview(self._head)[:8].cast("q")

    def write_task(self, task: int) -> None:
        self._task[0] = task

    def read_task(self) -> int:
        return self._task[0]

    def write_shares(self, shares: Collection[int]) -> None:
        self._head[8:] = bytes(share in shares for share in range(_HEAD - 8))

    def read_shares(self) -> list[int]:
        return [share for share, is_ours in enumerate(self._head[8:]) if is_ours]

    def write_error(self, error: GleaneryError) -> None:
        os.pwrite(self._descriptor, pickle.dumps(error), _HEAD)

    def read_error(self) -> GleaneryError:
        error: GleaneryError = pickle.loads(os.pread(self._descriptor, 1 << 20, _HEAD))
        return error
