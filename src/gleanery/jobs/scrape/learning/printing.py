"""The text of a definition, laid out for a person to read and edit."""

import json
import re
from typing import Any

from gleanery.model.request import Json

_ORDER = ("url", "headless", "actions", "rows", "next", "followables", "elements")
_ONE_ON_EACH_LINE = ("followables", "elements", "actions")
# JSON allows these in a string, but they are invisible, or a terminal acts on them.
_UNPRINTABLE = re.compile(r"[\x7f-\xa0\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def as_text(definition: Json) -> str:
    """Return a definition as JSON with one element on each line."""
    keys = sorted(definition, key=lambda key: _ORDER.index(key) if key in _ORDER else -1)
    members = [f"  {_inline(key)}: {_member(key, definition[key])}" for key in keys]
    return "{\n" + ",\n".join(members) + "\n}"


def _member(key: str, value: Any) -> str:
    if key not in _ONE_ON_EACH_LINE or not value or not isinstance(value, dict | list):
        return _inline(value)
    if isinstance(value, list):
        return "[\n" + ",\n".join(f"    {_inline(step)}" for step in value) + "\n  ]"
    return "{\n" + ",\n".join(f"    {_inline(name)}: {_inline(one)}" for name, one in value.items()) + "\n  }"


def _inline(value: Any) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
