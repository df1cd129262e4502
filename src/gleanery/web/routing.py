"""What the modules of routes share: their parameters, and the form of the API's routers."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field
from starlette.datastructures import ImmutableMultiDict

from gleanery.jobs.archive import addresses
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.runners.helper_process import HelperProcess
from gleanery.server.drafts import Drafts
from gleanery.server.supervisor import Supervisor


def _supervisor(request: Request) -> Supervisor:
    return request.app.state.supervisor  # type: ignore[no-any-return]


def _version_store(request: Request) -> VersionStore:
    addresses.follow_server(request.app.state.version_store, request.app.state.archives_url)
    return request.app.state.version_store  # type: ignore[no-any-return]


def _workbench_helper(request: Request) -> HelperProcess:
    return request.app.state.workbench_helper  # type: ignore[no-any-return]


def _slow_helper(request: Request) -> HelperProcess:
    return request.app.state.slow_helper  # type: ignore[no-any-return]


def _drafts(request: Request) -> Drafts:
    return request.app.state.drafts  # type: ignore[no-any-return]


async def _form(request: Request) -> ImmutableMultiDict[str, str]:
    return ImmutableMultiDict(parse_qsl((await request.body()).decode("latin-1"), keep_blank_values=True))


def _author(request: Request) -> str:
    return str(request.state.token.name)


SupervisorDep = Annotated[Supervisor, Depends(_supervisor)]
VersionStoreDep = Annotated[VersionStore, Depends(_version_store)]
WorkbenchDep = Annotated[HelperProcess, Depends(_workbench_helper)]
SlowHelperDep = Annotated[HelperProcess, Depends(_slow_helper)]
DraftsDep = Annotated[Drafts, Depends(_drafts)]
AuthorDep = Annotated[str, Depends(_author)]  # the name of the request's token
FormDep = Annotated[ImmutableMultiDict[str, str], Depends(_form)]  # the fields of a posted form
RunId = Annotated[int, Path(ge=1, lt=2**31)]
Cursor = Annotated[int, Query(ge=0, lt=2**63, description="The last `place` or id of the page before.")]
PageNumber = Annotated[int, Query(ge=1, le=100_000)]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="How many rows to skip.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most rows to return.")]


class Refusal(BaseModel):
    """The body of every error response."""

    error: str = Field(description="What went wrong, and what to do about it.")


def page_router() -> APIRouter:
    """Return an empty router for HTML pages."""
    return APIRouter(include_in_schema=False)


def api_router(area: str) -> APIRouter:
    """Return an empty router for an area of the JSON API."""
    return APIRouter(
        prefix="/api",
        tags=[area],
        dependencies=[
            Depends(HTTPBearer(auto_error=False))
        ],  # only for OpenAPI: AccessControl checks the token
        responses={
            "4XX": {"model": Refusal, "description": "The request is refused."},
            "5XX": {"model": Refusal, "description": "The server, or a service that it needs, has failed."},
        },
    )
