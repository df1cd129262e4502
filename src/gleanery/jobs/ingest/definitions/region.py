"""A region's definition: its file, laid over its vendors' files and the project's settings."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from gleanery.inputs import time_of_day
from gleanery.inputs.access import is_proxy
from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions import conversions, project, secrets
from gleanery.jobs.ingest.definitions.checks import Checks, compile_checks
from gleanery.jobs.ingest.definitions.context import RegionResources
from gleanery.jobs.ingest.definitions.conversions import ANY_DAY, TYPES, Conventions
from gleanery.jobs.ingest.definitions.pages import CompiledPages, PageSpec, compile_pages
from gleanery.jobs.ingest.definitions.project import REGIONS, SCHEMAS, SETTINGS, VENDORS, Project
from gleanery.jobs.ingest.definitions.rules import Rule, compile_rules
from gleanery.jobs.ingest.definitions.schema import TODAY, EntityType, compile_entities
from gleanery.jobs.ingest.definitions.value_parser import FINDERS, ValueParser, check_name
from gleanery.jobs.ingest.definitions.values import Value
from gleanery.model import urls
from gleanery.model.errors import DefinitionError
from gleanery.page.tables.table_lookup import normalize_label

RATE = 5  # requests a minute

_SHARED_KEYS = """schema timezone locale vars labels rate queue proxy terms rolling max_drop max_new
    max_fill_drop checks start stop expired pages rules enums entities""".split()
_REGION_KEYS = ("extends", "name", *_SHARED_KEYS)
PROJECT_KEYS = ("contact", "attempts", "timeout", "max_page", "allow_private", *_SHARED_KEYS)
_SCHEMA_KEYS = ("extends", "entities", "enums", "rules")
_LIMITS = {"max_drop": 30, "max_new": 75, "max_fill_drop": 50}  # in percent

Layer = dict[str, Yaml]  # the top-level keys of one file


class Terms(NamedTuple):
    """Where a site's terms of use are, and when the user last reviewed them."""

    url: str
    reviewed: date


class Limits(NamedTuple):
    """The values of `max_drop`, `max_new` and `max_fill_drop`, as fractions."""

    drop: float
    new: float
    fill_drop: float


@dataclass(frozen=True, slots=True)
class Region:
    """One source of records, compiled: its schema, pages, rules and settings."""

    code: str  # its file's name, without the suffix
    name: str
    files: Mapping[str, str]  # the text of each file that it was compiled from, by path
    root: EntityType
    pages: Mapping[str, PageSpec]
    rules: list[Rule]
    expired: Value | None  # for the pages that have none of their own
    variables: Mapping[str, str]
    locals: RegionResources
    delay: float  # in seconds between requests
    queue: str  # empty if each request is queued under its site
    proxy: Yaml | None
    terms: Terms | None
    has_terms: bool  # also true for `terms: none`
    rolling: bool
    limits: Limits
    checks: Checks
    hours: tuple[time, time] | None  # when a server starts it and stops it, if it does
    secrets: Mapping[str, Yaml]  # the environment variables that it needs, each with its first use

    @property
    def conventions(self) -> Conventions:
        """The time zone, locale and enums by which the region's texts are converted."""
        return self.locals.conventions


def settings(source: Project) -> Layer:
    """Return the keys of `project.yaml`, or none if the project has no such file."""
    path = source.names("").get(SETTINGS)
    return source.yaml(path).fields(PROJECT_KEYS, "a key of a project") if path else {}


def open_variables(source: Project, vendor: str) -> list[str]:
    """Return the variables that a region must set if it extends the vendor at this path."""
    keys = _merged([layer for _, layer in _chain(source, vendor, VENDORS, _REGION_KEYS)])
    variables = keys["vars"].mapping() if "vars" in keys else {}
    return [name for name, node in variables.items() if node.value is None]


def load(source: Project, code: str) -> Region:
    """Compile a region. Raise DefinitionError, with the file, the line and the fix, for a mistake in it."""
    path = source.names(REGIONS)[code]
    if not re.fullmatch(r"\w[\w.-]*", code):
        raise DefinitionError(f"{source.folder / path}: is not a plain name. Use letters, digits, - and _.")
    files = dict(_chain(source, path, VENDORS, _REGION_KEYS))
    layers = [settings(source), *files.values()]
    keys = _merged(layers)
    has_own_entities = "entities" in keys
    for key, example in (("schema", "schema: jail"), ("pages", "extends: a_vendor")):
        if key not in keys and not (key == "schema" and has_own_entities):
            raise DefinitionError(f"{source.folder / path}: has no {key}. Add a line like '{example}'.")
    named, schemas = source.names(SCHEMAS), {}
    if "schema" in keys:
        schemas = dict(_chain(source, named[keys["schema"].choice(named, "a schema")], SCHEMAS, _SCHEMA_KEYS))
    if not (entities := _from_each_layer([*schemas.values(), *layers], "entities")):
        raise keys["schema"].error("names a schema with no entities. Give it some.")

    enums = conversions.enums(
        _from_each_layer(list(schemas.values()), "enums"), _from_each_layer(layers, "enums")
    )
    conventions = Conventions(_zone(keys.get("timezone")), _locale(keys.get("locale")), enums)
    root, types = compile_entities(entities, tuple(enums)), (*TYPES, *enums)
    _check_constants(root, conventions)
    compiled = compile_pages(keys["pages"], root, types)
    # A schema's rules are the most general, so they come last.
    rules, rules_parser = compile_rules(_from_each_layer([*layers, *schemas.values()], "rules"), root, types)
    expired_parser = ValueParser(types)
    expired = expired_parser.optional(keys, "expired")
    variables = _variables(
        keys,
        path=str(source.folder / path),
        compiled=compiled,
        others=rules_parser.free | expired_parser.free,
    )

    used = [*filter(None, [source.names("").get(SETTINGS)]), *files, *schemas]
    resources = _resources(source, keys, conventions, [compiled.parser, rules_parser, expired_parser], used)
    return Region(
        code=code,
        name=files[path]["name"].text() if "name" in files[path] else code,
        files={path: source.text(path) for path in used},
        root=root,
        pages=compiled.pages,
        rules=rules,
        expired=expired,
        variables=variables,
        locals=resources,
        delay=60 / (keys["rate"].number(0.01, 600_000) if "rate" in keys else RATE),
        # The brackets keep a queue's name apart from every site's.
        queue=f"[{keys['queue'].text().strip().lower()}]" if "queue" in keys else "",
        proxy=_proxy(keys.get("proxy")),
        terms=_terms(keys["terms"], conventions) if "terms" in keys else None,
        has_terms="terms" in keys,
        rolling="rolling" in keys and keys["rolling"].boolean(),
        limits=Limits(*(_limit(keys, key) for key in _LIMITS)),
        checks=compile_checks(keys.get("checks"), root, conventions),
        hours=_hours(keys),
        secrets=compiled.parser.secrets,
    )


def _limit(keys: Layer, key: str) -> float:
    return (keys[key].number(1, 1e6, "%") if key in keys else _LIMITS[key]) / 100


def _chain(
    source: Project, path: str, kind: str, known: tuple[str, ...], visited: tuple[str, ...] = ()
) -> Iterator[tuple[str, Layer]]:
    """Yield the path and the keys of each file that this file extends, and then of the file itself."""
    keys = source.yaml(path).fields(known, f"a key of a {path.partition('/')[0].removesuffix('s')}")
    if parent := keys.get("extends"):
        named = source.names(kind)
        if not named:
            raise parent.error(f"names a vendor, and {source.folder / kind} holds none. Put its file there.")
        if (base := named[parent.choice(named, f"in {kind}/")]) in (*visited, path):
            raise parent.error("leads back to this file. Break the circle, or give the file another name.")
        yield from _chain(source, base, kind, known, (*visited, path))
    yield path, keys


def _merged(layers: list[Layer]) -> Layer:
    merged: Layer = {}
    for layer in layers:
        for key, node in layer.items():
            merged[key] = (
                merged[key].overridden_by(node, FINDERS if key == "pages" else ()) if key in merged else node
            )
    return merged


def _from_each_layer(layers: list[Layer], key: str) -> tuple[Yaml, ...]:
    return tuple(layer[key] for layer in layers if key in layer)


def _variables(keys: Layer, path: str, compiled: CompiledPages, others: Mapping[str, Yaml]) -> dict[str, str]:
    given = keys["vars"].mapping() if "vars" in keys else {}
    needs = {**compiled.needs, **others}
    for name, node in given.items():
        check_name(node)
        if name not in needs and name not in compiled.bound and node.file == path and needs:
            raise node.error(f"is not a variable that the pages use. {suggest(name, needs)}")
    for name, node in given.items():
        if node.value is None:
            raise DefinitionError(
                f"{path}: must set {name}, which {node.where} leaves open. Add 'vars: {{{name}: ...}}'."
            )
    for name, use in needs.items():
        if name not in given:
            fix = "Set it on every way that leads here, or under 'vars'." if name in compiled.bound else ""
            near = suggest(name, [*given, *sorted(compiled.bound)])
            raise use.error(f"uses ${name}, which is not set. {fix or near}")
    secrets.refuse_in_variables(given)
    return {name: node.text() for name, node in given.items()}


def _resources(
    source: Project, keys: Layer, conventions: Conventions, parsers: list[ValueParser], used: list[str]
) -> RegionResources:
    """Load the lists, hooks and labels that the parsed values use, and add their files to `used`."""
    lists, hooks = {}, {}
    for name, node in (entry for parser in parsers for entry in parser.lists.items()):
        used.append(path := source.find(name, node))
        lists[name] = project.name_list(source.text(path), str(source.folder / path))
    for name, node in (entry for parser in parsers for entry in parser.hooks.items()):
        file, _, function = name.rpartition(":")
        if not file:
            raise node.error("must name a file and a function, like hooks.py:charges.")
        if source.hooks is not None and name not in source.hooks:
            raise node.error("cannot be used here. Only a project on the server's disk may name Python.")
        used.append(path := source.find(file, node))
        hooks[name] = project.hook(source.text(path), str(source.folder / path), function, node)
    labels = {
        normalize_label(label): [normalize_label(word.text()) for word in words.items()]
        for label, words in (keys["labels"].mapping().items() if "labels" in keys else ())
    }
    return RegionResources(conventions, labels, lists, hooks)


def _check_constants(root: EntityType, conventions: Conventions) -> None:
    for field, node in (constant for entity in root.walk() for constant in entity.constants()):
        if field.type in conventions.enums:
            node.choice(conventions.enums[field.type].members, f"a member of {field.type}")
        elif (field.type, node.text().lower()) != ("date", TODAY):
            try:
                conventions.read(field.type, node.text(), ANY_DAY)
            except ValueError as error:
                raise node.error(f"{error}.") from None


def _zone(node: Yaml | None) -> ZoneInfo:
    try:
        return ZoneInfo(node.text() if node else "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        assert node
        names = _zones()
        if (text := node.text().strip().lower().replace(" ", "_")) in names:
            return ZoneInfo(names[text])
        near = next((name for key, name in names.items() if key.endswith(f"/{text}")), "America/Chicago")
        raise node.error(f"is not a time zone. Name one like {near}.") from None


@functools.cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def _locale(node: Yaml | None) -> conversions.Locale:
    try:
        return conversions.locale(node.text().strip() if node else "")
    except ValueError:
        assert node
        raise node.error("is not a locale. Name a language and a country, like en-US or de-DE.") from None


def _hours(keys: Layer) -> tuple[time, time] | None:
    hours = {"start": time(21), "stop": time(9)}
    for key, node in ((key, keys[key]) for key in hours if key in keys):
        if (key, node.text().lower()) == ("start", "never"):
            return None
        try:
            hours[key] = time_of_day.read(node.text())
        except ValueError:
            raise node.error("is not a time of day. Write it like 21:00.") from None
    return hours["start"], hours["stop"]


def _proxy(node: Yaml | None) -> Yaml | None:
    if node and not re.fullmatch(r"\$\w+", node.text()):
        if "@" in node.text():
            raise node.error(
                "holds a password, and definitions are stored with each run. "
                "Name an environment variable, like $COUNTY_PROXY."
            )
        if not is_proxy(node.text()):
            raise node.error("is not a URL. Write it like http://proxy.example:3128.")
    return node


def _terms(node: Yaml, conventions: Conventions) -> Terms | None:
    if isinstance(node.value, str) and node.value.lower() == "none":
        return None
    keys = node.fields(["url", "reviewed"]) if isinstance(node.value, dict) else {}
    if len(keys) < 2:
        raise node.error("must be like {url: https://county.example/terms, reviewed: 2026-01-31}, or none.")
    if (url := urls.fetchable(keys["url"].text())) is None:
        raise keys["url"].error("is not a web address. It must start with https:// or http://.")
    try:
        day = conventions.read("date", keys["reviewed"].text(), ANY_DAY)
        return Terms(url, date.fromisoformat(str(day)))
    except ValueError:
        raise keys["reviewed"].error("is not a date. Write it like 2026-01-31.") from None
