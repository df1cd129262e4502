"""The result of checking one page's copy, and the results of a version."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from gleanery.jobs.archive.version import Version
from gleanery.model.units import count
from gleanery.store import copy_checks
from gleanery.store.database import Db

STATES = ("unrendered", "lost", "partial", "unchecked", "passed")  # worst first
UNRENDERED, LOST, PARTIAL, UNCHECKED, PASSED = STATES
_WORDS = {
    PASSED: "passed",
    PARTIAL: "captured in part",
    LOST: "lost content",
    UNRENDERED: "failed to render",
    UNCHECKED: "unchecked",
}
NO_SCRIPTS = "it has no scripts, so it was not opened in a browser"

_BEFORE_CHECKS = "its version was made before copies were checked"


@dataclass(frozen=True, slots=True)
class PageCheck:
    """How the copy of one page compares with what the live page showed.

    `copy` and the screenshots are URLs relative to the version's report, and are empty if there is none.
    """

    url: str
    state: str  # passed, partial, lost, unrendered or unchecked
    score: int | None = None  # the lowest of `scores`, or None if nothing was compared
    scores: dict[str, int] = field(
        default_factory=dict
    )  # the percent kept of text, pictures, styles and look
    lost: list[str] = field(default_factory=list)  # what the copy lacks, in words
    reason: str = ""  # why it is unrendered or unchecked, or else what its capture did not reach
    title: str = ""
    copy: str = ""
    live_screenshot: str = ""
    copy_screenshot: str = ""

    @property
    def is_faulty(self) -> bool:
        """Whether the page is unrendered, lost or partial, which makes its run incomplete."""
        return self.state in (UNRENDERED, LOST, PARTIAL)


def of_run(db: Db, run: int) -> list[PageCheck]:
    """Return the checks that a run has made, the worst first."""
    return worst_first(PageCheck(**result) for result in copy_checks.of_run(db, run))


def of_version(db: Db, run: int, version: Version) -> list[PageCheck]:
    """Return the check of each page of the version that a run made, the worst first."""
    pages = (capture for capture in version.documents.values() if capture.is_html)
    return of_run(db, run) or [
        PageCheck(page.url, UNCHECKED, reason=_BEFORE_CHECKS, title=page.title) for page in pages
    ]


def worst_first(checks: Iterable[PageCheck]) -> list[PageCheck]:
    """Return checks by state, and then by score. Of pages without one, those that lack most come first."""
    return sorted(
        checks, key=lambda check: (STATES.index(check.state), check.score or 0, -len(check.lost), check.url)
    )


def tally(checks: list[PageCheck]) -> str:
    """Return how many pages are in each state, such as "3 passed, 1 lost content"."""
    counts = Counter(check.state for check in checks)
    return ", ".join(f"{counts[state]:,} {said}" for state, said in _WORDS.items() if counts[state])


def shortcomings(checks: list[PageCheck]) -> list[str]:
    """Return what a run's summary must say of its pages. A whole page without scripts needs no mention."""
    unchecked = [check for check in checks if check.state == UNCHECKED]
    counts = {
        "failed to render": sum(check.state == UNRENDERED for check in checks),
        "lost content": sum(check.state == LOST for check in checks),
        "came without some pictures or styles": sum(bool(check.lost) for check in unchecked),
        "may have more than was captured": sum(check.state == PARTIAL for check in checks),
        "went unchecked": sum(check.reason != NO_SCRIPTS for check in unchecked),
    }
    return [f"{count(number, 'page')} {said}" for said, number in counts.items() if number]
