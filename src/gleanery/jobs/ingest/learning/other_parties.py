"""The parts of a page that are about someone else or an earlier time, such as "Attorney" or "Prior arrests".

Their labels are those of the record itself, so only their titles show that they are not its own.
"""

import re
from collections.abc import Iterator

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.learning.field_words import Target, words
from gleanery.page.document import Element
from gleanery.page.labels.label_signs import normalize_label
from gleanery.page.tree import elements, is_data, line_of

MAX_TITLE_WORDS = 4

_TITLES = ("h2", "h3", "h4", "h5", "h6", "legend", "caption", "summary")
_SOMEONE_ELSE = re.compile(
    r"(?i)\b(officer|deputy|attorney|lawyer|counsel|judge|victim|witness|co-?defendant|visitor|kin|emergency"
    r"|agent|bondsman|inspector|alias)(s|es)?\b"
)
_EARLIER = re.compile(r"(?i)\b(previous|priors?|past|former|criminal history|(booking|arrest) history)\b")


def names_someone_else(title: str) -> bool:
    """Return whether a title or a column's heading names a person who is not the record's subject."""
    return bool(_SOMEONE_ELSE.search(title))


def title_over(label: str, target: Target, place: Context) -> str | None:
    """Return the title of such a part that shows a label or a heading, unless the field belongs there."""
    if is_data(place.node):
        return None
    memo, root = place.tree.memo, place.tree.root
    if ("other parties", root) not in memo:
        memo["other parties", root] = list(_parts(place))
    for title, labels in memo["other parties", root]:
        about = {word for name in target.entity.fields for word in words(name)}
        is_expected = target.entity.parent and names_someone_else(title) and words(title) & about - {"name"}
        if normalize_label(label) in labels and not (is_expected and "name" not in words(label)):
            return str(title)
    return None


def _parts(place: Context) -> Iterator[tuple[str, set[str]]]:
    """Yield each such title, with the texts that follow it up to the next title."""
    for head in place.tree.root.select(", ".join(_TITLES)):
        title = line_of(head)
        if len(title.split()) > MAX_TITLE_WORDS or not (names_someone_else(title) or _EARLIER.search(title)):
            continue
        while isinstance(head.parent, Element) and line_of(head.parent) == title:
            head = head.parent
        siblings, texts = elements(head.parent) if head.parent else [head], list[str]()
        for sibling in siblings[siblings.index(head) + 1 :]:
            if sibling.tag in ("h1", *_TITLES) or (texts and sibling.select_one(", ".join(_TITLES))):
                break
            texts += sibling.stripped_strings
        yield title, {normalize_label(text.partition(":")[0]) for text in texts}
