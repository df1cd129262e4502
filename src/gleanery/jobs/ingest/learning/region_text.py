"""The YAML text of a region: a new one, and one in which some values are replaced."""

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.util import load_yaml_guess_indent

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.value_parser import FINDERS

KeyPath = tuple[str | int, ...]  # keys in lower case and places in lists, from the top of a file


class Block(dict[str, Any]):
    """A mapping that is written with a key on each line. A key that starts with # is a comment."""


def literal(text: str) -> str:
    """Return the template that gives a text as it is."""
    return text.replace("{", "{{").replace("}", "}}")


def inline(value: Any) -> str:
    """Return a value as YAML on one line."""
    writer, stream = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style, writer.width = True, sys.maxsize
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump({"value": value}, stream)
    return stream.getvalue().strip().removeprefix("{value: ").removesuffix("}")


def lines(block: Block) -> Iterator[str]:
    """Yield the lines of a block."""
    for key, value in block.items():
        if isinstance(value, Block):
            yield f"{key}:"
            yield from (f"  {line}" for line in lines(value))
        else:
            yield key if value is None else f"{key}: {inline(value)}"


def plain(node: Yaml) -> Any:
    """Return a parsed value as dicts, lists and texts."""
    if isinstance(node.value, dict):
        return {key: plain(child) for key, child in node.value.items()}
    return [plain(child) for child in node.value] if isinstance(node.value, list) else node.value


def node_at(node: Yaml, path: KeyPath) -> Yaml | None:
    """Return the value at a path, or None if there is none."""
    for step in path:
        children: Mapping[Any, Yaml] = {}
        if isinstance(node.value, dict):
            children = node.lowercase_mapping()
        elif isinstance(node.value, list):
            children = dict(enumerate(node.value))
        if step not in children or (node := children[step]).value is None:
            return None
    return node


class EditableText:
    """A YAML text whose values can be changed in `top`. `str` gives it back with its comments and indents."""

    def __init__(self, text: str) -> None:
        self._writer = writer = YAML()
        text = text.replace("\xa0", " ")  # as the reader of definitions does
        _, indent, offset = load_yaml_guess_indent(text)
        step = (indent or 2) - (offset or 0)
        writer.indent(
            mapping=max(step, 2), sequence=max(indent or 4, 2), offset=2 if offset is None else offset
        )
        writer.preserve_quotes, writer.width = True, sys.maxsize
        writer.representer.add_representer(
            type(None), lambda representer, _: representer.represent_scalar("tag:yaml.org,2002:null", "null")
        )
        self.top: Any = writer.load(text) or CommentedMap()

    def __str__(self) -> str:
        self._writer.dump(self.top, stream := io.StringIO())
        return stream.getvalue().rstrip("\n")


def on_one_line(value: Any) -> Any:
    """Return a value in the form that an EditableText writes on one line."""
    if not isinstance(value, dict | list):
        return value
    flowing = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    flowing.fa.set_flow_style()
    return flowing


def replaced(text: str, inherited: Yaml, edits: Sequence[tuple[KeyPath, Any]]) -> str:
    """Return a region's text with new values, and with its comments and its order.

    `inherited` has what the region's vendors give. A value that stands there gets an override.
    """
    editable = EditableText(text)
    top = editable.top
    for path, value in edits:
        holder = top
        for depth in range(1, len(path)):
            key, theirs = _spelling(holder, path[depth - 1]), node_at(inherited, path[:depth])
            if isinstance(holder, dict) and holder.get(key) is None:  # Lists do not merge, so one is copied.
                holder[key] = plain(theirs) if theirs and isinstance(theirs.value, list) else CommentedMap()
            holder = holder[key]
        if isinstance(value, dict):
            theirs = node_at(inherited, path)
            shapers = theirs.lowercase_mapping() if theirs and isinstance(theirs.value, dict) else {}
            value = on_one_line(value | {key: None for key in shapers if key not in (*value, *FINDERS)})
        holder[_spelling(holder, path[-1])] = value
    return str(editable)


def _spelling(holder: Any, step: str | int) -> Any:
    keys = holder if isinstance(holder, dict) else ()
    return next((key for key in keys if str(key).strip().lower() == step), step)
