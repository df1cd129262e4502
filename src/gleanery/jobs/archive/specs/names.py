"""The names of a spec's authors and creators, taken apart as citation styles need them."""

import re
import unicodedata
from typing import NamedTuple

from gleanery.jobs.archive.specs.spec import Spec

MAX_WORDS = 4  # more capitalized words than this, with no comma, are not taken for a person

_SUFFIX = re.compile(r"(?i:[js]n?r\.?)|II|III|IV|Ph\.?D\.?")
_LEGAL_FORM = re.compile(r"(?i)(inc|ltd|llc|llp|gmbh|plc|corp|e\.v)\.?")
_ORGANIZATION = re.compile(
    r"(?i)(?<!\S)(and|&|of|for|the|team|project|group|developers|contributors|authors|community|consortium"
    r"|collaboration|committee|commission|council|foundation|association|society|organi[sz]ation|agency|union"
    r"|universi\w+|institut\w*|college|school|academy|library|museum|archives?|laborator\w+|labs?|cent(er|re)"
    r"|department|ministry|office|bureau|survey|service|network|initiative|nations|company|corporation"
    r"|software|systems|research)(?![^\s,])|[0-9@<(/]"
)
_CAPITAL_PARTICLES = frozenset("Van Von De Del Della Di Da Dos Du La Le Ter Ten El".split())
_CONJUNCTIONS = ("y", "i", "e")  # they join two family names, as in "Ortega y Gasset"
_FAMILY_FIRST_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL")


class Name(NamedTuple):
    """A name in the parts that CSL has. One that is not to be taken apart is all in `family`."""

    family: str
    given: str = ""
    particle: str = ""  # it stays with the family name, as in "van Gogh, Vincent"
    dropping_particle: str = ""  # it is left out with the given name, as in "Humboldt, Alexander von"
    suffix: str = ""

    @property
    def is_family_first(self) -> bool:
        """Whether it is a name in Chinese, Japanese or Korean script, whose order never changes."""
        return bool(self.given) and _is_east_asian(self.family + self.given)


def names_in(spec: Spec, key: str) -> list[Name]:
    """Return the names in a spec's property, which may be repeated or hold semicolons between names."""
    return [name for name in map(parse_name, _written(spec, key)) if name.family]


def guesses(spec: Spec) -> str:
    """Return sentences, without the last full stop, on the names that may be misread, or nothing."""
    people, pairs = [], []
    for text in dict.fromkeys((*_written(spec, "author"), *_written(spec, "creator"))):
        name = parse_name(text)
        if not name.given or name.suffix or "{" in text:
            continue
        if len(_split(text, ",，")) == 1:
            people.append((text, name.family))
        elif all(sum(len(word) > 2 for word in part.split()) > 1 for part in (name.family, name.given)):
            pairs.append(text)
    sentences = []
    if people:
        read = ", ".join(f'"{text}" (family name {family})' for text, family in people)
        sentences.append(
            f"Cited as {'people' if people[1:] else 'a person'}: {read}. "
            f"In a spec, an organization goes in braces, like {{{people[0][0]}}}"
        )
    sentences += [f'"{text}" is cited as one person. In a spec, ";" goes between two' for text in pairs]
    return ". ".join(sentences)


def _written(spec: Spec, key: str) -> list[str]:
    return [text for line in spec.all(key) for text in _split(line, ";；")]


def parse_name(text: str) -> Name:
    """Read a name in either order. Braces hold words together, and an organization's name stays whole."""
    text = " ".join(text.split())
    whole = Name(_joined([text]))
    parts = _split(text, ",，")
    suffix = next((part for part in parts[1:] if _SUFFIX.fullmatch(part)), "")
    if suffix:
        parts.remove(suffix)
    if not 0 < len(parts) <= 2 or _is_organization(parts):
        return whole
    words = _split(parts[0], " ")
    if len(parts) == 2:
        return _inverted(words, _split(parts[1], " "), suffix)
    if _is_east_asian(text):
        # A foreign name is spelled in katakana, and keeps its own order.
        is_foreign = unicodedata.name(text[0], "").startswith("KATAKANA")
        return Name(*words) if len(words) == 2 and not is_foreign else whole
    if not suffix and len(words) > 2 and _SUFFIX.fullmatch(words[-1]):
        suffix = words.pop()
    if len(words) < 2 or _is_particle(words[0]) or sum(not _is_particle(word) for word in words) > MAX_WORDS:
        return whole
    start = _start_of_family(words)
    return _inverted(words[start:], words[:start], suffix)


def _inverted(family: list[str], given: list[str], suffix: str) -> Name:
    """Return the name that has these words before its comma and after it."""
    if not suffix and len(given) > 1 and _SUFFIX.fullmatch(given[-1]):
        suffix = given.pop()
    if not suffix and len(family) > 1 and _SUFFIX.fullmatch(family[-1]):
        suffix = family.pop()
    start = next((at for at, word in enumerate(family) if not _is_particle(word)), len(family) - 1)
    end = max((at + 1 for at, word in enumerate(given) if not _is_particle(word)), default=len(given))
    particles = _joined(family[:start]), _joined(given[end:])
    return Name(_joined(family[start:]), _joined(given[:end]), *particles, suffix)


def _start_of_family(words: list[str]) -> int:
    """Return the index at which the family name starts, with its particles, in "Given Family"."""
    for at, word in enumerate(words[1:-1], 1):
        if word in _CONJUNCTIONS and at > 1:
            return at - 1
        if _is_particle(word) or word in _CAPITAL_PARTICLES:
            return at
    return len(words) - 1


def _is_organization(parts: list[str]) -> bool:
    """Return whether the parts between a name's commas have words that no person's name has."""
    bare = [re.sub(r"\{[^{}]*\}", "X", part) for part in parts]
    # One word before a comma is a family name, even if it is "Service".
    return any(_LEGAL_FORM.fullmatch(word) for part in bare for word in part.split()) or any(
        " " in part and _ORGANIZATION.search(part) for part in bare
    )


def _is_particle(word: str) -> bool:
    # Georgian has only small letters, which have no title case.
    return word.islower() and word.title() != word and not word.startswith("{")


def _is_east_asian(text: str) -> bool:
    return all(unicodedata.name(mark, "").startswith(_FAMILY_FIRST_SCRIPTS) for mark in text.replace(" ", ""))


def _split(text: str, separators: str) -> list[str]:
    """Return the parts of a text between those of its separators that are outside braces."""
    parts = re.findall(rf"(?:\{{[^{{}}]*\}}|[^{separators}])+", text)
    return [part.strip() for part in parts if part.strip()]


def _joined(words: list[str]) -> str:
    return " ".join(re.sub(r"[{}]", "", " ".join(words)).split())
