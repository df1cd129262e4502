"""The fix for a mistyped name."""

import difflib
from collections.abc import Collection


def suggest(name: str, known: Collection[str]) -> str:
    """Return a sentence that offers the closest known name, or lists them all if none is close."""
    spellings = {word.lower(): word for word in known}
    closest = difflib.get_close_matches(name.lower(), spellings, n=1)
    return f'Did you mean "{spellings[closest[0]]}"?' if closest else f"Use one of: {', '.join(known)}."
