"""The survey of a page, which is taken in one way of a live page and of its copy."""

import asyncio
import contextlib
from pathlib import Path
from typing import Any

from gleanery.fetch.chromium.frame import Frame
from gleanery.fetch.chromium.window import Window
from gleanery.model.errors import BrowserError
from gleanery.model.survey import Box, Passage, Picture, Survey

MAX_FRAMES = 20  # that are surveyed in one page

_FRAME_SECONDS = 10  # a frame that never loaded never answers
_SURVEY = Path(__file__).with_name("survey.js").read_text()


async def survey(window: Window, live: Survey | None = None) -> Survey | None:
    """Return what a page and its visible frames show, or None if its scripts have made that unreadable.

    The boxes of a copy are first scrolled as those of the `live` page were.
    """
    try:
        whole = _parsed(await window.evaluate(_SURVEY, live and live.scrolled_boxes), 0, 0)
        for (top, left), frame in (await _visible_frames(window))[:MAX_FRAMES]:
            with contextlib.suppress(BrowserError, TimeoutError):
                found = await asyncio.wait_for(frame.evaluate(_SURVEY), _FRAME_SECONDS)
                whole = _joined(whole, _parsed(found, left + whole.scroll[0], top + whole.scroll[1]))
    except (BrowserError, AttributeError, LookupError, TypeError, ValueError):
        return None
    return whole


async def _visible_frames(window: Window) -> list[tuple[tuple[int, int], Frame]]:
    """Return each with its top and left, and in that order, which does not depend on when they loaded."""
    found = []
    for frame in window.inner_frames():
        with contextlib.suppress(BrowserError, TimeoutError):
            box = await asyncio.wait_for(frame.box(), _FRAME_SECONDS)
            if box and min(box[2:]) > 2:
                found.append(((round(box[1]), round(box[0])), frame))
    return sorted(found, key=lambda one: one[0])


def _joined(whole: Survey, part: Survey) -> Survey:
    return whole._replace(
        passages=whole.passages + part.passages,
        pictures=whole.pictures + part.pictures,
        moving=whole.moving + part.moving,
        layout=f"{whole.layout} {part.layout}",
    )


def _parsed(found: Any, left: int, top: int) -> Survey:
    """Return the script's result, with each value's type enforced, since a page can replace any function."""

    def moved(box: Any) -> Box:
        x, y, width, height = map(int, box)
        return x + left, y + top, width, height

    lines = (line.partition(" ") for line in found["passages"].split("\n") if line)
    return Survey(
        [Passage(text, style) for style, _, text in lines],
        [
            Picture(str(kind), str(source), moved(box), (int(size[0]), int(size[1])), bool(has_choices))
            for kind, source, box, size, has_choices in found["pictures"]
        ],
        list(map(moved, found["moving"])),
        list(map(str, found["scripts"])),
        sorted(set(map(str, found["failedFonts"]))),
        (int(found["scroll"][0]), int(found["scroll"][1])),
        str(found["layout"]),
        {str(place): (float(x), float(y)) for place, (x, y) in found["scrolledBoxes"].items()},
    )
