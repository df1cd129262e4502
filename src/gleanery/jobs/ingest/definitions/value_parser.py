"""Values as they are written in YAML, and the variables and files that they need."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from gleanery.inputs.yamltree import Yaml
from gleanery.jobs.ingest.definitions.secrets import read_call, refuse_in_xpath
from gleanery.jobs.ingest.definitions.templates import Part, Template
from gleanery.jobs.ingest.definitions.values import Repeat, Value, spell_out
from gleanery.model.errors import ContentError
from gleanery.page import data
from gleanery.page.query import Query, query, regex
from gleanery.page.regex import Regex
from gleanery.page.selector import Css

FINDERS = ("selector", "css", "label", "column", "rows", "value", "range", "list")
REPEAT_KEYS = ("each", "section", "let", "when")
BUILT_IN = ("today", "now", "url", "status", "page", "offset")

_VALUE_KEYS = (*FINDERS, "attribute", "split", "regex", "join", "is", "python", "parse", "when")
_BRACES = re.compile(r"""\{\{|\}\}|\{((?:[^{}'"]|'[^']*'|"[^"]*")+)\}|[{}]""")


@dataclass(slots=True)
class ValueParser:
    """Reads values where some names are bound, and notes those that are not."""

    types: Collection[str]
    bound: frozenset[str] = frozenset(BUILT_IN)
    free: dict[str, Yaml] = field(default_factory=dict)  # each with its first use
    steps: dict[str, Yaml] = field(default_factory=dict)
    lists: dict[str, Yaml] = field(default_factory=dict)
    hooks: dict[str, Yaml] = field(default_factory=dict)
    secrets: dict[str, Yaml] = field(default_factory=dict)

    def binding(self, names: Iterable[str]) -> "ValueParser":
        return replace(self, bound=self.bound | set(names))

    def optional(self, keys: dict[str, Yaml], key: str) -> Value | None:
        return self.value(keys[key]) if key in keys else None

    def value(self, node: Yaml) -> Value:
        if isinstance(node.value, list):
            return Value(node.where, options=tuple(map(self.value, node.items())))
        if not isinstance(node.value, dict):
            return Value(node.where, query=self.query(node))
        keys = node.fields(_VALUE_KEYS, "a key of a value")
        finders = [key for key in FINDERS if key in keys]
        if len(finders) > 1:
            raise node.error(f"has both {finders[0]} and {finders[1]}. Keep one, or list two values.")
        found = self._finder(finders[0], keys[finders[0]]) if finders else {}
        return Value(node.where, when=self.optional(keys, "when"), **found, **self._shapers(keys))

    def query(self, node: Yaml, source: str | None = None) -> Query:
        source = node.text() if source is None else source
        refuse_in_xpath(source, node)
        with node.blame():
            found = query(source)
        for name in found.variables:
            if name not in self.bound:
                self.free.setdefault(name, node)
        self.steps.update(dict.fromkeys(found.steps, node))
        return found

    def template(self, node: Yaml, *, of_request: bool = True) -> Template:
        """Compile a text with braces. Only one that is a part of a request may hold a secret."""
        if isinstance(node.value, dict):
            raise node.error("must be text. If it starts with a brace, put it in quotes.")
        text, end = "" if node.value is None else node.text(), 0
        parts: list[Part] = []
        for found in _BRACES.finditer(text):
            if len(found[0]) == 1:
                raise node.error(f"has a lone {found[0]}. Write {found[0] * 2} for the brace itself.")
            parts.append(text[end : found.start()])
            if found[1] and of_request and (secret := read_call(found[1], node)):
                self.secrets.setdefault(secret.name, node)
                parts.append(secret)
            else:
                parts.append(self.query(node, found[1]) if found[1] else found[0][0])
            end = found.end()
        return Template(tuple(part for part in (*parts, text[end:]) if part != ""), node.where)

    def let(self, node: Yaml | None) -> "tuple[dict[str, Value], ValueParser]":
        """Each name is bound for those after it."""
        names, grammar = {}, self
        for name, given in node.mapping().items() if node else ():
            check_name(given)
            if given.value is not None:
                names[name] = grammar.value(given)
                grammar = grammar.binding([name])
        return names, grammar

    def repeat(self, keys: dict[str, Yaml]) -> "tuple[Repeat, ValueParser]":
        each = self.optional(keys, "each")
        if (section := "section" in keys and keys["section"].truth()) and not each:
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
            with node.blame():
                return {"finder": key, "css": Css(text)}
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
        found: dict[str, Any] = {
            key: keys[key].text() for key in ("attribute", "join", "python") if key in keys
        }
        if "python" in keys:
            self.hooks.setdefault(found["python"], keys["python"])
        if node := keys.get("split"):
            given = node.fields(["at", "outside"]) if isinstance(node.value, dict) else {"at": node}
            found["split"] = given["at"].text().replace("\\n", "\n") if "at" in given else ""
            found["brackets"] = given["outside"].text() if "outside" in given else ""
            if not found["split"] or len(found["brackets"]) % 2:
                raise node.error("must be the text to cut at, or like {at: ',', outside: '()'}.")
        if "regex" in keys:
            found["regex"] = _regex(keys["regex"])
        if "is" in keys:
            found["reads_as"] = keys["is"].word(self.types, "a type or an enum")
        if "parse" in keys:
            found["parse"] = keys["parse"].word(data.FORMATS, "a format")
        return found


def check_name(node: Yaml) -> None:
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
    with node.blame():
        return found if (found := regex(source, flags)).groups else regex(f"({source})", flags)
