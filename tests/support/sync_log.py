"""Log every sync of a file and every commit to SQLite, in the order in which a process makes them."""

import json
import os
from pathlib import Path

import sqlalchemy as sa


def install(log):
    """Append a line of JSON to the log after each sync and before each commit."""

    def note(**event):
        with Path(log).open("a") as file:
            file.write(json.dumps(event) + "\n")

    def watched(sync):
        def watch(descriptor):
            before = os.fstat(descriptor)
            sync(descriptor)
            note(synced=before.st_ino, size=before.st_size)

        return watch

    @sa.event.listens_for(sa.Engine, "commit")
    def commit(db):
        raw = db.connection.driver_connection
        if raw.execute("SELECT 1 FROM sqlite_master WHERE name = 'segments'").fetchone():
            note(committed=dict(raw.execute("SELECT name, length FROM segments WHERE length > 0")))

    for name in ("fsync", "fdatasync"):
        if hasattr(os, name):
            setattr(os, name, watched(getattr(os, name)))
