"""The steps that the browser takes on a page before the page is read."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

DEFAULT_REPEATS = 1000  # the cap of a repeated action that sets none


class Verb(StrEnum):
    """What an action does. Its values are stored."""

    CLICK = "click"
    SCROLL = "scroll"
    FILL = "fill"
    WAIT = "wait"


class Action(NamedTuple):
    """One step, on the element that `css` or `xpath` selects or, with neither, on the page."""

    verb: Verb
    css: str = ""
    xpath: str = ""
    value: str = ""  # the text to fill in
    enter: bool = False  # press Enter after filling it in
    seconds: float = 0  # how long to wait, if not for an element
    repeats: int = 0  # if set, it is done until the page has no more to give, and at most so often
    optional: bool = False  # it is no fault if the element is missing

    @property
    def selector(self) -> str:
        """Its selector of either kind, or ""."""
        return self.css or self.xpath

    def __str__(self) -> str:
        return f"{self.verb} {self.selector}".rstrip()


def encode(actions: Sequence[Action]) -> str:
    """Return actions as the text that a request stores, which is empty if there are none."""
    return json.dumps(actions) if actions else ""


def decode(text: str) -> list[Action]:
    """Return the actions that `encode` made a text from."""
    return [Action(Verb(verb), *rest) for verb, *rest in json.loads(text or "[]")]
