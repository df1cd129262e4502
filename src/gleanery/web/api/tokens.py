"""The API's routes for tokens."""

from pydantic import Field

from gleanery.jobs.submission import Model
from gleanery.model.errors import NotFoundError
from gleanery.model.request import Json
from gleanery.model.units import iso
from gleanery.store import tokens
from gleanery.web.routing import SupervisorDep, api_router

router = api_router("tokens")


class NewToken(Model):
    """The name and the rights of a token that is to be made."""

    name: str = Field(min_length=1, max_length=100)
    read_only: bool = False


@router.get("/tokens")
def list_tokens(supervisor: SupervisorDep) -> list[Json]:
    """Return the tokens, without their secrets."""
    with supervisor.workspace.store.read() as db:
        return [
            {
                "id": token.id,
                "name": token.name,
                "read_only": not token.may_write,
                "created": iso(token.created),
            }
            for token in tokens.list_all(db)
        ]


@router.post("/tokens", status_code=201)
def create_token(supervisor: SupervisorDep, body: NewToken) -> Json:
    """Make a token and its sign-in link. They are shown only in this response."""
    with supervisor.workspace.store.write() as db:
        secret = tokens.create(db, body.name, may_write=not body.read_only)
    return {
        "id": secret.partition("_")[0],
        "token": secret,
        "link": f"{supervisor.server_config.url}/signin?token={secret}",
    }


@router.delete("/tokens/{token}", status_code=204)
def revoke_token(supervisor: SupervisorDep, token: str) -> None:
    """Revoke the token with this id."""
    with supervisor.workspace.store.write() as db:
        if not tokens.revoke(db, token):
            raise NotFoundError(f"there is no token {token}.")
