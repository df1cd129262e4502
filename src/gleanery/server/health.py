"""The health of all that recurs besides regions, and the list of what needs a user's attention."""

from collections import defaultdict

from gleanery.jobs.ingest.startup import JOB as INGEST
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.server import region_health, run_details, submissions
from gleanery.server.schedule_spec import NIGHTLY
from gleanery.server.timetable import Timetable
from gleanery.store import definitions, runs, schedules
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

HISTORY = 14  # runs that are shown of each series
RECENT_RUNS = 200  # among which those with neither a definition nor a schedule are looked for
FORGOTTEN_AFTER = 7 * 86_400  # seconds, after which a run that nothing repeats needs no attention

# The states of a series, with the worst first.
TROUBLED = ("broken", "incomplete", "interrupted", "paused")
STATES = (*TROUBLED, "stopped", "running", "new", "done")


def recurring(workspace: Workspace) -> list[Json]:
    """Return each series of runs, the worst first: a saved definition, a schedule, or a repeated command."""
    return [row for row in _series(workspace) if _recurs(row)]


def attention(workspace: Workspace, timetable: Timetable | None, now: float) -> Json:
    """Return the series, the recent runs and the regions that are in trouble, and the held matches."""
    with workspace.store.read() as db:
        regions = region_health.last_nights(db, timetable, now)
    troubled = [row for row in _series(workspace) if row["state"] in TROUBLED]
    since = iso(now - FORGOTTEN_AFTER)
    return {
        "series": [row for row in troubled if _recurs(row) or row["runs"][0]["started"] > since],
        "regions": [row for row in regions if row["state"] in region_health.TROUBLED],
        "held": sum(row["held"] for row in regions),
    }


def _recurs(row: Json) -> bool:
    return bool(row["definition"] or row["schedules"] or len(row["runs"]) > 1)


def _series(workspace: Workspace) -> list[Json]:
    with workspace.store.read() as db:
        found = [*_saved(db), *_unsaved(db)]
    for row in found:
        row["runs"] = run_details.summaries(workspace, row["runs"])
        row |= _verdict(row)
        row["name"] = row["name"] or row["runs"][0]["title"]
    return sorted(found, key=lambda row: (STATES.index(row["state"]), row["name"].casefold()))


def _row(
    name: str, job: str, last: list[runs.Run], starting: list[schedules.Schedule], saved: str | None
) -> Json:
    return {
        "name": name,
        "job": job,
        "definition": saved,
        "schedules": [schedule.name for schedule in starting],
        "reasons": [problem for schedule in starting for problem in schedule.problems.values()],
        "runs": last,
    }


def _saved(db: Db) -> list[Json]:
    """Return a row for each definition that is no region, and for each schedule with an order of its own."""
    by_definition = defaultdict(list)
    for schedule in schedules.list_all(db).values():
        by_definition[schedule.plan.get("definition")].append(schedule)
    rows = [
        _row(saved.name, saved.order["job"], last, by_definition[saved.name], saved.name)
        for saved in definitions.list_newest(db)
        if not submissions.region_defined_by(saved.order)
        for last in [[runs.get(db, run) for run in definitions.last_runs(db, saved.name, HISTORY)]]
    ]
    for schedule in by_definition[None]:
        if schedule.name != NIGHTLY:
            last = [runs.get(db, run) for run in schedules.last_runs(db, schedule.name, HISTORY)]
            rows.append(_row(schedule.name, schedule.plan["order"]["job"], last, [schedule], None))
    return rows


def _unsaved(db: Db) -> list[Json]:
    """Return a row for the other recent runs of each job and name. An ingest's are covered by its regions."""
    recent = [run for run in runs.newest(db, RECENT_RUNS) if run.job != INGEST]
    ids = [run.id for run in recent]
    claimed = {*definitions.sources(db, ids), *schedules.names_by_run(db, ids)}
    alike = defaultdict(list)
    for run in recent:
        if run.id not in claimed:
            alike[run.job, run.name].append(run)
    return [_row("", job, last[:HISTORY], [], None) for (job, _), last in alike.items()]


def _verdict(row: Json) -> Json:
    """Return a series' state and its reasons. A run under way does not hide how the last one ended."""
    if row["reasons"] or not row["runs"]:
        return {"state": "broken" if row["reasons"] else "new"}
    newest = row["runs"][0]
    ended = next((run for run in row["runs"] if run["state"] != "running"), newest)
    if ended["warnings"]:
        return {"state": "broken", "reasons": ended["warnings"]}
    told = ended if ended["state"] in TROUBLED else newest
    return {"state": told["state"], "reasons": [told["reason"]] if told["reason"] else []}
