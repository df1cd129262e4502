"""A configuration that Python code gives as a dict, which is then read and checked as its file would be."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from gleanery.inputs.options_file import Options
from gleanery.inputs.yaml_loader import MAX_DEPTH, Yaml
from gleanery.model.errors import DefinitionError

_LOST_BACKSLASH = re.compile("[\0\a\b\ud800-\udfff]")


class DictOptions(Options):
    """The options in a dict. Messages call the dict `name`, and give no line."""

    def __init__(self, options: Mapping[str, Any], name: str) -> None:
        super().__init__(Path(name), as_yaml(options, name))

    def at(self, name: str, index: int | None = None) -> Yaml:
        return replace(super().at(name, index), line=0)


@dataclass(frozen=True, slots=True, eq=False)
class _Entry(Yaml):
    """A value whose position is the dict that holds it, like project['regions']['alder']."""

    place: str = ""

    @property
    def where(self) -> str:
        return self.place


def as_yaml(data: Mapping[str, Any], name: str) -> str:
    """Return a dict as the text of a YAML file. Raise DefinitionError for a value that no file could hold."""
    return json.dumps(_plain(data, name, 0), indent=2) + "\n"


def placed(node: Yaml, name: str, holder: str = "") -> Yaml:
    """Return the parsed text of the dict `name`, with messages that give its keys in place of lines."""
    value = node.value
    if isinstance(value, dict):
        value = {key: placed(child, f"{name}[{key!r}]", name) for key, child in value.items()}
    elif isinstance(value, list):
        value = [placed(item, f"{name}[{index}]", holder) for index, item in enumerate(value)]
    return _Entry(value, node.key if holder else "it", node.file, node.line, node.is_quoted, holder or name)


def _plain(value: Any, place: str, depth: int) -> Any:
    """Return a value in JSON's types. Paths and dates become text, and any collection becomes a list."""
    if depth > MAX_DEPTH:
        raise DefinitionError(f"{place[:60]}…: is nested over {MAX_DEPTH} deep. Write it out plainly.")
    if isinstance(value, os.PathLike | date):
        value = value.isoformat() if isinstance(value, date) else os.fspath(value)
    if isinstance(value, str) and _LOST_BACKSLASH.search(value):
        raise DefinitionError(f"{place}: has an escape such as \\b, which gives no letter. Write it r'...'.")
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(child, f"{place}[{key!r}]", depth + 1) for key, child in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        items = sorted(value, key=str) if isinstance(value, Set) else value  # the same in every process
        return [_plain(item, f"{place}[{index}]", depth + 1) for index, item in enumerate(items)]
    raise DefinitionError(
        f"{place}: is of type {type(value).__name__}. Give a text, a number, True or False, a list or a dict."
    )
