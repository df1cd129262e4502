"""The day on which a page was first published."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from gleanery.model.request import Json
from gleanery.page.document import Element
from gleanery.page.metadata import dates, json_ld
from gleanery.page.metadata.declarations import Declarations
from gleanery.page.metadata.roles import Role, role_of
from gleanery.page.metadata.surroundings import MAX_LINES, PROSE, Line, Surroundings, shown_text
from gleanery.page.metadata.wording import MAX_LENGTH, NOT_PUBLISHED, PUBLISHED, UPDATED, one_line

_CITATION_TAGS = "citation_publication_date citation_date citation_online_date".split()
_TAGS = """article:published_time og:article:published_time og:published_time article:published
    dcterms.issued dc.date.issued prism.publicationdate datepublished publish_date publish-date publishdate
    pubdate published published_time published_at published-date publication_date parsely-pub-date
    sailthru.date""".split()
_VAGUE_TAGS = "dcterms.created dc.date.created dc.date dcterms.date date".split()
_IN_PATH = re.compile(r"/((?:19|20)\d\d[/-]\d\d[/-]\d\d)[/-]")
_IN_UTC = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|\+00:?00|UTC|GMT)$")
_OTHER_TAG = re.compile(r"publi(?:sh|shed|cation)[-_.]?(?:date|time)$")
_DATELINE_LINES = 5  # under the heading, in which a date may overrule the declared one
_MAX_MARKED = 100  # characters. A class such as "published" may be that of the whole article
_MAX_OTHER_WORDS = 8  # in a line whose date has no label or role


def find(declared: Declarations, around: Surroundings) -> str:
    """Return the date in ISO 8601, as exactly as the page gives it, or ""."""
    found = ""
    for value in _candidates(declared, around):
        if value.startswith(found):  # a later source may tell the day of a month
            found = value
        if len(found) == 10:
            break
    return found or ("" if declared.is_catalogue and not declared.works else _last_change(declared, around))


def _last_change(declared: Declarations, around: Surroundings) -> str:
    """Return the day on which an article was last updated, which is when its present text was published."""
    for line in around.lines(_DATELINE_LINES):
        text = " ".join(piece.text for piece in line)[:MAX_LENGTH]
        for mention in dates.mentions(text, declared.language):
            if UPDATED.search(text[: mention.start][-40:].lower()) and around.is_own(line[0].element):
                return mention.value
    changes = (text for work in declared.works[:5] for text in json_ld.strings(work.get("dateModified")))
    return dates.of_declared(one_line(next(changes, "")), declared.language)


def _candidates(declared: Declarations, around: Surroundings) -> Iterator[str]:
    """Yield dates, from the most reliable source to the least, with "" for a source that has none."""
    language = declared.language

    def tags(names: Iterable[str]) -> list[str]:
        return list(filter(None, map(declared.first, names)))

    def entries(items: list[Json], key: str) -> list[str]:
        return [one_line(text) for item in items[:5] for text in json_ld.strings(item.get(key))[:1]]

    def read(texts: list[str]) -> Iterator[str]:
        return (dates.of_declared(text, language) for text in texts)

    yield from read(tags(_CITATION_TAGS))
    for text in (
        entries(declared.works, "datePublished") + tags(_TAGS) + entries(declared.works, "dateCreated")
    ):
        yield _corrected(text, around, language)
    for element in around.microdata("datePublished", "dateCreated"):
        yield _of_element(element, language)
    if declared.is_catalogue and not declared.works:
        return
    yield from _shown(around, language)
    yield from read(tags(_VAGUE_TAGS))
    if match := _IN_PATH.search(around.page.url):
        yield dates.of_declared(match[1])
    yield _far_from_heading(around, language)
    yield from read(entries(declared.web_pages, "datePublished"))
    yield from read(tags(filter(_OTHER_TAG.search, declared.tag_names)))


def _corrected(text: str, around: Surroundings, language: str) -> str:
    """Return a declared date, or the day under the heading where that is the truer one."""
    if not (declared := dates.of_declared(text, language)):
        return ""
    shown = next(_shown(around, language, _DATELINE_LINES), "")
    gap = _days_between(shown, declared)
    if abs(gap) == 1 and _IN_UTC.search(text):
        return shown
    # Some sites declare when they were last built. A swapped day and month come from a wrong `lang`.
    is_swapped = sorted(shown.split("-")) == sorted(declared.split("-"))
    return shown if gap > 1 and not is_swapped else declared


def _days_between(first: str, second: str) -> int:
    """Return how much later the second day is, or 0 unless both are whole dates."""
    is_whole = len(first) == len(second) == 10
    return (date.fromisoformat(second) - date.fromisoformat(first)).days if is_whole else 0


def _of_element(element: Element, language: str) -> str:
    texts = [element.attr(name) for name in ("datetime", "content", "title")] + [shown_text(element)]
    return next(filter(None, (dates.of_declared(one_line(text), language) for text in texts if text)), "")


def _far_from_heading(around: Surroundings, language: str) -> str:
    """Return a marked date that says it is the publication's, or else the page's only one."""
    found = set()
    for element in around.select("time, [class*=date i], [class*=publish i]"):
        role = role_of(element)
        if role in (Role.DATE, Role.PUBLISHED) and len(value := _of_element(element, language)) == 10:
            text = shown_text(element)
            whole = shown_text(element.parent) if isinstance(element.parent, Element) else text
            label = whole.partition(text or "\0")[0][-60:] + re.split(r"\d", text)[0]
            if not _is_other(label) and not _is_in_modified(element):
                if role is Role.PUBLISHED or PUBLISHED.search(label.lower()):
                    return value
                if len(whole) < PROSE:
                    found.add(value)
    return found.pop() if len(found) == 1 else ""


def _is_in_modified(element: Element) -> bool:
    return isinstance(element.parent, Element) and role_of(element.parent) is Role.MODIFIED


def _shown(around: Surroundings, language: str, limit: int = MAX_LINES) -> Iterator[str]:
    """Yield the dates in the lines around the heading."""
    before = ""
    for line in around.lines(limit):
        text = " ".join(piece.text for piece in line)[:MAX_LENGTH]
        mentions = dates.mentions(text, language)
        if mentions or any(piece.role >= Role.DATE for piece in line):
            is_label = len(before) < 30 and not any(map(str.isdigit, before))
            for value, element in _of_line(line, text, mentions, before if is_label else "", language):
                if around.is_own(element):
                    yield value
        before = text


def _of_line(
    line: Line, text: str, mentions: list[dates.Mention], label: str, language: str
) -> Iterator[tuple[str, Element]]:
    """Yield a line's dates of publication. `label` is the line before it, if that may tell what they are."""
    start = since = 0
    for piece in line:
        end = start + len(piece.text)
        role = piece.role if len(piece.text) < _MAX_MARKED else Role.NONE
        time = piece.element.closest("time[datetime], [title]") if role >= Role.DATE else None
        found = [mention for mention in mentions if start <= mention.start < end]
        value = _of_element(time, language) if time else ""
        # An attribute is often in UTC, so the text is believed if it gives the day before or after.
        if len(value) == 10 and not (found and _days_between(found[0].value, value) in (-1, 1)):
            found = [found[0]._replace(value=value) if found else dates.Mention(start, end, value)]
        for mention in found:
            before = text[since : mention.start] if since or mention.start > 2 else label
            since = mention.end
            is_labelled = role is Role.PUBLISHED or PUBLISHED.search(before[-40:].lower())
            if _is_other(before) or (role is Role.MODIFIED and not is_labelled):
                continue
            if is_labelled or role is Role.DATE or _stands_alone(mention, text):
                yield mention.value, piece.element
        start = end + 1


def _stands_alone(mention: dates.Mention, line: str) -> bool:
    """Return whether a date is a day of the web's time, and no part of a sentence."""
    others = (line[: mention.start] + line[mention.end :]).split()
    is_sentence = line.endswith(".") and sum(map(str.islower, others)) > 2
    is_recent_day = len(mention.value) == 10 and mention.value > "1990"
    return is_recent_day and len(others) <= _MAX_OTHER_WORDS and not is_sentence


def _is_other(before: str) -> bool:
    """Return whether the last label before a date calls it something else than the publication's."""
    before = before[-60:].lower()
    other = max((match.end() for match in NOT_PUBLISHED.finditer(before)), default=None)
    return other is not None and not PUBLISHED.search(before, other + 1)
