"""A response as a page, a PDF or plain text: its real type, its content, and what it says to robots."""

import re

from gleanery.model.capture import Capture
from gleanery.page.document import Page, looks_like_html
from gleanery.page.metadata import Metadata, pdf
from gleanery.page.text import plain_text

HTML = ("text/html", "application/xhtml+xml")
PDF = "application/pdf"
NO_KEEP_DIRECTIVES = {"noindex", "noarchive"}
NO_FILE = pdf.Pdf("", Metadata(), None)

# XHTML may close any element at once. Read as HTML, a script would then swallow the rest of the page.
_SELF_CLOSING = re.compile(rb"<(?!br\b)(\w+)(\s[^<>]*)?/>")


def sniff_mime(capture: Capture) -> str:
    """Return a response's MIME type, corrected by its first bytes."""
    mime, start = capture.head.mime, capture.content[:1024]
    if start.lstrip().startswith(b"%PDF-"):
        return PDF
    # A README may start with a tag, so plain text has to be a whole page.
    is_doubtful = not mime or (mime == "text/plain" and re.search(rb"(?i)<(!doctype )?html", start))
    return "text/html" if is_doubtful and looks_like_html(capture.content) else mime


def parse_html(mime: str, capture: Capture) -> Page:
    """Return a page of HTML or XHTML. Its encoding is detected if it declares none."""
    content = capture.content if mime == "text/html" else _SELF_CLOSING.sub(rb"<\1\2></\1>", capture.content)
    return Page(content, capture.url, "text/html", capture.head.charset, guesses=True)


def read_file(mime: str, capture: Capture) -> pdf.Pdf:
    """Return the text and the metadata of a PDF, or in the same form those of plain text.

    Raise ContentError if a PDF is damaged or needs a password.
    """
    if mime == PDF:
        return pdf.read(capture.content)
    return NO_FILE._replace(text=plain_text.of_plain(capture.content, capture.head.charset))


def with_own_reservation(directives: set[str], is_reserved: bool | None) -> set[str]:
    """Return a response's directives with what its file says of TDM, which overrides the header."""
    if is_reserved is None:
        return directives
    return directives - {"tdm", "no-tdm"} | {"tdm" if is_reserved else "no-tdm"}
