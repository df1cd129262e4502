"""A response read as a document: its text, its language, its links, and whether it may be kept."""

import itertools
import re
from dataclasses import dataclass

from gleanery.fetch.robots import product_token
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import HTML, CrawlScope
from gleanery.jobs.crawl.languages import Languages
from gleanery.jobs.crawl.link_language import LinkLanguage
from gleanery.jobs.crawl.sitemaps import MAX_LINKS
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.request import Json
from gleanery.page import links, maintext, text
from gleanery.page.document import Page, looks_like_html
from gleanery.page.language import UNKNOWN, Detector

MOST_TRANSLATIONS = 50
NOT_TO_KEEP = {"noindex", "noarchive"}

# XHTML may close any element at once. Read as HTML, a script would then swallow the rest of the page.
_CLOSED = re.compile(rb"<(?!br\b)(\w+)(\s[^<>]*)?/>")


@dataclass(slots=True)
class ParsedDocument:
    page: Page | None  # None for plain text and PDF
    links: list[tuple[str, links.Anchor]]
    directives: set[str]
    text: str
    whole: str  # also what stands around the main text
    language: str
    unkept: str  # why it has no place in the corpus, if so
    about: Json  # for its item


class DocumentReader:
    def __init__(self, config: Config, languages: Languages, bounds: CrawlScope) -> None:
        self._wanted, self._codes, self._bounds = config.langs_of_interest, languages.codes, bounds
        is_builtin = config.text_extractor == "builtin"
        self._extract = maintext.main_text if is_builtin else maintext.by_trafilatura
        self._detector = Detector(config.custom_fasttext_langid)
        self._token = product_token(config.user_agent)
        self.hints = LinkLanguage(config, languages, self._detector)

    def read(self, capture: Capture) -> ParsedDocument:
        """Return a response's text, language and links. Raise ContentError if it cannot be read."""
        mime = _sniffed(capture)
        page = _parsed(mime, capture) if mime in HTML else None
        directives = links.directives(page, capture.head, self._token)
        is_accepted = self._bounds.accepts(
            capture.head.get("content-type") if mime == capture.head.mime else mime
        )
        about: Json = {"url": capture.url, "encoding": page and page.encoding}
        if page:
            about |= {"title": text.title(page), "declared_language": text.language(page)}
            found = list(itertools.islice(links.links(page).items(), MAX_LINKS))
            whole = maintext.strip(page)  # after the links, as it takes the page apart
            prose = self._extract(page, whole)
        else:
            found = []
            prose = whole = _text_of_file(mime, capture) if is_accepted else ""
        label, about["language_score"] = self._detector.detect(prose)
        language = about["language"] = self._codes.get(label, UNKNOWN)

        if refusal := directives & NOT_TO_KEEP:
            unkept = f"it says {min(refusal)} to robots"
        elif not is_accepted:
            unkept = f"accepted_content does not admit {mime or 'its type'}"
        elif language not in self._wanted:
            unkept = "its language cannot be told" if language == UNKNOWN else f"it is in {language}"
        else:
            unkept = ""
            about["words"] = text.count_words(prose)
            about["translations"] = self._translations(page, found, language) if page else {}
        return ParsedDocument(page, found, directives, prose, whole, language, unkept, about)

    def _translations(self, page: Page, found: list[tuple[str, links.Anchor]], own: str) -> dict[str, bool]:
        """Links to this page in other wanted languages, each with whether it is a declared alternate."""
        linked: dict[str, bool] = {}
        for written, anchor in found if len(self._wanted) > 1 else ():
            language = self.hints.translation(anchor)
            if language and language != own and (url := urls.fetchable(written, page.base, page.encoding)):
                linked[urls.plain(url)] = links.is_alternate(anchor) or linked.get(urls.plain(url), False)
        return dict(itertools.islice(linked.items(), MOST_TRANSLATIONS))


def _sniffed(capture: Capture) -> str:
    mime, start = capture.head.mime, capture.content[:1024]
    if start.lstrip().startswith(b"%PDF-"):
        return "application/pdf"
    # A README may start with a tag, so plain text has to be a whole page.
    is_doubtful = not mime or (mime == "text/plain" and re.search(rb"(?i)<(!doctype )?html", start))
    return "text/html" if is_doubtful and looks_like_html(capture.content) else mime


def _parsed(mime: str, capture: Capture) -> Page:
    content = capture.content if mime == "text/html" else _CLOSED.sub(rb"<\1\2></\1>", capture.content)
    return Page(content, capture.url, "text/html", capture.head.charset, guesses=True)


def _text_of_file(mime: str, capture: Capture) -> str:
    if mime == "application/pdf":
        return text.of_pdf(capture.content)
    return text.of_plain(capture.content, capture.head.charset)
