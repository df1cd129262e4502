"""The requests that a page leads to.

A request's context says where it stands:

    page      which of the definition's pages it is
    vars      the variables that it needs, with the captures that they came from
    listed    whether it is one of several that its parent led to
    branch    equal in two visits if the same listings led to it
    number, offset, earlier   its place in a chain of next pages, and what those before it showed
    capped    the cut results that it narrows
    token     that of the visit's references to secrets, if the region has any
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import START, Address, Fields, Follow, PageSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.templates import TOKEN
from gleanery.jobs.ingest.fetch import grants, request_templates
from gleanery.model import secret_references, urls
from gleanery.model.errors import ContentError
from gleanery.model.request import Json, Request, Unredacted, digest
from gleanery.model.secret_references import PASSWORD, Grant
from gleanery.model.units import MB, size
from gleanery.page import forms, postback
from gleanery.page.document import Page
from gleanery.page.forms import Click
from gleanery.page.query import Variable
from gleanery.page.tree import Tree, line_of, pack
from gleanery.store.database import dumps

MAX_CARRIED = 200 * MB  # from one page to all that it leads to


class Link(NamedTuple):
    """One request to come, and the words on the page that stand for it."""

    page: PageSpec
    click: Click
    context: Context
    words: str
    is_listed: bool
    source: Address | Fields  # the templates that the click was filled in from


def context_of(region: Region, tree: Tree, time: float, status: int, place: Json) -> Context:
    today = region.conventions.day(time)
    variables: dict[str, Variable] = {
        **region.variables,
        "today": today.isoformat(),
        "now": float(round(time * 1000)),
        "url": tree.page.url,
        "status": float(status),
        "page": float(place.get("number", 1)),
        "offset": float(place.get("offset", 0)),
    }
    if region.secrets:
        variables[TOKEN] = place.get("token") or secret_references.new_token()
    for name, value in place.get("vars", {}).items():
        variables[name] = tree.unpack(value) if isinstance(value, list) else value
    return Context(tree, tree.root, variables, region.locals, today)


def first_request(region: Region, time: float, scope: str = "", priority: int = 0) -> Request:
    """Raises ContentError."""
    context, page = context_of(region, Tree("", Page("")), time, 0, {}), region.pages[START]
    assert page.address
    origin = Request("", scope=scope, queue=region.queue, profile=region.code)
    way = Link(
        page, request_templates.fill(page.address, context), context, "", is_listed=False, source=page.address
    )
    return Navigator(region, origin).request(way, {}, priority)


def ways(region: Region, follow: Follow, match: Context, paging: Json | None = None) -> Iterator[Link]:
    """Those from one match of a follow's `each`. Raises ContentError."""
    if (context := follow.repeat.admit(match)) is None:
        return
    page, is_listed = region.pages[follow.page], follow.repeat.each is not None
    place = paging or {}
    there = context.having({"page": float(place.get("number", 1)), "offset": float(place.get("offset", 0))})
    words = line_of(context.node) if is_listed else ""
    if not follow.click:
        assert page.address
        yield Link(page, request_templates.fill(page.address, there), there, words, is_listed, page.address)
        return
    fill = {
        name: [request_templates.text(one, there) for one in given] for name, given in follow.fill.items()
    }
    targets = follow.click.nodes(context)
    if not targets and fill and paging is None:
        raise ContentError(f"there is no form to fill ({follow.click.where})")
    for target in targets:
        if click := forms.click(context.tree, target, fill):
            row = target.closest("tr, li")  # a link itself may say no more than "View"
            shown = words or line_of(target if row is None else row)
            yield Link(
                page,
                click,
                there,
                shown,
                is_listed or target.tag not in ("form", "input", "button") or len(targets) > 1,
                follow.fill,
            )


class Navigator:
    def __init__(self, region: Region, parent: Request) -> None:
        self._region, self._parent, self._carried = region, parent, 0
        self._submitted = 0  # forms with a password

    def request(self, way: Link, place: Json, priority: int) -> Request:
        """Return the request for a way. Raises ContentError."""
        request = self._request(way, way.click, place, priority)
        return self._without_passwords(request, way, place) if way.click.passwords else request

    def _without_passwords(self, clear: Request, way: Link, place: Json) -> Request:
        """Return the request for a form, with references for the values of its password fields."""
        assert way.click.redacted
        fixed = [field.value for field in grants.fixed_fields(self._region)]
        passwords, marks = {}, []
        for token, value in way.click.passwords:
            if (names := set(secret_references.names_in(value))) - {PASSWORD}:  # it is from the environment
                continue
            number = fixed.index(value) if value in fixed else None
            if not names:
                passwords[Grant(PASSWORD, token, urls.origin(clear.url), number)] = value
            # Requests that differ only in a password must stay apart, though not by a digest of it.
            self._submitted += 1
            marks.append(
                f"{self._parent.context.get('id')}.{self._submitted}" if number is None else str(number)
            )
        request = self._request(way, way.click.redacted, place, clear.priority, marks)
        return replace(
            request,
            grants=grants.with_passwords(request.grants, passwords),
            unredacted=Unredacted(passwords, clear),
        )

    def _request(
        self, way: Link, click: Click, place: Json, priority: int, marks: Sequence[str] = ()
    ) -> Request:
        page, context = way.page, way.context
        carried = self._carry(page, context)
        place = {"page": page.name, **place}
        place |= {"vars": carried} if carried else {}
        place |= {"listed": True} if way.is_listed else {}
        place |= {postback.BUTTON: click.button} if click.button else {}
        headers = [("Content-Type", click.content_type)] * bool(click.content_type)
        # Two people may share a page, so what is carried there makes a request its own.
        values = dumps([[part for part, _ in v] if isinstance(v, list) else v for v in carried.values()])
        self._carried += len(values)
        if self._carried > MAX_CARRIED:
            raise ContentError(f"it carries over {size(MAX_CARRIED)} to later pages. Carry less to each")
        tag = f"{page.name} {place.get('number', 1)} {digest(secret_references.to_placeholders(values)):x}"
        tag = " ".join([tag, *marks])
        headers += request_templates.entries(page.headers, context)
        child = self._parent.child(click.url, method=click.method, body=click.body, headers=tuple(headers))
        if self._region.secrets:
            place["token"] = token = str(context.variables[TOKEN])
            child = replace(child, grants=self._grants(way, token))
        place["id"] = digest(tag, secret_references.bytes_to_placeholders(click.url.encode() + click.body))
        return replace(child, tag=tag, priority=priority, context=place)

    def _grants(self, way: Link, token: str) -> tuple[Grant, ...]:
        """Return the parent's grants and this way's. A header without one is left out when it is sent."""
        region, url = self._region, way.click.url
        in_headers = (
            secret for one in request_templates.templates(way.page.headers) for secret in one.secrets
        )
        own = grants.require(region, request_templates.templates(way.source), url, token)
        own += grants.for_secrets(region, in_headers, url, token)
        return tuple(dict.fromkeys([*self._parent.grants, *own]))

    def _carry(self, page: PageSpec, context: Context) -> Json:
        carried: dict[str, Any] = {}
        for name in page.needs:
            if isinstance(value := context.variables.get(name), list):
                carried[name] = [[pack(node), context.tree.source(node)] for node in value]
            elif isinstance(value, float | bool):  # plain text is the region's own, and is there already
                carried[name] = value if value == value else []
        return carried
