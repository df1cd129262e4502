"""The commands for PostgreSQL and for clusters."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gleanery.cli.options import Folder


def worker(
    temporal: Annotated[str | None, Option(metavar="HOST:PORT", help="In place of TEMPORAL_ADDRESS.")] = None,
    processes: Annotated[int, Option(metavar="N", min=1, max=64, help="For each run.")] = 1,
) -> None:
    """Join a cluster, and work on what is submitted to its store."""
    from gleanery.model.extras import require

    require("temporalio", "cluster", "A worker")
    import asyncio
    import contextlib
    import tempfile

    from gleanery.runners.temporal import TemporalWorker
    from gleanery.server.activities import DISPATCH, Activities

    with (
        tempfile.TemporaryDirectory(prefix="gleanery-") as scratch,
        contextlib.closing(Activities(Path(scratch), processes)) as activities,
    ):
        asyncio.run(TemporalWorker(temporal, activities, DISPATCH).serve())
    os._exit(0)  # the work is handed over, and a thread that waits for a service must not delay the exit


def move(folder: Folder) -> None:
    """Move a workspace to PostgreSQL and, with --segments, to S3."""
    from gleanery.cli.terminal import err, say
    from gleanery.inputs import cluster
    from gleanery.model.units import count
    from gleanery.workspace.move import MOVED_STORE_FILE, move_to_postgres

    say(err, f"Moved {count(move_to_postgres(folder), 'row')}. Check it with gleanery verify.")
    old_files = f"{folder / MOVED_STORE_FILE}" + (f" and {folder / 'warc'}" if cluster.segments() else "")
    say(err, f"Then remove {old_files}: nothing reads there, and erasure does not reach it.")


def cluster(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="For its databases and logs.")] = Path(
        "gleanery-cluster"
    ),
    workers: Annotated[int, Option(metavar="N", min=0, max=64, help="How many to start.")] = 3,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="PostgreSQL's.")] = 54320,
) -> None:
    """Start PostgreSQL, Temporal and workers here, to try a cluster."""
    import contextlib
    import shlex
    import signal
    import threading

    from gleanery.cli.terminal import err, say
    from gleanery.demo import services
    from gleanery.model.extras import require
    from gleanery.runners.process import Command, Process

    require("temporalio", "cluster", "A cluster")
    temporal = services.temporal(folder.resolve() / "temporal", services.free_port())
    database, url = services.postgres(folder.resolve() / "postgres", port or services.free_port())
    settings = {"GLEANERY_STORE": url, "TEMPORAL_ADDRESS": f"127.0.0.1:{temporal.port}"}
    signal.signal(signal.SIGHUP, signal.default_int_handler)  # a closed terminal must stop the services
    with database, temporal, contextlib.ExitStack() as started:
        file = folder / "settings.sh"
        file.touch(0o600)
        file.write_text("".join(f"export {name}={value}\n" for name, value in settings.items()))
        for _ in range(workers):
            worker = Process(Command("gleanery.cli", ["worker"], environment=settings, detached=True))
            started.callback(worker.terminate, 60)
        say(err, "The cluster runs until you press Ctrl-C. In another terminal:")
        print(f"  . {shlex.quote(str(file.absolute()))}\n  gleanery crawl crawl.yaml --cluster", flush=True)
        threading.Event().wait()
