"""A capture as a browser may safely show it, with no scripts and with its URLs rewritten."""

import sys
from collections.abc import Iterable
from typing import NamedTuple

from gleanery.model.capture import Capture
from gleanery.model.units import MB
from gleanery.page.document import Page, looks_like_html
from gleanery.page.replay import styles
from gleanery.page.replay.rewrite import UrlRewriter, UrlUse, rewrite_css, rewrite_html

HTML, CSS = "text/html; charset=utf-8", "text/css; charset=utf-8"
MAX_MARKUP = 50 * MB


class SafeContent(NamedTuple):
    """A content type and a body."""

    type: str
    chunks: Iterable[bytes]


def use_of(capture: Capture, asked_as: str = "") -> UrlUse:
    """Return whether a capture is to be shown as a page, as a style sheet or as it is."""
    mime = capture.head.mime
    if mime in ("text/html", "application/xhtml+xml") or (not mime and looks_like_html(capture.content)):
        return UrlUse.FRAME
    return UrlUse.STYLE if mime == "text/css" or asked_as == UrlUse.STYLE else UrlUse.OTHER


def content_of(capture: Capture) -> bytes:
    """Return a capture's decoded body. Raise ContentError if it is broken or too large."""
    return b"".join(capture.decoded(MAX_MARKUP))


def page_of(capture: Capture, *, guesses: bool = True) -> Page:
    """Return a capture parsed as HTML. Raise ContentError if its body is broken or too large.

    With `guesses`, an encoding that is not declared is detected, as a browser does.
    """
    return Page(content_of(capture), capture.url, capture.head.mime, capture.head.charset, guesses=guesses)


def show(capture: Capture, use: UrlUse, link: UrlRewriter, encoding: str = "") -> SafeContent:
    """Return a capture with each of its URLs passed through `link`. Raise ContentError.

    `encoding` is that of the page, which a style sheet has unless it names its own.
    """
    if use is UrlUse.FRAME:
        return SafeContent(HTML, [rewrite_html(page_of(capture), link).encode(errors="replace")])
    if (
        use is UrlUse.STYLE
    ):  # a byte order mark outranks any @charset, and a static host's own idea of the encoding
        css = rewrite_css(
            styles.decode(content_of(capture), capture.head.charset, encoding), capture.url, link
        )
        return SafeContent(CSS, [css.encode("utf-8-sig", "replace")])
    kind = capture.head.get("content-type")
    is_sound = kind.isascii() and kind.isprintable() and "/" in kind
    return SafeContent(kind if is_sound else "application/octet-stream", capture.decoded(sys.maxsize))
