"""The names that users give to definitions and schedules."""

import itertools
from collections.abc import Container
from typing import Annotated

from pydantic import AfterValidator, Field

MAX_LENGTH = 80


def _fits_a_path(name: str) -> str:
    if not (name := name.strip()).strip(".") or "/" in name or not name.isprintable():
        raise ValueError("must be one line of text with no slash")
    return name


Name = Annotated[str, Field(max_length=MAX_LENGTH), AfterValidator(_fits_a_path)]


def unused(words: str, taken: Container[str]) -> str:
    """Return some words as a name, with a number after them if that is taken."""
    name = " ".join("".join(filter(str.isprintable, words)).replace("/", " ").split())[: MAX_LENGTH - 5]
    name = name.strip(". ") or "unnamed"
    return next(
        one
        for one in itertools.chain([name], (f"{name} {n}" for n in itertools.count(2)))
        if one not in taken
    )
