"""Finding the lines of a page that are the headings of a table."""

import re

from gleanery.inputs.cell_texts import names_total
from gleanery.inputs.table import has_digit
from gleanery.page.formats.pdf.fields import has_label
from gleanery.page.formats.pdf.layout import JITTER, Line, PrintedPage

MAX_LINES = 5  # of one table's headings
_SAMPLE = 30  # lines


def find(page: PrintedPage, lines: list[Line]) -> tuple[int, int] | None:
    """Return the range of lines that would be headings if a table started here.

    The range is empty if the first wide line holds data. Without any wide line, return None.
    """
    widths = [0 if has_label(line) else len(line.phrases) for line in lines[:_SAMPLE]]
    wide = [index for index, width in enumerate(widths) if width > max(max(widths) / 2, 1)]
    if not wide:
        return None
    main = wide[0]
    for index in wide[1:3]:  # a page's header may have a left, a middle and a right part
        line = lines[index]
        if widths[index] >= widths[main] and is_words(line) and _stands_out(page, line, lines[main]):
            main = index
    if has_data(lines[main]):  # headings that are spread over several lines may have no wide one
        above = range(max(main - 2, 0), main)
        if (narrow := next((n for n in above if widths[n] > 1 and is_words(lines[n])), None)) is None:
            return main, main
        main = narrow
    start = main
    while start and main - start < MAX_LINES and _is_part_above(page, lines, start - 1, main):
        start -= 1
    return start, main + _height(page, lines[main:])


def find_again(head: list[Line], lines: list[Line]) -> tuple[int, int] | None:
    """Return the range of the first lines that read as these headings do."""
    texts = [line.text for line in head]
    for start, line in enumerate(lines if head else ()):
        if line.text == texts[0] and [one.text for one in lines[start : start + len(head)]] == texts:
            return start, start + len(head)
    return None


def next_start(page: PrintedPage, lines: list[Line], first: int, head: list[Line]) -> int:
    """Return the index after `first` at which these headings come again, or others that stand out."""
    for index in range(first + 1, len(lines)):
        above, line = lines[index - 1 : index + 1]
        if head and line.text == head[0].text and find_again(head, lines[index : index + len(head)]):
            return index
        if len(line.phrases) > 1 and is_words(line) and index + 1 < len(lines):
            is_title = len(above.phrases) == 1 and not above.is_close_under(lines[index - 2])
            is_bold = line.is_bold and not lines[index + 1].is_bold and (is_title or not above.is_bold)
            is_boxed_anew = page.verticals_at(line) and not page.are_ruled_together(above, line)
            is_apart = not line.is_close_under(above) and _is_nearer(line, lines[index + 1], above)
            is_over_data = (
                (is_title or is_apart) and has_data(lines[index + 1]) and _starts_left(line, lines[index + 1])
            )
            if is_bold or is_boxed_anew or (is_over_data and has_digit(lines[index + 1].phrases[0].text)):
                return index
    return len(lines)


def has_data(line: Line) -> bool:
    """Return whether a line has an id, a date or an amount. Headings may be a series of years."""
    numbers = [
        phrase.text for phrase in line.phrases if not phrase.is_bold and has_digit(phrase.words[0].text)
    ]
    years = [int(text) for text in numbers if re.fullmatch(r"(19|20)\d\d", text)]
    is_series = (
        len(years) == len(numbers) > 1 and max(years) - min(years) == len(set(years)) - 1 == len(years) - 1
    )
    return bool(numbers) and not is_series


def is_words(line: Line) -> bool:
    """Return whether a line has no digits, and does not start as a total does."""
    return not has_digit(line.text) and not names_total(line.phrases[0].text)


def _is_nearer(line: Line, to: Line, than: Line) -> bool:
    return abs(line.baseline - to.baseline) < abs(line.baseline - than.baseline) - JITTER


def _starts_left(line: Line, below: Line) -> bool:
    return line.phrases[0].left < below.phrases[0].right


def _stands_out(page: PrintedPage, line: Line, above: Line) -> bool:
    """Return whether a line is more like headings than the one above it."""
    is_ruled = bool(page.verticals_at(line)) > bool(page.verticals_at(above))
    return (
        is_ruled
        or line.is_bold > above.is_bold
        or (has_digit(above.text) and len(above.phrases) < len(line.phrases))
    )


def _is_divided(page: PrintedPage, above: Line, below: Line, main: Line) -> bool:
    """Return whether a rule runs between two lines, from the main line's first heading to its last."""
    left, right = main.phrases[0].right, main.phrases[-1].left
    rules = page.rules_between(above.middle, below.middle)
    return any(rule.start <= left and right <= rule.end for rule in rules)


def _is_part_above(page: PrintedPage, lines: list[Line], index: int, main: int) -> bool:
    """Return whether a line above the headings is part of them, and no title."""
    line, below, widest = lines[index], lines[index + 1], lines[main]
    if line.is_bold != widest.is_bold or abs(line.size - widest.size) > 0.4 or has_label(line):
        return False
    if len(page.verticals_at(widest)) > 2:
        return len(page.verticals_at(line)) > 2
    if _is_divided(page, line, below, widest) or has_data(line):
        return False
    first = line.phrases[0]
    if len(line.phrases) > 1:
        return below.baseline - line.baseline < 2.3 * line.size and not has_digit(line.text)
    covered = sum(first.overlaps(phrase.left, phrase.right) for phrase in widest.phrases)
    is_centred_beside = below.baseline - line.baseline < 0.8 * line.size
    is_inner = first.left > widest.phrases[0].right and below.is_close_under(line)
    return is_centred_beside or (is_inner and covered < 3)


def _height(page: PrintedPage, lines: list[Line]) -> int:
    """Return how many lines the headings take, from their widest one down."""
    main, limit = lines[0], min(MAX_LINES, len(lines))
    is_set_off = main.is_bold and not all(line.is_bold for line in lines[: MAX_LINES + 1])
    for height in range(1, limit):
        line, above, later = lines[height], lines[height - 1], lines[height + 1 : height + 3]
        if has_data(line) or _is_divided(page, above, line, main):
            return height
        # A line that starts at the left may as well be the first row, or the title of a group of rows.
        is_attached = line.is_close_under(above) and (
            not _starts_left(line, main) or not later or _is_nearer(line, above, later[0])
        )
        is_above_rule = line.is_close_under(above) and any(
            _is_divided(page, line, one, main) for one in later[:1]
        )
        if is_set_off:
            is_part = line.is_bold and (len(line.phrases) > 1 or is_attached or is_above_rule)
        else:  # they are the words above a rule, or above rows of data
            is_above_data = (
                is_attached and len(line.phrases) < len(main.phrases) and any(map(has_data, later))
            )
            is_part = is_words(line) and (is_above_rule or is_above_data)
        if not is_part:
            return height
    return limit
