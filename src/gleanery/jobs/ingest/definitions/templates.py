"""Templates, which are texts with XPath expressions in braces."""

from collections.abc import Iterator
from dataclasses import dataclass

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.secrets import Secret
from gleanery.model import secret_references
from gleanery.page.selectors.xpath import Query, as_text
from gleanery.page.tree import line_of

TOKEN = "(token)"  # the variable that holds the token of a visit's references. No XPath can name it

Part = str | Query | Secret


@dataclass(frozen=True, slots=True)
class Template:
    """A compiled text with XPath expressions or calls of `env` in braces."""

    parts: tuple[Part, ...]
    where: str

    @property
    def queries(self) -> list[Query]:
        """The XPath expressions in the template."""
        return [part for part in self.parts if isinstance(part, Query)]

    @property
    def secrets(self) -> list[Secret]:
        """The calls of `env` in the template."""
        return [part for part in self.parts if isinstance(part, Secret)]

    def fill(self, context: Context) -> Iterator[tuple[Part, str | None]]:
        """Yield each part with its text: None if it matches nothing, and for a secret its reference."""
        for part in self.parts:
            if isinstance(part, Secret):
                yield part, secret_references.reference(part.name, str(context.variables[TOKEN]))
                continue
            found = part if isinstance(part, str) else context.run(part)
            if isinstance(found, list):
                yield part, line_of(found[0]) if found else None
            else:
                yield part, as_text(found)

    def text(self, context: Context) -> str:
        """Return the filled-in text, or "" if the template has expressions and all of them are blank."""
        filled = list(self.fill(context))
        has_any = any(text for part, text in filled if isinstance(part, Query)) or not self.queries
        return "".join(text or "" for _, text in filled) if has_any else ""
