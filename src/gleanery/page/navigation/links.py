"""A page's links, its refresh, and its directives to robots."""

import re

from turbohtml import Element

from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.page.document import Page

REFRESH_WITHIN = 5  # seconds. A page that refreshes later than this is meant to be read

Anchor = Element

_LINK_ELEMENTS = (
    "a[href], area[href], frame[src], iframe[src], link[hreflang], link[rel~=next], link[rel~=prev], "
    "option[value], [onclick], [data-href]"
)
_TARGETS = {"a": "href", "area": "href", "link": "href", "frame": "src", "iframe": "src", "option": "value"}
_ON_CLICK = re.compile(
    r"""(?<!var )(?<!let )(?<!const )"""
    r"""(?:\blocation(?:\.href)?\s{0,9}=|\b(?:location\.(?:assign|replace)|(?<![\w.])(?:window\.)?open)\()"""
    r"""\s{0,9}(["'])([^"']+)\1(?!\s{0,9}\+)"""
)
_LIKE_A_LINK = re.compile(r"(?i)(https?:)?//|\.{0,2}/\w|\?\w+=|[\w/-]+\.(html?|php|aspx?|jsp)\b")
_REFRESH = re.compile(r"""(?i)\s*(\d+)[\d.]*\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""")
_DIRECTIVE_WITH_VALUE = re.compile(r"max-[\w-]+\s?:\s?[\w-]+|unavailable_after\s?:(\s?[a-z]{3,9},)?[^,;]*")


def links(page: Page) -> dict[str, Anchor]:
    """Return each link as it is written, without its fragment, and the element that has it.

    Of several elements with one link, the one that says most about the link's language is kept.
    """
    anchors: dict[str, Anchor] = {}
    for element in page.root.select(_LINK_ELEMENTS):
        tag = element.tag
        written = element.attr(_TARGETS.get(tag, "data-href")) or ""
        target = written.partition("#")[0].strip()
        if not target or (target[10:11] == ":" and target.lower().startswith("javascript")):
            scripted = _ON_CLICK.search(element.attr("onclick") or written)
            target = scripted[2].partition("#")[0] if scripted else ""
        if (
            target
            and (target not in anchors or _language_rank(element) > _language_rank(anchors[target]))
            and (tag != "option" or _LIKE_A_LINK.match(target))
        ):
            anchors[target] = element
    return anchors or _scripted_redirects(page)


def _language_rank(anchor: Anchor) -> int:
    return 1 + is_alternate(anchor) if declared_language(anchor) else 0


def _scripted_redirects(page: Page) -> dict[str, Anchor]:
    """Return the targets of scripts and of `noscript`, by which a page without links sends visitors on."""
    targets = {}
    for element in page.root.select("script, noscript meta[http-equiv=refresh i]"):
        meta = _REFRESH.match(element.attr("content") or "")
        for redirect in filter(None, (*_ON_CLICK.finditer(element.text), meta)):
            targets[redirect[2].partition("#")[0].strip()] = element
    return targets


def declared_language(anchor: Anchor) -> str:
    """Return the language tag in a link's `hreflang`, or "" if it has none."""
    tag = anchor.attr("hreflang")
    return tag if tag and tag != "x-default" else ""


def is_alternate(anchor: Anchor) -> bool:
    """Return whether a link is declared to lead to the same page in another language."""
    return bool(declared_language(anchor)) and anchor.matches("[rel~=alternate i]")


def label(anchor: Anchor) -> str:
    """Return what a person sees of a link: its text, or else its title or its picture's."""
    if text := anchor.text.strip():
        return text
    image = anchor.select_one("img")
    return (anchor.attr("title") or anchor.attr("alt") or (image and image.attr("alt")) or "").strip()


def refresh(page: Page, head: Head, within: float = REFRESH_WITHIN) -> str | None:
    """Return the URL to which a Refresh header or `meta` sends a browser within so many seconds, or None."""
    value = head.get("refresh")
    header = _REFRESH.match(urls.escape_bytes(value.encode("latin-1"))) if value else None
    delay_and_url = (float(header[1]), header[2]) if header else page.root.meta_refresh(page.base)
    if delay_and_url is None or delay_and_url[0] > within:
        return None
    url = urls.fetchable(delay_and_url[1], page.url)
    return url if url not in (page.url.partition("#")[0], page.base) else None


def scripted_redirect(page: Page) -> str | None:
    """Return the one URL to which a page's scripts or its `noscript` send visitors, or None."""
    targets = {urls.fetchable(target, page.base) for target in _scripted_redirects(page) if target}
    return targets.pop() if len(targets) == 1 and page.url not in targets else None


def directives(page: Page | None, head: Head, token: str) -> set[str]:
    """Return the directives, such as "noindex", that X-Robots-Tag and `meta` give to the robot `token`.

    The set has "tdm" if the page reserves its rights to text and data mining, and "no-tdm" if it waives them.
    """
    lines = list(head.fields.get("x-robots-tag", ()))
    reservation = head.get("tdm-reservation")
    for meta in page.root.select("meta[name][content]") if page else ():
        name = (meta.attr("name") or "").strip().lower()
        if name in ("robots", token):
            lines.append(meta.attr("content") or "")
        elif name == "tdm-reservation" and (value := (meta.attr("content") or "").strip()) in ("0", "1"):
            reservation = value
    given = {"tdm" if reservation == "1" else "no-tdm"} if reservation in ("0", "1") else set()
    for line in lines:
        is_ours = True
        for word in re.findall(r"[\w-]+\s?:?", _DIRECTIVE_WITH_VALUE.sub("", line.lower())):
            if word.endswith(":"):  # "otherbot: noindex, nofollow"
                is_ours = word.rstrip(" :") in (token, "robots")
            elif is_ours:
                given.add(word.strip())
    return given | {"noindex", "nofollow"} if "none" in given else given
