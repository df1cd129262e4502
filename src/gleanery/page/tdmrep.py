"""A site's list of text and data mining reservations, by the TDM Reservation Protocol."""

import functools
import json
import re
import string
from urllib.parse import quote

from gleanery.model import urls

PATH = "/.well-known/tdmrep.json"
TAG = "tdmrep"  # of the request for it
MAX_RULES = 100

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# RFC 3986's reserved characters, but for * and $, which a location must encode to mean them as they are.
_RESERVED = ":/?#[]@!&'()+,;="
_PERCENT = re.compile(r"%([0-9A-Fa-f]{2})?")


def read(content: bytes) -> list[tuple[str, bool]]:
    """Return each location of a list with whether it is reserved. Anything but such a list gives none."""
    try:
        entries = json.loads(content)
    except (ValueError, RecursionError):
        return []
    rules = [
        (entry["location"][:500], str(entry["tdm-reservation"]) == "1")
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict)
        and isinstance(entry.get("location"), str)
        and entry["location"].isprintable()
        if str(entry.get("tdm-reservation")) in ("0", "1")
    ]
    if len(rules) <= MAX_RULES:
        return rules
    # If any rule past the limit reserves something, all that the others leave open counts as reserved.
    return [*rules[:MAX_RULES], ("/", any(reserved for _, reserved in rules[MAX_RULES:]))]


def may_have_moved(first: str, target: str) -> bool:
    """Return whether a redirect may lead to the list. Many sites send unknown paths to their home page."""
    return urls.path(target).endswith(".json") and urls.site(target) == urls.site(first)


def is_reserved(rules: list[tuple[str, bool]], url: str) -> bool:
    """Return whether a URL is reserved, by the first location that matches it."""
    target = _normalized(urls.target(url)) + "$"
    return next((reserved for location, reserved in rules if _matches(location, target)), False)


def _matches(location: str, target: str) -> bool:
    """Match a path against a pattern like those of robots.txt, in linear time."""
    first, *rest = _pieces(location)
    at = len(first) if target.startswith(first) else -1
    for piece in rest:
        if at < 0 or (at := target.find(piece, at)) < 0:
            return False
        at += len(piece)
    return at >= 0


@functools.lru_cache(maxsize=4096)
def _pieces(location: str) -> list[str]:
    """Return the normalised texts between a location's wildcards. Only a $ at its end stays one."""
    pieces = [_normalized(piece) for piece in location.removesuffix("$").split("*")]
    pieces[-1] += "$" if location.endswith("$") else ""
    return pieces


def _normalized(path: str) -> str:
    """Return the one spelling of a path in which unreserved characters are plain, and other escapes stay."""

    def spell(escape: re.Match[str]) -> str:
        character = chr(int(escape[1] or "25", 16))
        return character if character in _UNRESERVED else f"%{ord(character):02X}"

    return _PERCENT.sub(spell, quote(path, safe=f"{_RESERVED}%"))
