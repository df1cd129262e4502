"""What a user does between runs: list nights, accept one, decide a match, or extract again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest import finalize, report, startup
from gleanery.jobs.ingest.definitions import stored_regions
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch.replay import replay
from gleanery.jobs.ingest.records import preparation, rebuild, review_cases
from gleanery.jobs.ingest.records.reviews import Decisions
from gleanery.model.errors import InputError
from gleanery.model.progress import log
from gleanery.model.units import count
from gleanery.store import nights, records, reviews, scopes
from gleanery.store.database import Db
from gleanery.store.nights import WRITTEN, Night, State
from gleanery.workspace.folder import Workspace

ENDED = (*WRITTEN, State.DOUBTFUL, State.FAILED)


def find_night(db: Db, code: str, run: int | None, states: Sequence[State] = ENDED) -> Night:
    """Return a region's night in this run or, without `run`, its last night in one of these states.

    Raise InputError if there is none.
    """
    if (code := code.lower()) not in (known := nights.regions(db)):
        raise InputError(
            f"the workspace holds no region {code!r}. "
            f"{suggest(code, known) if known else 'Run gleanery ingest first.'}"
        )
    night = nights.get(db, run, code) if run else nights.last(db, code, states)
    if night is None or night.state not in states:
        raise InputError(
            f"{code} has no finished night{f' in run {run}' if run else ''}. See gleanery nights."
        )
    return night


def list_nights(workspace: Workspace, codes: Sequence[str]) -> list[report.Night]:
    """Return all the nights of these regions or, if none is named, the last night of each."""
    with workspace.store.read() as db:
        if codes:
            known = [find_night(db, code, None, list(State)).region for code in codes]
            return [report.night_of(db, night) for code in known for night in nights.of_region(db, code)]
        last = (nights.last(db, code, (*ENDED, State.RUNNING)) for code in nights.regions(db))
        if not (found := [report.night_of(db, night) for night in last if night]):
            raise InputError(f"{workspace.folder}: holds no ingest. See what it holds with gleanery runs.")
        return found


def accept(workspace: Workspace, codes: Sequence[str], run: int | None) -> list[report.Night]:
    """Write nights that were in doubt, and return them and the later nights that were written again.

    A night that missed pages stays incomplete. Raise InputError for a night that is not in doubt.
    """
    with workspace.store.read() as db:
        chosen = [find_night(db, code, run) for code in codes]
    if undoubted := next((night for night in chosen if night.state is not State.DOUBTFUL), None):
        raise InputError(
            f"{undoubted.region} is {undoubted.state} in run {undoubted.run}, so there is nothing to accept."
        )
    written = []
    for night in chosen:
        if last := finalize.accept_last(workspace, night):
            written.append(last)
            continue
        with workspace.store.write() as db:
            _update_run_states(db, rebuild.upgrade(db, night.region))
            nights.save(db, replace(find_night(db, night.region, night.run), accepted=True))
            written += _rebuild(db, night.region, night.run)
    return written


def decide(workspace: Workspace, name: str, same_as: str | None) -> review_cases.Candidate:
    """Decide that a held listing is one of its candidates or, with None, a new record.

    Return the record that it became, or the candidate that it waits for if that is held too.
    """
    _upgrade_region_of(workspace, name)
    with workspace.store.write() as db:
        review, decisions = _find_review(db, name)
        if review.decision and not review.is_open:
            raise InputError(f"{review.id} is decided already. Take that back first, with --undo.")
        if review.id not in {held.id for held in decisions.waiting()}:
            raise InputError(f"no match {name!r} is held. List them with gleanery review.")
        assert review.profile
        # Where several candidates lead to one record, the decision names the one that is most alike.
        choices = {decisions.shown_id(profile): profile for profile in reversed(review.candidates)}
        if same_as and (same_as := same_as.strip().lower()) not in choices:
            raise InputError(
                f"{same_as} is not a candidate for {review.id}. Choose from {', '.join(sorted(choices))}."
            )
        if same_as and decisions.is_erased(same_as):
            raise InputError(
                f"{same_as} was erased. If this is that person, decide --new and erase that record."
            )
        decision = choices[same_as] if same_as else review.profile
        reviews.save(db, review._replace(decision=decision, considered=review.candidates, data={}))
        _rebuild(db, review.region, decisions.first_run(review))
        return review_cases.find(db, Decisions(db, review.region), review.profile)


def undo(workspace: Workspace, name: str) -> None:
    """Take a decision back, so that the listing is held again and its records are as they were without it."""
    _upgrade_region_of(workspace, name)
    with workspace.store.write() as db:
        review, decisions = _find_review(db, name)
        if not review.decision:
            raise InputError(f"{review.id} has no decision to undo. List those that do with --decided.")
        if review.profile and decisions.erased(review.profile):
            raise InputError(f"{review.id} is about someone who was erased, which cannot be undone.")
        reviews.save(db, review._replace(decision=None, considered=[]))
        _rebuild(db, review.region, decisions.first_run(review))


def _upgrade_region_of(workspace: Workspace, name: str) -> None:
    with workspace.store.write() as db:
        _update_run_states(db, rebuild.upgrade(db, _find_review(db, name)[0].region))


def _find_review(db: Db, name: str) -> tuple[reviews.Review, Decisions]:
    if (review := reviews.get(db, name.strip().lower())) is None:
        raise InputError(f"no match {name!r} is held. List them with gleanery review.")
    return review, Decisions(db, review.region)


def recorded_regions(
    workspace: Workspace, folder: Path, codes: Sequence[str], run: int | None
) -> list[Region]:
    """Load the named regions or, if none is named, the project's regions that the workspace or run has."""
    project = Project.open(folder)
    with workspace.store.read() as db:
        stored = {night.region for night in nights.of_run(db, run)} if run else set(nights.regions(db))
    if not (chosen := list(codes) or [code for code in project.choose([]) if code in stored]):
        raise InputError(
            f"{workspace.folder}: holds no {f'run {run}' if run else 'run'} of this project's regions. "
            f"See gleanery nights."
        )
    return startup.load(project, chosen)


def redo(
    workspace: Workspace, region: Region, run: int | None, since: int | None
) -> tuple[list[report.Night], bool]:
    """Extract nights again from the archive, and write them and all later nights again.

    The nights are all from the run `since` on, or else the night of `run`, or else the last. Return the
    nights that were written, and whether every night that was asked for could be extracted.
    """
    with workspace.store.write() as db:
        _update_run_states(db, rebuild.upgrade(db, region.code))
        if since:
            chosen = [night for night in nights.of_region(db, region.code, since) if night.state in ENDED]
        else:
            chosen = [find_night(db, region.code, run)]
        if not chosen:
            log.warning("%s has no finished night since run %s. See gleanery nights.", region.code, since)
        stored_regions.check_keys(db, region)
        definition, layout = stored_regions.save_definitions(db, [region])[region.code]
        redone = []
        for night in chosen:
            replayed = replay(workspace, db, night, region)
            if replayed.absent and not night.gaps:  # extracting it again would only lose records
                pages = count(replayed.absent, "page")
                log.warning(
                    "%s, run %s: is left as it was, since the definition asks for %s that it never fetched.",
                    night.region,
                    night.run,
                    pages,
                )
                continue
            scopes.delete_items(db, night.run, night.scopes())
            scopes.add_items(db, replayed.items)
            has_erased = bool(records.ids(db, night.region, records.State.ERASED))
            fresh = replace(
                night,
                definition=definition,
                layout=layout,
                gaps=list(replayed.gaps),
                summary=night.summary | {preparation.MISSED: replayed.gaps},
                accepted=False,
                state=State.INCOMPLETE,
                day=region.conventions.day(night.started).isoformat(),
                swept=not has_erased,
            )
            nights.save(db, fresh)
            redone.append(night.run)
        written = _rebuild(db, region.code, redone[0]) if redone else []
        return written, len(redone) == len(chosen)


def _rebuild(db: Db, code: str, since: int) -> list[report.Night]:
    written = _update_run_states(db, rebuild.rebuild(db, code, since))
    return [report.night_of(db, night) for night in written if night.run >= since]


def _update_run_states(db: Db, written: list[Night]) -> list[Night]:
    for night in written:
        finalize.update_run_state(db, night.run)
    return written
