"""A region's `checks`, which put a night in doubt when its values are not what the site usually gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.conversions import ANY_DAY, DATES, Conventions, Item
from gleanery.jobs.ingest.definitions.schema import TODAY, EntityType, Field

MAX_REJECTED, HEAD_COUNT = "max_rejected", "head_count"

_NUMBERS = ("int", "number", "money", "duration")


class Range(NamedTuple):
    """The least and the greatest value that is allowed. A date may be `today`, the day of the night."""

    low: Item | None
    high: Item | None
    where: str

    def admits(self, value: Item, today: str = "") -> bool:
        """Return whether a value lies within the range. A date counts as far as it is known."""
        if isinstance(value, str):
            low, high = (today if end == TODAY else str(end or "") for end in (self.low, self.high))
            day = value[:10]
            return day >= low[: len(day)] and (not high or day[: len(high)] <= high)
        is_low = isinstance(self.low, int | float) and value < self.low
        return not is_low and not (isinstance(self.high, int | float) and value > self.high)

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            return f"from {self.low} to {self.high}"
        return f"at least {self.low}" if self.high is None else f"at most {self.high}"


class MinFill(NamedTuple):
    """The smallest fraction of a night's records that must have a field or a child."""

    fraction: float
    where: str


class Allowance(NamedTuple):
    """How many of a night's records may be rejected, as a count or as a fraction."""

    number: float
    fraction: float
    where: str

    def of(self, records: int) -> float:
        """Return how many rejections are allowed in a night with this many records."""
        return self.number + self.fraction * records


@dataclass(frozen=True, slots=True)
class Checks:
    """All the checks that a region declares. Fields are named like `booking.admission_date`."""

    max_rejected: Allowance | None = None
    head_count: Range | None = None
    min_fill: Mapping[str, MinFill] = field(default_factory=dict)  # of fields, and of children by their names
    ranges: Mapping[str, Range] = field(default_factory=dict)


def compile_checks(node: Yaml | None, root: EntityType, conventions: Conventions) -> Checks:
    """Return the checks under a region's key `checks`. Raise DefinitionError for a mistake in them."""
    fields = {f"{entity.name}.{name}": spec for entity in root.walk() for name, spec in entity.fields.items()}
    children = [entity.name for entity in root.walk() if entity.parent]
    known = [MAX_REJECTED, HEAD_COUNT, *fields, *children]
    given = node.fields(known, f"a check, a child or a field like {next(iter(fields))}") if node else {}
    rejected, head_count = given.pop(MAX_REJECTED, None), given.pop(HEAD_COUNT, None)
    min_fill, ranges = {}, {}
    for label, check in given.items():
        keys = check.fields(("min_fill", "min", "max") if label in fields else ("min_fill",))
        if fill := keys.pop("min_fill", None):
            min_fill[label] = MinFill(_percent(fill), fill.where)
        if keys:
            ranges[label] = _range(check, keys, fields[label], conventions)
    return Checks(
        _allowance(rejected) if rejected else None,
        _range(head_count, head_count.fields(("min", "max")), Field("int"), conventions)
        if head_count
        else None,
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


def _range(check: Yaml, keys: Mapping[str, Yaml], spec: Field, conventions: Conventions) -> Range:
    if spec.type not in (*_NUMBERS, *DATES):
        raise check.error("has a min or a max, but only numbers and dates have a range. Keep 'min_fill'.")
    low, high = (_limit(keys[key], spec, conventions) if key in keys else None for key in ("min", "max"))
    allowed = Range(low, high, check.where)
    if low is not None and TODAY not in (low, high) and not allowed.admits(low):
        raise check.error("has a min that lies above its max. Swap them.")
    return allowed


def _limit(node: Yaml, spec: Field, conventions: Conventions) -> Item | None:
    if spec.type in DATES and node.text().strip().lower() == TODAY:
        return TODAY
    try:
        value = conventions.read("partial_date" if spec.type in DATES else spec.type, node.text(), ANY_DAY)
    except ValueError as error:
        raise node.error(f"{error}.") from None
    if value is None:
        raise node.error("is no value. Give one, or remove it.")
    return value
