"""Filling the gaps that the model leaves within a text, since it may distrust a paragraph for its name."""

from gleanery.page.text.blocks import HEADINGS, Block
from gleanery.page.text.classifier.features import Columns
from gleanery.page.text.classifier.outline import Outline, running_sums

MIN_SENTENCE = 60  # characters
MAX_LINK_SHARE = 0.4
MIN_WORDS_SCORE = -1  # below which a sentence reads as an advertisement or a call to subscribe
MIN_CHOSEN_SHARE = 0.6  # of a container, for it to be the text's own
MIN_TEXT_SHARE = 0.3  # of all that was chosen, that such a container must hold


def filled(outline: Outline, columns: Columns, chosen: list[bool]) -> list[bool]:
    """Return the chosen blocks, with the content that stands among them and the headings above them."""
    sums = running_sums([size * is_chosen for size, is_chosen in zip(outline.sizes, chosen, strict=True)])
    kinds = {kind for kind, is_chosen in zip(outline.kinds, chosen, strict=True) if is_chosen}

    def is_within_text(block: Block, levels: int) -> bool:
        group = block.owner
        for _ in range(levels):
            group = outline.groups[group]
            taken = sums[group.end] - sums[group.start]
            if taken > max(MIN_CHOSEN_SHARE * outline.size_of(group), MIN_TEXT_SHARE * sums[-1]):
                return True
        return False

    def is_content(n: int, block: Block) -> bool:
        if outline.kinds[n] in kinds and is_within_text(block, 1):
            return True
        is_sentence = columns["ends_sentence"][n] and outline.sizes[n] >= MIN_SENTENCE
        is_prose = is_sentence and columns["words"][n] > MIN_WORDS_SCORE and not columns["is_repeat"][n]
        return bool(is_prose or block.kind in ("code", "formula", "table")) and is_within_text(block, 2)

    result = [*chosen, False]
    for n in reversed(range(len(chosen))):
        if chosen[n] or columns["link_share"][n] > MAX_LINK_SHARE:
            continue
        if (block := outline.blocks[n]).owner.tag in HEADINGS:
            result[n] = result[n + 1]
        else:
            result[n] = 0 < sums[n] < sums[-1] and is_content(n, block)
    return result[:-1]
