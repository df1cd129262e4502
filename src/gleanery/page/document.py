"""A response as a browser would parse it."""

import contextlib
import functools
import html.entities
import re

import turbohtml
import webencodings

from gleanery.model import urls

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
    return _HTML.match(start[:4096]) is not None


def is_markup(mime: str, start: bytes) -> bool:
    """Whether selectors can make anything of this content."""
    textual = mime.startswith("text/") or mime.endswith(("/xml", "+xml", "json"))
    return (textual or not mime or looks_like_html(start)) and not start.startswith(b"%PDF-")


class Page:
    def __init__(
        self,
        content: bytes | str,
        url: str = "",
        mime: str = "",
        charset: str | None = None,
        *,
        guesses: bool = False,
    ) -> None:
        """Where no encoding is declared it `guesses` one, or else reads every such page the same way."""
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

    @property
    def encoding(self) -> str:
        return self.root.encoding or "UTF-8"

    @functools.cached_property
    def base(self) -> str:
        return self.root.base_url(self.url)

    def resolve(self, reference: str) -> str | None:
        """The absolute URL that a link on this page names."""
        return urls.resolve(reference, self.base or None, self.encoding)


def _by_number(found: re.Match[str]) -> str:
    """XHTML may use HTML's names for characters, which an XML parser does not know."""
    letters = html.entities.html5.get(found[1] or "", "")
    return "".join(f"&#{ord(letter)};" for letter in letters) or found[0]


def _parse_xml(content: bytes | str, label: str | None) -> turbohtml.Document | None:
    """None if it is not well formed: the HTML parser will still make something of it."""
    with contextlib.suppress(turbohtml.HTMLParseError, LookupError):
        if isinstance(content, bytes):
            declared = _XML_ENCODING.match(content)
            encoding = label or (declared[1].decode() if declared else "utf-8")
            content = webencodings.decode(content, encoding)[0]
        return turbohtml.parse_xml(_ENTITY.sub(_by_number, str(content)))
    return None
