"""The writer of exports in SQLite's format. It has nothing to do with a workspace's own store."""

import contextlib
import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gleanery.model.errors import WorkspaceError

_TYPES = {"int64": "INTEGER", "bool": "INTEGER", "float64": "REAL"}  # all others are TEXT


@dataclass(frozen=True, slots=True)
class Table:
    """A table of an export. Each column's type is Arrow's name for it, or "datetime"."""

    columns: Mapping[str, str]
    lists: Collection[str] = ()  # the columns that hold a list of values of their type
    primary_key: tuple[str, ...] = ()
    # The columns that hold a primary key, and the table whose key it is. They are indexed too.
    foreign_keys: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    indexes: Sequence[tuple[str, ...]] = ()


def write(path: Path, tables: Mapping[str, Table], rows: Iterable[tuple[str, Sequence[Any]]]) -> None:
    """Write a new database. Each row comes with its table's name, and a list is stored as JSON."""
    try:
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA journal_mode = OFF")  # the file gets its name only once it is whole
            db.execute("PRAGMA foreign_keys = OFF")  # a row may come before the one that it names
            inserts = {}
            for name, table in tables.items():
                db.execute(f"CREATE TABLE {_quoted(name)} ({', '.join(_definitions(table, tables))})")
                inserts[name] = f"INSERT INTO {_quoted(name)} VALUES ({', '.join('?' * len(table.columns))})"
            for name, row in rows:
                db.execute(inserts[name], [_cell_value(cell) for cell in row])
            for name, table in tables.items():
                for columns in dict.fromkeys((*table.foreign_keys, *table.indexes)):
                    index = f"{name} by {' and '.join(columns)}"  # no table's name has a space
                    db.execute(f"CREATE INDEX {_quoted(index)} ON {_quoted(name)} ({_column_list(columns)})")
    except sqlite3.OperationalError as error:
        raise WorkspaceError(
            f"{path.parent}: the database cannot be written there: {error}. Check the disk's free space."
        ) from None


def _definitions(table: Table, tables: Mapping[str, Table]) -> Iterable[str]:
    for column, kind in table.columns.items():
        yield f"{_quoted(column)} {'TEXT' if column in table.lists else _TYPES.get(kind, 'TEXT')}"
    if table.primary_key:
        yield f"PRIMARY KEY ({_column_list(table.primary_key)})"
    for columns, other in table.foreign_keys.items():
        key = _column_list(tables[other].primary_key)
        yield f"FOREIGN KEY ({_column_list(columns)}) REFERENCES {_quoted(other)} ({key})"


def _cell_value(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell


def _column_list(columns: Iterable[str]) -> str:
    return ", ".join(map(_quoted, columns))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
