"""A table that was found in a spreadsheet or a PDF."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.inputs.table import find_totals

UNSURE_HEADINGS = "a row may be a record, or the headings of another table"

Heading = tuple[str, ...]  # from the top down, like ("Holder", "Name")


class Row(NamedTuple):
    cells: list[str]
    part: str  # the sheet's name, or the page's number
    place: str


@dataclass(slots=True)
class FileTable:
    headings: list[Heading]
    rows: list[Row] = field(default_factory=list)
    doubts: dict[str, list[str]] = field(default_factory=dict)  # the places, for each reason

    def doubt(self, place: str, reason: str) -> None:
        """Note that what was read at a place may be wrong."""
        places = self.doubts.setdefault(reason, [])
        if place not in places[-1:]:
            places.append(place)

    def gaps(self) -> list[str]:
        """Return a sentence for each reason for doubt."""
        return [
            f"{places[0]}{f' and {len(places) - 1:,} more' if places[1:] else ''}: {reason}"
            for reason, places in self.doubts.items()
        ]

    def drop_totals(self) -> None:
        totals = find_totals([row.cells for row in self.rows])
        self.rows = [row for index, row in enumerate(self.rows) if index not in totals]


def page_range(first: int, last: int) -> str:
    """Return the place of something that runs from one page to another."""
    return f"page {first}" if first == last else f"pages {first}-{last}"
