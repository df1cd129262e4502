"""Every error that gleanery raises.

    GleaneryError
    ├── InputError              the user's command or file is wrong; nothing was requested
    │   ├── DefinitionError
    │   ├── NotFoundError
    │   ├── ConflictError
    │   └── MissingExtraError
    ├── ContentError            one response cannot be read; it fails that request alone
    │   └── BrowserError
    ├── ServiceError            an outside service, or the user's own function, failed or refused
    ├── UnavailableError        PostgreSQL or the object store does not answer; it may come back
    ├── WorkspaceError          the store or the disk failed; work stops without committing
    │   ├── MissingSegmentError
    │   └── DamagedRecordError
    └── WorkerError             a worker process cannot go on
        └── LeaseLostError

A fetch that fails is not an error. It is a `Failure`, stored beside its request.
"""


class GleaneryError(Exception):
    """The root of every error that gleanery raises."""


class InputError(GleaneryError):
    """An argument or a file is wrong. The message names the place and the fix."""


class DefinitionError(InputError):
    """A definition is broken."""


class NotFoundError(InputError):
    """The workspace does not hold what was named."""


class ConflictError(InputError):
    """A name is taken, or what was to be changed has been changed by someone else."""


class MissingExtraError(InputError):
    """An optional part is needed and not installed."""


class ContentError(GleaneryError):
    """A response's body cannot be decoded or read."""


class TooLargeError(ContentError):
    """A response's body is over the limit once it is decoded."""


class BrowserError(ContentError):
    """The browser could not do what it was asked to do with a page."""


class ServiceError(GleaneryError):
    """An outside service, or a function in its place, failed or refused."""


class UnavailableError(GleaneryError):
    """A service that holds the workspace cannot be reached now. What was committed is safe."""

    def __init__(self, service: str, cause: str) -> None:
        super().__init__(service, cause)
        self.service, self.cause = service, cause

    def __str__(self) -> str:
        return f"{self.service} is away: {self.cause}."


class WorkspaceError(GleaneryError):
    """A workspace cannot be read or written. What was committed is safe."""


class MissingSegmentError(WorkspaceError):
    """A WARC file is not there. The user may have removed it, or moved it away for a while."""


class DamagedRecordError(WorkspaceError):
    """A WARC record's bytes are not those that were committed."""


class WorkerError(GleaneryError):
    """A worker process failed for a reason that no single request explains."""


class LeaseLostError(WorkerError):
    """Another worker took over while this one was frozen, so it may commit nothing more."""
