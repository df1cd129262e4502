"""The handler and the frontier policy of an ingest.

A queue's state holds, for each visit that needs it: how many pages failed in a row (`failed`), whether
narrowing has led nowhere (`stuck`), why the visit was given up (`halted`), and the branches that earlier
visits finished (`done`).
"""

from dataclasses import replace
from typing import Protocol

from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.fetch import csv_pages, drafts, terms_of_use
from gleanery.jobs.ingest.fetch.page_reader import EXPIRED, RECORDS, PageReader
from gleanery.jobs.ingest.phases import SILENT, PhaseFiles, Phases
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import FrontierPolicy, Item, Outcome, Skip
from gleanery.model.request import Json, Request
from gleanery.model.secret_references import PASSWORD, names_in
from gleanery.model.units import MB, size
from gleanery.page.navigation.request_builder import passwords_of

GIVE_UP_AFTER = 10  # pages in a row that failed all their tries
QUICK_CSV = 3 * MB  # so much of plain columns is read in less time than a reader takes to start
LARGE = 5 * MB  # from this size on, a file is worth a word before it is parsed
DONE = "done"  # the key of the finished branches, in the context of a later visit's first request


class Regions(Protocol):
    """A source of regions by their codes."""

    def __getitem__(self, code: str, /) -> Region: ...


class IngestPolicy(FrontierPolicy):
    """Keeps a visit's requests in order, as a site's session needs, and drops those of a halted visit."""

    keeps_order = True

    def __init__(self, regions: Regions | None = None, progress: PhaseFiles | None = None) -> None:
        self._regions, self._progress = regions, progress
        self._downloads: dict[str, Phases] = {}  # by region

    def on_body(self, request: Request, received: int) -> None:
        if self._progress and received >= MB:
            if request.profile not in self._downloads:
                self._downloads[request.profile] = self._progress.phases(request.profile)
            self._downloads[request.profile].report("downloading", received // MB, 0, "MB")

    def on_end(self, request: Request, capture: Capture | None, outcome: Outcome, state: Json) -> Outcome:
        if self._downloads.pop(request.profile, None) and self._progress:
            self._progress.end(request.profile)
        return outcome

    def reads_body(self, request: Request, capture: Capture) -> bool:
        if self._regions and capture.content_size <= QUICK_CSV and not request.grants:
            region = self._regions[request.profile]
            page = region.pages.get(request.context.get("page", ""))
            if page and csv_pages.is_quick(region, page, request, capture):
                return False
        return super().reads_body(request, capture)

    def prepare(self, request: Request, state: Json) -> Request | Skip:
        reason = state.get(request.scope, {}).get("halted")
        return Skip(reason) if reason else request

    def on_redirect(self, hop: Request) -> Outcome:
        # Many searches may redirect to one URL, which shows the results of the session's last search.
        # So each hop is a request of its own, and is fetched next.
        return Outcome(
            [replace(hop, tag=f"{hop.tag} {hop.context.get('id', '')}", priority=hop.priority + 1)]
        )


class IngestHandler:
    """Reads each capture by its region's definition.

    `limit` caps the links of each follow and the pages of each listing. `observe` sees each field as it is
    read. `progress` is told how far a page has got that takes long.
    """

    def __init__(
        self,
        regions: Regions,
        limit: int | None = None,
        observe: drafts.Observer | None = None,
        progress: PhaseFiles | None = None,
    ) -> None:
        self._regions, self._limit, self._observe, self._progress = regions, limit, observe, progress

    def __call__(self, request: Request, capture: Capture, state: Json) -> Outcome:
        if request.context["page"] == terms_of_use.TERMS:
            return Outcome(items=[] if capture.failure else [terms_of_use.terms_item(capture)])
        before = state.get(request.scope, {})
        visit = {key: value for key, value in before.items() if key != "failed"}
        if DONE in request.context:
            visit[DONE] = request.context[DONE]
        phases = self._progress.phases(request.profile) if self._progress else SILENT
        if capture.content_size >= LARGE:
            phases.announce(f"parsing {size(capture.content_size)}")
        try:
            outcome, is_fruitless = self._read(request, capture, visit, phases)
        finally:
            if self._progress and phases.has_shown:
                self._progress.end(request.profile)
        if is_fruitless:
            visit["failed"] = before.get("failed", 0) + 1
            if visit["failed"] >= GIVE_UP_AFTER:
                visit["halted"] = f"{GIVE_UP_AFTER} pages in a row were of no use"
        if visit != before:
            others = {scope: kept for scope, kept in state.items() if scope != request.scope}
            outcome.state = others | ({request.scope: visit} if visit else {})
        return outcome

    def _read(self, request: Request, capture: Capture, visit: Json, phases: Phases) -> tuple[Outcome, bool]:
        """Return a capture's outcome, and whether it counts towards giving up. `visit` is updated."""
        region = self._regions[request.profile]
        try:
            if (page := region.pages.get(request.context["page"])) is None:
                raise ContentError("the definition no longer has this page")
            is_usable = not (capture.failure or self._observe)
            if is_usable and csv_pages.is_read_in_parts(region, page, request, capture):
                outcome = csv_pages.read(region, page, request, capture, phases)
                if request.grants:
                    _refuse_passwords_in_records(outcome)
                return outcome, False
            reader = PageReader(region, page, request, capture, self._limit, self._observe, phases=phases)
            has_lost_password = capture.failure is not None and capture.failure.kind is Kind.EXPIRED
            if has_lost_password or reader.has_expired():
                visit["halted"] = "its session expired"
                failure = Failure(Kind.EXPIRED, visit["halted"])
                return Outcome(items=[Item(EXPIRED, {})], failure=failure), False
            if capture.failure:
                return Outcome(), True
            outcome = reader.outcome(set(visit.get(DONE, ())), may_narrow="stuck" not in visit)
            if reader.is_stuck:
                visit["stuck"] = True
            if request.grants:
                _refuse_passwords_in_records(outcome)
            outcome.passwords = passwords_of(outcome.requests)
            return outcome, reader.is_stuck
        except ContentError as error:
            return Outcome(failure=Failure(Kind.UNEXPECTED, str(error))), True


def _refuse_passwords_in_records(outcome: Outcome) -> None:
    """Raise ContentError if a record holds the value of a password field.

    Some sites ask for a case number in such a field. Once redacted, all those numbers would be the same.
    """
    if any(PASSWORD in names_in(repr(item.data)) for item in outcome.items if item.kind == RECORDS):
        raise ContentError(
            "a record holds what was sent in a password field, which is redacted. "
            "If that is no secret, give the page a 'url' and 'data' in place of 'click' and 'fill'"
        )
