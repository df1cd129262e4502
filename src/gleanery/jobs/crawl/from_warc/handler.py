"""The handler and the policy of a crawl of archives, in which no page leads to another."""

from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.document_reader import DocumentReader
from gleanery.jobs.crawl.frontier_policy import TDMREP, CrawlPolicy
from gleanery.jobs.crawl.handler import DOCUMENT, PAGE, note_and_counters, reservations
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Item, Outcome
from gleanery.model.progress import PAGES
from gleanery.model.request import Json, Request
from gleanery.page.responses import NO_KEEP_DIRECTIVES
from gleanery.page.text.languages import Languages

LISTED_AS_RESERVED = "tdm"  # the key in a request's context that says that its site's TDM list reserves it
READ = "read"  # the prefix of the counters of pages by site and language
GAP = "gap"  # the prefix of the counters of what could not be read, each of which is named by its noun
UNREAD = f"{GAP}:page"  # Their records were listed, and then could not be read.


class ArchivePolicy(CrawlPolicy):
    """Follows no redirect, since its target is listed like any other page."""

    def on_redirect(self, hop: Request) -> Outcome:
        return Outcome()


class ArchiveHandler:
    """Turns an archived page into a document. A page with no wanted text is not copied."""

    def __init__(self, config: Config, languages: Languages, policy: CrawlPolicy) -> None:
        self._reader = DocumentReader(config, languages, policy.crawl_scope)
        self._wanted = set(config.langs_of_interest)

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if capture.failure:
            is_unread = capture.failure.kind is Kind.NOT_ARCHIVED and not capture.truncated
            return Outcome(failure=capture.failure, counters={UNREAD: int(is_unread)})
        if request.tag == TDMREP:
            return Outcome(note="it is its site's list of reservations")
        try:
            document = self._reader.read(capture, for_links=False)
        except ContentError as error:
            return Outcome(failure=Failure.of_content(error))
        directives, site = document.directives, urls.site(capture.url)
        if request.context.get(LISTED_AS_RESERVED) and "no-tdm" not in directives:
            directives = directives | {"tdm"}
        reserved = reservations(directives, {}, capture.url)
        note, counters = note_and_counters(document, reserved, site)
        counters |= {PAGES: 1, f"{READ}:{site} {document.language}": 1}
        # An export can take the wanted paragraphs from a page that is mostly in another language.
        is_of_use = not document.rejection or not self._wanted.isdisjoint(document.item_data["languages"])
        if directives & NO_KEEP_DIRECTIVES or not is_of_use:
            return Outcome(counters=counters, note=note, discard=True)
        kind, text = (PAGE, b"") if document.rejection else (DOCUMENT, document.text.encode())
        item = Item(kind, document.item_data | {"reserved": reserved}, text, site)
        return Outcome(items=[item], counters=counters, note=note)
