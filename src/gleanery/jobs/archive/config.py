"""An archive's options, from a YAML file and from arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import pydantic
from annotated_types import Interval

from gleanery.inputs.options_file import Options
from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yaml_loader import Yaml
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.settings import user_agent

PORT = 8080
BASE_URL = f"http://127.0.0.1:{PORT}/archives/"  # where `gleanery replay` serves archives
BUILT_IN = "own"  # what users write to choose gleanery's built-in service

HookValue = str | Callable[..., Any]  # the value of an extension point: a service's name, or a function


@pydantic.with_config(extra="forbid")
@dataclass(frozen=True)
class Route:
    """An archiving service, and the URLs that are sent to it."""

    service: HookValue
    match: str = ""  # a regular expression that is searched for in a URL


@dataclass(frozen=True)
class Config:
    """An archive's options, with their defaults and limits."""

    base_url: str = BASE_URL
    contact: str = ""
    per_minute: Annotated[float, Interval(ge=0.001, le=1e9)] = 60
    attempts: Annotated[int, Interval(ge=1, le=20)] = 3
    timeout: Annotated[float, Interval(ge=0.1, le=3600)] = 30
    max_pages: Annotated[int, Interval(ge=1, le=100_000)] = 500
    headless: bool | None = None
    check: bool = True
    allow_private: list[str] = field(default_factory=list)

    spec_proxy: HookValue = ""
    crawl_queue: HookValue = ""
    archiving_services: list[HookValue | Route] = field(default_factory=list)
    meta_services: list[HookValue] = field(default_factory=list)
    analyzers: dict[str, HookValue] = field(default_factory=dict)
    viewer: HookValue = ""
    persistence_provider: HookValue = ""

    # Each of these adds a service to those above.
    save_page_now: list[str] = field(default_factory=list)
    software_heritage: list[str] = field(default_factory=list)
    wayback: bool = False

    wayback_url: str = "https://web.archive.org"
    software_heritage_url: str = "https://archive.softwareheritage.org"
    zenodo_url: str = "https://zenodo.org"
    zenodo_licence: str = "other-open"
    service_delay: Annotated[float, Interval(ge=0, le=3600)] | None = None


KEYS = [option.name for option in fields(Config)]


@dataclass(frozen=True, slots=True)
class LoadedConfig:
    """A checked configuration, and where its options came from."""

    config: Config
    folder: Path  # the folder to which the paths of Python files are relative
    from_file: Mapping[str, Yaml]  # where each option stands that the file gave and no argument overrode

    def error(self, key: str, text: str) -> InputError:
        """Return an error about an option, with its file and line if it came from a file."""
        return self.from_file[key].error(text) if key in self.from_file else InputError(f"{key} {text}")


def load(path: Path | None, arguments: Mapping[str, Any]) -> LoadedConfig:
    """Return the options of a file, if there is one, overridden by each argument that is not None."""
    file = Options(path) if path else None
    arguments = {key: value for key, value in arguments.items() if value is not None}
    if unknown := next((key for key in arguments if key not in KEYS), None):
        raise InputError(f"{unknown} is not an option. {suggest(unknown, KEYS)}")
    values = vars(file.build(Config) if file else Config())
    arguments = {
        key: [value] if isinstance(values[key], list) and not isinstance(value, list | tuple) else value
        for key, value in arguments.items()
    }
    try:
        config = pydantic.TypeAdapter(Config).validate_python(values | arguments)
    except pydantic.ValidationError as invalid:
        first = invalid.errors()[0]
        raise InputError(f"{first['loc'][0]} {first['msg'].replace('Input should', 'must')}.") from None
    places = {key: file.at(key) for key in file.values if key not in arguments} if file else {}
    loaded = LoadedConfig(config, path.parent if path else Path(), places)
    for key in (key for key in KEYS if key.endswith("_url")):
        if not is_base_url(getattr(config, key)):
            raise loaded.error(key, "is not a web address. Write it like https://example.org/archives/.")
    try:
        user_agent(config.contact)
    except InputError:
        raise loaded.error("contact", "is not an address. Give an e-mail address or a URL.") from None
    return loaded


def is_base_url(url: str) -> bool:
    """Return whether a URL is one to which a path can be appended."""
    return urls.fetchable(url) is not None and not set(url) & set(" ?#")


def persistent_url(base: str, archive: str) -> str:
    """Return the URL by which an archive is cited."""
    return f"{(urls.fetchable(base) or base).rstrip('/')}/{archive}/"
