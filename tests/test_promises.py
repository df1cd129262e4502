"""What was released is kept: the Python API, the commands and the routes.

`released/surface.txt` lists each thing, its members and their traits. To record an addition there,
run `python tests/test_promises.py`.
"""

import dataclasses
import functools
import inspect
import sys
import typing
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

import gleanery
from gleanery import cli
from gleanery.jobs import registry
from gleanery.jobs.archive import config
from gleanery.web import app, pages, replay

LISTING = Path(__file__).parent / "released/surface.txt"
HEADING = "# What gleanery keeps for good. Written by: python tests/test_promises.py\n"
REQUIRED = "required"
MADE_BY_CALLERS = ("Memento", "Resource", "Spec", "Stream")  # the other classes are only read


def parameters(function):
    for place, one in enumerate(
        (one for one in inspect.signature(function).parameters.values() if one.name != "self"), 1
    ):
        if one.kind is one.VAR_KEYWORD:
            continue
        traits = [f"position {place}"] * (one.kind is not one.KEYWORD_ONLY)
        traits += ["by name"] * (one.kind is not one.POSITIONAL_ONLY)
        yield one.name, [*traits, REQUIRED if one.default is one.empty else f"default {one.default!r}"]


def python():
    yield "gleanery.__version__", {}
    for name in gleanery.__all__:
        thing, title = getattr(gleanery, name), f"gleanery.{name}"
        if inspect.isfunction(thing) or name in MADE_BY_CALLERS:
            options = {key: ["by name"] for key in config.KEYS if thing is gleanery.archive}
            yield f"{title}()", dict(parameters(thing)) | options
        if inspect.isclass(thing):
            ours = [base for base in thing.__mro__ if base.__module__.startswith("gleanery.")]
            names = {key for base in ours for key in vars(base)}
            names |= (
                {one.name for one in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
            )
            public = sorted(key for key in names if not key.startswith("_"))
            methods = [key for key in public if inspect.isroutine(getattr(thing, key, None))]
            bases = [base.__name__ for base in ours[1:] if base.__name__ in gleanery.__all__]
            yield (
                title,
                {f".{key}": [] for key in public if key not in methods} | {f"is {b}": [] for b in bases},
            )
            yield from ((f"{title}.{key}()", dict(parameters(getattr(thing, key)))) for key in methods)


def choices(hint):
    if typing.get_origin(hint) is typing.Literal:
        return list(typing.get_args(hint))
    return [choice for inner in typing.get_args(hint) for choice in choices(inner)]


def flags(command):
    hints = typing.get_type_hints(inspect.unwrap(command.callback))
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        if one in arguments:
            name, traits = one.metavar.strip("[]."), [f"position {arguments.index(one) + 1}"]
        else:
            name, *traits = [*sorted(one.opts, key=len, reverse=True), *one.secondary_opts]
            traits.append("no value" if one.is_flag else "a value")
        traits += [REQUIRED] * one.required + ["repeatable"] * (one.multiple or one.nargs == -1)
        traits += [f"default {one.default}"] * (one.default is not None and one.default is not False)
        traits += [f"or {one.envvar}"] * bool(one.envvar)
        allowed = registry.names() if name == "--job" else choices(hints.get(one.name))
        yield name, traits + [f"may be {choice}" for choice in allowed]


def commands():
    root = typer.main.get_command(cli.app)
    yield "gleanery", dict(flags(root))
    for name, command in sorted(root.commands.items()):
        yield f"gleanery {name}", dict(flags(command))
    jobs = ("scrape", "crawl", "ingest", "archive")
    yield "gleanery export --format", {job: list(registry.job(job).export_type().formats) for job in jobs}


def kinds(schema):
    """What a JSON Schema allows."""
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return [kind for branch in branches for kind in kinds(branch)]
    if "$ref" in schema:
        return [schema["$ref"].rpartition("/")[2]]
    if "enum" in schema or "const" in schema:
        return [f"may be {value}" for value in schema.get("enum") or [schema["const"]]]
    if "items" in schema:
        return [f"list of {kind}" for kind in kinds(schema["items"])]
    return [schema.get("type", "anything")]


def value(schema, is_required):
    default = [f"default {schema['default']!r}"] if schema.get("default") is not None else []
    return [*kinds(schema), *default, *[REQUIRED] * is_required]


def carried(message):
    """Its kinds of JSON, or else its media types."""
    content = message.get("content", {}).items()
    return [kind for media, one in content for kind in (kinds(one["schema"]) if one else [media])]


def routes():
    supervisor = SimpleNamespace(workspace=None, server_config=SimpleNamespace(url=""))
    described, replies = app.create(supervisor).openapi(), set()
    for path, methods in described["paths"].items():
        for method, one in methods.items():
            members = {"operation": [one["operationId"]]}
            for given in one.get("parameters", ()):
                name = "?" * (given["in"] == "query") + given["name"]
                members[name] = value(given["schema"], given["required"])
            if body := one.get("requestBody"):
                members["body"] = carried(body) + [REQUIRED] * body.get("required", False)
            for status, reply in one["responses"].items():
                members |= {f"reply {status}": carried(reply)} if status.isdigit() else {}
                replies.update(kind.removeprefix("list of ") for kind in carried(reply))
            yield f"{method.upper()} {path}", members
    for name, schema in sorted(described["components"]["schemas"].items()):
        needed = () if name in replies else schema.get("required", ())  # a reply may gain keys
        yield f"JSON {name}", {key: value(one, key in needed) for key, one in schema["properties"].items()}
    for route in (*pages.router.routes, *replay.routes(None).routes):
        if not route.path.startswith("/scripts/"):
            asked = {f"?{one.alias}": [] for one in route.dependant.query_params}
            yield from ((f"{method} {route.path_format}", asked) for method in sorted(route.methods))


@functools.cache
def surface():
    return dict((*python(), *commands(), *routes()))


def write(things):
    lines = [HEADING]
    for thing, members in things.items():
        lines.append(thing)
        lines += (f"    {name}: {'; '.join(traits)}".removesuffix(": ") for name, traits in members.items())
    return "\n".join(lines) + "\n"


def read(text):
    things = {}
    for line in text.splitlines():
        if line.startswith(" "):
            name, _, traits = line.strip().partition(": ")
            things[next(reversed(things))][name] = traits.split("; ") if traits else []
        elif line and not line.startswith("#"):
            things[line] = {}
    return things


def breaks(released, now):
    """Each change that a caller of the release could notice."""
    for thing, members in released.items():
        if thing not in now:
            yield f"{thing} is gone"
            continue
        for name, traits in members.items():
            if name not in now[thing]:
                yield f"{thing}: {name} is gone"
            elif lost := [trait for trait in traits if trait not in (*now[thing][name], REQUIRED)]:
                yield f"{thing}: {name} has lost '{'; '.join(lost)}'"
        for name, traits in now[thing].items():
            if REQUIRED in traits and REQUIRED not in members.get(name, ()):
                yield f"{thing}: {name} is newly required"


def test_nothing_that_was_released_is_broken():
    found = list(breaks(read(LISTING.read_text()), surface()))
    assert not found, "\n".join(["Users rely on these. Keep the old form beside the new:", *found])


def test_every_addition_is_recorded():
    assert LISTING.read_text() == write(surface()), (
        "If this is meant to be kept for good, record it with: python tests/test_promises.py"
    )


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (lambda urls, output="out", *, fast=False: None, None),
        (lambda urls=None, output="out", more=1, *, fast=False, slow=False: None, None),
        (lambda urls, output="out", fast=False: None, None),
        (lambda links, output="out", *, fast=False: None, "urls is gone"),
        (lambda urls, output="out": None, "fast is gone"),
        (lambda urls, more=1, output="out", *, fast=False: None, "output has lost 'position 2'"),
        (lambda urls, *, output="out", fast=False: None, "output has lost 'position 2'"),
        (lambda urls, /, output="out", *, fast=False: None, "urls has lost 'by name'"),
        (lambda urls, output="out", *, fast=True: None, "fast has lost 'default False'"),
        (lambda urls, output="out", *, fast=False, key: None, "key is newly required"),
    ],
)
def test_a_break_is_told_from_an_addition(changed, said):
    released = read(write({"f()": dict(parameters(lambda urls, output="out", *, fast=False: None))}))
    assert next(breaks(released, {"f()": dict(parameters(changed))}), None) == (said and f"f(): {said}")


@pytest.mark.parametrize(
    ("thing", "member", "trait"),
    [
        ("gleanery.ScrapeReport", ".failed", None),
        ("gleanery.DefinitionError", "is InputError", None),
        ("gleanery.Spec.parse()", None, None),
        ("gleanery scrape", "--urllist", "-r"),
        ("gleanery export --format", "archive", "wacz"),
        ("POST /api/runs/{run}/{action}", "action", "may be pause"),
        ("JSON Scrape", "urls", "string"),
        ("GET /timegate/{url}", None, None),
    ],
)
def test_a_removal_of_any_kind_is_noticed(thing, member, trait):
    released, now = (read(write(surface())) for _ in range(2))
    if trait:
        now[thing][member].remove(trait)
    elif member:
        del now[thing][member]
    else:
        del now[thing]
    (said,) = breaks(released, now)
    assert said.startswith(thing)


if __name__ == "__main__":
    if found := list(breaks(read(LISTING.read_text()) if LISTING.exists() else {}, surface())):
        sys.exit("\n".join(["Nothing was recorded, as these would break callers:", *found]))
    LISTING.write_text(write(surface()))
