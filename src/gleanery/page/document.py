"""A response as a browser would parse it."""

import contextlib
import functools
import html.entities
import re

import turbohtml
import webencodings

from gleanery.model import urls
from gleanery.model.rendering_note import RenderingNote
from gleanery.page import literal_tree

Node = turbohtml.Node
Element = turbohtml.Element

_ENTITY = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!(?:amp|lt|gt);)(\w+;)", re.DOTALL)
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)""")
# The patterns by which WHATWG MIME Sniffing knows HTML, and two that pages also start with.
_HTML = re.compile(
    rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?s:.*?)-->\s*)*+"
    rb"<(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p"
    rb"|meta|center)[\s>]"
)


def looks_like_html(start: bytes) -> bool:
    """Return whether content begins as HTML does, whatever its declared type."""
    return _HTML.match(start[:4096]) is not None


def is_markup(mime: str, start: bytes) -> bool:
    """Return whether content of this type, with these first bytes, is text that selectors can search."""
    textual = mime.startswith("text/") or mime.endswith(("/xml", "+xml", "json"))
    return (textual or not mime or looks_like_html(start)) and not start.startswith(b"%PDF-")


class Page:
    """A parsed response: XML if `mime` says so and it is well formed, and otherwise HTML.

    Where no encoding is declared, `guesses` has it detected from the bytes. Without that, every such page is
    read in the same encoding. A rendering gets the tree that it had in the browser.
    """

    def __init__(
        self,
        content: bytes | str,
        url: str = "",
        mime: str = "",
        charset: str | None = None,
        *,
        guesses: bool = False,
    ) -> None:
        self.url = url
        label = charset if charset and webencodings.lookup(charset) else None  # browsers ignore the unknown
        xml = _parse_xml(content, label) if mime.endswith(("/xml", "+xml")) else None
        self.is_xml = xml is not None
        self.root = xml or turbohtml.parse(
            content,
            encoding=label,
            detect_encoding=guesses,
            positions=False,
            allow_declarative_shadow_roots=False,
        )
        if not self.is_xml and any(note := RenderingNote.of(content)):
            self._restore_rendering(content, note)

    def _restore_rendering(self, content: bytes | str, note: RenderingNote) -> None:
        if isinstance(comment := self.root.children[-1], turbohtml.Comment):
            comment.extract()  # the note is no part of the page
        if note.literal and self.root.root:
            markup = content.decode(errors="replace") if isinstance(content, bytes) else content
            literal_tree.rebuild(self.root.root, markup)

    @property
    def encoding(self) -> str:
        """The encoding in which the page was read."""
        return self.root.encoding or "UTF-8"

    @functools.cached_property
    def base(self) -> str:
        """The URL against which the page's relative links are resolved."""
        return self.root.base_url(self.url)

    def resolve(self, reference: str) -> str | None:
        """Return the absolute URL of a link on this page, or None if the link is not valid."""
        return urls.resolve(reference, self.base or None, self.encoding)


def _numeric_entity(entity: re.Match[str]) -> str:
    """Return a named entity by its number. XHTML may use HTML's names, which an XML parser does not know."""
    letters = html.entities.html5.get(entity[1] or "", "")
    return "".join(f"&#{ord(letter)};" for letter in letters) or entity[0]


def _parse_xml(content: bytes | str, label: str | None) -> turbohtml.Document | None:
    """Return an XML document, or None if it is not well formed."""
    with contextlib.suppress(turbohtml.HTMLParseError, LookupError):
        if isinstance(content, bytes):
            declared = _XML_ENCODING.match(content)
            encoding = label or (declared[1].decode() if declared else "utf-8")
            content = webencodings.decode(content, encoding)[0]
        return turbohtml.parse_xml(_ENTITY.sub(_numeric_entity, str(content)))
    return None
