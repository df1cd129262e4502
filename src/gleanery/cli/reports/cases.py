"""What the terminal shows of a project's test cases, when they are run and when one is saved."""

from collections import Counter
from collections.abc import Iterable

from gleanery.cli.terminal import err, out, say
from gleanery.jobs.ingest.cases.runner import Status, Verdict
from gleanery.jobs.ingest.cases.saver import Saved
from gleanery.model.progress import log
from gleanery.model.units import count

MAX_DETAILS = 30  # lines for one case

_STYLES = {
    Status.PASSED: "green",
    Status.ACCEPTED: "cyan",
    Status.FAILED: "red",
    Status.BROKEN: "red",
    Status.UNTESTED: "yellow",
}


def show_verdicts(verdicts: Iterable[Verdict]) -> Counter[Status]:
    """Show each verdict that is not a pass, and then a summary. Return how many there were of each."""
    counts = Counter[Status]()
    records = 0
    for verdict in verdicts:
        counts[verdict.status] += 1
        if verdict.status is Status.PASSED:
            records += verdict.records
        else:
            _show_verdict(verdict)
    parts = [f"{count(counts[Status.PASSED], 'case')} passed, with {count(records, 'record')}"]
    parts += (
        f"{counts[status]:,} {status}"
        for status in (Status.ACCEPTED, Status.FAILED, Status.BROKEN)
        if counts[status]
    )
    if counts[Status.UNTESTED]:
        parts.append(f"{count(counts[Status.UNTESTED], 'region')} untested")
    worst = next(status for status in reversed(Status) if counts[status])
    say(out, (f"{'; '.join(parts)}.", _STYLES[worst]))
    if counts[Status.FAILED]:
        say(err, "If the new records are right, keep them with gleanery test --accept.")
    if counts[Status.UNTESTED]:
        say(err, "Save a case with gleanery try REGION --save NAME.")
    return counts


def show_saved(saved: Saved) -> None:
    """Print what a new test case holds, with its warnings."""
    say(out, f"Saved {count(saved.pages, 'page')} and {count(saved.records, 'record')} in {saved.folder}.")
    for warning in saved.warnings:
        log.warning("%s: %s.", saved.folder, warning)


def warn_of_personal_data() -> None:
    """Warn that saved pages may hold personal data that erasure does not reach."""
    log.warning(
        "saved pages hold all that the site showed, personal data included, and gleanery erase does not "
        "reach them. Read them, and check the records, before you commit or share them."
    )


def _show_verdict(verdict: Verdict) -> None:
    heading = ((verdict.name, "bold"), ": ", (verdict.status.value, _STYLES[verdict.status]))
    if verdict.status is Status.UNTESTED:
        say(out, *heading, f", as {verdict.details[0]}.")
        return
    say(out, *heading)
    for line in verdict.details[:MAX_DETAILS]:
        say(out, f"  {line}")
    if (more := len(verdict.details) - MAX_DETAILS) > 0:
        say(out, f"  and {count(more, 'more difference')}")
    for note in verdict.notes:
        say(out, ("  note: ", "cyan"), note)
