"""The numbers that describe each block to the second set of trees: how the first set rated those near it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from gleanery.page.text.blocks import Container
from gleanery.page.text.classifier.features import Columns, distances, richest_container, shares_with
from gleanery.page.text.classifier.outline import Outline, running_sums


def of_blocks(outline: Outline, chances: Sequence[float]) -> Columns:
    """Return features from each block's chance of being main text, as the first set of trees gave it."""
    expected = [chance * size for chance, size in zip(chances, outline.sizes, strict=True)]
    sums, size_sums, count = running_sums(expected), outline.size_sums, len(chances)
    whole = sums[-1]

    def expected_in(container: Container) -> float:
        return sums[container.end] - sums[container.start]

    def mean(start: int, end: int) -> float:
        start, end = max(start, 0), min(end, count)
        return (sums[end] - sums[start]) / (size_sums[end] - size_sums[start]) if start < end else -1

    richest = richest_container(
        outline, [value * chance for value, chance in zip(expected, chances, strict=True)]
    )
    columns: Columns = {
        "chance": chances,
        "chance_before": [-1, *chances[:-1]],
        "chance_after": [*chances[1:], -1],
        "mean_before": [mean(n - 5, n) for n in range(count)],
        "mean_after": [mean(n + 1, n + 6) for n in range(count)],
        "kind_mean": _means(outline.kinds, expected, outline.sizes),
        "section_mean": _means([*outline.headings[1:], outline.headings[-1]], expected, outline.sizes),
        "heading_chance": [chances[heading] if heading >= 0 else -1 for heading in outline.headings],
        "expected_before": [value / whole for value in sums[:-1]],
        "expected_after": [1 - value / whole for value in sums[1:]],
        "blocks_from_likeliest": distances(richest, count),
        "expected_with_likeliest": shares_with(outline, richest, expected_in),
        "page_expected": [whole] * count,
        "page_certainty": [
            sum([value * chance for value, chance in zip(expected, chances, strict=True)]) / whole
        ]
        * count,
        "likeliest_share": [expected_in(richest) / whole] * count,
    }
    for name, share in (("half", 0.5), ("most", 0.8)):
        core = next(
            container for container in reversed(outline.containers) if expected_in(container) > share * whole
        )
        columns[f"blocks_from_{name}"] = distances(core, count)
    means = {group: expected_in(group) / outline.size_of(group) for group in set(outline.groups.values())}
    for level, groups in enumerate(outline.levels(), 1):
        columns[f"group{level}_mean"] = [means[group] for group in groups]
    return columns


def _means(keys: Sequence[Hashable], expected: list[float], sizes: list[int]) -> list[float]:
    """Return for each block the mean chance of the text in all blocks that have its key."""
    totals, weights = defaultdict[Hashable, float](float), defaultdict[Hashable, int](int)
    for key, value, size in zip(keys, expected, sizes, strict=True):
        totals[key] += value
        weights[key] += size
    return [totals[key] / weights[key] for key in keys]
