"""What an export does to the text of documents: Markdown, wanted languages only, and no repeated lines."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gleanery.jobs.crawl import archived_text
from gleanery.jobs.crawl.archived_text import ArchivedText
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.document_reader import LARGE_SHARE
from gleanery.jobs.crawl.handler import DOCUMENT
from gleanery.jobs.crawl.repeated_lines import RepeatedLines
from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.model.progress import log
from gleanery.model.request import Json
from gleanery.model.units import count
from gleanery.page.text import languages
from gleanery.page.text.language import UNKNOWN, Detector
from gleanery.page.text.language_shares import Identified, LanguageIdentifier
from gleanery.page.text.paragraphs import Paragraph, as_markdown, as_text
from gleanery.page.text.plain_text import count_words
from gleanery.store.captures import StoredCapture
from gleanery.store.disk_map import DiskMap
from gleanery.store.runs import Run
from gleanery.store.scopes import StoredItem
from gleanery.workspace.folder import Workspace

# A page is exported for a language that has this share of it, or this many characters.
MIN_SHARE, MIN_LENGTH = 0.1, 500

Pages = Iterable[tuple[StoredItem, StoredCapture]]


@dataclass(frozen=True, slots=True)
class TextOptions:
    """The options that change the text of documents. Each needs the archived pages."""

    markdown: bool = False
    languages: Sequence[str] = ()  # as the user wrote them
    drop_repeated_lines: bool = False


class TextEditor:
    """Gives a run's items the text that the options ask for, and data that is true of that text.

    One that `is_quiet` does not report what it has left out, since its texts are only compared.
    """

    def __init__(
        self, workspace: Workspace, run: Run, options: TextOptions, *, is_quiet: bool = False
    ) -> None:
        self._workspace, self._options, self._is_quiet = workspace, options, is_quiet
        self._config = Config(**run.config["options"])
        self._stored_codes = run.config["languages"]["codes"]
        self._detector = Detector(self._config.custom_fasttext_langid)
        self._wanted = self._recognise(options.languages)
        if run.settings.offline and (others := sorted({*self._wanted} - {*self._config.langs_of_interest})):
            log.warning(
                "run %s read archives, and kept no page for its text in %s. "
                "Add that to langs_of_interest, and read them again.",
                *(run.id, " or ".join(others)),
            )
        # A code such as nb or zh-Hant may stand for labels that the crawl stored under another.
        labels = list(self._stored_codes)
        self._codes = languages.describe(self._wanted, labels).codes if self._wanted else self._stored_codes
        self._identifier = LanguageIdentifier(self._detector, self._codes)

    def edit(self, pages: Pages) -> Pages:
        """Yield the pages that belong in the export, with the text that it gives."""
        if self._options.markdown or self._wanted or self._options.drop_repeated_lines:
            yield from self._from_archive(self._candidates(pages) if self._wanted else self._documents(pages))
            return
        for item, capture in self._documents(pages):
            if "languages" not in item.data:  # The first release did not store them.
                item.data["languages"] = self._shares_of_old_item(item.data, item.text.decode())
            yield item, capture

    def _recognise(self, asked: Sequence[str]) -> list[str]:
        """Return the codes of the languages that the user asked for. Raise InputError for an unknown one."""
        labels, codes = list(self._stored_codes), []
        for given in filter(None, (word.strip() for words in asked for word in words.split(","))):
            if not (code := languages.recognise(given, labels)):
                raise InputError(
                    f"--language has {given!r}, which the crawl's detector does not know. Use an ISO 639 "
                    f"code, such as {self._config.langs_of_interest[0]}.{languages.guess(given, labels)}"
                )
            codes.append(code)
        if asked and not codes:
            raise InputError("--language is empty. Give it an ISO 639 code, or leave it out.")
        if codes and (problem := self._detector_problem):
            raise InputError(f"--language needs the crawl's detector: {problem}")
        return codes

    @functools.cached_property
    def _detector_problem(self) -> str:
        """Why the detector cannot be used, as when its model has been moved, or ""."""
        try:
            self._detector.detect("text")
        except InputError as error:
            return str(error)
        return ""

    @functools.cached_property
    def _can_identify(self) -> bool:
        if problem := self._detector_problem:
            log.warning("each document's languages are given as the crawl told them, since %s", problem)
        return not problem

    def _shares_of_old_item(self, item_data: Json, text: str) -> dict[str, float]:
        shares = self._identifier.identify(text).shares if self._can_identify else {}
        return shares if item_data["language"] in shares else {item_data["language"]: 1.0}

    def _documents(self, pages: Pages) -> Pages:
        """Yield the pages that the crawl kept, and tell of those that --language would add."""
        partly, codes = 0, set[str]()
        for item, capture in pages:
            shares = item.data.get("languages", {})
            if item.kind == DOCUMENT:
                yield item, capture
            elif item.data["language"] not in (wanted := self._config.langs_of_interest):
                large = [code for code in wanted if shares.get(code, 0) >= LARGE_SHARE]
                partly += bool(large)
                codes.update(large)
        if partly and not self._is_quiet:
            log.info(
                "left out %s with only a part in %s. --language %s adds those parts.",
                count(partly, "page"),
                " or ".join(sorted(codes)),
                ",".join(self._config.langs_of_interest),
            )

    def _candidates(self, pages: Pages) -> Pages:
        """Yield the pages that may have text in a wanted language, whether or not the crawl kept them."""
        stored = {self._stored_codes[label] for label, code in self._codes.items() if code in self._wanted}
        for item, capture in pages:
            shares = item.data.get("languages")
            if item.kind == DOCUMENT or shares is None or not stored.isdisjoint(shares):
                yield item, capture

    def _from_archive(self, pages: Pages) -> Pages:
        if self._config.text_extractor == "trafilatura":
            require("trafilatura", "trafilatura", "reading this crawl's pages again")
        texts = archived_text.read(self._workspace, self._config, pages)
        if self._wanted:
            texts = self._in_wanted_languages(texts)
        if self._options.drop_repeated_lines:
            texts = _without_repeated_lines(texts, is_quiet=self._is_quiet)
        for text in texts:
            item, plain = text.item, as_text(text.paragraphs)
            if self._wanted or plain.encode() != item.text or "languages" not in item.data:
                item.data.update(self._languages(item.data, plain, text.paragraphs), words=count_words(plain))
            exported = as_markdown(text.paragraphs) if self._options.markdown else plain
            yield item._replace(text=exported.encode()), text.capture

    def _in_wanted_languages(self, texts: Iterable[ArchivedText]) -> Iterator[ArchivedText]:
        exported = cut = added = left_out = 0
        for text in texts:
            kept, shares = self._identifier.keep(text.paragraphs, self._wanted)
            is_document = text.item.kind == DOCUMENT
            if len(as_text(kept)) < min(MIN_SHARE * len(as_text(text.paragraphs)), MIN_LENGTH):
                left_out += is_document
                continue
            exported, cut, added = exported + 1, cut + (kept != text.paragraphs), added + (not is_document)
            text.paragraphs, text.item.data["languages"] = kept, shares
            yield text
        if self._is_quiet:
            return
        (log.info if exported else log.warning)(
            "%s with text in %s: %s cut down to it, and %s that the crawl had not kept. "
            "Left out %s with little or none.",
            count(exported, "page"),
            " or ".join(self._wanted),
            f"{cut:,}",
            f"{added:,}",
            count(left_out, "document"),
        )

    def _languages(self, item_data: Json, text: str, paragraphs: list[Paragraph]) -> Json:
        """Return the fields for the languages of an edited text, as far as they can be told."""
        if not self._can_identify:
            return {"languages": item_data.get("languages", {item_data["language"]: 1.0})}
        told = self._identifier.identify(text, paragraphs)
        if self._wanted and not told.shares.keys() <= set(self._wanted):
            # The passages were told with the whole page around them, which is the better evidence.
            shares = item_data["languages"]
            main = next(iter(shares))
            return Identified(main, told.score if told.language == main else shares[main], shares).fields()
        if told.language == UNKNOWN:
            shares = item_data.get("languages", {item_data["language"]: 1.0})
            return Identified(next(iter(shares)), 0, shares).fields()
        return told.fields()


def _without_repeated_lines(texts: Iterable[ArchivedText], *, is_quiet: bool) -> Iterator[ArchivedText]:
    """Yield the pages without their sites' repeated lines. They wait on disk until all are counted."""
    with contextlib.closing(RepeatedLines()) as repeated, contextlib.closing(DiskMap()) as waiting:
        total = emptied = 0
        for text in texts:
            if text.has_structure:
                repeated.count(text.item.scope, text.paragraphs)
            waiting.put(total, text)
            total += 1
        for number in range(total):
            (text,) = waiting.values(number)
            if text.has_structure:
                title = text.item.data.get("title", "")
                text.paragraphs = repeated.drop(text.item.scope, title, text.paragraphs)
            if text.paragraphs:
                yield text
            else:
                emptied += 1
        if is_quiet:
            return
        log.info(
            "dropped %s from %s%s.",
            count(repeated.dropped, "repeated line"),
            count(repeated.pages, "page"),
            f", and left out {emptied:,} that had no other line" if emptied else "",
        )
