"""Micrawler's seven extension points, each filled by the configuration, an entry point or the default."""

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
from gleanery.jobs.archive.config import BUILT_IN, HookValue, LoadedConfig, Route
from gleanery.jobs.archive.services import cdx, save_page_now, software_heritage
from gleanery.jobs.archive.services.memento import RemoteJob
from gleanery.jobs.archive.services.zenodo import Zenodo
from gleanery.jobs.archive.specs import from_page
from gleanery.jobs.archive.specs.spec import Resource, Spec
from gleanery.model.errors import GleaneryError, InputError, ServiceError
from gleanery.model.settings import user_agent

GROUP = "gleanery.archive"  # the group of entry points that plug-ins register in
GENERAL = "general"  # the analyzer for a spec whose type has no other


class Hook(NamedTuple):
    """A named function that fills an extension point.

    `function` is None where gleanery does the work itself: it captures, looks up, replays or stores.
    """

    name: str
    function: Callable[..., Any] | None = None
    # Only for a service that takes a remote job: the function from a URL to what the service captures for it.
    subject: Callable[[str], str] | None = None

    def __call__(self, *arguments: Any, read: Callable[[Any], Any] = lambda result: result) -> Any:
        """Call the function, and return its result as `read` checks and converts it. Raises ServiceError."""
        assert self.function
        try:
            return read(self.function(*arguments))
        except GleaneryError:
            raise
        except Exception as error:
            raise ServiceError(f"{self.name} failed with {type(error).__name__}: {error}") from error

    def with_remote_job(self, remote_job: RemoteJob) -> "Hook":
        """Return this hook with a remote job bound to it, so that the function can resume that job."""
        assert self.function
        return self._replace(function=functools.partial(self.function, remote_job=remote_job))


@dataclass(frozen=True, slots=True)
class Hooks:
    """The hooks that fill the seven extension points."""

    spec_proxy: Hook
    crawl_queue: Hook
    archiving_services: list[tuple[re.Pattern[str], Hook]]
    meta_services: list[Hook]
    analyzers: dict[str, Hook]
    viewer: Hook
    persistence_provider: Hook

    def services_for(self, url: str) -> list[Hook]:
        """Return the archiving services whose patterns match a URL, each once."""
        return list(
            {hook.name: hook for pattern, hook in self.archiving_services if pattern.search(url)}.values()
        )


def crawl_queue(spec: Spec) -> Iterable[Resource]:
    """Return the resources to archive. This default takes all those of the spec."""
    return spec.resources


class Resolver:
    """Turns the names in a configuration into hooks. It raises InputError for any that cannot work."""

    def __init__(self, loaded: LoadedConfig, proxy: str | None) -> None:
        self._loaded, self._config, self._proxy = loaded, loaded.config, proxy
        self._installed = {
            entry_point.name: entry_point for entry_point in metadata.entry_points(group=GROUP)
        }
        self._built_ins: dict[str, Hook] = {}

    def resolve(self) -> Hooks:
        """Return the hooks of all seven extension points."""
        config = self._config
        given = config.archiving_services or [self._default("archiving_service")]
        routes = [
            ("archiving_services", choice if isinstance(choice, Route) else Route(choice)) for choice in given
        ]
        for key in ("save_page_now", "software_heritage"):
            routes += [(key, Route(key.replace("_", "-"), pattern)) for pattern in getattr(config, key)]
        meta_services = list(config.meta_services or [self._default("meta_service")])
        if config.wayback:
            meta_services.append("wayback")
        by_type: dict[str, HookValue] = {
            "software": analyzers.software,
            "person": analyzers.person,
            GENERAL: analyzers.general,
        }
        by_type |= {name.partition(".")[2]: name for name in self._installed if name.startswith("analyzer.")}
        return Hooks(
            self._hook_or_default("spec_proxy", from_page.spec_proxy),
            self._hook_or_default("crawl_queue", crawl_queue),
            [
                (
                    self._pattern(key, route.match),
                    self._hook(key, route.service, "save-page-now", "software-heritage", BUILT_IN),
                )
                for key, route in routes
            ],
            [self._hook("meta_services", choice, "wayback", BUILT_IN) for choice in meta_services],
            {
                kind.lower(): self._hook("analyzers", choice)
                for kind, choice in (by_type | config.analyzers).items()
            },
            self._viewer(),
            self.persistence_provider(),
        )

    def persistence_provider(self) -> Hook:
        """Return the persistence provider's hook, without loading the others or needing their keys."""
        key = "persistence_provider"
        return self._hook(key, self._config.persistence_provider or self._default(key), "zenodo", BUILT_IN)

    def _default(self, point: str) -> str:
        """Return the name of the installed entry point for an extension point, or else the built-in's."""
        return point if point in self._installed else BUILT_IN

    def _hook_or_default(self, key: str, default: Callable[..., Any]) -> Hook:
        hook = self._hook(key, getattr(self._config, key) or self._default(key), BUILT_IN)
        return hook if hook.function else Hook(f"the {key.replace('_', ' ')}", default)

    def _viewer(self) -> Hook:
        if not (isinstance(template := self._config.viewer, str) and "://" in template):
            return self._hook("viewer", template or self._default("viewer"), BUILT_IN)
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

    def _hook(self, key: str, choice: HookValue, *built_in: str) -> Hook:
        """Return the hook for the value of the option `key`, which may be one of the `built_in` names."""
        if callable(choice):
            return Hook(getattr(choice, "__name__", type(choice).__name__), choice)
        if (name := choice.lower()) in built_in:
            return self._built_ins.setdefault(name, self._built_in(name))
        if choice not in self._installed and ":" not in choice:
            fix = suggest(choice, [*built_in, *self._installed, "FILE.py:FUNCTION", "MODULE:FUNCTION"])
            raise self._loaded.error(key, f"names {choice!r}, which is not known. {fix}")
        file, _, function_name = choice.rpartition(":")
        try:
            if file.endswith(".py"):
                path = self._loaded.folder / file
                function = getattr(hooks.load(read_text(path), str(path)), function_name)
            else:
                function = pkgutil.resolve_name(choice) if file else self._installed[choice].load()
        except InputError:
            raise
        except Exception as error:
            raise self._loaded.error(key, f"names {choice}, which cannot be loaded: {error}.") from None
        if not callable(function):
            raise self._loaded.error(key, f"names {choice}, which is not a function.")
        return Hook(choice, function)

    def _built_in(self, name: str) -> Hook:
        config = self._config
        match name:
            case "save-page-now":
                keys = _secret(
                    "GLEANERY_SPN_KEYS", "ACCESS:SECRET, the S3 keys of your Internet Archive account"
                )
                service = self._client("Save Page Now", config.wayback_url, 5, f"LOW {keys}")
                return Hook(service.name, functools.partial(save_page_now.save, service), str)
            case "software-heritage":
                token = _secret("GLEANERY_SWH_TOKEN")
                service = self._client(
                    "Software Heritage", config.software_heritage_url, 15, token and f"Bearer {token}"
                )
                return Hook(
                    service.name,
                    functools.partial(software_heritage.save_code_now, service),
                    software_heritage.origin_of,
                )
            case "wayback":
                service = self._client("The Wayback Machine", config.wayback_url, 2.5, "")
                return Hook(service.name, functools.partial(cdx.nearest, service))
            case "zenodo":
                token = _secret(
                    "GLEANERY_ZENODO_TOKEN", "a token with the scopes deposit:write and deposit:actions"
                )
                service = self._client("Zenodo", config.zenodo_url, 1, f"Bearer {token}")
                return Hook(service.name, Zenodo(service, config.zenodo_licence))
        return Hook(BUILT_IN)

    def _client(self, name: str, url: str, delay: float, authorization: str) -> ApiClient:
        delay = delay if self._config.service_delay is None else self._config.service_delay
        return ApiClient(name, url, delay, user_agent(self._config.contact), self._proxy, authorization)


def _secret(variable: str, needed: str = "") -> str:
    """Return a secret from the environment. If `needed` describes it, it must be set."""
    value = os.environ.get(variable, "").strip()
    if (needed and not value) or not re.fullmatch(r"[!-~]*", value):
        raise InputError(f"set the environment variable {variable} to {needed or 'your token'}.")
    return value
