"""The insertion and loading of requests in PostgreSQL, each with one statement for any number of rows."""

from collections.abc import Sequence
from typing import Any

from gleanery.model.request import Json
from gleanery.store.database import Db, dumps

_COLUMNS = {
    **dict.fromkeys(("run", "url_hash", "key", "priority", "parent"), "int8"),
    **dict.fromkeys(("url", "queue", "scope", "lane", "detail", "state", "reason"), "text"),
}
_NAMES = ", ".join(_COLUMNS)
_GIVEN = f"json_to_recordset(%s::json) AS given({', '.join(map(' '.join, _COLUMNS.items()))})"
# Known links are left out beforehand, since an insert would wait for any worker that has changed their rows.
# Ids follow the order of the page. Rows are inserted in the order of their keys, so workers cannot deadlock.
_INSERT = f"""
    WITH probed AS MATERIALIZED (
        SELECT given.*, old.is_final FROM {_GIVEN} LEFT JOIN LATERAL (
            SELECT state <> 'skipped' OR capture IS NOT NULL AS is_final FROM requests
            WHERE url_hash = given.url_hash AND key = given.key LIMIT 1) AS old ON true),
    numbered AS MATERIALIZED (SELECT nextval('requests_id_seq') AS id, * FROM probed WHERE is_final IS NULL),
    added AS (
        INSERT INTO requests (id, {_NAMES}) SELECT id, {_NAMES} FROM numbered ORDER BY url_hash, key
        ON CONFLICT DO NOTHING RETURNING url_hash, key, state)
    SELECT url_hash, key, count(*) > 1 FROM (
        SELECT url_hash, key, state FROM added
        UNION ALL SELECT url_hash, key, state FROM probed WHERE is_final IS NOT true) AS tried
    WHERE state = 'waiting' GROUP BY url_hash, key ORDER BY url_hash, key"""
_NEXT_READY = """
    SELECT place, ready.* FROM ROWS FROM (
        json_to_recordset(%s::json) AS (queue text, lane text, now float8, "limit" int8)
    ) WITH ORDINALITY AS given(queue, lane, now, most, place), LATERAL (
        SELECT id, url, scope, lane, priority, detail, attempts, crashes, timed_out FROM requests
        WHERE run = %s AND queue = given.queue AND lane = given.lane AND state = 'waiting'
        AND not_before <= given.now ORDER BY priority, id LIMIT given.most) AS ready
    ORDER BY place, priority, id"""


def insert(db: Db, rows: Sequence[Json]) -> tuple[list[Json], list[Json]]:
    """Insert the rows that the store does not have yet.

    Return the waiting rows that were inserted, and those that the store may have as skipped and never
    fetched, in the order of their keys. Those include any that another worker has inserted just now.
    """
    first_by_key = {(row["url_hash"], row["key"]): row for row in reversed(rows)}
    distinct = [row for row in rows if first_by_key[row["url_hash"], row["key"]] is row]
    new: list[Json] = []
    doubtful: list[Json] = []
    for url_hash, key, is_new in db.exec_driver_sql(_INSERT, (_as_json(distinct),)).all():
        (new if is_new else doubtful).append(first_by_key[url_hash, key])
    return new, doubtful


def next_ready(db: Db, run: int, lanes: Sequence[Json]) -> list[Sequence[Sequence[Any]]]:
    """Return the rows of the next ready requests in each lane, given as the fields of a `LaneLimit`."""
    found: list[list[Sequence[Any]]] = [[] for _ in lanes]
    for place, *row in db.exec_driver_sql(_NEXT_READY, (_as_json(lanes), run)).all():
        found[place - 1].append(row)
    return list(found)


def _as_json(rows: Sequence[Json]) -> str:
    if "\\u0000" not in (text := dumps(rows)):
        return text
    # PostgreSQL cannot hold a NUL.
    return dumps(
        [{k: v.replace("\0", "\ufffd") if isinstance(v, str) else v for k, v in row.items()} for row in rows]
    )
