"""The server's access tokens, and the sessions of the browsers that signed in with them.

Only a hash of each is stored.
"""

import hashlib
import hmac
import secrets
import time
from typing import NamedTuple

from gleanery.store.database import Db
from gleanery.store.tables.server import sessions, tokens


class Token(NamedTuple):
    """A row of the table `tokens`."""

    id: str
    hash: str
    name: str
    may_write: bool
    created: float


def create(db: Db, name: str, *, may_write: bool) -> str:
    """Generate a token and return its secret text, which starts with its id and cannot be read back."""
    secret = f"{secrets.token_hex(4)}_{secrets.token_hex(32)}"
    token = Token(secret.partition("_")[0], _hash(secret), name, may_write, time.time())
    db.execute(tokens.insert().values(token._asdict()))
    return secret


def get(db: Db, token_id: str) -> Token | None:
    """Return the token with this id, if there is one."""
    row = db.execute(tokens.select().where(tokens.c.id == token_id)).first() if token_id.isalnum() else None
    return Token._make(row) if row else None


def authenticate(db: Db, secret: str) -> Token | None:
    """Return the token that has this secret text, or None if the text is wrong."""
    token = get(db, secret.partition("_")[0])
    return token if token and hmac.compare_digest(token.hash, _hash(secret)) else None


def list_all(db: Db) -> list[Token]:
    """Return all tokens, oldest first."""
    return list(map(Token._make, db.execute(tokens.select().order_by(tokens.c.created))))


def revoke(db: Db, token_id: str) -> bool:
    """Delete the token with this id and its sessions, and return whether there was one."""
    db.execute(sessions.delete().where(sessions.c.token == token_id))
    return bool(db.execute(tokens.delete().where(tokens.c.id == token_id)).rowcount)


def begin_session(db: Db, token: Token, lifetime: float) -> str:
    """Return the secret of a new session, which stands for a token for so many seconds."""
    secret, now = secrets.token_hex(32), time.time()
    db.execute(sessions.delete().where(sessions.c.expires <= now))
    db.execute(sessions.insert().values(hash=_hash(secret), token=token.id, expires=now + lifetime))
    return secret


def of_session(db: Db, secret: str) -> Token | None:
    """Return the token that a session stands for, or None if the session is unknown or has ended."""
    is_live = (sessions.c.hash == _hash(secret), sessions.c.expires > time.time())
    row = db.execute(tokens.select().join(sessions, sessions.c.token == tokens.c.id).where(*is_live)).first()
    return Token._make(row) if row else None


def end_session(db: Db, secret: str) -> None:
    """End a session, for every copy of its cookie."""
    db.execute(sessions.delete().where(sessions.c.hash == _hash(secret)))


def _hash(secret: str) -> str:
    # A fast hash is enough, since a token cannot be guessed as a password can.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
