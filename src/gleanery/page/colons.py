"""Cut a line of plain text, like "Name: ROE, ANN  Sex: F", into its labels and values."""

import re
from typing import NamedTuple

from gleanery.page.appearance import LONGEST_LABEL

# Not the colon of a time, a ratio or a URL.
_COLON = re.compile(r"(?<!\d)[:：](?!//)|[:：](?![\d/])")
_SEPARATOR = re.compile(r"\s{2,}|[\t\n]|\s*[|;•·]\s*|\s[-–—]\s")
_CONNECTIVES = frozenset(("of", "de", "du", "/", "#"))
_LAST_WORDS = frozenset(("number", "no", "no.", "#", "id", "code"))  # as in "FBI Number"


class Phrase(NamedTuple):
    text: str
    is_label: bool = False


def phrases(line: str) -> list[Phrase]:
    """Return the line's labels, without their colons, and the texts between them.

    Where it is unclear at which word a value ends and the next label begins, all those words are given
    as one label. Neither field is then found, which is better than a part of one in the other.
    """
    found: list[Phrase] = []
    start = searched = 0
    for colon in _COLON.finditer(line):
        before, is_first = line[searched : colon.start()], not searched
        label = _label_ending(before, found[-1].text if found else None)
        searched = colon.end()
        continues_a_sentence = not is_first and re.match(r" [a-z]", line[searched : searched + 2])
        if continues_a_sentence and label == before.strip():  # "Charge: DUI: first offence"
            continue
        if len(label) < LONGEST_LABEL and any(map(str.isalpha, label)):
            value = line[start : colon.start()].rstrip().removesuffix(label)
            if value.strip():
                found.append(Phrase(value.rstrip().rstrip(",;|•·–—-")))
            found.append(Phrase(label, is_label=True))
            start = searched
    rest = re.sub(r"[|•·]\s*$", "", line[start:]) if found else line
    return [*found, Phrase(rest)] if rest else found


def _label_ending(text: str, previous: str | None) -> str:
    """Return the label at the end of a text, which may begin with the value of the previous label."""
    *earlier, last = _SEPARATOR.split(text.strip())
    if previous is None:
        # A line break in the source may fall within a label, so only a visible separator counts here.
        return (
            last
            if earlier and (re.search(r"[|;•·\xa0\d]", text.strip().removesuffix(last)))
            else text.strip()
        )
    if earlier:
        return last
    words = last.split()
    is_capitals = previous.isupper() and len(previous) > 4  # a short one is an acronym
    value = 0
    while value < len(words) - 1 and _is_value_word(words[value], among_capitals=is_capitals):
        value += 1
    if len(words) > 1 and words[-2].endswith(","):
        value = len(words) - 1
    if value == len(words) - 1 > 0 and words[-1].casefold() in _LAST_WORDS and words[-2].isalpha():
        value -= len(words[-2]) > 1
    label = words[value:]
    is_clear = label[:1] != ["&"] and sum(word.casefold() not in _CONNECTIVES for word in label) <= 2
    is_within_a_name = is_capitals and value > 0 and words[value - 1].endswith(",")
    return last.split(None, value)[-1] if words and is_clear and not is_within_a_name else last


def _is_value_word(word: str, *, among_capitals: bool) -> bool:
    """Return whether a word is written unlike the labels of its line."""
    if (len(word) == 1 and word.isalpha()) or any(map(str.isdigit, word)):
        return True
    return not word.isupper() if among_capitals else word.isupper() or word.islower()
