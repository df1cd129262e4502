"""Each URL's output folder: its name, and the files in it, which can be written again from the store."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields

from pydantic_core import to_json

from gleanery.export.file_names import MAX_NAME
from gleanery.inputs.urllist import UrlList
from gleanery.jobs.scrape.bibjson import bibjson
from gleanery.jobs.scrape.main_text import MAIN_TEXT, TEXT
from gleanery.jobs.scrape.results import (
    BIBJSON,
    MANIFEST,
    MARKDOWN_FILE,
    RESULTS,
    TEXT_FILE,
    Result,
    with_findings,
)
from gleanery.jobs.scrape.rows import Findings, Row
from gleanery.model.errors import ContentError, WorkspaceError
from gleanery.model.request import Json, digest
from gleanery.store import captures, output_paths, scopes
from gleanery.workspace.folder import Workspace
from gleanery.workspace.output_files import OutputFiles

BATCH = 100
MAX_ERRORS = 10  # in a URL's reason. Its manifest has all


def assign(listed: UrlList, earlier: dict[str, Json], *, numbered: bool) -> tuple[dict[str, Json], str]:
    """Return the folders of each listed or earlier URL, and a note for the user if numbers have shifted.

    Each URL gets its `folders`, and as `start` the number from which its list is counted on. Numbers follow
    the list as it is given. A list that shares no URL with the numbered ones is another list, and starts
    after them.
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
        for number, url in enumerate(listed.entries, start + 1):
            if url:
                folders[url].append(str(number))
                if owners.get(str(number), url) != url:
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
    """Return quickscrape's name for a URL's folder, with a hash if it would be too long or is taken."""
    name = re.sub(r'[:?*"<>|\\]', "", re.sub("/+", "_", url)).rstrip(".")
    if len(name) > MAX_NAME or name.casefold() in taken:
        name = f"{name[: MAX_NAME - 17]}-{digest(url) % 2**64:016x}"
    taken.add(name.casefold())
    return name


def write_finished(workspace: Workspace, run: int) -> int:
    """Write the folders of a batch of URLs whose requests have all ended, and return how many URLs."""
    with workspace.store.read() as db:
        drained = scopes.drained(db, run, BATCH)
    if not drained:
        return 0
    built = list(with_findings(workspace, (scope._replace(reason="") for scope in drained)))
    finished = [result for _, result in built]
    with workspace.store.read() as db:
        stored = captures.by_id(
            db, (download.capture for result in finished for download in result.downloads if download.capture)
        )
    plans = [_plan(workspace, findings, result, stored) for findings, result in built]
    if not workspace.has_output_files:  # The same command writes them when it is run again.
        plans = [{} for _ in plans]
    foreign = workspace.claim_output_paths([path for plan in plans for path in plan])
    with OutputFiles(workspace) as files:
        reasons = [_write(files, foreign, plan, result) for plan, result in zip(plans, finished, strict=True)]
    workspace.store.commit_concurrently(lambda db: scopes.finish(db, zip(drained, reasons, strict=True)))
    return len(drained)


def _write(files: OutputFiles, foreign: set[str], plan: dict[str, Iterable[bytes]], result: Result) -> str:
    """Write a URL's files, except the `foreign` paths, and return all the URL's errors as one text."""
    for path in sorted(foreign & plan.keys()):
        result.errors.append(f"{path} was not written, as the file of that name is not ours. Move it away")
    for path, chunks in plan.items():
        try:
            if path not in foreign:
                with files.write(path) as file:
                    file.writelines(chunks)
        except ContentError as error:
            result.errors.append(f"{path} was not written: {error} Fetch it again with --new-run")
    more = len(result.errors) - MAX_ERRORS
    return "; ".join(result.errors[:MAX_ERRORS]) + (f"; and {more:,} more" if more > 0 else "")


def is_written(workspace: Workspace, folders: list[str]) -> bool:
    """Return whether the folders still hold all that their manifests list."""
    for folder in folders:
        manifest = _manifest(workspace, folder)
        names = [download["file"] for download in manifest.get("downloads", ()) if download["file"]]
        names += [TEXT_FILE, MARKDOWN_FILE] if manifest.get("scraper") == MAIN_TEXT else []
        if not manifest or not all((workspace.folder / folder / name).exists() for name in [RESULTS, *names]):
            return False
    return True


def _plan(
    workspace: Workspace, findings: Findings, result: Result, stored: dict[str, captures.StoredCapture]
) -> dict[str, Iterable[bytes]]:
    """Return the path and content of a URL's files. The manifest is last, so that what it lists exists."""

    def body(capture: str) -> Iterable[bytes]:
        try:
            loaded = workspace.load(stored[capture])
        except WorkspaceError as error:  # A damaged record costs one file, and does not stop the run.
            raise ContentError(error) from error
        yield from loaded.decoded(limit=2**63)

    def manifest(folder: str, older: list[str]) -> Iterable[bytes]:
        data = {field.name: getattr(result, field.name) for field in fields(result)}
        data |= {"downloads": list(map(asdict, result.downloads))}
        del data["values"], data["folder"]
        names = [
            path.removeprefix(f"{folder}/")
            for path in older
            if path not in plan and (workspace.folder / path).exists()
        ]
        yield _json(data | {"older_files": names} if names else data)

    scope = findings.scope
    plan: dict[str, Iterable[bytes]] = {}
    for folder in scope.data["folders"]:
        older = []
        if (owner := _manifest(workspace, folder).get("url")) == result.url:
            with workspace.store.read() as db:
                older = output_paths.under(db, folder)
        elif owner:
            workspace.clear_output_files(folder)  # The URL that had this folder has moved to another.
        plan |= {
            f"{folder}/{download.file}": body(download.capture)
            for download in result.downloads
            if download.capture
        }
        if findings.has_rows:
            plan[f"{folder}/{RESULTS}"] = _rows_json(findings.rows(workspace))
        elif result.scraper:
            plan[f"{folder}/{RESULTS}"] = [
                _json({name: {"value": value} for name, value in result.values.items()})
            ]
        if findings.is_main_text:
            plan[f"{folder}/{TEXT_FILE}"] = [f"{result.values[TEXT][0]}\n".encode()]
            plan[f"{folder}/{MARKDOWN_FILE}"] = [f"{findings.markdown}\n".encode()]
        if result.scraper and scope.data["bibjson"]:
            plan[f"{folder}/{BIBJSON}"] = [_json(bibjson(result))]
        plan[f"{folder}/{MANIFEST}"] = manifest(folder, older)
    return plan


def _manifest(workspace: Workspace, folder: str) -> Json:
    """Return a folder's manifest, or an empty dict if it has none that gleanery wrote."""
    with contextlib.suppress(OSError, ValueError):
        manifest = json.loads((workspace.folder / folder / MANIFEST).read_bytes())
        if isinstance(manifest, dict) and "captures" in manifest:
            return manifest
    return {}


def _rows_json(rows: Iterable[Row]) -> Iterator[bytes]:
    """Yield a listing's results.json in pieces, with a row on each line."""
    yield b'{"rows": {"value": ['
    for number, row in enumerate(rows):
        yield (b",\n" if number else b"\n") + to_json(row.values)
    yield b"\n]}}\n"


def _json(data: Json) -> bytes:
    return to_json(data, indent=2) + b"\n"  # json.dumps indents in Python, which is ten times slower.
