"""Which archive a new version belongs to, when the user has not named one.

No single URL decides that, since unrelated specs list the same licence. Nor does a title that a page gave
itself, since many are called "Home". In doubt a version starts an archive, as a false comparison does more
harm than a missing one.
"""

import re
from dataclasses import dataclass
from enum import StrEnum

from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.version import Version
from gleanery.model.errors import InputError

MAX_NAME = 80

NAMED = "that archive was asked for by name"
MOVED = "it was moved there"
UNMATCHED = "no other archive was made from the same URL, file or list of URLs"


class Match(StrEnum):
    """The reasons to take two versions for one archive, the strongest first."""

    SEED = "it was made from the same URL"
    FILE = "it was made from the same spec file"
    URLS = "its spec lists the same URLs"
    TITLE = "its spec has the same title and keeps some of the URLs"
    MANY_URLS = "its spec shares half of the URLs or more"


@dataclass(frozen=True, slots=True)
class Traits:
    """What tells one archive's versions from another's."""

    seed: str  # the URL that the spec was made from, or empty
    file: str  # the spec's path, or empty
    title: str  # the spec's, in lower case, or empty
    has_page_title: bool  # whether the title came from the first page, so that nobody chose it
    first_url: str
    urls: frozenset[str]

    @classmethod
    def of(cls, version: Version, source: str) -> "Traits":
        """Return the traits of a version whose spec came from this file or URL."""
        seed, file = (source, "") if links.is_url(source) else ("", source)
        title = _folded(version.spec.get("title"))
        first = version.results[0]
        page = version.capture_to_show(first.final_url)
        has_page_title = bool(seed or (title and page and title in _folded(page.title)))
        urls = frozenset(result.url for result in version.results)
        return cls(seed, file, title, has_page_title, first.url, urls)


def match(new: Traits, old: Traits) -> Match | None:
    """Return the strongest reason to take two versions for one archive, or None."""
    if new.seed and old.seed:
        return Match.SEED if new.seed == old.seed else None
    shared = len(new.urls & old.urls)
    shares_half = 2 * shared >= len(new.urls | old.urls)
    keeps_first = new.first_url in old.urls or old.first_url in new.urls
    has_same_first = new.first_url == old.first_url
    have_titles = bool(new.title and old.title)
    has_same_title = have_titles and new.title == old.title
    has_chosen_title = has_same_title and not (new.has_page_title or old.has_page_title)
    titles_clash = have_titles and not has_same_title and _words(new.title).isdisjoint(_words(old.title))
    # Specs that were made from two pages can share most of their links, as those of one theme do.
    are_of_two_pages = new.has_page_title and old.has_page_title and not has_same_first

    is_edited = (
        has_chosen_title or (keeps_first and not titles_clash) or (shares_half and not are_of_two_pages)
    )
    if new.file and new.file == old.file and is_edited:
        return Match.FILE
    if are_of_two_pages or titles_clash:
        return None
    if new.urls == old.urls:
        return Match.URLS
    if (has_same_title and has_same_first) or (has_chosen_title and (keeps_first or shares_half)):
        return Match.TITLE
    # One shared URL is enough only for a bare list of one URL that has gained or lost a second.
    is_bare = not (new.title or old.title) and not ((new.seed or new.file) and (old.seed or old.file))
    if shares_half and keeps_first and not have_titles and (shared > 1 or is_bare):
        return Match.MANY_URLS
    return None


def read_name(given: str | None) -> str:
    """Return an archive's name as it is stored, or an empty string for None. Raises InputError."""
    if given is None:
        return ""
    name = " ".join(given.split()) if isinstance(given, str) else ""
    if not (name and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(
            f"{str(given)[:MAX_NAME]!r} is no name for an archive. Give 1 to {MAX_NAME} visible characters."
        )
    return name


def _folded(title: str) -> str:
    return " ".join(title.casefold().split())


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w+", title))
