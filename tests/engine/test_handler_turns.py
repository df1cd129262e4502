"""Handlers take turns with the network, so that a row of them makes no site's next request late."""

import asyncio
import contextlib

import pytest

from gleanery.engine import reading
from gleanery.engine.scheduler import ActiveQueue
from gleanery.model.capture import Capture
from gleanery.model.outcome import FrontierPolicy, Outcome
from gleanery.model.request import QueuedRequest, Request


def steps_at_each_call(delay):
    """Hand in three captures at once, and return how often the loop had gone round at each one's call."""
    steps, calls = 0, {}

    def handler(request, capture, state):
        calls[request.url] = steps
        return Outcome()

    async def main():
        nonlocal steps
        job = reading.JobCode(handler, FrontierPolicy(), lambda queued: contextlib.nullcontext(), None)
        caller = reading.HandlerCaller(job, 60)
        requests = [Request(f"http://{name}.test/") for name in "abc"]
        handled = asyncio.gather(
            *(
                caller.call(
                    QueuedRequest(1, one), one, Capture(one.url), ActiveQueue(one.url, 0, [], {}, 0, delay, 0)
                )
                for one in requests
            )
        )
        while not handled.done():
            steps += 1
            await asyncio.sleep(0)
        await handled
        return [calls[one.url] for one in requests]

    return asyncio.run(main())


def test_a_whole_request_fits_between_two_calls_and_they_keep_their_order(monkeypatch):
    monkeypatch.setattr(reading, "MAX_WAIT", 3600)
    first, second, third = steps_at_each_call(delay=3600)
    assert min(first, second - first, third - second) >= reading.STEPS_OF_REQUEST


def test_a_site_with_no_delay_has_no_time_to_keep_and_does_not_wait():
    assert steps_at_each_call(delay=0) == [1, 1, 1]


@pytest.mark.parametrize(("delay", "max_wait"), [(3600, 0.01), (0.02, 3600)])
def test_a_capture_whose_turn_does_not_come_is_handled_all_the_same(monkeypatch, delay, max_wait):
    monkeypatch.setattr(reading, "STEPS_OF_REQUEST", 10**12)
    monkeypatch.setattr(reading, "MAX_WAIT", max_wait)
    assert len(steps_at_each_call(delay)) == 3
