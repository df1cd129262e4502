"""The lists of the matches that are held for review, and of the decisions about them."""

from gleanery.cli.reports.history import citation
from gleanery.cli.terminal import err, out, say
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.ingest.records import review_cases
from gleanery.jobs.ingest.records.changes import as_text
from gleanery.jobs.ingest.records.entities import Basis, Entity
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.workspace.folder import Workspace

MAX_VALUES = 10

_WIDTH = 15  # the width of the column of ids


def show_reviews(workspace: Workspace) -> None:
    """Print each held match with the reason, its candidates and what differs from each."""
    total = 0
    with workspace.store.read() as db:
        reader = RecordReader(workspace, db)
        for total, (review, reason, held, candidates) in enumerate(review_cases.waiting(db), 1):
            if total > 1:
                say(out)
            say(out, (review.id, "bold"), f" in {review.region}, held since run {review.run}: {reason}.")
            _show_entity(reader, "the site shows", held)
            for candidate in candidates:
                _show_entity(
                    reader, candidate.id, candidate.entity, "(held too) " if candidate.is_held else ""
                )
                for field, listed, stored in candidate.differences:
                    change = f"{field}: {stored or '(empty)'} → {listed or '(empty)'}"
                    say(out, f"  {'':<{_WIDTH}}  ", ("differs in ", "yellow"), change)
    advice = (
        f" Decide each with: gleanery review {shell_quote(workspace.folder)} MATCH --same-as ID, or --new"
    )
    say(err, f"Matches held for review: {total:,}.", advice if total else "")


def show_decisions(workspace: Workspace) -> None:
    """Print each decision that can be undone, with the record that it led to."""
    with workspace.store.read() as db:
        reader = RecordReader(workspace, db)
        decided = list(review_cases.decided(db))
        for review, is_new, record in decided:
            verdict = "a new record" if is_new else f"the same as {record.id}"
            say(out, (review.id, "bold"), f" in {review.region}, from run {review.run}, is {verdict}.")
            _show_entity(reader, record.id, record.entity, "(still held) " if record.is_held else "")
    advice = f" Take one back with: gleanery review {shell_quote(workspace.folder)} MATCH --undo"
    say(err, f"Decisions: {len(decided):,}.", advice if decided else "")


def _show_entity(reader: RecordReader, name: str, entity: Entity | None, note: str = "") -> None:
    if entity is None:
        say(out, f"  {name:<{_WIDTH}}  {note}(erased, or listed but never written)")
        return
    cells = (
        (f"{kind}.{field}" if kind else field, cell)
        for kind, part, _ in entity.walk("")
        for field, cell in part.cells.items()
    )
    read = [(field, cell) for field, cell in cells if cell.basis == Basis.READ and cell.value is not None]
    values = "; ".join(f"{field} {as_text(cell.value)}" for field, cell in read[:MAX_VALUES])
    say(out, f"  {name:<{_WIDTH}}  {note}{values}")
    for cited in reader.cite(cell.capture for _, cell in read[:1]).values():
        say(out, (f"  {'':<{_WIDTH}}  {citation(cited)}", "dim"))
