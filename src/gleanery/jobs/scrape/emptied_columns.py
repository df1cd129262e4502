"""The columns that a run has lost, kept with the run so that any page can show them at no cost."""

import json
from collections.abc import Iterable

from gleanery.jobs.scrape import fill_rates, history
from gleanery.jobs.scrape.results import newest
from gleanery.store import runs, workspace_metadata
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace


def find(workspace: Workspace, run: runs.Run, drops: Iterable[fill_rates.Drop]) -> dict[str, str]:
    """Return a sentence for each column that has dropped in this run, or did before and is still empty.

    A drop is found by comparison with the run before, so the second of two broken runs shows none.
    """
    with workspace.store.read() as db:
        chosen = newest(db, run.id) if run.config["definitions"] else []
    found: dict[str, str] = {}
    for reading in history.readings(workspace, run, chosen):
        filled = fill_rates.count_reading(workspace, reading, reading.found).filled
        if not all(filled.values()) and (before := next(history.earlier(workspace, reading), None)):
            with workspace.store.read() as db:
                found |= {
                    name: text for name, text in of_run(db, before.run).items() if filled.get(name) == 0
                }
    found |= {drop.element: drop.sentence for drop in drops}
    if len(names := list(run.config["definitions"])) == 1:  # There is no other to tell it from.
        return {name: text.replace(f" in {names[0]} ", " ", 1) for name, text in found.items()}
    return found


def save(db: Db, run: runs.Run, found: dict[str, str]) -> None:
    """Keep what `find` has returned for a run."""
    if found != of_run(db, run):
        workspace_metadata.put(db, _key(run), json.dumps(found))


def of_run(db: Db, run: runs.Run) -> dict[str, str]:
    """Return the sentence about each column that a run has lost, by the column's name."""
    return dict(json.loads(workspace_metadata.get(db, _key(run)) or "{}"))


def _key(run: runs.Run) -> str:
    return f"emptied columns {run.id}"
