"""Named values that belong to a whole workspace."""

import sqlalchemy as sa

from gleanery.store.database import Db, insert
from gleanery.store.tables.output import facts


def get(db: Db, name: str) -> str | None:
    """Return the value with this name, if there is one."""
    return db.execute(sa.select(facts.c.value).where(facts.c.name == name)).scalar()


def put(db: Db, name: str, value: str) -> None:
    """Store a value under a name, in place of any earlier one."""
    new = insert(facts).values(name=name, value=value)
    db.execute(new.on_conflict_do_update(index_elements=["name"], set_={"value": value}))
