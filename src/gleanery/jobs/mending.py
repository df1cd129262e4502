"""What `gleanery mend` proposes, in a form that suits the definitions of any job."""

from dataclasses import dataclass, field

from gleanery.page.learning.redesigns import Finding, State


@dataclass(frozen=True, slots=True)
class Change:
    """One part of a definition that was found to be broken."""

    name: str
    before: str
    after: str  # empty if nothing was found to take its place
    finding: Finding
    unit: str = "page"  # what the finding counts


@dataclass(slots=True)
class Mending:
    """A definition's whole text with its broken parts learned again, and an account of them."""

    name: str
    text: str
    changes: list[Change] = field(default_factory=list)
    pages: int = 0  # how many were compared with an older version
    notes: list[str] = field(default_factory=list)
    lacks_evidence: bool = False  # whether something seems broken, with no older page to learn it from

    @property
    def is_sure(self) -> bool:
        """Whether all that is broken, if anything is, was mended on good evidence."""
        return not self.lacks_evidence and all(
            change.finding.state is State.MENDED for change in self.changes
        )
