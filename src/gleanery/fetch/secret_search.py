"""The places where a response repeats a secret, however it is spelled there.

A secret has several *forms*, such as its own text and its base64. Each character of a form may in turn
be escaped for HTML, JSON or a URL, since encoders differ in which characters they leave alone.
"""

import base64
import functools
import html
import html.entities
import itertools
import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, quote_plus

import webencodings

MAX_DEPTH = 3  # of percent-encoding, as for a URL within a URL within a URL

_SHORTEST_ENCODED = 7  # fewer characters of base64 would be found by chance
_START = 12  # characters that must be found before the pattern for a whole long secret is compiled
_WORD_OR_NUMBER = re.compile(r"(?:[^\W\d_]|[ '])+|[\d .,/:-]+")
_LINE_BREAK = rb"(?:\r?\n|\\r\\n|\\n)?"
_ESCAPE_AT_END = re.compile(rb"(?:%(?:25)*[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[nrt])\Z")


class Form(NamedTuple):
    """One text that reveals a secret."""

    text: str
    is_encoded: bool  # as base64 or hexadecimal, which may be wrapped and has no words


class Occurrence(NamedTuple):
    """Where a secret was found in some bytes, and how it is spelled there."""

    start: int
    end: int
    form: int  # its place among the secret's forms
    charset: str
    depth: int  # of percent-encoding


def is_ordinary(secret: str) -> bool:
    """Return whether a page could hold this text by chance, as a word, a number or a short code."""
    return len(secret) < 6 or (len(secret) < 12 and _WORD_OR_NUMBER.fullmatch(secret) is not None)


@functools.lru_cache(maxsize=1024)
def forms_of(secret: str) -> tuple[Form, ...]:
    """Return the texts that give the secret away. The first is the secret itself."""
    in_json = json.dumps(secret)[1:-1]
    escaped = [secret, in_json, in_json.replace("/", "\\/"), html.escape(secret)]
    inner = [*escaped, quote(secret, safe=""), quote_plus(secret)]
    encoded = [text for spelling in inner for text in _in_base64(spelling.encode())]
    encoded += _in_base64(secret.encode("utf-16-le"))  # as .NET encodes a string
    if len(secret) >= _SHORTEST_ENCODED:
        encoded += [secret.encode().hex(), secret.encode().hex().upper()]
    forms = [Form(text, is_encoded=False) for text in escaped]
    forms += [Form(text, is_encoded=True) for text in encoded if len(text) >= _SHORTEST_ENCODED]
    if password := _basic_password(secret):
        forms += forms_of(password)
    return tuple(dict.fromkeys(forms))


def find(data: bytes, secret: str, charsets: tuple[str, ...]) -> Iterator[Occurrence]:
    """Yield each occurrence of the secret in `data`. Occurrences of different forms may overlap."""
    for number, form in enumerate(forms_of(secret)):
        tried = charsets[:1] if form.text.isascii() else charsets
        if not _pattern(form._replace(text=form.text[:_START]), tried, None).search(data):
            continue
        is_word = not form.is_encoded and is_ordinary(secret)
        for match in _pattern(form, tried, None).finditer(data):
            if not is_word or _stands_alone(data, *match.span()):
                yield Occurrence(*match.span(), number, *_spelling(match[0], form, tried))


def _basic_password(secret: str) -> str:
    """Return the password within a secret that is ready-made for Basic authentication, if it is one."""
    try:
        password = base64.b64decode(secret.removeprefix("Basic "), validate=True).decode().partition(":")[2]
    except ValueError:
        return ""
    return password if password.isprintable() and not is_ordinary(password) else ""


def _in_base64(data: bytes) -> Iterator[str]:
    """Yield the characters that these bytes alone decide, wherever they begin within longer data."""
    for before in range(3):
        first, last = -(-8 * before // 6), 8 * (before + len(data)) // 6
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(before) + data).decode()[first:last]


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    before = data[max(start - 8, 0) : start]
    begins = not before[-1:].isalnum() or _ESCAPE_AT_END.search(before) is not None
    return begins and not data[end : end + 1].isalnum()


def _spelling(matched: bytes, form: Form, charsets: tuple[str, ...]) -> tuple[str, int]:
    """Return the character set of an occurrence, and how often it was percent-encoded."""
    if matched == form.text.encode():
        return "utf-8", 0
    for depth, charset in itertools.product(range(MAX_DEPTH + 1), charsets):
        if _pattern(form, (charset,), depth).fullmatch(matched):
            return charset, depth
    return charsets[0], 1  # a mixture


@functools.lru_cache(maxsize=8192)
def _pattern(form: Form, charsets: tuple[str, ...], depth: int | None) -> re.Pattern[bytes]:
    """Return a pattern for a form at one depth of percent-encoding or, with None, at any."""
    each = (_character(character, charsets, depth) for character in form.text)
    return re.compile((_LINE_BREAK if form.is_encoded else b"").join(each))


@functools.lru_cache(maxsize=4096)
def _character(character: str, charsets: tuple[str, ...], depth: int | None) -> bytes:
    # Longer spellings come first, so that "&amp;" at a secret's end is not taken for "&".
    spellings = _escapes(character)
    encoded = [bytes(webencodings.encode(character, name, "xmlcharrefreplace")) for name in charsets]
    if depth != 0:
        percent = b"%%(?:25){%d,%d}" % ((depth - 1, depth - 1) if depth else (0, MAX_DEPTH - 1))
        spellings += [_percent_encoded(data, percent) for data in encoded]
        if not character.isascii():
            spellings.append(percent + b"u" + _hex(ord(character), 4))
        if character == " ":
            spellings += [rb"\+", *_escapes("+")]
            if depth != 1:
                spellings.append(b"%(?:25)?2[Bb]")
    return b"(?:%b)" % b"|".join(dict.fromkeys([*spellings, *map(re.escape, encoded)]))


def _escapes(character: str) -> list[bytes]:
    """Return patterns for a character as HTML, JSON and JavaScript escape it, also within each other."""
    code = ord(character)
    backslash = rb"\\\\{0,3}"
    names = [b"#0{0,6}%d" % code, b"#[xX]0{0,6}" + _hex(code, 1), *_entity_names().get(character, ())]
    entity = b"(?:amp;)?(?:%b);" % b"|".join(names)
    units = character.encode("utf-16-be").hex(" ", 2).split()
    patterns = [b"&" + entity, backslash + b"u0026" + entity]
    patterns.append(b"".join(backslash + b"u" + _hex(int(unit, 16), 4) for unit in units))
    if code < 256:
        patterns.append(backslash + b"x" + _hex(code, 2))
    if character in "\"'/\\":
        patterns.append(backslash + re.escape(character.encode()))
    return patterns


def _percent_encoded(data: bytes, percent: bytes) -> bytes:
    """Return a pattern for one character's bytes, of which all but the first may be left unescaped."""
    first, *rest = (percent + _hex(byte, 2) for byte in data)
    others = zip(rest, data[1:], strict=True)
    return first + b"".join(b"(?:%b|%b)" % (escape, re.escape(bytes([byte]))) for escape, byte in others)


def _hex(number: int, width: int) -> bytes:
    digits = f"{number:0{width}x}"
    return "".join(digit if digit.isdigit() else f"[{digit}{digit.upper()}]" for digit in digits).encode()


@functools.cache
def _entity_names() -> dict[str, list[bytes]]:
    names: dict[str, list[bytes]] = {}
    for name, text in html.entities.html5.items():
        if name.endswith(";"):
            names.setdefault(text, []).append(name[:-1].encode())
    return names
