"""Filling in the templates of a page's request. Text that came from the web is escaped."""

import json
import math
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
from gleanery.page.navigation import forms
from gleanery.page.navigation.forms import Click
from gleanery.page.selectors.xpath import Query

_UP_TO_THE_PATH = re.compile(r"(?i)\s*(?:(?:[a-z]+:)?//[^/?]*)?")


def fill(address: Address, context: Context) -> Click:
    """Return what to send for a page's address. Raises ContentError if it cannot be filled in."""
    page = context.tree.page
    if (url := urls.fetchable(_url(address.url, context), page.url or None)) is None:
        raise ContentError(f"its url is not an http or https URL ({address.url.where})")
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
        body = "".join(text if isinstance(part, str) else _escape_xml(text) for part, text in parts)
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
    """Return the name and the filled text of each field. Raises ContentError as `text` does."""
    return [(name, text(template, context)) for name, templates in fields.items() for template in templates]


def text(template: Template, context: Context) -> str:
    """Return a template's filled text. Raises ContentError if an expression in it matches nothing."""
    return "".join(text for _, text in _parts(template, context))


def _parts(template: Template, context: Context) -> list[tuple[Part, str]]:
    """Return each part with its text. None may be missing, or the request would ask for the wrong thing."""
    parts = []
    for part, filled in template.fill(context):
        if filled is None:
            assert isinstance(part, Query)
            raise ContentError(f"{{{part.source}}} matches nothing ({template.where})")
        parts.append((part, filled))
    return parts


def _url(template: Template, context: Context) -> str:
    """Return a filled URL. Its first part, its fixed text and the region's `vars` are left unescaped."""

    def is_fixed(part: Part) -> bool:
        if isinstance(part, Query):
            return isinstance(context.variables.get(part.source.strip()[1:]), str)
        return isinstance(part, str)

    url = ""
    for index, (part, filled) in enumerate(_parts(template, context)):
        if isinstance(part, Secret) and _UP_TO_THE_PATH.fullmatch(url):
            raise ContentError(
                f"its url has {part.name} before the path, and a secret may stand only in the path or the "
                f"query. For a user and a password, use an Authorization header ({template.where})"
            )
        if index and not is_fixed(part):
            filled = quote(filled, safe="")
        url += filled.removeprefix("/") if index == 1 and url.endswith("/") else filled  # "{$site}/list"
    return url


def _json(value: Any, context: Context) -> Any:
    if isinstance(value, dict):
        return {key: _json(child, context) for key, child in value.items()}
    if isinstance(value, list):
        return [_json(child, context) for child in value]
    if not isinstance(value, Template):
        return value
    if len(value.parts) == len(value.queries) == 1 and isinstance(
        result := context.run(value.queries[0]), float | bool
    ):
        if math.isnan(result):
            raise ContentError(f"{{{value.queries[0].source}}} is not a number ({value.where})")
        return int(result) if isinstance(result, float) and result.is_integer() else result
    return text(value, context)


def _escape_xml(text: str) -> str:
    return text.translate({ord(mark): f"&#{ord(mark)};" for mark in "&<>\"'"})
