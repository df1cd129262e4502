"""The order in which a site's links are fetched, learned from which parts of the site give wanted text.

A link waits in a lane, whose name joins its features: its language hint, its host, its first two folders
and its short query values. For each feature, the site's state counts the pages that were fetched and their
worth, from 0 for a useless page to 1 for new text in the most wanted language. A lane's expected worth is
computed from those counts for each batch, so learning rewrites no waiting request.

A folder that has not been tried is expected to be like its parent. That always beats a sibling which has
given nothing, so one big useless folder cannot hide a small good one.
"""

import functools
import itertools
import re
from collections.abc import Iterator

from gleanery.model import urls
from gleanery.model.request import Json

# A hint is what a link, or else its page, says of the language behind it: the most wanted, another
# wanted one, or neither. Each hint starts with the odds below, until the site's counts outweigh them.
BEST, WANTED, OTHER = 2, 1, 0
# The digit in a hint's name is OTHER, WANTED or BEST.
BY_LINK, BY_PAGE = ("link0", "link1", "link2"), ("page0", "page1", "page2")
NO_HINT, SITEMAP = "none", "sitemap"
_ODDS = {"link0": 1 / 9, "link1": 3, "link2": 9, "page0": 1 / 2, "page1": 1.5, "page2": 3}

# Past these, links share wider lanes, which keeps a site's state small.
MAX_FEATURES = {"host": 40, "folder": 100, "subfolder": 100, "query": 60, "lane": 150, "hint": 8}
MAX_VALUES = 12  # A query key with more values is an id or a page number.

UNTRIED_FACTOR = 0.85  # Of two folders that look equally good, the one that was tried goes first.
FOLDERS_PER_SURVEY = 8

_NUMBER = re.compile(r"\d{3,}")


def lane_of_hint(hint: str) -> str:
    """Return the lane that has only a hint, for a link into a site whose counts are not at hand."""
    return " ".join([hint, "", "", "", ""])  # a lane's name has five fields, and the other four are empty


# The lane of the links that end like unwanted files, while it is in doubt whether they are pages.
IN_DOUBT = lane_of_hint("ending")


def priority(lane: str) -> int:
    """Return a lane's priority, which is higher if its hint is the most wanted language.

    A link with the higher priority can move a request that already waits in another lane.
    """
    return 0 if lane.startswith((BY_LINK[BEST], BY_PAGE[BEST])) else -1


class SiteYield:
    """Reads and updates the counts in a site's state. Each is a pair of pages and their summed worth."""

    def __init__(self, state: Json) -> None:
        self._counts: dict[str, dict[str, list[float]]] = state.setdefault("yield", {})
        self._site: list[float] = state.setdefault("worth", [0, 0])
        self._values: dict[str, int] = state.setdefault("values", {})
        self._lane_cache: dict[tuple[str, str], str] = {}

    @property
    def mean_worth(self) -> float:
        """The site's mean worth for a page, which starts at one half."""
        return (self._site[1] + 0.5) / (self._site[0] + 1)

    def lane_of_link(self, url: str, hint: str) -> str:
        """Return the lane for a link within this site."""
        key = (hint, url if "?" in url or url.endswith("/") else url.rpartition("/")[0])
        if key not in self._lane_cache:  # Most of a page's links share a few folders.
            self._lane_cache[key] = self._build_lane(url, hint)
        return self._lane_cache[key]

    def _build_lane(self, url: str, hint: str) -> str:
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
        pairs = (
            "&".join(sorted(filter(None, map(self._query_feature, query.split("&")[:8])))) if query else ""
        )
        lane = f"{hint} {host} {first} {second} {pairs}"
        return lane if self._admit("lane", lane) else f"{hint} {host} {first}  "

    def learn(self, lane: str, worth: float) -> None:
        """Count a finished request of a lane, with a worth from 0 to 1."""
        if lane == IN_DOUBT:  # Its links are from all over the site, and say nothing of its text.
            return
        self._admit("hint", lane.partition(" ")[0])
        self._admit("lane", lane)
        for count in (self._site, *(self._counts.get(kind, {}).get(name) for kind, name in _features(lane))):
            if count:
                count[0] += 1
                count[1] += worth

    def choose(self, lanes: list[str], limit: int) -> Iterator[tuple[str, int]]:
        """Yield the best lanes, each with how many requests to take from it, and `limit` at most in all.

        What a batch takes from a lane, a folder and the site grows with what each has given so far.
        """
        ranked = sorted(((self._expected_worth(lane), lane) for lane in lanes), reverse=True)
        best = ranked[0][0]
        left = min(_quota(*self._site), limit)
        left_in: dict[str, int] = {}
        for expected, lane in ranked:
            # The surer the best lane is, the less reason there is to try another.
            if not left or expected < best * max(0.5, best - 0.05):
                break
            name = _folder(lane)
            folder = self._count("folder", name)
            pages, worth = self._count("lane", lane)
            quota = min(left, left_in.setdefault(name, _quota(*folder)), _quota(pages, worth + expected))
            left -= quota
            left_in[name] -= quota
            if quota:
                yield lane, quota

    def survey(self, lanes: list[str]) -> Iterator[tuple[str, int]]:
        """Return a lane of each of the least tried folders, to take one request from each."""

        def tried(lane: str) -> list[float]:
            counts = [
                self._count(kind, name)[0] for kind, name in _features(lane) if kind in ("folder", "query")
            ]
            return [min(counts), self._count("lane", lane)[0], -self._expected_worth(lane)]

        first_of_each: dict[str, str] = {}
        for lane in sorted(lanes, key=tried):
            first_of_each.setdefault(_folder(lane), lane)
        return ((lane, 1) for lane in itertools.islice(first_of_each.values(), FOLDERS_PER_SURVEY))

    def _expected_worth(self, lane: str) -> float:
        """Return the worth that the next page of a lane is expected to have."""
        site = expected = self.mean_worth
        factor = 1.0
        for kind, name in _features(lane):
            pages, worth = self._count(kind, name)
            if kind in ("host", "folder", "subfolder"):  # Each lies within the one before.
                expected = (worth + expected) / (pages + 1)
            elif kind == "lane":
                expected = (worth + _chance(_odds(expected) * factor)) / (pages + 1)
            else:  # Hints and queries cut across folders.
                prior = _chance(_odds(site) * _ODDS.get(name, 1))
                factor *= _odds((worth + prior) / (pages + 1)) / _odds(site)
        return expected if self._count("folder", _folder(lane))[0] else expected * UNTRIED_FACTOR

    def _count(self, kind: str, name: str) -> list[float]:
        return self._counts.get(kind, {}).get(name) or [0, 0]

    def _admit(self, kind: str, name: str) -> bool:
        """Start counting a feature if there is room for it, and return whether it is counted."""
        known = self._counts.setdefault(kind, {})
        if name not in known and len(known) < MAX_FEATURES[kind]:
            known[name] = [0, 0]
        return name in known

    def _query_feature(self, pair: str) -> str:
        """Return the feature for a query parameter: all of it, or its key alone if the value is an id."""
        key, _, value = pair.partition("=")
        if not value or len(key) > 24:
            return ""
        if len(value) > 12 or self._values.get(key, 0) > MAX_VALUES:
            return key if self._admit("query", key) else ""
        is_new = pair not in self._counts.get("query", ())
        if not self._admit("query", pair):
            return ""
        self._values[key] = self._values.get(key, 0) + is_new
        return pair


@functools.lru_cache(maxsize=4096)
def _features(lane: str) -> list[tuple[str, str]]:
    hint, host, first, second, pairs = lane.split(" ")
    nested = [("host", host), ("folder", f"{host}/{first}"), ("subfolder", f"{host}/{first}/{second}")]
    return [*nested, *(("query", pair) for pair in pairs.split("&") if pair), ("hint", hint), ("lane", lane)]


def _quota(pages: float, worth: float) -> int:
    return 1 + int(pages / 2 + 3 * worth)


def _folder(lane: str) -> str:
    return _features(lane)[1][1]


def _odds(chance: float) -> float:
    chance = min(max(chance, 1e-9), 1 - 1e-3)
    return chance / (1 - chance)


def _chance(odds: float) -> float:
    return odds / (1 + odds)
