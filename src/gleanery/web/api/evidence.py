"""The API's routes for captures, and the workbench's own."""

from pydantic import Field

from gleanery.jobs.submission import Model
from gleanery.model.request import Json
from gleanery.server import capture_viewer, run_details, workbench
from gleanery.web.routing import SupervisorDep, WorkbenchDep, api_router

router = api_router("evidence")


class Edited(Model):
    """The texts of the workbench's definitions, by file name."""

    files: dict[str, str]


class Pointed(Model):
    """The element of a page for which the workbench suggests selectors."""

    place: int | None = Field(None, description="The element's index, in document order.")
    words: str = Field("", description="Some of the element's text, if no place is given.")


@router.get("/why")
def explain_url(supervisor: SupervisorDep, url: str) -> list[Json]:
    """Return what each run made of a URL, newest first."""
    return run_details.why(supervisor.workspace, url)


@router.get("/captures/{capture}")
def get_capture(supervisor: SupervisorDep, capture: str) -> Json:
    """Return a capture's URL, date, response headers and place in the WARC files."""
    return capture_viewer.describe(supervisor.workspace, capture)


# These two routes serve only the workbench's page and change with it, so OpenAPI leaves them out.
@router.post("/workbench/{capture}/values", include_in_schema=False)
def try_definition(supervisor: SupervisorDep, helper: WorkbenchDep, capture: str, edited: Edited) -> Json:
    """Return the values that a scraperJSON text, or an ingest's changed YAML files, read from a capture."""
    return helper.call(
        workbench.TIMEOUT, workbench.evaluate, supervisor.server_config.folder, capture, edited.files
    )


@router.post("/workbench/{capture}/selectors", include_in_schema=False)
def suggest_selectors(
    supervisor: SupervisorDep, helper: WorkbenchDep, capture: str, element: Pointed
) -> Json:
    """Return selectors for an element of a captured page."""
    return helper.call(
        workbench.TIMEOUT,
        workbench.suggest,
        supervisor.server_config.folder,
        capture,
        element.place,
        element.words,
    )
