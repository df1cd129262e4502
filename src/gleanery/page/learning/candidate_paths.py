"""XPaths that might lead to a node on every page of its kind.

Each has a cost: the higher, the less likely it is to hold on other pages, and the harder it is to read.
A path starts at an anchor, which is a label or a name that the site gave to an element.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import CData, Text

from gleanery.page.document import Element, Node
from gleanery.page.labels.label_signs import look_of
from gleanery.page.learning import css_steps as css
from gleanery.page.learning.row_parts import later_parts, step_to
from gleanery.page.learning.value_places import TextIndex, is_within
from gleanery.page.learning.xpath_steps import node_test, normalized, place_of, quoted

MAX_LEVELS = 12  # between an anchor and its value
LABELS_TRIED = 4  # of the texts before a value

_MEANINGS = ("itemprop", "property", "name", "rel", "data-testid", "data-test", "data-label", "headers")
_TELLING_TAGS = {"h1": 0.3, "title": 1.5, "h2": 1.8, "h3": 2.2, "address": 1, "time": 1.5, "article": 1.5}


class Path(NamedTuple):
    """An XPath, or a part of one, with its cost."""

    cost: float
    xpath: str

    def then(self, other: "Path") -> "Path":
        """Return this path followed by another."""
        return Path(self.cost + other.cost, self.xpath + other.xpath)


class PathMaker:
    """Makes paths from `scope`, which is a page's root or a row. An anchor that is like `name` costs less."""

    def __init__(self, index: TextIndex, scope: Node, name: str = "") -> None:
        self._index, self._scope = index, scope
        self._is_row = scope != index.page.root
        self._anywhere = Path(0, ".//" if self._is_row else "//")
        self._words = [word for word in re.findall(r"[^\W\d_]+", name.casefold()) if len(word) > 2]

    def paths(self, node: Node) -> Iterator[Path]:
        """Yield paths that select the node, and perhaps others with it."""
        if node == self._scope:
            yield Path(1, ".")
        elif is_within(node, self._scope):
            for path in itertools.chain(self.by_names(node), self._by_labels(node)):
                yield path
                yield Path(path.cost + 1.1, f"({path.xpath})[1]")
        else:
            for sibling in later_parts(self._scope):
                if isinstance(self._scope, Element) and is_within(node, sibling):
                    step = Path(2, step_to(sibling, self._scope))
                    yield from (step.then(down) for down in self._down(sibling, node))

    def by_names(self, node: Node) -> Iterator[Path]:
        """Yield the paths that start at the node itself, at one of its ancestors or at the scope."""
        inside = itertools.takewhile(lambda outer: outer != self._scope, [node, *node.ancestors])
        for level, outer in enumerate(itertools.islice(inside, MAX_LEVELS)):
            if isinstance(outer, Element):
                bare = Path(_TELLING_TAGS.get(outer.tag, 1.6 if self._is_row else 4), node_test(outer))
                for anchor in [*self._named(outer), bare]:
                    start = self._anywhere.then(Path(anchor.cost + 0.15 * level, anchor.xpath))
                    yield from (start.then(down) for down in self._down(outer, node))
        start = Path(0.5, ".") if self._is_row else Path(4, "")
        yield from (start.then(down) for down in self._down(self._scope, node))

    def _named(self, element: Element) -> list[Path]:
        """Return the steps that tell an element by one of its attributes."""
        tests = [(0.4, f"@{name}={{}}", element.attr(name) or "") for name in _MEANINGS]
        tests.append((0.6, "@id={}", element.attr("id") or ""))
        classes = css.all_classes(element)
        tests.append((0.5 + 0.3 * len(classes), "@class={}", element.attr("class") or ""))
        tests += [(1.05, "contains(@class, {})", name) for name in classes[:5]]
        if stem := re.match(r"(\D{4,})\d", element.attr("id") or ""):
            tests.append((1.5, "starts-with(@id, {})", stem[1]))
        if folder := re.match(
            r"(?:(?:https?:)?//[^/]+)?(/\w+[/?])|(mailto:|tel:)", element.attr("href") or ""
        ):
            tests.append((2.0, "contains(@href, {})", folder[1] or folder[2]))
        return [
            Path(cost + self._doubt_of_name(text), f"{node_test(element)}[{test.format(quoted(text))}]")
            for cost, test, text in tests
            if text.strip() and len(text) <= 60
        ]

    def _doubt_of_name(self, name: str) -> float:
        is_layout = any(map(css.is_presentation, name.split()))
        return 1.2 * is_layout + 0.6 * bool(re.search(r"\d", name)) - 0.4 * self._is_like_field(name)

    def _is_like_field(self, text: str) -> bool:
        return any(word in text.casefold() for word in self._words)

    def _down(self, outer: Node, node: Node) -> list[Path]:
        """Return the ways from a node to one inside it."""
        if outer == node:
            return [Path(0, "")]
        if not isinstance(node, Element):
            assert node.parent is not None
            ways = [way.then(step) for way in self._down(outer, node.parent) for step in _text_steps(node)]
            return [*ways, Path(1.6, "//text()[normalize-space()]")]
        chain = [node, *itertools.takewhile(lambda inner: inner != outer, node.ancestors)][::-1]
        ways = [Path(0.3 + step.cost, f"//{step.xpath}") for step in self._named(node)]
        ways.append(Path(0.5 + 0.2 * len(chain), f"//{node_test(node)}"))
        plain = [Path(0.4, f"/{node_test(inner)}") for inner in chain]
        placed = [_placed(inner) for inner in chain]
        choices = [plain, placed, [*placed[:-1], plain[-1]]]
        if len(chain) <= 5:
            choices += [[*plain[:at], placed[at], *plain[at + 1 :]] for at in range(len(chain))]
        if place_of(node) > 1 and not any(
            node_test(later) == node_test(node) for later in node.next_siblings
        ):
            choices.append([*plain[:-1], Path(2.2, f"/{node_test(node)}[last()]")])
        ways += [Path(sum(s.cost for s in steps), "".join(s.xpath for s in steps)) for steps in choices]
        if len(chain) > 2:
            ways.append(placed[0].then(Path(0.9, f"//{node_test(node)}")))
        return list(dict.fromkeys(ways))

    def _by_labels(self, node: Node) -> Iterator[Path]:
        """Yield the paths that start at a text shortly before the node, or at the node's own first words."""
        index = self._index
        first = index.spans[node].start
        if opening := re.match(r"\s*([^\W\d][^\d:：\n]{1,30}[:：])", node.text):
            for test in self._label_tests(opening[1], node):
                if test.xpath.startswith("starts-with"):
                    yield self._anywhere.then(Path(test.cost, f"{node_test(node)}[{test.xpath}]"))
        for distance, at in enumerate(range(first - 1, max(first - 1 - LABELS_TRIED, -1), -1)):
            text = index.texts[at]
            if is_within(text, self._scope) and len(index.keys[at]) <= 50 and re.search(r"\w", text.data):
                start = Path(0.7 * distance, self._anywhere.xpath)
                yield from (start.then(path) for path in self._from_label(text, node, distance))

    def _from_label(self, text: Text | CData, node: Node, distance: int) -> Iterator[Path]:
        around_value = [node, *node.ancestors]
        around_label = [text, *itertools.takewhile(lambda outer: outer not in around_value, text.ancestors)]
        block = around_label[-1]  # the sibling of the value, or of an element around it
        alone = [outer for outer in around_label if len(self._index.spans[outer]) == 1]
        label = alone[-1]
        holder = next(outer for outer in around_value if outer.parent == block.parent)
        if around_value.index(holder) > MAX_LEVELS // 2:
            return
        ups = around_label[around_label.index(label) + 1 :]
        is_section = len(self._index.spans[holder]) > len(self._index.spans[node]) + 3
        up = Path(0.6 * len(ups) + 0.9 * is_section, "/.." * len(ups))
        # Links name people and topics, of which another page may have several under a plural label.
        may_be_several = any(node_test(outer) == "a" for outer in around_value[:2])
        for test in self._label_tests(text.data, text, may_be_several=may_be_several):
            anchor = Path(test.cost, f"{node_test(label)}[{test.xpath}]")
            place = place_of(holder, block)
            sibling = f"/following-sibling::{node_test(holder)}"
            steps = [Path(0.2 + 0.9 * (place - 1), f"{sibling}[{place}]")]
            steps.append(Path(0.1 if node_test(holder) == "a" else 0.7, sibling))
            if not ups and isinstance(label, Element) and node_test(label) != node_test(holder):
                steps.append(Path(1.4, f"{sibling}[preceding-sibling::{node_test(label)}[1][{test.xpath}]]"))
            for step, down in itertools.product(steps, self._down(holder, node)):
                yield anchor.then(up).then(step).then(down)
            if not distance and len(self._index.spans[node]) == 1:
                yield anchor.then(Path(1.5, "/following::text()[normalize-space()][1]"))

    def _label_tests(self, words: str, node: Node, *, may_be_several: bool = False) -> Iterator[Path]:
        """Yield the predicates that know a label: by all its words, or by their start, as for a plural."""
        label = normalized(words)
        parent = node if isinstance(node, Element) else node.parent
        assert isinstance(parent, Element)
        is_marked = label.rstrip().endswith((":", "：")) or bool(look_of(parent).marks)
        is_link = parent.closest("a") is not None
        cost = 0.2 + 1.2 * (not is_marked) + 1.0 * is_link + 3 * bool(re.search(r"\d", label))
        cost += max(len(label) - 20, 0) / 8 - 0.4 * self._is_like_field(label)
        stem = re.sub(r"(\(s\)|(?<![siu])s)?[\s:：]*$", "", label)
        may_change = may_be_several or stem != label.rstrip(":： \xa0")
        yield Path(cost + 0.2 * may_change + 0.2 * ("\xa0" in label), f"normalize-space()={quoted(label)}")
        for extra, start in ((0.1, stem), (0.15, label)):
            if len(start) > 2:
                yield Path(cost + extra, f"starts-with(normalize-space(), {quoted(start)})")


def _placed(node: Node) -> Path:
    place = place_of(node)
    if place == 1 and not any(node_test(later) == node_test(node) for later in node.next_siblings):
        return Path(0.4, f"/{node_test(node)}")
    is_column = node_test(node) == "td"  # Columns keep their order more often than other things do.
    return Path(1.1 if place == 1 or is_column else 1.8 + min(place, 10) / 10, f"/{node_test(node)}[{place}]")


def _text_steps(text: Node) -> Iterator[Path]:
    filled = 1 + sum(
        isinstance(node, Text) and bool(node.data.strip(" \t\r\n")) for node in text.previous_siblings
    )
    yield Path(0.3, "/text()")
    yield Path(0.5, "/text()[normalize-space()]")
    yield Path(1.0 if filled == 1 else 1.8 + filled / 10, f"/text()[normalize-space()][{filled}]")
