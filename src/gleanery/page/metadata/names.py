"""The names in a byline, without its lead, and without the roles and dates that follow them."""

import functools
import re

from gleanery.page.metadata import wording

MAX_LENGTH, MAX_WORDS = 80, 8

_PARTICLES = set(
    "al bin da das de del della den der di do dos du el for la le of ten ter the van von y zu".split()
)
_NOBODY = re.compile(
    r"(?i)(?:site |web)?admin|administra[dt]\w+|webmaster|root|user\d?|(?:microsoft )?\w+ user|owner|guest"
    r"|an[oó]n[iy]m\w*|unknown|none|null|undefined|default|n/a|authors?|staff|editor|name|profile|members?"
    r"|(?:topic|thread|post|article) (?:author|starter)|table of contents|home|contact(?: us)?|subscribe"
    r"|register|login|comments?|the numbers|fact.checked|.* by"
    r"|(?:view|read|show|more|all|about|log|sign|follow|share|visit|your"
    r"|posts?|posted|published|updated|written|reviewed|edited|by|and)(?: .*)?"
)
# An address, a template's variable, an identifier, a date or an item of a list.
_NOT_A_NAME = re.compile(
    r"://|www\.|\w@\w|[{}<>=%$?!]|^[@/#∙•·]|^[\W\d]*$|^[\da-f-]{20,}$|\.author$|^[A-Z][a-z]+ \d\d?$|^\d+\.? "
)
# What follows the names: a separator, another label, a place or a date.
_END = re.compile(
    r" ?[|•｜(（\[<]| [-–—/·] | \w+ ?[:：]| (?:on|in|at|from|[Pp]osted|[Pp]ublished|(?:Last )?[Uu]pdated)\b"
    r"| (?:am|le|el|op|il|em) (?=\d)|,? \d+(?:[ ./:年-]|st|nd|rd|th|$)|, ?\d"
    r"|,? (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? (?:\d\d?\w{0,2},? )?\d{4}(?!\d)"
)
_NICKNAME = re.compile(r"\(\w+\)(?= [A-Z]\w+$)")
_BETWEEN = re.compile(rf"( ?[,;、，،] ?(?:and |& )?| (?:{wording.AND}) )")
_JOB = re.compile(
    r"(?i)\b(?:editor|writer|reporter|correspondent|contributor|director|manager|founder|president|officer"
    r"|senior|staff|head of|specialist|expert|engineer|analyst|consultant|professor|university|coach"
    r"|redakteur\w*|korrespondent\w*|journalist\w*|periodista|giornalista|jornalista|корреспондент)\b"
)
_SUFFIX = re.compile(r"(?:Jr|Sr|Inc|Ltd|LLC|II|III)\.?|(?:[A-Z]\.[ -]?)+")
_DEGREE = re.compile(r"(?:Ph\.? ?D|M\.D|[A-Z][A-Z®-]{1,6}|[BM]\.?Sc|Esq|PsyD|PharmD)\.?")


@functools.lru_cache(64)
def _lead(own_words: str) -> re.Pattern[str]:
    own = "|".join(f"{wording.BY_IN_ANY_LANGUAGE} {own_words}".split())
    return re.compile(
        rf"(?:(?:{wording.WRITTEN}) (?:{own}|di|av|af|przez)|{own})(?: ?: ?| |$)"
        # One more word in Latin letters is rather a heading, such as "Author guidelines".
        rf"|(?:{wording.AUTHOR})(?: ?[:：/／] ?| (?![a-z]+$)|$)"
        rf"|(?:{wording.AUTHOR_BEFORE_COLON}) ?[:：/／] ?",
        re.IGNORECASE,
    )


def lead(language: str) -> re.Pattern[str]:
    """Return a pattern for the words before the names in a byline, such as "Written by" or "Autor:"."""
    return _lead("" if language == "en" else wording.BY.get(language, ""))


def of_byline(text: str, language: str = "") -> list[str]:
    """Return the names that a byline lists. A name such as "Doe, Jane" stays one."""
    match = lead(language).match(text)
    if match and not (match[0].lower().strip() in _PARTICLES and re.fullmatch(r"\w+ [^\s,]+(?:,.*)?", text)):
        text = text[match.end() :]  # but "Di Maria" is a name
    text = re.sub(r"^\S+@\S+ \((.*)\)$", r"\1", text)
    if end := _END.search(_NICKNAME.sub(lambda nickname: "x" * len(nickname[0]), text)):
        text = text[: end.start()]
    first, *rest = _BETWEEN.split(text.strip(" ,;:|-–—"))
    found = [first]
    for mark, part in zip(rest[::2], rest[1::2], strict=True):
        if _JOB.search(part):
            break
        if mark.strip() == "," and " " in found[-1] and _DEGREE.fullmatch(part):
            continue
        if _continues(found[-1], mark.strip(), part, is_only_mark=len(rest) == 2):
            found[-1] += mark + part
        else:
            found.append(part)
    return list(filter(_is_name, found))


def _continues(name: str, mark: str, part: str, *, is_only_mark: bool) -> bool:
    """Return whether what follows a comma or a conjunction is more of the same name."""
    if mark == ",":
        is_inverted = " " not in name or " " not in part or name.split()[0].lower() in _PARTICLES
        return bool(_SUFFIX.fullmatch(part)) or (is_only_mark and is_inverted and name != name.upper())
    return mark in ("y", "i", "e", "&") and " " in name and " " not in part  # as in "José Ortega y Gasset"


def _is_name(text: str) -> bool:
    """Return whether a text could name a person, a group or an account."""
    is_short = 1 < len(text) <= MAX_LENGTH and text.count(" ") < MAX_WORDS
    return is_short and not _NOBODY.fullmatch(text) and not _NOT_A_NAME.search(text)


def is_personal(name: str) -> bool:
    """Return whether a name has the form of a person's: two to four capitalised words, without digits."""
    has_form = 0 < name.count(" ") < 4 and name[0].isupper() and is_capitalised(name)
    return has_form and not re.search(r"[\d:]", name) and not _JOB.search(name)


def is_capitalised(name: str) -> bool:
    """Return whether a name is written as names are, and so is not the start of a sentence."""
    *others, last = name.split()
    return (
        len(others) < 5
        and not last.islower()
        and all(word in _PARTICLES for word in others if word.islower())
    )
