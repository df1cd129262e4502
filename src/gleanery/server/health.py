"""Regions over their nights, their records, and the matches that wait for a person."""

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

PAGE = 100
DAYS = 14
NIGHTS = 60  # of one region
LONGEST_DAY = 25 * 3600  # when the clocks go back

# The worst first.
STATES = ("broken", "failed", "doubtful", "incomplete", "missed", "paused", "running", "new", "complete")


def last_nights(db: Db, timetable: Timetable | None, now: float) -> list[Json]:
    nightly = schedules.every(db).get(NIGHTLY)
    problems, hours = nightly.problems if nightly else {}, timetable.hours if timetable else {}
    held, found = Counter(count_waiting(db)), []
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
        found.append(row | {"held": held[code]})
    return sorted(found, key=lambda row: (STATES.index(row["state"]), not row["held"], row["region"]))


def overview(
    workspace: Workspace, timetable: Timetable | None, now: float, words: str, state: str, page: int
) -> Json:
    with workspace.store.read() as db:
        every = last_nights(db, timetable, now)
        chosen = [
            row for row in every if words.strip().lower() in row["region"] and state in ("", row["state"])
        ]
        newest = date.fromisoformat(max((row["date"] for row in every if row["date"]), default="2000-01-01"))
        days = [str(newest - timedelta(back)) for back in reversed(range(DAYS))]
        meant = schedules.days(
            db, NIGHTLY, str(newest - timedelta(DAYS))
        )  # a start may be made up after midnight
        for row in (shown := chosen[(page - 1) * PAGE : page * PAGE]):
            by_day = {
                meant.get(night.run, night.day): night for night in nights.recent(db, row["region"], DAYS + 4)
            }
            row["nights"] = [_glance(by_day[day]) if day in by_day else None for day in days]
    counts = Counter(row["state"] for row in every)
    return {
        "counts": {name: counts[name] for name in STATES if counts[name]},
        "held": sum(row["held"] for row in every),
        "days": days,
        "matching": len(chosen),
        "regions": shown,
    }


def region(workspace: Workspace, code: str) -> Json:
    with workspace.store.read() as db:
        found, nightly = nights.recent(db, code, NIGHTS), schedules.every(db).get(NIGHTLY)
        shown = [asdict(night_of(db, night)) for night in found]
    problem = nightly and (nightly.problems.get(code) or (found and nightly.problems.get("")) or None)
    if not found and not problem:
        raise NotFoundError(f"the region {code} has had no night yet.")
    fills = [night.summary.get("fills", {}) for night in found]
    whole = [max(own.values(), default=0) for own in fills]  # the root entity, which every record has
    return {
        "region": code,
        "problem": problem,
        "nights": shown,
        "fills": {
            field: [
                own.get(field, 0) / size if size else None for own, size in zip(fills, whole, strict=True)
            ]
            for field in sorted({field for own in fills for field in own if "." in field})
        },
    }


def listed(workspace: Workspace, code: str, words: str, after: str) -> list[Json]:
    """A region's records or, with words, those in which they all stand."""
    wanted = set(keys.words(words))
    with workspace.store.read() as db:
        chosen = records.of_region(db, code) if wanted else records.page(db, code, after, PAGE // 2)
        rows: Iterator[Json] = (
            {"id": one.id, "state": one.state, "values": _values(Entity.decode(one.data))} for one in chosen
        )
        fitting = (
            row for row in rows if wanted <= set(keys.words(" ".join(str(v["value"]) for v in row["values"])))
        )
        return list(itertools.islice(fitting, PAGE // 2))


def record(workspace: Workspace, number: str) -> Json:
    with workspace.store.read() as db:
        found = records.by_id(db, [number]).get(number)
        if found is None or found.state == records.State.ERASED:
            raise NotFoundError(f"there is no record {number}." if found is None else f"{number} was erased.")
        shelf = RecordReader(workspace, db, [found.region])
        versions = events.history_in_words(shelf, found)
    root, now = shelf.roots[found.region], Entity.decode(found.data)
    names = entity_names.names(shelf.layouts, root, now)
    entities = [
        {
            "entity": name,
            "id": entity.id,
            "gone": entity.gone or None,
            "values": _cells(entity),
            "name": names[entity.id].own,
        }
        for name, entity, _ in now.walk(root)
    ]
    return {
        "id": number,
        "region": found.region,
        "last_seen": found.last_seen,
        "entities": entities,
        "history": versions,
    }


def reviews(workspace: Workspace) -> list[Json]:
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
                        "id": one.id,
                        "held": one.is_held,
                        "values": _values(one.entity),
                        "differences": [difference._asdict() for difference in one.differences],
                    }
                    for one in candidates
                    if one.entity
                ],
            }
            for review, reason, held, candidates in itertools.islice(review_cases.waiting(db), PAGE)
        ]


def decisions(workspace: Workspace) -> list[Json]:
    """Return the newest of the decisions that can be undone."""
    with workspace.store.read() as db:
        decided = sorted(review_cases.decided(db), key=lambda one: -one.review.run)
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
        for review, is_new, became in decided[:PAGE]
    ]


def _glance(night: Night) -> Json:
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
