"""The mending of a workspace's regions, from the last good night and the last night in its archive."""

import contextlib
import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest import dry_run
from gleanery.jobs.ingest.corrections import ENDED, find_night
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.project import REGIONS, VENDORS, Project
from gleanery.jobs.ingest.definitions.region import Region, load
from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.definitions.value_parser import FINDERS
from gleanery.jobs.ingest.fetch import navigation
from gleanery.jobs.ingest.fetch.replay import Exchange, replay
from gleanery.jobs.ingest.learning import region_text
from gleanery.jobs.ingest.learning.mender import Group, Mender
from gleanery.jobs.ingest.records.entities import Basis
from gleanery.jobs.mending import SHOWN_VALUES, Mending, Values
from gleanery.model.errors import ContentError, InputError
from gleanery.model.units import count
from gleanery.page.formats import readers
from gleanery.page.learning.redesigns import State as Verdict
from gleanery.store import nights, runs
from gleanery.store.database import Db
from gleanery.store.nights import Night, State
from gleanery.workspace.folder import Workspace

MAX_PAGES = 100  # of each kind and night, that are compared
MAX_NIGHTS = 30  # complete ones, among which the good night is chosen

_BLANK = " on any page"  # in the warning of a value that matched nothing


@dataclass(slots=True)
class RegionMending(Mending):
    """The mending of a region, with what is needed to apply it."""

    file: Path = field(default_factory=Path)  # where the region's text belongs
    project: Path = field(default_factory=Path)
    runs: tuple[int, ...] = ()  # those to redo
    is_whole: bool = True  # whether the mended region reads the last night without a gap
    lacks_pages: bool = False  # whether it asks for pages that the last night never fetched

    @property
    def is_sure(self) -> bool:
        """Whether all that is broken was mended on good evidence, and the last night now reads whole."""
        return (
            self.pages > 0 and self.is_whole and all(c.finding.state is Verdict.MENDED for c in self.changes)
        )


def regions(workspace: Workspace) -> list[str]:
    """Return the codes of a workspace's regions."""
    with workspace.store.read() as db:
        return nights.regions(db)


def mend(workspace: Workspace, name: str = "", *, with_values: bool = False) -> list[RegionMending]:
    """Return the mending of the named region, or of each whose last night had trouble, or of the first.

    `with_values` reads the named region's nights again, for its values before and after.
    """
    with workspace.store.read() as db:
        if name:
            night = find_night(db, Path(name).name.removesuffix(".yaml"), None)
            return [_mend(workspace, db, night, with_values=with_values)]
        last = [one for code in nights.regions(db) if (one := nights.last(db, code, ENDED))]
        troubled = [
            night for night in last if night.state is not State.COMPLETE or night.summary.get("warnings")
        ]
        return [_mend(workspace, db, night) for night in troubled or last[:1]]


def _mend(workspace: Workspace, db: Db, night: Night, *, with_values: bool = False) -> RegionMending:
    region = region_of(db, night)
    path = Project(Path(), region.files).names(REGIONS)[region.code]
    folder = runs.get(db, night.run).config.get("asked", [None])[0]
    project = Path(folder if isinstance(folder, str) else "")
    mending = RegionMending(
        region.code, region.files[path].rstrip("\n"), file=project / path, project=project
    )
    good = _good_night(db, night)
    if good is None:
        mending.notes.append(
            f"{region.code} has no good night before run {night.run}, so nothing can be compared."
        )
        return mending
    earlier = nights.before(db, night.region, ENDED, night.run)
    spoiled = itertools.takewhile(
        lambda one: one.state not in nights.WRITTEN or (one.run > good.run and _blanks(one) - _blanks(good)),
        earlier,
    )
    mending.runs = tuple(sorted(one.run for one in (night, *spoiled)))
    before = region_of(db, good)
    old, new = _pages(workspace, db, good, before), _pages(workspace, db, night, region)
    mender = Mender(_definition(before), _definition(region), region.root)
    for name in region.pages:
        if old[name] and new[name]:
            mender.mend_page(name, Group(old[name], new[name]))
            mending.pages += min(len(old[name]), len(new[name]))
        elif old[name]:
            mending.is_whole, mending.lacks_pages = False, True
            mending.notes.append(
                f"run {night.run} fetched no {name} page, so its values could not be checked."
            )
    mending.changes = mender.changes
    mending.notes += mender.notes
    mending.notes += [
        f"{blank} on either night, so there are no old values to mend it from."
        for blank in sorted(_blanks(night) & _blanks(good))
    ]
    if mender.edits:
        inherited = _definition(region, without=path)
        mending.text = region_text.replaced(region.files[path], inherited, list(mender.edits.items()))
        region = load(Project(Path(), {**region.files, path: mending.text}), region.code)
    _check(workspace, db, night, region, mending)
    if with_values and mending.changes:
        readings = ((good, before), (night, region_of(db, night)), (night, region))
        was, now, after = (_first_values(workspace, db, *reading) for reading in readings)
        mending.values = {
            label: Values(values, now[label], after[label])
            for label, values in was.items()
            if now[label] != after[label] or not now[label]
        }
    with contextlib.suppress(InputError):
        if mender.edits and Project(project).text(path) != region_of(db, night).files[path]:
            mending.notes.append(
                f"{mending.file} has changed since run {night.run}. This text lacks those changes."
            )
    return mending


def _first_values(workspace: Workspace, db: Db, night: Night, region: Region) -> dict[str, list[str]]:
    """Return the first texts that a definition reads for each field on a night's pages."""
    found = dry_run.extract(region, replay(workspace, db, night, region), is_sample=True)
    values = defaultdict[str, list[str]](list)
    for record in (*found.records, *found.rejected):
        for kind, entity, _ in record.walk(region.root.name):
            for name, cell in entity.cells.items():
                if cell.basis == Basis.READ and len(texts := values[f"{kind}.{name}"]) < SHOWN_VALUES:
                    texts.append(cell.raw or str(cell.value))
    return values


def _good_night(db: Db, night: Night) -> Night | None:
    """Return the night to compare with. A night can be complete although a rare field has broken."""
    complete = list(
        itertools.islice(nights.before(db, night.region, [State.COMPLETE], night.run), MAX_NIGHTS)
    )
    written = (
        one for one in nights.before(db, night.region, nights.WRITTEN, night.run) if one.summary.get("seen")
    )
    return min(complete, key=lambda one: len(_blanks(one) & _blanks(night)), default=None) or next(
        written, None
    )


def _blanks(night: Night) -> set[str]:
    """Return a night's warnings of values that matched nothing, without their places in the files."""
    return {text.partition(_BLANK)[0] for text in night.summary.get("warnings", ()) if _BLANK in text}


def _check(workspace: Workspace, db: Db, night: Night, region: Region, mending: RegionMending) -> None:
    """Read the last night with the mended region, and note what is still wrong."""
    replayed = replay(workspace, db, night, region)
    found = dry_run.extract(region, replayed, is_sample=False)
    problems = found.gaps + ([f"{count(len(found.rejected), 'record')} rejected"] if found.rejected else [])
    if not mending.changes and night.state is not State.COMPLETE:
        problems = list(night.summary.get("reasons", problems))
    mending.is_whole &= not problems
    mending.lacks_pages |= replayed.absent > 0
    mending.notes += [f"run {night.run} still falls short: {problem}." for problem in problems]
    if mending.changes:
        known = night.summary.get("warnings", ())
        mending.notes += [f"{warning}." for warning in found.warnings if warning not in known]


def _definition(region: Region, without: str = "") -> Yaml:
    """Return the keys of a region's file, its vendors' and the project's, laid over each other."""
    project = Project(Path(), region.files)
    own = (path for kind in ("", VENDORS, REGIONS) for path in project.names(kind).values())
    paths = set(own) - {without}
    layers = (project.yaml(path) for path in region.files if path in paths)
    return functools.reduce(lambda low, top: low.overridden_by(top, FINDERS), layers, Yaml({}, "", "", 0))


def _pages(workspace: Workspace, db: Db, night: Night, region: Region) -> dict[str, list[Context]]:
    """Return a night's first pages of each kind, including those that its definition could not read."""
    found: dict[str, list[Context]] = defaultdict(list)

    def keep(exchange: Exchange) -> None:
        request, response = exchange.request, exchange.response
        page = region.pages.get(request.context["page"])
        if page and response and response.head.status < 300 and len(found[page.name]) < MAX_PAGES:
            with contextlib.suppress(ContentError):
                tree = readers.read(request, response, page.format, page.encoding, page.parts)
                found[page.name].append(
                    navigation.context_of(region, tree, response.time, response.head.status, request.context)
                )

    replay(workspace, db, night, region, watch=keep)
    return found
