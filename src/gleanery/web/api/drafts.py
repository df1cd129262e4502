"""The API's routes for making a definition by pointing at a page."""

from fastapi import Response
from pydantic import Field

from gleanery.jobs.editing import Edit
from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.server.drafts import DraftRequest
from gleanery.server.names import Name
from gleanery.web.api import definitions
from gleanery.web.routing import AuthorDep, DraftsDep, SupervisorDep, api_router

router = api_router("drafts")


class DraftSaving(Model):
    """How a draft is saved."""

    name: Name | None = Field(
        default=None, description="It is needed unless the draft changes a saved definition."
    )
    urls: str = Field(default="", description="More pages for a new table, one on each line.")
    note: str = Field(default="", max_length=definitions.MAX_NOTE)
    start: bool = Field(default=False, description="Whether to start a run of it.")


@router.post("/drafts", status_code=201)
def begin_draft(drafts: DraftsDep, request: DraftRequest, response: Response) -> Json:
    """Fetch a few pages from a URL, and return proposed columns and paging with the rows that they give."""
    draft = drafts.begin(request)
    response.headers["Location"] = f"/api/drafts/{draft.id}"
    return draft.describe()


@router.get("/drafts/{draft}")
def get_draft(drafts: DraftsDep, draft: str) -> Json:
    """Return a draft's text, its columns and its first rows."""
    return drafts.find(draft).describe()


@router.post("/drafts/{draft}/edits")
def edit_draft(drafts: DraftsDep, draft: str, edit: Edit) -> Json:
    """Add, replace, rename or remove a column, choose the rows or the next page, or undo a change."""
    found = drafts.find(draft)
    found.edit(edit)
    return found.describe()


@router.post("/drafts/{draft}/definition", status_code=201)
def save_draft(
    supervisor: SupervisorDep, drafts: DraftsDep, author: AuthorDep, draft: str, body: DraftSaving
) -> Json:
    """Save a draft as a definition, or as the next version of the one that it changes, and end the draft."""
    found = drafts.find(draft)
    if saved := found.saved:
        order = found.submission(saved.name)
        change = definitions.DefinitionChange(
            order=order, name=body.name, note=body.note, version=saved.version
        )
        name = definitions.change_definition(supervisor, author, saved.name, change)["name"]
    elif name := body.name:
        new = definitions.NewDefinition(name=name, order=found.submission(name, body.urls), note=body.note)
        definitions.create_definition(supervisor, author, new)
    else:
        raise InputError("give it a name.")
    drafts.drop(draft)
    return definitions.saved_and_started(supervisor, name, is_started=body.start)


@router.delete("/drafts/{draft}", status_code=204)
def discard_draft(drafts: DraftsDep, draft: str) -> None:
    """End a draft without saving it."""
    drafts.drop(drafts.find(draft).id)
