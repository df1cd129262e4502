"""The failure of a request, which is a value that is stored and never raised."""

from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus

from gleanery.model.errors import ContentError, TooLargeError


class Kind(StrEnum):
    """The cause of a failure. Its values are stored."""

    # These may pass, so they are tried again.
    DNS = "dns"
    CONNECTION = "connection"
    TIMEOUT = "timeout"
    CUT_SHORT = "cut-short"
    SERVER_ERROR = "server-error"
    RATE_LIMITED = "rate-limited"
    UNEXPECTED = "unexpected"  # the handler refused the page, such as an error that was sent as 200
    # These would only happen again.
    STATUS = "status"
    CERTIFICATE = "certificate"
    PROTOCOL = "protocol"
    PROXY = "proxy"
    PRIVATE_ADDRESS = "private-address"
    TOO_LARGE = "too-large"
    TOO_SLOW = "too-slow"
    CONTENT = "content"
    REDIRECT = "redirect"
    ROBOTS = "robots"
    ROBOTS_UNREACHABLE = "robots-unreachable"
    NOT_ARCHIVED = "not-archived"
    BROWSER = "browser"
    HANDLER = "handler"
    HANDLER_TIMEOUT = "handler-timeout"
    UNWANTED = "unwanted"
    EXPIRED = "expired"


_TRANSIENT = {
    Kind.DNS,
    Kind.CONNECTION,
    Kind.TIMEOUT,
    Kind.CUT_SHORT,
    Kind.SERVER_ERROR,
    Kind.RATE_LIMITED,
    Kind.UNEXPECTED,
}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True, slots=True)
class Failure:
    """A failure's cause, and its reason in words for the user."""

    kind: Kind
    reason: str

    @property
    def transient(self) -> bool:
        """Whether the cause may pass, so that the request is worth another try."""
        return self.kind in _TRANSIENT

    def is_status(self, status: int) -> bool:
        """Return whether the reply's status, which is given, is what failed, and not its body or its type."""
        return status >= 300 and self.kind is self.of_status(status).kind

    @classmethod
    def of_content(cls, error: ContentError) -> "Failure":
        """Return the failure of a body that cannot be decoded or read."""
        return cls(Kind.TOO_LARGE if isinstance(error, TooLargeError) else Kind.CONTENT, str(error))

    @classmethod
    def of_status(cls, status: int) -> "Failure":
        """Return the failure that an HTTP status stands for."""
        if status == 429:
            kind = Kind.RATE_LIMITED
        elif status in (408, 425) or status >= 500:
            kind = Kind.SERVER_ERROR
        else:
            kind = Kind.PROXY if status == 407 else Kind.STATUS
        return cls(kind, f"HTTP {status} {_PHRASES.get(status, '')}".rstrip())
