"""A YAML file of options that fills a dataclass, such as a crawl's or an archive's configuration."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from gleanery.inputs.suggestions import suggest
from gleanery.inputs.text import read_text
from gleanery.inputs.yaml_loader import Yaml, parse
from gleanery.model.errors import InputError

T = TypeVar("T")

# What the user is told for each type of pydantic's errors.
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


class Options:
    """The options in a file, or in `text` if it is given. `values` has them as texts, lists and dicts."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        root = parse(read_text(path) if text is None else text, str(path))
        self._nodes = root.lowercase_mapping()
        self._items = {name: node.items() for name, node in self._nodes.items()}
        self.values: dict[str, Any] = _plain(root)

    def at(self, name: str, index: int | None = None) -> Yaml:
        """Return an option, or one item of its list, so that a message can say where it stands."""
        node = self._nodes.get(name, Yaml(None, name, str(self.path), 0))
        if index is not None and index < len(self._items.get(name, ())):
            node = self._items[name][index]
        return replace(node, key=name)

    def build(self, kind: type[T]) -> T:
        """Fill a dataclass from the options that have a value. Raise one InputError for all mistakes."""
        known = {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
        errors, given = [], {}
        for name, value in self.values.items():
            if name not in known:
                errors.append(self.at(name).error(f"is not an option. {suggest(name, known)}"))
            elif value is not None:
                is_list_of_one = isinstance(value, str) and "list[" in str(known[name].type)
                given[name] = [value] if is_list_of_one else value
        try:
            built = pydantic.TypeAdapter(kind).validate_python(given)
        except pydantic.ValidationError as invalid:
            for error in invalid.errors():
                fix = _FIXES.get(error["type"], f"{error['msg'].replace('Input should', 'must')}.")
                option, *rest = error["loc"]
                index = rest[0] if len(rest) == 1 and isinstance(rest[0], int) else None
                errors.append(self.at(str(option), index).error(fix))
        if errors:
            raise InputError("\n".join(map(str, errors)))
        return built


def _plain(node: Yaml) -> Any:
    if isinstance(node.value, dict):
        return {key: _plain(child) for key, child in node.lowercase_mapping().items()}
    return [_plain(item) for item in node.items()] if isinstance(node.value, list) else node.value
