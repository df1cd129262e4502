"""Schedules, the runs that they have started, and the alerts that are to be sent."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa

from gleanery.model.request import Json
from gleanery.store.database import Db, insert
from gleanery.store.tables.server import alerts, schedules, starts


class Schedule(NamedTuple):
    """A row of the table `schedules`."""

    name: str
    plan: Json
    created: float
    problems: dict[str, str]


class Alert(NamedTuple):
    """A row of the table `alerts`."""

    key: str
    channel: str
    message: Json
    due: float | None
    tries: int = 0


c, s, a = schedules.c, starts.c, alerts.c


def save(db: Db, name: str, plan: Json, now: float) -> None:
    """Create a schedule, or replace the plan of the one with this name."""
    new = insert(schedules).values(name=name, plan=plan, created=now, problems={})
    db.execute(new.on_conflict_do_update(index_elements=["name"], set_={"plan": new.excluded.plan}))


def list_all(db: Db) -> dict[str, Schedule]:
    """Return all schedules, by name and in order of name."""
    return {row.name: Schedule._make(row) for row in db.execute(schedules.select().order_by(c.name))}


def remove(db: Db, name: str) -> bool:
    """Delete a schedule, and return whether there was one."""
    return bool(db.execute(schedules.delete().where(c.name == name)).rowcount)


def restart(db: Db, name: str, now: float) -> None:
    """Count a schedule's times from now."""
    db.execute(schedules.update().where(c.name == name).values(created=now))


def rename(db: Db, old: str, new: str) -> None:
    """Give a schedule another name, and keep its starts."""
    db.execute(schedules.update().where(c.name == old).values(name=new))
    db.execute(starts.update().where(s.schedule == old).values(schedule=new))


def forget_starts(db: Db, name: str) -> None:
    """Delete the record of what a schedule of this name has started."""
    db.execute(starts.delete().where(s.schedule == name))


def set_problems(db: Db, name: str, problems: dict[str, str]) -> None:
    """Replace the reasons why a schedule cannot start."""
    db.execute(schedules.update().where(c.name == name).values(problems=problems))


def started_regions(db: Db, name: str, day: str) -> set[str]:
    """Return the regions whose run a schedule has started on this day. Other jobs have the region ""."""
    return set(db.scalars(sa.select(s.region).where(s.schedule == name, s.day == day)))


def record_start(db: Db, name: str, day: str, regions: Iterable[str], run: int) -> None:
    """Record that a schedule has started this run for these regions on this day."""
    db.execute(
        starts.insert(), [{"schedule": name, "day": day, "region": code, "run": run} for code in regions]
    )


def last_runs(db: Db, name: str, limit: int) -> list[int]:
    """Return the ids of the last runs that a schedule started, newest first."""
    query = sa.select(s.run).distinct().where(s.schedule == name).order_by(s.run.desc())
    return list(db.scalars(query.limit(limit)))


def names_by_run(db: Db, runs: Collection[int]) -> dict[int, str]:
    """Return the name of the schedule that started each of these runs, if it still exists."""
    query = sa.select(s.run, s.schedule).distinct().join(schedules, c.name == s.schedule)
    return {row.run: row.schedule for row in db.execute(query.where(s.run.in_(runs)))}


def days_by_run(db: Db, name: str, since: str) -> dict[int, str]:
    """Return the date for which a schedule started each run, by the run's id, from the date `since` on."""
    query = sa.select(s.run, s.day).distinct().where(s.schedule == name, s.day >= since)
    return {row.run: row.day for row in db.execute(query)}


def add_alerts(db: Db, new: Collection[Alert]) -> None:
    """Store the alerts whose key is new on their channel."""
    if new:
        db.execute(insert(alerts).on_conflict_do_nothing(), [alert._asdict() for alert in new])


def has_alert(db: Db, key: str) -> bool:
    """Return whether an alert with this key is stored, sent or not."""
    return db.execute(sa.select(a.key).where(a.key == key).limit(1)).first() is not None


def due_alerts(db: Db, channels: Collection[str], now: float) -> list[Alert]:
    """Return the alerts that are due to be sent on these channels, the longest overdue first."""
    query = alerts.select().where(a.channel.in_(channels), a.due <= now).order_by(a.due)
    return list(map(Alert._make, db.execute(query)))


def reschedule_alert(db: Db, alert: Alert, until: float | None) -> bool:
    """Count an attempt at an alert, and set when the next is due, or None for never.

    Return False if another server has made that attempt meanwhile.
    """
    update = alerts.update().where(a.key == alert.key, a.channel == alert.channel, a.tries == alert.tries)
    return bool(db.execute(update.values(due=until, tries=alert.tries + 1)).rowcount)
