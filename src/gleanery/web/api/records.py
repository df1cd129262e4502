"""The API's routes for a region's records, and for the matches that are held for review."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Response
from pydantic import Field

from gleanery.jobs.ingest import corrections
from gleanery.jobs.ingest.records.record_table import RecordTable, Selection
from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.server import record_details
from gleanery.web.api import downloads
from gleanery.web.routing import Limit, Offset, SupervisorDep, api_router

router = api_router("records")


class Decision(Model):
    """The decision about a held match. Give exactly one of its keys."""

    same_as: str | None = Field(None, description="The id of the candidate that is the same record.")
    new: bool = Field(False, description="Whether the record is none of the candidates.")
    undo: bool = Field(False, description="Whether to take back a decision, and hold the match again.")


def _selection(
    q: Annotated[str, Query(description="Words, each of which must be a part of some value.")] = "",
    where: Annotated[
        tuple[str, ...], Query(description="Such words for a column, like `person.race:white`.")
    ] = (),
    state: Literal["", "present", "gone"] = "",
    sort: Annotated[str, Query(description="A column's name.")] = "",
    descending: bool = False,
) -> Selection:
    filters = {column: words for column, _, words in (one.partition(":") for one in where)}
    return Selection(q, filters, state, sort, descending)


SelectionDep = Annotated[Selection, Depends(_selection)]


@router.get("/regions/{region}/records")
def list_records(
    supervisor: SupervisorDep, region: str, response: Response, q: str = "", after: str = ""
) -> list[Json]:
    """Return a region's records with all the words of `q`, 50 at a time. `Gleanery-Total` counts them."""
    shown, total = record_details.list_records(supervisor.workspace, region, q, after)
    response.headers["Gleanery-Total"] = str(total)
    return shown


@router.get("/regions/{region}/table")
def read_records(
    supervisor: SupervisorDep, region: str, selection: SelectionDep, offset: Offset = 0, limit: Limit = 50
) -> Json:
    """Return a region's records as rows of a table, searched, filtered and sorted, with their number."""
    return record_details.read_table(supervisor.workspace, region, selection, offset, limit)


@router.get("/regions/{region}/export", **downloads.described("csv", "xlsx"))
def export_records(
    supervisor: SupervisorDep, region: str, selection: SelectionDep, format: downloads.TableFormat = "csv"
) -> Response:
    """Return all the selected rows of that table in one file."""
    with supervisor.workspace.store.read() as db:
        return downloads.of_table(region, format, *RecordTable(db, region).download(selection))


@router.get("/regions/{region}/changes")
def list_changes(supervisor: SupervisorDep, region: str, limit: Limit = 50) -> list[Json]:
    """Return the first records that a region's last night has added, changed or found gone."""
    return record_details.last_changes(supervisor.workspace, region, limit)


@router.get("/records/{record}")
def get_record(supervisor: SupervisorDep, record: str) -> Json:
    """Return a record with its history, and the capture behind each value."""
    return record_details.record(supervisor.workspace, record)


@router.get("/reviews")
def list_reviews(supervisor: SupervisorDep) -> list[Json]:
    """Return the first 100 matches that are held for review."""
    return record_details.list_reviews(supervisor.workspace)


@router.get("/decisions")
def list_decisions(supervisor: SupervisorDep) -> list[Json]:
    """Return the 100 newest decisions about held matches."""
    return record_details.list_decisions(supervisor.workspace)


@router.post("/reviews/{match}")
def settle_review(supervisor: SupervisorDep, match: str, decision: Decision) -> Json:
    """Decide a held match, or undo the decision."""
    if [bool(decision.same_as), decision.new, decision.undo].count(True) != 1:
        raise InputError("to settle a match, give either same_as or new, or else undo.")
    if decision.undo:
        corrections.undo(supervisor.workspace, match)
        return {"record": None}
    return {"record": corrections.decide(supervisor.workspace, match, decision.same_as or None).id}
