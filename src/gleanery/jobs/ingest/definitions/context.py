"""The place where a value is evaluated: a node of a page, with the variables that are set there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from gleanery.jobs.ingest.definitions.conversions import Conventions
from gleanery.page.document import Node
from gleanery.page.selectors.xpath import Query, Variable
from gleanery.page.tree import Match, Origin, Tree


@dataclass(frozen=True, slots=True)
class RegionResources:
    """A region's conventions, labels, lists and hooks.

    They are kept apart from compiled values, which the regions of one vendor share.
    """

    conventions: Conventions
    labels: Mapping[str, list[str]]  # the site's words for each of its vendor's labels
    lists: Mapping[str, list[Any]]
    hooks: Mapping[str, Callable[[str], Any]]


@dataclass(frozen=True, slots=True)
class Context:
    """The current node of a page, with the variables and the date that a value sees there."""

    tree: Tree
    node: Node
    variables: Mapping[str, Variable]
    locals: RegionResources
    today: date

    def with_variables(self, variables: Mapping[str, Variable], node: Node | None = None) -> "Context":
        """Return a copy with these variables added and, if `node` is given, with that as the current node."""
        here = self.node if node is None else node
        return Context(self.tree, here, {**self.variables, **variables}, self.locals, self.today)

    def run(self, query: Query) -> list[Match] | str | float | bool:
        """Evaluate an XPath query at the current node."""
        return query.evaluate(self.tree, self.node, self.variables)

    def origin(self, queries: Sequence[Query] = ()) -> Origin:
        """Return the origin of a text that these queries computed.

        It is that of the first variable in them that holds nodes, or else that of the current node.
        """
        for name in (name for query in queries for name in query.variables):
            if isinstance(nodes := self.variables.get(name), list) and nodes:
                return self.tree.origin(nodes[0])
        return self.tree.origin(self.node)
