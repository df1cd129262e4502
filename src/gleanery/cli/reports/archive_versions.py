"""Archives and their differences, in words and tables."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from gleanery.cli.terminal import Part, err, out, say, table
from gleanery.jobs.archive import diff
from gleanery.jobs.archive.exports import wacz
from gleanery.jobs.archive.exports.site import INDEX, WACZ
from gleanery.jobs.archive.specs.spec import Spec, time_of
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.units import count, iso
from gleanery.store.archives import ArchiveEntry
from gleanery.workspace.folder import Workspace
from gleanery.workspace.location import LOCATION_FILE, STORE_FILE

MOST_LINES = 20

_STYLES = {"added": "green", "returned": "green", "died": "red", "removed": "dim", "+": "green", "-": "red"}


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[VersionStore]:
    with Workspace(folder) as workspace:
        yield VersionStore(workspace)


def show_spec(spec: Spec) -> None:
    if out.is_terminal:
        for line in str(spec).splitlines():
            say(out, line)
    else:
        print(spec, end="", flush=True)


def show_entries(entries: list[ArchiveEntry]) -> None:
    rows: list[list[Part]] = [
        [
            one.id[:SHORT],
            str(one.number),
            _when(one),
            f"{one.resources:,}",
            (f"{one.failed:,}", "red" * bool(one.failed)),
            one.title,
        ]
        for one in entries
    ]
    if rows:
        table(out, ["id", "version", "anchor (UTC)", "resources", "failed", "title"], rows, right=[1, 3, 4])
    else:
        say(err, "It holds no archive yet. Make one with gleanery archive.")


def show_diff(shelf: VersionStore, old: str | None, new: str | None) -> None:
    earlier, later = diff.choose(shelf, old, new)
    versions = (f"version {one.number} ({_when(one)})" for one in (earlier, later))
    say(out, (later.title, "bold"), ", from {} to {}".format(*versions))
    changes = list(diff.changes(shelf, shelf.version(earlier.id), shelf.version(later.id)))
    for change in changes:
        label = (f"{change.change:<9}", _STYLES.get(change.change, "yellow"))
        say(out, label, change.url, (f"  {change.detail}" * bool(change.detail), "dim"))
        for line in change.lines[:MOST_LINES]:
            say(out, (f"{'':<9}{line[0]} {line[1:]}", _STYLES[line[0]]))
        if (more := len(change.lines) - MOST_LINES) > 0:
            say(out, (f"{'':<9}... and {count(more, 'more line')}", "dim"))
    same = {held.url for held in shelf.version(later.id).held} - {change.url for change in changes}
    say(out, f"{count(len(same), 'resource')} unchanged.")


def exported(path: Path) -> list[Path]:
    """The exported versions that it is or, as a site, holds. A workspace gives none."""
    if path.is_file() or (path / WACZ).is_file():
        return [path]
    if not (path / INDEX).is_file() or (path / STORE_FILE).exists() or (path / LOCATION_FILE).exists():
        return []
    return sorted(folder for folder in path.glob("?" * 64) if folder.is_dir())


def verify_exported(path: Path) -> bool:
    """A WACZ file, or a version's folder in a site."""
    version, problems = wacz.check(path if path.is_file() else path / WACZ)
    named = path.resolve().name.removesuffix(".wacz")
    if len(named) == len(version.id) and named != version.id:
        problems.append("its manifest does not match the id in its name.")
    if path.is_dir() and (path / wacz.MANIFEST).read_bytes() != version.manifest.encode():
        problems.append(f"{wacz.MANIFEST} is not the one in {WACZ}.")
    for problem in problems:
        say(out, ("problem: ", "red"), problem)
    result = count(len(problems), "problem") if problems else f"it is the archive {version.id}"
    say(out, f"Read {count(len(version.captures), 'capture')} of {version.title}: {result}.")
    return not problems


def _when(entry: ArchiveEntry) -> str:
    return iso(time_of(entry.timestamp))[:16].replace("T", " ")
