"""The list of the matches that are held for review."""

from gleanery.cli.reports.history import citation
from gleanery.cli.screen import err, out, say
from gleanery.engine.workspace import Workspace
from gleanery.jobs.ingest.records.entities import Basis, Entity
from gleanery.jobs.ingest.records.showing import Shelf
from gleanery.model.formats import shell
from gleanery.store import records


def show_reviews(workspace: Workspace) -> None:
    with workspace.store.read() as db:
        shelf, waiting = Shelf(workspace, db), [review for review in records.held(db) if not review.decision]
        for review in waiting:
            say(out, (review.id, "bold"), f" in {review.region}, held since run {review.run}")
            stored = records.by_id(db, review.candidates)
            for name, data in [
                ("held", review.data),
                *((key, record.data) for key, record in sorted(stored.items())),
            ]:
                cells = [
                    pair for _, entity, _ in Entity.decode(data).walk("") for pair in entity.cells.items()
                ]
                read = [(field, cell) for field, cell in cells if cell.basis == Basis.READ]
                say(out, f"  {name:<15}  ", "; ".join(f"{field} {cell.value}" for field, cell in read[:10]))
                for cited in shelf.cite(cell.capture for _, cell in read[:1]).values():
                    say(out, (f"  {'':<15}  {citation(cited)}", "dim"))
    advice = f" Settle each with: gleanery review {shell(workspace.folder)} MATCH --same-as ID, or --new"
    say(err, f"Matches held for review: {len(waiting):,}.{advice * bool(waiting)}")
