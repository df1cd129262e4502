"""The history of one record, with the evidence for each change."""

from gleanery.cli.screen import out, say
from gleanery.engine.workspace import Workspace
from gleanery.jobs.ingest.records.entities import Basis, Entity
from gleanery.jobs.ingest.records.showing import BASES, Shelf, differences, in_words
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.store import records


def show_history(workspace: Workspace, name: str) -> None:
    with workspace.store.read() as db:
        shelf = Shelf(workspace, db)
        if (record := shelf.find(name)).state == records.State.ERASED:
            raise InputError(f"{record.id} was erased, and its history with it.")
        root, old = shelf.roots[record.region], None
        say(out, (f"{root} {record.id}", "bold"), f" in {record.region}, last seen {record.last_seen}")
        for version in records.history(db, record.id):
            changes = list(differences(root, old, old := Entity.decode(version.data)))
            cited = shelf.evidence(record, (change.new.capture for change in changes))
            notes = {key: f"[{number}]" for number, key in enumerate(sorted(cited), 1)}
            say(out)
            say(out, (f"{version.day}, run {version.run}", "bold"))
            heading = ""
            for change in changes:
                if heading != change.id:
                    say(out, f"  {change.entity} {(heading := change.id)} {change.change}")
                if change.field:
                    is_private = change.field in shelf.layouts[change.entity].private
                    was = f"{in_words(change.old, is_private)} → " if change.change == "changed" else ""
                    source = " ".join(
                        filter(None, (BASES.get(Basis(change.new.basis)), notes.get(change.new.capture)))
                    )
                    say(out, f"    {change.field}: {was}{in_words(change.new, is_private)} ", (source, "dim"))
            for key, note in notes.items():
                say(out, (f"  {note} {citation(cited[key])}", "dim"))


def citation(cited: Json) -> str:
    if "note" in cited:
        return f"{cited['note']} (captured {cited['date']})"
    return f"{cited['url']} at {cited['date']}, in {cited['warc']} at offset {cited['offset']}"
