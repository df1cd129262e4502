"""What words say of a block: those in the names of its containers, and those of its own text."""

import functools
import itertools
import math
import re

from gleanery.page.text.blocks import HEADINGS, Block, Container
from gleanery.page.text.classifier.outline import Outline

NEARNESS = 0.7  # by how much a name's weight shrinks with each container between it and a block
MAX_NAME = 200  # characters of an element's classes and id that are read
MAX_WORDS = 12  # of a block's text that are read
START = 8 * MAX_WORDS  # the characters in which those are looked for

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}")
# These tell a post's topic, the state of a page or a condition of a style, and not what an element is.
_UNTELLING_CLASS = re.compile(r"\s(?:(?:tag|category|has|no|with|without)[-_]|\w++:)\S*")
# Names are often run together, as in "navfooter", or are in another language than English.
_STEMS = {
    "nav": "nav",
    "header": "header|cabecera|entete",
    "footer": "footer|fusszeile",
    "sidebar": "sidebar|seitenleiste",
    "menu": "menu",
    "content": "content|contenido|contenu|conteudo|inhalt",
    "article": "article|artikel|articul|articol|artigo|noticia",
    "comment": "[ck]omm?ent",
    "related": "relat|relaci|verwandt|correlat",
    "share": "share|compart|partag|teilen",
    "ad": "advert|publicid|werbung|anzeige|reklam",
}
_STEM = re.compile("|".join(f"(?P<{word}>{stem})" for word, stem in _STEMS.items()))
_TEXT_WORD = re.compile(r"([^\W\d_]+|[©|»→$€£%@?…])|\d+")  # A number is found as "".
_ASCII_TEXT_WORD = re.compile(r"([a-z]+|[|$%@?])|[0-9]+")  # It finds the same in ASCII, and faster.
_ZEROS = itertools.repeat(0.0)  # the weights of unknown words
_TITLED = {*HEADINGS, "section", "dt"}  # their ids are made from their titles


class WordWeights:
    """The log odds of main text that each word adds.

    `near` is for the name of a container close around a block, `around` for that of any container around it,
    and `text` for its own text.
    """

    def __init__(self, near: dict[str, float], around: dict[str, float], text: dict[str, float]) -> None:
        self.near, self.around, self.text = near, around, text
        self._cached_of_name = functools.lru_cache(maxsize=20_000)(self._of_name)
        self._cached_of_start = functools.lru_cache(maxsize=20_000)(self._of_start)

    def of_containers(self, outline: Outline) -> dict[Container | None, tuple[float, float, float]]:
        """Return for each container its sums of `near` and `around`, and the worst name among its own."""
        scores: dict[Container | None, tuple[float, float, float]] = {None: (0.0, 0.0, 0.0)}
        for container in outline.containers:
            near, around, worst = scores[container.parent]
            if share := distinctness(container, outline):
                own_near, own_around = self._cached_of_name(name_of(container))
                near, around = NEARNESS * near + share * own_near, around + share * own_around
                if (own := share * (own_near + own_around)) < worst:
                    worst = own
            scores[container] = near, around, worst
        return scores

    def of_text(self, block: Block) -> float:
        """Return the sum of the weights of the words with which a block starts."""
        return self._cached_of_start(block.text[:START])

    def _of_start(self, start: str) -> float:
        return _total(self.text, text_words(start))

    def _of_name(self, name: tuple[str, str]) -> tuple[float, float]:
        words = name_words(name)
        return _total(self.near, words), _total(self.around, words)


def _total(weights: dict[str, float], words: set[str]) -> float:
    """Return the sum of the words' weights. It is exact, since a set's order differs between processes."""
    return math.fsum(map(weights.get, words, _ZEROS))


def name_of(container: Container) -> tuple[str, str]:
    """Return a container's tag, and its classes together with its id, role and microdata property."""
    attribute, classes = container.element.attr, container.classes
    name, role, item = attribute("id"), container.role, attribute("itemprop")
    if not (name or role or item):
        return container.tag, classes[:MAX_NAME]
    if container.tag in _TITLED or classes.startswith(("sect", "chapter")):
        name = ""
    # Without their numbers, the ids of a page's many posts are one name, which is looked up once.
    name = (name or "").rstrip("0123456789")
    return container.tag, f"{name} {role} {item or ''} {classes}"[:MAX_NAME]


def name_words(name: tuple[str, str]) -> set[str]:
    """Return the words of a name, and its tag in angle brackets."""
    tag, attributes = name
    words = _NAME_WORD.findall(_UNTELLING_CLASS.sub("", f" {attributes}"))
    return {f"<{tag}>"}.union(*map(_with_stems, words))


@functools.lru_cache(maxsize=50_000)
def _with_stems(word: str) -> tuple[str, ...]:
    return word.lower(), *(stem.lastgroup or "" for stem in _STEM.finditer(word.lower()))


def distinctness(container: Container, outline: Outline) -> float:
    """Return how much a container's name counts: not at all if the whole page is in it, whatever it says."""
    share = container.size / outline.total
    return 1 - share * share


def text_words(text: str) -> set[str]:
    """Return the first words and signs of a text, in lower case, with every number as 0."""
    start = text[:START].lower()
    words = set((_ASCII_TEXT_WORD if start.isascii() else _TEXT_WORD).findall(start)[:MAX_WORDS])
    if "" in words:
        words.remove("")
        words.add("0")
    return words
