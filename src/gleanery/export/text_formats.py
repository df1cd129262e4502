"""The formats that jobs export in. Text from the web stays text in each."""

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
    file.writelines(_line(record) + b"\n" for record in records)


def write_collection(file: IO[bytes], records: Iterable[Json]) -> None:
    """One JSON object, with a line for each of its records."""
    file.write(b'{"records": [')
    file.writelines((b",\n" if place else b"\n") + _line(record) for place, record in enumerate(records))
    file.write(b"\n]}\n")


def write_csv(file: IO[bytes], titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(map(_inert, titles))
    writer.writerows(map(_inert, row) for row in rows)


def shell(word: object) -> str:
    """For a command that the user may paste."""
    return shlex.quote(str(word))


def _line(record: Json) -> bytes:
    text = json.dumps(record, ensure_ascii=False)
    return (
        text if text.isascii() else _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    ).encode()


def _inert(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
