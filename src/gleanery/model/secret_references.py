"""The texts that stand for secrets, wherever a secret itself must not be.

A *placeholder*, such as `[redacted-API_KEY]`, is what the archive and records show. It is only text.

A *reference* is a placeholder with a suffix: `[redacted-API_KEY.TOKEN.FORM.CHARSET]`. It stands in a
waiting request, and in a page while a handler reads it. When the request is sent, the secret takes its
place, provided that the request has a `Grant` with that token for the site that it goes to. Tokens are
random and are never sent or archived, so no site can write a reference.

Code that escapes text needs to know nothing of this. The brackets are percent-encoded as often as the
text around them is, which shows how often the secret must be.
"""

import os
import re
from typing import NamedTuple
from urllib.parse import quote

from gleanery.model import urls

PASSWORD = "password-field"  # stands for whatever such a field held. No variable can have this name

_SUFFIX = r"\.(?P<token>[0-9a-f]{32})\.(?P<form>\d+)\.(?P<charset>[\w-]+)"
_SUFFIXES = re.compile(_SUFFIX, re.ASCII)
_SUFFIXES_IN_BYTES = re.compile(_SUFFIX.encode())
_CHARSET = re.compile(r"(\.[0-9a-f]{32}\.\d+\.)[\w-]+(?=\])", re.ASCII)
_PLACEHOLDER = re.compile(r"\[redacted-([\w-]+)\]", re.ASCII)

REFERENCE = re.compile(
    rf"(?P<bracket>\[|%(?:25)*5B)redacted-(?P<name>[\w-]+){_SUFFIX}(?:\]|%(?:25)*5D)", re.ASCII
)


class Grant(NamedTuple):
    """The permission to send one secret to one site. A request hands it to all that it leads to."""

    name: str  # of an environment variable, or PASSWORD
    token: str
    origin: str
    fixed: int | None = None  # a password's place in `Secrets.fixed`, if a definition spells it out


def new_token() -> str:
    """Return a random token for a grant."""
    return os.urandom(16).hex()


def is_same_site(origin: str, url: str) -> bool:
    """Return whether a secret for this origin may go to this URL, which must be no less encrypted."""
    is_downgrade = origin.startswith("https:") and not url.startswith("https:")
    return urls.site(f"{origin}/") == urls.site(url) and not is_downgrade


def reference(name: str, token: str, form: int = 0, charset: str = "utf-8", depth: int = 0) -> str:
    """Return a reference to one of a secret's forms, percent-encoded `depth` times."""
    text = f"[redacted-{name}.{token}.{form}.{charset}]"
    for _ in range(depth):
        text = quote(text)
    return text


def depth_of(found: re.Match[str]) -> int:
    """Return how often a match of REFERENCE has been percent-encoded."""
    return len(found["bracket"]) // 2


def in_charset(text: str, charset: str) -> str:
    """Return the text, with its references marked as standing in a form of this character set."""
    return _CHARSET.sub(rf"\g<1>{charset}", text) if "[redacted" in text else text


def names_in(text: str) -> list[str]:
    """Return the names of the secrets that the text's references and placeholders stand for."""
    return _PLACEHOLDER.findall(to_placeholders(text))


def to_placeholders(text: str) -> str:
    """Return the text with a placeholder for each reference."""
    return _SUFFIXES.sub("", text) if "redacted" in text else text


def bytes_to_placeholders(data: bytes) -> bytes:
    """Return the bytes with a placeholder for each reference."""
    return _SUFFIXES_IN_BYTES.sub(b"", data) if b"redacted" in data else data
