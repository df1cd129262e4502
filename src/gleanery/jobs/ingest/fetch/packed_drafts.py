"""The forms in which an item holds drafts.

Most have a list of them under `records`. Those of a CSV file have `lines` instead, which keeps a million
rows small. A line is a draft's texts with tabs between them, and the item's `columns` say which field gets
which. Or it is a space and then the draft as JSON, with a mark in place of the item's capture. No text
holds a tab or starts with a space.
"""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from gleanery.model.request import Json

_CAPTURE = '"\\t"'  # as JSON


def line_of(draft: Json, capture: str) -> str:
    """Return the line for a draft of any shape."""
    return " " + msgspec.json.encode(draft).decode().replace(f',"{capture}"]', f",{_CAPTURE}]")


def of_lines(lines: Iterable[str], columns: Json | None = None) -> Json:
    """Return the data of an item that holds one line or more.

    `columns` is like a draft, with the index of a text in place of each field's text and capture.
    """
    return {"lines": "\n".join(lines), "columns": columns, "single": False}


def count(data: Json) -> int:
    """Return how many drafts an item holds."""
    return len(data["records"]) if "records" in data else int(data["lines"].count("\n")) + 1


def unpack(data: Json, capture: str, indexes: Iterable[int] | None = None) -> Iterator[Json]:
    """Yield an item's drafts, or those with these indexes. `capture` is the item's own."""
    entries = data["records"] if "records" in data else data["lines"].split("\n")
    for entry in entries if indexes is None else map(entries.__getitem__, indexes):
        if "records" in data:
            yield entry
        elif entry.startswith(" "):
            yield msgspec.json.decode(entry.replace(f",{_CAPTURE}]", f',"{capture}"]'))
        else:
            yield filled(data["columns"], entry.split("\t"), capture)


def plain_rows(data: Json, start: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the texts of each line that is no JSON, after its number. The first line has `start`."""
    lines = enumerate(data["lines"].split("\n"), start)
    return ((number, line.split("\t")) for number, line in lines if line[0] != " ")


def contents(data: Json, capture: str) -> tuple[str, list[bytes]]:
    """Return an item's form and what each draft says. Both stay the same while the site's texts do."""
    if "records" in data:
        return "", [line_of(_without_places(draft), capture).encode() for draft in data["records"]]
    return repr(data["columns"]), data["lines"].encode().split(b"\n")


def filled(columns: Json, texts: Sequence[str], capture: str) -> Json:
    """Return the draft that has these texts in the fields that `columns` names."""
    fields = {name: [text, capture] for name, index in columns["fields"].items() if (text := texts[index])}
    draft: Json = {"fields": fields} if fields else {}
    for name, child_columns in columns["children"]:
        if child := filled(child_columns, texts, capture):
            draft.setdefault("children", {}).setdefault(name, []).append(child)
    return draft


def _without_places(draft: Json) -> Json:
    """Return a draft without its places, which all change when a row is added above it."""
    children = {name: list(map(_without_places, below)) for name, below in draft.get("children", {}).items()}
    return draft | {"places": None, "children": children}
