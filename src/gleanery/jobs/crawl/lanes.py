"""Which parts of a site pay, learned from the site's own yield.

A link waits in a lane, named by its hint, its host, its first two folders and its short query
values. Each of those features counts the pages fetched with it, and their worth. A lane's promise
is worked out from the counts whenever a turn begins, so learning rewrites no waiting request.

A folder that has not been tried takes its parent's promise. That always beats a sibling which has
given nothing, so one big barren folder cannot hide a small one.
"""

import functools
import itertools
import re
from collections.abc import Iterator

from gleanery.model import urls
from gleanery.model.request import Json

# What a link, or else the page that it stands on, says of its language: the most wanted one,
# another wanted one, or neither. Each has the odds that it starts with, until the site shows better.
BEST, WANTED, OTHER = 2, 1, 0
BY_LINK, BY_PAGE = ("link0", "link1", "link2"), ("page0", "page1", "page2")
NO_HINT, SITEMAP = "none", "sitemap"
_ODDS = {"link0": 1 / 9, "link1": 3, "link2": 9, "page0": 1 / 2, "page1": 1.5, "page2": 3}

# Past these, links share wider lanes, which keeps a site's state small.
MOST = {"host": 40, "folder": 100, "subfolder": 100, "query": 60, "lane": 150, "hint": 8}
MOST_VALUES = 12  # a query key with more is an id or a page number

UNTRIED = 0.85  # of two folders that promise the same, the one that has shown it goes first
SURVEYED = 8  # folders in one turn

_NUMBER = re.compile(r"\d{3,}")


def unplaced(hint: str) -> str:
    """For a link into another site, whose counts are not at hand."""
    return f"{hint}    "


def priority(lane: str) -> int:
    """Links that promise the most wanted language have the higher one, and so can move one that waits."""
    return 0 if lane.startswith((BY_LINK[BEST], BY_PAGE[BEST])) else -1


class Yield:
    """A view of the counts in a site's state, each a pair of pages and worth."""

    def __init__(self, state: Json) -> None:
        self._counts: dict[str, dict[str, list[float]]] = state.setdefault("yield", {})
        self._site: list[float] = state.setdefault("worth", [0, 0])
        self._values: dict[str, int] = state.setdefault("values", {})
        self._placed: dict[tuple[str, str], str] = {}

    @property
    def rate(self) -> float:
        return (self._site[1] + 0.5) / (self._site[0] + 1)

    def place(self, url: str, hint: str) -> str:
        """The lane for a link within this site."""
        key = (hint, url if "?" in url or url.endswith("/") else url.rpartition("/")[0])
        if key not in self._placed:  # most of a page's links share a few folders
            self._placed[key] = self._place(url, hint)
        return self._placed[key]

    def _place(self, url: str, hint: str) -> str:
        path, _, query = urls.target(url).partition("?")
        folders = path.split("/")[1:-1]
        if folders and path.endswith("/") and len(folders[-1]) > 12:  # "/a-long-title/" is a page
            folders.pop()
        host = urls.authority(url)
        host = host if self._admit("host", host) else "*"
        first = _NUMBER.sub("0", folders[0][:40]) if folders else ""
        first = first if self._admit("folder", f"{host}/{first}") else "*"
        second = _NUMBER.sub("0", folders[1][:40]) if len(folders) > 1 else ""
        second = second if second and self._admit("subfolder", f"{host}/{first}/{second}") else ""
        pairs = "&".join(sorted(filter(None, map(self._of_pair, query.split("&")[:8])))) if query else ""
        lane = f"{hint} {host} {first} {second} {pairs}"
        return lane if self._admit("lane", lane) else f"{hint} {host} {first}  "

    def learn(self, lane: str, worth: float) -> None:
        """Count a request of this lane. Its worth is from 0 to 1."""
        self._admit("hint", lane.partition(" ")[0])
        self._admit("lane", lane)
        for count in (self._site, *(self._counts.get(kind, {}).get(name) for kind, name in _features(lane))):
            if count:
                count[0] += 1
                count[1] += worth

    def choose(self, lanes: list[str], most: int) -> Iterator[tuple[str, int]]:
        """The most promising. A turn stakes on a lane, a folder and the site about what each has shown."""
        ranked = sorted(((self._promise(lane), lane) for lane in lanes), reverse=True)
        best, left = ranked[0][0], min(_stake(*self._site), most)
        left_in: dict[str, int] = {}
        for promise, lane in ranked:
            # The surer the best lane is, the less reason there is to try another.
            if not left or promise < best * max(0.5, best - 0.05):
                break
            folder = self._count("folder", name := _folder(lane))
            pages, worth = self._count("lane", lane)
            stake = min(left, left_in.setdefault(name, _stake(*folder)), _stake(pages, worth + promise))
            left, left_in[name] = left - stake, left_in[name] - stake
            if stake:
                yield lane, stake

    def survey(self, lanes: list[str]) -> Iterator[tuple[str, int]]:
        """The least tried, for one page each."""

        def tried(lane: str) -> list[float]:
            counts = [
                self._count(kind, name)[0] for kind, name in _features(lane) if kind in ("folder", "query")
            ]
            return [min(counts), self._count("lane", lane)[0], -self._promise(lane)]

        first_of_each: dict[str, str] = {}
        for lane in sorted(lanes, key=tried):
            first_of_each.setdefault(_folder(lane), lane)
        return ((lane, 1) for lane in itertools.islice(first_of_each.values(), SURVEYED))

    def _promise(self, lane: str) -> float:
        site = promise = self.rate
        factor = 1.0
        for kind, name in _features(lane):
            pages, worth = self._count(kind, name)
            if kind in ("host", "folder", "subfolder"):  # each lies within the last
                promise = (worth + promise) / (pages + 1)
            elif kind == "lane":
                promise = (worth + _chance(_odds(promise) * factor)) / (pages + 1)
            else:  # these cut across folders
                prior = _chance(_odds(site) * _ODDS.get(name, 1))
                factor *= _odds((worth + prior) / (pages + 1)) / _odds(site)
        return promise if self._count("folder", _folder(lane))[0] else promise * UNTRIED

    def _count(self, kind: str, name: str) -> list[float]:
        return self._counts.get(kind, {}).get(name) or [0, 0]

    def _admit(self, kind: str, name: str) -> bool:
        known = self._counts.setdefault(kind, {})
        if name not in known and len(known) < MOST[kind]:
            known[name] = [0, 0]
        return name in known

    def _of_pair(self, pair: str) -> str:
        """The feature for a part of a query: all of it, or its key alone where the value is an id."""
        key, _, value = pair.partition("=")
        if not value or len(key) > 24:
            return ""
        if len(value) > 12 or self._values.get(key, 0) > MOST_VALUES:
            return key if self._admit("query", key) else ""
        is_new = pair not in self._counts.get("query", ())
        if not self._admit("query", pair):
            return ""
        self._values[key] = self._values.get(key, 0) + is_new
        return pair


@functools.lru_cache(maxsize=4096)
def _features(lane: str) -> list[tuple[str, str]]:
    hint, host, first, second, pairs = lane.split(" ")
    places = [("host", host), ("folder", f"{host}/{first}"), ("subfolder", f"{host}/{first}/{second}")]
    return [*places, *(("query", pair) for pair in pairs.split("&") if pair), ("hint", hint), ("lane", lane)]


def _stake(pages: float, worth: float) -> int:
    return 1 + int(pages / 2 + 3 * worth)


def _folder(lane: str) -> str:
    return _features(lane)[1][1]


def _odds(chance: float) -> float:
    chance = min(max(chance, 1e-9), 1 - 1e-3)
    return chance / (1 - chance)


def _chance(odds: float) -> float:
    return odds / (1 + odds)
