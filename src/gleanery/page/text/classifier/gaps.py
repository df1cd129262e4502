"""Filling the gaps that the model leaves in a text.

It may distrust a box for its name, or the late parts of a long manual, which few of its examples resemble.
"""

from collections import Counter

from gleanery.page.text.blocks import HEADINGS
from gleanery.page.text.classifier.features import Columns
from gleanery.page.text.classifier.outline import Outline, running_sums

MIN_SENTENCE = 60  # characters
MAX_LINK_SHARE = 0.4
MIN_WORDS_SCORE = -1  # below which a sentence reads as an advertisement or a call to subscribe
MIN_CHANCE = 0.1  # below which the model is believed, unless a block is styled as the text is
MIN_CHOSEN_SHARE = 0.5  # of a container, for it to be the text's own
MIN_TEXT_SHARE = 0.3  # of all that was chosen, that such a container must hold
MIN_STYLE_SHARE = 0.2  # of all that was chosen, from which a tag and class are the text's style
MIN_EXTENSION = 600  # characters. Less than that before or after a text is probably a note about it
NAMES_MARGIN = 0.5  # by which the names around an extension may score worse than those of the text


def filled(outline: Outline, columns: Columns, chosen: list[bool]) -> list[bool]:
    """Return the chosen blocks, with the content that stands among them and the headings above them."""
    text = _ChosenText(outline, columns, chosen)
    first, last = text.extent()
    result = [*chosen, False]
    for n in reversed(range(last + 1)):
        if chosen[n] or columns["link_share"][n] > MAX_LINK_SHARE:
            continue
        is_heading = outline.blocks[n].owner.tag in HEADINGS
        result[n] = result[n + 1] if is_heading else n >= first and text.takes(n)
    return result[:-1]


class _ChosenText:
    """What the model chose, and how it is marked up. Blocks are given by their positions."""

    def __init__(self, outline: Outline, columns: Columns, chosen: list[bool]) -> None:
        self._outline, self._columns, self._chosen = outline, columns, chosen
        self._positions = [n for n, is_chosen in enumerate(chosen) if is_chosen]
        self._sums = running_sums([size * taken for size, taken in zip(outline.sizes, chosen, strict=True)])
        self._kinds = {outline.kinds[n] for n in self._positions}
        self._styles = Counter[tuple[str, str]]()
        for n in self._positions:
            self._styles[self._style(n)] += outline.sizes[n]
        sums, least = self._sums, MIN_TEXT_SHARE * self._sums[-1]
        self._own = {
            container
            for container in outline.containers
            if (taken := sums[container.end] - sums[container.start]) > least
            and taken > MIN_CHOSEN_SHARE * container.size
        }
        self._within = set(self._own)  # those, and all that stand in them
        for container in outline.containers:
            if container.parent in self._within:
                self._within.add(container)

    def extent(self) -> tuple[int, int]:
        """Return the text's first and last block. It goes on where many more sentences are styled alike."""
        first, last = self._positions[0], self._positions[-1]
        names = self._columns["names"]
        worst = sorted([names[n] for n in self._positions])[len(self._positions) // 10] - NAMES_MARGIN
        more = [
            n
            for n in (*range(first), *range(last + 1, len(self._chosen)))
            if self._is_sentence(n)
            and self._is_styled_alike(n)
            and self._is_plausible(n)
            and names[n] > worst
        ]
        if sum([self._outline.sizes[n] for n in more]) < MIN_EXTENSION:
            return first, last
        return min(first, more[0]), max(last, more[-1])

    def takes(self, n: int) -> bool:
        """Return whether a block within the text's extent is part of it."""
        outline, block = self._outline, self._outline.blocks[n]
        is_alone = n > 0 and self._chosen[n - 1 : n + 2] == [True, False, True]
        if is_alone and (
            self._is_sentence(n) or (self._has_own_style(n) and outline.sizes[n] >= MIN_SENTENCE)
        ):
            return True
        if self._is_styled_alike(n) and (outline.sizes[n] >= MIN_SENTENCE or block.owner in self._within):
            return True
        if outline.kinds[n] in self._kinds and block.owner.group in self._own:
            return True
        return (self._is_sentence(n) or block.kind in ("code", "formula", "table")) and self._is_plausible(n)

    def _style(self, n: int) -> tuple[str, str]:
        owner = self._outline.blocks[n].owner
        return owner.tag, owner.classes.partition(" ")[0]

    def _is_plausible(self, n: int) -> bool:
        return self._columns["chance"][n] > MIN_CHANCE and self._outline.blocks[n].owner in self._within

    def _has_own_style(self, n: int) -> bool:
        return self._styles[self._style(n)] > MIN_STYLE_SHARE * self._sums[-1]

    def _is_styled_alike(self, n: int) -> bool:
        """Return whether a block has the text's style, and is no second copy for another width of screen."""
        return self._has_own_style(n) and not self._columns["is_repeat"][n]

    def _is_sentence(self, n: int) -> bool:
        columns = self._columns
        return bool(
            columns["ends_sentence"][n]
            and self._outline.sizes[n] >= MIN_SENTENCE
            and columns["link_share"][n] <= MAX_LINK_SHARE
            and columns["words"][n] > MIN_WORDS_SCORE
            and not columns["is_repeat"][n]
        )
