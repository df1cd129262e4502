"""The insertion of new requests into PostgreSQL, with two statements for any number of rows."""

from collections.abc import Sequence

from gleanery.model.request import Json
from gleanery.store.database import Db, dumps

_COLUMNS = {
    **dict.fromkeys(("run", "url_hash", "key", "priority", "parent"), "int8"),
    **dict.fromkeys(("url", "queue", "scope", "lane", "detail", "state", "reason"), "text"),
}
_NAMES = ", ".join(_COLUMNS)
_GIVEN = f"json_to_recordset(%s::json) AS given({', '.join(map(' '.join, _COLUMNS.items()))})"
# Ids follow the order of the page. Rows are inserted in the order of their keys, so workers cannot deadlock.
_INSERT = f"""
    WITH numbered AS MATERIALIZED (SELECT nextval('requests_id_seq') AS id, * FROM {_GIVEN})
    INSERT INTO requests (id, {_NAMES}) SELECT id, {_NAMES} FROM numbered ORDER BY url_hash, key, id
    ON CONFLICT DO NOTHING RETURNING url_hash, key, state"""
# An upsert would lock, and so write to, the row of every link that is known already.
_SKIPPED = """
    SELECT url_hash, key FROM json_to_recordset(%s::json) AS given(url_hash int8, key int8),
    LATERAL (SELECT state, capture FROM requests WHERE url_hash = given.url_hash AND key = given.key LIMIT 1)
    AS old WHERE old.state = 'skipped' AND old.capture IS NULL"""


def insert(db: Db, rows: Sequence[Json]) -> tuple[int, list[Json]]:
    """Insert the rows that the store does not have yet.

    Return how many waiting rows were inserted, and the waiting rows that the store already has as skipped and
    never fetched.
    """
    first_by_key = {(row["url_hash"], row["key"]): row for row in reversed(rows)}
    distinct = [row for row in rows if first_by_key[row["url_hash"], row["key"]] is row]
    text = dumps(distinct)
    if "\\u0000" in text:  # PostgreSQL cannot hold a NUL
        text = dumps(
            [
                {k: v.replace("\0", "\ufffd") if isinstance(v, str) else v for k, v in row.items()}
                for row in distinct
            ]
        )
    added = {(url_hash, key): state for url_hash, key, state in db.exec_driver_sql(_INSERT, (text,))}
    known = [
        {"url_hash": key[0], "key": key[1]}
        for key, row in first_by_key.items()
        if row["state"] == "waiting" and key not in added
    ]
    skipped = db.exec_driver_sql(_SKIPPED, (dumps(known),)).all() if known else []
    return list(added.values()).count("waiting"), [first_by_key[url_hash, key] for url_hash, key in skipped]
