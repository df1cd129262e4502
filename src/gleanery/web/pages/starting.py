"""The pages that start work: each job's form, and the making of a definition by pointing at a page."""

from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Path, Query, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import ValidationError

from gleanery.jobs.ingest.definitions.project import SHIPPED
from gleanery.jobs.ingest.submission import default_contact
from gleanery.jobs.submission import Submission
from gleanery.model.errors import GleaneryError, InputError
from gleanery.server import names, run_details, submissions
from gleanery.server.supervisor import Supervisor
from gleanery.store import definitions
from gleanery.web import api
from gleanery.web.job_forms import FIELDS, FORMS, TEXT, Values
from gleanery.web.pages.evidence import framed
from gleanery.web.rendering import render, validation_message
from gleanery.web.routing import AuthorDep, DraftsDep, FormDep, SlowHelperDep, SupervisorDep, page_router

router = page_router()


@router.get("/runs/new")
def new_run(
    request: Request,
    supervisor: SupervisorDep,
    job: Literal["scrape", "crawl", "ingest", "archive"] = "scrape",
    definition: str = "",
    run: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    """Show a job's form: blank, for a change to a saved definition, or filled in from an earlier run."""
    with supervisor.workspace.store.read() as db:
        if definition:
            saved = submissions.find_definition(db, definition)
            order, values = (
                saved.order,
                {"editing": saved.name, "name": saved.name, "version": str(saved.version)},
            )
        elif run:
            earlier = run_details.find(db, run)
            order = submissions.of_run(db, earlier, supervisor.server_config).submission.model_dump()
            taken = {saved.name for saved in definitions.list_newest(db)}
            values = {"name": names.unused(run_details.title_of(db, earlier), taken)}
        else:
            contact = default_contact(supervisor.server_config) or ""
            return show_form(request, job, FORMS[job].defaults | {"contact": contact})
    return show_form(request, order["job"], FORMS[order["job"]].values(order) | values)


@router.post("/runs/new")
def send_form(
    request: Request, supervisor: SupervisorDep, helper: SlowHelperDep, author: AuthorDep, form: FormDep
) -> Response:
    """Do what a button of a job's form asks, or else show the form again with what is wrong."""
    values = {name: " ".join(form.getlist(name)).replace("\r\n", "\n") for name in form}
    job, action = values.get("job", ""), values.pop("action", "start")
    if job not in FORMS:
        raise InputError("the form names no job. Open it again.")
    try:
        if action in (TEXT, FIELDS):
            return show_form(request, job, FORMS[job].switch(values, action))
        submission = submissions.parse(FORMS[job].order(values))
        if action == "suggest":
            seed = api.archives.Seed(spec=values.get("spec" if values.get("view") == TEXT else "urls", ""))
            suggested = submission.model_dump() | api.archives.suggest_spec(supervisor, helper, seed)
            return show_form(request, job, values | FORMS[job].values(suggested))
        return RedirectResponse(_submit(supervisor, author, submission, values, action), 303)
    except ValidationError as error:
        problem = validation_message((one["loc"], one["msg"]) for one in error.errors())
    except GleaneryError as error:
        problem = str(error)
    return show_form(request, job, values, FORMS[job].explain(problem, values), status=422)


def show_form(
    request: Request, job: str, values: Values, problem: str = "", note: str = "", status: int = 200
) -> Response:
    """Return a job's form with these values, under a problem or a note if there is one."""
    timetable = request.app.state.supervisor.scheduler.timetable
    return render(
        request,
        f"starting/{job}.html",
        status,
        job=job,
        values=values,
        problem=problem,
        note=note,
        project_regions=timetable.codes if timetable else [],
        archive_names=lambda: sorted({entry.name for entry in request.app.state.version_store.entries()}),
    )


def _submit(supervisor: Supervisor, author: str, submission: Submission, values: Values, action: str) -> str:
    """Save the submission if it has a name, start it if that is asked, and return the page to show next."""
    name, note = values.get("name", "").strip(), values.get("note", "")
    if editing := values.get("editing"):
        given = {"order": submission, "name": name or None, "note": note, "version": values.get("version")}
        change = api.definitions.DefinitionChange.model_validate(given)
        name = api.definitions.change_definition(supervisor, author, editing, change)["name"]
    elif name:
        api.definitions.create_definition(
            supervisor, author, api.definitions.NewDefinition(name=name, order=submission)
        )
    elif action == "start":
        return f"/runs/{supervisor.submit(submissions.Order(submission))}"
    else:
        raise InputError("give it a name, under which it is saved.")
    if action == "start":
        return f"/runs/{api.definitions.start(supervisor, name)}"
    return f"/definitions/{quote(name, safe='')}{'/schedule' * (action == 'schedule')}"


@router.get("/drafts/new")
def new_draft(
    request: Request, supervisor: SupervisorDep, job: Literal["scrape", "ingest"] = "scrape"
) -> Response:
    contact = default_contact(supervisor.server_config) or ""
    schemas = sorted(path.stem for path in SHIPPED.glob("*.yaml"))
    return render(request, "starting/first_page.html", job=job, values={"contact": contact}, schemas=schemas)


@router.get("/drafts/{draft}")
def draft_page(request: Request, drafts: DraftsDep, draft: str) -> Response:
    return render(request, "starting/draft.html", draft=api.drafts.get_draft(drafts, draft))


@router.get("/drafts/{draft}/pages/{number}")
def sampled_page(drafts: DraftsDep, draft: str, number: Annotated[int, Path(ge=0)]) -> Response:
    return framed(*drafts.find(draft).page(number))
