"""Lengths of time, such as that of a sentence."""

import re
from datetime import date

from dateutil.relativedelta import relativedelta

_SPAN = re.compile(
    r"(?i)(\d{1,6}(?:\.\d+)?)\s*(y|m|w|d|h)(?:ears?|rs?|onths?|os?|ths?|eeks?|ks?|ays?|ys?|ours?)?(?:\(s\))?(?![a-z])"
)
_DAYS_PER_UNIT = {"w": 7, "d": 1, "h": 1 / 24}


def read_days(text: str, today: date) -> int:
    """Return the days in a number or in a phrase like "2 years 6 months", counted from `today`."""
    if text.isdecimal():
        if int(text) >= 2**53:
            raise ValueError("is out of range")
        return int(text)
    spans = _SPAN.findall(text)
    if not spans or re.sub(r"(?i)\band\b|[\s,.]", "", _SPAN.sub("", text)):
        raise ValueError("is not a length of time")
    months = sum(float(size) * {"y": 12, "m": 1}.get(unit.lower(), 0) for size, unit in spans)
    days = sum(float(size) * _DAYS_PER_UNIT.get(unit.lower(), 0) for size, unit in spans) + months % 1 * 30
    try:
        return (today + relativedelta(months=int(months)) - today).days + round(days)
    except ValueError:  # its message would repeat the number
        raise ValueError("is out of range") from None
