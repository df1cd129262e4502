"""The start of an ingest: a new run, or the one that the same command left unfinished."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gleanery.engine import frontier
from gleanery.inputs.access import Access, is_proxy
from gleanery.inputs.environment import read_secret
from gleanery.jobs import driver
from gleanery.jobs.ingest.definitions import region as region_files
from gleanery.jobs.ingest.definitions import stored_regions
from gleanery.jobs.ingest.definitions.project import REGIONS, SETTINGS, Project
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch import grants, navigation, visits
from gleanery.model import urls
from gleanery.model.errors import ContentError, DefinitionError, InputError
from gleanery.model.progress import log
from gleanery.model.request import Json, Request
from gleanery.model.secrets import Secrets
from gleanery.model.settings import Settings, user_agent
from gleanery.model.units import MB
from gleanery.store import nights, runs
from gleanery.store.database import Db
from gleanery.store.nights import Night

JOB = "ingest"
MAX_ERRORS = 20
PRIORITY_GAP = 10_000  # between regions, so that those of one queue are fetched one after another

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_LIKE_A_PASSWORD = re.compile(r"(?i)pass(word|wd|phrase|code)|pwd|(?<![a-z])(pw|pass)$")


@dataclass(frozen=True, slots=True)
class IngestRequest:
    """The regions to ingest, with the settings of their run."""

    regions: list[Region]
    settings: Settings
    config: Json  # its key "asked" identifies the command, so that the same one resumes the run
    deadline: float | None
    new_run: bool

    @property
    def name(self) -> str:
        """The run's name: its regions' codes or, if there are many, their number."""
        codes = [region.code for region in self.regions]
        return ", ".join(codes) if len(codes) <= 4 else f"{len(codes):,} regions"


def load(project: Project, codes: Sequence[str]) -> list[Region]:
    """Compile the named regions, or all. Raise one DefinitionError that lists the mistakes of them all."""
    regions, errors = [], dict[str, None]()
    for code in project.choose(list(codes)):
        try:
            regions.append(region_files.load(project, code))
            navigation.first_request(regions[-1], time.time())
        except ContentError as error:
            path = project.folder / project.names(REGIONS)[code]
            errors[f"{path}: cannot start: {error}. Check its vars."] = None
        except InputError as error:
            errors[str(error)] = None
    if errors:
        raise DefinitionError("\n".join(list(errors)[:MAX_ERRORS]))
    return regions


def agent_for(project: Project, contact: str | None) -> str:
    """Return the User-Agent with this contact, or else the project's. Raise InputError if it has none."""
    keys = region_files.settings(project)
    contact = contact or (keys["contact"].text() if "contact" in keys else "")
    if not contact.strip():
        raise InputError(
            f"{project.folder / SETTINGS}.yaml: gives no contact, by which a site's owner can reach you. "
            "Add a line like 'contact: you@example.org', or use --contact."
        )
    try:
        return user_agent(contact)
    except InputError as error:
        is_written = "contact" in keys and keys["contact"].text() == contact
        raise InputError(f"{keys['contact'].where}: {error}" if is_written else str(error)) from None


def settings_for(project: Project, regions: Sequence[Region], contact: str | None) -> Settings:
    """Return the settings for fetching these regions, from their rates and from `project.yaml`."""
    keys, agent = region_files.settings(project), agent_for(project, contact)
    starts = {region.code: navigation.first_request(region, time.time()) for region in regions}
    slowest: dict[str, float] = {}
    for region in regions:  # regions that share a queue go at the pace of the slowest
        queue = starts[region.code].live_queue
        slowest[queue] = max(region.delay, slowest.get(queue, 0))
    timeout = keys["timeout"].number(0.1, 3600) if "timeout" in keys else 30
    allowed = [entry.text() for entry in keys["allow_private"].items()] if "allow_private" in keys else []
    named = [
        *(start.url for start in starts.values()),
        *(region.terms.url for region in regions if region.terms),
    ]
    return Settings(
        delay=max(slowest.values()),
        delays={code: slowest[start.live_queue] for code, start in starts.items()},
        user_agent=agent,
        attempts=round(keys["attempts"].number(1, 20)) if "attempts" in keys else 4,
        connect_timeout=timeout,
        idle_timeout=timeout,
        page_timeout=10 * timeout,
        handler_timeout=600,  # one file may hold a whole register
        max_page=round(MB * (keys["max_page"].number(0.001, 2000) if "max_page" in keys else 50)),
        private=sorted({*map(urls.authority, named), *allowed}),
    )


def secrets_for(regions: Iterable[Region], proxy: str | None) -> Secrets:
    """Return what workers need from the environment to fetch these regions. Raises InputError."""
    regions = list(regions)
    proxies = {}
    for code, node in ((region.code, region.proxy) for region in regions if region.proxy):
        proxies[code] = os.environ.get(node.text()[1:], "") if node.text().startswith("$") else node.text()
        if not is_proxy(proxies[code]):
            raise node.error(
                f"names {node.text()}, which holds no proxy. Set it, like http://proxy.example:3128."
            )
    fixed = {region.code: [field.value for field in grants.fixed_fields(region)] for region in regions}
    return replace(
        Access(proxy=proxy).read(), proxies=proxies, variables=read_variables(regions), fixed=fixed
    )


def read_variables(regions: Iterable[Region]) -> dict[str, dict[str, str]]:
    """Return the value of each `env()`, by region and name. One error lists all that are missing."""
    variables, errors = dict[str, dict[str, str]](), dict[str, None]()
    for region in regions:
        for name, node in region.secrets.items():
            try:
                with node.locate_errors():
                    variables.setdefault(region.code, {})[name] = read_secret(name)
            except DefinitionError as error:
                errors[str(error)] = None
    if errors:
        raise DefinitionError("\n".join(list(errors)[:MAX_ERRORS]))
    return variables


def warn_of_passwords(regions: Iterable[Region]) -> None:
    """Warn of passwords that definitions spell out. Until a form is fetched, only a field's name tells."""
    fields = (field for region in regions for field in grants.fixed_fields(region))
    places = {(field.where, field.name): None for field in fields if _LIKE_A_PASSWORD.search(field.name)}
    for where, name in list(places)[:MAX_ERRORS]:
        log.warning(
            "%s: %s looks like a password, and definitions are stored with each run. "
            "Put it in an environment variable, and write {env('NAME')}.",
            where,
            name,
        )


def read_deadline(given: str | datetime | timedelta | None) -> float | None:
    """Return a deadline as a Unix time. Raise InputError if it is unreadable, past or too far away.

    A text is a length of time, the next time that the local clock shows HH:MM, or a date with a time.
    """
    if (moment := _moment(given)) and moment > time.time() + 3660 * 86_400:
        raise InputError("the deadline is over ten years away. Leave it out.")
    return moment


def _moment(given: str | datetime | timedelta | None) -> float | None:
    if given is None or isinstance(given, timedelta):
        return None if given is None else time.time() + given.total_seconds()
    if isinstance(given, str):
        text = given.strip().lower()
        if span := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])[a-z]*", text):
            return time.time() + float(span[1]) * _SECONDS[span[2]]
        try:
            if clock := re.fullmatch(r"(\d\d?):(\d\d)", text):
                given = datetime.now().replace(hour=int(clock[1]), minute=int(clock[2]), second=0)  # noqa: DTZ005
                if given.timestamp() <= time.time():
                    given += timedelta(days=1)
                return given.timestamp()
            given = datetime.fromisoformat(text.upper())
        except ValueError:
            raise InputError(
                f"the deadline {given!r} is not a time. Write it like 09:00, 8h or 2026-01-31T09:00."
            ) from None
    if given.year > 9000:  # which the C library may not convert
        return float("inf")
    if given.year < 1971 or given.timestamp() <= time.time():
        raise InputError(f"the deadline {given:%Y-%m-%d %H:%M} has passed. Give a later one.")
    return given.timestamp()


def request_for(
    project: Project,
    codes: list[str],
    contact: str | None,
    proxy: str | None,
    deadline: float | None = None,
    *,
    new_run: bool,
    limit: int | None = None,
) -> IngestRequest:
    """Load these regions of a project, or all. With a `limit`, only a few pages are tried."""
    regions = load(project, codes)
    asked = [
        str(project.folder.resolve()),
        sorted(region.code for region in regions) if codes else None,
        limit,
    ]
    config = {"asked": asked, "limit": limit, "access": Access(proxy=proxy).reference()}
    return IngestRequest(regions, settings_for(project, regions, contact), config, deadline, new_run)


def unfinished_run(db: Db, request: IngestRequest) -> runs.Run | None:
    """Return the run that the same command left unfinished, if it may be resumed."""
    for run_id in sorted({night.run for night in nights.running(db)}, reverse=True):
        run = runs.get(db, run_id)
        is_late = run.deadline is not None and run.deadline <= time.time()
        if run.config["asked"] == request.config["asked"] and not (
            run.state.has_ended or is_late or request.new_run
        ):
            return run
    return None


def open_run(db: Db, request: IngestRequest, earlier: runs.Run | None) -> runs.Run:
    """Create a run or continue an earlier one, and begin a night for each region that needs one."""
    nights.ensure_secret(db)
    warn_of_passwords(request.regions)
    for region in request.regions:
        stored_regions.check_keys(db, region)
    settings, deadline = request.settings, request.deadline
    if earlier:
        settings = replace(settings, delays=earlier.settings.delays | settings.delays)
        deadline = deadline or earlier.deadline
    run = driver.open_run(db, driver.RunSpec(JOB, request.name, settings, request.config, deadline), earlier)
    known = {night.region: night for night in nights.of_run(db, run.id)}
    kept, seeds = stored_regions.save_definitions(db, request.regions), list[Request]()
    for index, region in enumerate(request.regions):
        definition, layout = kept[region.code]
        night, now = known.get(region.code), time.time()
        if night and (night.state is not nights.State.RUNNING or night.definition == definition):
            continue
        if night:  # what was read by another definition cannot be mixed with what is to come
            frontier.leave(db, run, night.scopes(), "its definition was changed")
        visit = night.visit + 1 if night else 1
        day = region.conventions.day(now).isoformat()
        night = Night(run.id, region.code, now, day, definition, layout, first_visit=visit, visit=visit)
        nights.save(db, night)
        seeds += visits.first_requests(region, now, night.scope(), -index * PRIORITY_GAP)
    frontier.seed(db, run, seeds)
    return run
