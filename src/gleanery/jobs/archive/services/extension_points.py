"""The seven extension points, each filled by the configuration, an entry point or our default."""

import functools
import os
import pkgutil
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import metadata
from typing import Any, NamedTuple

from gleanery.fetch.api_client import ApiClient
from gleanery.inputs import hooks
from gleanery.inputs.suggestions import suggest
from gleanery.inputs.text import read_text
from gleanery.jobs.archive import analyzers
from gleanery.jobs.archive.config import OWN, LoadedConfig, Point, Route
from gleanery.jobs.archive.services import software_heritage, wayback
from gleanery.jobs.archive.services.memento import Ticket
from gleanery.jobs.archive.services.zenodo import Zenodo
from gleanery.jobs.archive.specs import from_page
from gleanery.jobs.archive.specs.spec import Resource, Spec
from gleanery.model.errors import GleaneryError, InputError, ServiceError
from gleanery.model.settings import user_agent

GROUP = "gleanery.archive"  # of entry points
GENERAL = "general"


class Hook(NamedTuple):
    """What stands at a point. Our own capture, index, replay and store have no function."""

    name: str
    function: Callable[..., Any] | None = None
    subject: Callable[[str], str] | None = None  # what it captures for a URL, if it takes a ticket

    def __call__(self, *arguments: Any, read: Callable[[Any], Any] = lambda result: result) -> Any:
        """`read` checks and converts the result. Raises ServiceError."""
        assert self.function
        try:
            return read(self.function(*arguments))
        except GleaneryError:
            raise
        except Exception as error:
            raise ServiceError(f"{self.name} failed with {type(error).__name__}: {error}") from error

    def with_ticket(self, ticket: Ticket) -> "Hook":
        assert self.function
        return self._replace(function=functools.partial(self.function, ticket=ticket))


@dataclass(frozen=True, slots=True)
class Hooks:
    spec_proxy: Hook
    crawl_queue: Hook
    archiving_services: list[tuple[re.Pattern[str], Hook]]
    meta_services: list[Hook]
    analyzers: dict[str, Hook]
    viewer: Hook
    persistence_provider: Hook

    def services_for(self, url: str) -> list[Hook]:
        return list(
            {one.name: one for pattern, one in self.archiving_services if pattern.search(url)}.values()
        )


def crawl_queue(spec: Spec) -> Iterable[Resource]:
    return spec.resources


class Resolver:
    """It refuses what cannot work before any request is made."""

    def __init__(self, loaded: LoadedConfig, proxy: str | None) -> None:
        self._loaded, self._config, self._proxy = loaded, loaded.config, proxy
        self._installed = {one.name: one for one in metadata.entry_points(group=GROUP)}
        self._ours: dict[str, Hook] = {}

    def points(self) -> Hooks:
        config = self._config
        given = config.archiving_services or [self._default("archiving_service")]
        routes = [("archiving_services", one if isinstance(one, Route) else Route(one)) for one in given]
        for key in ("save_page_now", "software_heritage"):
            routes += [(key, Route(key.replace("_", "-"), pattern)) for pattern in getattr(config, key)]
        meta = [*(config.meta_services or [self._default("meta_service")]), *["wayback"] * config.wayback]
        kinds: dict[str, Point] = {
            "software": analyzers.software,
            "person": analyzers.person,
            GENERAL: analyzers.general,
        }
        kinds |= {name.partition(".")[2]: name for name in self._installed if name.startswith("analyzer.")}
        return Hooks(
            self._single("spec_proxy", from_page.spec_proxy),
            self._single("crawl_queue", crawl_queue),
            [
                (
                    self._pattern(key, route.match),
                    self._plug(key, route.service, "save-page-now", "software-heritage", OWN),
                )
                for key, route in routes
            ],
            [self._plug("meta_services", one, "wayback", OWN) for one in meta],
            {kind.lower(): self._plug("analyzers", one) for kind, one in (kinds | config.analyzers).items()},
            self._viewer(),
            self.persistence_provider(),
        )

    def persistence_provider(self) -> Hook:
        key = "persistence_provider"
        return self._plug(key, self._config.persistence_provider or self._default(key), "zenodo", OWN)

    def _default(self, point: str) -> str:
        return point if point in self._installed else OWN

    def _single(self, key: str, ours: Callable[..., Any]) -> Hook:
        found = self._plug(key, getattr(self._config, key) or self._default(key), OWN)
        return found if found.function else Hook(f"the {key.replace('_', ' ')}", ours)

    def _viewer(self) -> Hook:
        if not (isinstance(template := self._config.viewer, str) and "://" in template):
            return self._plug("viewer", template or self._default("viewer"), OWN)
        if "{url}" not in template or set(re.findall(r"\{(.*?)\}", template)) - {"url", "timestamp"}:
            raise self._loaded.error(
                "viewer", "must hold {url}, and may hold {timestamp}, but no other braces."
            )
        return Hook(
            "the viewer", lambda url, stamp: template.replace("{timestamp}", stamp).replace("{url}", url)
        )

    def _pattern(self, key: str, source: str) -> re.Pattern[str]:
        try:
            return re.compile(source)
        except (re.error, OverflowError, RecursionError) as error:
            raise self._loaded.error(
                key, f"has {source!r}, which is no regular expression: {error}."
            ) from None

    def _plug(self, key: str, point: Point, *ours: str) -> Hook:
        if callable(point):
            return Hook(getattr(point, "__name__", type(point).__name__), point)
        if (name := point.lower()) in ours:
            return self._ours.setdefault(name, self._built_in(name))
        if point not in self._installed and ":" not in point:
            fix = suggest(point, [*ours, *self._installed, "FILE.py:FUNCTION", "MODULE:FUNCTION"])
            raise self._loaded.error(key, f"names {point!r}, which is not known. {fix}")
        file, _, function = point.rpartition(":")
        try:
            if file.endswith(".py"):
                path = self._loaded.folder / file
                found = getattr(hooks.load(read_text(path), str(path)), function)
            else:
                found = pkgutil.resolve_name(point) if file else self._installed[point].load()
        except InputError:
            raise
        except Exception as error:
            raise self._loaded.error(key, f"names {point}, which cannot be loaded: {error}.") from None
        if not callable(found):
            raise self._loaded.error(key, f"names {point}, which is not a function.")
        return Hook(point, found)

    def _built_in(self, name: str) -> Hook:
        config = self._config
        match name:
            case "save-page-now":
                keys = _secret(
                    "GLEANERY_SPN_KEYS", "ACCESS:SECRET, the S3 keys of your Internet Archive account"
                )
                service = self._service("Save Page Now", config.wayback_url, 5, f"LOW {keys}")
                return Hook(service.name, functools.partial(wayback.save_page_now, service), str)
            case "software-heritage":
                token = _secret("GLEANERY_SWH_TOKEN")
                service = self._service(
                    "Software Heritage", config.software_heritage_url, 15, token and f"Bearer {token}"
                )
                return Hook(
                    service.name,
                    functools.partial(software_heritage.save_code_now, service),
                    software_heritage.origin_of,
                )
            case "wayback":
                service = self._service("The Wayback Machine", config.wayback_url, 2.5, "")
                return Hook(service.name, functools.partial(wayback.nearest, service))
            case "zenodo":
                token = _secret(
                    "GLEANERY_ZENODO_TOKEN", "a token with the scopes deposit:write and deposit:actions"
                )
                service = self._service("Zenodo", config.zenodo_url, 1, f"Bearer {token}")
                return Hook(service.name, Zenodo(service, config.zenodo_licence))
        return Hook(OWN)

    def _service(self, name: str, url: str, delay: float, authorization: str) -> ApiClient:
        delay = delay if self._config.service_delay is None else self._config.service_delay
        return ApiClient(name, url, delay, user_agent(self._config.contact), self._proxy, authorization)


def _secret(variable: str, needed: str = "") -> str:
    value = os.environ.get(variable, "").strip()
    if (needed and not value) or not re.fullmatch(r"[!-~]*", value):
        raise InputError(f"set the environment variable {variable} to {needed or 'your token'}.")
    return value
