"""A page's position in a chain of next pages, and whether the chain has come round to an earlier page."""

from collections.abc import Iterable

from gleanery.model.request import Json, digest


class Paging:
    """One page of a listing, compared with the pages before it.

    `context` is that of the page's request, and holds what `next_context` returned for the page before.
    `results` has a text for each result that the page shows. Pages are compared by these and not by their
    URLs, since a form sends every page to one URL, and a site may show its last page for any higher number.
    """

    def __init__(self, context: Json, results: Iterable[str]) -> None:
        self.number: int = context.get("number", 1)
        self.result_digests = [digest(text) for text in results]
        self.digest = digest(repr(self.result_digests))
        self._earlier: list[int] = context.get("earlier", [])

    @property
    def is_repeat(self) -> bool:
        """Whether the page shows the same as an earlier one, so that paging should end.

        A page that repeats the one before it is noticed at once, and a longer loop within a few rounds.
        """
        return self.digest in self._earlier

    @property
    def went_back(self) -> bool:
        """Whether the page repeats the first page, or another that is not the one just before it.

        A last page that repeats is an ordinary end. Going back may mean that the site lost the session.
        """
        return bool(self.result_digests) and self.digest in (self._earlier[:-1] or self._earlier)

    def next_context(self) -> Json:
        """Return the keys to put in the context of the request for the next page."""
        # The digests of pages 1, 2, 4, 8 and so on, and of this one, are enough to notice any loop.
        kept = self._earlier[: (self.number - 1).bit_length()]
        return {"number": self.number + 1, "earlier": [*kept, self.digest]}
