"""Hints at the language of a page that has not been fetched, from the links to it."""

import re

from gleanery.jobs.crawl import lanes
from gleanery.jobs.crawl.config import Config
from gleanery.page.navigation import links
from gleanery.page.text.language import UNKNOWN, Detector
from gleanery.page.text.languages import Languages

LONG_LABEL = 24  # characters; the language of a shorter text cannot be told

_WORDS = re.compile(r"[a-z]{2,}")
# Where a code stands alone, perhaps with a region: ca.site, /ca/, /ca-ES/, ?lang=ca,
# page.ca.html, page.html.ca, ca_page.html.
_CODE = re.compile(r"(?://|[/=]|[._](?=\w+\.\w+$)|html\.)([a-z]{2,3})(?:[-_][a-z]{2,4})?(?=[/&._]|$)")


class LinkLanguage:
    """Guesses the language behind a link from its hreflang, its text and its URL."""

    def __init__(self, config: Config, languages: Languages, detector: Detector) -> None:
        self._languages, self._detector = languages, detector
        self._named = languages.tags | languages.names
        self._grades = {
            code: lanes.BEST if config.mandatory_lang in (None, code) else lanes.WANTED
            for code in config.langs_of_interest
        }

    def grade(self, language: str | None) -> int:
        """Return how much a language is wanted, as `lanes.BEST`, `lanes.WANTED` or `lanes.OTHER`."""
        return self._grades.get(language or "", lanes.OTHER)

    def of_page(self, language: str) -> str:
        """Return the hint that a page in this language passes on to its links."""
        return lanes.NO_HINT if language == UNKNOWN else lanes.BY_PAGE[self.grade(language)]

    def translation(self, anchor: links.Anchor) -> str | None:
        """Return the wanted language that a link names, "" if its hreflang names another, or else None."""
        if tag := links.declared_language(anchor):
            return self._languages.tags.get(re.split("[-_]", tag.lower())[0], "")
        label = links.label(anchor)
        return self._named.get(label.casefold()) if len(label) <= LONG_LABEL else None

    def of_link(self, url: str, anchor: links.Anchor | None, page_hint: str) -> str:
        """Return the hint for a link, or `page_hint` if the link itself gives none."""
        if anchor is not None and (language := self.translation(anchor)) is not None:
            return lanes.BY_LINK[self.grade(language)]
        if page_hint == lanes.BY_PAGE[lanes.BEST]:  # The URL and the text cannot improve on this hint.
            return page_hint
        if language := self._in_url(url.lower()) or self._of_label(links.label(anchor) if anchor else ""):
            return lanes.BY_LINK[self.grade(language)]
        return page_hint

    def _in_url(self, url: str) -> str | None:
        tags, names = self._languages.tags, self._languages.names
        coded = (tags.get(code) for code in _CODE.findall(url))
        return next(filter(None, coded), None) or next(
            filter(None, map(names.get, _WORDS.findall(url))), None
        )

    def _of_label(self, label: str) -> str | None:
        if len(label) < LONG_LABEL:
            return None
        code = self._languages.codes.get(self._detector.detect(label[:200])[0])
        return code if code in self._grades else None
