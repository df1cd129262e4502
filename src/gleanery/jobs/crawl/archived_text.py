"""The paragraphs of a crawl's pages, read again from the archive. A large crawl is read on several cores."""

import collections
import contextlib
import functools
import itertools
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from gleanery.jobs.crawl import document_reader
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import CrawlScope
from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.model.capture import Capture, Head
from gleanery.model.errors import ContentError, InputError, WorkerError, WorkspaceError
from gleanery.model.progress import log
from gleanery.model.units import MB, count, duration
from gleanery.page import responses
from gleanery.page.text.extractors import Extractor
from gleanery.page.text.paragraphs import Paragraph, of_text
from gleanery.runners.helper_process import HelperProcess
from gleanery.runners.process import cores
from gleanery.store.captures import StoredCapture
from gleanery.store.scopes import StoredItem
from gleanery.workspace.folder import Workspace

FIRST_PAGES = 200  # are read in this process, so that a small export does not wait for others to start
MAX_PROCESSES = 8  # The export's own process could not keep up with more.
TIMEOUT = 600  # seconds for one page
MAX_BODY = 1000 * MB  # the most that max_page_size admits, which may have been lowered since
MAX_NAMED = 20  # how many of the pages that cannot be read are named

Reading = Callable[[], list[Paragraph]]


@dataclass(slots=True)
class ArchivedText:
    """A page with its paragraphs."""

    item: StoredItem
    capture: StoredCapture
    paragraphs: list[Paragraph]
    has_structure: bool  # whether code and tables are told from prose, which they are only in HTML


def read(
    workspace: Workspace, config: Config, pages: Iterable[tuple[StoredItem, StoredCapture]]
) -> Iterator[ArchivedText]:
    """Yield the pages that have text, in order. An unreadable one is reported, and has its stored text."""
    failed = 0
    with contextlib.closing(_Readers(workspace, config)) as readers:
        started = ((item, capture, readers.start(item, capture)) for item, capture in pages)
        waiting = collections.deque(itertools.islice(started, 4 * readers.processes))
        while waiting:
            item, capture, reading = waiting.popleft()
            waiting.extend(itertools.islice(started, 1))
            try:
                text = ArchivedText(item, capture, reading(), bool(item.data["encoding"]))
                if item.text and not text.paragraphs:
                    raise ContentError("the extractor now finds no text in it.")
            except (ContentError, WorkspaceError) as error:
                if (failed := failed + 1) <= MAX_NAMED:
                    log.warning("%s cannot be read again: %s", item.data["url"], error)
                text = ArchivedText(item, capture, of_text(item.text.decode()), False)
            if text.paragraphs:
                yield text
    if failed:
        log.warning(
            "%s could not be read again. The text that the crawl stored stands in, without markup and with "
            "its repeated lines. A page that the crawl did not keep has none, and is left out.",
            count(failed, "page"),
        )


class _Readers:
    """Extracts the text of archived pages, in helper processes once there have been many."""

    def __init__(self, workspace: Workspace, config: Config) -> None:
        self._workspace, self._extractor = workspace, config.text_extractor
        self._crawl_scope = CrawlScope(config)
        self.processes = min(cores(), MAX_PROCESSES)
        self._pages = 0
        self._threads = ThreadPoolExecutor(self.processes)  # Each only waits for a helper.
        self._helpers = [HelperProcess() for _ in range(self.processes)]
        self._idle = queue.SimpleQueue[HelperProcess]()
        for helper in self._helpers:
            self._idle.put(helper)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for helper in self._helpers:
            helper.close()

    def start(self, item: StoredItem, stored: StoredCapture) -> Reading:
        """Begin to read a page, and return the function that gives its paragraphs."""
        if item.kind == DOCUMENT and not item.data["encoding"]:  # A PDF or plain text has no more to give.
            return functools.partial(of_text, item.text.decode())
        try:
            capture = self._workspace.load(stored)
            capture.content = b"".join(capture.decoded(MAX_BODY))
        except (ContentError, WorkspaceError) as error:
            return functools.partial(_fail, error)
        mime = responses.sniff_mime(capture)
        if item.kind != DOCUMENT and not document_reader.is_accepted_type(
            mime, capture.head, self._crawl_scope
        ):
            return list
        arguments = (capture.url, capture.head.raw, capture.content, self._extractor)
        self._pages += 1
        if self._pages <= FIRST_PAGES or self.processes == 1:
            return functools.partial(_extract, *arguments)
        return self._threads.submit(self._extract_in_helper, *arguments).result

    def _extract_in_helper(self, *arguments: object) -> list[Paragraph]:
        helper = self._idle.get()
        try:
            return helper.call(TIMEOUT, _extract, *arguments)
        except (InputError, WorkerError):
            raise ContentError(f"reading it crashed, or took over {duration(TIMEOUT)}.") from None
        finally:
            self._idle.put(helper)


def _extract(url: str, head: bytes, content: bytes, extractor: Extractor) -> list[Paragraph]:
    return document_reader.read_paragraphs(Capture(url, Head(head), content=content), extractor)


def _fail(error: Exception) -> list[Paragraph]:
    raise error
