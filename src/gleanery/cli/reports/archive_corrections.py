"""The dialogues of the commands that move, remove and purge versions. Each says what it will do, and asks."""

import sys

from gleanery.cli.terminal import err, say
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.archive import corrections, purging
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model.errors import GleaneryError, InputError, WorkspaceError
from gleanery.model.units import count, size
from gleanery.workspace.folder import Workspace


def move(versions: VersionStore, ids: list[str], into: str | None, *, yes: bool) -> None:
    """Move versions to another archive, once the user has agreed."""
    ids = corrections.resolve(versions, ids)
    _show(corrections.move(versions, ids, into, dry_run=True))
    _confirm("Move?", yes=yes)
    corrections.move(versions, ids, into)
    say(err, "Moved.")


def remove(versions: VersionStore, ids: list[str], *, yes: bool) -> None:
    """Remove versions, once the user has agreed."""
    ids = corrections.resolve(versions, ids)
    _show(corrections.remove(versions, ids, dry_run=True))
    say(err, "Sites and files that you exported are not changed.")
    _confirm("Remove?", yes=yes)
    corrections.remove(versions, ids)
    say(err, f"Removed. To purge: gleanery purge {shell_quote(versions.workspace.folder)}")


def purge(workspace: Workspace, *, yes: bool) -> None:
    """Free the unused captures once the user has agreed, and finish a purge that broke off."""
    with workspace.store.read() as db:
        unused, unfinished = purging.unused_captures(db), purging.unfinished_segments(db)
    if not (unused or unfinished):
        say(err, "There is nothing to free. A purge frees what only removed versions needed.")
        return
    if unused:
        say(err, f"Only removed versions needed {_amount(unused)}.")
        _confirm("Cut them out of the WARC files for good?", yes=yes)
    freed = purging.purge(workspace)
    with workspace.store.read() as db:
        if left := purging.unfinished_segments(db):
            raise WorkspaceError(
                f"{workspace.segments.address(left[0])}: is in use or damaged, so the purge is unfinished. "
                "See gleanery verify, and then purge again."
            )
    say(err, f"Freed {_amount(freed)}." if freed else "Finished an earlier purge.")


def _amount(sizes: dict[str, int]) -> str:
    return f"{count(len(sizes), 'capture')}, about {size(sum(sizes.values()))}"


def _show(correction: corrections.Correction) -> None:
    for effect in correction.effects:
        say(err, effect)
    for warning in correction.warnings:
        say(err, ("warning: ", "yellow"), warning)


def _confirm(question: str, *, yes: bool) -> None:
    """Return if the user agrees, and otherwise raise an error."""
    if yes:
        return
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):  # nothing has echoed the end of the line
        print(file=sys.stderr)
    if not answer:
        raise InputError("no answer came, so nothing was changed. In a script, give --yes.")
    if answer.strip().lower() not in ("y", "yes"):
        raise GleaneryError("nothing was changed.")
