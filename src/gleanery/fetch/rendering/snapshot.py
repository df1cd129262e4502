"""Capturing what a tab shows: its markup and, for an archive, its screenshot and its survey."""

from pathlib import Path
from typing import TYPE_CHECKING

from gleanery.fetch.chromium import screenshots
from gleanery.fetch.rendering import appearance
from gleanery.model.capture import SCREENSHOT, Body, Capture, Head
from gleanery.model.failure import Failure, Kind
from gleanery.model.rendering_note import RenderingNote, actions_key
from gleanery.model.request import Request
from gleanery.model.settings import Settings
from gleanery.model.units import size

if TYPE_CHECKING:
    from gleanery.fetch.rendering.tab import Tab

MAX_HEIGHT = 10_000  # of a screenshot, in pixels

_FREEZE, _MARKUP = (Path(__file__).with_name(f"{name}.js").read_text() for name in ("freeze", "markup"))
_CONTENT = """(document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "")
  + (document.documentElement?.outerHTML ?? "")"""


async def take(tab: "Tab", request: Request, settings: Settings, shortfall: str, left_out: str) -> Capture:
    """Return a tab's page as a capture. `shortfall` says why its actions were not all carried out."""
    url, limit = tab.network.url, settings.max_page
    failure = screenshot = None
    if settings.whole_pages:
        picture = await tab.unblocked(screenshots.of_page(tab.window, MAX_HEIGHT))
        if survey := await appearance.survey(tab.window):  # before freezing changes the page
            survey.scripts.extend(sorted(tab.network.traffic.failed))
            picture = survey.added_to(picture)
        screenshot = Capture(SCREENSHOT + url, Head.of_type("image/png"), Body([picture]))
    await tab.evaluate(_MARKUP, ["escapeEnds"])
    text = str(await tab.evaluate(_FREEZE if settings.whole_pages else _CONTENT))
    is_literal = not await tab.evaluate(_MARKUP, ["survivesParsing", text])
    text += RenderingNote(is_literal, actions_key(request), shortfall, left_out).comment()
    if len(html := text.encode(errors="replace")) > limit:
        html = b""
        failure = Failure(Kind.TOO_LARGE, f"the rendered page is over the limit of {size(limit)}")
    head, source = Head.of_type("text/html; charset=utf-8"), tab.network.document.id
    return Capture(url, head, Body([html]), failure, rendered_from=source, screenshot=screenshot)
