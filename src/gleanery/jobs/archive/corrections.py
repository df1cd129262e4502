"""Moving versions to another archive, and removing them. Neither changes a version's id or its captures."""

from collections.abc import Sequence
from dataclasses import dataclass

from gleanery.jobs.archive import identity, purging
from gleanery.jobs.archive.search import texts
from gleanery.jobs.archive.startup import JOB
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.errors import InputError, NotFoundError
from gleanery.model.units import count, size
from gleanery.store import archives, copy_checks, runs
from gleanery.store.archives import ArchiveEntry
from gleanery.store.database import Db


@dataclass(frozen=True, slots=True)
class Correction:
    """What a move or a removal does, in sentences for the user who is to confirm it."""

    effects: list[str]
    warnings: list[str]  # about the versions that others may have seen or cited


def move(
    versions: VersionStore, ids: Sequence[str], into: str | None, *, dry_run: bool = False
) -> Correction:
    """Move versions to the archive named `into`, which is made if need be, or else to a new one.

    With `dry_run`, nothing is changed. Raises InputError if the move would change nothing.
    """
    name = identity.read_name(into)
    full_ids = resolve(versions, ids)
    store = versions.workspace.store
    with store.read() if dry_run else store.write() as db:
        before = archives.list_all(db)
        chosen = _chosen(before, full_ids)
        existing = archives.find_name(before, name)
        if not name and chosen == [entry for entry in before if entry.name == chosen[0].name]:
            raise InputError(f"the archive {chosen[0].name} holds no other version. Name one to move into.")
        name = existing or name or archives.new_name(chosen[0].source, chosen[0].title, _names(before))
        if not (moving := {entry.id: entry for entry in chosen if entry.name != name}):
            raise InputError(f"nothing would move, since the archive {name} holds that already.")
        placed = [
            entry._replace(name=name, reason=identity.MOVED) if entry.id in moving else entry
            for entry in before
        ]
        after = _numbered(placed, {name, *_names(chosen)})
        if not dry_run:
            archives.set_places(db, _changed(before, after))
    target = name if existing else f"a new archive, {name}"
    effects = [
        f"{_label(moving[entry.id])} becomes version {entry.number} of {target}."
        for entry in after
        if entry.id in moving
    ]
    warnings = [
        f"{entry.id[:SHORT]} {state}. Its address and its citations stay as they are."
        for entry in moving.values()
        for state in _public_states(entry)
    ]
    return Correction([*effects, *_effects_on_others(before, after, set(moving))], warnings)


def remove(versions: VersionStore, ids: Sequence[str], *, dry_run: bool = False) -> Correction:
    """Remove versions for good. Their captures stay until a purge. With `dry_run`, nothing is changed."""
    full_ids = resolve(versions, ids)
    store = versions.workspace.store
    with store.read() as db:
        chosen = _chosen(archives.list_all(db), full_ids)
        unused = purging.unused_captures(db, chosen)
    with store.read() if dry_run else store.write() as db:
        before = archives.list_all(db)
        chosen = _chosen(before, full_ids)
        after = _numbered([entry for entry in before if entry.id not in full_ids], _names(chosen))
        if not dry_run:
            _delete(db, chosen)
            archives.set_places(db, _changed(before, after))
    if not dry_run:
        texts.forget_removed(versions)
    freed = (
        f"A purge then frees {count(len(unused), 'capture')}, about {size(sum(unused.values()))}, "
        "which no other version needs."
        if unused
        else "A purge then frees nothing, since other versions need the same captures."
    )
    effects = [f"{_label(entry)} cannot be restored once it is removed." for entry in chosen]
    warnings = [
        f"{entry.id[:SHORT]} {state}. "
        + (
            "The deposit stays, and only its provider can withdraw it."
            if is_deposit
            else "Links to it will break."
        )
        for entry in chosen
        for state, is_deposit in _public_states(entry).items()
    ]
    return Correction([*effects, *_effects_on_others(before, after, set(full_ids)), freed], warnings)


def resolve(versions: VersionStore, ids: Sequence[str]) -> list[str]:
    """Return the whole id for the start of each. An empty one is refused, and not taken for the newest."""
    if not ids or not all(given.strip() for given in ids):
        raise InputError("a version's id is missing. Give the start of one.")
    return [versions.find(given).id for given in ids]


def _chosen(entries: list[ArchiveEntry], ids: list[str]) -> list[ArchiveEntry]:
    if gone := set(ids) - {entry.id for entry in entries}:
        raise NotFoundError(f"the version {min(gone)[:SHORT]} has just been removed.")
    return [entry for entry in entries if entry.id in ids]


def _delete(db: Db, entries: list[ArchiveEntry]) -> None:
    for entry in entries:
        archives.remove(db, entry.id)
    # Several runs lead to one version if they looked up the same captures.
    ids = {entry.id for entry in entries}
    for run in runs.list_all(db, JOB):
        if run.config.get("archive") in ids:
            runs.set_config(db, run.id, run.config | {"archive": None, purging.REMOVED: True})
            copy_checks.remove(db, run.id)


def _numbered(entries: list[ArchiveEntry], names: set[str]) -> list[ArchiveEntry]:
    """Return the entries, with the versions of the named archives counted from 1 in the order given."""
    last: dict[str, ArchiveEntry] = {}
    result = []
    for entry in entries:
        if entry.name in names:
            earlier = last.get(entry.name)
            series, number = (earlier.series, earlier.number + 1) if earlier else (entry.id, 1)
            last[entry.name] = entry._replace(series=series, number=number)
        result.append(last.get(entry.name, entry))
    return result


def _changed(before: list[ArchiveEntry], after: list[ArchiveEntry]) -> list[ArchiveEntry]:
    old = {entry.id: entry for entry in before}
    return [entry for entry in after if entry != old[entry.id]]


def _effects_on_others(before: list[ArchiveEntry], after: list[ArchiveEntry], chosen: set[str]) -> list[str]:
    """Return a sentence for each archive whose other versions get new numbers, or that has none left."""
    numbers = {entry.id: entry.number for entry in before}
    renumbered: dict[str, list[ArchiveEntry]] = {}
    for entry in after:
        if entry.id not in chosen and entry.number != numbers[entry.id]:
            renumbered.setdefault(entry.name, []).append(entry)
    effects = []
    for name, entries in renumbered.items():
        first, published = entries[0], sum(bool(_public_states(entry)) for entry in entries)
        effects.append(
            f"In {name}, version {numbers[first.id]} becomes version {first.number}"
            + (f", and so on for {count(len(entries) - 1, 'later version')}." if entries[1:] else ".")
            + (
                f" That renumbers {count(published, 'public version')}, at the same address."
                if published
                else ""
            )
        )
    return effects + [f"No version is left in {name}." for name in sorted(_names(before) - _names(after))]


def _public_states(entry: ArchiveEntry) -> dict[str, bool]:
    """Return a phrase for each way in which a version is public, and whether that way is a deposit."""
    states = {"is published": False} if entry.is_published else {}
    if entry.deposit:
        states[f"{'has the DOI' if 'doi.org/' in entry.deposit else 'is deposited at'} {entry.deposit}"] = (
            True
        )
    return states


def _label(entry: ArchiveEntry) -> str:
    return f"Version {entry.number} of {entry.name} ({entry.id[:SHORT]}, {entry.title})"


def _names(entries: list[ArchiveEntry]) -> set[str]:
    return {entry.name for entry in entries}
