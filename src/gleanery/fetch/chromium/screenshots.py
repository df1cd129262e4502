"""Screenshots of a window's page, with its animations stopped."""

import base64
from pathlib import Path

from gleanery.fetch.chromium.window import HEIGHT, WIDTH, Window

_STILL = Path(__file__).with_name("still.js").read_text()


async def of_page(window: Window, max_height: int) -> bytes:
    """Return a PNG of the whole page, cut off at the window's width and at this height."""
    await window.evaluate_everywhere(_STILL, True)
    content = (await window.session.send("Page.getLayoutMetrics"))["cssContentSize"]
    picture = await of_box(window, 0, 0, WIDTH, min(max(content["height"], HEIGHT), max_height))
    await window.evaluate_everywhere(_STILL, False)
    return picture


async def of_box(window: Window, left: float, top: float, width: float, height: float) -> bytes:
    """Return a PNG of a part of the page, which is measured from the page's corner."""
    taken = await window.session.send(
        "Page.captureScreenshot",
        clip={"x": left, "y": top, "width": width, "height": height, "scale": 1},
        optimizeForSpeed=True,  # the same pixels in a third more bytes, for a third of the CPU
    )
    return base64.b64decode(taken["data"])
