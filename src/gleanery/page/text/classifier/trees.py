"""Boosted decision trees, compiled to a Python function to spare a loop over their nodes."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gleanery.page.text.classifier.features import Columns

Tree = float | list[Any]  # a leaf's log odds, or [feature, threshold, tree if at most that, tree if above]


class Trees:
    """Gives each block a chance from the sum of its leaves."""

    def __init__(self, trees: list[Tree]) -> None:
        self.trees = trees
        self._features: dict[str, str] = {}  # the variable for each feature that is used
        body = " + ".join([self._expression(tree) for tree in trees])
        # The source holds only numbers and variables that are made here.
        self._log_odds: Callable[..., float] = eval(f"lambda {', '.join(self._features.values())}: {body}")

    def chances(self, columns: Columns, wanted: Sequence[bool] | None = None) -> list[float]:
        """Return each block's chance of being main text, or only the chances of the wanted blocks."""
        values: list[Iterable[float]] = [columns[name] for name in self._features]
        if wanted:
            values = [itertools.compress(column, wanted) for column in values]
        return [1 / (1 + math.exp(-log_odds)) for log_odds in map(self._log_odds, *values)]

    def _expression(self, tree: Tree) -> str:
        if not isinstance(tree, list):
            return repr(float(tree))
        feature, threshold, low, high = tree
        variable = self._features.setdefault(feature, f"x{len(self._features)}")
        return (
            f"({self._expression(low)} if {variable} <= {float(threshold)!r} else {self._expression(high)})"
        )
