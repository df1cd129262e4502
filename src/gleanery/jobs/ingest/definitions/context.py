"""The place where a value is evaluated: a node of a page, with the variables that are set there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from gleanery.jobs.ingest.definitions.conversions import Conventions
from gleanery.page.document import Node
from gleanery.page.query import Query, Variable
from gleanery.page.tree import Match, Origin, Tree


@dataclass(frozen=True, slots=True)
class Locals:
    """What a region gives to values that it may share with others."""

    conventions: Conventions
    labels: Mapping[str, list[str]]  # its own words for its vendor's
    lists: Mapping[str, list[Any]]
    hooks: Mapping[str, Callable[[str], Any]]


@dataclass(frozen=True, slots=True)
class Context:
    tree: Tree
    node: Node
    variables: Mapping[str, Variable]
    locals: Locals
    today: date

    def having(self, variables: Mapping[str, Variable], node: Node | None = None) -> "Context":
        here = self.node if node is None else node
        return Context(self.tree, here, {**self.variables, **variables}, self.locals, self.today)

    def run(self, query: Query) -> list[Match] | str | float | bool:
        return query.evaluate(self.tree, self.node, self.variables)

    def origin(self, queries: Sequence[Query] = ()) -> Origin:
        """Return the origin of a text that these queries worked out: that of their first variable, if any."""
        for name in (name for query in queries for name in query.variables):
            if isinstance(nodes := self.variables.get(name), list) and nodes:
                return self.tree.origin(nodes[0])
        return self.tree.origin(self.node)
