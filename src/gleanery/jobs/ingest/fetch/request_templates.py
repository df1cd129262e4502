"""A page's request, filled in from variables. What came from the web stays text in it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import Address, Fields
from gleanery.jobs.ingest.definitions.secrets import Secret
from gleanery.jobs.ingest.definitions.templates import Part, Template
from gleanery.model import urls
from gleanery.model.errors import ContentError
from gleanery.page import forms
from gleanery.page.forms import Click
from gleanery.page.query import Query

_UP_TO_THE_PATH = re.compile(r"(?i)\s*(?:(?:[a-z]+:)?//[^/?]*)?")


def fill(address: Address, context: Context) -> Click:
    """Raises ContentError."""
    page = context.tree.page
    if (url := urls.fetchable(_url(address.url, context), page.url or None)) is None:
        raise ContentError(f"its url is no web address ({address.url.where})")
    if address.query:
        url += ("&" if "?" in url else "?") + forms.urlencode(entries(address.query, context), page.encoding)
    if address.json is not None:
        return Click(
            url, address.method, json.dumps(_json(address.json, context)).encode(), "application/json"
        )
    if address.data is None:
        return Click(url, address.method)
    if isinstance(address.data, Template):  # XML, as a rule
        parts = _parts(address.data, context)
        body = "".join(text if isinstance(part, str) else _xml(text) for part, text in parts)
        return Click(url, address.method, body.encode(), "text/xml; charset=utf-8")
    body = forms.urlencode(entries(address.data, context), page.encoding)
    return Click(url, address.method, body.encode(), forms.URLENCODED)


def templates(value: Any) -> Iterator[Template]:
    """Yield every template of an address, of fields, or of a JSON body."""
    if isinstance(value, Template):
        yield value
    elif isinstance(value, Address):
        yield from templates([value.url, value.query, value.data, value.json])
    elif isinstance(value, Mapping | list | tuple):
        for child in value.values() if isinstance(value, Mapping) else value:
            yield from templates(child)


def entries(fields: Fields, context: Context) -> list[tuple[str, str]]:
    return [(name, text(template, context)) for name, templates in fields.items() for template in templates]


def text(template: Template, context: Context) -> str:
    return "".join(text for _, text in _parts(template, context))


def _parts(template: Template, context: Context) -> list[tuple[Part, str]]:
    """A request with a hole in it would ask for the wrong thing."""
    found = []
    for part, filled in template.fill(context):
        if filled is None:
            assert isinstance(part, Query)
            raise ContentError(f"{{{part.source}}} matches nothing ({template.where})")
        found.append((part, filled))
    return found


def _url(template: Template, context: Context) -> str:
    """What stands first is the start of a URL, and so are the region's own `vars`. The rest is escaped."""

    def is_ours(part: Part) -> bool:
        if isinstance(part, Query):
            return isinstance(context.variables.get(part.source.strip()[1:]), str)
        return isinstance(part, str)

    url = ""
    for place, (part, filled) in enumerate(_parts(template, context)):
        if isinstance(part, Secret) and _UP_TO_THE_PATH.fullmatch(url):
            raise ContentError(
                f"its url has {part.name} before the path, and a secret may stand only in the path or the "
                f"query. For a user and a password, use an Authorization header ({template.where})"
            )
        if place and not is_ours(part):
            filled = quote(filled, safe="")
        url += filled.removeprefix("/") if place == 1 and url.endswith("/") else filled  # "{$site}/list"
    return url


def _json(value: Any, context: Context) -> Any:
    if isinstance(value, dict):
        return {key: _json(child, context) for key, child in value.items()}
    if isinstance(value, list):
        return [_json(child, context) for child in value]
    if not isinstance(value, Template):
        return value
    if len(value.parts) == len(value.queries) == 1 and isinstance(
        found := context.run(value.queries[0]), float | bool
    ):
        if found != found:
            raise ContentError(f"{{{value.queries[0].source}}} is no number ({value.where})")
        return int(found) if isinstance(found, float) and found.is_integer() else found
    return text(value, context)


def _xml(text: str) -> str:
    return text.translate({ord(mark): f"&#{ord(mark)};" for mark in "&<>\"'"})
