"""What a schedule starts, and when."""

from datetime import date, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator, model_validator

from gleanery.inputs import time_of_day
from gleanery.jobs.submission import Model
from gleanery.server import submissions
from gleanery.server.submissions import AnySubmission, Order
from gleanery.server.timetable import local_timestamp
from gleanery.store import schedules
from gleanery.store.database import Db
from gleanery.store.schedules import Schedule

NIGHTLY = "nightly"  # the schedule of the project's regions


class ScheduleSpec(Model):
    """A run that is started again and again, at a local time of day."""

    order: AnySubmission | None = Field(None, description="What it starts, unless it names a definition.")
    definition: str | None = Field(None, description="The saved definition whose newest version it starts.")
    at: str = Field("21:00", description="The time of day.")
    timezone: str = "UTC"
    days: int = Field(1, ge=1, le=3660, description="From one start to the next.")

    @field_validator("at")
    @classmethod
    def _is_a_time(cls, text: str) -> str:
        try:
            return f"{time_of_day.read(text):%H:%M}"
        except ValueError:
            raise ValueError("is not a time of day. Write it like 21:00") from None

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            wanted = name.strip().lower().replace(" ", "_")
            if known := next((zone for zone in available_timezones() if zone.lower() == wanted), None):
                return known
            raise ValueError("is not a time zone. Name one like America/Chicago") from None

    @model_validator(mode="after")
    def _starts_one_thing(self) -> Self:
        if (self.order is None) == (self.definition is None):
            raise ValueError("give either an order or the name of a saved definition")
        return self

    def current_order(self, db: Db) -> Order:
        """Return what the schedule would start now. Raise NotFoundError if its definition is gone."""
        return Order(self.order) if self.order else submissions.of_definition(db, self.definition or "")

    def starts(self, created: float, now: float) -> tuple[date | None, float]:
        """Return the date of the last start that was due, if any, and the time of the next."""
        zone = ZoneInfo(self.timezone)
        at = time_of_day.read(self.at)
        period = timedelta(self.days)
        first = datetime.fromtimestamp(created, zone).date()
        if local_timestamp(first, at, zone) < created:
            first += timedelta(1)
        last = first + (datetime.fromtimestamp(now, zone).date() - first) // period * period
        if local_timestamp(last, at, zone) > now:
            last -= period
        return last if last >= first else None, local_timestamp(max(last + period, first), at, zone)


def next_start(db: Db, schedule: Schedule, now: float) -> float:
    """Return the time of a schedule's next start. A date has one start, even if its time was changed."""
    spec = ScheduleSpec.model_validate(schedule.plan)
    _, due = spec.starts(schedule.created, now)
    day, later = spec.starts(schedule.created, due)
    return later if schedules.started_regions(db, schedule.name, str(day)) else due
