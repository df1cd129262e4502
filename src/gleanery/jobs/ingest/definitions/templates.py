"""Templates, which are texts with XPath expressions in braces."""

from collections.abc import Iterator
from dataclasses import dataclass

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.page.query import Query
from gleanery.page.selector import as_text
from gleanery.page.tree import line_of


@dataclass(frozen=True, slots=True)
class Template:
    """Text with XPath in braces."""

    parts: tuple[str | Query, ...]
    where: str

    @property
    def queries(self) -> list[Query]:
        return [part for part in self.parts if isinstance(part, Query)]

    def fill(self, context: Context) -> Iterator[tuple[str | Query, str | None]]:
        """Each part, with its text. One that matches nothing has None."""
        for part in self.parts:
            found = part if isinstance(part, str) else context.run(part)
            if isinstance(found, list):
                yield part, line_of(found[0]) if found else None
            else:
                yield part, as_text(found)

    def text(self, context: Context) -> str:
        """Blank if all that is in braces is."""
        filled = list(self.fill(context))
        has_any = any(text for part, text in filled if isinstance(part, Query)) or not self.queries
        return "".join(text or "" for _, text in filled) if has_any else ""
