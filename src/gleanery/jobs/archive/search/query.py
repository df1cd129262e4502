"""A query's words and phrases, each as a pattern that finds it in folded text."""

import re
from typing import NamedTuple

from gleanery.jobs.archive.search.folding import JOINT, PUNCTUATION, SPACE, fold
from gleanery.model.errors import InputError

MAX_LENGTH = 300  # characters

QUOTES = '"“”„«»「」＂'
_TERM = re.compile(rf"[{QUOTES}]([^{QUOTES}]*)[{QUOTES}]?(\*?)|([^\s{QUOTES}]+)")
_BREAKS = SPACE + PUNCTUATION + JOINT
_LETTER = re.compile(f"([{_BREAKS}]*)([^{_BREAKS}])")
_HANGUL = "\u1100-\u11ff"  # as it is when folded. Korean has spaces, but none before a word's endings
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces between words.
_SPACELESS = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_IN_WORD = f"[^{_BREAKS}{_SPACELESS}{_HANGUL}]"  # a letter of a script whose words are matched whole
_IN_SYLLABLE = "[\u1160-\u11ff\u3099\u309a]"  # what folding has split off a syllable of Hangul or kana


class Term(NamedTuple):
    """A word or a phrase that a page must have."""

    written: str
    pattern: re.Pattern[str]


def parse(query: str) -> list[Term]:
    """Return the terms of a query. Raises InputError if it has none, or is too long."""
    if len(query) > MAX_LENGTH:
        raise InputError(f"the query has over {MAX_LENGTH} characters. Give a few words of it.")
    terms: dict[str, Term] = {}
    for phrase, star, word in _TERM.findall(query):
        text = word or " ".join(phrase.split()) + star
        if pattern := _pattern(fold(text), is_prefix=text.endswith("*")):
            terms.setdefault(pattern, Term(f'"{text}"', re.compile(pattern)))
    if not terms:
        raise InputError('the query has no word. Give some words, or a "phrase in quotes".')
    return list(terms.values())


def _pattern(folded: str, *, is_prefix: bool) -> str:
    """Return the regular expression for a folded term, or nothing if it is only punctuation."""
    pattern = last = ""
    for gap, letter in _LETTER.findall(folded):
        if last:
            pattern += _between(last, gap, letter) + re.escape(letter)
        else:  # a pattern that starts with a plain letter is several times faster
            pattern = re.escape(letter) + (f"(?<!{_IN_WORD}.)" if re.match(_IN_WORD, letter) else "")
        last = letter
    if not last:
        return ""
    if not re.match(_IN_WORD, last):
        return f"{pattern}(?!{_IN_SYLLABLE})"
    return f"{pattern}{_IN_WORD}*+" if is_prefix else f"{pattern}(?!{_IN_WORD})"


def _between(before: str, gap: str, after: str) -> str:
    """Return what a text may have between two letters, given what the query has there."""
    if gap.strip(JOINT):
        return f"[{_BREAKS}]{'++' if re.fullmatch(f'{_IN_WORD}+', before + after) else '*+'}"
    # In a script without spaces, a line may be broken within a word.
    return f"[{JOINT}{SPACE}]*+" if gap or re.search(f"[{_SPACELESS}]", before + after) else f"{JOINT}*+"
