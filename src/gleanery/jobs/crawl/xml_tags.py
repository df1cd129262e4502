"""The tags of an XML document that may not be well formed, in linear time and with no tree.

A conforming parser must stop at the first fault, and real sitemaps have many, such as a bare ampersand.
The entities that a document declares are never expanded.
"""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

# What is left open runs to the end, or to the next "<", so that no text is searched twice.
_MARKUP = re.compile(
    r"""(?sx) <!--.*?(?:-->|\Z)
    | <!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)
    | <\?(?:[^?]++|\?(?!>)){0,20}+\?>
    | <[!?](?:[^<>"']++|"[^"]{0,2000}+"|'[^']{0,2000}+')*+>?
    | <(?P<end>/)?(?:(?P<prefix>[\w.-]++):)?(?P<name>[^\W\d][\w.-]*+)
      (?P<rest>(?:[^<>"']++|"[^<"]*+"|'[^<']*+'){0,200}+[^<>]*+)>?"""
)
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_REFERENCE = re.compile(r"(?a)&(?:(amp|lt|gt|quot|apos)|#(\d{1,7})|#x([\da-fA-F]{1,6}));")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


class Tag(NamedTuple):
    """A start tag or an end tag, with the text between it and the next one."""

    prefix: str
    name: str
    is_end: bool
    rest: str  # what follows the name within the tag
    text: str  # without white space around it. It is empty after the last tag, as it may be cut off

    @property
    def is_empty(self) -> bool:
        """Whether the tag closes itself."""
        return self.rest.endswith("/")

    def attributes(self) -> dict[str, str]:
        """Return the values of the attributes, by their names."""
        return {found[1]: _unescaped(found[2] or found[3] or "") for found in _ATTRIBUTE.finditer(self.rest)}


def tags(document: str) -> Iterator[Tag]:
    """Yield a document's tags, and none from its comments, CDATA sections and declarations."""
    last: re.Match[str] | None = None
    text, position = io.StringIO(), 0
    for markup in _MARKUP.finditer(document):
        text.write(_unescaped(document[position : markup.start()]))
        position = markup.end()
        if markup["name"]:
            if last:
                yield _tag(last, text.getvalue().strip())
            last, text = markup, io.StringIO()
        else:
            text.write(markup["cdata"] or "")
    if last:
        yield _tag(last, "")


def _tag(markup: re.Match[str], text: str) -> Tag:
    return Tag(markup["prefix"] or "", markup["name"], bool(markup["end"]), markup["rest"], text)


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    name, decimal, hexadecimal = reference.groups()
    if name:
        return _ENTITIES[name]
    code = int(decimal) if decimal else int(hexadecimal, 16)
    return chr(code) if 0 < code < 0x110000 and not 0xD800 <= code < 0xE000 else "\ufffd"
