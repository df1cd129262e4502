"""The parser of a definition's `actions`."""

import re
from collections.abc import Mapping
from typing import Any, NoReturn

from gleanery.inputs.suggestions import suggest
from gleanery.model.actions import DEFAULT_REPEATS, Action, Verb
from gleanery.model.errors import DefinitionError
from gleanery.page.selectors.selector import CssSelector, XPathSelector

MAX_WAIT = 600  # seconds
COMMENT = re.compile(r"(comments?|description)$|[_#$]|//")  # matches the keys that are ignored

_OPTIONS = {
    Verb.CLICK: ("repeat", "max", "optional"),
    Verb.SCROLL: ("repeat", "max", "optional"),
    Verb.FILL: ("value", "enter", "optional"),
    Verb.WAIT: ("optional",),
}
_TARGET = '{"css": "#more"}, or {"selector": "//button"} for XPath'
_OTHER_TARGETS = {Verb.SCROLL: ", or true for the whole page", Verb.WAIT: ", or a number of seconds"}
_EXAMPLE = '{"click": {"css": "#more"}, "repeat": true}'


def is_foreign(data: Any) -> bool:
    """Return whether `actions` holds something that is no attempt at our format.

    scraperJSON gives the key no format, so a definition that was written for another tool may hold anything.
    """
    steps = data if isinstance(data, list) else [data]
    pairs = (pair for step in steps if isinstance(step, Mapping) for pair in step.items())
    return data != [] and not any(
        key in _OPTIONS or (isinstance(value, Mapping) and {"css", "selector"} & value.keys())
        for key, value in pairs
    )


def parse(data: Any) -> tuple[Action, ...]:
    """Return the steps in `actions`, which is a list of them or a single one.

    Raise DefinitionError for a mistake. Its message starts with the place, such as `actions.2.click`.
    """
    steps = data if isinstance(data, list) else [data]
    return tuple(_action(step, f"actions.{number}") for number, step in enumerate(steps, 1))


def _action(step: Any, key: str) -> Action:
    if not isinstance(step, Mapping):
        _fail(key, f"must be like {_EXAMPLE}.")
    verbs = [verb for verb in Verb if verb in step]
    if len(verbs) > 1:
        _fail(key, f'has both "{verbs[0]}" and "{verbs[1]}". Give each a step of its own in the list.')
    if not verbs:
        guess = suggest(str(next(iter(step), "")), [verb.value for verb in Verb])
        _fail(key, f"names no action. {guess}")
    verb = verbs[0]
    _check_keys(step, key, (verb.value, *_OPTIONS[verb]))
    return _target(verb, step[verb], f"{key}.{verb}")._replace(
        value=_value(step, key) if verb is Verb.FILL else "",
        enter=_flag(step, key, "enter"),
        repeats=_repeats(step, key),
        optional=_flag(step, key, "optional"),
    )


def _target(verb: Verb, data: Any, key: str) -> Action:
    """Return an action with its element, or with what stands in place of one."""
    if verb is Verb.SCROLL and data in (True, {}):
        return Action(verb)
    if verb is Verb.WAIT and type(data) in (int, float):
        if not 0 <= data <= MAX_WAIT:
            _fail(key, f"must be from 0 to {MAX_WAIT}. It counts seconds, not milliseconds.")
        return Action(verb, seconds=float(data))
    if isinstance(data, Mapping):
        _check_keys(data, key, ("css", "selector"))
    kinds = [kind for kind in ("css", "selector") if isinstance(data, Mapping) and kind in data]
    if len(kinds) != 1 or not isinstance(source := data[kinds[0]], str) or not source.strip():
        _fail(key, f"must be like {_TARGET}{_OTHER_TARGETS.get(verb, '')}.")
    is_css = kinds == ["css"]
    try:
        (CssSelector if is_css else XPathSelector)(source)
    except DefinitionError as error:
        fix = 'For XPath, write "selector"' if is_css else 'For CSS, write "css"'
        _fail(f"{key}.{kinds[0]}", f"{error}. Check its brackets and quotes. {fix}.")
    return Action(verb, css=source) if is_css else Action(verb, xpath=source)


def _value(step: Mapping[str, Any], key: str) -> str:
    if type(value := step.get("value")) not in (str, int):
        _fail(key, 'needs the text to fill in, like {"fill": {"css": "#query"}, "value": "pears"}.')
    return str(value)


def _repeats(step: Mapping[str, Any], key: str) -> int:
    if not _flag(step, key, "repeat"):
        if "max" in step:
            _fail(f"{key}.max", 'has no meaning without "repeat": true. Add that, or remove it.')
        return 0
    most = step.get("max", DEFAULT_REPEATS)
    if type(most) is not int or most < 1:
        _fail(f"{key}.max", "must be a whole number from 1 up, without quotes.")
    return most


def _flag(step: Mapping[str, Any], key: str, name: str) -> bool:
    if not isinstance(value := step.get(name, False), bool):
        cap = ' To cap it, add "max": 20.' if name == "repeat" else ""
        _fail(f"{key}.{name}", f"must be true or false, without quotes.{cap}")
    return value


def _check_keys(data: Mapping[str, Any], key: str, known: tuple[str, ...]) -> None:
    for name in map(str, data):
        if name not in known and not COMMENT.match(name):
            _fail(f"{key}.{name}", f"is not a known key here. {suggest(name, known)}")


def _fail(key: str, text: str) -> NoReturn:
    raise DefinitionError(f"{key} {text}") from None
