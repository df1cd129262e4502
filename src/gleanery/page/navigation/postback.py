"""ASP.NET's postbacks: the links that submit a form, and the replies that hold only a part of a page."""

import re
from collections.abc import Callable, Iterator
from html import escape
from urllib.parse import parse_qsl, unquote

from gleanery.model.errors import ContentError
from gleanery.model.request import Request
from gleanery.page.document import Element, Page

TARGET, ARGUMENT = "__EVENTTARGET", "__EVENTARGUMENT"
BUTTON = "button"  # in a request's context: the name of the button that sent it

_STRING = r"""\s*(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)")\s*"""
_CALL = re.compile(rf"(?:__doPostBack|WebForm_PostBackOptions)\({_STRING},{_STRING}")
_PART = re.compile(r"(\d{1,12})\|(\w+|#)\|([^|]*)\|")


def event(element: Element) -> dict[str, str] | None:
    """Return the hidden fields that a click on an element sets, or None if it is not a postback."""
    href = element.attr("href") or ""
    scripts = (element.attr("onclick") or "", unquote(href) if href.lower().startswith("javascript:") else "")
    if not (call := _CALL.search(" ".join(scripts))):
        return None
    target, argument = (re.sub(r"\\(.)", r"\1", call[n] or call[n + 1] or "") for n in (1, 3))
    return {TARGET: target, ARGUMENT: argument}


def is_partial(start: str) -> bool:
    """Return whether a reply that starts with this text is an UpdatePanel's partial update."""
    first = _PART.match(start)
    return first is not None and first[2] in ("#", "updatePanel", "hiddenField", "pageRedirect", "error")


def whole_page(reply: str, request: Request) -> str:
    """Return the form that a browser has after a partial update: what it sent, with the new parts.

    Raises ContentError if the update is cut short, or reports an error or a redirect.
    """
    sent = dict(parse_qsl(request.body.decode("latin-1"), keep_blank_values=True))
    button = request.context.get(BUTTON)
    fields = {
        name: value for name, value in sent.items() if name not in (button, f"{button}.x", f"{button}.y")
    }
    fields |= dict.fromkeys(fields.keys() & {TARGET, ARGUMENT}, "")
    panels = ""
    action = request.url
    for kind, name, content in _parts(reply):
        if kind == "updatePanel":
            panels += f'<div id="{escape(name)}">{content}</div>'
        elif kind == "hiddenField":
            fields[name] = content
        elif kind == "formAction":
            action = content
        elif kind in ("error", "pageRedirect"):
            raise ContentError(f"the server answered its postback with {kind} {unquote(content)[:100]!r}")
    for control in Page(panels).root.select("[name]"):
        fields.pop(control.attr("name") or "", None)
    hidden = (f'<input type="hidden" name="{escape(n)}" value="{escape(v)}">' for n, v in fields.items())
    return f'<form method="post" action="{escape(action)}">{"".join(hidden)}{panels}</form>'


def rewrite_parts(reply: bytes, rewrite: Callable[[bytes], bytes]) -> bytes | None:
    """Return a partial update with each part rewritten and its length put right, or None if it is not one."""
    if not is_partial(reply[:4096].decode("latin-1")):
        return None
    try:
        parts = list(_parts(reply.decode()))
    except (UnicodeDecodeError, ContentError):
        return None
    rewritten = [(kind, name, rewrite(content.encode()).decode()) for kind, name, content in parts]
    if rewritten == parts:
        return reply
    return "".join(
        f"{len(content.encode('utf-16-le')) // 2}|{kind}|{name}|{content}|"
        for kind, name, content in rewritten
    ).encode()


def _parts(reply: str) -> Iterator[tuple[str, str, str]]:
    """Yield each part's kind, name and content, which may hold bars and so is cut by its UTF-16 length."""
    at = 0
    while reply[at : at + 100].strip():
        if not (head := _PART.match(reply, at)):
            raise ContentError("its partial update is cut short")
        length = int(head[1])
        units = reply[head.end() : head.end() + length].encode("utf-16-le")[: 2 * length]
        content = units.decode("utf-16-le", "replace")
        at = head.end() + len(content) + 1
        if reply[at - 1 : at] != "|":
            raise ContentError("its partial update is cut short")
        yield head[2], head[3], content
