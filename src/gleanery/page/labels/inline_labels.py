"""Cut a line of plain text, like "Name: ROE, ANN  Sex: F", into its labels and values."""

import re
from typing import NamedTuple

from gleanery.page.labels.label_signs import MAX_LABEL_LENGTH, is_field_name

# Not the colon of a time, a ratio or a URL.
_COLON = re.compile(r"(?<!\d)[:：](?!//)|[:：](?![\d/])")
_GAP = re.compile(r"[\s|•·]{2,}|[\t\n|•·]")
_MAX_WORDS = 4  # of a label that follows a value with no gap
_WHOLE_LABELS = frozenset("age dob ethnicity eyes gender hair height race sex weight".split())
_QUALIFIERS = frozenset("arrest at body current estimated facial inmate legal offender victim".split())
_CONNECTIVES = frozenset(("of", "de", "du", "/", "#"))
_LAST_WORDS = frozenset(("number", "no", "no.", "#", "id", "code"))  # as in "FBI Number"


class Phrase(NamedTuple):
    """A label, or a text between labels."""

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
        label = _next_label(before.strip(), found[-1].text) if found else _first_label(before.strip())
        searched = colon.end()
        continues_a_sentence = not is_first and re.match(r" [a-z]", line[searched : searched + 2])
        if continues_a_sentence and label == before.strip():  # "Charge: DUI: first offence"
            continue
        if len(label) < MAX_LABEL_LENGTH and any(map(str.isalpha, label)):
            if (value := line[start : colon.start()].rstrip().removesuffix(label)).strip():
                found.append(Phrase(value))
            found.append(Phrase(label, is_label=True))
            start = searched
    return [*found, Phrase(line[start:])] if line[start:] else found


def _first_label(text: str) -> str:
    """Return the label at the end of a line's first words, which may be a title or a value."""
    last = _GAP.split(text)[-1]
    # A line break in the source may fall within a label, so only a visible gap counts here.
    return last if re.search(r"[|•·\xa0\d]", text.removesuffix(last)) else text


def _next_label(text: str, previous: str) -> str:
    """Return the label at the end of a text that may begin with the value of the previous label."""
    *earlier, last = _GAP.split(text)
    if earlier and not (earlier[-1].endswith(",") and last.split()[:1] and last.split()[0].isupper()):
        return last
    words = last.split()
    for size in range(1, min(len(words), _MAX_WORDS + 1)):
        if _ends_a_value(words[-size - 1], words[-size:], previous):
            return last.split(None, len(words) - size)[-1]
    return text


def _ends_a_value(word: str, label: list[str], previous: str) -> bool:
    """Return whether a word is clearly no part of the label that the words after it would make."""
    if not label[0][0].isalpha() or label[0].casefold() in _LAST_WORDS | _CONNECTIVES or word in _CONNECTIVES:
        return word[-1].isdigit() and label[0][0].isalpha()
    is_known = is_field_name(" ".join(label))
    if word.endswith((",", ";")) or word in ("-", "–", "—"):
        return len(label) == 1 or is_known or any(map(str.isdigit, word))
    if len(label) == 1 and label[0].casefold() in _WHOLE_LABELS:
        return not is_field_name(word) and word.casefold() not in _QUALIFIERS
    is_capitals = previous.isupper() and len(previous) > 4  # a short one is an acronym
    return (len(label) <= 2 or is_known) and _is_value_word(word, among_capitals=is_capitals)


def _is_value_word(word: str, *, among_capitals: bool) -> bool:
    """Return whether a word is written unlike the labels of its line."""
    if (len(word) == 1 and word.isalpha()) or any(map(str.isdigit, word)):
        return True
    return word != word.upper() if among_capitals else word.isupper() or word.islower()
