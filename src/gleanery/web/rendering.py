"""The app's templates, and the making of a page from one."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, Response

from gleanery.jobs.archive.exports import site
from gleanery.model.units import duration
from gleanery.web import charts

_APP_LOADER = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
_SITE_LOADER = site.templates.loader or jinja2.BaseLoader()

# The app's templates come first, so that an archive's report gets the app's base.html.
templates = site.templates.overlay(loader=jinja2.ChoiceLoader([_APP_LOADER, _SITE_LOADER]))
# For a reader who is not signed in, base.html is that of an exported site.
public_templates = site.templates.overlay(loader=jinja2.ChoiceLoader([_SITE_LOADER, _APP_LOADER]))
templates.filters = templates.filters | {
    "n": lambda number: "" if number is None else f"{number:,}",
    "duration": duration,
    "moment": lambda text: text[:16].replace("T", " "),
    "line": charts.line,
}


def render(
    request: Request, name: str | list[str | jinja2.Template], status: int = 200, **values: Any
) -> Response:
    """Return a page from a template, or from the first of a list of templates that exists."""

    def here(**changes: object) -> str:
        """Return this page's query string with some parameters changed. An empty value removes one."""
        return "?" + urlencode(
            {key: value for key, value in (dict(request.query_params) | changes).items() if value}
        )

    token = request.state.token
    common = {
        "token": token,
        "may_write": token and token.may_write,
        "server_config": request.app.state.supervisor.server_config,
        "here": here,
    }
    return HTMLResponse(
        templates.get_or_select_template(name).render(common | values, query=request.query_params), status
    )
