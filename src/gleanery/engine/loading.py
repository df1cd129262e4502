"""Loading the next requests of many queues together, each from its lanes in the order of the job's policy."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gleanery.model.outcome import FrontierPolicy
from gleanery.model.request import Json, QueuedRequest
from gleanery.store import requests
from gleanery.store.database import Db
from gleanery.store.requests import LaneLimit


@dataclass(slots=True)
class Load:
    """At most `size` of a queue's requests that are ready at `when`. `fill` puts them into `requests`."""

    queue: str
    state: Json  # what the job remembers about the queue
    when: float
    size: int
    requests: list[QueuedRequest] = field(default_factory=list)


def fill(db: Db, run: int, policy: FrontierPolicy, loads: Sequence[Load]) -> None:
    """Load the requests in rounds. Each round reads the next lanes of all the queues that still have room."""
    lanes = requests.waiting_lanes(db, run, [load.queue for load in loads])
    unfilled = [(load, _rounds(load, lanes[load.queue], policy)) for load in loads]
    while wanted := [(load, rounds, limits) for load, rounds in unfilled if (limits := next(rounds, None))]:
        all_limits = [limit for _, _, limits in wanted for limit in limits]
        found = iter(requests.next_ready_in_each(db, run, all_limits))
        for load, _, limits in wanted:
            load.requests += itertools.chain.from_iterable(itertools.islice(found, len(limits)))
            del load.requests[load.size :]
        unfilled = [(load, rounds) for load, rounds, _ in wanted if len(load.requests) < load.size]


def _rounds(load: Load, lanes: list[str], policy: FrontierPolicy) -> Iterator[list[LaneLimit]]:
    """Yield the lanes to read in each round. What a round finds is in the load before the next is chosen."""
    if "" in lanes:
        lanes.remove("")
        yield [LaneLimit(load.queue, "", load.when, load.size)]
        if not load.requests:  # what is in no lane goes first, even while it waits to be retried
            return
    # The job may name only its best lanes. If all in those must wait, it is asked about the rest.
    while lanes:
        chosen, surplus = iter(policy.choose_lanes(lanes.copy(), load.state)), 1
        while limits := _next_lanes(load, chosen, surplus):
            for limit in limits:
                lanes.remove(limit.lane)
            yield limits
            surplus *= 2  # a lane may hold less than was asked of it, and rounds are to be few
        if load.requests:
            return


def _next_lanes(load: Load, chosen: Iterator[tuple[str, int]], surplus: int) -> list[LaneLimit]:
    """Return the next of the chosen lanes, until they could fill the load's room `surplus` times over."""
    room, limits, asked = load.size - len(load.requests), [], 0
    for lane, most in chosen:
        limits.append(LaneLimit(load.queue, lane, load.when, min(most, room)))
        if (asked := asked + min(most, room)) >= room * surplus:
            break
    return limits
