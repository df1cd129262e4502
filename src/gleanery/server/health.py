"""The health of ingest regions, their records, and the matches held for review, as JSON for the API."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date, timedelta

from gleanery.jobs.ingest.records import entity_names, events, keys, review_cases
from gleanery.jobs.ingest.records.changes import BASES
from gleanery.jobs.ingest.records.entities import Basis, Entity
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.jobs.ingest.records.reviews import count_waiting
from gleanery.jobs.ingest.report import night_of
from gleanery.model.errors import NotFoundError
from gleanery.model.request import Json
from gleanery.server.schedule import NIGHTLY, Timetable
from gleanery.store import nights, records, runs, schedules
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.workspace.folder import Workspace

PAGE_SIZE = 100  # rows
DAYS = 14  # in the overview
MAX_NIGHTS = 60  # on a region's page
LONGEST_DAY = 25 * 3600  # when the clocks go back

# The states of a region, with the worst first.
STATES = ("broken", "failed", "doubtful", "incomplete", "missed", "paused", "running", "new", "complete")


def last_nights(db: Db, timetable: Timetable | None, now: float) -> list[Json]:
    """Return a row for each region with the state of its last night, the worst first."""
    nightly = schedules.list_all(db).get(NIGHTLY)
    problems = nightly.problems if nightly else {}
    hours = timetable.hours if timetable else {}
    held = Counter(count_waiting(db))
    rows = []
    paused = {run.id: run.reason for run in runs.unfinished(db) if run.state is runs.State.PAUSED}
    for code in {*nights.regions(db), *hours, *problems} - {""}:
        row: Json = {
            "region": code,
            "state": "new",
            "reasons": [],
            "warnings": [],
            "seen": None,
            "date": None,
        }
        for last in nights.recent(db, code, 1):
            row |= asdict(night_of(db, last))
            if last.state is nights.State.RUNNING and last.run in paused:
                row |= {"state": "paused", "reasons": [paused[last.run] or f"run {last.run} was paused"]}
            if code in hours and last.started < now - LONGEST_DAY and not hours[code].window(now):
                row |= {"state": "missed", "reasons": [f"it has had no run since {last.day}"]}
        if problem := problems.get(code) or problems.get(""):
            row |= {"state": "broken", "reasons": [problem]}
        rows.append(row | {"held": held[code]})
    return sorted(rows, key=lambda row: (STATES.index(row["state"]), not row["held"], row["region"]))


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
        for row in shown:
            by_day = {
                scheduled_days.get(night.run, night.day): night
                for night in nights.recent(db, row["region"], DAYS + 4)
            }
            row["nights"] = [_night_summary(by_day[day]) if day in by_day else None for day in days]
    counts = Counter(row["state"] for row in all_rows)
    return {
        "counts": {name: counts[name] for name in STATES if counts[name]},
        "held": sum(row["held"] for row in all_rows),
        "days": days,
        "matching": len(matching),
        "regions": shown,
    }


def region(workspace: Workspace, code: str) -> Json:
    """Return a region's recent nights and the fill rate of each field. Raise NotFoundError if it has none."""
    with workspace.store.read() as db:
        recent = nights.recent(db, code, MAX_NIGHTS)
        nightly = schedules.list_all(db).get(NIGHTLY)
        shown = [asdict(night_of(db, night)) for night in recent]
    problem = nightly and (nightly.problems.get(code) or (recent and nightly.problems.get("")) or None)
    if not recent and not problem:
        raise NotFoundError(f"the region {code} has had no night yet.")
    fills = [night.summary.get("fills", {}) for night in recent]
    # The largest count is that of the root entity, which every record has.
    totals = [max(counts.values(), default=0) for counts in fills]
    return {
        "region": code,
        "problem": problem,
        "nights": shown,
        "fills": {
            field: [
                counts.get(field, 0) / size if size else None
                for counts, size in zip(fills, totals, strict=True)
            ]
            for field in sorted({field for counts in fills for field in counts if "." in field})
        },
    }


def list_records(workspace: Workspace, code: str, words: str, after: str) -> list[Json]:
    """Return a page of a region's records after the id `after`, or the first that hold all `words`."""
    wanted = set(keys.words(words))
    with workspace.store.read() as db:
        chosen = (
            records.of_region(db, code) if wanted else records.list_after(db, code, after, PAGE_SIZE // 2)
        )
        rows: Iterator[Json] = (
            {"id": stored.id, "state": stored.state, "values": _values(Entity.decode(stored.data))}
            for stored in chosen
        )
        matching = (
            row for row in rows if wanted <= set(keys.words(" ".join(str(v["value"]) for v in row["values"])))
        )
        return list(itertools.islice(matching, PAGE_SIZE // 2))


def record(workspace: Workspace, record_id: str) -> Json:
    """Return a record's entities and history. Raise NotFoundError if it is unknown or erased."""
    with workspace.store.read() as db:
        stored = records.by_id(db, [record_id]).get(record_id)
        if stored is None or stored.state == records.State.ERASED:
            raise NotFoundError(
                f"there is no record {record_id}." if stored is None else f"{record_id} was erased."
            )
        reader = RecordReader(workspace, db, [stored.region])
        versions = events.history_in_words(reader, stored)
    root = reader.roots[stored.region]
    current = Entity.decode(stored.data)
    names = entity_names.names(reader.layouts, root, current)
    entities = [
        {
            "entity": name,
            "id": entity.id,
            "gone": entity.gone or None,
            "values": _cells(entity),
            "name": names[entity.id].text,
        }
        for name, entity, _ in current.walk(root)
    ]
    return {
        "id": record_id,
        "region": stored.region,
        "last_seen": stored.last_seen,
        "entities": entities,
        "history": versions,
    }


def list_reviews(workspace: Workspace) -> list[Json]:
    """Return the first of the matches that wait for a decision."""
    with workspace.store.read() as db:
        return [
            {
                "id": review.id,
                "region": review.region,
                "run": review.run,
                "reason": reason,
                "values": _values(held),
                "candidates": [
                    {
                        "id": candidate.id,
                        "held": candidate.is_held,
                        "values": _values(candidate.entity),
                        "differences": [difference._asdict() for difference in candidate.differences],
                    }
                    for candidate in candidates
                    if candidate.entity
                ],
            }
            for review, reason, held, candidates in itertools.islice(review_cases.waiting(db), PAGE_SIZE)
        ]


def list_decisions(workspace: Workspace) -> list[Json]:
    """Return the newest of the decisions that can be undone."""
    with workspace.store.read() as db:
        decided = sorted(review_cases.decided(db), key=lambda decision: -decision.review.run)
    return [
        {
            "id": review.id,
            "region": review.region,
            "run": review.run,
            "new": is_new,
            "record": became.id,
            "held": became.is_held,
            "values": _values(became.entity) if became.entity else [],
        }
        for review, is_new, became in decided[:PAGE_SIZE]
    ]


def _night_summary(night: Night) -> Json:
    return {"run": night.run, "state": night.state.value, "seen": night.summary.get("seen", 0)}


def _cells(entity: Entity) -> list[Json]:
    return [
        {
            "field": name,
            "value": cell.value,
            "raw": cell.raw,
            "capture": cell.capture,
            "basis": BASES.get(Basis(cell.basis), ""),
            "place": cell.place,
        }
        for name, cell in entity.cells.items()
    ]


def _values(record: Entity) -> list[Json]:
    """Return the values that a page gave for a record and its children, each with its entity's type."""
    return [
        cell | {"entity": kind}
        for kind, entity, _ in record.walk("")
        for cell in _cells(entity)
        if entity.cells[cell["field"]].basis == Basis.READ and cell["value"] is not None
    ]
