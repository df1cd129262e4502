"""A version, put together from what the services gave."""

import copy
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gleanery.jobs.archive.services import memento
from gleanery.jobs.archive.services.extension_points import GENERAL, Hook, Hooks
from gleanery.jobs.archive.services.memento import Memento
from gleanery.jobs.archive.specs.spec import Spec, time_of, timestamp_of
from gleanery.jobs.archive.version import Held, Kept, Version
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model import urls
from gleanery.model.errors import ServiceError
from gleanery.model.progress import log
from gleanery.model.request import Json, fingerprint

Found = tuple[Held, list[Kept]]


def assemble(shelf: VersionStore, points: Hooks, spec: Spec, found: Iterable[Found]) -> Version:
    """`found` has one for each of the spec's resources."""
    places: dict[Kept, int] = {}
    held = [
        replace(one, captures=sorted({places.setdefault(kept, len(places)) for kept in needed}))
        for one, needed in found
    ]
    version = Version(spec := copy.deepcopy(spec), held, list(places), {})
    for resource, one in zip(spec.resources, held, strict=True):
        if first := _own_memento(version, one) or next(iter(one.ready), None):
            resource.meta = memento.columns(first)
    analyzer = points.analyzers.get(spec.get("type").lower()) or points.analyzers[GENERAL]
    try:
        analysis = analyzer(copy.deepcopy(spec), _texts(shelf, version), read=_json_object)
    except ServiceError as error:  # the captures are worth keeping all the same
        analysis, held[0].problems = {}, [*held[0].problems, str(error)]
    return replace(version, analysis=analysis)


def ask(service: Hook, held: Held, *arguments: str) -> None:
    """Note what an archiving service or a meta service has for a resource."""
    try:
        if found := service(held.url, *arguments, read=_memento):
            note(service, held, found)
        elif not arguments:
            raise ServiceError(f"{service.name} gave no capture")
    except ServiceError as error:
        held.problems.append(str(error))


def note(service: Hook, held: Held, found: Memento) -> None:
    held.copies[service.name] = found
    held.warnings += [f"{service.name} {found.note}"] * bool(found.note)


def look_up(shelf: VersionStore, points: Hooks, url: str, timestamp: str) -> Found:
    """Whichever meta service has the capture that is nearest to the anchor."""
    anchor, elsewhere, choices = time_of(timestamp), Held(url), list[tuple[float, Found]]()
    for service in points.meta_services:
        if service.function:
            ask(service, elsewhere, timestamp)
        else:
            choices += _ours(shelf, url, anchor)
    choices += [
        (time_of(one.timestamp), (Held(url, copies={name: one}), []))
        for name, one in elsewhere.copies.items()
    ]
    if not choices:
        asked_others = any(service.function for service in points.meta_services)
        advice = (
            "" if asked_others else ". Ask the Wayback Machine with --wayback, or capture it with --new-run"
        )
        return Held(url, failure="; ".join(elsewhere.problems) or f"no capture of it was found{advice}"), []
    held, needed = min(choices, key=lambda choice: abs(choice[0] - anchor))[1]
    return replace(held, problems=elsewhere.problems), needed


def views(points: Hooks, version: Version) -> dict[str, str]:
    """Where another viewer shows each resource."""
    timed = ((held.url, version.time_of(held)) for held in version.held if points.viewer.function)
    try:
        return {url: points.viewer(url, timestamp_of(time), read=web_address) for url, time in timed if time}
    except ServiceError as error:  # the version is worth keeping all the same
        log.warning("%s. Our own replay takes its place.", error)
        return {}


def web_address(given: Any) -> str:
    if not isinstance(given, str) or not urls.fetchable(given):
        raise ValueError(f"it gave {str(given)[:100]!r}, which is no web address")
    return urls.resolve(given) or given


def _ours(shelf: VersionStore, url: str, anchor: float) -> list[tuple[float, Found]]:
    holding = shelf.holding(fingerprint(url.partition("#")[0]))
    for time in sorted(holding, key=lambda time: abs(time - anchor)):
        version = shelf.version(holding[time])
        if shown := version.shown(url):
            place = version.captures.index(shown)
            owners = [held for held in version.held if place in held.captures]
            owner = next((held for held in owners if held.url == url), owners[0])
            held = replace(owner, copies={}) if owner.url == url else Held(url, shown.url)
            return [(time, (held, list(version.needed_by(owner))))]
    return []


def _own_memento(version: Version, held: Held) -> Memento | None:
    if (own := version.response(held.final_url)) is None:
        return None
    digest = own.digest.removeprefix("sha1:")
    return Memento(own.url, timestamp_of(own.time), "", own.mime, str(own.status), digest, str(own.size))


def _texts(shelf: VersionStore, version: Version) -> Iterator[tuple[str, str]]:
    for url in dict.fromkeys(held.final_url for held in version.held):
        if (text := shelf.text(version.shown(url))) is not None:
            yield url, text


def _memento(given: Any) -> Memento | None:
    if given is None:
        return None
    found = Memento._make(map(str, Memento(*given)))
    return found._replace(
        timestamp=timestamp_of(time_of(found.timestamp)), link=found.link and web_address(found.link)
    )


def _json_object(given: Any) -> Json:
    return dict(json.loads(json.dumps(dict(given), allow_nan=False, ensure_ascii=False).encode()))
