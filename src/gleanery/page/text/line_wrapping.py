"""Paragraphs, from text whose lines were broken to fit a page."""

import itertools
import re

MIN_WRAPPED = 30  # characters; a shorter line was ended on purpose

_LIST_ITEM = re.compile(r"(?:\w|[ivx]+)[.)]\s")
_WORD = re.compile(r"[\w-]+")
_BROKEN = re.compile(r"(?<!\S)(\S*[^\W\d_])-\n([\w-]+)")


def unwrapped(text: str) -> str:
    """Return a text with its wrapped lines joined, and the words mended that a hyphen broke."""
    lines, pieces = [line.strip() for line in text.splitlines()], []
    mended = _mendable("\n".join(lines).lower())
    for line, following in itertools.pairwise([*lines, ""]):
        if line.endswith("\xad"):
            pieces.append(line)
        elif len(line) < MIN_WRAPPED or not _continues_sentence(following):
            pieces.append(f"{line}\n")
        elif line[-1] == "-" and line[-2].isalpha():
            halves = _BROKEN.match(f"{line.split()[-1]}\n{following}".lower())
            pieces.append(line[:-1] if halves and halves.groups() in mended else line)
        else:
            pieces.append(f"{line} ")
    return "".join(pieces)


def _continues_sentence(line: str) -> bool:
    # Georgian letters count as lower case, but no sentence starts with other ones.
    return line[:1].islower() and line[0].title() != line[0] and not _LIST_ITEM.match(line)


def _mendable(text: str) -> set[tuple[str, ...]]:
    """Return the pairs of halves that make one word. Only the text's other words tell ca-sa from fer-ho."""
    if not (broken := {found.groups() for found in _BROKEN.finditer(text)}):
        return set()
    words = set(_WORD.findall(text))
    stems = {pair: _WORD.findall(pair[0])[-1] for pair in broken if "/" not in pair[0]}
    whole = {pair for pair, stem in stems.items() if stem + pair[1] in words}
    compound = {pair for pair, stem in stems.items() if f"{stem}-{pair[1]}" in words or "-" in stem}
    # A text that is seen to break words at the margin has broken the doubtful ones too.
    return (stems.keys() - compound) | whole if whole else set()
