"""A page's request, filled in from variables. What came from the web stays text in it."""

import json
from typing import Any
from urllib.parse import quote

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import Address, Fields
from gleanery.jobs.ingest.definitions.templates import Template
from gleanery.model import urls
from gleanery.model.errors import ContentError
from gleanery.page import forms
from gleanery.page.forms import Click
from gleanery.page.query import Query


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


def entries(fields: Fields, context: Context) -> list[tuple[str, str]]:
    return [(name, text(template, context)) for name, templates in fields.items() for template in templates]


def text(template: Template, context: Context) -> str:
    return "".join(text for _, text in _parts(template, context))


def _parts(template: Template, context: Context) -> list[tuple[str | Query, str]]:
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

    def is_ours(part: str | Query) -> bool:
        return isinstance(part, str) or isinstance(context.variables.get(part.source.strip()[1:]), str)

    url = ""
    for place, (part, filled) in enumerate(_parts(template, context)):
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
