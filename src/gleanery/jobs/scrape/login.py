"""Signing in by a form, once for each site, and the session that the site's requests then share.

A sign-in's requests belong to no scope, and go before the rest of their site's queue. The last of them
leaves the session's `cookies` and `grants` in the queue's state, or else the `failure`.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from gleanery.engine import frontier
from gleanery.jobs.scrape.definition import Definition, Login, Variable, choose, parse
from gleanery.model import cookies, secret_references, urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, DefinitionError, InputError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Outcome, Skip
from gleanery.model.request import Json, Request
from gleanery.model.secret_references import Grant
from gleanery.page.document import Element, Page
from gleanery.page.navigation import forms
from gleanery.page.navigation.links import refresh
from gleanery.page.navigation.request_builder import RequestBuilder, passwords_of
from gleanery.page.selectors.data import Reply
from gleanery.page.tree import Tree, line_of
from gleanery.store import queues, requests, runs
from gleanery.store.database import Db

STEP = "login"  # in the context of a sign-in's request: "form" or "reply"
SIGNED_OUT = Failure(Kind.EXPIRED, "the site asks to sign in again")

_PRIORITY = 1000
_NOT_YET = "signing in did not finish. See why with: gleanery why"
_REFUSAL = re.compile(
    r"(?i)\b(wrong|incorrect|invalid|bad)\b[\w ]{0,30}\b(password|credentials|login)"
    r"|\b(password|login|sign.?in)\b[\w ]{0,20}\b(wrong|incorrect|invalid|failed)\b"
)

Logins = Mapping[str, Login]  # by site


def needed(definitions: list[Definition], listed: Iterable[str]) -> dict[str, Definition]:
    """Return for each site the definition that signs in there.

    Only a site in the list counts, so that the user and not a definition decides where a secret goes.
    """
    found: dict[str, Definition] = {}
    for url in listed if any(definition.login for definition in definitions) else ():
        definition = choose(definitions, url)
        if definition and definition.login and definition.login.site == urls.site(url):
            if not secret_references.is_same_site(urls.origin(url), definition.login.url):
                raise InputError(f"{definition.name}: login.url must be https, as {url} is.")
            found.setdefault(definition.login.site, definition)
    return found


def of_run(config: Json) -> Logins:
    """Return the logins of a run's configuration."""
    named = config.get("logins", {}).items()
    return {site: login for site, name in named if (login := parse(config["definitions"][name], name).login)}


def read_variables(logins: Logins, allowed: Collection[str]) -> dict[str, dict[str, str]]:
    """Return each site's secrets. Raises InputError for one that is not allowed, not set, or wanted twice."""
    sites: dict[str, str] = {}
    for site, login in logins.items():
        for name in login.variables:
            if name not in allowed:
                raise InputError(f"signing in to {site} needs {name}. To send it there, add --env {name}.")
            if not os.environ.get(name):
                raise InputError(f"{name} is not set, and signing in to {site} needs it. Export it first.")
            if sites.setdefault(name, site) != site:
                raise InputError(
                    f"{name} would go to both {sites[name]} and {site}. Give each its own variable."
                )
    return {site: {name: os.environ[name] for name in login.variables} for site, login in logins.items()}


def start(db: Db, run: runs.Run, logins: Logins) -> None:
    """Sign in afresh at each site that has requests waiting, since an earlier session may have expired."""
    for site, lanes in requests.waiting_lanes(db, run.id, logins).items():
        if lanes:
            queues.set_column(db, run.id, "state", {site: "{}"})
            first = Request(
                logins[site].url, queue=site, profile=site, priority=_PRIORITY, context={STEP: "form"}
            )
            frontier.seed(db, run, [replace(first, tag=os.urandom(8).hex())])


def release(db: Db, run: runs.Run, logins: Logins) -> bool:
    """Put back the requests that were passed over while a sign-in was retried, and say whether any were."""
    states = {site: queues.get_status(db, run.id, site) for site in logins}
    ready = {site for site, status in states.items() if status and status.state not in (None, "", "{}")}
    skipped = requests.skipped(db, run.id) if ready else ()
    passed = [entry for entry in skipped if entry.note == _NOT_YET and entry.queue in ready]
    if passed:
        frontier.revive(db, run, [entry.id for entry in passed])
        frontier.refresh(db, run, (), {entry.request.scope for entry in passed})
    return bool(passed)


def with_session(request: Request, state: Json) -> Request | Skip:
    """Return a request with its site's session, unless it has that already, or skip it if there is none."""
    if STEP in request.context:
        return request
    if "grants" not in state:
        return Skip(state.get("failure", _NOT_YET))
    grants = [Grant(*grant) for grant in state["grants"]]
    if grants[0] in request.grants:
        return request
    jar = cookies.merge(request.cookies, (cookies.Cookie(*cookie) for cookie in state["cookies"]), 0)
    return replace(request, cookies=jar, grants=(*request.grants, *grants), profile=request.live_queue)


def is_signed_out(login: Login, page: Page) -> bool:
    """Return whether a page shows the sign-in form, and not what proves a session."""
    names = {control.attr("name") for control in page.root.select("input[name], select[name]")}
    is_asked = names >= login.fill.keys() and page.root.select_one("input[type=password i]") is not None
    return is_asked and not (login.expect and login.expect.select(page, page.root))


def handle(login: Login, request: Request, capture: Capture) -> Outcome:
    """Return the outcome of a sign-in's page: the filled form, the session, or the failure."""
    try:
        if capture.failure:
            raise ContentError(capture.failure.reason)
        page = Reply(capture.content, capture.url, capture.head.mime, capture.head.charset)
        if target := refresh(page, capture.head):
            return Outcome.of_redirect(replace(request, priority=request.priority + 1), target)
        if request.context[STEP] == "form":
            return _submit(login, request, page)
        _check_reply(login, request, page)
    except (ContentError, DefinitionError) as error:
        reason = secret_references.to_placeholders(f"signing in at {login.url} failed: {error}")
        return Outcome(failure=Failure(Kind.CONTENT, reason), state={"failure": reason})
    return Outcome(state={"cookies": request.cookies, "grants": request.grants}, note="it signed in")


def _submit(login: Login, request: Request, page: Page) -> Outcome:
    token = secret_references.new_token()
    fill = {
        name: [secret_references.reference(value.name, token) if isinstance(value, Variable) else value]
        for name, value in login.fill.items()
    }
    click = forms.click(Tree("", page), _form(login, page), fill)
    if click is None or (click.method != "POST" and token not in click.url):
        raise ContentError("login.form selects no form or submit button that can be sent")
    if not secret_references.is_same_site(origin := urls.origin(login.url), click.url):
        raise ContentError(f"its form goes to {urls.origin(click.url)}, for which the secret is not meant")
    submission = RequestBuilder(request, request.tag).build(
        click,
        headers=[("Origin", urls.origin(page.url))],
        context={STEP: "reply"},
        tag=f"{request.tag} reply",
        priority=request.priority + 1,
        grants=[Grant(name, token, origin) for name in login.variables],
    )
    return Outcome([submission], passwords=passwords_of([submission]))


def _form(login: Login, page: Page) -> Element:
    """Return what `form` selects, or else the form that has every field to fill, and the fewest others."""
    if login.form:
        found = [match for match in login.form.select(page, page.root) if isinstance(match, Element)]
        if not found:
            raise ContentError("login.form matches nothing")
        return found[0]
    tree = Tree("", page)
    fields = {form: forms.field_names(tree, form) for form in page.root.select("form")}
    if fitting := [form for form, names in fields.items() if names >= login.fill.keys()]:
        return min(fitting, key=lambda form: len(fields[form]))
    offered = ", ".join(sorted(set().union(*fields.values()))[:20]) or "none"
    raise ContentError(f"no form has the fields {', '.join(login.fill)}. The page's fields are: {offered}")


def _check_reply(login: Login, request: Request, page: Page) -> None:
    if login.expect:
        if not login.expect.select(page, page.root):
            raise ContentError("the reply lacks what login.expect selects. Check the name and the password")
    elif is_signed_out(login, page):
        raise ContentError("the site shows its form again. Check the name and the password")
    elif refusal := _REFUSAL.search(line_of(page.root)):
        raise ContentError(f"the site says {refusal[0]!r}. Check the name and the password")
    if not request.cookies:
        raise ContentError("the site set no cookie, so there is no session")
