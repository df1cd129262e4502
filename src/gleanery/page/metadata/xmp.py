"""The properties in an XMP packet, which is the RDF that a PDF carries about itself."""

import contextlib
import re
from collections import defaultdict
from xml.parsers import expat

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_LANGUAGE = "http://www.w3.org/XML/1998/namespace lang"
_MAX_DEPTH = 100
# Programs leave these in titles, where they must not hide the properties that follow.
_STRAY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\w+);)|[\x00-\x08\x0b\x0c\x0e-\x1f]")


def properties(packet: bytes) -> dict[str, list[str]]:
    """Return the values of the document's own properties, by "namespace name".

    A packet that is not well formed gives what stands before its fault. One with a DTD gives nothing.
    """
    reader = _Reader()
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.text.append
    parser.StartDoctypeDeclHandler = _refuse
    with contextlib.suppress(expat.ExpatError, ValueError, LookupError):
        if b"\0" not in packet[:4] and not packet.startswith((b"\xff\xfe", b"\xfe\xff")):  # it is not UTF-16
            packet = _STRAY.sub(_escaped, packet.decode(errors="replace")).strip().encode()
        parser.Parse(packet, True)
    return dict(reader.found)


def _escaped(stray: re.Match[str]) -> str:
    return "&amp;" if stray[0] == "&" else ""


def _refuse(*declaration: object) -> None:
    raise ValueError("XMP has no DTD")


class _Reader:
    """Collects the properties of each top `rdf:Description`. Deeper ones describe pictures and sources."""

    def __init__(self) -> None:
        self.found: dict[str, list[str]] = defaultdict(list)
        self.text: list[str] = []
        self._path: list[str] = []  # from `rdf:RDF` down
        self._is_default = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self._path or name == f"{_RDF} RDF":
            self._path.append(name)
        if len(self._path) > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if len(self._path) == 2:  # a simple property may be written as an attribute
            for key, value in attributes.items():
                self.found[key].append(value.strip())
        self._is_default = attributes.get(_LANGUAGE) == "x-default"
        self.text.clear()

    def end(self, name: str) -> None:
        is_value = len(self._path) == 3 or (
            len(self._path) in (4, 5) and name in (f"{_RDF} li", f"{_RDF} value")
        )
        if is_value and (value := "".join(self.text).strip()):
            values = self.found[self._path[2]]
            values.append(value)
            if self._is_default:
                values[0], values[-1] = values[-1], values[0]
        self.text.clear()
        del self._path[-1:]
