"""Each URL's folder: which it is, and the files in it. They are views, and can be written again."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, fields

from pydantic_core import to_json

from gleanery.inputs.urllist import UrlList
from gleanery.jobs.scrape.bibjson import bibjson
from gleanery.jobs.scrape.downloads import MAX_NAME
from gleanery.jobs.scrape.results import BIBJSON, MANIFEST, RESULTS, Result, results
from gleanery.model.errors import ContentError, WorkspaceError
from gleanery.model.request import Json, digest
from gleanery.store import captures, output_paths, scopes
from gleanery.store.scopes import Scope
from gleanery.workspace.folder import Workspace
from gleanery.workspace.output_files import OutputFiles

BATCH = 100


def assign(listed: UrlList, earlier: dict[str, Json], *, numbered: bool) -> tuple[dict[str, Json], str]:
    """Where each listed or earlier URL goes, and a note if the user should know something.

    A URL has its `folders`, and the number that its list is counted on from, its `start`. Numbers
    follow the list as it stands now. A list that shares no URL with those that are numbered already
    is another list, and starts after them.
    """
    folders: dict[str, list[str]] = defaultdict(list)
    starts = {url: data["start"] for url, data in earlier.items() if data.get("start") is not None}
    owners = {name: url for url, data in earlier.items() for name in data["folders"] if name.isdecimal()}
    note = ""
    if numbered:
        start = min(
            (starts[url] for url in listed.urls if url in starts), default=max(map(int, owners), default=0)
        )
        starts |= dict.fromkeys(listed.urls, start)
        if start:
            note = f"another list has the folders up to {start}, so this one is numbered from {start + 1}."
        for place, url in enumerate(listed.places, start + 1):
            if url:
                folders[url].append(str(place))
                if owners.get(str(place), url) != url:
                    note = "the list has changed, so its folders are numbered anew."
    taken = {name.casefold() for names in folders.values() for name in names}
    for url, data in earlier.items():
        folders[url] += [name for name in data["folders"] if name.casefold() not in taken]
    taken |= {name.casefold() for names in folders.values() for name in names}
    for url in [*(() if numbered else listed.urls), *(url for url, names in folders.items() if not names)]:
        if all(name.isdecimal() for name in folders[url]):
            folders[url].insert(0, _name_for(url, taken))
    return {url: {"folders": names, "start": starts.get(url)} for url, names in folders.items()}, note


def _name_for(url: str, taken: set[str]) -> str:
    """As quickscrape names it, with a hash where that would be too long or not distinct."""
    name = re.sub(r'[:?*"<>|\\]', "", re.sub("/+", "_", url)).rstrip(".")
    if len(name) > MAX_NAME or name.casefold() in taken:
        name = f"{name[: MAX_NAME - 17]}-{digest(url) % 2**64:016x}"
    taken.add(name.casefold())
    return name


def settle(workspace: Workspace, run: int) -> int:
    """Write the folders of some scopes that have drained, and return how many."""
    with workspace.store.read() as db:
        drained = scopes.drained(db, run, BATCH)
    if not drained:
        return 0
    found = list(results(workspace, (scope._replace(reason="") for scope in drained)))
    with workspace.store.read() as db:
        stored = captures.by_id(db, (d.capture for result in found for d in result.downloads if d.capture))
    plans = [_plan(workspace, scope, result, stored) for scope, result in zip(drained, found, strict=True)]
    plans = plans if workspace.has_output_files else [{} for _ in plans]  # the same command writes them later
    foreign = workspace.claim([path for plan in plans for path in plan])
    with OutputFiles(workspace) as drafts:
        reasons = [_write(drafts, foreign, plan, result) for plan, result in zip(plans, found, strict=True)]
    with workspace.store.write() as db:
        scopes.settle(db, zip(drained, reasons, strict=True))
    return len(drained)


def _write(drafts: OutputFiles, foreign: set[str], plan: dict[str, Iterable[bytes]], result: Result) -> str:
    """Returns all that went wrong with this URL."""
    for path in sorted(foreign & plan.keys()):
        result.errors.append(f"{path} was not written, as the file of that name is not ours. Move it away")
    for path, chunks in plan.items():
        try:
            if path not in foreign:
                with drafts.write(path) as file:
                    file.writelines(chunks)
        except ContentError as error:
            result.errors.append(f"{path} was not written: {error} Fetch it again with --new-run")
    return "; ".join(result.errors)


def is_written(workspace: Workspace, folders: list[str]) -> bool:
    """Whether the folders still hold all that their manifests list."""
    for folder in folders:
        manifest = _manifest(workspace, folder)
        names = [download["file"] for download in manifest.get("downloads", ()) if download["file"]]
        if not manifest or not all((workspace.folder / folder / name).exists() for name in [RESULTS, *names]):
            return False
    return True


def _plan(
    workspace: Workspace, scope: Scope, result: Result, stored: dict[str, captures.StoredCapture]
) -> dict[str, Iterable[bytes]]:
    """Each file's path and content. The manifest comes last, so what it lists is there."""

    def body(capture: str) -> Iterable[bytes]:
        try:
            loaded = workspace.load(stored[capture])
        except WorkspaceError as error:  # a damaged record costs its own file, and does not stop the run
            raise ContentError(error) from error
        yield from loaded.decoded(limit=2**63)

    def manifest(folder: str, older: list[str]) -> Iterable[bytes]:
        about = {field.name: getattr(result, field.name) for field in fields(result)}
        about |= {"downloads": list(map(asdict, result.downloads))}
        del about["values"], about["folder"]
        names = [
            path.removeprefix(f"{folder}/")
            for path in older
            if path not in plan and (workspace.folder / path).exists()
        ]
        yield _json(about | {"older_files": names} if names else about)

    plan: dict[str, Iterable[bytes]] = {}
    for folder in scope.data["folders"]:
        older = []
        if (owner := _manifest(workspace, folder).get("url")) == result.url:
            with workspace.store.read() as db:
                older = output_paths.under(db, folder)
        elif owner:
            workspace.clear_output_files(folder)  # its former URL has another folder now
        plan |= {f"{folder}/{d.file}": body(d.capture) for d in result.downloads if d.capture}
        if result.scraper:
            plan[f"{folder}/{RESULTS}"] = [
                _json({name: {"value": value} for name, value in result.values.items()})
            ]
        if result.scraper and scope.data["bibjson"]:
            plan[f"{folder}/{BIBJSON}"] = [_json(bibjson(result))]
        plan[f"{folder}/{MANIFEST}"] = manifest(folder, older)
    return plan


def _manifest(workspace: Workspace, folder: str) -> Json:
    with contextlib.suppress(OSError, ValueError):
        found = json.loads((workspace.folder / folder / MANIFEST).read_bytes())
        if isinstance(found, dict) and "captures" in found:
            return found
    return {}


def _json(data: Json) -> bytes:
    return to_json(data, indent=2) + b"\n"  # json.dumps indents in Python, ten times slower
