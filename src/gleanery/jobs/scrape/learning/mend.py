"""The mending of a workspace's definitions, from the old and the new pages in its archive."""

import copy
import itertools
from collections import defaultdict

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.mending import SHOWN_VALUES, Mending, Values
from gleanery.jobs.scrape import definition, extraction, fill_rates, history, table
from gleanery.jobs.scrape.history import Reading
from gleanery.jobs.scrape.learning import printing
from gleanery.jobs.scrape.learning.mender import Mender
from gleanery.jobs.scrape.results import newest
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.page.learning.redesigns import Versions
from gleanery.page.learning.value_places import TextIndex
from gleanery.page.selectors.data import Reply
from gleanery.store import captures, runs
from gleanery.workspace.folder import Workspace

MAX_PAGES = 20  # of each kind, that are compared with their older versions


def mend(workspace: Workspace, name: str = "") -> list[Mending]:
    """Return the mending of each definition in use, the last used first, or only of the one with a name."""
    latest = _latest_readings(workspace)
    if name and latest and name not in latest:
        raise InputError(f'{workspace.folder}: has no definition named "{name}". {suggest(name, latest)}')
    return [_mend(workspace, reading) for reading in latest.values() if name in ("", reading.name)]


def mend_run(workspace: Workspace, run: runs.Run) -> list[Mending]:
    """Return the mending of each definition that read a page in this run."""
    with workspace.store.read() as db:
        chosen = newest(db, run.id)
    return [_mend(workspace, reading) for reading in history.readings(workspace, run, chosen)]


def _latest_readings(workspace: Workspace) -> dict[str, Reading]:
    """Return by name the last reading of each definition that was the last to read some URL."""
    by_run = defaultdict(list)
    with workspace.store.read() as db:
        for scope in newest(db):
            by_run[scope.run].append(scope)
        known = {run.id: run for run in runs.list_all(db)}
    latest: dict[str, Reading] = {}
    for number in sorted(by_run, reverse=True):
        if not known[number].config["definitions"].keys() <= latest.keys():
            for reading in history.readings(workspace, known[number], by_run[number]):
                latest.setdefault(reading.name, reading)
    return latest


def _mend(workspace: Workspace, latest: Reading) -> Mending:
    """Compare the latest pages with each earlier run's, since the last one may have been wrong already."""
    data, mending, pages = copy.deepcopy(latest.definition), Mending(latest.name, ""), _Pages(workspace)
    settled: set[str] = set()  # the parts that have been judged by a later run than the one in hand
    unchecked: dict[str, None] = {}
    compared: list[tuple[Json, dict[str, list[Versions]]]] = []
    for before in sorted(history.earlier(workspace, latest), key=lambda reading: reading.was_broken):
        if versions := pages.versions(before, latest):
            mender = Mender(before.definition, data, versions, settled)
            mender.run()
            compared.append((before.definition, versions))
            mending.pages = mending.pages or sum(map(len, versions.values()))
            mending.changes += [c for c in mender.changes if c.name not in {c.name for c in mending.changes}]
            settled |= mender.judged
            unchecked |= dict.fromkeys(mender.unchecked)
    if not mending.pages:
        filled = fill_rates.count_reading(workspace, latest, latest.found).filled
        mending.lacks_evidence = latest.was_broken or not min(filled.values(), default=0)
    if mending.lacks_evidence:
        mending.notes.append(
            f"no page that {latest.name} read last has an older version here, so nothing can be compared. "
            "Scrape some of the earlier URLs again with --new-run."
        )
    elif names := [name for name in unchecked if name not in settled]:
        mending.lacks_evidence = bool(mending.changes) or latest.was_broken
        mending.notes.append(f"{', '.join(names)} could not be checked, for lack of new pages or rows.")
    mending.text = printing.as_text(data)
    for old, versions in compared if mending.changes else ():
        found = _values(versions, old, latest.definition, data)
        mending.values |= {name: values for name, values in found.items() if name not in mending.values}
    return mending


def _values(versions: dict[str, list[Versions]], old: Json, broken: Json, mended: Json) -> dict[str, Values]:
    """Return the values of each column that was once filled, and is now empty or is changed by the mend."""
    before = _read(old, {name: [one.old for one in pairs] for name, pairs in versions.items()})
    new_pages = {name: [one.new for one in pairs] for name, pairs in versions.items()}
    now, after = _read(broken, new_pages), _read(mended, new_pages)
    return {
        name: Values(values, now[name], after[name])
        for name, values in before.items()
        if values and name in mended["elements"] and (now[name] != after[name] or not now[name])
    }


def _read(data: Json, pages: dict[str, list[TextIndex]]) -> dict[str, list[str]]:
    """Return a definition's first values on some pages, which are given by the element that led to them."""
    compiled, found = definition.parse(data, "the definition"), defaultdict[str, list[str]](list)
    for followed, indexes in pages.items():
        for index in indexes[:SHOWN_VALUES]:
            for name, values in extraction.read(compiled, index.page, followed).values.items():
                texts = (table.cell([value], is_listing=True).strip() for value in values)
                found[name] = [*found[name], *filter(None, texts)][:SHOWN_VALUES]
    return found


class _Pages:
    """Loads the archived pages, each only once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._indexes: dict[str, TextIndex] = {}

    def versions(self, old: Reading, new: Reading) -> dict[str, list[Versions]]:
        """Return the pages that both readings have, by the element that led to them or else by ""."""
        before, found = _captures(old), {}
        for followed, now in _captures(new).items():
            shared = (key for key in now if key in before[followed])
            if keys := list(itertools.islice(shared, MAX_PAGES)):
                found[followed] = [
                    Versions(self._index(before[followed][k]), self._index(now[k])) for k in keys
                ]
        return found

    def _index(self, capture_id: str) -> TextIndex:
        if capture_id not in self._indexes:
            with self._workspace.store.read() as db:
                stored = captures.by_id(db, [capture_id])[capture_id]
            capture, (_, content) = self._workspace.load(stored), self._workspace.load_page(stored)
            page = Reply(content, capture.url, capture.head.mime, capture.head.charset)
            self._indexes[capture_id] = TextIndex(page)
        return self._indexes[capture_id]


def _captures(reading: Reading) -> dict[str, dict[str, str]]:
    """Return the id of each page's capture, by the element that led to the page and by the page's place."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for url, findings in reading.found.items():
        found[""] |= {f"{number} {url}": page.capture for number, page in enumerate(findings.pages)}
        for (followed, link), page in findings.followed.items():
            found[followed][link] = page.capture
    return found
