"""The comment at the end of a rendered page, which says what its markup cannot.

It is part of the body, so it stays with the rendering in any WARC file, and other tools ignore it.
"""

import json
import re
from typing import NamedTuple

from gleanery.model.request import Request, digest

_START = "<!--gleanery "
_MAX_LENGTH = 64 * 1024
_NOTE = re.compile(rf"{_START}(\{{[^<>]*\}})-->\Z")


class RenderingNote(NamedTuple):
    """How a rendering was made, and how it is to be read. With nothing to say, no comment is written."""

    literal: bool = False  # HTML's rules would move some elements, so each belongs where its tags stand
    actions: str = ""  # the `actions_key` of its request
    shortfall: str = ""  # why its actions were not all carried out
    left_out: str = ""  # what scrolling through it and opening its parts did not reach

    def comment(self) -> str:
        """Return the text to put after the page's markup."""
        if not (fields := {name: value for name, value in self._asdict().items() if value}):
            return ""
        text = re.sub(r"[<>]|-(?=-)", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(fields))
        return f"{_START}{text}-->"

    @classmethod
    def of(cls, content: bytes | str) -> "RenderingNote":
        """Return the note at the end of a page, which is an empty one if there is none."""
        if content[-4:] not in (b"}-->", "}-->"):
            return cls()
        end = content[-_MAX_LENGTH:]
        found = _NOTE.search(end.decode("latin-1") if isinstance(end, bytes) else end)
        try:
            fields = json.loads(found[1]) if found else {}
        except (ValueError, RecursionError):
            return cls()
        return cls(bool(fields.get("literal")), *(str(fields.get(name, "")) for name in cls._fields[1:]))


def actions_key(request: Request) -> str:
    """Return a hash of a request's actions and of the page on which they start, or "" if it has none."""
    return f"{digest(request.url, request.actions.encode()) % 2**64:016x}" if request.actions else ""
