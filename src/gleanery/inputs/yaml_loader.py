"""The YAML loader, in whose tree every value knows its file and line.

Every scalar is loaded as text, and the code that reads it chooses the type. So `no` stays Norwegian
where a language is wanted, and means false where a boolean is.
"""

import contextlib
import json
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from gleanery.inputs.suggestions import suggest
from gleanery.model.errors import DefinitionError, InputError
from gleanery.model.units import MB, size

MAX_DEPTH = 30
MAX_ALIASED = 2 * MB  # what aliases may add when spelled out, counting 10 for each value beside its text

_TOO_DEEP = f"is nested over {MAX_DEPTH} deep. Write it out plainly."
_BACKSLASH = "Put single quotes around a value with backslashes"
_ESCAPED = re.compile("[\0\a\b\ud800-\udfff]")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True, slots=True, eq=False)
class Yaml:
    """A value and its position. Each method that converts it raises DefinitionError if it does not fit."""

    value: "str | list[Yaml] | dict[str, Yaml] | None"
    key: str  # the nearest key above the value, by which messages name it
    file: str
    line: int  # 0 for a value that the file lacks
    is_quoted: bool = False

    @property
    def where(self) -> str:
        """The value's position, as messages give it."""
        return f"{self.file}, line {self.line}" if self.line else self.file

    def error(self, text: str) -> DefinitionError:
        """Return an error that gives the position and the key, and goes on with `text`."""
        return DefinitionError(f"{self.where}: {self.key} {text}")

    @contextlib.contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Put this value's position and key before any DefinitionError that the block raises."""
        try:
            yield
        except DefinitionError as error:
            raise self.error(f"{str(error).removesuffix('.')}.") from None

    def text(self) -> str:
        """Return the text of a scalar that is not null."""
        if self.value is None:
            raise self.error("has no value. Give it one, in quotes if it starts with #.")
        if not isinstance(self.value, str):
            raise self.error("must be one value. If it holds a colon or brackets, put it in quotes.")
        return self.value

    def choice(self, known: Collection[str], what: str) -> str:
        """Return the known word that the scalar spells in any letter case. `what` names their kind."""
        text = self.text().strip()
        found = next((word for word in known if word.lower() == text.lower()), None)
        if found is None:
            raise self.error(f"names {text!r}, which is not {what}. {suggest(text, known)}")
        return found

    def boolean(self) -> bool:
        """Return the scalar as a boolean. As in YAML 1.1, yes, no, on and off count too."""
        if (found := _TRUTHS.get(self.text().lower())) is None:
            raise self.error("must be true or false.")
        return found

    def number(self, least: float, most: float, unit: str = "") -> float:
        """Return the scalar as a number within the limits. It may end with `unit`."""
        try:
            found = float(self.text().removesuffix(unit))
        except ValueError:
            found = math.nan
        if not least <= found <= most:
            raise self.error(f"must be a number from {least:g} to {most:,.0f}, with a point for decimals.")
        return found

    def literal(self) -> str | float | bool | None:
        """Return an unquoted scalar as the number or boolean that JSON would read, and others as text."""
        if self.value is None:
            return None
        with contextlib.suppress(ValueError):
            if not self.is_quoted and isinstance(found := json.loads(self.text()), int | float):
                return found if math.isfinite(found) else self.text()
        return self.text()

    def items(self) -> "list[Yaml]":
        """Return a list's items without its nulls. A single value counts as a list of one."""
        if isinstance(self.value, list):
            return [item for item in self.value if item.value is not None]
        return [] if self.value is None else [self]

    def mapping(self) -> "dict[str, Yaml]":
        """Return a mapping with its keys as they are written. Null counts as an empty mapping."""
        if not isinstance(self.value, dict | None):
            raise self.error("must hold keys with values, like 'name: value'.")
        return self.value or {}

    def lowercase_mapping(self) -> "dict[str, Yaml]":
        """Return a mapping with its keys in lower case, in which they must still differ."""
        children: dict[str, Yaml] = {}
        for key, child in self.mapping().items():
            _add_once(children, key.strip().lower(), child)
        return children

    def fields(self, known: Collection[str], what: str = "a key here") -> "dict[str, Yaml]":
        """Return a mapping with its keys in lower case and without its nulls. Every key must be known."""
        children = self.lowercase_mapping()
        for name, child in children.items():
            if name not in known:
                raise child.error(f"is not {what}. {suggest(name, known)}")
        return {name: child for name, child in children.items() if child.value is not None}

    def overridden_by(self, top: "Yaml", rivals: Collection[str] = ()) -> "Yaml":
        """Return this value overridden by `top`: mappings are merged, and anything else is replaced.

        The keys in `rivals` exclude each other, so if `top` has any of them, this value loses all of them.
        """
        if not isinstance(self.value, dict) or not isinstance(top.value, dict):
            return top
        merged = dict(self.value)
        if any(key.lower() in rivals for key in top.value):
            merged = {key: node for key, node in merged.items() if key.lower() not in rivals}
        spellings = {key.lower(): key for key in merged}
        for key, node in top.value.items():
            existing = key if key in merged else spellings.get(key.lower())
            merged[existing or key] = merged[existing].overridden_by(node, rivals) if existing else node
        return replace(top, value=merged)


def parse(text: str, file: str) -> Yaml:
    """Return the mapping that a YAML text holds. Raise InputError, naming `file`, if it holds none."""
    root = Yaml(None, "the file", file, 1)
    return _TreeBuilder(root).build(_compose(text, file), root, 0)


def _compose(text: str, file: str) -> MappingNode:
    """Return the parser's nodes, and turn each of its errors into one with a line and a fix."""
    reader = YAML(typ="safe", pure=True)
    reader.max_depth = 2 * MAX_DEPTH  # The parser slows down with depth, so it must stop early.
    reader.composer.warn_double_anchors = False  # YAML allows an anchor to be defined again.
    try:
        root = reader.compose(text.replace("\xa0", " "))  # Text pasted from the web has no-break spaces.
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
    except (YAMLError, RecursionError, AssertionError) as error:  # An unknown %YAML version asserts.
        raise InputError(f"{file}: is not valid YAML: {str(error).splitlines()[0]}.") from None
    if not isinstance(root, MappingNode):
        raise InputError(f"{file}: must hold options, one on a line, like 'name: value'.")
    return root


class _TreeBuilder:
    """Turns the parser's nodes into `Yaml` values, and limits how deep and how large aliases make them."""

    def __init__(self, root: Yaml) -> None:
        self._file = root.file
        self._top_key = root  # the top-level key that is being built, which an error about a limit names
        self._seen: set[int] = set()
        self._aliased = 0

    def build(self, node: Node, here: Yaml, depth: int) -> Yaml:
        """Return the node's value, with the key and the position of `here`."""
        self._check_limits(node, depth)
        if isinstance(node, MappingNode):
            return replace(here, value=self._mapping(node, here, depth))
        if isinstance(node, SequenceNode):
            items = [self.build(item, self._at(item, here.key), depth + 1) for item in node.value]
            return replace(here, value=items)
        text, is_quoted = self._text(node), getattr(node, "style", None) is not None
        is_null = str(node.tag).endswith(":null")
        return here if is_null else Yaml(text, here.key, here.file, here.line, is_quoted)

    def _mapping(self, node: MappingNode, here: Yaml, depth: int) -> dict[str, Yaml]:
        children: dict[str, Yaml] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):  # YAML reads {{name}} as a mapping whose key is a mapping.
                culprit = here if depth else self._at(key, "a key")
                raise culprit.error("must be in quotes, since it starts with a brace.")
            child = self._at(key, self._text(key))
            if not depth:
                self._top_key = child
            self._check_limits(key, depth + 1)
            _add_once(children, child.key, self.build(value, child, depth + 1))
        for merged in children.pop("<<", here).items():
            children = merged.mapping() | children
        return children

    def _at(self, node: Node, key: str) -> Yaml:
        return Yaml(None, key, self._file, node.start_mark.line + 1)

    def _check_limits(self, node: Node, depth: int) -> None:
        if id(node) in self._seen:
            self._aliased += 10 + len(node.value)
        self._seen.add(id(node))
        if depth > MAX_DEPTH:
            raise self._top_key.error(_TOO_DEEP)
        if self._aliased > MAX_ALIASED:
            raise self._top_key.error(f"has aliases that add over {size(MAX_ALIASED)}. Use fewer.")

    def _text(self, node: Node) -> str:
        """Join surrogate pairs as JSON does, and refuse escapes that were meant for a regex or a path."""
        text: str = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if _ESCAPED.search(text):
            where = self._at(node, "").where
            raise InputError(f"{where}: has an escape such as \\b, which gives no letter. {_BACKSLASH}.")
        return text


def _add_once(children: dict[str, Yaml], key: str, child: Yaml) -> None:
    if key in children:
        raise child.error(f"is set on line {children[key].line} too. Keep one.")
    children[key] = child
