"""The state of each ingest region and of its nights, as JSON for the API."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date, timedelta

from gleanery.jobs.ingest.corrections import find_night
from gleanery.jobs.ingest.records import layouts, wording
from gleanery.jobs.ingest.records.reviews import count_waiting
from gleanery.jobs.ingest.report import night_of
from gleanery.model.errors import InputError, NotFoundError
from gleanery.model.request import Json
from gleanery.server import submissions
from gleanery.server.schedule_spec import NIGHTLY
from gleanery.server.timetable import Timetable
from gleanery.store import nights, region_health, runs, schedules
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.workspace.folder import Workspace

PAGE_SIZE = 100  # rows
DAYS = 14  # in the overview
MAX_NIGHTS = 60  # on a region's page
LONGEST_DAY = 25 * 3600  # when the clocks go back

# The states of a region, with the worst first.
TROUBLED = ("broken", "failed", "doubtful", "incomplete", "missed", "paused")
STATES = (*TROUBLED, "dismissed", "running", "new", "complete")


def last_nights(db: Db, timetable: Timetable | None, now: float, only: str | None = None) -> list[Json]:
    """Return a row for each region, or `only` for one, with the state of its last night, the worst first."""
    saved = {code: definition.name for code, definition in submissions.saved_regions(db).items()}
    problems = _problems(schedules.list_all(db).values(), saved)
    hours = timetable.hours if timetable else {}
    held, dismissed = Counter(count_waiting(db)), region_health.dismissed(db)
    head_counts = region_health.head_counts(db, only)
    paused = {run.id: run.reason for run in runs.unfinished(db) if run.state is runs.State.PAUSED}
    codes = {*nights.regions(db), *(timetable.codes if timetable else ()), *saved, *problems} - {""}
    rows = []
    for code in codes if only is None else codes & {only}:
        row: Json = {
            "region": code,
            "state": "new",
            "reasons": [],
            "warnings": [],
            "seen": None,
            "date": None,
        }
        for last in nights.recent(db, code, 1):
            row |= describe_night(db, last, dismissed)
            if last.state is nights.State.RUNNING and last.run in paused:
                row |= {"state": "paused", "reasons": [paused[last.run] or f"run {last.run} was paused"]}
            if code in hours and last.started < now - LONGEST_DAY and not hours[code].window(now):
                row |= {"state": "missed", "reasons": [f"it has had no run since {last.day}"]}
        if problem := problems.get(code) or (code not in saved and problems.get("")):
            row |= {"state": "broken", "reasons": [problem]}
        rows.append(
            row | {"held": held[code], "records": head_counts.get(code, 0), "definition": saved.get(code)}
        )
    return sorted(rows, key=lambda row: (STATES.index(row["state"]), not row["held"], row["region"]))


def describe_night(db: Db, night: Night, dismissed: set[tuple[int, str]]) -> Json:
    """Return a night as the API has it. A doubtful one that a user has dismissed has a state of its own."""
    return asdict(night_of(db, night)) | {"state": _state(night, dismissed)}


def mark_dismissed(db: Db, described: Iterable[Json]) -> None:
    """Give the dismissed ones among some nights, as their job describes them, that state."""
    dismissed = region_health.dismissed(db)
    for night in described:
        if night["state"] == nights.State.DOUBTFUL and (night["run"], night["region"]) in dismissed:
            night["state"] = "dismissed"


def overview(
    workspace: Workspace, timetable: Timetable | None, now: float, words: str, state: str, page: int
) -> Json:
    """Return the number of regions in each state, and a page of regions with their recent nights.

    `words` is a part of a region's name to filter by, and `state` a state. Either may be empty.
    """
    with workspace.store.read() as db:
        all_rows = last_nights(db, timetable, now)
        matching = [
            row for row in all_rows if words.strip().lower() in row["region"] and state in ("", row["state"])
        ]
        newest = date.fromisoformat(
            max((row["date"] for row in all_rows if row["date"]), default="2000-01-01")
        )
        days = [str(newest - timedelta(back)) for back in reversed(range(DAYS))]
        # A night counts for the date that it was scheduled for, even if it started after midnight.
        scheduled_days = schedules.days_by_run(db, NIGHTLY, str(newest - timedelta(DAYS)))
        shown = matching[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        dismissed = region_health.dismissed(db)
        for row in shown:
            by_day = {
                scheduled_days.get(night.run, night.day): night
                for night in nights.recent(db, row["region"], DAYS + 4)
            }
            row["nights"] = [
                _night_summary(by_day[day], dismissed) if day in by_day else None for day in days
            ]
    counts = Counter(row["state"] for row in all_rows)
    return {
        "counts": {name: counts[name] for name in STATES if counts[name]},
        "held": sum(row["held"] for row in all_rows),
        "days": days,
        "matching": len(matching),
        "regions": shown,
    }


def region(workspace: Workspace, timetable: Timetable | None, now: float, code: str) -> Json:
    """Return a region's row of the overview, its recent nights, and the fill rate of each field."""
    with workspace.store.read() as db:
        if not (rows := last_nights(db, timetable, now, code)):
            raise NotFoundError(f"there is no region {code}.")
        recent, dismissed = nights.recent(db, code, MAX_NIGHTS), region_health.dismissed(db)
        shown = [describe_night(db, night, dismissed) for night in recent]
        root = layouts.load(db, [code])[1].get(code, "")
    fills = [night.summary.get("fills", {}) for night in recent]
    # The largest count is that of the root entity, which every record has.
    totals = [max(counts.values(), default=0) for counts in fills]
    fields = sorted({field for counts in fills for field in counts if "." in field})
    return {
        **{key: rows[0][key] for key in ("region", "state", "reasons", "records", "held", "definition")},
        "problem": rows[0]["reasons"][0] if rows[0]["state"] == "broken" else None,
        "nights": shown,
        "fills": {
            field: [
                counts.get(field, 0) / size if size else None
                for counts, size in zip(fills, totals, strict=True)
            ]
            for field in fields
        },
        "headings": {field: wording.heading(root, *field.split(".")) for field in fields},
    }


def set_dismissed(workspace: Workspace, code: str, run: int | None, *, is_dismissed: bool) -> Json:
    """Dismiss a doubtful night, by default the last, or take that back. Nothing is written either way."""
    with workspace.store.write() as db:
        night = find_night(db, code, run)
        if night.state is not nights.State.DOUBTFUL:
            raise InputError(
                f"{code} is {night.state} in run {night.run}. Only a doubtful night can be dismissed."
            )
        region_health.set_dismissed(db, night.run, night.region, is_dismissed=is_dismissed)
        return describe_night(db, night, region_health.dismissed(db))


def _problems(known: Iterable[schedules.Schedule], saved: dict[str, str]) -> dict[str, str]:
    """Return why each region's schedule cannot start it. A fault of the whole project stands under ""."""
    codes = {name: code for code, name in saved.items()}
    problems: dict[str, str] = {}
    for schedule in (schedule for schedule in known if schedule.problems):
        if schedule.name == NIGHTLY:
            problems |= schedule.problems
        elif code := codes.get(schedule.plan.get("definition") or ""):
            problems[code] = schedule.problems[""]
    return problems


def _state(night: Night, dismissed: set[tuple[int, str]]) -> str:
    is_dismissed = night.state is nights.State.DOUBTFUL and (night.run, night.region) in dismissed
    return "dismissed" if is_dismissed else night.state.value


def _night_summary(night: Night, dismissed: set[tuple[int, str]]) -> Json:
    return {"run": night.run, "state": _state(night, dismissed), "seen": night.summary.get("seen", 0)}
