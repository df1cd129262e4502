"""The pages of schedules."""

import functools
from collections import Counter
from zoneinfo import available_timezones

from fastapi import Request
from fastapi.responses import Response

from gleanery.server.supervisor import Supervisor
from gleanery.server.timetable import Hours
from gleanery.web import api
from gleanery.web.pages.definitions import as_text
from gleanery.web.rendering import render
from gleanery.web.routing import SupervisorDep, page_router

router = page_router()


@router.get("/schedules")
def schedules(request: Request, supervisor: SupervisorDep) -> Response:
    shown = api.schedules.list_schedules(supervisor)
    return render(
        request,
        "schedules/list.html",
        schedules=shown,
        windows=_windows(supervisor),
        channels=supervisor.channels,
    )


@router.get("/schedules/{name}")
def schedule(request: Request, supervisor: SupervisorDep, name: str) -> Response:
    shown = api.schedules.get_schedule(supervisor, name)
    text = as_text(shown["order"]) if "order" in shown else ""
    values = {"schedule": shown, "text": text, "windows": _windows(supervisor), "zones": _zones()}
    return render(request, "schedules/schedule.html", 200, **values)


@router.get("/definitions/{name}/schedule")
def new_schedule(request: Request, supervisor: SupervisorDep, name: str) -> Response:
    return render(
        request, "schedules/new.html", saved=api.definitions.get_definition(supervisor, name), zones=_zones()
    )


def _windows(supervisor: Supervisor) -> Counter[Hours]:
    """Return how many of the project's regions have each daily window."""
    timetable = supervisor.scheduler.timetable
    return Counter(timetable.hours.values() if timetable else ())


@functools.cache
def _zones() -> list[str]:
    return sorted(available_timezones())
