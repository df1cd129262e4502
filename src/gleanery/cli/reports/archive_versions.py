"""The output of the commands that list, compare and verify an archive's versions."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin

from gleanery.cli.terminal import Part, err, out, say, table
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.archive import diff, identity
from gleanery.jobs.archive.config import PORT
from gleanery.jobs.archive.exports import wacz
from gleanery.jobs.archive.exports.site import INDEX, WACZ
from gleanery.jobs.archive.report import ArchiveReport
from gleanery.jobs.archive.specs import names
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


def show_archive_and_cap(report: ArchiveReport) -> None:
    """Print any guess at a name, which archive the version is in and why, and last whether it hit the cap."""
    if not report.id:
        return
    with open_versions(report.output) as versions:
        entries = versions.entries()
    for entry in (entry for entry in entries if entry.id == report.id):
        how = "It starts the archive " if entry.number == 1 else "It joins the archive "
        if report.spec and (guess := names.guesses(report.spec)):
            say(err, ("note: ", "cyan"), f"{guess}.")
        say(err, how, (entry.name, "bold"), f": {entry.reason}." if entry.reason else ".")
        command = f"gleanery regroup {shell_quote(report.output)} {entry.id[:SHORT]}"
        if entry.reason == identity.UNMATCHED and len(entries) > 1:
            say(err, f"If it belongs to another: {command} --into NAME")
        elif entry.reason in identity.Match.__members__.values():
            say(err, f"If it does not belong there: {command}")
    if report.pages_over_cap:
        say(
            err,
            ("It stopped at the cap: ", "yellow"),
            f"{count(report.pages, 'page')} kept, and {report.pages_over_cap:,} skipped. "
            "To raise it, give --max-pages.",
        )


def show_entries(entries: list[ArchiveEntry]) -> None:
    """Print a table of versions. A last column marks those that are published or deposited, if any is."""
    if not entries:
        say(err, "The workspace holds no archive yet. Make one with gleanery archive.")
        return
    titles = ["id", "version", "anchor (UTC)", "resources", "failed", "archive", "title"]
    sources = {entry.series: entry.source for entry in entries if entry.number == 1}
    rows: list[list[Part]] = [
        [
            entry.id[:SHORT],
            str(entry.number),
            _anchor(entry),
            f"{entry.resources:,}",
            (f"{entry.failed:,}", "red" if entry.failed else ""),
            entry.name,
            # A title such as "Home" would not show that a version is in the wrong archive.
            entry.title
            if entry.source in ("", sources[entry.series])
            else f"{entry.title}, from {entry.source}",
        ]
        for entry in entries
    ]
    marks = [", ".join(filter(None, ("published" * entry.is_published, entry.deposit))) for entry in entries]
    if any(marks):
        titles.append("public")
        rows = [[*row, (mark, "green")] for row, mark in zip(rows, marks, strict=True)]
    table(out, titles, rows, right=[1, 3, 4])


def show_diff(
    versions: VersionStore,
    old: str | None,
    new: str | None,
    *,
    every_line: bool = False,
    with_links: bool = False,
) -> None:
    """Print the differences between the two versions that `diff.choose_versions` finds for these ids."""
    earlier, later = diff.choose_versions(versions, old, new)
    first, second = (
        f"version {entry.number}{f' of {entry.name}' * (earlier.name != later.name)} "
        f"(anchor {_anchor(entry)})"
        for entry in (earlier, later)
    )
    for warning in diff.warnings(versions, earlier, later):
        say(err, ("warning: ", "yellow"), warning)
    say(out, (later.title, "bold"), f", from {first} to {second}")
    changes = diff.changes(versions, earlier, later)
    for change in changes:
        label = (f"{change.change:<9}", _STYLES.get(change.change, "yellow"))
        say(out, label, change.url, (f"  {change.detail}" if change.detail else "", "dim"))
        shown = change.lines if every_line else change.lines[:MAX_LINES]
        for line in shown:
            say(out, (f"{'':<9}{line[0]} {line[1:]}", _STYLES[line[0]]))
        if more := len(change.lines) - len(shown):
            say(out, (f"{'':<9}... and {count(more, 'more line')}, which --all shows", "dim"))
        for name, link in (("old", change.old_copy), ("new", change.new_copy)):
            if link and with_links:
                say(out, (f"{'':<9}{name} copy: {urljoin(f'http://127.0.0.1:{PORT}', link)}", "dim"))
    listed = {result.url for result in versions.version(later.id).results}
    listed -= set(diff.uncompared(versions, earlier, later))
    unchanged = listed - {url for change in changes for url in change.resources}
    say(out, f"{count(len(unchanged), 'resource')} unchanged.")
    if with_links and changes:
        say(err, f"The copies open while this runs: gleanery replay {shell_quote(versions.workspace.folder)}")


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
