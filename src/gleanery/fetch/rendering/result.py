"""What passes between the browser and its caller."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from gleanery.model.capture import Capture
from gleanery.model.cookies import Jar
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request

# Returns a request's last capture, or else the request that must be made to get one.
Lookup = Callable[[Request], Awaitable[Capture | Request]]


@dataclass(slots=True)
class Rendering:
    """The result of one round of rendering a page.

    It has the rendered page or its failure, or the requests that must be fetched before the next round, or
    the URL that the page navigated to.
    """

    capture: Capture | None = None
    missing: list[Request] = field(default_factory=list)
    moved_to: str | None = None
    cookies: Jar = ()
    steps: int = 0  # how far the actions of a page that lacks responses have come

    @classmethod
    def of_failure(cls, request: Request, reason: str) -> "Rendering":
        """Return the result of a rendering that gave no page."""
        return cls(Capture(request.url, failure=Failure(Kind.BROWSER, reason)))
