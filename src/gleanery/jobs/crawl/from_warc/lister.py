"""The first pass over a run's sources, which lists their responses and notes what cannot be read."""

import contextlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path

from gleanery.engine.record_places import Place
from gleanery.jobs.crawl import corpus_items
from gleanery.jobs.crawl.config import EARLIER, JOB
from gleanery.jobs.crawl.from_warc.sources import Sources
from gleanery.model import urls
from gleanery.model.capture import Head
from gleanery.model.errors import InputError, WorkspaceError
from gleanery.model.request import digest, fingerprint
from gleanery.store import captures, runs
from gleanery.store.listing import Entry, Listing
from gleanery.warc import reader, records
from gleanery.warc.files import WarcFile
from gleanery.warc.splitter import Damage, NotSeekable, Span, Splitter
from gleanery.workspace.folder import Workspace

TRUNCATED, FAILED = "truncated", "failed"  # the flaws of an entry. One that failed may still be whole.
GONE = "gone"  # in place of a flaw, for an entry that is no response and marks when its page was found gone
DAMAGED, UNREADABLE = "damaged place", "file"  # the nouns by which problems are counted
MAX_PROBLEMS = 20  # that are told one by one

_RESPONSES = ("response", "resource", "revisit")
_FIRST_RECORDS = 200  # by so many, a file shows whether it holds responses
_LAST_CHUNK = re.compile(rb"(^|\n)0+[ \t]*(;[^\n]*)?\r?\n")


def check(sources: Sources) -> None:
    """Raise InputError if the sources plainly hold no response, before a run is opened for them."""
    problems = sources.problems.copy()
    if sources.has_own or any(sources.workspaces.values()):
        return
    for warc in sources.files:
        kinds = set()
        try:
            with warc.path.open("rb", buffering=0) as file:
                spans = (span for span in Splitter(file, warc).spans() if isinstance(span, Span))
                for span in itertools.islice(spans, _FIRST_RECORDS):
                    with contextlib.suppress(WorkspaceError):
                        kinds.add(reader.parse(span.start, warc.path, span.offset).kind)
        except (NotSeekable, OSError):  # The listing will show what it holds.
            return
        if not kinds.isdisjoint(_RESPONSES):
            return
        problems.append(_describe_useless(warc, kinds))
    problems += (f"{folder}: has archived no response." for folder in sources.workspaces)
    raise InputError("\n".join(problems[:MAX_PROBLEMS]))


def _describe_useless(warc: WarcFile, kinds: set[str]) -> str:
    """Return what is wrong with a file that holds no response, given the kinds of its records."""
    if "conversion" in kinds:
        return f"{warc.name}: holds only text, as a WET file does. Name the WARC file that it came from."
    if "metadata" in kinds:
        return f"{warc.name}: holds only metadata, as a WAT file does. Name the WARC file that it came from."
    if kinds:
        return f"{warc.name}: holds no archived response."
    fix = "Convert it with warcio recompress." if ".arc" in Path(warc.name).suffixes else "Check what it is."
    return f"{warc.name}: is not a WARC file, or has no whole record. {fix}"


class Lister:
    """Adds sources to a listing. Files that must be unpacked are written to `folder`."""

    def __init__(self, listing: Listing, folder: Path) -> None:
        self._listing, self._folder = listing, folder
        self._problems: list[str] = []
        self._counts = Counter[str]()

    def add_workspace(self, source: Workspace, path: str) -> Iterator[float]:
        """List a workspace from its store, which knows what is committed and what is erased."""
        if self._listing.has_source(path):
            return
        with source.store.read() as db:
            for stored, request in captures.archived(db):
                if request == fingerprint(stored.url):  # It is neither a rendering nor a form's response.
                    self._listing.add(_entry_of(stored, path))
                yield 0
            refreshes = [run for run in runs.list_all(db, JOB) if EARLIER in run.config]
        for run in refreshes:
            for item in corpus_items.stored(source, [run.id]):
                if item.kind == corpus_items.TOMBSTONE:
                    url = item.data["url"]
                    self._listing.add(Entry(urls.plain(url), url, run.started, 0, "", 0, GONE, []))
                yield 0
        self._finish(path)

    def add_file(self, warc: WarcFile) -> Iterator[float]:
        """List a file unless it is listed already, and yield the share of it that has been read."""
        if self._listing.has_source(name := _name_of(warc)):
            return
        for layer in itertools.count():
            problems, counts = self._problems.copy(), self._counts.copy()
            try:
                yield from self._add_records(warc)
                break
            except NotSeekable:
                self._listing.restart_source()
                self._problems, self._counts = problems, counts
                warc = yield from self._unpack(warc, self._folder / f"{digest(name) % 2**64:x}-{layer}.warc")
        self._finish(name)

    def problems_of(self, warc: WarcFile) -> tuple[list[str], dict[str, int]]:
        """Return a listed file's first problems in words, and the number of all by cause."""
        return self._listing.problems(_name_of(warc))

    def _add_records(self, warc: WarcFile) -> Iterator[float]:
        kinds, undated = set(), 0
        try:
            with warc.path.open("rb", buffering=0) as file:
                for span in Splitter(file, warc).spans():
                    if isinstance(span, Damage):
                        self._note_damage(warc, span)
                        continue
                    try:
                        record = reader.parse(span.start, warc.path, span.offset)
                    except WorkspaceError:
                        self._note_damage(warc, Damage(span.offset, "the record's header is not valid"))
                        continue
                    kinds.add(record.kind)
                    if entry := self._add_record(record, span, warc):
                        undated += not entry.time
                    yield (span.offset - warc.start) / (warc.end - warc.start)
        except OSError as error:
            self._note(UNREADABLE, f"{warc.name}: cannot be read: {error.strerror}.")
            return
        if undated:
            message = f"{warc.name}: {undated:,} of its records have no valid WARC-Date, and are dated 1970."
            self._problems.append(message)
        if not kinds:
            self._problems, self._counts = [], Counter()
        # A crawler that was stopped may leave a file with its warcinfo alone, which lacks nothing.
        if kinds.isdisjoint(_RESPONSES) and kinds != {"warcinfo"}:
            self._note(UNREADABLE, _describe_useless(warc, kinds))

    def _add_record(self, record: reader.Record, span: Span, warc: WarcFile) -> Entry | None:
        ids = record.get("WARC-Record-ID"), record.get("WARC-Concurrent-To")
        if record.kind == "request":
            if record.method() not in ("GET", ""):
                for record_id in filter(None, ids):
                    self._listing.add_not_get(record_id)
            return None
        if record.kind not in _RESPONSES:
            return None
        if (url := record.url) is None or not url.startswith("http"):  # such as dns:, metadata: and urn:
            if record.get("WARC-Target-URI").lower().lstrip("<").startswith(("http:", "https:")):
                self._note_damage(warc, Damage(span.offset, "the record's URL is not valid"))
            return None
        head, key, refers_to = record.head(), urls.plain(url), None
        if record.kind == "revisit":
            original = urls.fetchable(record.get("WARC-Refers-To-Target-URI").strip("<>")) or url
            refers_to = [
                record.get("WARC-Refers-To"),
                urls.plain(original),
                record.date("WARC-Refers-To-Date"),
            ]
        size = record.unread
        flaw = TRUNCATED if refers_to is None and _is_truncated(record, head, span) else ""
        place = list(Place(str(warc.path), span.offset, span.length, warc.start))
        fields = (key, url, record.time, head.status, head.get("content-type"), size, flaw, place)
        entry = Entry(*fields, *ids, record.get("WARC-Payload-Digest"), refers_to)
        self._listing.add(entry)
        return entry

    def _unpack(self, warc: WarcFile, path: Path) -> Generator[float, None, WarcFile]:
        with warc.path.open("rb", buffering=0) as file, path.open("wb") as target:
            for step in Splitter(file, warc).unpack(target):
                if isinstance(step, Damage):
                    self._note_damage(warc, step)
                yield 0
            target.flush()
            os.fsync(target.fileno())
        return WarcFile(f"{warc.name} (unpacked)", path.absolute(), 0, path.stat().st_size)

    def _note_damage(self, warc: WarcFile, damage: Damage) -> None:
        self._note(DAMAGED, f"{warc.name}: damaged at offset {damage.offset - warc.start}: {damage.cause}.")

    def _note(self, cause: str, message: str) -> None:
        self._counts[cause] += 1
        if len(self._problems) < MAX_PROBLEMS:
            self._problems.append(message)

    def _finish(self, name: str) -> None:
        self._listing.finish_source(name, self._problems, self._counts)
        self._problems, self._counts = [], Counter()


def _name_of(warc: WarcFile) -> str:
    return f"{warc.path} {warc.start}"


def _entry_of(stored: captures.StoredCapture, workspace: str) -> Entry:
    status = 200 if stored.original and stored.status == 304 else stored.status
    flaw = TRUNCATED if status == 206 else FAILED if stored.reason else ""
    place = list(Place(workspace, capture=stored.id))
    fields = (urls.plain(stored.url), stored.url, stored.time, status, stored.mime, stored.size, flaw, place)
    return Entry(*fields, id=records.urn(stored.id), digest=stored.digest)


def _is_truncated(record: reader.Record, head: Head, span: Span) -> bool:
    """Return whether a record holds only a part of its body. Not every tool marks such a record."""
    if record.get("WARC-Truncated") or record.get("WARC-Segment-Number") or head.status == 206:
        return True
    if span.end.rstrip().lower().endswith((b"</html>", b"%%eof")):
        return False
    if "chunked" in head.get("transfer-encoding").lower():
        return record.starts_with_chunk() and not _LAST_CHUNK.search(span.end)
    # The length of a compressed body says nothing of one that was stored decoded.
    length, is_encoded = (
        head.get("content-length"),
        any(name.endswith("content-encoding") for name in head.fields),
    )
    return not is_encoded and length.isdecimal() and len(length) < 20 and int(length) > record.unread
