"""The status that a worker process shares with its parent, in a file that outlasts the worker's death."""

import mmap
import os
import pickle
from collections.abc import Collection

from gleanery.model.errors import GleaneryError

# A worker's exit statuses, beside 0.
FAILED = 3  # it has written the error that stopped it
LOST_LEASE = 4  # or its store was unavailable

# In bytes: 8 for a request's id, 8 for the time limit, then one for each share. The pickled error follows.
_SHARES, _HEAD = 16, 256


class WorkerStatus:
    """A shared temporary file: the request being handled, the worker's shares, and its fatal error."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        if not os.fstat(descriptor).st_size:
            os.pwrite(descriptor, bytes(4096), 0)  # reserved, so that even a full disk can be reported
        self._head = mmap.mmap(descriptor, _HEAD)
        self._request_id = memoryview(self._head)[:8].cast("q")
        self._time_limit = memoryview(self._head)[8:_SHARES].cast("d")

    def write_request_id(self, request_id: int) -> None:
        """Record the request whose handler is running, or 0 for none."""
        self._request_id[0] = request_id

    def read_request_id(self) -> int:
        """Return the request whose handler is running, or was when the worker died, or else 0."""
        return self._request_id[0]

    def write_time_limit(self, seconds: float) -> None:
        """Record the time that a handler may take."""
        self._time_limit[0] = seconds

    def read_time_limit(self) -> float:
        """Return the time that a handler may take."""
        return self._time_limit[0]

    def write_shares(self, shares: Collection[int]) -> None:
        """Tell the worker which shares it may serve."""
        self._head[_SHARES:] = bytes(share in shares for share in range(_HEAD - _SHARES))

    def read_shares(self) -> list[int]:
        """Return the shares that the parent has assigned to the worker."""
        return [share for share, is_assigned in enumerate(self._head[_SHARES:]) if is_assigned]

    def write_error(self, error: GleaneryError) -> None:
        """Record the error that stops the worker, for its parent to raise."""
        os.pwrite(self._descriptor, pickle.dumps(error), _HEAD)

    def read_error(self) -> GleaneryError:
        """Return the error of a worker that exited with the status FAILED."""
        error: GleaneryError = pickle.loads(os.pread(self._descriptor, 1 << 20, _HEAD))
        return error
