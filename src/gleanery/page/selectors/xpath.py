"""XPath 1.0, as the definitions of a scrape and of an ingest write it.

An expression is split into tokens, rewritten for its `Dialect`, and evaluated by the HTML parser's engine.
"""

import enum
import functools
import math
import re
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any

import turbohtml

from gleanery.model.errors import ContentError, DefinitionError
from gleanery.page.document import Element, Node
from gleanery.page.selectors.regex import Regex
from gleanery.page.tree import Match, Tree, line_of

Variable = str | float | bool | list[Element]
Result = list[Match] | str | float | bool

EMPTY_DOCUMENT = turbohtml.parse("")

_TOKEN = re.compile(
    r"""(?x) "[^"]*" | '[^']*' | \$[\w.:-]+ | \d+(?:\.\d*)? | :: | \.+ | \S(?<![\w])
    | (?P<name> [^\W\d][\w.-]* (?: :[^\W\d][\w.-]* )? ) (?P<call> \s*(?=\(|::) )?"""
)
_BEFORE_A_STEP = {"", "@", "::", "(", "[", ",", "/", "|", "+", "-", "=", "<", ">", "operator"}
_NUMBER = re.compile(r"\s*-?(\d+(\.\d*)?|\.\d+)\s*", re.ASCII)
_TOP = "gleanery-top"  # the variable from which an absolute path starts


class Dialect(enum.Enum):
    """The rules by which an expression is read. In all of them, a prefix is just a part of a name.

    HTML and XML are scraperJSON's, and match names as a browser does. In HTML, `//TD` also finds `<td>`,
    and `//linearGradient` finds SVG's element. In XML, letter case counts.

    TREE is an ingest's. It puts names in lower case, as a `Tree` has them. An absolute path starts at the
    root of the node's own page or data. It adds `date()`, and a `matches()` that takes JavaScript's syntax
    and ignores case. It refuses an unknown function at once, where the others do so on reaching it.
    """

    HTML = enum.auto()
    XML = enum.auto()
    TREE = enum.auto()


class Query:
    """A compiled XPath expression. Raises DefinitionError if the source is not valid."""

    def __init__(self, source: str, dialect: Dialect = Dialect.TREE) -> None:
        self.source, self._dialect = source, dialect
        self.variables: list[str] = []  # the names of the variables that it uses
        self.steps: list[str] = []  # the names of the elements that it looks for, in lower case
        self._is_absolute = False
        self._functions = _TREE_FUNCTIONS if dialect is Dialect.TREE else _FUNCTIONS
        try:
            turbohtml.XPath(source)  # first as written, so that an error's offset is the author's
            self._xpath = turbohtml.XPath(self._rewrite(), extensions=self._functions)
        except (ValueError, TypeError) as error:
            raise _invalid(error) from None

    def evaluate(self, tree: Tree, node: Node, variables: Mapping[str, Variable]) -> Result:
        """Return the value at a node of a tree. A variable that is not given matches nothing."""
        used = {name: variables.get(name, []) for name in self.variables}
        if self._is_absolute:
            used[_TOP] = tree.top(node)
        return self.run(node, used)

    def run(self, node: Node, variables: Mapping[str, Variable]) -> Result:
        """Return the value at a node, with exactly these variables.

        A failure raises ContentError in a tree, where values from the page can cause it, and otherwise
        DefinitionError.
        """
        try:
            return self._xpath(node, **variables)
        except (ValueError, TypeError, OverflowError, DefinitionError) as error:
            if self._dialect is Dialect.TREE:
                raise ContentError(f"{self.source} fails: {_cause(error)}") from None
            raise _invalid(error) from None

    def _rewrite(self) -> str:
        parts, end, previous = [], 0, ""
        for token, begins in tokens(self.source):
            text, name = token[0], token["name"]
            if text.startswith("$") and len(text) > 1:
                self.variables.append(text[1:])
            elif text == "/" and begins and previous != "/" and self._dialect is Dialect.TREE:
                self._is_absolute = True
                is_alone = self.source[token.end() :].lstrip()[:1] in ("", ")", "]", ",", "|", "=")
                text = f"${_TOP}/.." + ("" if is_alone else "/")
            elif name and begins and token["call"] is None:
                if previous != "@":
                    self.steps.append(name.lower())
                text = self._name_test(name)
            elif name and begins and self.source[token.end()] == "(":
                text = self._function(name)
            parts += [self.source[end : token.start()], text]
            end, previous = token.end(), token[0]
        return "".join(parts)

    def _name_test(self, name: str) -> str:
        """Return a test for a name by its spelling, since a definition cannot declare namespaces."""
        if self._dialect is Dialect.TREE:
            name = name.lower()
        elif self._dialect is Dialect.HTML and name != name.lower():
            return f"*[name()='{name}' or name()='{name.lower()}']"
        return f"*[name()='{name}']" if ":" in name or self._dialect is Dialect.XML else name

    def _function(self, name: str) -> str:
        if (None, f"our-{name}") in self._functions:
            return f"our-{name}"
        try:
            if self._dialect is Dialect.TREE:
                EMPTY_DOCUMENT.xpath(f"{name}()")
        except (ValueError, TypeError) as error:
            if "unknown function" in str(error):
                raise
        return name


# The regions of one vendor share their expressions, so each is compiled once.
compile_query = functools.lru_cache(maxsize=10_000)(Query)
compile_regex = functools.lru_cache(maxsize=1000)(Regex)


def tokens(source: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Yield each token of an expression, and whether a value or a step begins with it."""
    previous = ""
    for token in _TOKEN.finditer(source):
        begins = previous in _BEFORE_A_STEP
        yield token, begins
        # After a value, a name or a star is an operator (XPath 1.0 section 3.7).
        is_word = token["name"] or token[0] == "*"
        previous = token[0] if not is_word else "name" if begins else "operator"


def as_text(value: float | bool | str) -> str:
    """Return a number or a truth value as XPath's `string()` writes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value).replace("inf", "Infinity")
    return str(value).removesuffix(".0") if isinstance(value, float) else value


def _cause(error: Exception) -> str:
    return str(error).removeprefix("xpath: ").replace("our-", "")


def _invalid(error: Exception) -> DefinitionError:
    return DefinitionError(f"is not valid XPath: {_cause(error)}")


def _string(value: Any) -> str:
    if isinstance(value, list):
        value = value[0] if value else ""
    return as_text(value) if isinstance(value, float | bool | str) else str(value.text)


def _visible_texts(value: Any) -> list[str]:
    return list(map(line_of, value)) if isinstance(value, list) else [as_text(value)]


def _rounded(value: Any) -> float:
    if not isinstance(value, float | bool):
        value = float(text) if _NUMBER.fullmatch(text := _string(value)) else math.nan
    return math.floor(value + 0.5) if math.isfinite(value) else float(value)


def _substring(context: object, text: Any, start: Any, length: Any = None) -> str:
    """Replace the engine's `substring()`, which runs out of memory when the length is not a number."""
    text, first = _string(text), _rounded(start)
    end = math.inf if length is None else first + _rounded(length)
    if not first < end or end < 1 or first > len(text):
        return ""
    return str(text[int(max(first, 1)) - 1 : int(min(end, len(text) + 1)) - 1])


def _matches(context: object, value: Any, pattern: str) -> bool:
    return any(compile_regex(pattern, "i").start(text) is not None for text in _visible_texts(value))


def _date(context: object, day: Any, layout: str, days_later: float = 0) -> str:
    start = date.fromisoformat("".join(_visible_texts(day)[:1])[:10])
    return (start + timedelta(days_later)).strftime(layout)


_FUNCTIONS: dict[Any, Any] = {(None, "our-substring"): _substring}
_TREE_FUNCTIONS: dict[Any, Any] = {**_FUNCTIONS, (None, "our-matches"): _matches, (None, "our-date"): _date}
