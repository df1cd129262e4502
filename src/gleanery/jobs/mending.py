"""What `gleanery mend` proposes, in a form that suits the definitions of any job."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gleanery.model.units import count
from gleanery.page.learning.redesigns import Finding, State

SHOWN_VALUES = 5  # of each column


@dataclass(frozen=True, slots=True)
class Change:
    """One part of a definition that was found to be broken."""

    name: str
    before: str
    after: str  # empty if nothing was found to take its place
    finding: Finding
    unit: str = "page"  # what the finding counts

    @property
    def evidence(self) -> str:
        """A clause that says how far the change is borne out."""
        finding = self.finding
        compared = count(finding.compared, self.unit)
        if finding.state is State.LOST:
            return f"not mended, since nothing gives the old values of {compared} again"
        words = f"the values agree on {finding.agreed:,} of {compared}"
        words += f", and have changed on {finding.changed:,}" if finding.changed else ""
        return f"unsure, as {finding.doubt}; {words}" if finding.doubt else words


class Values(NamedTuple):
    """The first values of a column: when it last worked, now, and as the mended definition reads them."""

    before: list[str]
    broken: list[str]
    mended: list[str]


@dataclass(slots=True)
class Mending:
    """A definition's whole text with its broken parts learned again, and an account of them."""

    name: str
    text: str
    changes: list[Change] = field(default_factory=list)
    pages: int = 0  # how many were compared with an older version
    notes: list[str] = field(default_factory=list)
    lacks_evidence: bool = False  # whether something seems broken, with no older page to learn it from
    values: dict[str, Values] = field(default_factory=dict)  # of the columns that the changes concern

    @property
    def is_sure(self) -> bool:
        """Whether all that is broken, if anything is, was mended on good evidence."""
        return not self.lacks_evidence and all(
            change.finding.state is State.MENDED for change in self.changes
        )
