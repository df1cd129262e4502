"""The fix for a mistyped name."""

import difflib
from collections.abc import Collection


def suggest(name: str, known: Collection[str]) -> str:
    spelled = {word.lower(): word for word in known}
    near = difflib.get_close_matches(name.lower(), spelled, n=1)
    return f'Did you mean "{spelled[near[0]]}"?' if near else f"Use one of: {', '.join(known)}."
