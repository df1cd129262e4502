"""The pages of runs and their results."""

from fastapi import Request
from fastapi.responses import Response

from gleanery.web import api
from gleanery.web.rendering import render
from gleanery.web.routing import Cursor, PageNumber, RunId, SupervisorDep, page_router

ROWS = 50  # of a scrape's table, on one page

router = page_router()


@router.get("/runs")
def runs(request: Request, supervisor: SupervisorDep, before: Cursor = 0, job: str | None = None) -> Response:
    return render(request, "runs/list.html", runs=api.runs.list_runs(supervisor, before, job))


@router.get("/runs/{run}")
def run(
    request: Request,
    supervisor: SupervisorDep,
    run: RunId,
    start: str = "",
    after: Cursor = 0,
    page: PageNumber = 1,
) -> Response:
    """Show a run. `after` is accepted for the sake of old links, which now open the first page of results."""
    details = api.runs.get_run(supervisor, run)
    return render(
        request,
        [f"jobs/{details['job']}.html", "runs/run.html"],
        run=details,
        page=page,
        page_size=ROWS,
        list_sites=lambda: api.runs.list_sites(supervisor, run, start),
        read_table=lambda: api.runs.read_table(supervisor, run, (page - 1) * ROWS, ROWS),
    )


@router.get("/runs/{run}/sites/{name}")
def documents(
    request: Request, supervisor: SupervisorDep, run: RunId, name: str, after: Cursor = 0
) -> Response:
    return render(
        request,
        "runs/documents.html",
        run=run,
        site=name,
        documents=api.runs.list_documents(supervisor, run, name, after),
    )
