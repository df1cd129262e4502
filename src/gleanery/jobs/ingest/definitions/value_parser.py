"""The compiler of values as they are written in YAML, which notes the variables and files that they need."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.secrets import read_call, refuse_in_xpath
from gleanery.jobs.ingest.definitions.templates import Part, Template
from gleanery.jobs.ingest.definitions.values import Repeat, Value, spell_out
from gleanery.model.errors import ContentError
from gleanery.page.formats import readers
from gleanery.page.selectors.regex import Regex
from gleanery.page.selectors.selector import CssSelector
from gleanery.page.selectors.xpath import Query, compile_query, compile_regex

FINDERS = ("selector", "css", "label", "column", "rows", "value", "range", "list")
REPEAT_KEYS = ("each", "section", "let", "when")
BUILT_IN = ("today", "now", "url", "status", "page", "offset")

_VALUE_KEYS = (*FINDERS, "attribute", "split", "regex", "join", "is", "python", "parse", "when")
_BRACES = re.compile(r"""\{\{|\}\}|\{((?:[^{}'"]|'[^']*'|"[^"]*")+)\}|[{}]""")


@dataclass(slots=True)
class ValueParser:
    """Compiles values, and notes the variables, lists, hooks and secrets that they use.

    Its methods raise DefinitionError for a mistake in the YAML.
    """

    types: Collection[str]  # the types and enums that `is` may name
    bound: frozenset[str] = frozenset(BUILT_IN)
    free: dict[str, Yaml] = field(default_factory=dict)  # the unbound variables, each with its first use
    steps: dict[str, Yaml] = field(default_factory=dict)  # the element names in XPath steps
    lists: dict[str, Yaml] = field(default_factory=dict)
    hooks: dict[str, Yaml] = field(default_factory=dict)
    secrets: dict[str, Yaml] = field(default_factory=dict)

    def binding(self, names: Iterable[str]) -> "ValueParser":
        """Return a parser in which these variables are bound too. It shares this parser's notes."""
        return replace(self, bound=self.bound | set(names))

    def optional(self, keys: dict[str, Yaml], key: str) -> Value | None:
        """Compile the value under a key, or return None if the key is absent."""
        return self.value(keys[key]) if key in keys else None

    def value(self, node: Yaml) -> Value:
        """Compile a value: an XPath, a list of alternatives, or a mapping of a finder and shapers."""
        if isinstance(node.value, list):
            return Value(node.where, options=tuple(map(self.value, node.items())))
        if not isinstance(node.value, dict):
            return Value(node.where, query=self.query(node))
        keys = node.fields(_VALUE_KEYS, "a key of a value")
        finders = [key for key in FINDERS if key in keys]
        if len(finders) > 1:
            raise node.error(f"has both {finders[0]} and {finders[1]}. Keep one, or list two values.")
        finder = self._finder(finders[0], keys[finders[0]]) if finders else {}
        return Value(node.where, when=self.optional(keys, "when"), **finder, **self._shapers(keys))

    def query(self, node: Yaml, source: str | None = None) -> Query:
        """Compile the XPath in `source`, or else in the node's text. Errors point at the node."""
        source = node.text() if source is None else source
        refuse_in_xpath(source, node)
        with node.locate_errors():
            compiled = compile_query(source)
        for name in compiled.variables:
            if name not in self.bound:
                self.free.setdefault(name, node)
        self.steps.update(dict.fromkeys(compiled.steps, node))
        return compiled

    def template(self, node: Yaml, *, of_request: bool = True) -> Template:
        """Compile a text with braces. It may call `env` only if `of_request` says that it is sent."""
        if isinstance(node.value, dict):
            raise node.error("must be text. If it starts with a brace, put it in quotes.")
        text, end = "" if node.value is None else node.text(), 0
        parts: list[Part] = []
        for braces in _BRACES.finditer(text):
            if len(braces[0]) == 1:
                raise node.error(f"has a lone {braces[0]}. Write {braces[0] * 2} for the brace itself.")
            parts.append(text[end : braces.start()])
            if braces[1] and of_request and (secret := read_call(braces[1], node)):
                self.secrets.setdefault(secret.name, node)
                parts.append(secret)
            else:
                parts.append(self.query(node, braces[1]) if braces[1] else braces[0][0])
            end = braces.end()
        return Template(tuple(part for part in (*parts, text[end:]) if part != ""), node.where)

    def let(self, node: Yaml | None) -> "tuple[dict[str, Value], ValueParser]":
        """Compile a `let`, and return its values and a parser in which they are bound.

        Each variable may use the variables before it.
        """
        names, parser = {}, self
        for name, given in node.mapping().items() if node else ():
            check_name(given)
            if given.value is not None:
                names[name] = parser.value(given)
                parser = parser.binding([name])
        return names, parser

    def repeat(self, keys: dict[str, Yaml]) -> "tuple[Repeat, ValueParser]":
        """Compile `each`, `section`, `let` and `when`, and return a parser for the values within them."""
        each = self.optional(keys, "each")
        section = "section" in keys and keys["section"].boolean()
        if section and not each:
            raise keys["section"].error("needs an 'each' that finds the first row of every section.")
        names, inner = (self.binding(["item", "n"]) if each else self).let(keys.get("let"))
        return Repeat(each, section, names, inner.optional(keys, "when")), inner

    def _finder(self, key: str, node: Yaml) -> dict[str, Any]:
        if key == "selector":
            return (
                {"options": (self.value(node),)}
                if isinstance(node.value, list | dict)
                else {"query": self.query(node)}
            )
        if key == "css":
            text = node.text()
            with node.locate_errors():
                return {"finder": key, "css": CssSelector(text)}
        if key == "list":
            self.lists.setdefault(node.text(), node)
            return {"finder": key, "file": node.text()}
        templates = tuple(self.template(item, of_request=False) for item in node.items())
        for template in templates if key == "range" else ():
            try:
                if not template.queries:
                    spell_out("".join(map(str, template.parts)))
            except ContentError as error:
                raise node.error(f"is wrong: {error}.") from None
        return {"finder": key, "templates": templates}

    def _shapers(self, keys: dict[str, Yaml]) -> dict[str, Any]:
        shapers: dict[str, Any] = {
            key: keys[key].text() for key in ("attribute", "join", "python") if key in keys
        }
        if "python" in keys:
            self.hooks.setdefault(shapers["python"], keys["python"])
        if node := keys.get("split"):
            given = node.fields(["at", "outside"]) if isinstance(node.value, dict) else {"at": node}
            shapers["split"] = given["at"].text().replace("\\n", "\n") if "at" in given else ""
            shapers["brackets"] = given["outside"].text() if "outside" in given else ""
            if not shapers["split"] or len(shapers["brackets"]) % 2:
                raise node.error("must be the text to cut at, or like {at: ',', outside: '()'}.")
        if "regex" in keys:
            shapers["regex"] = _regex(keys["regex"])
        if "is" in keys:
            shapers["reads_as"] = keys["is"].choice(self.types, "a type or an enum")
        if "parse" in keys:
            shapers["parse"] = keys["parse"].choice(readers.FORMATS, "a format")
        return shapers


def check_name(node: Yaml) -> None:
    """Raise DefinitionError if a node's key cannot be the name of a variable."""
    if not re.fullmatch(r"[A-Za-z_]\w*", node.key, re.ASCII):
        raise node.error("is not a plain name. Use letters, digits and underscores.")
    if node.key in (*BUILT_IN, "item", "n"):
        raise node.error("is a variable that gleanery sets. Choose another name.")


def _regex(node: Yaml) -> Regex:
    keys = node.fields(["source", "flags"]) if isinstance(node.value, dict) else {"source": node}
    if "source" not in keys:
        raise node.error("has no source. Write it like {source: '(\\d+)', flags: i}.")
    source = keys["source"].text()
    flags = "".join(flag.text() for flag in keys["flags"].items()) if "flags" in keys else ""
    with node.locate_errors():
        compiled = compile_regex(source, flags)
        return compiled if compiled.groups else compile_regex(f"({source})", flags)
