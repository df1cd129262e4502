"""The end of a region's visit, of its night, and of the run. A visit whose session expired starts again."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace

from gleanery.engine import frontier
from gleanery.jobs.ingest import report
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.fetch import terms_of_use, visits
from gleanery.jobs.ingest.fetch.page_reader import EXPIRED, GAP, SEARCH
from gleanery.jobs.ingest.phases import Phases
from gleanery.jobs.ingest.records import night_writer, preparation, rebuild
from gleanery.jobs.ingest.records.preparation import PreparedNight
from gleanery.model.errors import UnavailableError, WorkspaceError
from gleanery.model.units import count
from gleanery.store import nights, records, requests, reviews, runs, scopes
from gleanery.store.database import Db
from gleanery.store.nights import WRITTEN, Night, State
from gleanery.workspace.folder import Workspace

REPLACED = "a later run took its place"

# This gets a line of progress, a few times a second while a night takes long.
Show = Callable[[str], object] | None


def finalize_next(workspace: Workspace, run: runs.Run, show: Show = None) -> bool:
    """Finish one visit that has nothing left to fetch, and return whether there was one.

    Its night ends, unless the site's session expired and the region can start again.
    """
    with workspace.store.read() as db:
        if not (drained := scopes.drained(db, run.id, 1)):
            return False
        night = nights.get(db, run.id, drained[0].name.partition(" ")[0])
        has_expired = any(scopes.items_of_kind(db, run.id, drained[0].name, EXPIRED))
    is_current = night and night.state is State.RUNNING and night.scope() == drained[0].name
    if night and is_current and not (has_expired and _visit_again(workspace, run, night)):
        end_night(workspace, run, night, show=show)
    elif night and night.state in WRITTEN:
        night_writer.tidy(workspace.store, night.region)
    with workspace.store.write() as db:
        scopes.finish(db, [(drained[0], "")])
    return True


def end_night(
    workspace: Workspace, run: runs.Run, night: Night, cut_short: str = "", show: Show = None
) -> None:
    """End a night and write its records, or mark it as failed if they cannot be written.

    `cut_short` is the reason why pages that still wait are not fetched, if any do.
    """
    phases = Phases(show, night.region)
    try:
        _write_night(workspace, run, night, cut_short, phases)
    except (WorkspaceError, UnavailableError):
        raise
    except Exception as error:  # whatever this region's data has caused, the others go on
        if error is phases.error:
            raise
        reason = f"its records could not be written: {type(error).__name__}"
        with workspace.store.write() as db:
            if _is_unchanged(db, night):
                frontier.leave(db, run, [night.scope()], reason)
                nights.save(
                    db, replace(night, state=State.FAILED, summary={"reasons": [reason]}, swept=False)
                )


def end_nights(workspace: Workspace, unfinished: list[Night], reason: str, show: Show = None) -> None:
    """End nights with the pages that they have, and set the state of their runs.

    `reason` is why pages are missing, unless the run was stopped or its deadline has passed.
    """
    for night in unfinished:
        with workspace.store.read() as db:
            run = runs.get(db, night.run)
        if run.state is runs.State.STOPPED:
            end_night(workspace, run, night, "the run was stopped", show)
        elif run.deadline is not None and run.deadline <= time.time():
            end_night(workspace, run, night, "the deadline passed", show)
        else:
            end_night(workspace, run, night, reason, show)
    for run_id in {night.run for night in unfinished}:
        with workspace.store.write() as db:
            update_run_state(db, run_id)


def end_run(workspace: Workspace, run: int, reason: str, show: Show = None) -> None:
    """End the unfinished nights of a run, if it has any, and set its state."""
    with workspace.store.read() as db:
        unfinished = [night for night in nights.running(db) if night.run == run]
    end_nights(workspace, unfinished, reason, show)
    with workspace.store.write() as db:
        update_run_state(db, run)


def end_abandoned(workspace: Workspace, regions: Collection[str]) -> set[str]:
    """End these regions' nights that no process is working on, and return the regions where one is."""
    with workspace.store.read() as db:
        unfinished = [night for night in nights.running(db) if night.region in regions]
        managed = {run.id for run in runs.unfinished(db) if run.managed and run.state is runs.State.RUNNING}
        busy = workspace.locked_runs() | managed
    end_nights(workspace, [night for night in unfinished if night.run not in busy], REPLACED)
    return {night.region for night in unfinished if night.run in busy}


def accept_last(workspace: Workspace, night: Night) -> report.Night | None:
    """Write a doubtful night after all, and return it. Return None if other nights must be written again."""

    def is_due(db: Db) -> bool:
        is_last = nights.last(db, night.region, rebuild.JUDGED) == night
        return is_last and not rebuild.needs_upgrade(db, night.region)

    def prepare(db: Db) -> PreparedNight:
        return preparation.prepare(db, replace(night, accepted=True), region_of(db, night))

    def on_publish(db: Db, written: Night) -> None:
        update_run_state(db, written.run)

    if written := night_writer.write_in_turns(workspace.store, prepare, is_due, on_publish, Phases()):
        with workspace.store.read() as db:
            return report.night_of(db, written)
    return None


def update_run_state(db: Db, run_id: int) -> None:
    """Set a run's state from those of its nights, once they have all ended."""
    counts = nights.counts(db, run_id)
    if not counts[State.RUNNING] and runs.get(db, run_id).state is not runs.State.STOPPED:
        incomplete = sum(counts.values()) - counts[State.COMPLETE] - counts[State.TRIED]
        with_rejections = sum(
            night.state is State.COMPLETE and bool(night.summary["reasons"])
            for night in nights.of_run(db, run_id)
        )
        problems = {"not complete": incomplete, "with rejected records": with_rejections}
        reason = ", ".join(f"{count(n, 'region')} {problem}" for problem, n in problems.items() if n)
        runs.set_state(db, run_id, runs.State.INCOMPLETE if reason else runs.State.DONE, reason)


def _visit_again(workspace: Workspace, run: runs.Run, night: Night) -> bool:
    """Start a new visit after a session has expired, and return False if the night must end instead."""
    with workspace.store.write() as db:
        if not _is_unchanged(db, night):
            return True
        done = visits.to_skip(
            visits.visited_pages(requests.of_scopes(db, run.id, [scope])) for scope in night.scopes()
        )
        if done is None:
            return False
        priority = min(entry.request.priority for entry in requests.of_scopes(db, run.id, [night.scope()]))
        night = replace(night, visit=night.visit + 1)
        nights.save(db, night)
        frontier.seed(
            db, run, visits.first_requests(region_of(db, night), night.started, night.scope(), priority, done)
        )
    return True


def _write_night(workspace: Workspace, run: runs.Run, night: Night, cut_short: str, phases: Phases) -> None:
    def ended(db: Db, region: Region) -> Night:
        has_erased = bool(records.ids(db, night.region, records.State.ERASED))
        return replace(_with_gaps(db, night, region, cut_short), swept=not has_erased)

    def prepare(db: Db) -> PreparedNight:
        region = region_of(db, night)
        return preparation.prepare(db, ended(db, region), region, phases=phases)

    def leave_the_rest(db: Db, _: Night) -> None:
        if cut_short:
            frontier.leave(db, run, [night.scope()], cut_short)

    if run.config.get("limit"):
        with workspace.store.write() as db:
            if _is_unchanged(db, night):
                nights.save(db, replace(ended(db, region_of(db, night)), state=State.TRIED))
                leave_the_rest(db, night)
        return
    with workspace.store.read() as db:
        has_old_reviews = any(not review.profile for review in reviews.of_region(db, night.region))
    if has_old_reviews:
        with workspace.store.write() as db:
            rebuild.upgrade(db, night.region)  # so that format 1's decisions apply tonight
    night_writer.write_in_turns(
        workspace.store, prepare, lambda db: _is_unchanged(db, night), leave_the_rest, phases
    )


def _with_gaps(db: Db, night: Night, region: Region, cut_short: str) -> Night:
    """Return the night with the pages that it missed, and with any changes to the site's terms."""
    steps = visits.visited_pages(requests.of_scopes(db, night.run, [night.scope()]), cut_short)
    searches, stated = (
        [item for scope in night.scopes() for item in scopes.items_of_kind(db, night.run, scope, kind)]
        for kind in (SEARCH, GAP)
    )
    documents, notices = terms_of_use.compare(db, night, region, {step.origin for step in steps})
    gaps = visits.gaps(
        steps, (item.data for item in searches), ((item.data["gap"], item.capture) for item in stated)
    )
    return replace(
        night,
        gaps=list(gaps),
        documents=documents,
        summary={"notices": notices, preparation.MISSED: gaps},
    )


def _is_unchanged(db: Db, night: Night) -> bool:
    """Return whether no other command has ended this night, or started another visit, since it was read."""
    now = nights.get(db, night.run, night.region)
    return now is not None and (now.state, now.visit) == (night.state, night.visit)
