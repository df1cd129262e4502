"""Rewriting a page for replay, so that it runs no script and every URL in it points elsewhere.

Capture and replay walk a page in the same way, so what replay asks for is what was fetched.
"""

import re
from collections.abc import Callable, Collection
from enum import StrEnum
from html import escape, unescape

from turbohtml import Comment, Doctype, Element

from gleanery.model import urls
from gleanery.page.document import Page
from gleanery.page.replay import misnesting, styles, unscripted

CONTENT_SECURITY_POLICY = "default-src 'self' data: 'unsafe-inline'; script-src 'none'; form-action 'none'"
EMPTY_URL = "data:,"
MAX_NESTING = 3  # of pages within attributes


class UrlUse(StrEnum):
    """What a page uses a URL for. Where Chromium has such a resource type, the value is its name."""

    LINK = "link"
    FRAME = "document"
    STYLE = "stylesheet"
    SCRIPT = "script"
    SPRITE = "sprite"  # an SVG file whose symbols the page draws
    OTHER = "other"


# A `UrlRewriter` takes a URL without its fragment, and returns the new URL or, for a sprite, the file's text.
UrlRewriter = Callable[[str, UrlUse], str]

_SOURCES = {
    **dict.fromkeys(("a", "area"), ("href", UrlUse.LINK)),
    **dict.fromkeys(("iframe", "frame", "embed"), ("src", UrlUse.FRAME)),
    **dict.fromkeys(("img", "input", "source", "video", "audio", "track"), ("src", UrlUse.OTHER)),
    **dict.fromkeys(("image", "feimage"), ("href", UrlUse.OTHER)),
    "object": ("data", UrlUse.FRAME),
}
_REMOVED_ATTRIBUTES = re.compile(
    r"on.*|integrity|crossorigin|nonce|ping|(form)?action|manifest|codebase|loading|attributionsrc"
)
_SCRIPT_TYPE = re.compile(r"(?i)\s*(module|(text|application)/(x-)?(java|ecma)script)?\s*")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_REMOVED_ELEMENTS = "meta[http-equiv], meta[charset], meta[name=referrer i], base, script, applet"
_NEVER_SHOWN = "noembed, noframes"
_TAG = re.compile(r"(?i)<(?!(?:width|height|inline-size|block-size|aspect-ratio)\b)(?=/?[a-z])")


def has_scripts(page: Page) -> bool:
    """Return whether a page has any script that a browser would run."""
    candidates = page.root.select("script, body[onload]")
    return any(_SCRIPT_TYPE.fullmatch(element.attr("type") or "") for element in candidates)


def rewrite_css(
    css: str, base: str, link: UrlRewriter, tags: Collection[str] = misnesting.REPLACED_TAGS
) -> str:
    """Return a style sheet with each URL replaced by what `link` returns for it. Raises ContentError.

    `tags` are those of the elements that may have been replaced in the pages that use it.
    """
    return styles.rewrite(
        css,
        lambda url, is_sheet: _rewritten_url(
            url, base, "utf-8", link, UrlUse.STYLE if is_sheet else UrlUse.OTHER
        ),
        tags,
    )


def rewrite_html(page: Page, link: UrlRewriter, nesting: int = 0) -> str:
    """Return a page's HTML without scripts, and with each URL replaced by what `link` returns for it.

    Send the result as UTF-8. The page itself is changed. Raises ContentError if its CSS cannot be read.
    """
    rewriter, doctype = _Rewriter(page, link, nesting), _doctype(page)
    if page.is_xml:
        _read_as_html(page)
    needs_scripts = has_scripts(page)
    _remove_raw_text(page, needs_scripts)
    for script in page.root.select("script[src]"):
        rewriter.move(script, "src", UrlUse.SCRIPT)
    if base := page.root.select_one("base[target]"):  # it is removed, but a frameset's menu needs its target
        for anchor in page.root.select("a[href]:not([target]), area[href]:not([target])"):
            anchor.attrs["target"] = base.attr("target") or ""
    for element in page.root.select(_REMOVED_ELEMENTS):
        element.extract()
    if html := page.root.root:
        if needs_scripts:
            unscripted.show_panels(html)
            unscripted.free_labels(html)
        else:
            unscripted.mark_undefined(html)
        rewriter.replaced_tags = misnesting.preserve(html)
    for element in list(page.root.iter_elements()):
        rewriter.change(element)
    rewriter.draw_sprites()
    # These come first, since a static host sends no policy, and a browser's parser may differ from ours.
    guards = '<meta charset="utf-8">'
    guards += f'<meta http-equiv="Content-Security-Policy" content="{CONTENT_SECURITY_POLICY}">'
    guards += '<meta http-equiv="X-DNS-Prefetch-Control" content="off">'
    return doctype + guards + (page.root.root.html if page.root.root else "")


def _read_as_html(page: Page) -> None:
    """Parse an XML page again as the browser will: `</br>` is a second break, and a style has no entities."""
    markup = _CDATA.sub(lambda section: escape(section[1]), page.root.root.html if page.root.root else "")
    page.root = Page(markup.replace("</br>", "")).root
    for style in page.root.select("style:not(svg *)"):
        style.set_text(unescape(style.text))


def _remove_raw_text(page: Page, needs_scripts: bool) -> None:
    """Remove what is written unescaped. It could hide a refresh, which no policy stops."""
    page.root.remove(_NEVER_SHOWN)
    for node in list(page.root.descendants):
        if isinstance(node, Comment):
            node.extract()
        elif not isinstance(node, Element):
            continue
        elif node.tag in ("xmp", "plaintext"):
            node.tag = "pre"
        elif node.tag == "iframe":
            node.clear()
        elif node.tag == "noscript":  # a sandbox would show it, and a static host would not
            if needs_scripts:
                node.unwrap()
            else:
                node.extract()


class _Rewriter:
    def __init__(self, page: Page, link: UrlRewriter, nesting: int) -> None:
        self._page, self._base, self._link, self._nesting = page, page.base, link, nesting
        self._encoding = page.encoding
        self._sprites: dict[str, str] = {}  # the text of each, by its URL
        self.replaced_tags: set[str] = set()

    def change(self, element: Element) -> None:
        tag = element.tag.lower()
        if tag == "link":
            self._change_link(element)
        elif tag == "style":
            css = rewrite_css(element.text, self._base, self._link, self.replaced_tags)
            element.set_text(_TAG.sub(r"\\3c ", css))
        elif tag == "use":
            self._change_use(element)
        elif tag == "img":
            unscripted.load_lazy_image(element)
        if tag in _SOURCES:
            name, use = _SOURCES[tag]
            for attribute in (name, f"xlink:{name}"):
                self.move(element, attribute, use)
        for name in list(element.attrs):
            self._change_attribute(element, name, element.attr(name) or "")

    def move(self, element: Element, name: str, use: UrlUse) -> None:
        if (written := element.attr(name)) is not None:
            element.attrs[name] = self._rewritten_url(written, use)

    def draw_sprites(self) -> None:
        """Move the symbols of sprites into the page, since a sandboxed page may not load them from a file."""
        holder = Element("div", {"style": "position:absolute;width:0;height:0;overflow:hidden"})
        for url, text in self._sprites.items():
            if text and self._nesting < MAX_NESTING and (body := self._page.root.select_one("body")):
                sprite = Page(text, url)
                rewrite_html(sprite, self._link, MAX_NESTING)
                holder.extend(svg.extract() for svg in sprite.root.select("body > svg"))
                body.insert(0, holder)

    def _change_attribute(self, element: Element, name: str, value: str) -> None:
        if _REMOVED_ATTRIBUTES.fullmatch(name.lower()) or (name == "target" and value.lower() == "_blank"):
            del element.attrs[name]
        elif name in ("poster", "background"):
            self.move(element, name, UrlUse.OTHER)
        elif name == "style" and "(" in value:
            element.attrs[name] = rewrite_css(value, self._base, self._link)
        elif name == "media" and "scripting" in value.lower():
            element.attrs[name] = styles.rewrite(f"@media {value};", lambda url, _: url)[len("@media ") : -1]
        elif name == "srcset":  # whose URLs may hold commas
            alone = Element("img", {name: value})
            alone.rewrite_links(lambda url: self._rewritten_url(url, UrlUse.OTHER).removesuffix(","))
            element.attrs[name] = alone.attr(name) or ""
        elif name == "srcdoc":
            is_too_deep = self._nesting >= MAX_NESTING
            inner = (
                "" if is_too_deep else rewrite_html(Page(value, self._base), self._link, self._nesting + 1)
            )
            element.attrs[name] = inner

    def _change_link(self, element: Element) -> None:
        kinds = (element.attr("rel") or "").lower().split()
        is_late = element.attr("onload") is not None
        if "stylesheet" in kinds or (is_late and element.attr("as") == "style"):
            element.attrs["rel"] = "alternate stylesheet" if "alternate" in kinds else "stylesheet"
            if is_late:  # a script would have switched it on
                element.attrs["media"] = "all"
            self.move(element, "href", UrlUse.STYLE)
        elif "icon" in kinds:
            element.attrs["rel"] = "icon"
            self.move(element, "href", UrlUse.OTHER)
        else:
            element.extract()

    def _change_use(self, element: Element) -> None:
        for name in ("href", "xlink:href"):
            file, _, symbol = (element.attr(name) or "").partition("#")
            if file and (url := urls.fetchable(file, self._base or None)):
                if url not in self._sprites:
                    self._sprites[url] = self._link(url, UrlUse.SPRITE)
                element.attrs[name] = f"#{symbol}"

    def _rewritten_url(self, written: str, use: UrlUse) -> str:
        return _rewritten_url(written, self._base, self._encoding, self._link, use)


def _rewritten_url(written: str, base: str, encoding: str, link: UrlRewriter, use: UrlUse) -> str:
    written = written.strip()
    if not written or written.startswith("#") or (written[:5].lower() == "data:" and use is not UrlUse.LINK):
        return written
    if (url := urls.fetchable(written, base or None, encoding)) is None:
        is_harmless = use is UrlUse.LINK and written.lower().startswith(("mailto:", "tel:"))
        return written if is_harmless else "#" if use is UrlUse.LINK else EMPTY_URL
    moved, fragment = link(url, use), written.partition("#")[2]
    return f"{moved}#{fragment}" if fragment and "#" not in moved else moved


def _doctype(page: Page) -> str:
    """Return the page's doctype with its identifiers, by which a browser chooses its quirks mode."""
    doctype = next((node for node in page.root.children if isinstance(node, Doctype)), None)
    if doctype is None or page.is_xml:
        return "<!DOCTYPE html>" if page.is_xml else ""
    identifiers = [f'"{escape(text)}"' for text in (doctype.public_id, doctype.system_id) if text]
    if identifiers:
        identifiers.insert(0, "PUBLIC" if doctype.public_id else "SYSTEM")
    return f"<!DOCTYPE {' '.join([escape(doctype.name), *identifiers])}>"
