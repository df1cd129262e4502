"""The output of the commands that list, compare and verify an archive's versions."""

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

MAX_LINES = 20

_STYLES = {"added": "green", "returned": "green", "died": "red", "removed": "dim", "+": "green", "-": "red"}


@contextlib.contextmanager
def open_versions(folder: Path) -> Iterator[VersionStore]:
    """Open a workspace, and yield its versions."""
    with Workspace(folder) as workspace:
        yield VersionStore(workspace)


def show_spec(spec: Spec) -> None:
    """Print a spec: exactly to a file or a pipe, and without control characters to a terminal."""
    if out.is_terminal:
        for line in str(spec).splitlines():
            say(out, line)
    else:
        print(spec, end="", flush=True)


def show_entries(entries: list[ArchiveEntry]) -> None:
    """Print a table of versions."""
    rows: list[list[Part]] = [
        [
            entry.id[:SHORT],
            str(entry.number),
            _anchor(entry),
            f"{entry.resources:,}",
            (f"{entry.failed:,}", "red" if entry.failed else ""),
            entry.title,
        ]
        for entry in entries
    ]
    if rows:
        table(out, ["id", "version", "anchor (UTC)", "resources", "failed", "title"], rows, right=[1, 3, 4])
    else:
        say(err, "The workspace holds no archive yet. Make one with gleanery archive.")


def show_diff(versions: VersionStore, old: str | None, new: str | None) -> None:
    """Print the differences between the two versions that `diff.choose_versions` finds for these ids."""
    earlier, later = diff.choose_versions(versions, old, new)
    first, second = (f"version {entry.number} ({_anchor(entry)})" for entry in (earlier, later))
    say(out, (later.title, "bold"), f", from {first} to {second}")
    changes = list(diff.changes(versions, versions.version(earlier.id), versions.version(later.id)))
    for change in changes:
        label = (f"{change.change:<9}", _STYLES.get(change.change, "yellow"))
        say(out, label, change.url, (f"  {change.detail}" if change.detail else "", "dim"))
        for line in change.lines[:MAX_LINES]:
            say(out, (f"{'':<9}{line[0]} {line[1:]}", _STYLES[line[0]]))
        if (more := len(change.lines) - MAX_LINES) > 0:
            say(out, (f"{'':<9}... and {count(more, 'more line')}", "dim"))
    listed = {result.url for result in versions.version(later.id).results}
    unchanged = listed - {change.url for change in changes}
    say(out, f"{count(len(unchanged), 'resource')} unchanged.")


def find_exported(path: Path) -> list[Path]:
    """Return the exported versions at a path: a WACZ file, a version's folder, or all those of a site.

    A workspace gives none.
    """
    if path.is_file() or (path / WACZ).is_file():
        return [path]
    if not (path / INDEX).is_file() or (path / STORE_FILE).exists() or (path / LOCATION_FILE).exists():
        return []
    return sorted(folder for folder in path.glob("?" * 64) if folder.is_dir())


def verify_exported(path: Path) -> bool:
    """Check a WACZ file or a version's folder in a site, print the result, and return whether it passed."""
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


def _anchor(entry: ArchiveEntry) -> str:
    return iso(time_of(entry.timestamp))[:16].replace("T", " ")
