"""The pages of health, of regions and their records, and of held matches."""

from typing import Literal
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import RedirectResponse, Response

from gleanery.jobs.ingest.records.record_table import Selection
from gleanery.web import api
from gleanery.web.rendering import render
from gleanery.web.routing import PageNumber, SupervisorDep, page_router

ROWS = 50  # of a region's table, on one page
SHOWN_CHANGES = 20  # records

_FILTER = "where."  # begins the name of a column's filter in the form of a region's table

router = page_router()


@router.get("/regions")
def regions(
    request: Request, supervisor: SupervisorDep, q: str = "", state: str = "", page: PageNumber = 1
) -> Response:
    recurring = api.health.list_recurring(supervisor)
    overview = api.health.list_regions(supervisor, q, state, page)
    return render(request, "health/overview.html", page=page, recurring=recurring, **overview)


@router.get("/regions/{region}")
def region(
    request: Request, supervisor: SupervisorDep, region: str, q: str = "", after: str = ""
) -> Response:
    """Show a region's state. An old link that searched or paged its records leads to their table."""
    if q or after:
        return RedirectResponse(f"/regions/{quote(region, safe='')}/records?{urlencode({'q': q})}")
    details = api.health.get_region(supervisor, region)
    changes = api.records.list_changes(supervisor, region, SHOWN_CHANGES)
    return render(request, "health/region.html", changes=changes, **details)


@router.get("/regions/{region}/records")
def records(
    request: Request,
    supervisor: SupervisorDep,
    region: str,
    q: str = "",
    state: Literal["", "present", "gone"] = "",
    sort: str = "",
    descending: bool = False,
    page: PageNumber = 1,
) -> Response:
    given = request.query_params.items()
    filters = {
        key.removeprefix(_FILTER): words for key, words in given if key.startswith(_FILTER) and words.strip()
    }
    selection = Selection(q, filters, state, sort, descending)
    where = [f"{column}:{words}" for column, words in filters.items()]
    return render(
        request,
        "health/records.html",
        region=api.health.get_region(supervisor, region),
        table=api.records.read_records(supervisor, region, selection, (page - 1) * ROWS, ROWS),
        selection=selection,
        page=page,
        page_size=ROWS,
        export=urlencode(
            {"q": q, "state": state, "sort": sort, "descending": descending, "where": where}, True
        ),
    )


@router.get("/records/{record}")
def record(request: Request, supervisor: SupervisorDep, record: str) -> Response:
    return render(request, "health/record.html", record=api.records.get_record(supervisor, record))


@router.get("/reviews")
def reviews(request: Request, supervisor: SupervisorDep) -> Response:
    held, decided = api.records.list_reviews(supervisor), api.records.list_decisions(supervisor)
    return render(request, "health/reviews.html", reviews=held, decisions=decided)
