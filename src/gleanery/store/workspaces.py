"""The workspaces that a PostgreSQL store holds, and the copying of a workspace into such a store."""

from typing import NamedTuple

import sqlalchemy as sa

from gleanery.store import tables
from gleanery.store.database import STREAM, Db, Store, insert, lock_shared_tables
from gleanery.store.tables.frontier import workspaces


class WorkspaceRow(NamedTuple):
    """A row of the table `workspaces`."""

    id: str
    folder: str
    segments: str
    placed: bool = False


c = workspaces.c


def add(db: Db, row: WorkspaceRow) -> None:
    """Register a workspace in the store."""
    db.execute(workspaces.insert().values(row._asdict()))


def get(db: Db, workspace: str) -> WorkspaceRow | None:
    """Return the workspace with this id, if the store has it."""
    return next(map(WorkspaceRow._make, db.execute(workspaces.select().where(c.id == workspace))), None)


def placed_ids(db: Db) -> list[str]:
    """Return the ids of the workspaces that may have work for the cluster."""
    return list(db.scalars(sa.select(c.id).where(c.placed).order_by(c.id)))


def set_placed(db: Db, workspace: str, folder: str | None, *, placed: bool = True) -> None:
    """Set whether a workspace may have work for the cluster and, if one is given, its folder."""
    update = workspaces.update().where(c.id == workspace).values(placed=placed)
    db.execute(update.values(folder=folder) if folder else update)


def copy(source: Db, store: Store, row: WorkspaceRow) -> int:
    """Copy a workspace's rows from `source` into `store`, register it, and return the number of rows.

    A queue that the store has already keeps the later of the two next allowed times.
    """
    new = insert(tables.frontier.queues)
    later = tables.frontier.queues.c.next_at < new.excluded.next_at
    merge = new.on_conflict_do_update(
        index_elements=["name"], set_={"next_at": new.excluded.next_at}, where=later
    )
    private = [table for table in tables.metadata.sorted_tables if table not in tables.frontier.SHARED]
    with store.write_concurrently() as db:  # so that other workspaces are not held up
        copied = sum(_copy(source, db, table, table.insert()) for table in private)
    with store.write() as db:
        lock_shared_tables(db)
        add(db, row)
        return copied + _copy(source, db, tables.frontier.queues, merge)


def drop(db: Db, workspace: str) -> None:
    """Delete a workspace and all its tables from the store."""
    db.execute(workspaces.delete().where(c.id == workspace))
    db.execute(sa.schema.DropSchema(f"gleanery_{workspace}", cascade=True, if_exists=True))


def _copy(source: Db, target: Db, table: sa.Table, statement: sa.Insert) -> int:
    copied = 0
    # Workers write the shared rows in the order of their keys too, so neither can deadlock.
    query = table.select().order_by(*table.primary_key) if table in tables.frontier.SHARED else table.select()
    for rows in source.execute(query, execution_options=STREAM).mappings().partitions():
        target.execute(statement, list(map(dict, rows)))
        copied += len(rows)
    if (id_column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, id_column.name)
        target.execute(sa.select(sa.func.setval(sequence, sa.func.max(id_column))))
    return copied
