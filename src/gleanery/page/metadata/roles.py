"""What an element holds, as its classes and other attributes tell."""

import enum
import functools
import itertools
import re

from gleanery.page.document import Element


class Role(enum.IntEnum):
    """What an element's attributes say that it holds."""

    NONE = 0
    AUTHOR = 1
    NAME = 2
    DATE = 3
    PUBLISHED = 4
    MODIFIED = 5
    FOREIGN = 6  # comments, other articles, captions, a wiki's facts and the site's own parts


# The names of classes are split into words, so that "candidate" holds no date and "authority" no author.
_CLASS_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_WORDS_BY_ROLE = {
    Role.FOREIGN: """comment comments commentlist related recommended recommendations recent popular trending
        sidebar teaser testimonial testimonials breadcrumb breadcrumbs caption credit cookie
        reviewer reviewed lastpost infobox""",
    Role.PUBLISHED: "published publish pubdate publishdate created",
    Role.MODIFIED: "modified updated update lastmod edited joined",
    Role.DATE: "date dateline datetime datum fecha timestamp postdate",
    Role.NONE: "bio description avatar job role position",
    Role.NAME: "username authorname fn",
    Role.AUTHOR: "author authors byline autor auteur writer creator",
}
_ROLE_OF_WORD = {word: role for role, words in _WORDS_BY_ROLE.items() for word in words.split()}
_ROLE_OF_PAIR = {
    pair: role
    for role, pairs in {
        Role.FOREIGN: """last-post next-post prev-post previous-post more-posts site-footer fact-check
            fact-checker review-item review-author review-card review-date review-list reviews-list""",
        Role.PUBLISHED: "posted-on pub-date",
        Role.DATE: "post-time",
        Role.NONE: "author-title user-title",
        Role.NAME: "author-name byline-name user-name writer-name",
        Role.AUTHOR: "posted-by written-by",
    }.items()
    for pair in pairs.split()
}
_KNOWN_WORDS = {*_ROLE_OF_WORD, *(pair.partition("-")[0] for pair in _ROLE_OF_PAIR)}
_PRECEDENCE = list(_WORDS_BY_ROLE)
_FOREIGN_NAMES = {"footer", "review", "reviews", "answer", "answers"}
_STATES = {"has", "no", "with", "is", "tag", "category", "show", "hide"}  # as in "has-comments"
_PROFILE = re.compile(r"/(?:authors?|autor(?:en|e|es)?|auteurs?|u|users?|members?|profile)/[^/]|viewprofile")


def role_of(element: Element) -> Role | None:
    """Return what an element says that it holds, or None if it does not say."""
    attr, tag = element.attr, element.tag
    if tag == "a" and ("author" in (attr("rel") or "") or _PROFILE.search(attr("href") or "")):
        return Role.NAME
    names = f"{attr('class', '')} {attr('id', '')} {attr('itemprop', '')} {attr('data-testid', '')}"
    role = _role_of_names(names[:300])
    return Role.DATE if role is None and tag == "time" else role


@functools.lru_cache(2048)
def _role_of_names(names: str) -> Role | None:
    roles = set(map(_role_of_name, names.split()))
    return next((role for role in _PRECEDENCE if role in roles), None) if roles - {None} else None


@functools.lru_cache(4096)
def _role_of_name(name: str) -> Role | None:
    words = [word.lower() for word in _CLASS_WORD.findall(name)]
    if name in _FOREIGN_NAMES:
        return Role.FOREIGN
    if not words or words[0] in _STATES:
        return None
    if "sidebar" in words and not {"post", "article", "content", "layout"}.isdisjoint(words):
        words.remove("sidebar")  # the article's own margin, or what holds both it and a sidebar
    if _KNOWN_WORDS.isdisjoint(words):
        return None
    roles = {
        *map(_ROLE_OF_WORD.get, words),
        *map(_ROLE_OF_PAIR.get, map("-".join, itertools.pairwise(words))),
    }
    return next((role for role in _PRECEDENCE if role in roles), None)
