"""The numbers that describe each block to the first set of trees: its text, its markup and its place."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from gleanery.page.document import Page
from gleanery.page.text.blocks import HEADINGS, Container
from gleanery.page.text.classifier.outline import Outline, running_sums
from gleanery.page.text.classifier.words import WordWeights

Columns = dict[str, Sequence[float]]  # each feature's value for each block

MIN_PROSE = 60  # characters outside links, from which a block reads as prose

_TAGS = {"p": 1, "pre": 2, "table": 3, "dd": 4, "dt": 4, "td": 5, "li": 6, "figcaption": 8}  # others are 7
_SENTENCE_ENDS = frozenset('.!?。！？।؟:："”»')
_LANDMARKS = ("main", "article", "nav", "footer", "header", "aside", "form", "figure")
_ROLES = {
    "main": "main",
    "navigation": "nav",
    "contentinfo": "footer",
    "banner": "header",
    "complementary": "aside",
}
_SIZE = operator.attrgetter("size")
_WORD = re.compile(r"\w+")
_PAGE_TYPES = {
    "is_article": re.compile(r"(?i)article|blogposting"),
    "is_product": re.compile(r"(?i)product"),
    "is_forum": re.compile(r"(?i)forum|qapage|question|discourse|bulletin"),
}
_DECLARED_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)')


def declarations(page: Page) -> dict[str, str]:
    """Return the title and the types that a page declares. Call this while it has its scripts."""
    root = page.root
    metas = root.select("meta[property='og:type'], meta[name=generator]")
    types = [meta.attr("content") or "" for meta in metas]
    types += [element.attr("itemtype") or "" for element in root.select("[itemtype]")[:20]]
    for script in root.select("script[type='application/ld+json']"):
        types += _DECLARED_TYPE.findall(script.text)
    title = root.select_one("title")
    return {"types": " ".join(types), "title": title.text if title else ""}


def of_blocks(outline: Outline, declared: dict[str, str], weights: WordWeights) -> Columns:
    """Return all the features that need no score of another block."""
    link_shares = [min(block.linked / len(block.text), 1.0) for block in outline.blocks]
    prose = [
        unlinked if (unlinked := size * (1 - share)) >= MIN_PROSE else 0.0
        for size, share in zip(outline.sizes, link_shares, strict=True)
    ]
    return {
        "link_share": link_shares,
        **_of_text(outline),
        **_of_words(outline, weights),
        **_of_landmarks(outline),
        **_of_kind(outline, link_shares),
        **_of_groups(outline, link_shares, prose),
        **_of_position(outline, prose, declared),
        **_of_page(outline, prose, declared),
    }


def _of_text(outline: Outline) -> Columns:
    blocks = outline.blocks
    texts = [block.text for block in blocks]
    counts = Counter(texts)
    first = {text: position for position, text in reversed(list(enumerate(texts)))}
    return {
        "size": outline.sizes,
        "control_share": [block.in_controls / len(block.text) for block in blocks],
        "ends_sentence": [text[-1] in _SENTENCE_ENDS for text in texts],
        "copies": [counts[text] for text in texts],
        "is_repeat": [first[text] < position for position, text in enumerate(texts)],
        "tag": [_TAGS.get(block.owner.tag, 7) for block in blocks],
        "heading_level": [HEADINGS.get(block.owner.tag, 7) for block in blocks],
        "size_before": [0, *outline.sizes[:-1]],
        "size_after": [*outline.sizes[1:], 0],
    }


def _of_words(outline: Outline, weights: WordWeights) -> Columns:
    by_container = weights.of_containers(outline)
    names = [by_container[block.innermost] for block in outline.blocks]
    texts = [weights.of_text(block) for block in outline.blocks]
    return {
        "names": [near + around for near, around, _ in names],
        "near_names": [near for near, _, _ in names],
        "worst_name": [worst for _, _, worst in names],
        "words": texts,
        "heading_words": [texts[heading] if heading >= 0 else 0.0 for heading in outline.headings],
    }


def _of_landmarks(outline: Outline) -> Columns:
    """Return for each landmark, such as `nav`, the share of the page in the nearest one around each block."""
    columns = {name: [0.0] * len(outline.blocks) for name in _LANDMARKS}
    for container in outline.containers:
        name = container.tag if container.tag in columns else container.role and _ROLES.get(container.role)
        if name:
            share = container.size / outline.total
            columns[name][container.start : container.end] = [share] * (container.end - container.start)
    return {f"in_{name}": column for name, column in columns.items()}


def _of_kind(outline: Outline, link_shares: list[float]) -> Columns:
    """Return what the blocks that are marked up like each block are like, taken together."""
    kinds = max(outline.kinds) + 1
    sizes, linked, counts = [0.0] * kinds, [0.0] * kinds, [0.0] * kinds
    for kind, size, share in zip(outline.kinds, outline.sizes, link_shares, strict=True):
        sizes[kind] += size
        linked[kind] += size * share
        counts[kind] += 1
    largest = max(sizes)
    by_kind = {
        "kind_share": [size / outline.total for size in sizes],
        "kind_of_largest": [size / largest for size in sizes],
        "kind_count": counts,
        "kind_mean_size": list(map(operator.truediv, sizes, counts)),
        "kind_link_share": list(map(operator.truediv, linked, sizes)),
    }
    return {name: [values[kind] for kind in outline.kinds] for name, values in by_kind.items()}


def _of_groups(outline: Outline, link_shares: list[float], prose: list[float]) -> Columns:
    """Return what the three nearest containers that hold other blocks too are like."""
    link_sums = running_sums([size * share for size, share in zip(outline.sizes, link_shares, strict=True)])
    prose_sums = running_sums(prose)
    all_prose = prose_sums[-1] or 1
    described = {}
    for group in set().union(*outline.levels):
        start, end, size = group.start, group.end, group.size
        described[group] = (
            size / outline.total,
            (link_sums[end] - link_sums[start]) / size,
            size / (end - start),
            (prose_sums[end] - prose_sums[start]) / all_prose,
        )
    columns: Columns = {}
    for level, groups in enumerate(outline.levels, 1):
        values = zip(*[described[group] for group in groups], strict=True)
        names = ("share", "link_share", "mean_size", "prose_share")
        columns |= {f"group{level}_{name}": column for name, column in zip(names, values, strict=True)}
    return columns


def _of_position(outline: Outline, prose: list[float], declared: dict[str, str]) -> Columns:
    """Return where each block stands: in the page, from its headline, and from its richest container."""
    blocks, size_sums, prose_sums = outline.blocks, outline.size_sums, running_sums(prose)
    positions, all_prose = range(len(blocks)), prose_sums[-1] or 1
    headline = _headline(outline, declared["title"])
    richest = richest_container(outline, prose)
    return {
        "text_before": [size_sums[n] / outline.total for n in positions],
        "prose_before": [prose_sums[n] / all_prose for n in positions],
        "prose_after": [1 - prose_sums[n + 1] / all_prose for n in positions],
        "blocks_from_headline": [n - headline for n in positions],
        "prose_from_headline": [(prose_sums[n] - prose_sums[headline]) / all_prose for n in positions],
        "share_with_headline": shares_with(outline, blocks[headline].owner, _SIZE),
        "blocks_from_richest": distances(richest, len(blocks)),
        "share_with_richest": shares_with(outline, richest, _SIZE),
        "depth_from_richest": [block.owner.depth - richest.depth for block in blocks],
    }


def _of_page(outline: Outline, prose: list[float], declared: dict[str, str]) -> Columns:
    values: dict[str, float] = {
        name: bool(pattern.search(declared["types"])) for name, pattern in _PAGE_TYPES.items()
    }
    values |= {"page_size": outline.total, "page_prose_share": sum(prose) / outline.total}
    return {name: [float(value)] * len(outline.blocks) for name, value in values.items()}


def _headline(outline: Outline, title: str) -> int:
    """Return the position of the heading that is most like the page's title, or 0 if there is none."""
    title_words = set(_WORD.findall(title[:500].lower()))
    likeness = {
        position: len(title_words.intersection(_WORD.findall(block.text[:500].lower())))
        + 3 * (block.owner.tag == "h1")
        for position, block in enumerate(outline.blocks)
        if block.owner.tag in ("h1", "h2")
    }
    return max(likeness, key=likeness.__getitem__, default=0)


def richest_container(outline: Outline, worth: Sequence[float]) -> Container:
    """Return the container whose own paragraphs are worth most. Those one level down count half."""
    totals = defaultdict[Container, float](float)
    for block, value in zip(outline.blocks, worth, strict=True):
        if value:
            totals[group := block.owner.group] += value
            totals[group.group] += value / 2
    return max(totals, key=totals.__getitem__, default=outline.containers[0])


def distances(container: Container, count: int) -> list[int]:
    """Return how far each of so many blocks is before a container (below 0) or after it (above 0)."""
    return [
        *range(-container.start, 0),
        *[0] * (container.end - container.start),
        *range(1, count - container.end + 1),
    ]


def shares_with(outline: Outline, target: Container, measure: Callable[[Container], float]) -> list[float]:
    """Return for each block the share of the page in the smallest container that holds the target too."""
    whole = measure(outline.containers[0]) or 1
    shares = [1.0] * len(outline.blocks)
    container: Container | None = target
    start = end = target.start
    while container:
        share = measure(container) / whole
        shares[container.start : start] = [share] * (start - container.start)
        shares[end : container.end] = [share] * (container.end - end)
        start, end, container = container.start, container.end, container.parent
    return shares
