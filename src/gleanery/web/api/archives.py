"""The JSON API's routes for micro archives."""

from dataclasses import asdict
from typing import Annotated

from fastapi import Query, Request
from pydantic import Field

from gleanery.jobs.archive import addresses, corrections, diff
from gleanery.jobs.archive import submission as archive_submission
from gleanery.jobs.archive.search import results
from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.server.supervisor import OPEN_TIMEOUT
from gleanery.store import archives
from gleanery.web.routing import SlowHelperDep, SupervisorDep, VersionStoreDep, api_router

MAX_HITS = 100  # in one reply

router = api_router("archives")


class Seed(Model):
    """The page from which an archive's spec is suggested."""

    spec: str = Field(description="A URL, or a ?spec= link.")


class Publication(Model):
    """Whether an archive's version is open to anyone."""

    published: bool


class Move(Model):
    """The archive to which a version is moved."""

    into: str | None = Field(None, description="An archive's name, old or new. Without it, one is made up.")
    dry_run: bool = Field(False, description="Whether only to say what the move would do.")


@router.post("/specs")
def suggest_spec(supervisor: SupervisorDep, helper: SlowHelperDep, seed: Seed) -> Json:
    """Return a suggested spec for archiving a URL."""
    return {
        "spec": helper.call(OPEN_TIMEOUT, archive_submission.propose, supervisor.server_config, seed.spec)
    }


@router.get("/archives")
def list_archives(version_store: VersionStoreDep) -> list[Json]:
    """Return every version of every archive, newest first."""
    return list(map(_describe, reversed(version_store.entries())))


@router.get("/archives/{archive}")
def get_archive(version_store: VersionStoreDep, archive: str) -> Json:
    """Return an archive's version with its spec and its analysis."""
    entry = version_store.find(archive)
    version = version_store.version(entry.id)
    return _describe(entry) | {"spec": str(version.spec), "analysis": version.analysis}


@router.post("/archives/{archive}")
def publish_archive(
    request: Request, version_store: VersionStoreDep, archive: str, body: Publication
) -> Json:
    """Publish or withdraw a version. A published version's report, pages and files are open to anyone.

    Withdrawing it also ends the replay tickets that open it.
    """
    archive_id = version_store.find(archive).id
    with version_store.workspace.store.write() as db:
        archives.set_published(db, archive_id, published=body.published)
    addresses.follow_server(version_store, request.app.state.archives_url)
    return _describe(version_store.find(archive_id))


@router.get("/archives/{archive}/diff")
def diff_archives(version_store: VersionStoreDep, archive: str, since: str | None = None) -> Json:
    """Return the changes to this version from the version `since`, or else from the one before."""
    old, new = (
        diff.choose_versions(version_store, since, archive)
        if since
        else diff.choose_versions(version_store, archive, None)
    )
    return {
        "old": _describe(old),
        "new": _describe(new),
        "changes": [change._asdict() for change in diff.changes(version_store, old, new)],
        "warnings": diff.warnings(version_store, old, new),
    }


@router.get("/archives/{archive}/search")
def search_archive(
    version_store: VersionStoreDep,
    archive: str,
    q: Annotated[str, Query(description='Words, "phrases" and prefixes*, all of which a page must have.')],
    offset: Annotated[int, Query(ge=0, lt=2**31, description="How many of the best hits to skip.")] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_HITS, description="The most hits to return.")] = results.SHOWN,
) -> Json:
    """Search the words of a version's pages and files. The reply also lists what could not be searched."""
    version = version_store.version(version_store.find(archive).id)
    return asdict(results.search(version_store, version, q, offset, limit))


@router.post("/archives/{archive}/move")
def move_version(version_store: VersionStoreDep, archive: str, body: Move) -> Json:
    """Move a version to another archive or to a new one, and return it with the effects and any warnings."""
    correction = corrections.move(version_store, [archive], body.into, dry_run=body.dry_run)
    return _describe(version_store.find(archive)) | asdict(correction)


@router.delete("/archives/{archive}")
def remove_version(
    version_store: VersionStoreDep, archive: str, dry_run: bool = False, force: bool = False
) -> Json:
    """Remove a version for good, and return the effects. One that is published or deposited needs `force`."""
    ids = corrections.resolve(version_store, [archive])
    entry = version_store.find(ids[0])
    if (entry.is_published or entry.deposit) and not (force or dry_run):
        warnings = corrections.remove(version_store, ids, dry_run=True).warnings
        raise InputError(f"{' '.join(warnings)} To remove it all the same, add force=true.")
    return asdict(corrections.remove(version_store, ids, dry_run=dry_run))


def _describe(entry: archives.ArchiveEntry) -> Json:
    shown = {name: value for name, value in entry._asdict().items() if name not in ("links", "source")}
    return shown | {
        "url": entry.links["url"],
        "published": entry.is_published,
        "deposit": entry.deposit or None,
    }
