"""Using a page as a visitor would, so that all its content is there before it is captured."""

from typing import TYPE_CHECKING

from gleanery.fetch.rendering.actor import SCRIPT_SECONDS
from gleanery.fetch.rendering.snapshot import MAX_HEIGHT, WINDOW

if TYPE_CHECKING:
    from gleanery.fetch.rendering.tab import Tab


async def visit(tab: "Tab") -> None:
    """Let a page's scripts run, and bring all of it into view, so that lazy pictures load."""
    await tab.run_clock(2)
    await tab.page.set_viewport_size(WINDOW | {"height": MAX_HEIGHT})
    await tab.run_clock(1)
    await tab.page.set_viewport_size(WINDOW)
    await tab.run_clock(SCRIPT_SECONDS - 3)
