"""A reply in any format, read as a tree: HTML, JSON, XML, CSV, text, a spreadsheet or a PDF."""

import csv
import json
import re
import statistics

import webencodings

from gleanery.inputs.table import by_heading, read_rows
from gleanery.inputs.totals import Verdict, judge_rows
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.request import Request
from gleanery.page.document import Element, Page, looks_like_html
from gleanery.page.formats import binary_files
from gleanery.page.navigation import postback
from gleanery.page.tables.record_rows import doubt_row
from gleanery.page.tree import TOO_DEEP, Number, Tree, pack

FORMATS = ("html", "json", "xml", "csv", "text")  # the text formats; `files.FORMATS` has the binary ones

_JSON = re.compile(r"\s*(\{\s*[\"}]|\[\s*([\[\]{\"\d-]|true|false|null))")


def read(
    request: Request,
    capture: Capture,
    form: str = "",
    encoding: str | None = None,
    parts: binary_files.Parts = binary_files.WHOLE,
) -> Tree:
    """Return a reply's tree. Raises ContentError if the reply is not valid, or not in the format `form`.

    Without a format the content decides, since sites often give the wrong media type.
    """
    content, charset = capture.content, encoding or capture.head.charset
    charset = charset if charset and webencodings.lookup(charset) else None
    start = webencodings.decode(content[:4096], "windows-1252")[0]
    if (actual := binary_files.format_of(content)) or form in binary_files.FORMATS:
        if form and form != actual:
            raise ContentError(
                _wrong_format_message(form, actual or _guess_format(capture, start, "text"), content)
            )
        return binary_files.read(capture, actual, parts)
    if form in ("", "html") and postback.is_partial(start):
        whole = postback.whole_page(_decode(content, charset), request)
        return Tree(capture.id, Page(whole, capture.url))
    if (form := form or _guess_format(capture, start)) == "html":
        return Tree(capture.id, Page(content, capture.url, charset=charset))
    tree = Tree(capture.id, Page("", capture.url))
    source = content if form == "xml" else _decode(content, charset)
    tree.root = embed(tree, source, form, capture.id, charset)
    return tree


def embed(tree: Tree, content: str | bytes, form: str, capture: str, charset: str | None = None) -> Element:
    """Read a document into another's tree, and return its root there. Raises ContentError if it cannot."""
    if form in ("html", "xml"):
        page = Page(content, mime=f"text/{form}", charset=charset)
        if form == "xml" and not page.is_xml:
            raise ContentError("it is not well-formed XML")
        return tree.unpack([(pack(page.root, as_data=page.is_xml), capture)])[0]
    assert isinstance(content, str)
    try:
        if form == "json":  # numbers stay as they are written, so that a long id keeps its digits
            return tree.data(json.loads(content, parse_int=str, parse_float=Number, strict=False), capture)
        if form == "csv":
            return _embed_csv(tree, content, capture)
    except RecursionError:
        raise ContentError(TOO_DEEP) from None
    except (ValueError, csv.Error) as error:
        raise ContentError(f"it is not valid {form.upper()}: {error}") from None
    return tree.data(content, capture)


def is_json(content: bytes | str, mime: str) -> bool:
    """Return whether a reply is meant as JSON, by its start or else by its media type."""
    start = content[:4096]
    text = start if isinstance(start, str) else webencodings.decode(start, "windows-1252")[0]
    if looks_like_html(text.encode(errors="replace")):
        return False
    return _JSON.match(text.removeprefix("\ufeff")) is not None or mime.endswith("json")


def decode_json(content: bytes, charset: str | None) -> str:
    """Return the text of a JSON reply: UTF-8 if it can be, as RFC 8259 asks, and otherwise as declared."""
    try:
        return str(webencodings.decode(content, "utf-8", errors="strict")[0])
    except UnicodeDecodeError:
        return str(webencodings.decode(content, webencodings.lookup(charset or "") or "windows-1252")[0])


def _wrong_format_message(expected: str, actual: str, content: bytes) -> str:
    if not content.strip():
        return f"it is empty, where {expected.upper()} was expected"
    advice = f"If that is as it should be, write 'format: {actual}'"
    return f"it is {actual.upper()}, not {expected.upper()}. {advice}"


def _embed_csv(tree: Tree, text: str, capture: str) -> Element:
    headings, rows = read_rows(text)
    width = statistics.mode([len(headings), *map(len, rows)])  # some sites leave the last columns unnamed
    root = tree.new_root(capture)
    for number, (row, verdict) in enumerate(zip(rows, judge_rows(headings, rows), strict=True), 1):
        if verdict is Verdict.NO_RECORD:
            continue
        if any(row[max(width, len(headings)) :]):  # an unquoted comma has shifted its values
            raise csv.Error(f"row {number} has more cells than there are headings")
        element = tree.add_child(root, "row", by_heading(headings, row))
        if verdict is Verdict.UNSURE:
            doubt_row(tree, element, f"row {number}")
    return root


def _guess_format(capture: Capture, start: str, otherwise: str = "html") -> str:
    mime, path = capture.head.mime, capture.url.partition("?")[0].lower()
    if looks_like_html(start.encode()):
        return "html"
    if is_json(start, mime):
        return "json"
    if start.lstrip().startswith("<?xml") or (mime.endswith("xml") and "xhtml" not in mime):
        return "xml"
    if re.search(r"csv|separated-values|ms-excel", mime) or path.endswith((".csv", ".tsv")):
        return "csv"
    return "text" if mime == "text/plain" else otherwise


def _decode(content: bytes, charset: str | None) -> str:
    try:
        return str(webencodings.decode(content, charset or "utf-8", errors="strict")[0])
    except UnicodeDecodeError:
        if binary_files.PDF_HEADER.search(content, 0, 1024):
            raise ContentError(
                "it is a PDF that cannot be read: other bytes precede it, and it does not end as a PDF does"
            ) from None
        raise ContentError(
            f"it is not {charset or 'UTF-8'} text. Give the page its encoding, like 'encoding: windows-1252'"
        ) from None
