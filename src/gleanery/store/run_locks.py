"""The advisory locks in PostgreSQL that show which runs a process is working on, on any machine."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import psycopg

from gleanery.store.database import Db

HEARTBEAT_INTERVAL = 1.0  # seconds

_HELD = """SELECT objid::int8 FROM pg_locks
    WHERE locktype = 'advisory' AND classid = %s AND objid > 0 AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
# The server's own timeout misses a writer that freezes at a pipeline of statements. Halfway through one, the
# session counts as active. After one, the driver may send a Flush, which stops the timer. An idle session
# gets two leases, which is the longest timeout that any writer sets.
END_FROZEN = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'gleanery' AND datname = current_database() AND usename = current_user
    AND state IN ('active', 'idle in transaction') AND wait_event IN ('ClientRead', 'ClientWrite')
    AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted)
    AND state_change
        < clock_timestamp() - make_interval(secs => %s) * CASE state WHEN 'active' THEN 1 ELSE 2 END"""


def locked_runs(db: Db, key: int) -> set[int]:
    """Return the runs whose lock is held, in the workspace that has this lock key."""
    return set(db.exec_driver_sql(_HELD, (key,)).scalars())


class RunLock:
    """A shared lock on a run, which a background thread keeps alive.

    The server drops the lock if this process dies, or freezes for `lease` seconds. If the connection is lost,
    the thread takes the lock again. It also ends the sessions of other writers that have frozen.
    """

    def __init__(
        self, connect: Callable[[], psycopg.Connection[Any]], key: int, run: int, lease: float
    ) -> None:
        self._connect = connect
        self._lock = (key, run)
        self._lease = lease
        self._closing = threading.Event()
        self._connection: psycopg.Connection[Any] | None = None
        self._heartbeat()
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def close(self) -> None:
        """Release the lock and stop the thread."""
        self._closing.set()
        with contextlib.suppress(psycopg.Error):
            if self._connection:
                self._connection.execute("SELECT pg_advisory_unlock_all()")

    def _keep_alive(self) -> None:
        while not self._closing.wait(HEARTBEAT_INTERVAL):
            self._heartbeat()
        if self._connection:
            self._connection.close()

    def _heartbeat(self) -> None:
        with contextlib.suppress(psycopg.Error):
            if self._connection is None or self._connection.closed:
                self._connection = self._connect()
                self._connection.execute(
                    f"SET idle_session_timeout = {round(self._lease * 1000)}; "
                    f"SELECT pg_advisory_lock_shared{self._lock}"
                )
            self._connection.execute(END_FROZEN, [self._lease])
