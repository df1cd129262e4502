"""Numbers and times as people read them."""

import re
from datetime import UTC, datetime

MB = 1_000_000


def size(count: float) -> str:
    """Return a number of bytes in words, such as "1.5 MB"."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{count:.0f} B"


def duration(seconds: float) -> str:
    """Return a length of time in words, such as "3 min"."""
    for unit, scale in (("years", 31_557_600), ("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:.0f} {unit}"
    return f"{seconds:.1f}".removesuffix(".0") + " s" if seconds < 10 else f"{seconds:.0f} s"


def distance(seconds: float) -> str:
    """Return a difference between two times in words, such as "3 days before"."""
    return f"{duration(round(abs(seconds)))} {'before' if seconds < 0 else 'after'}"


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 page" or "1,200 entries". Only regular plurals are known."""
    if number != 1:
        noun = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|x|ch|sh)$", r"\1e", noun)) + "s"
    return f"{number:,} {noun}"


def iso(seconds: float, timespec: str = "seconds") -> str:
    """Return a Unix time in ISO 8601, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=timespec).replace("+00:00", "Z")
