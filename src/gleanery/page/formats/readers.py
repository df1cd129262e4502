"""A reply in any format, read as a tree: HTML, JSON, XML, CSV, text, a spreadsheet or a PDF."""

import json
import re

import webencodings

from gleanery.inputs.packed_rows import OnProgress
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.request import Request
from gleanery.page.document import Element, Page, looks_like_html
from gleanery.page.formats import binary_files
from gleanery.page.formats.csv_file import CsvFile
from gleanery.page.navigation import postback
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
    content, charset, start = capture.content, _charset(capture, encoding), _start(capture)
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


def is_csv(capture: Capture, form: str = "") -> bool:
    """Return whether `read` takes a reply for CSV. Raises ContentError for a file that cannot be read."""
    start = _start(capture)
    is_other = binary_files.format_of(capture.content) or (not form and postback.is_partial(start))
    return not is_other and (form or _guess_format(capture, start)) == "csv"


def read_csv(capture: Capture, encoding: str | None = None, on_progress: OnProgress = None) -> CsvFile:
    """Return a CSV reply's rows, without making a tree of them. Raises ContentError."""
    return CsvFile(_decode(capture.content, _charset(capture, encoding)), on_progress)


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
            return CsvFile(content).embed(tree, capture)
    except RecursionError:
        raise ContentError(TOO_DEEP) from None
    except ValueError as error:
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


def _charset(capture: Capture, encoding: str | None) -> str | None:
    charset = encoding or capture.head.charset
    return charset if charset and webencodings.lookup(charset) else None


def _start(capture: Capture) -> str:
    return str(webencodings.decode(capture.content[:4096], "windows-1252")[0])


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
