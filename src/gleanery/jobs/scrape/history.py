"""The earlier scrapes of a workspace, with which a definition's latest results are compared."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gleanery.jobs.base import STOPPED_MATCHING
from gleanery.jobs.scrape.rows import Findings
from gleanery.model.request import Json
from gleanery.store import definitions, runs, scopes
from gleanery.store.scopes import Scope
from gleanery.workspace.folder import Workspace

SAMPLE = 500  # how many of a run's URLs are compared
GOOD_RUNS, BROKEN_RUNS = 5, 2  # how many earlier runs of each kind are read


class Reading(NamedTuple):
    """What one definition found in one run, by URL."""

    run: runs.Run
    name: str
    found: dict[str, Findings]

    @property
    def definition(self) -> Json:
        """The definition as the run had it."""
        data: Json = self.run.config["definitions"][self.name]
        return data

    @property
    def was_broken(self) -> bool:
        """Whether the run ended by saying that a definition had stopped matching."""
        return STOPPED_MATCHING in self.run.reason


def readings(workspace: Workspace, run: runs.Run, chosen: Sequence[Scope]) -> list[Reading]:
    """Return what each of a run's definitions found for a sample of these URLs of the run."""
    by_name: dict[str, dict[str, Findings]] = {}
    with workspace.store.read() as db:
        for findings in Findings.of_scopes(db, [s for s in chosen if s.state in scopes.FINISHED][:SAMPLE]):
            if findings.pages:
                by_name.setdefault(findings.pages[0].data["definition"], {})[findings.scope.name] = findings
    return [Reading(run, name, found) for name, found in by_name.items() if name in run.config["definitions"]]


def earlier(workspace: Workspace, latest: Reading) -> Iterator[Reading]:
    """Yield the earlier readings by a definition or by a former version of it.

    Those of the same list come first, and then the newest. However many runs in a row were broken, the good
    ones before them are reached.
    """
    with workspace.store.read() as db:
        others = [run for run in runs.list_all(db, latest.run.job) if run.id < latest.run.id]
        sources = definitions.sources(db, [latest.run.id, *(run.id for run in others)])
    if own := sources.get(latest.run.id):  # Another saved definition may read another list of the same page.
        others = [run for run in others if sources.get(run.id, own).name == own.name]
    left = {False: GOOD_RUNS, True: BROKEN_RUNS}
    for run in sorted(others, key=lambda run: (run.name != latest.run.name, -run.id)):
        names = [name for name in run.config["definitions"] if _is_version(Reading(run, name, {}), latest)]
        if names and left[was_broken := STOPPED_MATCHING in run.reason]:
            with workspace.store.read() as db:
                chosen = scopes.finished(db, run.id, 0, SAMPLE)
            if found := [reading for reading in readings(workspace, run, chosen) if reading.name in names]:
                left[was_broken] -= 1
                yield min(found, key=lambda reading: reading.name != latest.name)


def _is_version(old: Reading, new: Reading) -> bool:
    """Return whether two definitions are for the same URLs, and share their name or most element names."""
    ours, theirs = old.definition["elements"].keys(), new.definition["elements"].keys()
    if old.definition["url"] != new.definition["url"]:
        return False
    if old.name in new.run.config["definitions"]:
        return old.name == new.name
    return 2 * len(ours & theirs) > len(ours | theirs)
