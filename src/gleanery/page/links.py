"""Where a person can go from a page, and what the page asks of robots."""

import re

from turbohtml import Element

from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.page.document import Page

REFRESH_WITHIN = 5  # a page that refreshes later than this is meant to be read

Anchor = Element

_WAYS = (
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
_VALUED = re.compile(r"max-[\w-]+\s?:\s?[\w-]+|unavailable_after\s?:(\s?[a-z]{3,9},)?[^,;]*")


def links(page: Page) -> dict[str, Anchor]:
    """Each link as it is written, less its fragment, with the element that says most of its language."""
    found: dict[str, Anchor] = {}
    for element in page.root.select(_WAYS):
        tag = element.tag
        written = element.attr(_TARGETS.get(tag, "data-href")) or ""
        target = written.partition("#")[0].strip()
        if not target or (target[10:11] == ":" and target.lower().startswith("javascript")):
            scripted = _ON_CLICK.search(element.attr("onclick") or written)
            target = scripted[2].partition("#")[0] if scripted else ""
        if (
            target
            and (target not in found or _weight(element) > _weight(found[target]))
            and (tag != "option" or _LIKE_A_LINK.match(target))
        ):
            found[target] = element
    return found or _ways_on(page)


def _weight(anchor: Anchor) -> int:
    return 1 + is_alternate(anchor) if declared_language(anchor) else 0


def _ways_on(page: Page) -> dict[str, Anchor]:
    """Of a page without links, which sends its visitors on by a script."""
    found = {}
    for element in page.root.select("script, noscript meta[http-equiv=refresh i]"):
        for way in filter(
            None, (*_ON_CLICK.finditer(element.text), _REFRESH.match(element.attr("content") or ""))
        ):
            found[way[2].partition("#")[0].strip()] = element
    return found


def declared_language(anchor: Anchor) -> str:
    tag = anchor.attr("hreflang")
    return tag if tag and tag != "x-default" else ""


def is_alternate(anchor: Anchor) -> bool:
    """Whether it is said to lead to the same page in another language, and not merely to that language."""
    return bool(declared_language(anchor)) and anchor.matches("[rel~=alternate i]")


def label(anchor: Anchor) -> str:
    """What a person sees of a link: its text, or else the name of its picture."""
    if text := anchor.text.strip():
        return text
    image = anchor.select_one("img")
    return (anchor.attr("title") or anchor.attr("alt") or (image and image.attr("alt")) or "").strip()


def refresh(page: Page, head: Head, within: float = REFRESH_WITHIN) -> str | None:
    """Where a browser would go by itself, by a header or a `meta` outside `noscript`."""
    header = (
        _REFRESH.match(urls.escape_bytes(head.get("refresh").encode("latin-1")))
        if head.get("refresh")
        else None
    )
    found = (float(header[1]), header[2]) if header else page.root.meta_refresh(page.base)
    if found is None or found[0] > within:
        return None
    url = urls.fetchable(found[1], page.url)
    return url if url not in (page.url.partition("#")[0], page.base) else None


def directives(page: Page | None, head: Head, token: str) -> set[str]:
    """Those of X-Robots-Tag and of `meta` that address us, and "tdm" or "no-tdm" for a TDM reservation."""
    lines = list(head.fields.get("x-robots-tag", ()))
    reservation = head.get("tdm-reservation")
    for meta in page.root.select("meta[name][content]") if page else ():
        name = (meta.attr("name") or "").strip().lower()
        if name in ("robots", token):
            lines.append(meta.attr("content") or "")
        elif name == "tdm-reservation" and (value := (meta.attr("content") or "").strip()) in ("0", "1"):
            reservation = value
    found = {"tdm" if reservation == "1" else "no-tdm"} if reservation in ("0", "1") else set()
    for line in lines:
        is_ours = True
        for word in re.findall(r"[\w-]+\s?:?", _VALUED.sub("", line.lower())):
            if word.endswith(":"):  # "otherbot: noindex, nofollow"
                is_ours = word.rstrip(" :") in (token, "robots")
            elif is_ours:
                found.add(word.strip())
    return found | {"noindex", "nofollow"} if "none" in found else found
