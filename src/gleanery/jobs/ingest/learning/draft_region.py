"""A region that is being learned: its pages, its text, and what it gives on the pages that were sampled."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest.definitions import conversions
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.project import REGIONS, SCHEMAS, Project
from gleanery.jobs.ingest.definitions.region import Region, load, settings
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.diagnosis import Diagnosis
from gleanery.jobs.ingest.dry_run import DryRun, extract
from gleanery.jobs.ingest.fetch import navigation
from gleanery.jobs.ingest.fetch.handler import IngestHandler
from gleanery.jobs.ingest.fetch.replay import Recorded, Replayed, walk
from gleanery.jobs.ingest.learning.field_words import Target
from gleanery.jobs.ingest.learning.region_text import Block, lines
from gleanery.model.capture import Capture
from gleanery.model.errors import ContentError, GleaneryError, InputError
from gleanery.model.outcome import Outcome
from gleanery.model.request import Request
from gleanery.page.formats import readers

CODE = "learned"
ENTRY = "entry"  # the one entity of a region that has columns of its own, and no schema

_LOCALES = ("en-US", "en-GB", "de-DE")  # one for each common way to write dates and numbers


class Sample(Protocol):
    """A page that was fetched."""

    capture: Capture


class Sampler(Protocol):
    """What fetches the few pages that a region is learned from."""

    @property
    def samples(self) -> Mapping[str, Sample]:
        """The pages so far, by the URLs that were asked for."""

    @property
    def failures(self) -> Mapping[str, str]:
        """Why each URL without a sample has none."""

    def fetch(self, urls: Iterable[str]) -> Mapping[str, Sample]:
        """Return the sample of each URL that gives a page."""


def contexts_of(region: Region, samples: Mapping[str, Sample]) -> dict[str, Context]:
    """Return the context of each sample as a region's first page, by URL. Raise GleaneryError."""
    contexts = {}
    for url, sample in samples.items():
        try:
            tree = readers.read(Request(url), sample.capture)
        except ContentError as error:
            raise GleaneryError(f"{url}: {error}.") from None
        contexts[url] = navigation.context_of(region, tree, sample.capture.time, 200, {})
    return contexts


def replay_samples(region: Region, sampler: Sampler, diagnosis: Diagnosis) -> Replayed:
    """Return what an ingest finds on the sampled pages. Nothing is fetched."""
    first = navigation.first_request(region, max(one.capture.time for one in sampler.samples.values()))
    handler, replayed = IngestHandler({region.code: region}, None, diagnosis.observe), Replayed()
    exchanges = walk([first], _SampledSite(sampler), handler, diagnosis.watch)
    replayed.add_visit(0, "", (exchange for exchange in exchanges if exchange.response))
    return replayed


class _SampledSite(NamedTuple):
    """A site that answers from a sampler's pages."""

    sampler: Sampler

    def answer(self, request: Request, parent: str, /) -> Capture | Recorded:
        sample = self.sampler.samples.get(request.url) if request.method == "GET" else None
        return sample.capture if sample else Recorded(Outcome())


class DraftRegion:
    """A region to which learners add pages. `folder` is the project that it is meant for.

    Without a schema, a learner must put the region's own `entities` in its `head`.
    """

    def __init__(self, schema: str | None, folder: Path | None, sampler: Sampler) -> None:
        self.sampler, self.pages = sampler, Block()
        self.warnings: list[str] = []
        self.is_complete = True  # False if it needs the user's hand before it is run
        self._project = Project.open(folder) if folder else Project(Path(), {})
        known = self._project.names(SCHEMAS)
        if schema is not None and (schema := schema.lower()) not in known:
            own = "" if folder else " For a schema of your own, add --project."
            raise InputError(f"there is no schema {schema!r}. {suggest(schema, known)}{own}")
        stand_in = {ENTRY: {"fields": {"name": "text"}, "keys": ["name"]}}
        self.head = Block(schema=schema) if schema else Block(entities=stand_in)
        self._filled: dict[str, tuple[Target, Sequence[str]]] = {}
        no_pages = {"start": {"url": "http://site.example/", "record": {}}}
        self._blank = self._load("\n".join(lines(Block(self.head, pages=no_pages))))
        self.root, own_conventions = self._blank.root, self._blank.conventions
        others = {name: replace(own_conventions, locale=conversions.locale(name)) for name in _LOCALES}
        self._conventions = {"": own_conventions} if "locale" in settings(self._project) else others

    @property
    def text(self) -> str:
        """The region's YAML."""
        return "\n".join(lines(Block(self.head, pages=self.pages)))

    def fall_short(self, warning: str) -> None:
        """Note something that the user must settle."""
        self.warnings.append(warning)
        self.is_complete = False

    def read(self, urls: Iterable[str]) -> dict[str, Context]:
        """Return the context of each URL that gives a page, as an ingest reads it."""
        return contexts_of(self._blank, self.sampler.fetch(urls))

    def converts(self, target: Target, texts: Sequence[str]) -> bool:
        """Return whether nearly all of some texts read as a field's type."""
        counts = (len(self._values(name, target, texts)) for name in self._conventions)
        return target.entity.fields[target.field].is_list or max(counts) >= 0.8 * len(texts)

    def block_of(self, record: Block, entity: EntityType) -> Block:
        """Return the part of a record that is an entity's, and add it if it is missing."""
        if entity.parent is None:
            return record
        block: Block = self.block_of(record, entity.parent).setdefault(entity.name, Block())
        return block

    def fill(self, record: Block, target: Target, spec: object, texts: Sequence[str]) -> None:
        """Give a field its value. `texts` are what the value gives on the samples."""
        self.block_of(record, target.entity)[target.field] = spec
        self._filled[target.label] = target, texts

    def has(self, target: Target) -> bool:
        """Return whether a field has a value."""
        return target.label in self._filled

    def finish(self) -> DryRun:
        """Settle the locale and check the keys. Return what an ingest finds on the sampled pages."""
        self._choose_locale()
        self._check_keys()
        region = self._load(self.text)
        diagnosis = Diagnosis(region)
        replayed = replay_samples(region, self.sampler, diagnosis)
        found = extract(region, replayed, is_sample=True)
        records = [*found.records, *found.rejected]
        values: dict[str, object] = {
            f"{name}.{key}": cell.value
            for record in reversed(records[:50])
            for name, entity, _ in reversed(list(record.walk(self.root.name)))
            for key, cell in entity.cells.items()
        }
        problems = [*found.gaps, *found.warnings, *([] if records else ["no record was found"])]
        self.is_complete &= bool(found.records) and not (found.gaps or found.rejected)
        return DryRun(replayed.pages, len(records), diagnosis.fields(), values, problems, diagnosis.notes())

    def _load(self, text: str) -> Region:
        path = self._project.names(REGIONS)[CODE] = f"{REGIONS}/{CODE}.yaml"
        self._project.texts[path] = text
        return load(self._project, CODE)

    def _values(self, locale: str, target: Target, texts: Sequence[str]) -> list[object]:
        values: list[object] = []
        for text in texts:
            with contextlib.suppress(ValueError):
                values.append(self._conventions[locale].read(target.kind, text, conversions.ANY_DAY))
        return values

    def _choose_locale(self) -> None:
        """Name the locale that reads the most texts, unless another reads as many and differently."""
        if "" in self._conventions:
            return
        read = {
            name: [value for field in self._filled.values() for value in self._values(name, *field)]
            for name in _LOCALES
        }
        best = max(read, key=lambda name: len(read[name]))
        if all(values == read[best] or len(values) < len(read[best]) for values in read.values()):
            if any(values != read[best] for values in read.values()):
                self.head["locale"] = best
            return
        self.head["# locale: en-US  # or en-GB, de-DE and so on"] = None
        self.fall_short(
            "the samples do not show whether a date has its day or its month first, or how numbers are "
            "written. Set the locale in the region or in project.yaml."
        )

    def _check_keys(self) -> None:
        def name(path: Sequence[str]) -> str:
            return ".".join(path)

        def is_filled(path: Sequence[str]) -> bool:
            parts = self.root.field_at(tuple(path)).parts[:2]
            return name(path) in self._filled or bool(parts and all(part in self._filled for part in parts))

        unfilled = [key for key in self.root.keys if not all(map(is_filled, key))]
        names = "; ".join(" with ".join(map(name, key)) for key in unfilled)
        if len(unfilled) == len(self.root.keys):
            self.fall_short(f"no key is filled, so no record would be kept. Fill one of these: {names}.")
        elif unfilled:
            self.warnings.append(f"these keys are unfilled, so records are matched by the others: {names}.")
