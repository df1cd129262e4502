"""A page's JSON-LD, read with the faults that it has on the web."""

import contextlib
import html
import json
import re
from collections import deque
from collections.abc import Collection, Iterator
from typing import Any

from gleanery.model.request import Json
from gleanery.page.document import Page

MAX_CHARACTERS = 2_000_000  # of all the scripts of a page
MAX_VALUES = 5_000  # that are looked at in search of objects
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")


def subjects(page: Page) -> list[Json]:
    """Return the objects that a page is about, and not those that they refer to."""
    waiting, found = deque(_documents(page)), []
    for _ in range(MAX_VALUES):
        if not waiting:
            break
        if isinstance(item := waiting.popleft(), list):
            waiting += item
        elif isinstance(item, dict):
            waiting += [item[key] for key in ("@graph", "mainEntity") if key in item]
            found.append(item)
    return found


def of_types(page: Page, wanted: Collection[str]) -> list[Json]:
    """Return the subjects of a page that have one of these types."""
    return [item for item in subjects(page) if any(kind in wanted for kind in types(item))]


def types(item: Json) -> list[str]:
    """Return an object's types, without the vocabulary's URL or prefix."""
    return [kind.rpartition("/")[2].rpartition(":")[2] for kind in strings(item.get("@type"), 20)]


def strings(value: Any, limit: int = 500) -> list[str]:
    """Return the strings in a value, which may be a string, a number, an object or a list.

    No more than `limit` of its parts are looked at.
    """
    waiting, found = [value], []
    for _ in range(limit):
        if not waiting:
            break
        if isinstance(item := waiting.pop(), list):
            waiting += reversed(item[:limit])
        elif isinstance(item, dict):
            waiting.append(next(filter(None, map(item.get, ("name", "value", "@value", "url", "@id"))), None))
        elif item not in (None, ""):
            found.append(str(item))
    return found


def _documents(page: Page) -> Iterator[Any]:
    # The parser's own `json_ld` skips a script with a line break in a string, and has no limit of size.
    room = MAX_CHARACTERS
    for script in page.root.select('script[type*="ld+json" i]')[:MAX_VALUES]:
        if len(text := script.text) <= room:
            room -= len(text)
            yield _decoded(text)


def _decoded(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    # Templates escape it, wrap it in CDATA, end it with a semicolon, and leave a comma after a last item.
    with contextlib.suppress(ValueError, RecursionError):
        text = text if '"' in text else html.unescape(text)
        mended = _TRAILING_COMMA.sub("", text[text.find("{") : text.rfind("}") + 1])
        return json.loads(f"[{mended}]", strict=False)
    return None
