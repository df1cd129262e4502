"""What a link says of the language behind it."""

import re

from gleanery.jobs.crawl import lanes
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.languages import Languages
from gleanery.page import links
from gleanery.page.language import UNKNOWN, Detector

LONG_LABEL = 24  # characters; the language of a shorter text cannot be told

_WORDS = re.compile(r"[a-z]{2,}")
# Where a code stands alone, perhaps with a region: ca.site, /ca/, /ca-ES/, ?lang=ca,
# page.ca.html, page.html.ca, ca_page.html.
_CODE = re.compile(r"(?://|[/=]|[._](?=\w+\.\w+$)|html\.)([a-z]{2,3})(?:[-_][a-z]{2,4})?(?=[/&._]|$)")


class LinkLanguage:
    def __init__(self, config: Config, languages: Languages, detector: Detector) -> None:
        self._languages, self._detector = languages, detector
        self._named = languages.tags | languages.names
        self._grades = {
            code: lanes.BEST if config.mandatory_lang in (None, code) else lanes.WANTED
            for code in config.langs_of_interest
        }

    def grade(self, language: str | None) -> int:
        return self._grades.get(language or "", lanes.OTHER)

    def of_page(self, language: str) -> str:
        return lanes.NO_HINT if language == UNKNOWN else lanes.BY_PAGE[self.grade(language)]

    def translation(self, anchor: links.Anchor) -> str | None:
        """The wanted language that a link names: empty if `hreflang` names another, None if nothing does."""
        if tag := links.declared_language(anchor):
            return self._languages.tags.get(re.split("[-_]", tag.lower())[0], "")
        label = links.label(anchor)
        return self._named.get(label.casefold()) if len(label) <= LONG_LABEL else None

    def of_link(self, url: str, anchor: links.Anchor | None, otherwise: str) -> str:
        if anchor is not None and (language := self.translation(anchor)) is not None:
            return lanes.BY_LINK[self.grade(language)]
        if otherwise == lanes.BY_PAGE[lanes.BEST]:  # nothing more could say better
            return otherwise
        if language := self._in_url(url.lower()) or self._of_label(links.label(anchor) if anchor else ""):
            return lanes.BY_LINK[self.grade(language)]
        return otherwise

    def _in_url(self, url: str) -> str | None:
        tags, names = self._languages.tags, self._languages.names
        coded = (tags.get(code) for code in _CODE.findall(url))
        return next(filter(None, coded), None) or next(
            filter(None, map(names.get, _WORDS.findall(url))), None
        )

    def _of_label(self, label: str) -> str | None:
        code = (
            self._languages.codes.get(self._detector.detect(label[:200])[0])
            if len(label) >= LONG_LABEL
            else None
        )
        return code if code in self._grades else None
