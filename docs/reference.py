"""Writes reference.md from the code: python docs/reference.py"""

import inspect
import re
import textwrap
from pathlib import Path

import typer

import gleanery
from gleanery.cli import app, helptext
from gleanery.web import api, pages, replay

PAGE = Path(__file__).with_suffix(".md")


def render():
    blocks = [
        "# Reference",
        "[Commands](#commands), [Python](#python) and [routes](#routes), written from the code by\n"
        "`python docs/reference.py`.",
        *commands(),
        *python(),
        *routes(),
    ]
    return "\n\n".join(blocks) + "\n"


def commands():
    known = typer.main.get_command(app).commands
    assert sorted(known) == sorted(name for names in helptext.TOPICS.values() for name in names)
    yield "## Commands"
    yield "`gleanery --version` prints the version, and every command takes `--help`."
    yield table(
        ["Topic", "Commands"],
        [
            (topic, ", ".join(f"[{name}](#gleanery-{name})" for name in names))
            for topic, names in helptext.TOPICS.items()
        ],
    )
    for name in (name for names in helptext.TOPICS.values() for name in names):
        yield f"### gleanery {name}"
        if arguments := helptext.arguments(known[name]):
            yield f"`gleanery {name} {' '.join(arguments)}`"
        yield wrapped(known[name].help)
        rows = [
            (f"`{spelling}`", meaning if heading[:4] != "For " else f"{heading}: {meaning}")
            for heading, section in helptext.sections(known[name]).items()
            for spelling, meaning in section
        ]
        if rows:
            yield table(["Argument or option", "Meaning"], rows)


def python():
    public = [getattr(gleanery, name) for name in gleanery.__all__]
    errors = [one for one in public if inspect.isclass(one) and issubclass(one, Exception)]
    yield "## Python"
    yield (
        "Only these names of the package `gleanery` are public, and later releases keep them. Of the\n"
        "classes, you make only `Spec`, `Resource` and `Memento`. Warnings go to the logger `gleanery`."
    )
    for function in filter(inspect.isfunction, public):
        yield f"### {function.__name__}"
        returned = inspect.signature(function).return_annotation
        returned = returned.__name__ if inspect.isclass(returned) else returned
        line = f"gleanery.{call(function)} -> {returned}".replace("typing.", "")
        yield f"```python\n{textwrap.fill(line, 100, subsequent_indent='    ')}\n```"
        yield wrapped(inspect.getdoc(function))
    yield "### Classes"
    yield table(
        ["Class", "What it is", "Members"],
        [
            (f"`{one.__name__}`", summary(one), ", ".join(members(one)))
            for one in public
            if inspect.isclass(one) and one not in errors
        ],
    )
    yield "### Errors"
    yield table(
        ["Error", "Base", "Meaning"],
        [(f"`{one.__name__}`", f"`{one.__base__.__name__}`", summary(one)) for one in errors],
    )


def call(function):
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return f"{function.__name__}{inspect.Signature(bare)}"


def summary(kind):
    """Its own docstring, and not the signature that a dataclass has in place of one."""
    return "" if kind.__doc__.startswith(f"{kind.__name__}(") else " ".join(kind.__doc__.split())


def members(kind):
    """Each field with its comment, and each property and method with its docstring."""
    for base in (base for base in reversed(kind.__mro__) if base.__module__.startswith("gleanery")):
        source = inspect.getsource(base)
        for name, note in re.findall(r"(?m)^    ([a-z]\w*): .*?(?:  # (.*))?$", source):
            yield f"`{name}`" + f" ({note})" * bool(note)
        for name in re.findall(r"(?m)^    def ([a-z]\w*)", source):
            member = getattr(base, name)
            note = (inspect.getdoc(member) or "").removesuffix(".")
            spelling = name if isinstance(member, property) else call(member)
            yield f"`{spelling}`" + f" ({note[:1].lower()}{note[1:]})" * bool(note)


def routes():
    yield "## Routes"
    yield "[The guide](serving.md#the-api) shows some calls. `/api/openapi.json` describes each body."
    yield table(
        ["Route", "What it does"],
        [
            (
                f"`{' '.join(sorted(route.methods))} {route.path}`",
                f"{route.name.replace('_', ' ').capitalize()}. {' '.join(route.description.split())}".strip(),
            )
            for route in api.router.routes
            if route.include_in_schema
        ],
    )
    for title, router in (
        ("The app's own", pages.router),
        ("[Replay's](archiving.md#replay)", replay.routes(None)),
    ):
        yield wrapped(f"{title}: {', '.join(f'`{route.path_format}`' for route in router.routes)}.")


def wrapped(text):
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


def table(titles, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


if __name__ == "__main__":
    PAGE.write_text(render())
