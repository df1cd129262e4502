"""The making of a definition by pointing at pages, in a form that suits both a table and a region."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from pydantic import Field

from gleanery.jobs.submission import Model
from gleanery.model.errors import InputError

PREVIEW_ROWS = 50

Pointing = Literal["add", "replace", "rows", "next"]
Action = Literal[Pointing, "no_next", "rename", "remove", "identify", "protect", "locale", "rewrite", "undo"]


class Edit(Model):
    """One change to a draft."""

    action: Action = Field(
        description="`add`, `replace`, `rows` and `next` take a part of a page, by `place` or `words`. "
        "`identify` makes a region's column a key, and `protect` makes it private."
    )
    column: str = Field(default="", description="The column to replace, rename, remove, identify or protect.")
    value: str = Field(
        default="", description="The new name, the locale, or the whole text of the definition."
    )
    page: int = Field(default=0, ge=0, le=1, description="Which of the draft's pages is pointed at.")
    place: int | None = Field(default=None, ge=0, description="The element's index, in document order.")
    words: str = Field(default="", description="Some of the element's text, if no place is given.")
    link: bool = Field(default=False, description="Whether to take a link's address in place of its text.")
    checked: bool = Field(default=True, description="With false, `identify` and `protect` do the opposite.")


class PreviewColumn(NamedTuple):
    """A column of a draft. The last two are None where it has no such choice."""

    name: str
    heading: str
    may_rename: bool = True
    is_key: bool | None = None
    is_private: bool | None = None


class PreviewPage(NamedTuple):
    """A sampled page that can be pointed at, with the indexes of the elements that the draft reads."""

    url: str
    capture: str
    taken: list[int]
    is_page: bool = True  # False for data or a file, in which nothing can be pointed at


@dataclass(slots=True)
class Preview:
    """The first rows that a draft gives. A cell is None if it comes from a page that was not sampled."""

    columns: list[PreviewColumn]
    rows: list[list[str | None]]
    total: int  # how many rows the sampled pages give
    pages: list[PreviewPage]
    follows_next: bool
    next_url: str = ""
    presses_for_more: bool = False  # whether a run presses a button that loads more rows
    added: list[str] = field(default_factory=list)  # the columns that a download has besides these
    unfilled: list[PreviewColumn] = field(default_factory=list)  # the fields of a schema that have no value
    locale: str | None = None  # None if the draft converts no dates or numbers
    warnings: list[str] = field(default_factory=list)


class Editor(Protocol):
    """Changes the text of a definition, and tries it on a few pages."""

    def propose(self) -> tuple[str, list[str]]:
        """Return a first definition, and what its user should know. Raise GleaneryError."""

    def apply(self, text: str, edit: Edit) -> str:
        """Return the text with a change. Raise InputError if the change cannot be made."""

    def preview(self, text: str) -> Preview:
        """Return what the text gives. Raise InputError if it has a mistake."""


def no_such_column(name: str) -> InputError:
    """Return the error for an edit of a column that the draft lacks."""
    return InputError(f"there is no column {name!r}. It may have been changed in another window.")
