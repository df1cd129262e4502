"""Nested YAML in which every value knows its file and line, also after files are laid over each other."""

import contextlib
import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ruamel.yaml import MappingNode, Node, SequenceNode

from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yamlfile import compose
from gleanery.model.errors import DefinitionError

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True, slots=True, eq=False)
class Yaml:
    """A scalar is text until its reader says what it wants."""

    value: "str | list[Yaml] | dict[str, Yaml] | None"
    key: str  # that it stands under
    file: str
    line: int
    is_quoted: bool = False

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.line}"

    def error(self, text: str) -> DefinitionError:
        return DefinitionError(f"{self.where}: {self.key} {text}")

    @contextlib.contextmanager
    def blame(self) -> Iterator[None]:
        """Give this place to an error that has none."""
        try:
            yield
        except DefinitionError as error:
            raise self.error(f"{str(error).removesuffix('.')}.") from None

    def text(self) -> str:
        if self.value is None:
            raise self.error("has no value. Give it one, in quotes if it starts with #.")
        if not isinstance(self.value, str):
            raise self.error("must be one value. If it holds a colon or brackets, put it in quotes.")
        return self.value

    def word(self, known: Collection[str], what: str) -> str:
        """One of these, in any letter case."""
        text = self.text().strip()
        found = next((word for word in known if word.lower() == text.lower()), None)
        if found is None:
            raise self.error(f"names {text!r}, which is not {what}. {suggest(text, known)}")
        return found

    def truth(self) -> bool:
        if (found := _TRUTHS.get(self.text().lower())) is None:
            raise self.error("must be true or false.")
        return found

    def number(self, least: float, most: float, unit: str = "") -> float:
        try:
            found = float(self.text().removesuffix(unit))
        except ValueError:
            found = math.nan
        if not least <= found <= most:
            raise self.error(f"must be a number from {least:g} to {most:,.0f}, with a point for decimals.")
        return found

    def literal(self) -> str | float | bool | None:
        """What JSON would make of a scalar that has no quotes."""
        if self.value is None:
            return None
        with contextlib.suppress(ValueError):
            if not self.is_quoted and isinstance(found := json.loads(self.text()), int | float):
                return found if math.isfinite(found) else self.text()
        return self.text()

    def items(self) -> "list[Yaml]":
        """One value counts as a list of one."""
        if isinstance(self.value, list):
            return [item for item in self.value if item.value is not None]
        return [] if self.value is None else [self]

    def mapping(self) -> "dict[str, Yaml]":
        """With its keys as they are written."""
        if not isinstance(self.value, dict | None):
            raise self.error("must hold keys with values, like 'name: value'.")
        return self.value or {}

    def fields(self, known: Collection[str], what: str = "a key here") -> "dict[str, Yaml]":
        """With its keys in lower case, and without those that are null."""
        found: dict[str, Yaml] = {}
        for key, node in self.mapping().items():
            if (name := key.strip().lower()) not in known:
                raise node.error(f"is not {what}. {suggest(name, known)}")
            if name in found:
                raise node.error(f"is set on line {found[name].line} too. Keep one.")
            found[name] = node
        return {name: node for name, node in found.items() if node.value is not None}

    def under(self, top: "Yaml", rivals: Collection[str] = ()) -> "Yaml":
        """This, with another laid over it: mappings merge, and anything else replaces.

        Of the keys in `rivals`, one in `top` also displaces the others.
        """
        if not isinstance(self.value, dict) or not isinstance(top.value, dict):
            return top
        merged = dict(self.value)
        if any(key.lower() in rivals for key in top.value):
            merged = {key: node for key, node in merged.items() if key.lower() not in rivals}
        spelled = {key.lower(): key for key in merged}
        for key, node in top.value.items():
            own = key if key in merged else spelled.get(key.lower())
            merged[own or key] = merged[own].under(node, rivals) if own else node
        return replace(top, value=merged)


def parse(text: str, file: str) -> Yaml:
    def convert(node: Node, key: str, line: int) -> Yaml:
        here = Yaml(None, key, file, line)
        if isinstance(node, SequenceNode):
            items = [convert(item, key, item.start_mark.line + 1) for item in node.value]
            return replace(here, value=items)
        if not isinstance(node, MappingNode):
            is_null = str(node.tag).endswith(":null")
            return (
                here
                if is_null
                else Yaml(node.value, key, file, line, getattr(node, "style", None) is not None)
            )
        mapping: dict[str, Yaml] = {}
        for name, value in node.value:
            if not isinstance(name.value, str):
                raise here.error("must be in quotes, since it starts with a brace.")
            child = convert(value, name.value, name.start_mark.line + 1)
            if name.value in mapping:
                raise child.error(f"is set on line {mapping[name.value].line} too. Keep one.")
            mapping[name.value] = child
        for merged in mapping.pop("<<", here).items():
            mapping = merged.mapping() | mapping
        return replace(here, value=mapping)

    return convert(compose(text, file), "the file", 1)
