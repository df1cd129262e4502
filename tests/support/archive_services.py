"""Stand-ins for the Wayback Machine and Zenodo, which behave as those services' sources and documents say."""

import hashlib
import json
import re
from urllib.parse import parse_qs, urlsplit

from archiving import as_json
from fakeweb import reply, text

from gleanery.jobs.archive.specs.spec import time_of

WAYBACK, HERITAGE = "http://wayback.test", "http://heritage.test"
ZENODO, SANDBOX = "http://zenodo.test", "http://sandbox.zenodo.test"
URLS = {"wayback_url": WAYBACK, "software_heritage_url": HERITAGE, "zenodo_url": ZENODO}
COLUMNS = ["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]


class CdxServer:
    """The index of the Wayback Machine, which it reads forward in blocks of `block` rows."""

    def __init__(self, block=3000):
        self.rows, self.queries, self.block = [], [], block

    def add(self, url, timestamp, status="200", digest=None):
        """Add a capture. One with the status "-" is a revisit."""
        mime = "warc/revisit" if status == "-" else "text/html"
        self.rows.append(["test,a)/", timestamp, url, mime, status, digest or f"D{len(self.rows)}", "12"])
        return self.rows[-1]

    def __call__(self, hit):
        return self.answer(hit.url)

    def answer(self, url):
        given = parse_qs(urlsplit(url).query)
        self.queries.append(query := {key: values[-1] for key, values in given.items()})
        if "closed.test" in query["url"]:
            return reply("org.archive.AdministrativeAccessControlException: Blocked Site Error", 403)
        rows = [row for row in self._read(query) if all(_passes(row, one) for one in given.get("filter", ()))]
        if query.get("sort") == "closest":
            rows.sort(key=lambda row: abs(time_of(row[1]) - time_of(query["closest"])))
        rows = rows[: int(query.get("limit", 150_000))]
        return as_json([COLUMNS, *rows]) if rows else text("")

    def _read(self, query):
        wanted = query["url"]
        is_prefix = wanted.endswith("*") and "matchType" not in query
        rows = [
            row for row in self.rows if row[2] == wanted or (is_prefix and row[2].startswith(wanted[:-1]))
        ]
        rows.sort(key=lambda row: row[1])
        if "closest" in query and "from" not in query and query.get("fastLatest") != "false":
            earlier = sum(row[1] < query["closest"] for row in rows)
            rows = rows[max(earlier - 1, 0) // self.block * self.block :]
        return [row for row in rows if query.get("from", "") <= row[1] <= query.get("to", "9" * 14)]


def _passes(row, condition):
    column, _, pattern = condition.removeprefix("!").partition(":")
    return bool(re.fullmatch(pattern, row[COLUMNS.index(column)])) != condition.startswith("!")


class ZenodoServer:
    """Zenodo's deposit API at a URL. A sandbox gives DOIs with the test prefix."""

    def __init__(self, web, url=ZENODO):
        self.records, self.loses_answer = {}, False
        self._web, self._url = web, url
        web[f"{url}/api/deposit/depositions"] = self._create

    def _create(self, hit):
        number = len(self.records) + 9
        bucket, path = f"{self._url}/api/files/b{number}", f"{self._url}/api/deposit/depositions/{number}"
        record = self.records[number] = {"id": number, "submitted": False, "links": {"bucket": bucket}}
        self._web[f"{bucket}/archive.wacz"] = lambda hit: as_json(
            {"checksum": f"md5:{hashlib.md5(hit.body).hexdigest()}"}, 201
        )
        self._web[path] = lambda hit: record.update(json.loads(hit.body or "{}")) or as_json(record)
        self._web[f"{path}/actions/publish"] = lambda hit: self._publish(record)
        return as_json(record, 201)

    def _publish(self, record):
        metadata = record["metadata"]
        needed = {"upload_type", "publication_date", "title", "creators", "description", "license"}
        if record["submitted"] or not metadata.keys() >= needed:
            return as_json({"status": 400, "message": "A validation error occurred."}, 400)
        # Only a name with exactly one comma is split into a family name and a given name.
        names = (creator["name"] for creator in metadata["creators"])
        record["people"] = [name.split(", ") if name.count(",") == 1 else [name] for name in names]
        prefix = "10.5072" if self._url == SANDBOX else "10.5281"
        record.update(submitted=True, doi=f"{prefix}/zenodo.{record['id']}")
        return reply("", 504) if self.loses_answer else as_json(record, 202)
