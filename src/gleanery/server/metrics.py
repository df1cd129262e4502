"""A workspace's metrics for Prometheus. They come from the store, so every server reports the same."""

import itertools
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gleanery.jobs import registry
from gleanery.model.progress import BYTES, REQUESTS, WAITING
from gleanery.server import region_health
from gleanery.server.supervisor import Supervisor
from gleanery.store import runs


class _WorkspaceCollector(Collector):
    """A collector that has every job's series from the start, as a new one would show no increase."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def collect(self) -> Iterator[Metric]:
        with self._supervisor.workspace.store.read() as db:
            run_counts = GaugeMetricFamily("gleanery_runs", "Runs.", labels=["job", "state"])
            numbers = {(job, state): number for job, state, number in runs.counts(db)}
            for job, state in itertools.product(registry.names(), runs.State):
                run_counts.add_metric([job, state], numbers.get((job, state), 0))
            yield run_counts
            for name, meaning in ((REQUESTS, "Requests made."), (BYTES, "Bytes of bodies captured.")):
                total = CounterMetricFamily(f"gleanery_{name}", meaning, labels=["job"])
                sums = runs.counter_by_job(db, name)
                for job in registry.names():
                    total.add_metric([job], sums.get(job, 0))
                yield total
            waiting = sum(runs.counter_values(db, run.id, [WAITING])[WAITING] for run in runs.unfinished(db))
            yield GaugeMetricFamily(
                "gleanery_waiting_requests", "Requests that wait in unfinished runs.", waiting
            )
            regions = region_health.last_nights(db, self._supervisor.scheduler.timetable, time.time())
        states = GaugeMetricFamily(
            "gleanery_region_state", "1 for the state of its last night.", labels=["region", "state"]
        )
        seen = GaugeMetricFamily(
            "gleanery_region_records", "Records that its last night saw.", labels=["region"]
        )
        for row in regions:
            states.add_metric([row["region"], row["state"]], 1)
            # An unfinished night would look like a drop to 0.
            if row["date"] and row["state"] not in ("running", "paused"):
                seen.add_metric([row["region"]], row["seen"])
        yield from (states, seen)
        yield GaugeMetricFamily(
            "gleanery_held_matches", "Matches held for review.", sum(row["held"] for row in regions)
        )


def exposition(supervisor: Supervisor) -> bytes:
    """Return the current metrics in Prometheus's text format."""
    collectors = CollectorRegistry()
    collectors.register(_WorkspaceCollector(supervisor))
    return generate_latest(collectors)
