"""The handler of a scrape with no definition, which takes each URL's main text, metadata and languages."""

from typing import NamedTuple

from gleanery.fetch.robots import product_token
from gleanery.jobs.scrape import reservations
from gleanery.jobs.scrape.extraction import Extraction
from gleanery.jobs.scrape.handler import PAGE, failed, incompleteness, listed_route
from gleanery.jobs.scrape.reservations import RESERVED, SERVED
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Json, Request, Role
from gleanery.model.units import count
from gleanery.page import metadata, responses, tdmrep
from gleanery.page.document import Page, looks_like_html
from gleanery.page.navigation import links
from gleanery.page.text import languages
from gleanery.page.text.extractors import extract
from gleanery.page.text.language import UNKNOWN, Detector
from gleanery.page.text.language_shares import LanguageIdentifier
from gleanery.page.text.paragraphs import Paragraph, as_markdown, as_text, of_text
from gleanery.page.text.plain_text import count_words

MAIN_TEXT = "(main text)"  # what a result has in place of its definition's name
TEXT = "text"  # the name of the value
FEW_WORDS = 20  # under which a page's text may be only a placeholder, such as "Loading..."
MAX_NOTICE = 60  # words. Some forums put their whole text in `noscript`

_PLAIN = ("text/plain", "text/markdown", "")
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class _Document(NamedTuple):
    """What was read from a page or a file."""

    paragraphs: list[Paragraph]
    described: metadata.Metadata
    directives: set[str]
    advice: str  # what may be done if it has little or no text
    doubt: str = ""  # what its text is, if that is not content


def check_detector() -> None:
    """Raise MissingExtraError if languages cannot be told here."""
    Detector().labels()


class MainTextHandler:
    """Reads HTML, PDF and plain text as a crawl does. Any other response fails, as does one with no text."""

    def __init__(self, user_agent: str, headless: bool, offline: bool) -> None:
        self._token, self._headless, self._offline = product_token(user_agent), headless, offline
        detector = Detector()
        self._identifier = LanguageIdentifier(detector, languages.describe([], detector.labels()).codes)

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if request.tag == tdmrep.TAG:
            return reservations.read_list(request, capture, state)
        if capture.failure:
            return Outcome()
        if reason := incompleteness(capture):
            return failed(reason)
        try:
            outcome = self._read(request, capture)
        except ContentError as error:
            return failed(str(error))
        if outcome.items and request.role is not Role.RENDER:
            asked = reservations.list_requests(request, state, offline=self._offline)
            outcome.requests = [*outcome.requests, *asked]
        return outcome

    def _read(self, request: Request, capture: Capture) -> Outcome:
        mime = _readable_type(capture)
        page = responses.parse_html(mime, capture) if mime in responses.HTML else None
        directives = links.directives(page, capture.head, self._token)
        if page is None:
            text, described, is_reserved = responses.read_file(mime, capture)
            directives = responses.with_own_reservation(directives, is_reserved)
            advice = ". It may be a scan, which needs OCR" if mime == responses.PDF else ""
            return self._outcome(request, capture, _Document(of_text(text), described, directives, advice))
        if target := links.refresh(page, capture.head):
            return Outcome.of_redirect(request, target)
        if self._headless and request.role is not Role.RENDER:
            rendering = request.rendering(capture.id, (), listed_route(request))
            served = Item(SERVED, {"directives": sorted(directives)})  # A rendering lacks the headers.
            return Outcome([rendering], [served], note="it is rendered next")
        described, advice = metadata.of_page(page), self._advice(page, capture)
        notices = _unspaced("".join(element.text for element in page.root.select("noscript")))
        paragraphs, full_text = extract(page, "builtin", with_markdown=True)
        is_short = count_words(as_text(paragraphs)) <= MAX_NOTICE
        doubt = "menus, headers or footers" if is_short and not full_text().strip() else ""
        if notices and all(_unspaced(paragraph.text) in notices for paragraph in paragraphs):
            doubt = "what it shows without scripts"
        return self._outcome(request, capture, _Document(paragraphs, described, directives, advice, doubt))

    def _advice(self, page: Page, capture: Capture) -> str:
        if page.root.select_one("frameset"):
            return ". It has frames, so give the URL of one of those"
        if capture.rendered_from or not page.root.select_one("script"):
            return ""
        if self._offline and self._headless:
            return ". Its scripts may write more, but the archive has no rendering of it"
        return ". If its scripts write the text, add --headless"

    def _outcome(self, request: Request, capture: Capture, document: _Document) -> Outcome:
        text, described = as_text(document.paragraphs), document.described
        if not text.strip():
            return failed(f"it has no text{document.advice}")
        if (words := count_words(text)) <= MAX_NOTICE and document.doubt:
            return failed(f"it has no text but {document.doubt}{document.advice}")
        identified = self._identifier.identify(text, document.paragraphs)
        shares = {} if identified.language == UNKNOWN and len(identified.shares) == 1 else identified.shares
        found = Extraction(
            {
                "title": [described.title] if described.title else [],
                "author": described.author.split("; ") if described.author else [],
                "published": [described.published] if described.published else [],
                "language": [] if identified.language == UNKNOWN else [identified.language],
                "languages": [{"language": code, "share": share} for code, share in shares.items()],
            }
        )
        for name in (name for name, values in found.values.items() if not values):
            found.hints[name] = "it cannot be told" if name.startswith("language") else "none was found"
        found.values |= {RESERVED: [], TEXT: [text]}  # Reservations are added once the site's list is read.
        if document.doubt:
            found.hints[TEXT] = f"its only text is {document.doubt}{document.advice}"
        elif words < FEW_WORDS:
            found.hints[TEXT] = f"it has only {count(words, 'word')}{document.advice}"
        data = vars(found) | {
            "definition": MAIN_TEXT,
            "names": list(found.values),
            "url": capture.url,
            "source": request.source,
            "directives": sorted(document.directives),
        }
        item = Item(PAGE, data, as_markdown(document.paragraphs).encode())
        return Outcome(items=[item], note=f"its main text has {count(words, 'word')}")


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _readable_type(capture: Capture) -> str:
    """Return the type as which a response is read. Raise ContentError if it is no kind of text."""
    mime, start = responses.sniff_mime(capture), capture.content[:1024]
    if mime == responses.PDF:
        return mime
    if mime not in _PLAIN and looks_like_html(capture.content) and not mime.startswith("image/"):
        return "application/xhtml+xml" if mime.endswith("xml") else "text/html"
    if mime not in (*responses.HTML, *_PLAIN):
        raise ContentError(f"it is not a page, a PDF or plain text, but {mime}")
    is_utf_16 = start.startswith(_UTF_16_MARKS) or (capture.head.charset or "").lower().startswith("utf-16")
    if b"\0" in start and not is_utf_16:
        raise ContentError("it is not a page, a PDF or plain text, but a binary file")
    return mime
