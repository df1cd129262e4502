"""The making of a version from what was captured, or from what a look-up found."""

import copy
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gleanery.jobs.archive.services import memento
from gleanery.jobs.archive.services.extension_points import GENERAL, Hook, Hooks
from gleanery.jobs.archive.services.memento import Memento
from gleanery.jobs.archive.specs.spec import Spec, time_of, timestamp_of
from gleanery.jobs.archive.version import ResourceResult, Version, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model import urls
from gleanery.model.errors import ServiceError
from gleanery.model.progress import log
from gleanery.model.request import Json, fingerprint

ResultWithCaptures = tuple[ResourceResult, list[VersionCapture]]  # with all that the resource needs


def assemble(
    versions: VersionStore, hooks: Hooks, spec: Spec, gathered: Iterable[ResultWithCaptures]
) -> Version:
    """Return a version with its spec enriched and analyzed. `gathered` has an item for each resource."""
    indexes: dict[VersionCapture, int] = {}
    results = [
        replace(result, captures=sorted({indexes.setdefault(capture, len(indexes)) for capture in needed}))
        for result, needed in gathered
    ]
    spec = copy.deepcopy(spec)
    version = Version(spec, results, list(indexes), {})
    for resource, result in zip(spec.resources, results, strict=True):
        if first := _local_memento(version, result) or next(iter(result.ready), None):
            columns = memento.cdx_columns(first)
            # An earlier release wrote some keys otherwise, and its specs must still give their own versions.
            resource.meta = resource.meta if resource.meta[1:] == columns[1:] else columns
    analyzer = hooks.analyzers.get(spec.get("type").lower()) or hooks.analyzers[GENERAL]
    try:
        analysis = analyzer(copy.deepcopy(spec), _texts(versions, version), read=_json_object)
    except ServiceError as error:  # the captures are worth keeping all the same
        analysis = {}
        results[0].problems = [*results[0].problems, str(error)]
    return replace(version, analysis=analysis)


def ask(service: Hook, result: ResourceResult, *arguments: str) -> None:
    """Call a service for a resource, and add its copy or its failure to `result`.

    A meta service takes a timestamp in `arguments`, and may find nothing. An archiving service takes none,
    and must give a capture.
    """
    try:
        if remote_copy := service(result.url, *arguments, read=_checked_memento):
            add_copy(service, result, remote_copy)
        elif not arguments:
            raise ServiceError(f"{service.name} gave no capture")
    except ServiceError as error:
        result.problems.append(str(error))


def add_copy(service: Hook, result: ResourceResult, remote_copy: Memento) -> None:
    """Add a service's copy of a resource to `result`, with the service's warning if it gave one."""
    result.copies[service.name] = remote_copy
    if remote_copy.note:
        result.warnings.append(f"{service.name} {remote_copy.note}")


def look_up(versions: VersionStore, hooks: Hooks, url: str, timestamp: str) -> ResultWithCaptures:
    """Ask every meta service for a URL, and return the capture that is nearest to the timestamp."""
    anchor = time_of(timestamp)
    elsewhere = ResourceResult(url)
    choices: list[tuple[float, ResultWithCaptures]] = []
    for service in hooks.meta_services:
        if service.function:
            ask(service, elsewhere, timestamp)
        else:
            choices += _look_up_in_workspace(versions, url, anchor)
    for service in hooks.meta_services:
        if remote_copy := elsewhere.copies.get(service.name):
            add_copy(service, found := ResourceResult(url), remote_copy)
            choices.append((time_of(remote_copy.timestamp), (found, [])))
    if not choices:
        asked_others = any(service.function for service in hooks.meta_services)
        advice = (
            "" if asked_others else ". Ask the Wayback Machine with --wayback, or capture it with --new-run"
        )
        failure = "; ".join(elsewhere.problems) or f"no capture of it was found{advice}"
        return ResourceResult(url, failure=failure), []
    result, needed = min(choices, key=lambda choice: abs(choice[0] - anchor))[1]
    return replace(result, problems=elsewhere.problems), needed


def viewer_urls(hooks: Hooks, version: Version) -> dict[str, str]:
    """Return the URL at which the configured viewer shows each resource, or nothing without a viewer."""
    timed = ((result.url, version.time_of(result)) for result in version.results if hooks.viewer.function)
    try:
        return {url: hooks.viewer(url, timestamp_of(time), read=web_address) for url, time in timed if time}
    except ServiceError as error:  # the version is worth keeping all the same
        log.warning("%s. Our own replay takes its place.", error)
        return {}


def web_address(given: Any) -> str:
    """Return the URL that a hook gave, normalized. Raises ValueError if it is no web address."""
    if not isinstance(given, str) or not urls.fetchable(given):
        raise ValueError(f"it gave {str(given)[:100]!r}, which is no web address")
    return urls.resolve(given) or given


def _look_up_in_workspace(
    versions: VersionStore, url: str, anchor: float
) -> list[tuple[float, ResultWithCaptures]]:
    """Return the workspace's capture of a URL that is nearest to the anchor, with its time, as a list."""
    ids_by_time = versions.ids_by_capture_time(fingerprint(url.partition("#")[0]))
    for time in sorted(ids_by_time, key=lambda time: abs(time - anchor)):
        version = versions.version(ids_by_time[time])
        if shown := version.capture_to_show(url):
            index = version.captures.index(shown)
            owners = [result for result in version.results if index in result.captures]
            owner = next((result for result in owners if result.url == url), owners[0])
            result = replace(owner, copies={}) if owner.url == url else ResourceResult(url, shown.url)
            return [(time, (result, list(version.needed_by(owner))))]
    return []


def _local_memento(version: Version, result: ResourceResult) -> Memento | None:
    if (response := version.response(result.final_url)) is None:
        return None
    digest = response.digest.removeprefix("sha1:")
    return Memento(
        response.url,
        timestamp_of(response.time),
        "",
        response.mime,
        str(response.status),
        digest,
        str(response.size),
    )


def _texts(versions: VersionStore, version: Version) -> Iterator[tuple[str, str]]:
    for url in dict.fromkeys(result.final_url for result in version.results):
        if (text := versions.text(version.capture_to_show(url))) is not None:
            yield url, text


def _checked_memento(given: Any) -> Memento | None:
    if given is None:
        return None
    parsed = Memento._make(map(str, Memento(*given)))
    return parsed._replace(
        timestamp=timestamp_of(time_of(parsed.timestamp)), link=parsed.link and web_address(parsed.link)
    )


def _json_object(given: Any) -> Json:
    return dict(json.loads(json.dumps(dict(given), allow_nan=False, ensure_ascii=False).encode()))
