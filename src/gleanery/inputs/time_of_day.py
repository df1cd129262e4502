"""Times of day, as people write them."""

import re
from datetime import time


def read(text: str) -> time:
    """Return the time in a text like 21:00, 9.30 or 9 pm. Raise ValueError if it holds none."""
    match = re.fullmatch(
        r"([0-9]{1,2})(?:[:.]([0-9]{2}))?(?::00)?\s*(?:([ap])\.?m\.?)?", text.strip().lower()
    )
    if match is None or (match[3] and not 1 <= int(match[1]) <= 12):
        raise ValueError(text)
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1])
    return time(hour, int(match[2] or 0))
