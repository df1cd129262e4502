"""A site's list of text and data mining reservations, by the TDM Reservation Protocol."""

import json

from gleanery.model import urls

PATH = "/.well-known/tdmrep.json"
MAX_RULES = 100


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


def is_reserved(rules: list[tuple[str, bool]], url: str) -> bool:
    """Return whether a URL is reserved, by the first location that matches it."""
    target = urls.target(url)
    return next((reserved for location, reserved in rules if _matches(location, target)), False)


def _matches(location: str, target: str) -> bool:
    """Match a path against a pattern like those of robots.txt, in linear time."""
    first, *rest = urls.escape_bytes(location.encode()).split("*")
    target += "$"
    at = len(first) if target.startswith(first) else -1
    for piece in rest:
        if at < 0 or (at := target.find(piece, at)) < 0:
            return False
        at += len(piece)
    return at >= 0
