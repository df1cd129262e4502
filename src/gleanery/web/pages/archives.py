"""The app's pages for micro archives."""

import re
from typing import Literal

from fastapi import Request
from fastapi.responses import RedirectResponse, Response

from gleanery.jobs.archive import corrections
from gleanery.jobs.archive.exports import site
from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.submission import read_spec
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.store.archives import ArchiveEntry, withdrawals
from gleanery.web import api, archive_search
from gleanery.web.access_control import new_ticket
from gleanery.web.job_forms import FORMS, TEXT
from gleanery.web.pages.starting import show_form
from gleanery.web.rendering import render
from gleanery.web.routing import PageNumber, VersionStoreDep, page_router

router = page_router()


@router.get("/archives")
def archives(
    request: Request, version_store: VersionStoreDep, page: PageNumber = 1, again: str = ""
) -> Response:
    """Show the archives, or the form for a new version of one.

    A ?spec= link opens the version that it cites, or else fills in the form. Only a click starts a run.
    """
    if "spec" in request.query_params:
        return _follow_link(request, version_store)
    if again:
        earlier = version_store.find(again)
        order = {"spec": version_store.version(earlier.id).unenriched(), "into": earlier.name}
        return _form(request, FORMS["archive"].values(order))
    by_name: dict[str, list[Json]] = {}
    for version in api.archives.list_archives(version_store):
        by_name.setdefault(version["name"], []).append(version)
    return render(request, "archives/list.html", archives=by_name, page=page)


def _follow_link(request: Request, version_store: VersionStore) -> Response:
    """Redirect to the version that a Micrawler link cites, or else show the form with its spec."""
    try:
        link = links.read_link(f"?{request.url.query}")
        if link is None or not link.value.strip():
            fault = "a spec that cannot be read" if request.query_params["spec"].strip() else "an empty spec"
            raise InputError(f"this link has {fault}. Check that it was copied whole.")
        spec = read_spec(link.value)
        timestamp = link.timestamp or spec.timestamp
        wanted = time_of(timestamp) if timestamp else None
    except InputError as error:
        return _form(request, {"view": TEXT, "spec": request.query_params["spec"]}, problem=str(error))
    for entry in (entry for entry in version_store.entries() if time_of(entry.timestamp) == wanted):
        urls = {resource.url for resource in version_store.version(entry.id).results}
        if (spec.source and entry.source == spec.source) or urls == set(spec.urls):
            return RedirectResponse(f"/archives/{entry.id}/")
    text = re.sub(r"^@\d+\n", "", spec.text or spec.source)
    if wanted is None:
        return _form(request, {"view": TEXT, "spec": text})
    note = f"this link cites its pages as of {iso(wanted)[:10]}, and no such version is kept here."
    return _form(request, {"view": TEXT, "spec": f"@{timestamp}\n{text}"}, note=note)


def _form(request: Request, values: dict[str, str], problem: str = "", note: str = "") -> Response:
    """Return the form for an archive or, for someone who may only read, what it would have held."""
    if request.state.token.may_write:
        return show_form(request, "archive", values, problem, note)
    message = problem or note or "no version here answers to this link."
    return render(request, "access/read_only.html", 404, message=message, text=values.get("spec", ""))


@router.get("/archives/")
def to_archives() -> Response:
    return RedirectResponse("/archives")


@router.get("/archives/{archive}")
def to_report(version_store: VersionStoreDep, archive: str) -> Response:
    """Redirect to an archive's report, since a cited link often loses its last slash."""
    return RedirectResponse(f"/archives/{version_store.find(archive).id}/")


@router.get("/archives/{archive}/")
def report(request: Request, version_store: VersionStoreDep, archive: str) -> Response:
    """Show an archive's report: within the app when signed in, or else by itself."""
    entry = version_store.find(archive)
    if entry.id != archive:
        return RedirectResponse(f"/archives/{entry.id}/")
    values = site.StaticSite(version_store, entry).report()
    if request.state.token:
        values |= {
            "versions": version_store.of_archive(entry.name),
            "wacz_url": _wacz_url(request, version_store, entry),
        }
    return archive_search.report(request, values)


def _wacz_url(request: Request, version_store: VersionStore, entry: ArchiveEntry) -> str:
    """Return where a replay tool can read a version's WACZ. A private version's address has a ticket."""
    path = f"/archives/{entry.id}/{site.WACZ}"
    if not entry.is_published:
        with version_store.workspace.store.read() as db:
            path = new_ticket(request.state.token, path, withdrawals(db, entry.id)) + path
    return f"{request.app.state.supervisor.server_config.url}{path}"


@router.get("/diff/{archive}")
def diff(
    request: Request, version_store: VersionStoreDep, archive: str, since: str | None = None
) -> Response:
    comparison = api.archives.diff_archives(version_store, archive, since)
    versions = version_store.of_archive(comparison["new"]["name"])
    return render(request, "archives/diff.html", versions=versions, **comparison)


@router.get("/versions/{archive}")
def move_or_remove(
    request: Request,
    version_store: VersionStoreDep,
    archive: str,
    action: Literal["", "move", "remove"] = "",
    into: str = "",
) -> Response:
    """Show the forms that move or remove a version or, given an action, ask whether to take it."""
    (archive_id,) = corrections.resolve(version_store, [archive])
    correction, problem = None, ""
    try:
        if action == "move":
            correction = corrections.move(version_store, [archive_id], into.strip() or None, dry_run=True)
        elif action == "remove":
            correction = corrections.remove(version_store, [archive_id], dry_run=True)
    except InputError as error:
        problem = str(error)
    return render(
        request,
        "archives/move_or_remove.html",
        entry=version_store.find(archive_id),
        names=sorted({entry.name for entry in version_store.entries()}),
        action=action,
        into=into,
        correction=correction,
        problem=problem,
    )
