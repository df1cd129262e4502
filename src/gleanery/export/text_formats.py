"""Writers of JSON, JSON Lines and CSV, which escape whatever a reader could misread in text from the web."""

import codecs
import csv
import json
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import IO

from gleanery.model.request import Json

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # JSON allows these raw, but some readers split lines on them


def write_jsonl(file: IO[bytes], records: Iterable[Json]) -> None:
    """Write records as JSON Lines in UTF-8."""
    file.writelines(_json_line(record) + b"\n" for record in records)


def write_collection(file: IO[bytes], records: Iterable[Json]) -> None:
    """Write one JSON object whose `records` key lists the records, one on each line."""
    file.write(b'{"records": [')
    file.writelines((b",\n" if index else b"\n") + _json_line(record) for index, record in enumerate(records))
    file.write(b"\n]}\n")


def write_csv(file: IO[bytes], titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write a header and rows as CSV in UTF-8, escaping cells that a spreadsheet would run as formulas."""
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(map(_escape_formula, titles))
    writer.writerows(map(_escape_formula, row) for row in rows)


def shell_quote(word: object) -> str:
    """Return a value quoted for a command that the user may paste into a shell."""
    return shlex.quote(str(word))


def _json_line(record: Json) -> bytes:
    text = json.dumps(record, ensure_ascii=False)
    if not text.isascii():
        text = _LINE_BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return text.encode()


def _escape_formula(cell: str) -> str:
    """Return a cell with a leading apostrophe if a spreadsheet would otherwise run it."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
