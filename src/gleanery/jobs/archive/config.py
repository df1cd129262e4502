"""An archive's options, from a YAML file and from arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import pydantic
from annotated_types import Interval

from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yamlfile import Options
from gleanery.inputs.yamltree import Yaml
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.settings import user_agent

PORT = 8080
BASE_URL = f"http://127.0.0.1:{PORT}/archives/"  # where `gleanery replay` shows them
OWN = "own"

Point = str | Callable[..., Any]


@pydantic.with_config(extra="forbid")
@dataclass(frozen=True)
class Route:
    service: Point
    match: str = ""  # a regular expression that is searched for in a URL


@dataclass(frozen=True)
class Config:
    base_url: str = BASE_URL
    contact: str = ""
    per_minute: Annotated[float, Interval(ge=0.001, le=1e9)] = 60
    attempts: Annotated[int, Interval(ge=1, le=20)] = 3
    timeout: Annotated[float, Interval(ge=0.1, le=3600)] = 30
    max_pages: Annotated[int, Interval(ge=1, le=100_000)] = 500
    headless: bool | None = None
    allow_private: list[str] = field(default_factory=list)

    spec_proxy: Point = ""
    crawl_queue: Point = ""
    archiving_services: list[Point | Route] = field(default_factory=list)
    meta_services: list[Point] = field(default_factory=list)
    analyzers: dict[str, Point] = field(default_factory=dict)
    viewer: Point = ""
    persistence_provider: Point = ""

    # Each of these adds a service to those above.
    save_page_now: list[str] = field(default_factory=list)
    software_heritage: list[str] = field(default_factory=list)
    wayback: bool = False

    wayback_url: str = "https://web.archive.org"
    software_heritage_url: str = "https://archive.softwareheritage.org"
    zenodo_url: str = "https://zenodo.org"
    zenodo_licence: str = "other-open"
    service_delay: Annotated[float, Interval(ge=0, le=3600)] | None = None


KEYS = [one.name for one in fields(Config)]


@dataclass(frozen=True, slots=True)
class LoadedConfig:
    config: Config
    folder: Path  # that the paths of Python files start from
    places: Mapping[str, Yaml]  # where each option stands that the file gave and no argument overrode

    def error(self, key: str, text: str) -> InputError:
        return self.places[key].error(text) if key in self.places else InputError(f"{key} {text}")


def load(path: Path | None, given: Mapping[str, Any]) -> LoadedConfig:
    """An argument outranks the file, unless it is None."""
    file = Options(path) if path else None
    given = {key: value for key, value in given.items() if value is not None}
    if unknown := next((key for key in given if key not in KEYS), None):
        raise InputError(f"{unknown} is not an option. {suggest(unknown, KEYS)}")
    values = vars(file.build(Config) if file else Config())
    given = {
        k: [v] if isinstance(values[k], list) and not isinstance(v, list | tuple) else v
        for k, v in given.items()
    }
    try:
        config = pydantic.TypeAdapter(Config).validate_python(values | given)
    except pydantic.ValidationError as invalid:
        first = invalid.errors()[0]
        raise InputError(f"{first['loc'][0]} {first['msg'].replace('Input should', 'must')}.") from None
    places = {key: file.at(key) for key in file.values if key not in given} if file else {}
    loaded = LoadedConfig(config, path.parent if path else Path(), places)
    for key in (key for key in KEYS if key.endswith("_url")):
        if not is_base(getattr(config, key)):
            raise loaded.error(key, "is not a web address. Write it like https://example.org/archives/.")
    try:
        user_agent(config.contact)
    except InputError:
        raise loaded.error("contact", "is not an address. Give an e-mail address or a URL.") from None
    return loaded


def is_base(url: str) -> bool:
    return urls.fetchable(url) is not None and not set(url) & set(" ?#")


def persistent_url(base: str, archive: str) -> str:
    return f"{(urls.fetchable(base) or base).rstrip('/')}/{archive}/"
