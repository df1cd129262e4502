"""The screenshot and the survey of a page, which are taken in one way of a live page and of its copy."""

import asyncio
import contextlib
from pathlib import Path
from typing import Any

from playwright import async_api as playwright

from gleanery.model.survey import Box, Passage, Picture, Survey

MAX_FRAMES = 20  # that are surveyed in one page

_FRAME_SECONDS = 10  # a frame that never loaded never answers
_SURVEY = Path(__file__).with_name("survey.js").read_text()


async def screenshot(page: playwright.Page, width: int, height: int) -> bytes:
    """Return a PNG of the whole page, cut off at this size, with its animations stopped."""
    clip: Any = {"x": 0, "y": 0, "width": width, "height": height}
    return await page.screenshot(full_page=True, clip=clip, animations="disabled")


async def survey(page: playwright.Page) -> Survey | None:
    """Return what a page and its visible frames show, or None if its scripts have made that unreadable."""
    try:
        whole = _parsed(await page.evaluate(_SURVEY), 0, 0)
        frames = [frame for frame in page.frames if frame.parent_frame and frame.url]
        for frame in frames[:MAX_FRAMES]:
            with contextlib.suppress(playwright.Error, TimeoutError):
                async with asyncio.timeout(_FRAME_SECONDS):
                    whole = await _with_frame(whole, frame)
    except (playwright.Error, AttributeError, LookupError, TypeError, ValueError):
        return None
    return whole


async def _with_frame(whole: Survey, frame: playwright.Frame) -> Survey:
    element = await frame.frame_element()
    box = await element.bounding_box()
    if not box or min(box["width"], box["height"]) <= 2 or not await element.is_visible():
        return whole
    left, top = round(box["x"]) + whole.scroll[0], round(box["y"]) + whole.scroll[1]
    part = _parsed(await frame.evaluate(_SURVEY), left, top)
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
    )
