"""The check of one rendered page: its copy is opened in the browser, and compared with the live page."""

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from gleanery.jobs.archive.checks import comparison
from gleanery.jobs.archive.checks.comparison import Finding, listed
from gleanery.jobs.archive.checks.parts import Needs, Parts
from gleanery.jobs.archive.exports import banner
from gleanery.jobs.archive.exports.names import SVG
from gleanery.jobs.archive.version import VersionCapture
from gleanery.model import png, urls
from gleanery.model.failure import Kind
from gleanery.model.survey import Box, Picture, Survey
from gleanery.page.replay.rewrite import UrlUse

if TYPE_CHECKING:
    from gleanery.fetch.copy_browser import CopyBrowser

MIN_STYLED_ALIKE = 0.8  # of the text
MIN_LOOK = 0.9  # of the screenshot
MIN_LOOK_WITH_MORE = 0.5  # for a copy that shows more than the live page, and is laid out otherwise for that
MIN_LOST_SEGMENTS = 100  # about one line of text. On a nearly empty page, less than that would weigh too much
MIN_CANVAS = 0.5

_FONT = re.compile(r"(?i)\.(woff2?|[ot]tf)\b")
_MAY_BE_ANIMATED = ("data:image/gif", "data:image/webp", "data:image/apng")


def missing_scripts(parts: Parts, page: VersionCapture, live: Survey) -> list[str]:
    """Return the scripts and data that the live page never got, though a visitor would have.

    Those of other sites are mostly advertising and statistics, so they count only if the page stayed empty.
    """
    is_empty = not live.passages and not live.pictures
    wanted = (url for url in live.scripts if urls.fetchable(url))
    own = (url for url in wanted if is_empty or urls.site(url) == urls.site(page.url))
    failed = (
        url
        for url in own
        if (failure := parts.failure(url)) and (is_empty or failure.kind is not Kind.STATUS)
    )
    return listed((parts.described("script or data", url) for url in failed), "script")


def inspect(
    browser: "CopyBrowser", parts: Parts, page: VersionCapture, needs: Needs, live: Survey, live_png: bytes
) -> tuple[dict[str, Finding], bytes]:
    """Return what a page's copy kept of each kind of content, and its screenshot. Raises ContentError."""
    copy = browser.open(f"{parts.copies.url(page)}#{banner.HIDDEN}", live)
    wanted = {_identified(picture, parts.picture(picture.source)): picture for picture in live.pictures}
    shown = (picture for picture in copy.pictures if picture.source != "data:")  # which stands for no file
    unshown = comparison.lost_pictures(
        [_identified(picture, parts.picture(picture.source)) for picture in live.pictures],
        [_identified(picture, _capture_of(parts, picture)) for picture in shown],
    )
    lost = [wanted[picture] for picture in unshown]
    canvases = [picture for picture in live.pictures if picture.kind == "canvas" and picture not in lost]
    # Drawing a long page is most of the cost, and shows nothing new if each element is as it was.
    is_alike = (copy.layout, copy.passages) == (live.layout, live.passages) and not (lost or canvases)
    screenshot = browser.screenshot(whole=not is_alike)
    if is_alike and not png.starts_with(live_png, screenshot):
        is_alike, screenshot = False, browser.screenshot(whole=True)
    look = Finding(1, [])
    if not is_alike and screenshot != live_png:
        boxes = [canvas.box for canvas in canvases]
        whole, *drawn = browser.compare(live_png, screenshot, _moving(parts, live), boxes)
        lost += [canvas for canvas, found in zip(canvases, drawn, strict=True) if found.share < MIN_CANVAS]
        least = MIN_LOOK_WITH_MORE if comparison.shows_more(live.passages, copy.passages) else MIN_LOOK
        is_unlike = whole.share < least and whole.lost >= MIN_LOST_SEGMENTS
        look = Finding(whole.share, [f"the look of {1 - whole.share:.0%} of the screenshot"] * is_unlike)
    share = 1 - len(lost) / max(len(live.pictures), 1)
    findings = {
        "text": comparison.compare_text(live.passages, copy.passages),
        "pictures": Finding(share, listed((_described(parts, picture) for picture in lost), "picture")),
        "styles": _compare_styles(parts, needs, live, copy),
        "look": look,
    }
    return findings, screenshot


def _identified(picture: Picture, capture: VersionCapture | None) -> Picture:
    """Return a picture with its file's digest as its source, or with none if a copy holds it inline."""
    if capture:
        return picture._replace(source="" if capture.mime == SVG else capture.digest)
    return picture if picture.source.startswith("http") else picture._replace(source="")


def _capture_of(parts: Parts, picture: Picture) -> VersionCapture | None:
    """Return the capture that a picture in a copy comes from."""
    is_file = picture.source.startswith("http")
    return parts.copies.by_path.get(unquote(urls.path(picture.source)[1:])) if is_file else None


def _described(parts: Parts, picture: Picture) -> str:
    if picture.source.startswith("http"):
        return parts.described("picture", picture.source)
    left, top, width, height = picture.box
    what = "canvas" if picture.kind == "canvas" else "picture"
    return f"a {what} of {width} by {height} pixels, {left} from the left and {top} from the top"


def _moving(parts: Parts, live: Survey) -> list[Box]:
    """Return the boxes in which two screenshots of the very same page may differ."""
    return live.moving + [
        picture.box
        for picture in live.pictures
        if picture.source in _MAY_BE_ANIMATED
        or ((capture := parts.picture(picture.source)) and parts.is_animated(capture))
    ]


def _compare_styles(parts: Parts, needs: Needs, live: Survey, copy: Survey) -> Finding:
    sheets = [url for url, use in needs.missing.items() if use is UrlUse.STYLE]
    # A font that is only looked for on the reader's machine may fail too, and is no loss.
    fonts = live.failed_fonts if any(map(_FONT.search, needs.missing)) else []
    alike = comparison.styled_alike(live.passages, copy.passages)
    lost = listed((parts.described("style sheet", url) for url in sheets), "style sheet")
    lost += listed((f"the font {family[: comparison.MAX_QUOTE]}" for family in fonts), "font")
    if alike < MIN_STYLED_ALIKE:
        lost.append(f"the font or the colour of {1 - alike:.0%} of the text")
    files = 1 - (len(sheets) + len(fonts)) / max(len(needs.styles) + len(fonts), 1)
    return Finding(min(files, alike), lost)
