"""The app's templates, and the making of a page from one."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, Response
from markupsafe import Markup

from gleanery.jobs.archive.exports import site
from gleanery.jobs.ingest.records.wording import name_in_words
from gleanery.model.units import duration, iso
from gleanery.server.wording import in_plain_words
from gleanery.web import charts

MAX_VALUE = 200  # characters of a value that a link to its evidence carries

_APP_LOADER = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
_SITE_LOADER = site.templates.loader or jinja2.BaseLoader()

# The app's templates come first, so that an archive's report gets the app's base.html.
templates = site.templates.overlay(loader=jinja2.ChoiceLoader([_APP_LOADER, _SITE_LOADER]))
# For a reader who is not signed in, base.html is that of an exported site.
public_templates = site.templates.overlay(loader=jinja2.ChoiceLoader([_SITE_LOADER, _APP_LOADER]))


def _moment(when: str | float) -> Markup:
    """Return a time in UTC, as an element that the app's script puts into the reader's own zone."""
    text = when if isinstance(when, str) else iso(when)
    return Markup('<time datetime="{}">{} UTC</time>').format(text, text[:16].replace("T", " "))


def _sentence(message: str) -> str:
    """Return a message with a capital and a full stop, and without advice for the command line."""
    message = in_plain_words(message).strip()
    if re.match(r"[a-z]+[ ,]", message):  # and not a URL, a key or a file's name
        message = message[0].upper() + message[1:]
    return message if message.endswith((".", "?", "!")) else f"{message}."


def _evidence_url(capture: str, value: object = "", near: object = "", place: str = "") -> str:
    """Return the address of the page that shows a capture with a value marked."""
    given = {"value": str(value or "").strip(), "near": str(near or "").strip(), "place": place}
    query = urlencode({key: text.partition("\n")[0][:MAX_VALUE] for key, text in given.items() if text})
    return f"/evidence/{capture}{query and '?'}{query}"


templates.filters = templates.filters | {
    "n": lambda number: "" if number is None else f"{number:,}",
    "duration": duration,
    "moment": _moment,
    "in_zone": lambda text, zone: (
        f"{datetime.fromisoformat(text).astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M}"
    ),
    "line": charts.line,
    "sentence": _sentence,
    "plain": in_plain_words,
    "words": name_in_words,
    "segment": lambda name: quote(str(name), safe=""),
    "evidence_url": _evidence_url,
}


def is_navigation(request: Request) -> bool:
    """Return whether a browser will show the response as a page, and no program or script will read it."""
    if request.scope["path"].startswith("/api/"):
        return request.headers.get("sec-fetch-mode") == "navigate"
    return "text/html" in request.headers.get("accept", "")


def validation_message(problems: Iterable[tuple[Sequence[object], str]]) -> str:
    """Return a line for each of the first problems that pydantic has found, given by place and text."""
    lines = [f"{'.'.join(map(str, place)) or 'the request'}: {text}." for place, text in problems]
    return "\n".join(lines[:20]).replace("Value error, ", "")


def render(
    request: Request, name: str | list[str | jinja2.Template], status: int = 200, **values: Any
) -> Response:
    """Return a page from a template, or from the first of a list of templates that exists."""

    def here(**changes: object) -> str:
        """Return this page's query string with some parameters changed. An empty value removes one."""
        return "?" + urlencode(
            {key: value for key, value in (dict(request.query_params) | changes).items() if value}
        )

    token = getattr(request.state, "token", None)
    common = {
        "token": token,
        "may_write": token and token.may_write,
        "server_config": request.app.state.supervisor.server_config,
        "here": here,
        "path": request.url.path,
    }
    return HTMLResponse(
        templates.get_or_select_template(name).render(common | values, query=request.query_params), status
    )
