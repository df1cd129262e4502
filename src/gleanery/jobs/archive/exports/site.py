"""A version as plain files: its report, and its pages rewritten. Any web host can serve them."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable
from pathlib import Path

from gleanery.engine.safe_display import SafeContent
from gleanery.export.options import replacing
from gleanery.jobs.archive import addresses
from gleanery.jobs.archive.checks import result as page_checks
from gleanery.jobs.archive.checks.result import PageCheck
from gleanery.jobs.archive.exports import citations, names, templating
from gleanery.jobs.archive.exports.copies import FILES, INDEX, PLAIN, Copies
from gleanery.jobs.archive.exports.templating import templates
from gleanery.jobs.archive.exports.wacz import MANIFEST
from gleanery.jobs.archive.version import Kind, ResourceResult
from gleanery.jobs.archive.version_store import SHORT, VersionStore
from gleanery.model.request import Json
from gleanery.store import copy_checks
from gleanery.store.archives import ArchiveEntry

__all__ = ["FILES", "INDEX", "WACZ", "StaticSite", "render_index", "templates"]

WACZ = "archive.wacz"


def render_index(entries: Iterable[ArchiveEntry]) -> str:
    """Return the HTML page that lists these versions, last first."""
    return templates.get_template("list.html").render(entries=list(entries)[::-1], short=SHORT)


class StaticSite:
    """The files of one version, each made when it is read. `url` says where they are served."""

    def __init__(self, versions: VersionStore, entry: ArchiveEntry, url: str = "") -> None:
        self._versions, self._entry = versions, entry
        self.version = versions.version(entry.id)
        self.url = addresses.cited_url(entry, url)
        url = url or self.url
        self._base = url if url.endswith(f"/{entry.id}/") else ""  # a DOI leads to a deposit

    @functools.cached_property
    def cited(self) -> citations.Cited:
        """What a citation of this version needs."""
        views = {
            result.url: self._view_url(result, self._base) or self.url for result in self.version.results
        }
        return citations.Cited(self.version, self.url, views)

    @functools.cached_property
    def checks(self) -> list[PageCheck]:
        """The check of each page's copy, the worst first."""
        with self._versions.workspace.store.read() as db:
            return page_checks.of_version(db, self._entry.run, self.version)

    def checks_of(self, result: ResourceResult) -> list[PageCheck]:
        """Return the checks of a resource and its linked pages, the worst first."""
        found = (self._checks_by_url.get(capture.url) for capture in self.version.shown_for(result))
        return page_checks.worst_first(filter(None, found))

    def write(self, folder: Path) -> None:
        """Write every file of the site but the WACZ file. Raises OSError if a subfolder cannot be made."""
        for path, make in reversed(self._makers.items()):  # the report last, so that it never leads nowhere
            (folder / path).parent.mkdir(exist_ok=True)
            capture = self._copies.by_path.get(path)
            if capture and (named := self._copies.path(capture)) != path:
                with contextlib.suppress(OSError):  # it is there already, or the disk has no hard links
                    (folder / path).hardlink_to(folder / named)
                    continue
            with replacing(folder / path) as file:
                file.writelines(make().chunks)

    def read(self, path: str) -> SafeContent | None:
        """Return the file at a path, or None if the site has no such file."""
        return self._makers[path]() if path in self._makers else None

    def headers(self, path: str) -> dict[str, str]:
        """Return the headers by which a server gives the file at a path its own name."""
        capture = self._copies.by_path.get(path)
        is_file = capture is not None and capture.mime != names.SVG  # which is shown within a page of ours
        return names.saving_headers(self._versions, capture) if is_file else {}

    def captures(self, result: ResourceResult) -> list[Json]:
        """Return the citation of each capture that a resource needs."""
        return [
            self._versions.workspace.cite(self._versions.stored(capture))
            for capture in self.version.needed_by(result)
        ]

    def report(self) -> Json:
        """Return the values for the template report.html."""
        version = self.version
        rows = []
        for resource, result in zip(version.spec.resources, version.results, strict=True):
            screenshot = version.browser_capture(Kind.SCREENSHOT, result.final_url)
            pages = filter(None, map(version.capture_to_show, result.pages))
            rows.append(
                {
                    "resource": resource,
                    "result": result,
                    "capture": version.capture_to_show(result.final_url),
                    "time": version.time_of(result),
                    "view": self._view_url(result),
                    "shortcomings": page_checks.shortcomings(self.checks_of(result)),
                    "screenshot": screenshot and self._copies.url(screenshot),
                    "pages": {self._copies.url(page): page.title or page.url for page in pages},
                }
            )
        return {
            "version": version,
            "entry": self._entry,
            "url": self.url,
            "cited": self.cited,
            "rows": rows,
            "checks": self.checks,
            "tally": page_checks.tally(self.checks),
            "shortcomings": page_checks.shortcomings(self.checks),
            "analysis": json.dumps(version.analysis, indent=2, ensure_ascii=False),
            "citations": [(name, file, write(self.cited)) for name, file, write in citations.STYLES.values()],
        }

    @functools.cached_property
    def _copies(self) -> Copies:
        return Copies(self._versions, self.version)

    @functools.cached_property
    def _makers(self) -> dict[str, Callable[[], SafeContent]]:
        version = self.version
        makers: dict[str, Callable[[], SafeContent]] = {
            INDEX: lambda: templating.page("report.html", **self.report()),
            MANIFEST: lambda: SafeContent("application/json", [version.manifest.encode()]),
            "spec.txt": lambda: SafeContent(PLAIN, [str(version.spec).encode()]),
        }
        for _, file, write in citations.STYLES.values():
            makers[file] = functools.partial(
                lambda write: SafeContent(PLAIN, [write(self.cited).encode()]), write
            )
        for path, capture in self._copies.by_path.items():
            makers[path] = functools.partial(self._copies.read, capture)
            if capture.is_html:
                makers[self._copies.links_path(capture)] = functools.partial(
                    self._copies.outside_links, capture
                )
        for path in filter(None, (check.copy_screenshot for check in self.checks)):
            makers.setdefault(path, functools.partial(self._copy_screenshot, Path(path).stem))
        return makers

    @functools.cached_property
    def _checks_by_url(self) -> dict[str, PageCheck]:
        return {check.url: check for check in self.checks}

    def _copy_screenshot(self, digest: str) -> SafeContent:
        with self._versions.workspace.store.read() as db:
            return SafeContent("image/png", [copy_checks.screenshot(db, digest)])

    def _view_url(self, result: ResourceResult, base: str | None = None) -> str:
        """Return a resource's URL at the viewer, or else in this site, or else in another archive.

        A URL in this site is relative if `base` is None, starts with `base` otherwise, and is not used if
        `base` is empty.
        """
        shown = self.version.capture_to_show(result.final_url)
        elsewhere = (copy.link for copy in result.ready)
        local = f"{base or ''}{self._copies.url(shown)}" if shown and base != "" else ""
        return str(self._entry.links["views"].get(result.url) or local or next(filter(None, elsewhere), ""))
