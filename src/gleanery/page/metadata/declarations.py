"""What a page declares for machines, in meta tags and JSON-LD."""

import functools
import re
from typing import Any

from gleanery.model.request import Json
from gleanery.page.document import Page
from gleanery.page.metadata import json_ld
from gleanery.page.metadata.wording import unescaped
from gleanery.page.text.plain_text import letters

MAX_TAGS = 2_000

_WORK = re.compile(
    r"Article$|Posting$|^(?:Report|Recipe|HowTo|Review|Question|Thesis|Chapter|CreativeWork|PodcastEpisode)$",
    re.IGNORECASE,
)
_CATALOGUE = {"Product", "ProductGroup", "CollectionPage", "SearchResultsPage", "ProfilePage"}
_HOST = re.compile(r"//(?:www\.)?([^/:?#]+)")


def meta_tags(page: Page) -> dict[str, list[str]]:
    """Return the contents of a page's meta tags that are not blank, by their names in lower case."""
    found: dict[str, list[str]] = {}
    for tag in page.root.select("meta[content]")[:MAX_TAGS]:
        if content := (tag.attr("content") or "").strip():
            for name in {tag.attr("name"), tag.attr("property"), tag.attr("http-equiv")}:
                if name:
                    found.setdefault(name.strip().lower(), []).append(content)
    return found


class Declarations:
    """A page's meta tags and JSON-LD objects."""

    def __init__(self, page: Page) -> None:
        self._page, self._tags = page, meta_tags(page)
        self.tag_names = self._tags.keys()
        self._typed = [(item, json_ld.types(item)) for item in json_ld.subjects(page)]
        self._by_id = {
            item["@id"]: item for item, _ in self._typed if isinstance(item.get("@id"), str) and len(item) > 2
        }
        works = [item for item, kinds in self._typed if any(map(_WORK.search, kinds))]
        self.is_catalogue = any(_CATALOGUE.intersection(kinds) for _, kinds in self._typed)
        self.is_catalogue |= self.first("og:type").startswith("product")
        # A review without a headline is a customer's, on the page of something else.
        self.works = [work for work in works if "Review" not in json_ld.types(work) or work.get("headline")]
        self.web_pages = [item for item, kinds in self._typed if any(kind.endswith("Page") for kind in kinds)]

    def keep_works_named(self, title: str) -> None:
        """Forget the works that are other pages', as those of a list of articles are."""
        named = [(letters(self.headline(work)), work) for work in self.works]
        if len({name for name, _ in named if name}) > 1:
            own = letters(title)
            self.works = [work for name, work in named if name and own and (name in own or own in name)]

    def headline(self, work: Json) -> str:
        """Return a work's title."""
        return unescaped(next(iter(json_ld.strings(work.get("headline") or work.get("name"), 5)), ""))

    def all(self, name: str) -> list[str]:
        """Return the content of each meta tag with this name."""
        return [unescaped(content) for content in self._tags.get(name, ())]

    def first(self, *names: str) -> str:
        """Return the content of the meta tag with the first of these names that the page has."""
        return next((unescaped(self._tags[name][0]) for name in names if name in self._tags), "")

    def names(self, value: Any, limit: int = 100) -> list[str]:
        """Return the names of the people or organisations in a JSON-LD value, which may refer to them."""
        found: list[str] = []
        for item in value[:limit] if isinstance(value, list) else [value]:
            if isinstance(item, str):
                item = self._by_id.get(item, item)
            if isinstance(item, dict):
                item = item if item.get("name") else self._by_id.get(str(item.get("@id")), item)
                parts = json_ld.strings([item.get("givenName"), item.get("familyName")], 10)
                item = item.get("name") or " ".join(parts)
            found += map(unescaped, json_ld.strings(item, 20))
        return found

    @functools.cached_property
    def language(self) -> str:
        """The page's language tag in lower case, with a region if any declaration gives one."""
        root = self._page.root.root
        given = [root and (root.attr("lang") or root.attr("xml:lang"))]
        given += [self.first(name) for name in ("content-language", "og:locale", "dc.language")]
        tags = [tag.strip()[:35].lower().replace("_", "-") for tag in given if tag]
        return next((tag for tag in tags if tag.startswith(f"{tags[0]}-")), tags[0] if tags else "")

    @functools.cached_property
    def site_names(self) -> set[str]:
        """The names of the site and of its publisher, as `letters` gives them."""
        names = [self.first(name) for name in ("og:site_name", "application-name", "citation_journal_title")]
        for item, kinds in self._typed[:50]:
            names += self.names(item if "WebSite" in kinds else item.get("publisher"), 3)
        for url in (self._page.url, self.first("og:url")):
            if host := _HOST.search(url):
                names += [host[1], *host[1].split(".")[-3:-1]]
        return set(filter(None, map(letters, names)))

    def is_declared(self, name: str, kind: str) -> bool:
        """Return whether JSON-LD gives a name to something of a type, such as "Person"."""
        items: list[Any] = [item for item, _ in self._typed[:50]]
        inner = [item.get(key) for item in items for key in ("author", "publisher")]
        items += [one for value in inner for one in (value[:5] if isinstance(value, list) else [value])]
        return any(
            any(given.title().endswith(kind) for given in json_ld.types(item))
            and letters(name) in map(letters, json_ld.strings(item.get("name"), 5))
            for item in items
            if isinstance(item, dict)
        )
