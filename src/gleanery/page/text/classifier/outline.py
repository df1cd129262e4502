"""A page's blocks with their containers, arranged so that a sum over any container costs one subtraction."""

import itertools
import re
from collections.abc import Iterable

from gleanery.page.text.blocks import HEADINGS, Block, Container

MAX_SIZE = 2000  # characters. A longer block counts as so long, lest one listing outweigh a page
IDEOGRAPH_SIZE = 3  # how many letters say as much as a character of Chinese, Japanese or Korean

_IDEOGRAPHS = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


class Outline:
    """The blocks of a page, of which there is at least one, and the containers around them."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.sizes = [_size(block.text) for block in blocks]
        self.total = sum(self.sizes)
        self.size_sums = running_sums(self.sizes)
        self.containers = _containers(blocks)  # each comes after its parent
        _describe(self.containers, self.size_sums)
        # The group of each block, then the group of each of those, and then of each of those.
        self.levels = [[block.owner.group for block in blocks]]
        for _ in range(2):
            self.levels.append([group.group for group in self.levels[-1]])
        self.kinds = _kinds(blocks)  # a number for each block, which those that are marked up alike share
        self.headings = _headings(blocks)  # the position of the last heading before each block, or -1


def running_sums(values: Iterable[float]) -> list[float]:
    """Return the sum of the values before each position, and then the sum of all."""
    return list(itertools.accumulate(values, initial=0.0))


def _size(text: str) -> int:
    """Return how many letters a text would have if it were written in an alphabet, up to MAX_SIZE."""
    size = len(text)
    if size < MAX_SIZE and not text.isascii():
        size += (IDEOGRAPH_SIZE - 1) * sum(map(len, _IDEOGRAPHS.findall(text)))
    return min(MAX_SIZE, size)


def _containers(blocks: list[Block]) -> list[Container]:
    """Return the containers that hold a block, and set the range of each one's blocks."""
    containers: list[Container] = []
    for position, block in enumerate(blocks):
        new: list[Container] = []
        container: Container | None = block.innermost
        while container and not container.end:
            container.start, container.end = position, position + 1
            new.append(container)
            container = container.parent
        block.innermost.end = position + 1
        containers += reversed(new)
    for container in reversed(containers):
        if (parent := container.parent) and parent.end < container.end:
            parent.end = container.end
    return containers


def _describe(containers: list[Container], size_sums: list[float]) -> None:
    """Set each container's classes, role, size and group."""
    for container in containers:
        container.classes = container.element.attr("class") or ""
        container.role = container.element.attr("role") or ""
        container.size = size_sums[container.end] - size_sums[container.start]
        if parent := container.parent:
            container.wider = parent if parent.size > container.size else parent.group
        else:
            container.wider = None


def _kinds(blocks: list[Block]) -> list[int]:
    numbers: dict[object, int] = {}
    kinds = []
    for block in blocks:
        owner, parent = block.owner, block.owner.parent or block.owner
        own_class, parent_class = owner.classes.partition(" ")[0], parent.classes.partition(" ")[0]
        kinds.append(
            numbers.setdefault((owner.tag, owner.depth, parent.tag, own_class, parent_class), len(numbers))
        )
    return kinds


def _headings(blocks: list[Block]) -> list[int]:
    last, headings = -1, []
    for position, block in enumerate(blocks):
        headings.append(last)
        if block.owner.tag in HEADINGS:
            last = position
    return headings
