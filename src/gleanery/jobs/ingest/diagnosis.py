"""What each part of a definition matched while a region was tried, and why the others did not."""

import contextlib
import itertools
from dataclasses import dataclass

from gleanery.jobs.ingest import hints
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import Follow, PageSpec, RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.values import Piece, Value, bind
from gleanery.jobs.ingest.fetch import navigation
from gleanery.jobs.ingest.fetch.replay import Exchange
from gleanery.model.errors import ContentError
from gleanery.model.failure import Kind
from gleanery.page.formats import readers

MAX_PAGES_OF_A_KIND = 3  # only so many are examined, since each is parsed a second time
MAX_MATCHES_OF_A_RECORD = 5


@dataclass(slots=True)
class FieldMatches:
    """How one field of a definition fared on the pages that were tried."""

    attempts: int = 0
    matched: int = 0
    text: str = ""  # the first text that it matched
    unshaped: str = ""  # what a regex or another shaper made that text from
    hint: str = ""  # why it matched nothing, at the first place where that happened


class Diagnosis:
    """Collects what a definition matches. Pass `observe` and `watch` to a replay, then read the results."""

    def __init__(self, region: Region) -> None:
        self._region = region
        self._fields: dict[str, FieldMatches] = {}
        self._unreached: dict[str, str] = {}  # why a field was never looked for
        self._failures: dict[tuple[str, str], str] = {}  # by page and key
        self._dead_ends: dict[tuple[str, str], str] = {}  # by page and the page that it should lead to
        self._followed: set[tuple[str, str]] = set()
        self._examined: dict[tuple[str, bool], int] = {}

    def observe(self, spec: RecordSpec, context: Context, name: str, found: list[Piece]) -> None:
        """Note the texts that one field matched in one record, or why it matched none."""
        tried = self._fields.setdefault(f"{spec.type.name}.{name}", FieldMatches())
        tried.attempts += 1
        tried.matched += bool(found)
        if found and not tried.text:
            tried.text = " | ".join(dict.fromkeys(text for text, _ in found))
            tried.unshaped = hints.text_before_shaping(spec.fields[name], context)
        if not found and not tried.hint:
            tried.hint = hints.hint(spec.fields[name], context)

    def watch(self, exchange: Exchange) -> None:
        """Examine a replayed page for failed checks, and for records and ways that match nothing."""
        request, response, failure = exchange.request, exchange.response, exchange.outcome.failure
        page = self._region.pages.get(request.context["page"])
        if page is None or response is None or response.head.location:
            return
        self._followed |= {(page.name, child.context["page"]) for child in exchange.outcome.requests}
        kind = (page.name, failure is None)
        if (failure and failure.kind is not Kind.UNEXPECTED) or self._examined.get(
            kind
        ) == MAX_PAGES_OF_A_KIND:
            return
        self._examined[kind] = self._examined.get(kind, 0) + 1
        with contextlib.suppress(ContentError):  # the page's own failure reports it
            tree = readers.read(request, response, page.format, page.encoding, page.parts)
            context = navigation.context_of(
                self._region, tree, response.time, response.head.status, request.context
            )
            self._examine(page, bind(page.let, context), request.identity, has_failed=failure is not None)

    def fields(self) -> dict[str, FieldMatches]:
        """Return every field of the definition, by its entity and name."""
        records = (spec for page in self._region.pages.values() for spec in page.records)
        fields = dict(self._fields)
        for label in (label for spec in records for label in spec.labels()):
            fields.setdefault(label, FieldMatches(hint=self._unreached.get(label, "its page was never read")))
        return fields

    def notes(self) -> list[str]:
        """Return why pages failed their checks, and why follows led nowhere."""
        dead_ends = (note for way, note in self._dead_ends.items() if way not in self._followed)
        return [*self._failures.values(), *dead_ends]

    def _examine(self, page: PageSpec, context: Context, url: str, *, has_failed: bool) -> None:
        if has_failed:
            checks: dict[str, Value | None] = {f"let {name}": value for name, value in page.let.items()}
            checks["expect"] = page.expect
            checks["total"] = page.total if context.variables["page"] == 1 else None  # later pages need none
            for key, value in checks.items():
                if value and not value.holds(context):
                    note = f"'{key}' fails on {url}: {hints.hint(value, context)}"
                    self._failures.setdefault((page.name, key), note)
            return
        for spec in page.records:
            self._examine_record(spec, context)
        for follow in page.follows:
            if cause := _dead_end(follow, context):
                note = f"{url} leads to no {follow.page} page: {cause}"
                self._dead_ends.setdefault((page.name, follow.page), note)

    def _examine_record(self, spec: RecordSpec, context: Context) -> None:
        admitted = list(itertools.islice(spec.repeat.contexts(context), MAX_MATCHES_OF_A_RECORD))
        if not admitted:
            cause = hints.repeat_hint(spec.repeat, context)
            for label in spec.labels():
                self._unreached.setdefault(label, cause)
        for inner, child in itertools.product(admitted, spec.children):
            self._examine_record(child, inner)


def _dead_end(follow: Follow, context: Context) -> str:
    """Return why a follow would lead nowhere from this page, judged by its first match."""
    first = next(follow.repeat.contexts(context), None)
    if first is None:
        return hints.repeat_hint(follow.repeat, context)
    if follow.click and not follow.click.nodes(first):
        return f"'click' finds nothing: {hints.hint(follow.click, first)}"
    return ""
