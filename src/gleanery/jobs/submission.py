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
from gleanery.model.settings import Settings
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

    def restrict(self, settings: Settings, server: ServerConfig, *, is_scheduled: bool) -> Settings:
        """Return the run's settings, with only the operator's private hosts.

        A scheduled run fetches the same pages again and again, so it stores only those that have changed.
        """
        revisits = settings.revisits or is_scheduled
        return replace(settings, private=list(server.allow_private), revisits=revisits)
