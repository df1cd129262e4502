"""What a page showed at the moment of its screenshot, by which its copy is checked.

It is kept in a text chunk of the screenshot's PNG file, which other tools ignore. So it stays with the
screenshot in any WARC file, and adds nothing to the page's markup.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gleanery.model import png

Box = tuple[int, int, int, int]  # left, top, width and height, in pixels from the page's corner

_KEYWORD = "gleanery survey"


class Passage(NamedTuple):
    """Visible text that stands together in one element."""

    text: str
    style: str  # a hash of its font and its colour


class Picture(NamedTuple):
    """A visible image, canvas or CSS background."""

    kind: str  # image, canvas or background
    source: str  # its URL. Of a data URL only the type is kept
    box: Box
    size: tuple[int, int]  # its own width and height, or zeros if it has not loaded or is a background
    has_choices: bool  # the browser chose it from several sources


class Survey(NamedTuple):
    """The visible content of a page and its frames."""

    passages: list[Passage]
    pictures: list[Picture]
    moving: list[Box]  # what differs from one screenshot to the next, such as a video
    scripts: list[str]  # the URLs of its scripts, and of the data that they asked for in vain
    failed_fonts: list[str]  # their families
    scroll: tuple[int, int]
    layout: str  # a hash of the place, the size and the colours of every visible element
    scrolled_boxes: Mapping[str, Sequence[float]] = {}  # how far each is scrolled, by its tag and its box

    def added_to(self, screenshot: bytes) -> bytes:
        """Return a screenshot with this survey in it."""
        return png.with_text(screenshot, _KEYWORD, json.dumps(self._asdict()))

    @classmethod
    def split(cls, screenshot: bytes) -> "tuple[Survey | None, bytes]":
        """Return the survey in a screenshot, if it has one, and the screenshot as the browser made it."""
        text, bare = png.split_text(screenshot, _KEYWORD)
        if not text:
            return None, bare
        fields = json.loads(text)
        pictures = [
            Picture(kind, source, tuple(box), tuple(size), has_choices)
            for kind, source, box, size, has_choices in fields["pictures"]
        ]
        passages = list(map(Passage._make, fields["passages"]))
        return cls(**fields | {"passages": passages, "pictures": pictures}), bare
