"""Pairs of documents that are translations of each other, by their links or by their URLs."""

import contextlib
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanery.jobs.crawl import corpus_items, url_language
from gleanery.jobs.crawl.corpus import Document
from gleanery.model import urls
from gleanery.model.progress import log
from gleanery.model.request import MAX_REDIRECTS, Json, Request, digest
from gleanery.model.units import count
from gleanery.store import requests
from gleanery.store.disk_map import DiskMap
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

MAX_CANDIDATES = 100  # for one page and one link or key
# Pages that only their URLs connect must also look alike:
MAX_SIZE_RATIO = 2.5  # between their compressed texts, which depends little on the script
MIN_NUMBERS, MIN_COMMON_NUMBERS = 4, 0.25  # where both have so many numbers, the share that they agree on

_NUMBER = re.compile(r"[0-9]{2,}")
_HOME = re.compile(r"(?i)/(?:[a-z]{2,3}(?:[-_]\w{2,4})?/?)?(?:index\.\w+)?")

Links = dict[str, bool]  # the URLs of translations, each with whether hreflang declares it


class _Side(NamedTuple):
    """A document that may be one side of a pair."""

    number: int
    record: Json
    links: Links

    @property
    def url(self) -> str:
        return urls.plain(self.record["url"])

    @property
    def language(self) -> str:
        return str(self.record["language"])


def find(
    workspace: Workspace, run: Run, documents: Iterable[Document], *, duplicates: bool, is_quiet: bool = False
) -> Iterator[Json]:
    """Yield the pairs that links give, and then those that URLs give. If there are none, warn why.

    `duplicates` says whether duplicates take part, and `is_quiet` leaves the warning out.
    """
    visits = corpus_items.visits_of(run)[::-1]
    with contextlib.closing(_Pairing(run.config["options"]["langs_of_interest"])) as pairing:
        dropped = 0
        for record, item_data, _ in documents:
            if record["duplicate"] and not duplicates:
                dropped += 1
                continue
            yield from pairing.add(
                record, _after_redirects(workspace, visits, item_data.get("translations", {}))
            )
        yield from pairing.by_url()
        if not (pairing.pairs or is_quiet):
            fix = f" --drop-duplicates left out {count(dropped, 'document')}." if dropped else ""
            log.warning("there are no pairs: %s%s", pairing.why_none(), fix)


class _Pairing:
    """Finds the pairs among documents, which wait on disk."""

    def __init__(self, wanted: list[str]) -> None:
        self._wanted = wanted
        self._sides, self._index = DiskMap(), DiskMap()
        self._languages = Counter[str]()
        self._linking = self._unlike = self.pairs = 0

    def close(self) -> None:
        self._sides.close()
        self._index.close()

    def add(self, record: Json, links: Links) -> Iterator[Json]:
        """Remember a document, and yield its pairs with the earlier ones that it is linked with.

        An hreflang link is enough, unless its target declares only other alternates. Any other link must be
        returned, since a language menu often leads to the home page.
        """
        side = _Side(self._languages.total(), record, links)
        candidates = [number for url in links for number in self._find(f"at {url}", 1)]
        for other in map(self._side, dict.fromkeys([*candidates, *self._find(f"declaring {side.url}")])):
            linked_by = _linked_by(links, other.url, other.links, side.url)
            if linked_by and other.language != side.language:
                self._note(side, [f"linked {side.number} {other.language}"])
                self._note(other, [f"linked {other.number} {side.language}"])
                yield self._pair(side, other, linked_by)
        self._sides.add([side.number], zlib.compress(json.dumps(side).encode(), 1))
        self._note(side, [f"at {side.url}", *(f"declaring {url}" for url in links if links[url])])
        for key in self._keys(side):
            self._note(side, [f"key {key.text}", *[f"marked {side.language} {key.text}"] * key.is_marked])
        self._languages[side.language] += 1
        self._linking += bool(links)

    def by_url(self) -> Iterator[Json]:
        """Yield the pairs whose URLs differ only in their language, unless links or their texts deny it."""
        for side in map(self._side, range(self._languages.total() if len(self._languages) > 1 else 0)):
            earlier = {
                n for key in self._keys(side) for n in self._find(f"key {key.text}") if n < side.number
            }
            for other in map(self._side, sorted(earlier)):
                if other.language == side.language or not self._have_twin_urls(side, other):
                    continue
                if self._has_other_translation(side, other) or self._has_other_translation(other, side):
                    continue
                if _look_alike(side.record["text"], other.record["text"]):
                    yield self._pair(side, other, "url")
                else:
                    self._unlike += 1

    def why_none(self) -> str:
        """Return why no pair was found, with the counts and what to do."""
        held = ", ".join(f"{code} {number:,}" for code, number in self._languages.most_common())
        documents = count(self._languages.total(), "document") + (f" ({held})" if held else "")
        if len(self._languages) > 1:
            by_url = (
                "where URLs differ only in their language, the texts do not agree in length or numbers "
                f"({count(self._unlike, 'pair')})"
                if self._unlike
                else "no URLs match apart from their language"
            )
            return (
                f"of {documents}, {self._linking:,} link to a translation, none of them both ways or by "
                f"hreflang within the export, and {by_url}. "
                "If the crawl stopped early, resume it. Otherwise pair the pages by "
                "their text: export with --format warc2text, for Bitextor."
            )
        if len(self._wanted) < 2:
            fix = (
                f"The crawl wants only {self._wanted[0]}. Name two with --language, or in langs_of_interest."
            )
        else:
            fix = "Add seeds in the other languages, or resume the crawl, and leave none out with --language."
        return f"a pair needs two languages, and the export has {documents}. {fix}"

    def _have_twin_urls(self, side: _Side, other: _Side) -> bool:
        other_keys = {key.text: key for key in self._keys(other)}
        for key in self._keys(side):
            if not (other_key := other_keys.get(key.text)):
                continue
            if key.is_marked and other_key.is_marked:
                return True
            # A page without a marker is in the site's default language, unless that has a marked page too.
            marked, unmarked = (key, other) if key.is_marked else (other_key, side)
            is_sure = marked.is_marked and not marked.is_doubtful
            if is_sure and not self._find(f"marked {unmarked.language} {key.text}", 1):
                return True
        return False

    def _has_other_translation(self, side: _Side, other: _Side) -> bool:
        """Return whether links pair a page in the other's language, or it declares only other pages."""
        declared = [url for url in side.links if side.links[url] and not _HOME.fullmatch(urls.target(url))]
        is_denied = bool(declared) and other.url not in side.links
        return is_denied or bool(self._find(f"linked {side.number} {other.language}", 1))

    def _pair(self, side: _Side, other: _Side, linked_by: str) -> Json:
        self.pairs += 1
        source, target = sorted((side, other), key=lambda one: one.language)
        return {"source": source.record, "target": target.record, "linked_by": linked_by}

    def _keys(self, side: _Side) -> list[url_language.Key]:
        return url_language.keys(side.url, side.language, self._wanted)

    def _note(self, side: _Side, terms: Iterable[str]) -> None:
        self._index.add(map(digest, terms), b"%d" % side.number)

    def _find(self, term: str, limit: int = MAX_CANDIDATES) -> list[int]:
        """Return the numbers of the newest documents that were noted under a term."""
        return list(map(int, self._index.get(digest(term), limit)))

    def _side(self, number: int) -> _Side:
        return _Side(*json.loads(zlib.decompress(self._sides.get(number)[0])))


def _look_alike(text: str, other: str) -> bool:
    """Return whether two texts could be translations of each other, by their sizes and their numbers."""
    smaller, larger = sorted(len(zlib.compress(one.encode(), 1)) for one in (text, other))
    fewer, more = sorted((set(_NUMBER.findall(one)) for one in (text, other)), key=len)
    numbers_agree = len(fewer) < MIN_NUMBERS or len(fewer & more) >= MIN_COMMON_NUMBERS * len(fewer)
    return larger <= MAX_SIZE_RATIO * smaller and numbers_agree


def _linked_by(links: Links, other_url: str, other_links: Links, url: str) -> str:
    """Return how two documents are linked as translations, or "" if they are not."""
    there, back = links.get(other_url), other_links.get(url)
    if there is not None and back is not None:
        return "hreflang" if there or back else "language links"
    return (
        "hreflang" if (there and not any(other_links.values())) or (back and not any(links.values())) else ""
    )


def _after_redirects(workspace: Workspace, visits: list[int], links: Links) -> Links:
    """Return the links with each URL replaced by the end of its redirects, by the first run that has it."""
    targets: Links = {}
    with workspace.store.read() as db:
        for url, is_declared in links.items():
            entries = (requests.find(db, run, Request(url)) for run in visits)
            last, entry = (
                url,
                next((one for one in entries if one and one.state is requests.State.DONE), None),
            )
            for _ in range(MAX_REDIRECTS):
                if not entry or not entry.location:
                    break
                last, entry = urls.plain(entry.location), requests.redirect_target(db, entry)
            targets[last] = is_declared or targets.get(last, False)
    return targets
