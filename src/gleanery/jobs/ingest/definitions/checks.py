"""A region's own checks, which put a night in doubt when its values are not what the site usually gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from gleanery.inputs.yamltree import Yaml
from gleanery.jobs.ingest.definitions.conversions import DATES, Conventions, Item
from gleanery.jobs.ingest.definitions.schema import TODAY, EntityType, Field

MAX_REJECTED, HEAD_COUNT = "max_rejected", "head_count"

_NUMBERS = ("int", "number", "money", "duration")
_ANY_DAY = date(2070, 1, 1)  # so that a year of two digits is of this century


class Range(NamedTuple):
    """The least and the greatest value that is allowed. A date may be `today`, the day of the night."""

    least: Item | None
    most: Item | None
    where: str

    def admits(self, value: Item, today: str = "") -> bool:
        """Return whether a value lies within the range. A date counts as far as it is known."""
        if isinstance(value, str):
            least, most = (today if end == TODAY else str(end or "") for end in (self.least, self.most))
            day = value[:10]
            return day >= least[: len(day)] and (not most or day[: len(most)] <= most)
        is_low = isinstance(self.least, int | float) and value < self.least
        return not is_low and not (isinstance(self.most, int | float) and value > self.most)

    def __str__(self) -> str:
        if self.least is not None and self.most is not None:
            return f"from {self.least} to {self.most}"
        return f"at least {self.least}" if self.most is None else f"at most {self.most}"


class Share(NamedTuple):
    """A part of a night's records."""

    share: float
    where: str


class Allowance(NamedTuple):
    """A number of a night's records, given as a count or as a share."""

    number: float
    share: float
    where: str

    def of(self, records: int) -> float:
        """Return how many it allows among so many."""
        return self.number + self.share * records


@dataclass(frozen=True, slots=True)
class Checks:
    """All that a region declares. Fields are named like `booking.admission_date`."""

    max_rejected: Allowance | None = None
    head_count: Range | None = None
    min_fill: Mapping[str, Share] = field(default_factory=dict)  # of fields, and of children by their names
    ranges: Mapping[str, Range] = field(default_factory=dict)


def compile_checks(node: Yaml | None, root: EntityType, conventions: Conventions) -> Checks:
    """Return the checks under a region's key `checks`. Raise DefinitionError for a mistake in them."""
    fields = {f"{own.name}.{name}": one for own in root.walk() for name, one in own.fields.items()}
    children = [own.name for own in root.walk() if own.parent]
    known = [MAX_REJECTED, HEAD_COUNT, *fields, *children]
    given = node.fields(known, f"a check, a child or a field like {next(iter(fields))}") if node else {}
    rejected, counted = given.pop(MAX_REJECTED, None), given.pop(HEAD_COUNT, None)
    min_fill, ranges = {}, {}
    for label, check in given.items():
        keys = check.fields(("min_fill", "min", "max") if label in fields else ("min_fill",))
        if fill := keys.pop("min_fill", None):
            min_fill[label] = Share(_percent(fill), fill.where)
        if keys:
            ranges[label] = _range(check, keys, fields[label], conventions)
    return Checks(
        _allowance(rejected) if rejected else None,
        _range(counted, counted.fields(("min", "max")), Field("int"), conventions) if counted else None,
        min_fill,
        ranges,
    )


def _percent(node: Yaml) -> float:
    if 0 < (number := node.number(0, 100, "%")) <= 1 and not node.text().endswith("%"):
        raise node.error(f"may be a share or a percentage. Write {100 * number:g}% or {number:g}%.")
    return number / 100


def _allowance(node: Yaml) -> Allowance:
    if node.text().endswith("%"):
        return Allowance(0, _percent(node), node.where)
    if not (number := node.number(0, 1e9)).is_integer():
        raise node.error("must be a number of records, like 3, or a percentage, like 2%.")
    return Allowance(number, 0, node.where)


def _range(check: Yaml, keys: Mapping[str, Yaml], own: Field, conventions: Conventions) -> Range:
    if own.type not in (*_NUMBERS, *DATES):
        raise check.error("has a min or a max, but only numbers and dates have a range. Keep 'min_fill'.")
    least, most = (_end(keys[key], own, conventions) if key in keys else None for key in ("min", "max"))
    found = Range(least, most, check.where)
    if least is not None and TODAY not in (least, most) and not found.admits(least):
        raise check.error("has a min that lies above its max. Swap them.")
    return found


def _end(node: Yaml, own: Field, conventions: Conventions) -> Item | None:
    if own.type in DATES and node.text().strip().lower() == TODAY:
        return TODAY
    try:
        found = conventions.read("partial_date" if own.type in DATES else own.type, node.text(), _ANY_DAY)
    except ValueError as error:
        raise node.error(f"{error}.") from None
    if found is None:
        raise node.error("is no value. Give one, or remove it.")
    return found
