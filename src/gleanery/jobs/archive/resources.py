"""An archive's resources as a stream yields them, each once its outcome is known."""

from collections.abc import Callable, Iterator

from gleanery.jobs.archive.capture.captured_resources import CapturedResources
from gleanery.jobs.archive.report import ArchiveReport
from gleanery.jobs.archive.specs.spec import Spec, address
from gleanery.jobs.archive.startup import ArchiveRequest
from gleanery.jobs.archive.version import ResourceResult, Version
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.jobs.watch import Watch
from gleanery.model.request import Json
from gleanery.store import requests, runs
from gleanery.workspace.folder import Workspace

_ENDED = (requests.State.DONE, requests.State.FAILED, requests.State.SKIPPED)


class _RunningCaptures(CapturedResources):
    """The captures of a run that is still fetching."""

    def is_finished(self, url: str) -> bool:
        """Return whether a resource was requested, and none of its pages and parts is still to come."""
        entries = list(self._with_parts(self._pages[url]))
        return bool(entries) and all(entry.state in _ENDED for entry in entries)


def follow(workspace: Workspace, run: int, watch: Watch, is_ours: Callable[[str], bool]) -> Iterator[Json]:
    """Yield each resource once.

    `is_ours` says whether gleanery alone captures a URL. Such a resource comes when it has all its parts,
    and any other when the version is saved.
    """
    seen: set[str] = set()
    for _ in watch.polls():
        if not watch.ended.is_set():
            for resource in _captured(workspace, run, lambda url: url not in seen and is_ours(url)):
                seen.add(resource["url"])
                yield resource
    if not isinstance(report := watch.report, ArchiveReport):
        return
    if report.id:
        version = VersionStore(workspace).version(report.id)
    else:
        failed = [ResourceResult(url, failure=reason) for url, reason in report.failed.items()]
        version = Version(report.spec or Spec(), failed, [], {})
    labels = _labels(version.spec)
    for result in version.results:
        if result.url not in seen:
            seen.add(result.url)
            yield _shown(workspace, version, result, labels.get(result.url, ""))


def _captured(workspace: Workspace, run: int, is_wanted: Callable[[str], bool]) -> list[Json]:
    """Return the wanted resources that a running capture has finished."""
    with workspace.store.read() as db:
        stored = runs.get(db, run)
        request = ArchiveRequest.of_run(stored)
        if request.timestamp or not (text := request.text or stored.config.get("spec")):
            return []
        index, labels = _RunningCaptures(workspace, db, run), _labels(Spec.parse(text))
        gathered = [index.gather(url) for url in labels if is_wanted(url) and index.is_finished(url)]
    return [
        _shown(workspace, Version(Spec(), [result], captures, {}), result, labels[result.url])
        for result, captures in gathered
    ]


def _labels(spec: Spec) -> dict[str, str]:
    return {address(resource): resource.label for resource in spec.resources}


def _shown(workspace: Workspace, version: Version, result: ResourceResult, label: str) -> Json:
    response = version.response(result.final_url)
    return {
        "url": result.url,
        "label": label,
        "state": result.state,
        "final_url": result.final_url,
        "errors": list(filter(None, (result.failure, *result.problems))),
        "copies": dict(result.copies),
        "captures": [workspace.cite(VersionStore(workspace).stored(response))] if response else [],
    }
