"""Finding a date in a line of text, in any language that writes the Gregorian calendar."""

import functools
import pickle
import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

# A page may declare no language or the wrong one, so the months of these are always known.
_COMMON_LANGUAGES = """ar bg bn ca cs da de el es et eu fi fr gl he hi hr hu id it lt lv nl no pl pt ro ru sk
    sl sr sv th tr uk""".split()
_ENGLISH = "january february march april may june july august september october november december".split()
_ENGLISH_MONTHS = {name[:n]: number for number, name in enumerate(_ENGLISH, 1) for n in (3, 4, 9)}
_PLACEHOLDERS = {"1601-01-01", "1899-12-30", "1900-01-01", "1904-01-01", "1969-12-31", "1970-01-01"}
_FIRST_YEAR = 1450
_BUDDHIST_ERA = 543

_YEAR, _DAY = r"(?P<year>\d{4})(?!\d)", r"(?P<day>\d\d?)(?!\d)"
_LETTER = r"[^\s\d.,:;/|()\[\]·•–—'’-]"  # `\w` leaves out the vowel signs of Indic scripts and Thai
_NAME = rf"(?<!{_LETTER})(?P<name>{_LETTER}{{3,20}}+|[ก-๙]{{1,3}}\.[ก-๙]|מאי|मई|মে)\.?"
_ORDINAL = r"(?:st|nd|rd|th|er|\.?[º°]|\.)?"
_FORMS = [
    re.compile(rf"(?<!\d)(?<!\d[./]){form}", re.IGNORECASE)
    for form in (
        rf"{_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?{_DAY}",
        rf"{_DAY}{_ORDINAL}(?: of | de | d['’]|[ /-])?{_NAME}(?:,? | del? |[/-]| พ\.ศ\. ?)?{_YEAR}",
        rf"{_NAME} ?{_DAY}{_ORDINAL} ?(?:, ?)?{_YEAR}",
        rf"{_YEAR}(?:\.| m\.|\. gada|e?ko) (?:(?P<early_day>\d\d?)\. )?{_NAME}(?: {_DAY})?",
        rf"{_DAY} (?:tháng|thg) (?P<month>\d\d?)(?:,| năm)? {_YEAR}",
        r"(?P<first>\d\d?)(?P<mark>[./-]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d{4}|\d\d)(?!\.?\d)",
    )
]
_MONTH_FORMS = [
    re.compile(rf"{_NAME}(?:,| de)? {_YEAR}"),
    re.compile(rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월]"),
]
_DECLARED_FORMS = [
    re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:T?\d{4}(?:\d\d)?)?(?:[Z+-].*)?"),
    re.compile(r"D:(?P<year>\d{4})(?:(?P<month>\d\d)(?:(?P<day>\d\d).*)?)?"),  # as in a PDF
    re.compile(r"(?P<year>\d{4})(?:[-/](?P<month>\d\d?))?/?"),
    re.compile(rf"(?P<month>\d\d?)[./-]{_YEAR}"),
    re.compile(rf"{_YEAR} {_NAME}(?: {_DAY})?"),
    re.compile(rf"\w{{3}} {_NAME} {_DAY} [\d:]{{8}} (?:\S+ )?{_YEAR}"),
]
_HAS_DATE = re.compile(r"\d(?:\d{3}|[./-]\d\d?[./-]\d\d)")
_ACCENTS = re.compile("[\u0300-\u036f.]")


class Mention(NamedTuple):
    """A date within a text."""

    start: int
    end: int
    value: str  # in ISO 8601, or "" if it has two readings


def of_declared(value: str, language: str = "") -> str:
    """Return the day, month or year that a value for machines gives, in ISO 8601, or ""."""
    if match := next(filter(None, (form.fullmatch(value) for form in _DECLARED_FORMS)), None):
        return _read(match, language) or ""
    return next((mention.value for mention in mentions(value, language)), "")


def mentions(text: str, language: str) -> list[Mention]:
    """Return the days that a text names, in its order, or else the months."""
    if not _HAS_DATE.search(text):
        return []
    days: list[Mention] = []
    for found in _matches(_FORMS, text, language):
        if not any(found.start < other.end and other.start < found.end for other in days):
            days.append(found)
    return sorted(days or _matches(_MONTH_FORMS, text, language))


def _matches(forms: list[re.Pattern[str]], text: str, language: str) -> Iterator[Mention]:
    for form in forms:
        for match in form.finditer(text):
            if (value := _read(match, language)) is not None:
                yield Mention(*match.span(), value)


def _read(match: re.Match[str], language: str) -> str | None:
    """Return a match in ISO 8601, "" if it is a date that cannot be used, and None if it is no date."""
    parts = match.groupdict()
    year, this_year = int(parts["year"]), datetime.now(UTC).year
    month, day = parts.get("month"), parts.get("day") or parts.get("early_day")
    if name := parts.get("name"):
        if not (number := _month(name, language, is_beside_day=bool(day))):
            return None
        month = str(number)
    elif first := parts.get("first"):
        if len(parts["year"]) == 2:
            if parts["mark"] != "/" and len(match[0]) < 8:  # as the version 1.2.10 is
                return None
            if _order(language)[:1] in ("y", ""):
                return ""
            year += 2000 if 2000 + year <= this_year else 1900
        day, month = first, parts["second"]
        if int(day) != int(month) and max(int(day), int(month)) <= 12:
            if _order(language) not in ("dmy", "mdy") or (_order(language), parts["mark"]) == ("mdy", "."):
                return ""
            is_month_first = _order(language) == "mdy"
        else:
            is_month_first = int(month) > 12
        if is_month_first:
            day, month = month, day
    if year > 2400 and (language.startswith("th") or "ก" <= (name or "") <= "๛"):
        year -= _BUDDHIST_ERA
    try:
        value = date(year, int(month or 1), int(day or 1)).isoformat()[: 10 if day else 7 if month else 4]
    except ValueError:
        return ""
    return value if _FIRST_YEAR <= year <= this_year + 1 and value not in _PLACEHOLDERS else ""


def _month(name: str, language: str, *, is_beside_day: bool) -> int:
    """Return the number of the month with this name, or 0. The page's language comes first."""
    key = _key(name)
    general, _, region = language.partition("-")
    for locale in (general, f"{general}_{region.upper()}") if general != "en" else ():
        if own := _months(locale).get(key):
            return own
    return _ENGLISH_MONTHS.get(key) or (_common_months().get(key, 0) if is_beside_day else 0)


def _key(name: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFD", name.casefold()))


@functools.cache
def _common_months() -> dict[str, int]:
    """Return the names that mean the same month wherever they are used. "listopad" does not."""
    found: dict[str, int] = {}
    for language in _COMMON_LANGUAGES:
        for key, number in _months(language).items():
            found[key] = number if found.get(key, number) == number else 0
    return found


@functools.lru_cache(256)
def _months(language: str) -> dict[str, int]:
    from babel import localedata

    language = {"nb": "no", "nn": "no", "iw": "he", "in": "id", "tl": "fil"}.get(language, language)
    if not re.fullmatch("[a-z]{2,3}(?:_[A-Z]{2})?", language):
        return {}
    # `babel.Locale` would keep all of each language's data in memory, for the sake of twelve names.
    path = Path(localedata.resolve_locale_filename(language))
    contexts = pickle.loads(path.read_bytes()).get("months", {}) if path.exists() else {}
    tables = [context.get(width) for context in contexts.values() for width in ("abbreviated", "wide")]
    found = {
        _key(re.sub("^(?:de |d’)", "", name)): number
        for table in tables
        if isinstance(table, dict)
        for number, name in table.items()
    }
    # Hebrew puts "in" before the name, and Basque puts "of" after it.
    affixed = {"he": "ב{}", "eu": "{}ren"}.get(language, "{}")
    return found | {affixed.format(key): number for key, number in found.items()}


@functools.lru_cache(256)
def _order(language: str) -> str:
    """Return the order of a date in digits, like "dmy", or "" if the language does not settle it."""
    import babel

    if language == "en":  # whose speakers do not agree
        return ""
    try:
        pattern = babel.Locale.parse(language, sep="-").date_formats["short"].pattern
    except (ValueError, babel.UnknownLocaleError):
        return _order(language.rpartition("-")[0]) if "-" in language else ""
    return "".join(dict.fromkeys(re.findall("[dmy]", pattern.lower())))
