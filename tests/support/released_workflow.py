"""A script that leaves a dispatcher's workflow in Temporal, as the first release did with a lease of 3 s.

It then prints a line, waits for a worker to give that workflow another heartbeat timeout, and prints that.
"""

import asyncio
import os
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

NAME, SILENCE = "gleanery", 1.5
TASK = {"kind": "dispatch", "workspace": "", "run": 0, "share": 0}


@workflow.defn(name=NAME)
class Repeat:
    @workflow.run
    async def run(self, task: dict, silence: float) -> None:
        for _ in range(10):
            if not await workflow.execute_activity(
                NAME,
                task,
                start_to_close_timeout=timedelta(days=3650),
                heartbeat_timeout=timedelta(seconds=silence),
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
            ):
                return
        workflow.continue_as_new(args=[task, silence])


async def main():
    has_history = asyncio.Event()

    @activity.defn(name=NAME)
    async def perform(task: dict) -> bool:
        if activity.info().activity_id == "3":
            has_history.set()
            await asyncio.Future()
        return True

    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"])
    options = {"workflow_runner": UnsandboxedWorkflowRunner(), "max_cached_workflows": 0}
    async with Worker(client, task_queue=NAME, workflows=[Repeat], activities=[perform], **options):
        started = await client.start_workflow(
            NAME, args=[TASK, SILENCE], id="gleanery-dispatch--0-0", task_queue=NAME
        )
        await has_history.wait()
    print("left", flush=True)
    same_run = client.get_workflow_handle(started.id, run_id=started.result_run_id)
    async for event in same_run.fetch_history_events(wait_new_event=True):
        timeout = event.activity_task_scheduled_event_attributes.heartbeat_timeout.ToTimedelta()
        if timeout.total_seconds() not in (0, SILENCE):
            print(timeout.total_seconds(), flush=True)
            return


if __name__ == "__main__":
    asyncio.run(main())
