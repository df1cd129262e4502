"""The model that chooses a page's main blocks. `training/main_text.py` fits it, and writes `model.json`."""

import functools
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

from gleanery.page.document import Node
from gleanery.page.text import blocks
from gleanery.page.text.blocks import Block
from gleanery.page.text.classifier import context, features, gaps
from gleanery.page.text.classifier.outline import Outline
from gleanery.page.text.classifier.trees import Trees
from gleanery.page.text.classifier.words import WordWeights

SURE = 0.15  # a chance so near to 0 or 1 is not worth the time of a second rating


@dataclass(frozen=True)
class Model:
    """Rates each block by itself, and then again by the ratings of the blocks near it and like it."""

    weights: WordWeights
    first: Trees
    second: Trees

    def main_blocks(self, body: Node, declared: dict[str, str]) -> list[Block]:
        """Return the main blocks of a pruned body, given what `features.declarations` found in its page."""
        if not (found := blocks.read([body])):
            return []
        outline = Outline(found)
        columns = features.of_blocks(outline, declared, self.weights)
        columns |= context.of_blocks(outline, self.first.chances(columns))
        chosen = gaps.filled(outline, columns, choose(outline, self._second_chances(columns)))
        return list(itertools.compress(found, chosen))

    def _second_chances(self, columns: features.Columns) -> list[float]:
        """Rate the blocks again, but for those of which the first trees are sure, and of their kind too."""
        first = columns["chance"]
        in_doubt = [
            max(chance, kind) >= SURE and min(chance, kind) <= 1 - SURE
            for chance, kind in zip(first, columns["kind_mean"], strict=True)
        ]
        second = iter(self.second.chances(columns, in_doubt))
        return [next(second) if doubted else chance for chance, doubted in zip(first, in_doubt, strict=True)]


@functools.cache
def load() -> Model:
    """Return the model that comes with gleanery."""
    stored = json.loads(resources.files(__package__).joinpath("model.json").read_bytes())
    return Model(WordWeights(**stored["weights"]), Trees(stored["first"]), Trees(stored["second"]))


def choose(outline: Outline, chances: Sequence[float]) -> list[bool]:
    """Mark the likeliest blocks, as many as give the best expected F1. So a page never comes out empty."""
    ranked = sorted(zip(chances, outline.sizes, strict=True), reverse=True)
    expected = sum([chance * size for chance, size in ranked])
    right = taken = best = least = 0.0
    for chance, size in ranked:
        right, taken = right + chance * size, taken + size
        if (score := right / (taken + expected)) >= best:
            best, least = score, chance
    return [chance >= least for chance in chances]
