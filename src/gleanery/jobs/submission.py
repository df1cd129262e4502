"""A request that a server start a run, which may come from someone other than the server's operator.

A submission holds texts and numbers alone. It names no file, function or environment variable, and only
the operator says which private addresses its run may reach.
"""

import json
import re
from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from gleanery.jobs.driver import Opener
from gleanery.model.errors import InputError
from gleanery.model.settings import Settings
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace


@dataclass(frozen=True, slots=True)
class ServerConfig:
    """What a server's operator has set."""

    folder: Path
    url: str  # the server's own, with no slash at its end
    project: Path | None = None
    archive_config: Path | None = None
    allow_private: tuple[str, ...] = ()
    contact: str | None = None
    cluster: bool = False


class Model(BaseModel):
    """The base of all JSON that the server takes. It refuses unknown keys, and text that is not Unicode."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_lone_surrogates(cls, given: Any) -> Any:
        # Once stored, such a text could never be sent back.
        if re.search("[\ud800-\udfff]", json.dumps(given, ensure_ascii=False, default=str)):
            raise ValueError("holds half of a surrogate pair. Send whole characters")
        return given


class Submission(Model):
    """The base of each job's model, which must have a field `job` whose one value is the job's name."""

    @abstractmethod
    def prepare(self, workspace: Workspace, server: ServerConfig) -> Opener:
        """Check the submission, and return the function that opens its run. Raise InputError."""

    @classmethod
    def why_unrepeatable(cls, run: Run) -> str:
        """Return a clause that says why only its own command can repeat a run, or "" if `of_run` can."""
        return f"a {run.job} cannot be repeated from here"

    @classmethod
    def of_run(cls, db: Db, run: Run, server: ServerConfig, *, only_failed: bool = False) -> "Submission":
        """Return the submission that does a run's work again.

        With `only_failed`, it may leave out the parts that succeeded.
        """
        raise InputError(f"{cls.why_unrepeatable(run)}.")

    def with_texts(self, run: Run, texts: dict[str, str]) -> "Submission":
        """Return a copy with new texts for some of a run's definitions, which are given by file name."""
        raise InputError(f"a {run.job} has no definition whose text can be replaced.")

    def restrict(self, settings: Settings, server: ServerConfig, *, is_scheduled: bool) -> Settings:
        """Return the run's settings, with only the operator's private hosts.

        A scheduled run fetches the same pages again and again, so it stores only those that have changed.
        """
        revisits = settings.revisits or is_scheduled
        return replace(settings, private=list(server.allow_private), revisits=revisits)


def credentials_of(run: Run) -> str:
    """Return a clause if a run was given headers, cookies or a proxy, which no submission has, or else ""."""
    has_some = (access := run.config["access"]) is None or any(access.values())
    return "it was given headers, cookies or a proxy" if has_some else ""
