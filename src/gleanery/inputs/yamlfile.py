"""YAML files of options, with a line for every mistake.

Every scalar is read as text, and the option's own type converts it. So `no` stays Norwegian where
a language is wanted, and means false where a truth value is.
"""

import dataclasses
import re
from pathlib import Path
from typing import Any, TypeVar

import pydantic
from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from gleanery.inputs.suggestions import suggest
from gleanery.inputs.text import read_text
from gleanery.model.errors import InputError
from gleanery.model.units import MB, size

MAX_DEPTH = 30
MAX_ALIASED = 2 * MB  # what aliases add when spelled out, with 10 for each value beside its text

_TOO_DEEP = f"is nested over {MAX_DEPTH} deep. Write it out plainly."
_BACKSLASH = "Put single quotes around a value with backslashes"
_ESCAPED = re.compile("[\0\a\b\ud800-\udfff]")

T = TypeVar("T")
Place = tuple[str | int, ...]

_FIXES = {
    "missing": "is missing, or has no value. Give it one.",
    "bool_parsing": "must be true or false.",
    "int_parsing": "must be a whole number, without a unit.",
    "float_parsing": "must be a number, with a point for decimals and no unit.",
    "too_short": "is empty. Give it a value.",
    "string_too_short": "is empty. Give it a value.",
    "list_type": "must be a list, like [a, b].",
    "string_type": "must be one value. If it holds a colon or brackets, put it in quotes.",
}


def compose(text: str, file: str) -> MappingNode:
    reader = YAML(typ="safe", pure=True)
    reader.max_depth = 2 * MAX_DEPTH  # it is slow to get deeper, so it must stop by itself
    reader.composer.warn_double_anchors = False  # YAML allows it
    try:
        root = reader.compose(text.replace("\xa0", " "))  # as pasted from the web
    except MarkedYAMLError as error:
        is_unclosed = "stream" in str(error.problem) and error.context_mark
        mark = error.context_mark if is_unclosed else error.problem_mark
        cause = str(error.problem)
        if cause.startswith("maximum depth"):
            raise InputError(f"{file}, line {mark.line + 1}: {_TOO_DEEP}") from None
        if "'\\t'" in cause:
            cause = "tabs cannot indent. Use spaces"
        elif "escape" in cause:
            cause += f". {_BACKSLASH}"
        elif cause.startswith(("expected", "mapping values", "found character")):
            cause += ". Check the indentation, and put quotes around a value that holds : [ ] { } , or @"
        raise InputError(f"{file}, line {mark.line + 1}: is not valid YAML: {cause}.") from None
    except (OverflowError, ValueError):
        raise InputError(f"{file}: has an escape that is no character. {_BACKSLASH}.") from None
    except (YAMLError, RecursionError, AssertionError) as error:  # the last is for an unknown %YAML version
        raise InputError(f"{file}: is not valid YAML: {str(error).splitlines()[0]}.") from None
    if not isinstance(root, MappingNode):
        raise InputError(f"{file}: must hold options, one on a line, like 'name: value'.")
    _check(root, file)
    return root


def _check(root: MappingNode, file: str) -> None:
    """Before anything is built from it, so that aliases which multiply cost little."""
    seen, aliased = set(), 0
    for key, value in root.value:
        where = f"{file}, line {key.start_mark.line + 1}: {key.value if isinstance(key.value, str) else 'it'}"
        stack = [(value, 1), (key, 1)]
        while stack:
            node, depth = stack.pop()
            if id(node) in seen:
                aliased += 10 + len(node.value)
            seen.add(id(node))
            if depth > MAX_DEPTH:
                raise InputError(f"{where} {_TOO_DEEP}")
            if aliased > MAX_ALIASED:
                raise InputError(f"{where} has aliases that add over {size(MAX_ALIASED)}. Use fewer.")
            if isinstance(node, MappingNode):
                stack += [(part, depth + 1) for pair in node.value for part in pair]
            elif isinstance(node, SequenceNode):
                stack += [(item, depth + 1) for item in node.value]
            elif _ESCAPED.search(node.value):
                node.value = _unescaped(node.value, f"{file}, line {node.start_mark.line + 1}")


def _unescaped(text: str, where: str) -> str:
    """Pairs are joined as in JSON. The rest were meant for a regular expression or a path."""
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if _ESCAPED.search(text):
        raise InputError(f"{where}: has an escape such as \\b, which gives no letter. {_BACKSLASH}.")
    return text


class Options:
    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        root = compose(read_text(path) if text is None else text, str(path))
        self.values: dict[str, Any] = self._plain(root, ())

    def where(self, *place: str | int) -> str:
        line = self._lines.get(place) or self._lines.get(place[:1])
        return f"{self.path}, line {line}" if line else str(self.path)

    def error(self, place: Place, text: str) -> InputError:
        return InputError(f"{self.where(*place)}: {place[0]} {text}")

    def build(self, kind: type[T]) -> T:
        """Fill a dataclass. One error lists every mistake. An option without a value is left out."""
        known = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
        errors, given = [], {}
        for name, value in self.values.items():
            if name not in known:
                errors.append(self.error((name,), f"is not an option. {suggest(name, known)}"))
            elif value is not None:
                is_one_of_many = isinstance(value, str) and "list[" in str(known[name].type)
                given[name] = [value] if is_one_of_many else value
        try:
            built = pydantic.TypeAdapter(kind).validate_python(given)
        except pydantic.ValidationError as invalid:
            for one in invalid.errors():
                fix = _FIXES.get(one["type"], f"{one['msg'].replace('Input should', 'must')}.")
                errors.append(self.error(one["loc"], fix))
        if errors:
            raise InputError("\n".join(map(str, errors)))
        return built

    def _plain(self, node: Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, SequenceNode):
            items = (self._plain(item, (*place, number)) for number, item in enumerate(node.value))
            return [item for item in items if item is not None]
        if not isinstance(node, MappingNode):
            return None if str(node.tag).endswith(":null") else node.value
        mapping = {}
        for key, value in node.value:
            name = key.value.strip().lower() if isinstance(key.value, str) else "?"
            first, self._lines[*place, name] = self._lines.get((*place, name)), key.start_mark.line + 1
            if name in mapping:
                raise self.error((*place, name), f"is set on line {first} too. Keep one.")
            mapping[name] = self._plain(value, (*place, name))
        return mapping
