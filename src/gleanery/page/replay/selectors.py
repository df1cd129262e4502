"""Making CSS select in a copy what it selected in the page, where scripts ran.

A rendering has the state of its elements in an attribute, which fetch/rendering/visit/copying.js writes.
No replacement changes a selector's specificity.
"""

import itertools
from collections.abc import Collection, Iterator
from typing import Any

import tinycss2
from tinycss2.serializer import serialize_string_value

STATE = "data-gleanery-state"
STAND_IN = "gleanery-"  # the prefix of an element that stands in for one which HTML's parser would move
IMPLIED_BODY = f'tbody[{STATE}~="implied"]'  # which HTML's parser demands around the rows of a table

_PSEUDO_CLASSES = {
    "defined": f':not([{STATE}~="undefined"])',
    **{name: f':is(:{name},[{STATE}~="{name}"])' for name in ("popover-open", "modal", "indeterminate")},
}
_TAKE_SELECTORS = ("is", "where", "not", "has", "host", "host-context", "slotted")
_TRUE, _FALSE = "min-width:0px", "min-resolution:9999dppx"


def rewrite_rules(tokens: list[Any], tags: Collection[str]) -> None:
    """Change the rules among some tokens in place. `tags` are those that may have been replaced."""
    rewritten: list[Any] = []
    start = 0
    for end, token in enumerate(tokens):
        if token.type != "{} block" and token != ";":
            continue
        prelude, start = tokens[start:end], end + 1
        first = next((one for one in prelude if one.type not in ("whitespace", "comment")), token)
        if first.type == "at-keyword":
            if first.lower_value in ("media", "import"):
                _enable_scripting(prelude)
        elif token.type == "{} block" and not (first.type == "ident" and first.value.startswith("--")):
            prelude = _selector_list(prelude, tags)
        if token.type == "{} block":
            rewrite_rules(token.content, tags)
        rewritten += (*prelude, token)
    tokens[:start] = rewritten


def _enable_scripting(tokens: list[Any]) -> None:
    for token in tokens:
        if token.type == "() block":
            words = [one.lower_value for one in token.content if one.type == "ident"]
            if words[:1] == ["scripting"]:
                token.content = _tokens(_TRUE if words[1:] in ([], ["enabled"]) else _FALSE)
            else:
                _enable_scripting(token.content)


def _selector_list(tokens: list[Any], tags: Collection[str]) -> list[Any]:
    rewritten: list[Any] = []
    for selector in _split(tokens):
        for variant in (selector, *(_through_implied_body(selector) if "tr" in tags else ())):
            rewritten += (*_selector(variant, tags), *_COMMA)
    return rewritten[:-1]


def _split(tokens: list[Any]) -> Iterator[list[Any]]:
    start = 0
    for end in (*(index for index, token in enumerate(tokens) if token == ","), len(tokens)):
        yield tokens[start:end]
        start = end + 1


def _through_implied_body(selector: list[Any]) -> Iterator[list[Any]]:
    """Yield `table > tr` as it must be written once there is a `tbody` between the two, if it has that."""
    significant = [(index, token) for index, token in enumerate(selector) if token.type != "whitespace"]
    for (_, before), (index, token) in itertools.pairwise(significant):
        if before == ">" and token.type == "ident" and token.lower_value == "tr":
            yield [*selector[:index], *_tokens(f":where({IMPLIED_BODY})>"), *selector[index:]]
            return


def _selector(tokens: list[Any], tags: Collection[str]) -> list[Any]:
    rewritten: list[Any] = []
    is_past_element = False  # no attribute can be tested after a pseudo-element
    for index, token in enumerate(tokens):
        before = tokens[index - 1] if index else None
        after = tokens[index + 1] if index + 1 < len(tokens) else None
        is_past_element |= before == ":" and token == ":"
        if token.type == "function" and token.lower_name in _TAKE_SELECTORS:
            arguments = _selector_list(token.arguments, tags)
            token = type(token)(token.source_line, token.source_column, token.name, arguments)
        elif before == ":" and not is_past_element and (replacement := _pseudo_class(token)):
            rewritten[-1:] = _tokens(replacement)
            continue
        elif (
            token.type == "ident"
            and token.lower_value in tags
            and before not in (".", ":", "|")
            and after != "|"
        ):
            name = token.lower_value
            other = f'img:where([{STATE}~="canvas"])' if name == "canvas" else STAND_IN + name
            rewritten += _tokens(f":is({name},{other})")
            continue
        rewritten.append(token)
    return rewritten


def _pseudo_class(token: Any) -> str:
    """Return what replaces a pseudo-class that only a script can switch on, or "" for any other."""
    if token.type == "function" and token.lower_name == "state":
        name = "".join(one.value for one in token.arguments if one.type == "ident")
        return f'[{STATE}~="state-{serialize_string_value(name)}"]'
    return _PSEUDO_CLASSES.get(token.lower_value, "") if token.type == "ident" else ""


def _tokens(css: str) -> list[Any]:
    return list(tinycss2.parse_component_value_list(css))


_COMMA = _tokens(",")
