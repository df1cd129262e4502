"""A page's blocks with their containers, arranged so that a sum over any container costs one subtraction."""

import itertools
import re
from collections.abc import Iterable, Iterator

from gleanery.page.text.blocks import HEADINGS, Block, Container

MAX_SIZE = 2000  # characters. A longer block counts as so long, lest one listing outweigh a page
IDEOGRAPH_SIZE = 3  # how many letters say as much as a character of Chinese, Japanese or Korean

_IDEOGRAPHS = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


class Outline:
    """The blocks of a page, of which there is at least one, and the containers around them."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.sizes = [min(_size(block.text), MAX_SIZE) for block in blocks]
        self.total = sum(self.sizes)
        self.containers = _containers(blocks)  # each comes after its parent
        self.size_sums = running_sums(self.sizes)
        self.classes = {container: container.element.attr("class") or "" for container in self.containers}
        self.roles = {container: container.element.attr("role") or "" for container in self.containers}
        self.groups = self._groups()  # for each container, the nearest around it that has more blocks
        self.kinds = self._kinds()  # a number for each block, which those that are marked up alike share
        self.headings = _headings(blocks)  # the position of the last heading before each block, or -1

    def size_of(self, container: Container) -> float:
        """Return the size of all the text in a container."""
        return self.size_sums[container.end] - self.size_sums[container.start]

    def levels(self) -> Iterator[list[Container]]:
        """Yield the group of each block, then the group of each of those, and then of each of those."""
        groups = [block.owner for block in self.blocks]
        for _ in range(3):
            yield (groups := [self.groups[group] for group in groups])

    def _groups(self) -> dict[Container, Container]:
        groups: dict[Container, Container] = {}
        for container in self.containers:
            if not (parent := container.parent):
                groups[container] = container
            else:
                is_larger = parent.start < container.start or parent.end > container.end
                groups[container] = parent if is_larger else groups[parent]
        return groups

    def _kinds(self) -> list[int]:
        numbers: dict[object, int] = {}
        kinds = []
        for block in self.blocks:
            owner, parent = block.owner, block.owner.parent or block.owner
            first_classes = (self.classes[owner].partition(" ")[0], self.classes[parent].partition(" ")[0])
            kinds.append(
                numbers.setdefault((owner.tag, owner.depth, parent.tag, first_classes), len(numbers))
            )
        return kinds


def running_sums(values: Iterable[float]) -> list[float]:
    """Return the sum of the values before each position, and then the sum of all."""
    return list(itertools.accumulate(values, initial=0))


def _size(text: str) -> int:
    """Return how many letters a text would have if it were written in an alphabet."""
    if text.isascii():
        return len(text)
    return len(text) + (IDEOGRAPH_SIZE - 1) * sum(map(len, _IDEOGRAPHS.findall(text)))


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


def _headings(blocks: list[Block]) -> list[int]:
    last, headings = -1, []
    for position, block in enumerate(blocks):
        headings.append(last)
        if block.owner.tag in HEADINGS:
            last = position
    return headings
