"""The numbers that describe each block to the second set of trees: how the first set rated those near it."""

import bisect
from collections import defaultdict
from collections.abc import Hashable, Sequence

from gleanery.page.text.blocks import Container
from gleanery.page.text.classifier.features import Columns, distances, richest_container, shares_with
from gleanery.page.text.classifier.outline import Outline, running_sums

NEAR = 5  # blocks on each side, whose mean chance is a feature


def of_blocks(outline: Outline, chances: Sequence[float]) -> Columns:
    """Return features from each block's chance of being main text, as the first set of trees gave it."""
    expected = [chance * size for chance, size in zip(chances, outline.sizes, strict=True)]
    sums, size_sums, count = running_sums(expected), outline.size_sums, len(chances)
    whole = sums[-1]

    def expected_in(container: Container) -> float:
        return sums[container.end] - sums[container.start]

    # The mean chance in the NEAR blocks that end at each position. Those past either end have fewer.
    last_sum, last_size = [whole] * NEAR, [size_sums[-1]] * NEAR
    nearby = [
        (end - start) / (end_size - start_size) if end_size > start_size else -1.0
        for start, end, start_size, end_size in zip(
            [0.0] * NEAR + sums, sums + last_sum, [0.0] * NEAR + size_sums, size_sums + last_size, strict=True
        )
    ]
    certain = [value * chance for value, chance in zip(expected, chances, strict=True)]
    richest = richest_container(outline, certain)
    columns: Columns = {
        "chance": chances,
        "chance_before": [-1.0, *chances[:-1]],
        "chance_after": [*chances[1:], -1.0],
        "mean_before": nearby[:count],
        "mean_after": nearby[NEAR + 1 :],
        "kind_mean": _means(outline.kinds, expected, outline.sizes),
        "section_mean": _means([*outline.headings[1:], outline.headings[-1]], expected, outline.sizes),
        "heading_chance": [chances[heading] if heading >= 0 else -1.0 for heading in outline.headings],
        "expected_before": [value / whole for value in sums[:-1]],
        "expected_after": [1 - value / whole for value in sums[1:]],
        "blocks_from_likeliest": distances(richest, count),
        "expected_with_likeliest": shares_with(outline, richest, expected_in),
        "page_expected": [whole] * count,
        "page_certainty": [sum(certain) / whole] * count,
        "likeliest_share": [expected_in(richest) / whole] * count,
    }
    for name, share in (("half", 0.5), ("most", 0.8)):
        core = _smallest_around(outline, sums, share * whole)
        columns[f"blocks_from_{name}"] = distances(core, count)
    means = {group: expected_in(group) / group.size for group in set().union(*outline.levels)}
    for level, groups in enumerate(outline.levels, 1):
        columns[f"group{level}_mean"] = [means[group] for group in groups]
    return columns


def _smallest_around(outline: Outline, sums: list[float], least: float) -> Container:
    """Return the smallest container with over `least` of the running sums, which is half of all or more."""
    middle = bisect.bisect_left(sums, sums[-1] / 2, lo=1) - 1  # Such a container has this block.
    container = outline.blocks[middle].innermost
    while container.parent and sums[container.end] - sums[container.start] <= least:
        container = container.parent
    return container


def _means(keys: Sequence[Hashable], expected: list[float], sizes: list[int]) -> list[float]:
    """Return for each block the mean chance of the text in all blocks that have its key."""
    totals, weights = defaultdict[Hashable, float](float), defaultdict[Hashable, int](int)
    for key, value, size in zip(keys, expected, sizes, strict=True):
        totals[key] += value
        weights[key] += size
    means = {key: total / weights[key] for key, total in totals.items()}
    return [means[key] for key in keys]
