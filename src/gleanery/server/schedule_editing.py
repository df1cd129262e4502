"""What users do with schedules: they look at them, save them, start them at once and remove them."""

from gleanery.jobs.submission import ServerConfig
from gleanery.model.errors import ConflictError, InputError, NotFoundError
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.server import submissions
from gleanery.server.schedule_spec import NIGHTLY, ScheduleSpec, next_start
from gleanery.store import runs, schedules
from gleanery.store.database import Db
from gleanery.store.schedules import Schedule
from gleanery.workspace.folder import Workspace

_TIMES = ("at", "timezone", "days")


def find(db: Db, name: str) -> Schedule:
    """Return the schedule with this name, or raise NotFoundError."""
    if schedule := schedules.list_all(db).get(name):
        return schedule
    raise NotFoundError(f"there is no schedule {name}.")


def spec_of(schedule: Schedule) -> ScheduleSpec:
    """Return what a schedule starts and when. Raise InputError for the project's, which its files set."""
    if schedule.name == NIGHTLY:
        raise InputError(f"{NIGHTLY} is the schedule of the project's regions. Set their hours in its files.")
    return ScheduleSpec.model_validate(schedule.plan)


def describe(db: Db, schedule: Schedule, now: float, last_runs: int = 5) -> Json:
    """Return a schedule with the order that it would start now, its next start and its last runs."""
    shown = {"name": schedule.name, **schedule.plan, "next": None}
    if schedule.name != NIGHTLY:
        spec = spec_of(schedule)
        order, due = spec.current_order(db).submission.model_dump(), iso(next_start(db, schedule, now))
        shown |= {"order": order, "definition": spec.definition, "next": due}
    return shown | {"runs": schedules.last_runs(db, schedule.name, last_runs), "problems": schedule.problems}


def create(db: Db, name: str, spec: ScheduleSpec, now: float, *, replace: bool | None = None) -> None:
    """Store a schedule. Raise ConflictError if the name is that of another which it may not replace.

    Unless `replace` says otherwise, it may replace one of the same job.
    """
    _check_name(name)
    new = spec.current_order(db)
    if old := schedules.list_all(db).get(name):
        was = spec_of(old).current_order(db)
        job = was.submission.model_dump()["job"]
        is_same_job = type(was.submission) is type(new.submission)
        if not (is_same_job if replace is None else replace):
            raise ConflictError(f"a schedule named {name} exists already, and starts a run of the job {job}.")
        if is_same_job and old.plan.get("definition") == spec.definition:
            update(db, name, spec, now)
            return
        schedules.remove(db, name)
    schedules.forget_starts(db, name)  # or the starts of an earlier one would count as this one's
    schedules.save(db, name, _plan(spec), now)


def update(db: Db, name: str, spec: ScheduleSpec, now: float) -> None:
    """Change a schedule. New times count from `now`, or they would look like a missed start."""
    spec.current_order(db)
    old, new = find(db, name).plan, _plan(spec)
    schedules.save(db, name, new, now)
    schedules.set_problems(db, name, {})
    if any(old[key] != new[key] for key in _TIMES):
        schedules.restart(db, name, now)


def rename(db: Db, old: str, new: str) -> None:
    """Give a schedule another name. Raise ConflictError if that is taken."""
    if new != old:
        _check_name(new)
        if new in schedules.list_all(db):
            raise ConflictError(f"a schedule named {new} exists already. Choose another name.")
        schedules.forget_starts(db, new)
        schedules.rename(db, old, new)


def remove(db: Db, name: str) -> None:
    """Delete a schedule. The runs that it started stay."""
    schedules.remove(db, find(db, name).name)
    if name != NIGHTLY:  # A region has one run for each date, whatever becomes of the project.
        schedules.forget_starts(db, name)


def start_now(server_config: ServerConfig, name: str) -> int:
    """Open a run of a schedule beside its usual ones, and return the run's number."""
    with Workspace(server_config.folder) as workspace:
        with workspace.store.read() as db:
            schedule = find(db, name)
            whole_project = submissions.Order(submissions.parse({"job": "ingest"}))
            order = whole_project if name == NIGHTLY else spec_of(schedule).current_order(db)
        order, opener = submissions.prepare(workspace, server_config, order)
        with workspace.store.write() as db:
            for last in schedules.last_runs(db, name, 1):
                if runs.get(db, last).state is runs.State.RUNNING:
                    raise ConflictError(f"run {last} of {name} is still going. Wait for it, or stop it.")
            submissions.check_room(db)
            number = submissions.open_run(workspace, db, order, opener, server_config, is_scheduled=True)
            if name != NIGHTLY:
                schedules.record_start(db, name, f"by hand {number}", [""], number)
            return number


def _check_name(name: str) -> None:
    if name == NIGHTLY:
        raise InputError(f"{NIGHTLY} is the schedule of the project's regions. Choose another name.")


def _plan(spec: ScheduleSpec) -> Json:
    return spec.model_dump(include=set(ScheduleSpec.model_fields))
