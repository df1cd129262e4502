"""The text of a region of the simple kind that can be edited by pointing.

Such a region has a first page that holds its records, or a list whose rows each lead to a record's page.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gleanery.jobs.ingest.definitions.project import REGIONS, Project
from gleanery.jobs.ingest.definitions.region import Region, load
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.fetch import navigation
from gleanery.jobs.ingest.learning.draft_region import CODE
from gleanery.jobs.ingest.learning.field_words import Target
from gleanery.jobs.ingest.learning.finders import Spec
from gleanery.jobs.ingest.learning.region_text import EditableText, on_one_line
from gleanery.model.errors import InputError


def compile_text(text: str) -> Region:
    """Compile a region that a server's client has sent. It may name no Python and no secret."""
    region = load(Project(Path(), {f"{REGIONS}/{CODE}.yaml": text}, hooks=()), CODE)
    if use := region.proxy or next(iter(region.secrets.values()), None):
        raise use.error("can be used only in a project on the server's disk. Remove it.")
    return region


def first_url(text: str) -> str:
    """Return the address of a region's first page. Raise InputError if that is not simply fetched."""
    request = navigation.first_request(compile_text(text), time.time())
    if request.method != "GET":
        raise InputError("this region starts by sending a form, so it cannot be changed by clicking.")
    return request.url


class SimpleRegion:
    """A region's text with the parts that pointing changes. Raises InputError if it is not that simple."""

    def __init__(self, text: str) -> None:
        self.region, self._text = compile_text(text), EditableText(text)
        self.root, self.top = self.region.root, self._text.top
        pages = self.top.get("pages", {})
        self.start = pages.get("start") or {}
        follows = self.start.get("follow") or {}
        is_plain = isinstance(follows, dict) and len(follows) + ("record" in self.start) == 1
        self.follow = next(iter(follows.values()), None) if is_plain else None
        holder = pages.get(next(iter(follows)), {}) if is_plain and follows else self.start
        self.record: Any = holder.get("record")
        if not (is_plain and isinstance(self.record, dict) and isinstance(self.follow, dict | None)):
            raise InputError("this region has more steps than clicking can change. Edit its text.")

    def __str__(self) -> str:
        return str(self._text)

    @property
    def each(self) -> Spec | None:
        """The value that finds the rows of the first page, unless that page is one record."""
        return (self.follow or self.record).get("each")

    @property
    def own_entity(self) -> Any:
        """The declaration of the record's entity if the region has no schema, or else None."""
        return None if "schema" in self.top else self.top.get("entities", {}).get(self.root.name)

    def filled(self) -> Iterator[tuple[Target, Spec]]:
        """Yield each field that has a value, with that value."""
        for entity in self.root.walk():
            block = self.block_of(entity, create=False)
            yield from ((Target(entity, name), block[name]) for name in entity.fields if name in block)

    def block_of(self, entity: EntityType, *, create: bool = True) -> Any:
        """Return the part of the record that is an entity's."""
        if entity.parent is None:
            return self.record
        parent = self.block_of(entity.parent, create=create)
        return parent.setdefault(entity.name, {}) if create else parent.get(entity.name) or {}

    def fill(self, target: Target, spec: Spec, *, is_on_list: bool) -> None:
        """Give a field its value. One from the list is carried to the record's page by a variable."""
        self._drop_variable(target)
        value = on_one_line(spec)
        if is_on_list and self.follow is not None:
            variable = f"{target.entity.name}_{target.field}"
            self.follow.setdefault("let", {})[variable], value = value, f"${variable}"
        self.block_of(target.entity)[target.field] = value

    def empty(self, target: Target) -> None:
        """Take away a field's value, and the blocks of children that have no other."""
        self._drop_variable(target)
        del self.block_of(target.entity)[target.field]
        entity = target.entity
        while entity.parent and self.block_of(entity).keys() <= {"each"}:
            del self.block_of(entity.parent)[entity.name]
            entity = entity.parent

    def follow_links(self, click: Spec) -> None:
        """Read each record from the page that its row links to, with the values that the row gave so far."""
        if any("each" in self.block_of(entity, create=False) for entity in self.root.walk() if entity.parent):
            raise InputError("the rows hold lists of their own. To read their pages too, edit the text.")
        on_list = list(self.filled())
        self.follow = {"each": self.record.pop("each"), "click": click}
        self.start["follow"] = {self.root.name: self.follow}
        self.top["pages"][self.root.name] = {"record": self.start.pop("record")}
        for target, spec in on_list:
            self.fill(target, spec, is_on_list=True)

    def _drop_variable(self, target: Target) -> None:
        variables = (self.follow or {}).get("let", {})
        used = self.block_of(target.entity, create=False).get(target.field)
        if isinstance(used, str) and variables.pop(used.removeprefix("$"), None) and not variables:
            del self.follow["let"]  # type: ignore[union-attr]
