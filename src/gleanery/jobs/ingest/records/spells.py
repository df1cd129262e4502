"""The spells for which a site listed each entity, and the bounds within which each began and ended.

The store keeps a version of a record only for a night that changed it. What the other nights saw of it is
concluded here, and only where it is certain: a bound may be wider than the truth, but never narrower.
"""

import bisect
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gleanery.jobs.ingest.records.changes import entities_by_id
from gleanery.jobs.ingest.records.entities import Entity
from gleanery.store.nights import WRITTEN, Night, State
from gleanery.store.records import Record, Version


class Cutoff(NamedTuple):
    """The last run and the last day to take into account. Where both are given, both apply."""

    run: int | None = None
    day: str | None = None

    def includes(self, night: Night) -> bool:
        """Return whether a night lies at or before the cutoff."""
        return (self.run is None or night.run <= self.run) and (self.day is None or night.day <= self.day)


NOW = Cutoff()


@dataclass(slots=True)
class Spell:
    """An unbroken time on the site's list.

    It began between `appeared_after` and `first_seen`, and ended between `last_seen` and `gone`.
    """

    entity: str
    id: str
    number: int  # 1 for the entity's first spell
    first_run: int
    first_seen: str
    last_seen: str
    appeared_after: str | None = None  # None if no night is known to have been without it
    gone: str | None = None  # None while it is open
    gone_run: int | None = None


class Timeline:
    """One region's nights, oldest first, without its trials."""

    def __init__(self, nights: Iterable[Night], rolling_runs: Container[int]) -> None:
        self.nights = [night for night in nights if night.state is not State.TRIED]
        self.rolling_runs = rolling_runs
        self._written = [night for night in self.nights if night.state in WRITTEN]
        self._by_day: dict[str, list[Night]] = {}
        for night in self._written:
            self._by_day.setdefault(night.day, []).append(night)
        self._full = [night for night in self._written if self.saw_full_list(night)]

    def saw_full_list(self, night: Night) -> bool:
        """Return whether an entity that this night did not see was in fact not listed."""
        return night.state is State.COMPLETE and night.run not in self.rolling_runs

    def last_written(self, cutoff: Cutoff) -> int:
        """Return the last run that wrote records by the cutoff, or 0."""
        return next((night.run for night in reversed(self._written) if cutoff.includes(night)), 0)

    def written_on(self, day: str) -> list[Night]:
        """Return the nights of a day that wrote records, oldest first."""
        return self._by_day.get(day, [])

    def full_nights(self, first: int, last: int) -> Iterable[Night]:
        """Return the nights from one run to another that saw the full list, newest first."""
        start = bisect.bisect_left(self._full, first, key=lambda night: night.run)
        stop = bisect.bisect_right(self._full, last, key=lambda night: night.run)
        return (self._full[place] for place in reversed(range(start, stop)))


class RecordHistory:
    """All the versions of one record, set against the nights of its region."""

    def __init__(self, timeline: Timeline, root: str, record: Record, versions: Sequence[Version]) -> None:
        self._timeline, self._root, self._record = timeline, root, record
        self._versions = [(version, Entity.decode(version.data)) for version in versions]
        self._runs = [version.run for version in versions]

    def spells(self, until: int) -> list[Spell]:
        """Return the spells of the record and of its children as they stood after a run, oldest first."""
        spells, last_runs = self._spells_in_versions(until)
        gone_runs: dict[str, int] = {}
        for spell in spells:
            spell.appeared_after = self._last_known_day(gone_runs.get(spell.id, 0), spell.first_run - 1)
            last_run = spell.gone_run - 1 if spell.gone_run else last_runs[spell.id]
            spell.last_seen = max(
                spell.last_seen,
                self._last_known_day(spell.first_run, last_run) or "",
                self._last_written_day(spell, last_run) or "",
            )
            gone_runs[spell.id] = spell.gone_run or 0
        return spells

    def _spells_in_versions(self, until: int) -> tuple[list[Spell], dict[str, int]]:
        """Return the spells as the versions alone show them, and the last run that kept each entity.

        That run is before `until` if the schema has dropped the entity, which is then no longer looked for.
        """
        spells, counts = list[Spell](), Counter[str]()
        current: dict[str, Spell] = {}
        last_runs: dict[str, int] = {}
        before: dict[str, tuple[str, Entity]] = {}
        for version, record in self._versions[: bisect.bisect_right(self._runs, until)]:
            after = entities_by_id(self._root, record)
            last_runs |= dict.fromkeys(before, version.run - 1) | dict.fromkeys(after, until)
            for key, (name, entity) in after.items():
                if entity.gone:
                    if ended := current.pop(key, None):
                        ended.gone, ended.gone_run = version.day, version.run
                elif key not in current:
                    counts[key] += 1
                    run, day = (
                        self._start(entity, version) if counts[key] == 1 else (version.run, version.day)
                    )
                    current[key] = Spell(name, key, counts[key], run, day, version.day)
                    spells.append(current[key])
                elif entity is record or (name, entity) != before.get(key):
                    current[key].last_seen = version.day  # only what is seen can change
            before = after
        return spells, last_runs

    def _start(self, entity: Entity, version: Version) -> tuple[int, str]:
        """Return the run and day of its first night. A copy of a shared child is older than its id."""
        if entity.first_seen < version.day and (earlier := self._timeline.written_on(entity.first_seen)):
            return earlier[0].run, entity.first_seen
        return version.run, version.day

    def _last_known_day(self, first: int, last: int) -> str | None:
        """Return the day of the last night in these runs that is sure to have matched the stored record."""
        nights = self._timeline.full_nights(first, last)
        return next((night.day for night in nights if self._was_up_to_date(night)), None)

    def _was_up_to_date(self, night: Night) -> bool:
        """Return whether the record was stored as a full night listed it, and not held or rejected."""
        if night.run in self._runs:
            return True
        if not self._is_present(night.run) or "unwritten" not in night.summary:
            # Any held or rejected listing could be this record.
            return not (night.summary.get("held") or night.summary.get("rejected"))
        return self._record.id not in night.summary["unwritten"]

    def _last_written_day(self, spell: Spell, last_run: int) -> str | None:
        """Return the record's own `last_seen`, if whichever run of that day set it also saw this spell."""
        day = self._record.last_seen
        nights = [night for night in self._timeline.written_on(day) if self._is_present(night.run)]
        is_within = bool(nights) and all(spell.first_run <= night.run <= last_run for night in nights)
        # Only a night that saw the full list would have closed a child that it did not see.
        was_seen = spell.id == self._record.id or all(map(self._timeline.saw_full_list, nights))
        return day if is_within and was_seen else None

    def _is_present(self, run: int) -> bool:
        place = bisect.bisect_right(self._runs, run)
        return place > 0 and not self._versions[place - 1][1].gone
