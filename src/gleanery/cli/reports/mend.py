"""The account of what `gleanery mend` changed, and of its evidence."""

from collections.abc import Sequence

from gleanery.cli.terminal import err, say
from gleanery.jobs.mending import Mending
from gleanery.model.progress import log
from gleanery.model.units import count
from gleanery.page.learning.redesigns import State

_STYLES = {State.MENDED: "green", State.UNSURE: "yellow", State.LOST: "red"}


def show_changes(mending: Mending) -> None:
    """Print each change with its evidence, and then the notes."""
    for change in mending.changes:
        say(err, (f"{change.name}: ", "bold"), (change.evidence, _STYLES[change.finding.state]))
        say(err, (f"  - {change.before}", "dim"))
        if change.after:
            say(err, f"  + {change.after}")
    for note in mending.notes:
        log.warning("%s", note)


def show(mending: Mending, others: Sequence[Mending]) -> None:
    """Print each change, the notes and a summary. `others` are the workspace's definitions with no change."""
    show_changes(mending)
    for other in others:
        log.info("%s %s.", other.name, "is not broken" if other.is_sure else "has gaps, and no older pages")
    compared = f"{count(mending.pages, 'page')} compared"
    if not mending.pages:
        compared = "each element is filled, with no older pages to compare"
    doubted = ", ".join(c.name for c in mending.changes if c.finding.state is not State.MENDED)
    if mending.lacks_evidence and mending.changes and not doubted:
        say(
            err,
            ("Partly mended: ", "bold yellow"),
            f"{count(len(mending.changes), 'selector')}, {compared}. Save the definition in place of "
            f"{mending.name}, scrape again, and then mend again.",
        )
    elif mending.lacks_evidence and not mending.changes:
        say(err, ("Unsure: ", "bold yellow"), f"{mending.name} is printed unchanged.")
    elif not mending.changes:
        say(
            err,
            ("Nothing is broken: ", "bold green"),
            f"{compared}, and {mending.name} is printed unchanged.",
        )
    elif mending.is_sure:
        advice = f"Save the definition in place of {mending.name}, and scrape again."
        say(
            err,
            ("Mended: ", "bold green"),
            f"{count(len(mending.changes), 'selector')}, {compared}. {advice}",
        )
    else:
        again = " Then scrape, and mend again." * mending.lacks_evidence
        say(
            err,
            ("Unsure: ", "bold yellow"),
            f"{compared}. Check {doubted} before you replace {mending.name}.{again}",
        )
