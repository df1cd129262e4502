"""A response read as a document: its text, its language, its links, and whether it may be kept."""

import itertools
from dataclasses import dataclass, field

from gleanery.fetch.robots import product_token
from gleanery.jobs.crawl import losses
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import CrawlScope
from gleanery.jobs.crawl.link_language import LinkLanguage
from gleanery.jobs.crawl.sitemaps import MAX_LINKS
from gleanery.model import urls
from gleanery.model.capture import Capture, Head
from gleanery.model.request import Json
from gleanery.page import metadata, responses
from gleanery.page.document import Page
from gleanery.page.navigation import links
from gleanery.page.responses import HTML, NO_KEEP_DIRECTIVES
from gleanery.page.text import boilerplate, fast_rules, plain_text
from gleanery.page.text.extractors import Extractor, extract
from gleanery.page.text.language import UNKNOWN, Detector
from gleanery.page.text.language_shares import Identified, LanguageIdentifier
from gleanery.page.text.languages import Languages
from gleanery.page.text.paragraphs import Paragraph, as_text, of_text

MAX_TRANSLATIONS = 50
LARGE_SHARE = 0.2  # of a page's text, from which a language counts for the scout
MIN_ROUGH_SHARE = 0.6  # of what a page shows, from which its rough text speaks for all of it


@dataclass(slots=True, kw_only=True)
class ParsedDocument:
    """What was read from one response."""

    page: Page | None  # None for plain text and PDF
    links: list[tuple[str, links.Anchor]]
    directives: set[str]  # for robots, such as noindex
    text: str  # the main text
    full_text: str  # the main text and what stands around it
    language: str
    wanted_languages: list[str]  # those that have a large share of the text
    item_data: Json  # what is stored in the page's item
    rejection: str = ""  # why it is left out of the corpus
    rejection_cause: str = ""  # under which the summary counts it


@dataclass(slots=True)
class _Content:
    """The text of a response. One that cannot be kept has only its full text and its languages."""

    full_text: str
    identified: Identified
    main_text: str = ""
    described: metadata.Metadata = field(default_factory=metadata.Metadata)


class DocumentReader:
    """Extracts the main text and the links of HTML, plain text and PDF, and detects the language."""

    def __init__(self, config: Config, languages: Languages, crawl_scope: CrawlScope) -> None:
        self._wanted, self._crawl_scope = config.langs_of_interest, crawl_scope
        self._extractor, self._tags = config.text_extractor, languages.tags
        detector = Detector(config.custom_fasttext_langid)
        self._identifier = LanguageIdentifier(detector, languages.codes)
        self._token = product_token(config.user_agent)
        self.link_language = LinkLanguage(config, languages, detector)

    def read(self, capture: Capture, *, for_links: bool = True) -> ParsedDocument:
        """Return a response's text, language and links. Raise ContentError if it cannot be read.

        Without `for_links`, the links are gathered only if they may lead to translations.
        """
        mime = responses.sniff_mime(capture)
        page = responses.parse_html(mime, capture) if mime in HTML else None
        directives = links.directives(page, capture.head, self._token)
        is_accepted = is_accepted_type(mime, capture.head, self._crawl_scope)
        item_data: Json = {"url": capture.url, "encoding": page and page.encoding}
        needs_links = for_links or len(self._wanted) > 1
        page_links = (
            list(itertools.islice(links.links(page).items(), MAX_LINKS)) if page and needs_links else []
        )
        if page:
            item_data["declared_language"] = plain_text.language(page)
            may_keep = is_accepted and directives.isdisjoint(NO_KEEP_DIRECTIVES)
            content = self._read_page(page, mime, capture, may_keep)
        else:
            text, described, is_reserved = (
                responses.read_file(mime, capture) if is_accepted else responses.NO_FILE
            )
            content = _Content(text, self._identifier.identify(text), text, described)
            directives = responses.with_own_reservation(directives, is_reserved)
        language, shares = content.identified.language, content.identified.shares
        document = ParsedDocument(
            page=page,
            links=page_links,
            directives=directives,
            text=content.main_text,
            full_text=content.full_text,
            language=language,
            wanted_languages=[
                code for code in self._wanted if code == language or shares.get(code, 0) >= LARGE_SHARE
            ],
            item_data=item_data | content.described._asdict() | content.identified.fields(),
        )
        if rejection := self._rejection(document, mime, is_accepted):
            document.rejection_cause, document.rejection = rejection
        else:
            document.item_data["words"] = plain_text.count_words(document.text)
            document.item_data["translations"] = (
                self._translations(page, page_links, language) if page else {}
            )
        return document

    def _rejection(self, document: ParsedDocument, mime: str, is_accepted: bool) -> tuple[str, str] | None:
        """Return the cause and the reason for leaving a document out of the corpus, or None to keep it."""
        if refusal := document.directives & NO_KEEP_DIRECTIVES:
            return min(refusal), f"it says {min(refusal)} to robots"
        if not is_accepted:
            return losses.UNWANTED_TYPE, f"accepted_content does not admit {mime or 'its type'}"
        if document.language in self._wanted:
            return None
        shares = document.item_data["languages"]
        advice = "".join(
            f"; export --language {code} gives the {shares[code]:.0%} that is in {code}"
            for code in document.wanted_languages
        )
        if document.language == UNKNOWN:
            return "language unknown", f"its language cannot be told{advice}"
        return "other language", f"it is in {document.language}{advice}"

    def _read_page(self, page: Page, mime: str, capture: Capture, may_keep: bool) -> _Content:
        """Return a page's text, and spend the extractor's time only on a page that may be wanted.

        This takes the page apart.
        """
        if not (may_keep and self._looks_wanted(page)):
            shown = (body := boilerplate.pruned_body(page)).text
            full_text, rough = boilerplate.remove_from(body), fast_rules.rough_text(page)
            identified = self._identifier.identify(rough)
            if not may_keep or not self._may_be_wanted(identified, rough, shown):
                return _Content(full_text, identified)
            page = responses.parse_html(mime, capture)
        described = metadata.of_page(page)
        extracted = extract(page, self._extractor)
        text = as_text(extracted.main)
        return _Content(extracted.full(), self._identifier.identify(text, extracted.main), text, described)

    def _looks_wanted(self, page: Page) -> bool:
        """Return whether a page declares a wanted language, or some of its paragraphs are in one."""
        declared = plain_text.language(page).lower().replace("_", "-").partition("-")[0]
        return (
            declared in self._tags or self._identifier.main_language(plain_text.excerpt(page)) in self._wanted
        )

    def _may_be_wanted(self, identified: Identified, rough: str, shown: str) -> bool:
        """Return whether a page's main text may have a wanted language, given that of its rough text."""
        if not identified.shares.keys().isdisjoint([UNKNOWN, *self._wanted]):
            return True
        # The main text may be what the rough one leaves out, such as a letter in `pre` or a list of links.
        shown = " ".join(shown.split())
        if len(rough) >= MIN_ROUGH_SHARE * len(shown):
            return False
        return not self._identifier.identify(shown).shares.keys().isdisjoint(self._wanted)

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
    if (mime := responses.sniff_mime(capture)) in HTML:
        return extract(responses.parse_html(mime, capture), extractor, with_markdown=True).main
    return of_text(responses.read_file(mime, capture).text)


def is_accepted_type(mime: str, head: Head, crawl_scope: CrawlScope) -> bool:
    """Return whether a crawl keeps documents of a type, which `sniff_mime` gave for a response."""
    return crawl_scope.accepts(head.get("content-type") if mime == head.mime else mime)
