"""A table that was found in a spreadsheet or a PDF."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.inputs.totals import UNSURE_RECORD, Verdict, judge_rows

UNSURE_HEADINGS = "a row may be a record, or the headings of another table"

Heading = tuple[str, ...]  # from the top down, like ("Holder", "Name")


class Row(NamedTuple):
    """One row of a table, with where it stands in the file."""

    cells: list[str]
    part: str  # the sheet's name, or the page's number
    place: str  # like "sheet Permits, row 7"
    is_bold: bool = False
    is_unsure: bool = False  # whether it may be something other than a record


@dataclass(slots=True)
class FileTable:
    """A table's headings and rows, with the doubts that arose in reading it."""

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

    def keep_records(self) -> None:
        """Leave out totals, group headings and footers, and note the rows that may be such."""
        headings, rows = [" ".join(heading) for heading in self.headings], self.rows
        bold = {index for index, row in enumerate(rows) if row.is_bold}
        self.rows = []
        for row, verdict in zip(rows, judge_rows(headings, [row.cells for row in rows], bold), strict=True):
            if verdict is Verdict.UNSURE:
                self.doubt(row.place, UNSURE_RECORD)
                self.rows.append(row._replace(is_unsure=True))
            elif verdict is Verdict.RECORD:
                self.rows.append(row)


def page_range(first: int, last: int) -> str:
    """Return the place of something that runs from one page to another."""
    return f"page {first}" if first == last else f"pages {first}-{last}"
