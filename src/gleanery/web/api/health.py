"""The API's routes for the health of regions and of all else that recurs."""

import time
from dataclasses import asdict

from pydantic import Field

from gleanery.jobs.ingest import corrections
from gleanery.jobs.submission import Model
from gleanery.model.request import Json
from gleanery.server import health, region_health
from gleanery.web.routing import PageNumber, SupervisorDep, api_router

router = api_router("health")


class Acceptance(Model):
    """The run whose doubtful night is accepted."""

    run: int | None = Field(None, ge=1, lt=2**31)


class Dismissal(Acceptance):
    """The run whose doubtful night is dismissed."""

    undo: bool = Field(False, description="Whether to take a dismissal back.")


@router.get("/attention")
def list_attention(supervisor: SupervisorDep) -> Json:
    """Return the definitions, schedules, recent runs and regions that are in trouble."""
    return health.attention(supervisor.workspace, supervisor.scheduler.timetable, time.time())


@router.get("/recurring")
def list_recurring(supervisor: SupervisorDep) -> list[Json]:
    """Return all that recurs besides regions, the worst first, each with its state and its last 14 runs."""
    return health.recurring(supervisor.workspace)


@router.get("/regions")
def list_regions(supervisor: SupervisorDep, q: str = "", state: str = "", page: PageNumber = 1) -> Json:
    """Return the regions, the worst first and 100 to a page, each with its last 14 nights."""
    timetable = supervisor.scheduler.timetable
    return region_health.overview(supervisor.workspace, timetable, time.time(), q, state, page)


@router.get("/regions/{region}")
def get_region(supervisor: SupervisorDep, region: str) -> Json:
    """Return a region's state, its head count, its last 60 nights, and how often each field was filled."""
    return region_health.region(supervisor.workspace, supervisor.scheduler.timetable, time.time(), region)


@router.post("/regions/{region}/accept")
def accept_night(supervisor: SupervisorDep, region: str, body: Acceptance) -> list[Json]:
    """Accept a region's doubtful night, and write its records."""
    return [asdict(night) for night in corrections.accept(supervisor.workspace, [region], body.run)]


@router.post("/regions/{region}/dismiss")
def dismiss_night(supervisor: SupervisorDep, region: str, body: Dismissal) -> Json:
    """Leave a region's doubtful night unwritten, so that it no longer needs attention."""
    return region_health.set_dismissed(supervisor.workspace, region, body.run, is_dismissed=not body.undo)
