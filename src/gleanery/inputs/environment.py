"""Secrets that the user keeps in environment variables."""

import os
import re

from gleanery.model.errors import DefinitionError

MAX_LENGTH = 8192

# Python reads bytes that are not UTF-8 as surrogates.
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def read_secret(name: str) -> str:
    """Return a variable's value, or raise a DefinitionError to which the caller adds the position."""
    value = os.environ.get(name, "").strip("\r\n")  # An env file may leave a line break at the end.
    if not value.strip():
        state = "is empty" if name in os.environ else "is not set"
        fault = f"{state}. Set it where gleanery runs, like: export {name}='...'"
    elif _UNSENDABLE.search(value):
        fault = "holds a line break, a control character or bytes that are not UTF-8. Set it again"
    elif len(value) > MAX_LENGTH:
        fault = f"holds over {MAX_LENGTH:,} characters. Set it to the secret alone"
    else:
        return value
    raise DefinitionError(f"needs the environment variable {name}, which {fault}")
