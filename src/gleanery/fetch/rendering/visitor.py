"""Using a page as a visitor would, so that all its content is there before it is captured.

The scripts in `visit` do so from within the page. They stop whenever the page needs time, which only its tab
can give it.
"""

import base64
import functools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gleanery.fetch.chromium import screenshots
from gleanery.fetch.rendering.actor import SCRIPT_SECONDS
from gleanery.fetch.rendering.network import MAX_PARTS
from gleanery.model import urls
from gleanery.model.errors import BrowserError

if TYPE_CHECKING:
    from gleanery.fetch.rendering.tab import Tab

MAX_STEPS = 400  # of scrolling, in a page and all its boxes
MAX_LOADS = 20  # of one list, by scrolling or by its button
MAX_PRESSES = 150  # that open something
MAX_PHOTOGRAPHS = 10  # of canvases that scripts may not read

_SCRIPTS = ("hooks", "tree", "copying", "switches", "scrolling", "controls", "opening", "main")
_VISIT = "window[Symbol.for('gleanery')]"
_ADVANCE = f"hasInnerFrames => {_VISIT}.advance(hasInnerFrames)"


@functools.cache
def init_script() -> str:
    """Return the script that must be in a page before its own, if it is to be visited and frozen."""
    limits = json.dumps({"steps": MAX_STEPS, "loads": MAX_LOADS, "presses": MAX_PRESSES})
    sources = (
        Path(__file__).with_name("visit").joinpath(f"{name}.js").read_text("utf-8") for name in _SCRIPTS
    )
    return f"if (window === top) ((LIMITS) => {{\n{''.join(sources)}}})({limits});"


async def visit(tab: "Tab") -> str:
    """Let a page load, scroll through it and open what it keeps closed. Return what was left out, or ""."""
    await tab.run_clock(SCRIPT_SECONDS)
    network = tab.network
    traffic = network.traffic
    if traffic.problem:
        return ""
    failed_at_first, parts_at_first = set(traffic.failed), traffic.parts
    try:
        end = await _follow_script(tab)
        shortfalls: list[str] = end["shortfalls"]
        shortfalls += await _photograph_canvases(tab, end["unreadableCanvases"])
    except BrowserError as error:  # a page may have replaced what the scripts rely on
        shortfalls = [f"scrolling and opening failed: {error}"]
    shortfalls += [
        f"it needs {url}, which failed: {failure.reason}"
        for url, failure in traffic.failed.items()
        if url not in failed_at_first and urls.site(url) in network.data_sites
    ][:1] or filter(None, [traffic.problem])
    traffic.problem = ""  # the page as it was first seen is whole, and is worth keeping
    if traffic.parts > max(MAX_PARTS, parts_at_first):
        shortfalls.append(f"its requests after the first {MAX_PARTS} were refused")
    return "; ".join(shortfalls)


async def _follow_script(tab: "Tab") -> Any:
    """Give the page the time that the visit asks for, and return the script's last answer."""
    network = tab.network
    parts, requested = network.traffic.parts, network.requested
    while "seconds" in (step := await tab.evaluate(_ADVANCE, bool(tab.window.inner_frames()))):
        tab.renew_limits()
        if not step["awaitsNetwork"]:
            await tab.run_timers(step["seconds"])
        # Waiting for the network is slow. Pictures can wait until the end, but scripts and data cannot.
        if step["awaitsNetwork"] or network.traffic.parts != parts:
            await tab.run_clock(step["seconds"])
            parts, requested = network.traffic.parts, network.requested
    if network.requested != requested:
        await tab.run_clock(0)
    return step


async def _photograph_canvases(tab: "Tab", count: int) -> list[str]:
    """Keep a screenshot of each canvas that has drawn a picture from another origin. Return the shortfall."""
    if not count:
        return []
    position = await tab.evaluate("({left: scrollX, top: scrollY, behavior: 'instant'})")
    for _ in range(min(count, MAX_PHOTOGRAPHS)):
        picture = await screenshots.of_box(
            tab.window, *await tab.evaluate(f"{_VISIT}.showUnreadableCanvas()")
        )
        data = "data:image/png;base64," + base64.b64encode(picture).decode()
        await tab.evaluate(f"data => {_VISIT}.keepPhotograph(data)", data)
        count -= 1
        tab.renew_limits()
    await tab.evaluate("position => scrollTo(position)", position)
    return [f"{count} of its canvases could not be read"] if count else []
