"""An export's tables, written as a database, as a folder of files, or as one table alone."""

import contextlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any

from gleanery.export import text_formats
from gleanery.export.options import Export, replacing, write_parquet
from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest.exports.tables import Tables
from gleanery.jobs.ingest.records.entities import items_of
from gleanery.model.errors import InputError
from gleanery.store import sqlite_export
from gleanery.store.sqlite_export import Table
from gleanery.workspace.folder import disk_errors

Cells = list[Any]  # one row, in the order of its table's columns


def write(export: Export, source: Tables, entity: str | None) -> None:
    """Write the tables where the order says. A single file, or standard output, gets only one of them."""
    file, tables = export.file, source.definitions()
    chosen = entity.lower() if entity else next(iter(tables))
    if chosen not in tables:
        raise InputError(f"there is no entity {entity!r}. {suggest(chosen, tables)}")
    if export.format == "sqlite":
        if file is None or (file.exists() and not file.is_file()):
            raise InputError("a SQLite database is a file. Name one after the workspace.")
        with replacing(file) as draft:
            sqlite_export.write(Path(draft.name), tables, _rows(source, tables))
    elif file is None or entity or len(tables) == 1 or _names_one_file(file, export.format):
        with export.open() as stream:
            rows = (cells for _, cells in _rows(source, {chosen: tables[chosen]}))
            _WRITERS[export.format](stream, tables[chosen], rows)
    else:
        _write_folder(export, file, tables, _rows(source, tables))


def _names_one_file(path: Path, ending: str) -> bool:
    return f".{ending}" in path.name.lower() and not path.is_dir()


def _rows(source: Tables, tables: Mapping[str, Table]) -> Iterator[tuple[str, Cells]]:
    for name, row in source.rows(tables.keys()):
        if table := tables.get(name):
            for column in table.lists:  # a field may have held single values before it became a list
                if row.get(column) is not None:
                    row[column] = items_of(row[column])
            yield name, [row.get(column) for column in table.columns]


def _write_folder(
    export: Export, folder: Path, tables: Mapping[str, Table], rows: Iterable[tuple[str, Cells]]
) -> None:
    """Write a file for each table. The rows come mixed, so they wait in temporary files."""
    with disk_errors(folder), contextlib.ExitStack() as stack:
        folder.mkdir(parents=True, exist_ok=True)
        spools = {
            name: stack.enter_context(tempfile.TemporaryFile("w+", encoding="ascii", dir=folder))
            for name in tables
        }
        for name, cells in rows:
            spools[name].write(json.dumps(cells) + "\n")
        for name, spool in spools.items():
            spool.seek(0)
            with replace(export, file=folder / f"{name}.{export.format}").open() as stream:
                _WRITERS[export.format](stream, tables[name], map(json.loads, spool))


def _write_jsonl(file: IO[bytes], table: Table, rows: Iterable[Cells]) -> None:
    text_formats.write_jsonl(file, (dict(zip(table.columns, cells, strict=True)) for cells in rows))


def _write_csv(file: IO[bytes], table: Table, rows: Iterable[Cells]) -> None:
    texts = (["" if cell is None else _text(cell) for cell in cells] for cells in rows)
    text_formats.write_csv(file, list(table.columns), texts)


def _write_parquet(file: IO[bytes], table: Table, rows: Iterable[Cells]) -> None:
    import pyarrow as arrow

    types = {}
    for name, kind in table.columns.items():
        # A column has one time zone, where the values may have several offsets.
        single = arrow.timestamp("ms", "UTC") if kind == "datetime" else arrow.type_for_alias(kind)
        types[name] = arrow.list_(single) if name in table.lists else single
    records = (
        {
            name: _for_arrow(kind, cell, is_list=name in table.lists)
            for (name, kind), cell in zip(table.columns.items(), cells, strict=True)
        }
        for cells in rows
    )
    write_parquet(file, types, records)


def _for_arrow(kind: str, cell: Any, *, is_list: bool = False) -> Any:
    if cell is None:
        return None
    if is_list:
        return [_for_arrow(kind, item) for item in cell]
    if kind == "date32":
        return date.fromisoformat(cell)
    if kind == "datetime":
        return datetime.fromisoformat(cell)
    return _text(cell) if kind == "string" else cell


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


_WRITERS = {"jsonl": _write_jsonl, "csv": _write_csv, "parquet": _write_parquet}
