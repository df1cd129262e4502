"""The lists of the matches that are held for review, and of the decisions about them."""

from gleanery.cli.reports.history import citation
from gleanery.cli.terminal import err, out, say
from gleanery.export.text_formats import shell
from gleanery.jobs.ingest.records import review_cases
from gleanery.jobs.ingest.records.changes import as_text
from gleanery.jobs.ingest.records.entities import Basis, Entity
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.workspace.folder import Workspace

MOST_VALUES = 10

_WIDTH = 15  # of a record's id


def show_reviews(workspace: Workspace) -> None:
    """Print each held match with the reason, its candidates and what differs from each."""
    total = 0
    with workspace.store.read() as db:
        shelf = RecordReader(workspace, db)
        for total, (review, reason, held, candidates) in enumerate(review_cases.waiting(db), 1):
            if total > 1:
                say(out)
            say(out, (review.id, "bold"), f" in {review.region}, held since run {review.run}: {reason}.")
            _show_entity(shelf, "the site shows", held)
            for candidate in candidates:
                _show_entity(shelf, candidate.id, candidate.entity, "(held too) " * candidate.is_held)
                for field, own, stored in candidate.differences:
                    change = f"{field}: {stored or '(empty)'} → {own or '(empty)'}"
                    say(out, f"  {'':<{_WIDTH}}  ", ("differs in ", "yellow"), change)
    advice = f" Decide each with: gleanery review {shell(workspace.folder)} MATCH --same-as ID, or --new"
    say(err, f"Matches held for review: {total:,}.{advice * bool(total)}")


def show_decisions(workspace: Workspace) -> None:
    """Print each decision that can be undone, with the record that it led to."""
    with workspace.store.read() as db:
        shelf, decided = RecordReader(workspace, db), list(review_cases.decided(db))
        for review, is_new, became in decided:
            verdict = "a new record" if is_new else f"the same as {became.id}"
            say(out, (review.id, "bold"), f" in {review.region}, from run {review.run}, is {verdict}.")
            _show_entity(shelf, became.id, became.entity, "(still held) " * became.is_held)
    advice = f" Take one back with: gleanery review {shell(workspace.folder)} MATCH --undo"
    say(err, f"Decisions: {len(decided):,}.{advice * bool(decided)}")


def _show_entity(shelf: RecordReader, name: str, entity: Entity | None, note: str = "") -> None:
    if entity is None:
        return say(out, f"  {name:<{_WIDTH}}  {note}(erased, or listed but never written)")
    cells = (
        (f"{kind}.{field}" if kind else field, cell)
        for kind, own, _ in entity.walk("")
        for field, cell in own.cells.items()
    )
    read = [(field, cell) for field, cell in cells if cell.basis == Basis.READ and cell.value is not None]
    values = "; ".join(f"{field} {as_text(cell.value)}" for field, cell in read[:MOST_VALUES])
    say(out, f"  {name:<{_WIDTH}}  {note}{values}")
    for cited in shelf.cite(cell.capture for _, cell in read[:1]).values():
        say(out, (f"  {'':<{_WIDTH}}  {citation(cited)}", "dim"))
    return None
