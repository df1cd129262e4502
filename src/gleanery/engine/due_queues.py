"""The queues that one worker may serve next, in a heap for each rank.

The heaps are filled from the store in bulk, and kept up to date from the worker's own commits. They only say
where to look. A queue's timing and requests are read again under its lease, so an entry that is out of date
costs a look and never a request that is too early. One that is missing is found by the next refill.
"""

import heapq
import math
from collections.abc import Container, Iterable

from gleanery.model.outcome import Rank
from gleanery.store.queues import Due


class DueQueues:
    """The queues in `buckets` that are due by `until`, or as many of the first of them as were `found`.

    `found` has at most `limit` of each rank.
    """

    def __init__(self, found: Iterable[Due], buckets: set[int], until: float, limit: int) -> None:
        self.buckets, self._until = buckets, until
        self._latest: dict[str, Due] = {}  # by queue. Any other entry of a queue in a heap is void
        self._heaps: list[list[Due]] = [[] for _ in Rank]
        self._cut_at = [math.inf for _ in Rank]  # the store has more of this rank from this time on
        self.update(found)
        for rank, heap in enumerate(self._heaps):
            if len(heap) >= limit:
                self._cut_at[rank] = max(heap).time

    def update(self, changed: Iterable[Due]) -> None:
        """Note when these queues are now due."""
        for due in changed:
            if due.bucket in self.buckets and due.time <= min(self._until, self._cut_at[due.rank]):
                self._latest[due.queue] = due
                heapq.heappush(self._heaps[due.rank], due)
            else:
                self._latest.pop(due.queue, None)

    def may_run_out(self, wanted: int) -> bool:
        """Return whether taking so many queues might pass over some that were left in the store."""
        return any(
            cut < math.inf and len(heap) < wanted for cut, heap in zip(self._cut_at, self._heaps, strict=True)
        )

    def take(self, until: float, wanted: int, active: Container[str]) -> list[Due]:
        """Remove and return the queues that are due by `until`: by rank, and the longest overdue first."""
        taken: list[Due] = []
        for cut, heap in zip(self._cut_at, self._heaps, strict=True):
            while heap and heap[0].time <= until and len(taken) < wanted:
                if self._latest.get((due := heapq.heappop(heap)).queue) is due:
                    del self._latest[due.queue]
                    if due.queue not in active:
                        taken.append(due)
            if cut <= until:  # the rest of this rank goes before any of the next
                break
        return taken
