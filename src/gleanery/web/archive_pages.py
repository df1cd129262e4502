"""The app's pages for micro archives."""

import re
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from gleanery.jobs.archive import corrections
from gleanery.jobs.archive.exports import site
from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.specs.spec import time_of
from gleanery.jobs.archive.submission import read_spec
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.store.archives import ArchiveEntry, withdrawals
from gleanery.web import archive_api, archive_search
from gleanery.web.access_control import new_ticket
from gleanery.web.rendering import render
from gleanery.web.routing import PageNumber, VersionStoreDep

router = APIRouter(include_in_schema=False)


@router.get("/archives")
def archives(
    request: Request, version_store: VersionStoreDep, page: PageNumber = 1, again: str = ""
) -> Response:
    """Show the archives and the form for a new one.

    A ?spec= link fills in the form, or opens the version that it cites. Only a click starts a run.
    """
    earlier = version_store.find(again) if again else None
    text, into = (version_store.version(earlier.id).unenriched(), earlier.name) if earlier else ("", "")
    problem = ""
    try:
        if link := links.read_link(f"?{request.url.query}"):
            spec = read_spec(link.value)
            timestamp = link.timestamp or spec.timestamp
            wanted = set(spec.urls)
            for entry in version_store.entries():
                if not timestamp or time_of(entry.timestamp) != time_of(timestamp):
                    continue
                has_same_source = bool(spec.source) and entry.source == spec.source
                if (
                    has_same_source
                    or {resource.url for resource in version_store.version(entry.id).results} == wanted
                ):
                    return RedirectResponse(f"/archives/{entry.id}/")
            body = re.sub(r"^@\d+\n", "", spec.text or spec.source)
            text = f"@{timestamp}\n{body}" if timestamp else body
    except InputError as error:
        text, problem = request.query_params.get("spec", ""), str(error)
    by_name: dict[str, list[Json]] = {}
    for version in archive_api.list_archives(version_store):
        by_name.setdefault(version["name"], []).append(version)
    return render(
        request, "archives.html", text=text, into=into, problem=problem, archives=by_name, page=page
    )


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
    comparison = archive_api.diff_archives(version_store, archive, since)
    versions = version_store.of_archive(comparison["new"]["name"])
    return render(request, "diff.html", versions=versions, **comparison)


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
        "move_or_remove.html",
        entry=version_store.find(archive_id),
        names=sorted({entry.name for entry in version_store.entries()}),
        action=action,
        into=into,
        correction=correction,
        problem=problem,
    )
