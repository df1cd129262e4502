"""The saving of definitions. Each is a whole submission under a name, and each change is a version."""

import time
from typing import NamedTuple

from gleanery.jobs.submission import ServerConfig, Submission
from gleanery.model.errors import ConflictError, InputError
from gleanery.server import names, run_details, submissions
from gleanery.store import definitions, schedules
from gleanery.store.database import Db
from gleanery.store.definitions import Definition
from gleanery.workspace.folder import Workspace


class Revision(NamedTuple):
    """A submission that is to be saved, with a note of what it changes and the name of its author."""

    submission: Submission
    note: str
    author: str


def create(db: Db, name: str, revision: Revision) -> Definition:
    """Save the first version of a definition. Raise ConflictError if its name is taken."""
    _check_free(db, name)
    return _add(db, name, 1, revision)


def update(db: Db, name: str, revision: Revision, based_on: int | None = None) -> Definition:
    """Save a new version of a definition, unless the submission is that of the newest.

    Raise ConflictError if the newest is not the version `based_on`, which its author was shown.
    """
    newest = submissions.find_definition(db, name)
    if based_on not in (None, newest.version):
        raise ConflictError(
            f"{newest.author} has saved version {newest.version} of {name} meanwhile. "
            "Open that version, and make your change there."
        )
    if (job := newest.order["job"]) != revision.submission.model_dump()["job"]:
        raise InputError(f"{name} is a definition of the job {job}. Save this one under another name.")
    is_unchanged = revision.submission == submissions.parse(newest.order)
    return newest if is_unchanged else _add(db, name, newest.version + 1, revision)


def rename(db: Db, old: str, new: str) -> None:
    """Give a definition another name, which its runs and its schedules follow."""
    if new != old:
        _check_free(db, new)
        definitions.rename(db, old, new)
        for schedule in schedules_of(db, old):
            schedules.save(db, schedule.name, schedule.plan | {"definition": new}, schedule.created)


def remove(db: Db, name: str) -> None:
    """Delete a definition with its versions. Raise ConflictError while a schedule starts it."""
    submissions.find_definition(db, name)
    if using := schedules_of(db, name):
        raise ConflictError(f"the schedule {using[0].name} starts {name}. Remove that schedule first.")
    definitions.remove(db, name)


def schedules_of(db: Db, name: str) -> list[schedules.Schedule]:
    """Return the schedules that start a definition."""
    return [one for one in schedules.list_all(db).values() if one.plan.get("definition") == name]


def adopt(db: Db, schedule: schedules.Schedule, author: str) -> Definition:
    """Return the definition that a schedule starts. An order of its own is first saved as one."""
    if name := schedule.plan.get("definition"):
        return submissions.find_definition(db, name)
    name = names.unused(schedule.name, {saved.name for saved in definitions.list_newest(db)})
    revision = Revision(submissions.parse(schedule.plan["order"]), "From its schedule", author)
    saved = create(db, name, revision)
    schedules.save(db, schedule.name, schedule.plan | {"order": None, "definition": name}, schedule.created)
    for run in schedules.last_runs(db, schedule.name, run_details.PAGE_SIZE):
        definitions.set_source(db, run, saved.source)
    return saved


def save_texts(
    server_config: ServerConfig, number: int, texts: dict[str, str], name: str | None, note: str, author: str
) -> Definition:
    """Save new texts for a run's definitions, so that its schedule and its repetitions use them.

    They become a version of the definition that the run or its schedule has, or else a new one named `name`.
    """
    with Workspace(server_config.folder) as workspace:
        with workspace.store.read() as db:
            run = run_details.find(db, number)
            submission, source = submissions.of_run(db, run, server_config)
            schedule = schedules.list_all(db).get(schedules.names_by_run(db, [number]).get(number, ""))
            if source is None and schedule and schedule.plan.get("order"):
                submission = submissions.parse(schedule.plan["order"])
        revision = Revision(submission.with_texts(run, texts), note, author)
        submissions.prepare(workspace, server_config, submissions.Order(revision.submission))
        with workspace.store.write() as db:
            if source is None and schedule and schedule.plan:
                source = adopt(db, schedule, author).source
            if source:
                return update(db, source.name, revision)
            taken = {saved.name for saved in definitions.list_newest(db)}
            name = name or names.unused(run_details.title_of(db, run), taken)
            definitions.set_source(
                db, number, create(db, name, Revision(submission, f"From run {number}", author)).source
            )
            return update(db, name, revision)


def _check_free(db: Db, name: str) -> None:
    if definitions.get(db, name):
        raise ConflictError(
            f"a definition named {name} exists already. Choose another name, or edit that one."
        )


def _add(db: Db, name: str, version: int, revision: Revision) -> Definition:
    order = revision.submission.model_dump()
    code = submissions.region_defined_by(order)
    if (owner := submissions.saved_regions(db).get(code)) and owner.name != name:
        raise ConflictError(
            f"the region {code} is defined by {owner.name}. Edit that, or name another region."
        )
    definitions.add(
        db, saved := Definition(name, version, order, revision.note, revision.author, time.time())
    )
    return saved
