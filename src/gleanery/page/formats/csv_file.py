"""A CSV file's records, as lists of cells or as the rows of a tree."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from gleanery.inputs.packed_rows import OnProgress
from gleanery.inputs.table import by_heading, read_rows
from gleanery.inputs.totals import Verdict, judge_rows
from gleanery.model.errors import ContentError
from gleanery.page.document import Element
from gleanery.page.tables.record_rows import doubt_row
from gleanery.page.tree import Tree


class CsvFile:
    """The headings of a CSV text, and its rows with a verdict on each. Raises ContentError."""

    def __init__(self, text: str, on_progress: OnProgress = None) -> None:
        try:
            self.headings, self._rows = read_rows(text, on_progress)
        except csv.Error as error:
            raise _invalid(str(error)) from None
        self._verdicts = judge_rows(self.headings, self._rows)
        self._check_widths()
        self._rows.on_progress = None

    def __len__(self) -> int:
        return len(self._rows)

    def parts(self, size: int) -> "Iterator[tuple[range, list[list[str]]]]":
        """Yield the rows in parts of this size, each with their indexes. An empty file has one empty part."""
        rows = iter(self._rows)
        for start in range(0, len(self._rows) or 1, size):
            part = list(itertools.islice(rows, size))
            yield range(start, start + len(part)), part

    def are_records(self, indexes: range) -> bool:
        """Return whether all of these rows are records beyond doubt."""
        return self._verdicts[indexes.start : indexes.stop].count(Verdict.RECORD) == len(indexes)

    def embed(self, tree: Tree, capture: str, indexes: Iterable[int] | None = None) -> Element:
        """Return a new root in the tree, with a `row` for each record or for those among these rows."""
        root = tree.new_root(capture)
        for index in range(len(self._rows)) if indexes is None else indexes:
            if (verdict := self._verdicts[index]) is not Verdict.NO_RECORD:
                element = tree.add_child(root, "row", by_heading(self.headings, self._rows[index]))
                if verdict is Verdict.UNSURE:
                    doubt_row(tree, element, f"row {index + 1}")
        return root

    def _check_widths(self) -> None:
        """Raise ContentError if an unquoted comma has shifted a record's values."""
        widths = Counter([len(self.headings)]) + self._rows.widths
        # Some sites leave the last columns unnamed.
        width = max(widths.most_common(1)[0][0], len(self.headings))
        for index, row in enumerate(self._rows if max(widths) > width else ()):
            if any(row[width:]) and self._verdicts[index] is not Verdict.NO_RECORD:
                raise _invalid(f"row {index + 1} has more cells than there are headings")


def _invalid(cause: str) -> ContentError:
    return ContentError(f"it is not valid CSV: {cause}")
