"""Checking the copy of each page of a version, and storing the results as they come."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from gleanery.engine import safe_display
from gleanery.fetch.browser import find_chromium
from gleanery.jobs.archive.checks import inspection
from gleanery.jobs.archive.checks.comparison import listed
from gleanery.jobs.archive.checks.parts import Parts
from gleanery.jobs.archive.checks.result import (
    LOST,
    NO_SCRIPTS,
    PARTIAL,
    PASSED,
    UNCHECKED,
    UNRENDERED,
    PageCheck,
)
from gleanery.jobs.archive.exports.copies import copy_screenshot_path
from gleanery.jobs.archive.version import Kind, Version, VersionCapture, sha256
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model import urls
from gleanery.model.errors import ContentError, MissingExtraError
from gleanery.model.progress import log
from gleanery.model.rendering_note import RenderingNote
from gleanery.model.request import Json
from gleanery.model.survey import Survey
from gleanery.model.version import VERSION
from gleanery.page.replay import rewrite
from gleanery.page.replay.rewrite import UrlUse
from gleanery.store import copy_checks

if TYPE_CHECKING:
    from gleanery.fetch.copy_browser import CopyBrowser

BATCH = 200  # results that needed no browser are stored so many at a time
NOTE_INTERVAL = 10  # seconds between two notes of progress

_SPECKS = ("0", "1", "2")  # the widths of pictures that only count visitors


def check_copies(
    versions: VersionStore, version: Version, run: int, raise_if_halted: Callable[[], None], *, compares: bool
) -> None:
    """Store the check of each of a version's pages under its run. Without `compares`, no copy is opened.

    A copy whose files and live page are those of an earlier check, in any run, gets that check's result.
    """
    pages = [capture for capture in version.documents.values() if capture.is_html]
    noted_at = time.monotonic()
    with contextlib.ExitStack() as closing:
        checker = _Checker(versions, version, run, closing, compares=compares)
        for number, page in enumerate(pages):
            raise_if_halted()
            if time.monotonic() > noted_at + NOTE_INTERVAL:
                log.info("%s of %s copies are checked.", f"{number:,}", f"{len(pages):,}")
                noted_at = time.monotonic()
            checker.check(page)
        checker.flush()


class _Checker:
    def __init__(
        self,
        versions: VersionStore,
        version: Version,
        run: int,
        closing: contextlib.ExitStack,
        *,
        compares: bool,
    ) -> None:
        self._versions, self._version, self._run = versions, version, run
        self._closing, self._compares = closing, compares
        self._parts = Parts(versions, version, run)
        self._browser: CopyBrowser | None = None
        self._unstored: list[Json] = []

    def check(self, page: VersionCapture) -> None:
        copies, screenshot = self._parts.copies, self._version.screenshot_of(page)
        live_url = copies.url(screenshot) if screenshot else ""
        check = PageCheck(
            page.url, UNCHECKED, title=page.title, copy=copies.url(page), live_screenshot=live_url
        )
        try:
            if page.kind != Kind.RENDERING:
                self._add(page, self._without_rendering(page, check))
            elif not self._compares:
                self._add(page, replace(check, reason="the check was turned off"))
            else:
                self._compare(page, screenshot, check)
        except (ContentError, MissingExtraError) as error:
            self._add(page, replace(check, reason=str(error).removesuffix(".")))

    def flush(self, digest: str = "", png: bytes = b"") -> None:
        with self._versions.workspace.store.write() as db:
            copy_checks.put(db, self._run, self._unstored)
            if digest:
                copy_checks.add_screenshot(db, digest, png)
        self._unstored = []

    def _add(self, page: VersionCapture, check: PageCheck, key: str = "", digest: str = "") -> None:
        if page.kind == Kind.RENDERING:
            check = _with_left_out(check, RenderingNote.of(b"".join(self._versions.load(page).body)).left_out)
        self._unstored.append({"page": page.id, "key": key, "screenshot": digest, "result": asdict(check)})
        if len(self._unstored) >= BATCH and not digest:
            self.flush()

    def _without_rendering(self, page: VersionCapture, check: PageCheck) -> PageCheck:
        """Return the check of a page that no browser has shown, for which only its files are looked up."""
        parts = self._parts
        if failure := parts.rendering_failure(page.url):
            return replace(check, state=UNRENDERED, score=0, reason=failure.reason)
        parsed = safe_display.page_of(self._versions.load(page))
        images = (image for image in parsed.root.select("img[src]") if image.attr("width") not in _SPECKS)
        sources = filter(None, (image.attr("src") for image in images))
        named = (urls.fetchable(source, parsed.base, parsed.encoding) for source in sources)
        missing = {
            url: "style sheet" for url, use in parts.needs(page).missing.items() if use is UrlUse.STYLE
        }
        missing |= {url: "picture" for url in named if url and not parts.picture(url)}
        lost = listed((parts.described(what, url) for url, what in missing.items()), "file")
        if not all(map(parts.is_refused, missing)):
            return replace(check, state=LOST, lost=lost)
        reason = "it has scripts, and was not rendered" if rewrite.has_scripts(parsed) else NO_SCRIPTS
        return replace(check, lost=lost, reason=reason)

    def _compare(self, page: VersionCapture, screenshot: VersionCapture | None, check: PageCheck) -> None:
        live, live_png = Survey.split(b"".join(self._versions.load(screenshot).body) if screenshot else b"")
        if live is None or screenshot is None:
            raise ContentError("what the live page showed was not recorded")
        scripts = inspection.missing_scripts(self._parts, page, live)
        if not (live.passages or live.pictures or scripts):
            raise ContentError("the live page showed no text or picture to look for")
        needs = self._parts.needs(page)
        # A lost file's cause is quoted in the result, and another release may replay in another way.
        causes = (self._parts.described("", url) for url in needs.missing)
        key = sha256(
            f"{text}\n".encode() for text in (VERSION, needs.digest, screenshot.digest, *scripts, *causes)
        )
        with self._versions.workspace.store.read() as db:
            earlier = copy_checks.find(db, key)
        if earlier:
            result, digest = earlier
            compared = {name: result[name] for name in ("state", "score", "scores", "lost")}
            return self._add(page, _with_screenshot(replace(check, **compared), digest), key, digest)
        findings, png = inspection.inspect(self._started(), self._parts, page, needs, live, live_png)
        scores = {name: finding.percent for name, finding in findings.items()}
        lost = [*scripts, *(loss for finding in findings.values() for loss in finding.lost)]
        score = 0 if scripts and not live.passages else min(*scores.values(), 99 if lost else 100)
        check = replace(check, state=LOST if lost else PASSED, score=score, scores=scores, lost=lost)
        digest = "" if png == live_png else sha256([png])
        self._add(page, _with_screenshot(check, digest), key, digest)
        return self.flush(digest, png)

    def _started(self) -> "CopyBrowser":
        if self._browser is None:
            program = find_chromium()
            from gleanery.fetch.copy_browser import CopyBrowser

            self._browser = self._closing.enter_context(CopyBrowser(program, self._parts.file))
        return self._browser


def _with_left_out(check: PageCheck, left_out: str) -> PageCheck:
    """Return a check with what the page's visit did not reach, which no comparison can find."""
    if not left_out:
        return check
    reasons = [f"it may have more than was captured: {left_out}", check.reason]
    state = LOST if check.state == LOST else PARTIAL
    return replace(check, state=state, reason=". It is unchecked: ".join(filter(None, reasons)))


def _with_screenshot(check: PageCheck, digest: str) -> PageCheck:
    """Return a check with its copy's screenshot, which without a digest is the same as the live one."""
    return replace(check, copy_screenshot=copy_screenshot_path(digest) if digest else check.live_screenshot)
