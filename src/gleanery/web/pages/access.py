"""Signing in and out, and the page of tokens."""

import re

from fastapi import Request
from fastapi.responses import RedirectResponse, Response

from gleanery.store import tokens
from gleanery.web import api
from gleanery.web.access_control import cookie_name
from gleanery.web.rendering import render
from gleanery.web.routing import FormDep, SupervisorDep, page_router

SESSION_LIFETIME = 30 * 86_400  # seconds

router = page_router()


@router.api_route("/signin", methods=["GET", "POST"])
def sign_in(request: Request, supervisor: SupervisorDep, form: FormDep) -> Response:
    """Exchange a token or a sign-in link for a session, or else show the sign-in form."""
    given = {**request.query_params, **form}
    secret, next_path = given.get("token", "").strip().rpartition("token=")[2], given.get("next", "")
    store, cookie = supervisor.workspace.store, cookie_name(supervisor.workspace)
    with store.read() as db:
        token = tokens.authenticate(db, secret)
    if token is None:
        return render(
            request, "access/signin.html", 401 if secret else 200, is_wrong=bool(secret), next=next_path
        )
    with store.write() as db:
        tokens.end_session(db, request.cookies.get(cookie, ""))
        session = tokens.begin_session(db, token, SESSION_LIFETIME)
    response = RedirectResponse(next_path if re.fullmatch(r"/(?![/\\])[!-~]*", next_path) else "/", 303)
    is_secure = supervisor.server_config.url.startswith("https:")
    response.set_cookie(cookie, session, SESSION_LIFETIME, secure=is_secure, httponly=True)
    return response


@router.post("/signout")
def sign_out(request: Request, supervisor: SupervisorDep) -> Response:
    """End the session on the server, so that a copy of its cookie is worthless too."""
    cookie = cookie_name(supervisor.workspace)
    with supervisor.workspace.store.write() as db:
        tokens.end_session(db, request.cookies.get(cookie, ""))
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(cookie)
    return response


@router.get("/tokens")
def tokens_page(request: Request, supervisor: SupervisorDep) -> Response:
    return render(request, "access/tokens.html", tokens=api.tokens.list_tokens(supervisor))
