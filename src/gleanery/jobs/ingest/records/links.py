"""The groups of a night's drafts that may bear on each other.

Two drafts do if they share a key, or lead to one profile, or to two profiles that a review compares. All
other groups can be merged and matched without them, so a night needs only a few groups in memory at a time.
"""

import itertools
from array import array
from collections.abc import Iterable, Iterator

from gleanery.jobs.ingest.records.keys import Key

_PARTS = 256


class Links:
    """A union-find of drafts, which are known by their numbers, and of profiles."""

    def __init__(self, drafts: int) -> None:
        self._size = drafts
        self._parents = array("i", range(drafts))  # a group's root is its lowest number
        self._added = array("i")
        self._by_profile: dict[str, int] = {}  # a member of each profile's group
        self._with_profiles = array("i")
        # The hashes of keys, and the draft that has each. One dict of them all would take too much memory.
        self._keys = [(array("q"), array("i")) for _ in range(_PARTS)]
        self._searched = [0] * _PARTS  # how many of each part's hashes were looked up in the store

    def add(self, draft: int, keys: Iterable[Key]) -> None:
        """Add a draft with its keys."""
        self._added.append(draft)
        for key in keys:
            for value in key.kept if key.kept == key.sought else {*key.kept, *key.sought}:
                values, drafts = self._keys[(value >> 56) % _PARTS]
                values.append(value)
                drafts.append(draft)

    def hashes(self) -> Iterator[Iterable[int]]:
        """Yield in parts the hashes of all keys so far."""
        return (values for values, _ in self._keys)

    def new_keys(self) -> Iterator[dict[int, int]]:
        """Yield in parts the hashes that were added since the last call, each with a draft that has it."""
        found: dict[int, int] = {}
        for part, (values, drafts) in enumerate(self._keys):
            start, self._searched[part] = self._searched[part], len(values)
            found.update(zip(values[start:], drafts[start:], strict=True))
            if len(found) >= 1000:
                yield found
                found = {}
        yield found

    def add_profile(self, draft: int, profile: str) -> None:
        """Note that a draft shares a key with a stored profile."""
        self._with_profiles.append(draft)
        self._join(draft, self._by_profile.setdefault(profile, draft))

    def join_profiles(self, profiles: Iterable[str]) -> None:
        """Put these profiles in one group, whether or not a draft leads to each of them."""
        self._parents.append(node := len(self._parents))
        for profile in profiles:
            self._join(node, self._by_profile.setdefault(profile, node))

    def join_all(self) -> None:
        """Make one group of all drafts, and count it as leading to a profile."""
        for first, second in itertools.pairwise(self._added):
            self._join(first, second)
        self._with_profiles += self._added[:1]

    def groups(self) -> Iterator[tuple[list[int], bool]]:
        """Yield each group's drafts in order, and whether any leads to a profile. Add nothing after this."""
        self._by_profile.clear()
        while self._keys:
            values, drafts = self._keys.pop()
            firsts: dict[int, int] = {}
            for value, draft in zip(values, drafts, strict=True) if len(set(values)) < len(values) else ():
                if (first := firsts.setdefault(value, draft)) != draft:
                    self._join(first, draft)
        roots, has_profile = self._parents, bytearray(self._size)
        for draft in range(self._size):  # a parent has a lower number, so it already points to its root
            roots[draft] = roots[roots[draft]]
        for draft in self._with_profiles:
            has_profile[roots[draft]] = True
        in_order = array("i", sorted(sorted(self._added), key=roots.__getitem__))
        for root, members in itertools.groupby(in_order, roots.__getitem__):
            yield list(members), bool(has_profile[root])

    def _join(self, first: int, second: int) -> None:
        if first != second:
            low, high = sorted((self._root(first), self._root(second)))
            self._parents[high] = low

    def _root(self, node: int) -> int:
        parents = self._parents
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node
