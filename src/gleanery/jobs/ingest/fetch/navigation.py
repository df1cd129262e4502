"""The requests that a region's definition makes of a page.

A request's context is stored with it, and has these keys:

    page      the name of its page in the definition
    vars      the variables that the page needs, with the captures that they came from
    listed    whether it is one of several that its parent led to
    id        a digest of its tag, URL and body
    branch    a digest that is equal in two visits if the same listings led to it
    hops      how many pages lie between it and the start
    number, earlier, offset   its position in a chain of next pages (see `Paging`), and in their results
    capped    the ids of the capped searches that it narrows
    token     the token of the visit's references to secrets, if the region has any
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import START, Address, Fields, Follow, PageSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.templates import TOKEN
from gleanery.jobs.ingest.fetch import grants, request_templates
from gleanery.model import secret_references
from gleanery.model.errors import ContentError
from gleanery.model.request import Json, Request, digest
from gleanery.model.secret_references import Grant
from gleanery.model.units import MB, size
from gleanery.page.document import Page
from gleanery.page.navigation import forms
from gleanery.page.navigation.forms import Click
from gleanery.page.navigation.request_builder import RequestBuilder
from gleanery.page.selectors.xpath import Variable
from gleanery.page.tree import Tree, line_of, pack
from gleanery.store.database import dumps

MAX_CARRIED = 200 * MB  # of variables, from one page to all that it leads to


class Link(NamedTuple):
    """A link or a form that a definition follows."""

    page: PageSpec  # the page that it leads to
    click: Click
    context: Context
    text: str  # what the page shows for it
    is_listed: bool  # whether it is one of several
    source: Address | Fields  # the templates that the click was filled in from


def context_of(region: Region, tree: Tree, time: float, status: int, request_context: Json) -> Context:
    """Return the context in which a page's values are evaluated, with all of its variables set."""
    today = region.conventions.day(time)
    variables: dict[str, Variable] = {
        **region.variables,
        "today": today.isoformat(),
        "now": float(round(time * 1000)),
        "url": tree.page.url,
        "status": float(status),
        **_paging_variables(request_context),
    }
    if region.secrets:
        variables[TOKEN] = request_context.get("token") or secret_references.new_token()
    for name, value in request_context.get("vars", {}).items():
        variables[name] = tree.unpack(value) if isinstance(value, list) else value
    return Context(tree, tree.root, variables, region.locals, today)


def first_request(region: Region, time: float, scope: str = "", priority: int = 0) -> Request:
    """Return the request for a region's start page. Raises ContentError if it cannot be filled in."""
    context, page = context_of(region, Tree("", Page("")), time, 0, {}), region.pages[START]
    assert page.address
    parent = Request("", scope=scope, queue=region.queue, profile=region.code)
    click = request_templates.fill(page.address, context)
    link = Link(page, click, context, "", is_listed=False, source=page.address)
    return Navigator(region, parent).request(link, {}, priority)


def links(region: Region, follow: Follow, match: Context, position: Json | None = None) -> Iterator[Link]:
    """Yield the links from one match of a follow's `each`. Raises ContentError if one cannot be followed.

    For a `next`, `position` has the number and the offset of the next page.
    """
    if (context := follow.repeat.admit(match)) is None:
        return
    page, is_listed = region.pages[follow.page], follow.repeat.each is not None
    onward = context.with_variables(_paging_variables(position or {}))
    text = line_of(context.node) if is_listed else ""
    if not follow.click:
        assert page.address
        yield Link(page, request_templates.fill(page.address, onward), onward, text, is_listed, page.address)
        return
    fill = {
        name: [request_templates.text(template, onward) for template in templates]
        for name, templates in follow.fill.items()
    }
    targets = follow.click.nodes(context)
    if not targets and fill and position is None:
        raise ContentError(f"there is no form to fill ({follow.click.where})")
    for target in targets:
        if click := forms.click(context.tree, target, fill):
            row = target.closest("tr, li")  # a link itself may say no more than "View"
            shown = text or line_of(target if row is None else row)
            is_one_of_many = is_listed or target.tag not in ("form", "input", "button") or len(targets) > 1
            yield Link(page, click, onward, shown, is_one_of_many, follow.fill)


class Navigator:
    """Makes the requests for one page's links, with the variables, headers and secrets that each needs."""

    def __init__(self, region: Region, parent: Request) -> None:
        self._region = region
        self._builder = RequestBuilder(parent, parent.context.get("id"))
        self._carried_size = 0

    def request(self, link: Link, position: Json, priority: int) -> Request:
        """Return the request for a link, with `position` in its context.

        Raises ContentError if a header cannot be filled in, or a secret may not go to the link's site.
        """
        region, page = self._region, link.page
        context = {"page": page.name, **position}
        if carried := _carried_variables(page, link.context):
            context["vars"] = carried
        if link.is_listed:
            context["listed"] = True
        token = str(link.context.variables[TOKEN]) if region.secrets else ""
        fixed = grants.fixed_fields(region) if link.click.passwords else []
        request = self._builder.build(
            link.click,
            # Two people may share a page, so the values that are carried there keep their requests apart.
            tag=f"{page.name} {context.get('number', 1)} {self._digest(carried):x}",
            headers=request_templates.entries(page.headers, link.context),
            context=context,
            priority=priority,
            grants=self._grants(link, token) if token else (),
            fixed_values=[field.value for field in fixed],
        )
        return _identified(request, token)

    def _digest(self, carried: Json) -> int:
        """Return a digest of carried values, without their captures, and count them against the limit."""
        values = dumps([[part for part, _ in v] if isinstance(v, list) else v for v in carried.values()])
        self._carried_size += len(values)
        if self._carried_size > MAX_CARRIED:
            raise ContentError(f"it carries over {size(MAX_CARRIED)} to later pages. Carry less to each")
        return digest(secret_references.to_placeholders(values))

    def _grants(self, link: Link, token: str) -> list[Grant]:
        """Return the grants for a link's secrets. A header without a grant is left out when it is sent."""
        region, url = self._region, link.click.url
        headers = request_templates.templates(link.page.headers)
        in_headers = (secret for template in headers for secret in template.secrets)
        required = grants.require(region, request_templates.templates(link.source), url, token)
        return required + grants.for_secrets(region, in_headers, url, token)


def _identified(request: Request, token: str) -> Request:
    """Return a request with the visit's token and its own id in its context, as is its unredacted form."""
    context = request.context | ({"token": token} if token else {})
    sent = secret_references.bytes_to_placeholders(request.url.encode() + request.body)
    context["id"] = digest(request.tag, sent)
    if unredacted := request.unredacted:
        unredacted = unredacted._replace(request=_identified(unredacted.request, token))
    return replace(request, context=context, unredacted=unredacted)


def _paging_variables(position: Json) -> dict[str, Variable]:
    return {"page": float(position.get("number", 1)), "offset": float(position.get("offset", 0))}


def _carried_variables(page: PageSpec, context: Context) -> Json:
    """Return as JSON the variables that a page needs. Plain texts are left out, since the region has them."""
    carried: Json = {}
    for name in page.needs:
        if isinstance(value := context.variables.get(name), list):
            carried[name] = [[pack(node), context.tree.source(node)] for node in value]
        elif isinstance(value, float | bool):
            carried[name] = [] if math.isnan(value) else value
    return carried
