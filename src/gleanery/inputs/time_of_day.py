"""Times of day, as people write them."""

import re
from datetime import time


def read(text: str) -> time:
    """21:00, 9.30 or 9 pm. Raises ValueError."""
    found = re.fullmatch(
        r"([0-9]{1,2})(?:[:.]([0-9]{2}))?(?::00)?\s*(?:([ap])\.?m\.?)?", text.strip().lower()
    )
    if found is None or (found[3] and not 1 <= int(found[1]) <= 12):
        raise ValueError(text)
    hour = int(found[1]) % 12 + 12 * (found[3] == "p") if found[3] else int(found[1])
    return time(hour, int(found[2] or 0))
