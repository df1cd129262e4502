"""The people who wrote a page."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gleanery.page.document import Element
from gleanery.page.metadata import dates, names, wording
from gleanery.page.metadata.declarations import Declarations
from gleanery.page.metadata.roles import Role, role_of
from gleanery.page.metadata.surroundings import (
    LINES_ABOVE,
    MAX_LINES,
    NEAR_LINES,
    Line,
    Piece,
    Surroundings,
    shown_text,
)
from gleanery.page.metadata.wording import one_line
from gleanery.page.text.plain_text import letters

MAX_AUTHORS = 100
MAX_IMAGES = 200
BYLINE_LINES = 4  # under the heading, in which a byline overrules JSON-LD
MAX_PIECES = 40  # of a line, at which a byline may start

_ANYWHERE = 'a[rel~=author], a[href*="/author"], [class*=author i], [class*=byline i]'
_TAGS = "dc.creator dcterms.creator parsely-author sailthru.author byl article:author author".split()
_JOINER = re.compile(rf"[,;、]|(?:, ?)?(?:{wording.AND})")
_GAP = re.compile(r"[\d|•·/—–-](?:(?<=\d)(?:[.,]| ?[ap]m))?? ")  # after a date, a time or a separator
_OTHER_CREDIT = re.compile(
    r"(?i)\b(?:review(?:ed|er)?|edit(?:ed|or)?|checked|photos?|photograph\w*|images?|fotos?|illustrat\w+"
    r"|translat\w+|powered|sponsored|designed|sort(?:ed)?|filter|shop|browse|approved|verified|trusted|sold"
    r"|shipped)(?: by)? ?:?$"
)


class _Byline(NamedTuple):
    """The names in what may be a byline, and the text at which they start."""

    names: list[str]
    piece: Piece
    has_lead: bool  # whether a word such as "By" stands before them


def find(declared: Declarations, around: Surroundings, *, is_dated: bool) -> list[str]:
    """Return the names that the most reliable source gives. The site's own name is the last resort."""
    site: list[str] = []
    for found in _candidates(declared, around, is_dated):
        if own := [name for name in found[:MAX_AUTHORS] if not _is_site(name, declared, around)]:
            return list({letters(name): name for name in own}.values())
        site = site or found[:1]
    return site if is_dated else []


def _is_site(name: str, declared: Declarations, around: Surroundings) -> bool:
    """Return whether a name is the site's, unless the site is named after the person who writes it."""
    if letters(name) not in declared.site_names:
        return False
    if not names.is_personal(name):
        return True
    if declared.is_declared(name, "Person"):
        return False
    return declared.is_declared(name, "Organization") or [name] not in _accepted(
        _possible_bylines(around, declared), around, _is_named
    )


def _candidates(declared: Declarations, around: Surroundings, is_dated: bool) -> Iterator[list[str]]:
    """Yield the names of each source, from the most reliable to the least."""
    language = declared.language.partition("-")[0]

    def listed(bylines: list[str]) -> list[str]:
        return [name for byline in bylines[:MAX_AUTHORS] for name in names.of_byline(byline, language)]

    yield listed(declared.all("citation_author"))
    for work in declared.works[:5]:
        found = listed(declared.names(work.get("author") or work.get("creator")))
        if len(found) == 1:  # it may be the account of whoever put the text in, and then the byline differs
            accepts = _is_credited if " " in found[0] else _is_person
            shown = next(_accepted(_possible_bylines(around, declared, BYLINE_LINES), around, accepts), [])
            yield [] if letters(found[0]) in letters("".join(shown)) and " " in found[0] else shown
        yield found
    if declared.is_catalogue and not declared.works:
        return
    yield from (listed([_name_in(element)]) for element in around.microdata("author"))
    # Most pages have no byline, and their lines need not be searched twice for one.
    first_look, second_look = itertools.tee(_possible_bylines(around, declared))
    yield from _accepted(first_look, around, _is_named)
    yield from (listed(declared.all(tag)) for tag in _TAGS)
    if names.lead(language).fullmatch(declared.first("twitter:label1")):
        yield listed(declared.all("twitter:data1"))
    yield from (listed(declared.names(item.get("author"))) for item in declared.web_pages[:5])
    yield from _accepted(second_look, around, _is_marked)
    yield from _bare_names(around, declared.language, is_dated)
    yield from _far_from_heading(around, language, is_dated)


def _far_from_heading(around: Surroundings, language: str, is_dated: bool) -> Iterator[list[str]]:
    """Yield the names in links to authors, and in the boxes about them that stand below a text."""
    for element in around.select(_ANYWHERE):
        role, text = role_of(element), _name_in(element)
        if (label := element.previous_sibling) and _OTHER_CREDIT.search(label.text.rstrip()[-40:]):
            continue
        if role is Role.NAME or (role is Role.AUTHOR and names.lead(language).match(text)):
            yield list(filter(names.is_capitalised, names.of_byline(text, language)))
        elif role is Role.AUTHOR and is_dated:
            first = one_line(next(element.stripped_strings, ""))
            yield list(filter(names.is_personal, names.of_byline(first, language)))
    for phrase in ("Written by", "Article by") if is_dated else ():
        for element in around.starting_with(phrase):
            after = (node.text for node in itertools.islice(element.next_siblings, 3))
            text = shown_text(element).removeprefix(phrase).strip(" :") or next(filter(str.strip, after), "")
            yield list(filter(names.is_personal, names.of_byline(one_line(text), language)))


def _name_in(element: Element) -> str:
    inner = element.select_one("[itemprop~=name]") or element.select_one("[class*=name]") or element
    return one_line(inner.attr("content") or "") or shown_text(inner)


def _is_named(name: str, piece: Piece, has_lead: bool) -> bool:
    """Return whether a name follows a word such as "By", or is marked as that of an author or a user."""
    if piece.role is Role.NAME or (has_lead and piece.element.tag == "a"):
        return names.is_capitalised(name) or name.count(" ") < 2
    is_apart = piece.text == name and name[0].isupper() and name.count(" ") < 3
    return has_lead and (names.is_capitalised(name) or is_apart)


def _is_credited(name: str, piece: Piece, has_lead: bool) -> bool:
    return (has_lead or piece.role is Role.NAME) and names.is_personal(name)


def _is_person(name: str, piece: Piece, has_lead: bool) -> bool:
    return names.is_personal(name)


def _is_marked(name: str, piece: Piece, has_lead: bool) -> bool:
    """Return whether a name stands in a part that is about the author, where other words stand too."""
    return names.is_capitalised(name) if " " in name else piece.element.tag == "a" or name.istitle()


def _accepted(
    bylines: Iterable[_Byline], around: Surroundings, accepts: Callable[[str, Piece, bool], bool]
) -> Iterator[list[str]]:
    """Yield the accepted names of each byline that is the page's own."""
    for listed, piece, has_lead in bylines:
        found = [name for name in listed if accepts(name, piece, has_lead)]
        if found and around.is_own(piece.element):
            yield found


def _possible_bylines(
    around: Surroundings, declared: Declarations, limit: int = MAX_LINES
) -> Iterator[_Byline]:
    """Yield what may be a byline in the lines around the heading."""
    language = declared.language.partition("-")[0]
    lead, before = names.lead(language), ""
    for line, following in itertools.pairwise(itertools.chain(around.lines(limit), [[]])):
        for index, piece in enumerate(line[:MAX_PIECES]):
            start, label = _start_of_byline(piece, lead), before
            is_bare_lead = start and start.end() == len(piece.text)
            before = f"{before[-40:]} {piece.text}" if is_bare_lead else piece.text
            if not (start or piece.role in (Role.NAME, Role.AUTHOR)) or _OTHER_CREDIT.search(label[-40:]):
                continue
            rest = line[index:]
            if is_bare_lead:
                rest = [other for other in rest[1:] if other.text != ":"] or following
            elif start:
                rest[0] = piece._replace(text=piece.text[start.end() :])
            if rest and (start or rest[0].role < Role.DATE):
                yield _Byline(names.of_byline(_run_of_names(rest), language), rest[0], bool(start))


def _bare_names(around: Surroundings, language: str, is_dated: bool) -> Iterator[list[str]]:
    """Yield the unmarked names under the heading or beside the date that the page shows to be people's."""
    near = (piece for line in around.lines(NEAR_LINES + LINES_ABOVE + 2) for piece in line)
    pieces = list(itertools.islice((piece for piece in near if len(piece.text) > 1), MAX_PIECES))
    dated = next((index for index, piece in enumerate(pieces) if dates.mentions(piece.text, language)), -9)
    if dated < 0 and not is_dated:  # then a name is more likely that of a product or a customer
        return
    for index, piece in enumerate(pieces):
        if index > 2 and abs(index - dated) > 4:
            continue
        for part in re.split("[|•·]", piece.text)[:3]:
            found = names.of_byline(part.strip())
            if found and names.is_personal(found[0]) and around.is_own(piece.element):
                is_next = (
                    abs(index - dated) <= 1
                    and piece.element.closest("a, h1, h2, h3, h4") is None
                    and found[0].count(" ") < 3
                )
                if is_next or _is_introduced(found[0], around):
                    yield found


def _is_introduced(name: str, around: Surroundings) -> bool:
    """Return whether a page has a portrait with this name, or a sentence that tells who that is."""
    labels = (image.attr("alt") or "" for image in around.container.select("img[alt]")[:MAX_IMAGES])
    if any(name in label and len(label) < len(name) + 15 for label in labels):
        return True
    return any(phrase.format(name) in around.text for phrase in ("{} is a", "{} is the", "by {}", "About {}"))


def _start_of_byline(piece: Piece, lead: re.Pattern[str]) -> re.Match[str] | None:
    """Return the lead of a byline, at the start of a text or after a date or a separator."""
    text = piece.text
    if piece.element.tag in ("h2", "h3") and text.count(" ") == 1 and not piece.role and ":" not in text:
        return lead.fullmatch(text)  # "By Train" heads a section
    if (match := lead.match(text)) or len(text) > 120:
        return match
    for gap in _GAP.finditer(text):
        if match := lead.match(text, gap.end()):
            break
    return match


def _run_of_names(pieces: Line) -> str:
    """Return the first text, and those that commas and words such as "and" join to it."""
    text = pieces[0].text
    for index in range(1, len(pieces) - 1, 2):
        if not _JOINER.fullmatch(pieces[index].text) or pieces[index + 1].role != pieces[0].role:
            break
        text += f"; {pieces[index + 1].text}"
    return text
