"""A response read as a document: its text, its language, its links, and whether it may be kept."""

import itertools
import re
from dataclasses import dataclass

from gleanery.fetch.robots import product_token
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import HTML, CrawlScope
from gleanery.jobs.crawl.language_shares import LanguageIdentifier
from gleanery.jobs.crawl.languages import Languages
from gleanery.jobs.crawl.link_language import LinkLanguage
from gleanery.jobs.crawl.sitemaps import MAX_LINKS
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.request import Json
from gleanery.page.document import Page, looks_like_html
from gleanery.page.navigation import links
from gleanery.page.text import maintext, plain_text
from gleanery.page.text.extractors import Extractor, main_paragraphs
from gleanery.page.text.language import UNKNOWN, Detector
from gleanery.page.text.paragraphs import Paragraph, of_text

MAX_TRANSLATIONS = 50
LARGE_SHARE = 0.2  # of a page's text, from which a language counts for the scout
NO_KEEP_DIRECTIVES = {"noindex", "noarchive"}

# XHTML may close any element at once. Read as HTML, a script would then swallow the rest of the page.
_SELF_CLOSING = re.compile(rb"<(?!br\b)(\w+)(\s[^<>]*)?/>")


@dataclass(slots=True)
class ParsedDocument:
    """What was read from one response."""

    page: Page | None  # None for plain text and PDF
    links: list[tuple[str, links.Anchor]]
    directives: set[str]  # for robots, such as noindex
    text: str  # the main text
    full_text: str  # the main text and what stands around it
    language: str
    wanted_languages: list[str]  # those that have a large share of the text
    rejection: str  # why it is left out of the corpus, or ""
    item_data: Json  # what is stored in the page's item


class DocumentReader:
    """Extracts the main text and the links of HTML, plain text and PDF, and detects the language."""

    def __init__(self, config: Config, languages: Languages, crawl_scope: CrawlScope) -> None:
        self._wanted, self._crawl_scope = config.langs_of_interest, crawl_scope
        is_builtin = config.text_extractor == "builtin"
        self._extract = maintext.main_text if is_builtin else maintext.by_trafilatura
        detector = Detector(config.custom_fasttext_langid)
        self._identifier = LanguageIdentifier(detector, languages.codes)
        self._token = product_token(config.user_agent)
        self.link_language = LinkLanguage(config, languages, detector)

    def read(self, capture: Capture) -> ParsedDocument:
        """Return a response's text, language and links. Raise ContentError if it cannot be read."""
        mime = _sniff_mime(capture)
        page = _parse_html(mime, capture) if mime in HTML else None
        directives = links.directives(page, capture.head, self._token)
        is_accepted = has_accepted_type(capture, self._crawl_scope)
        item_data: Json = {"url": capture.url, "encoding": page and page.encoding}
        if page:
            item_data |= {"title": plain_text.title(page), "declared_language": plain_text.language(page)}
            page_links = list(itertools.islice(links.links(page).items(), MAX_LINKS))
            full_text = maintext.remove_boilerplate(
                page
            )  # This takes the page apart, so the links are read first.
            main_text = self._extract(page, full_text)
        else:
            page_links = []
            main_text = full_text = _text_of_file(mime, capture) if is_accepted else ""
        identified = self._identifier.identify(main_text)
        item_data |= identified.fields()
        language, shares = identified.language, identified.shares
        wanted = [code for code in self._wanted if code == language or shares.get(code, 0) >= LARGE_SHARE]

        if refusal := directives & NO_KEEP_DIRECTIVES:
            rejection = f"it says {min(refusal)} to robots"
        elif not is_accepted:
            rejection = f"accepted_content does not admit {mime or 'its type'}"
        elif language not in self._wanted:
            rejection = "its language cannot be told" if language == UNKNOWN else f"it is in {language}"
            for code in wanted:
                rejection += f"; export --language {code} gives the {shares[code]:.0%} that is in {code}"
        else:
            rejection = ""
            item_data["words"] = plain_text.count_words(main_text)
            item_data["translations"] = self._translations(page, page_links, language) if page else {}
        return ParsedDocument(
            page, page_links, directives, main_text, full_text, language, wanted, rejection, item_data
        )

    def _translations(
        self, page: Page, page_links: list[tuple[str, links.Anchor]], page_language: str
    ) -> dict[str, bool]:
        """Return the page's links to other wanted languages, each with whether hreflang declares it."""
        linked: dict[str, bool] = {}
        for href, anchor in page_links if len(self._wanted) > 1 else ():
            language = self.link_language.translation(anchor)
            if (
                language
                and language != page_language
                and (url := urls.fetchable(href, page.base, page.encoding))
            ):
                linked[urls.plain(url)] = links.is_alternate(anchor) or linked.get(urls.plain(url), False)
        return dict(itertools.islice(linked.items(), MAX_TRANSLATIONS))


def read_paragraphs(capture: Capture, extractor: Extractor) -> list[Paragraph]:
    """Return the main text of a response. Raise ContentError if it cannot be read."""
    if (mime := _sniff_mime(capture)) in HTML:
        return main_paragraphs(_parse_html(mime, capture), extractor)
    return of_text(_text_of_file(mime, capture))


def has_accepted_type(capture: Capture, crawl_scope: CrawlScope) -> bool:
    """Return whether a crawl keeps documents of a response's type."""
    mime = _sniff_mime(capture)
    return crawl_scope.accepts(capture.head.get("content-type") if mime == capture.head.mime else mime)


def _sniff_mime(capture: Capture) -> str:
    """Return a response's MIME type, corrected by its first bytes."""
    mime, start = capture.head.mime, capture.content[:1024]
    if start.lstrip().startswith(b"%PDF-"):
        return "application/pdf"
    # A README may start with a tag, so plain text has to be a whole page.
    is_doubtful = not mime or (mime == "text/plain" and re.search(rb"(?i)<(!doctype )?html", start))
    return "text/html" if is_doubtful and looks_like_html(capture.content) else mime


def _parse_html(mime: str, capture: Capture) -> Page:
    content = capture.content if mime == "text/html" else _SELF_CLOSING.sub(rb"<\1\2></\1>", capture.content)
    return Page(content, capture.url, "text/html", capture.head.charset, guesses=True)


def _text_of_file(mime: str, capture: Capture) -> str:
    if mime == "application/pdf":
        return plain_text.of_pdf(capture.content)
    return plain_text.of_plain(capture.content, capture.head.charset)
