"""The pairing of an old night's pages or rows with a new night's, by the rare texts that they share.

URLs and places in a list would not do, since they change with a session and as records come and go.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.page.learning.value_places import key_of

MAX_HOLDERS = 8  # A text that more places show tells none of them apart.
MIN_SHARE = 0.3  # of the rare texts of the place that has fewer


def pair(old: Sequence[Context], new: Sequence[Context]) -> list[tuple[Context, Context]]:
    """Return each old place with the new one that shows the same record, if there is one."""
    olds, news = [_texts(place) for place in old], [_texts(place) for place in new]
    holders = defaultdict(list)
    for number, texts in enumerate(news):
        for text in texts:
            holders[text].append(number)
    counts = Counter(text for texts in olds for text in texts)
    weights = {
        text: 1 / most
        for text in {*counts, *holders}
        if (most := max(counts[text], len(holders[text]))) <= MAX_HOLDERS
    }
    shared: dict[tuple[int, int], float] = defaultdict(float)
    for number, texts in enumerate(olds):
        for text in texts & weights.keys():
            for other in holders[text]:
                shared[number, other] += weights[text]
    paired: dict[int, int] = {}
    taken: set[int] = set()
    for one, other in sorted(shared, key=lambda both: (-shared[both], both)):
        least = min(sum(weights.get(text, 0) for text in texts) for texts in (olds[one], news[other]))
        if one not in paired and other not in taken and shared[one, other] >= MIN_SHARE * least:
            paired[one] = other
            taken.add(other)
    return [(old[one], new[other]) for one, other in sorted(paired.items())]


def _texts(place: Context) -> set[str]:
    """Return the texts of a place, with those that earlier pages have carried to it."""
    carried = (node for nodes in place.variables.values() if isinstance(nodes, list) for node in nodes)
    return {key_of(text).casefold() for node in (place.node, *carried) for text in node.stripped_strings}
