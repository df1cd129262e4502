"""Pages that show a part of data, of a sheet or of a page's source, with a value marked in it."""

import bisect
import html
import json
import re
from collections.abc import Iterator, Sequence

from gleanery.page.replay.value_marks import MARK, Wanted, squeezed
from gleanery.page.tree import KEY, PLACE, Tree, elements, pages_of

AROUND = 300  # lines or rows that are shown on each side of the value
MAX_LINE = 2000  # characters

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\],:]|[^\s"{}\[\],:]+')
_STYLE = """body { margin: 1rem; font: 14px/1.5 ui-monospace, monospace; color: #222; background: #fff }
table { border-collapse: collapse } td, th { padding: 0 .6rem; text-align: left; vertical-align: top }
td { white-space: pre-wrap; overflow-wrap: anywhere }
th { color: #666; font-weight: normal; white-space: nowrap }
.sheet td, .sheet th { border: 1px solid #ccc; overflow-wrap: normal }
thead th { background: #eee; position: sticky; top: 0 }"""


def of_json(text: str, wanted: Wanted) -> str:
    """Return a page with JSON laid out a value on each line. Numbers stay as the site wrote them."""
    return of_lines(list(_json_lines(text)), wanted)


def of_lines(lines: Sequence[str], wanted: Wanted, labels: Sequence[str] = ()) -> str:
    """Return a page with the lines around a value, each after its label, which by default is its number."""
    hits = _best(lines, labels, wanted)
    labels = labels or [str(number) for number in range(1, len(lines) + 1)]
    rows = (
        f"<tr><th>{html.escape(labels[at])}<td>{_marked(lines[at], wanted.text, at in hits)}"
        for at in _window(len(lines), hits)
    )
    return _page(f"<table>{''.join(rows)}</table>", len(lines), "lines")


def of_file(tree: Tree, wanted: Wanted) -> str:
    """Return a page with the rows of a spreadsheet, or the text of a PDF, around a value."""
    rows = [row for row in elements(tree.root) if row.tag == "row"]
    places = [row.attr(PLACE) or "" for row in rows]
    texts = ["\t".join(cell.text for cell in elements(row)) for row in rows]
    hits = _best(texts, places, wanted)
    if not hits and (pages := pages_of(tree.root)):
        lines = [(f"page {n}", line) for n, page in enumerate(pages, 1) for line in page.text.splitlines()]
        return of_lines([line for _, line in lines], wanted, [label for label, _ in lines])
    markup, headings = [], None
    for at in _window(len(rows), hits):
        cells = elements(rows[at])
        if headings != (headings := [cell.attr(KEY) or "" for cell in cells]):
            markup.append(f"<thead><tr><th><th>{'<th>'.join(map(html.escape, headings))}<tbody>")
        is_whole = any(squeezed(cell.text) == squeezed(wanted.text) for cell in cells)
        holds = str.__eq__ if is_whole else str.__contains__
        markup.append(f"<tr><th>{html.escape(places[at])}")
        for cell in cells:
            is_hit = at in hits and holds(squeezed(cell.text), squeezed(wanted.text))
            markup.append(f"<td>{_marked(cell.text, wanted.text, is_hit)}")
    return _page(f"<table class=sheet>{''.join(markup)}</table>", len(rows), "rows")


def _best(lines: Sequence[str], places: Sequence[str], wanted: Wanted) -> set[int]:
    """Return the indexes of the lines that hold a value: those at its place, and nearest to its neighbour."""
    text, near = squeezed(wanted.text), squeezed(wanted.near)
    folded = list(map(squeezed, lines))
    hits = [at for at, line in enumerate(folded) if text and text in line]
    whole = re.compile(rf"(?i)(?<!\w){re.escape(wanted.text)}(?!\w)").search
    hits = [at for at in hits if places and places[at] == wanted.place] or hits
    hits = [at for at in hits if whole(lines[at])] or hits
    if near and (neighbours := [at for at, line in enumerate(folded) if near in line]):
        distances = {at: _distance(at, neighbours) for at in hits}
        least = min(distances.values(), default=0)
        hits = [at for at in hits if distances[at] == least]
    return set(hits)


def _distance(at: int, others: Sequence[int]) -> tuple[bool, int]:
    """Return how far a line is from the nearest of some others before it, or else from one after it."""
    before = bisect.bisect_right(others, at)
    return (False, at - others[before - 1]) if before else (True, others[0] - at)


def _window(size: int, hits: set[int]) -> list[int]:
    """Return the indexes around the first hit, after that of the first line, which may have headings."""
    first = min(hits, default=0)
    return list(
        dict.fromkeys([*range(min(size, 1)), *range(max(first - AROUND, 0), min(first + AROUND, size))])
    )


def _marked(line: str, value: str, is_hit: bool) -> str:
    """Return a line as HTML. A very long one, such as a packed script, is cut around the value."""
    found = re.search(re.escape(value), line, re.IGNORECASE) if is_hit else None
    if found is None:
        shown = html.escape(line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}…")
        return f"<mark {MARK}>{shown}</mark>" if is_hit else shown
    before, after = line[: found.start()], line[found.end() :]
    before = f"…{before[-MAX_LINE:]}" if len(before) > MAX_LINE else before
    return f"{html.escape(before)}<mark {MARK}>{html.escape(found[0])}</mark>{_marked(after, '', False)}"


def _json_lines(text: str) -> Iterator[str]:
    depth, line = 0, ""
    for token in map(re.Match.group, _JSON_TOKEN.finditer(text)):
        if token in ("}", "]"):
            yield from [line] * bool(line.strip())
            depth = max(depth - 1, 0)
            line = "  " * min(depth, 40)
        line += _readable(token) + " " * (token == ":")
        if token in ("{", "[", ","):
            yield line
            depth += token != ","
            line = "  " * min(depth, 40)
    yield line


def _readable(token: str) -> str:
    """Return a JSON string without its escapes, as a definition reads it. Other tokens stay as they are."""
    try:
        return f'"{json.loads(token, strict=False)}"' if "\\" in token else token
    except ValueError:
        return token


def _page(table: str, size: int, unit: str) -> str:
    note = f"<p>These are some of its {size:,} {unit}. The download has them all." if size > AROUND else ""
    return f"<!DOCTYPE html><meta charset=utf-8><style>{_STYLE}</style>{note}{table}"
