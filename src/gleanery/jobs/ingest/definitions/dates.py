"""Dates, whole or partial and with or without a time. A text has one reading, or it is refused."""

import contextlib
import functools
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from gleanery.jobs.ingest.definitions.locales import Locale, any_word, fold, word_key
from gleanery.jobs.ingest.definitions.times import Times, moment, split_times

PLACEHOLDER = "is a placeholder that databases write where they have no date"

# The first or last day that a system can store.
_PLACEHOLDERS = {
    (1, 1, 1),  # .NET
    (100, 1, 1),  # Access
    (1000, 1, 1),  # MySQL
    (1111, 11, 11),
    (1601, 1, 1),  # Windows
    (1753, 1, 1),  # SQL Server's datetime
    (1800, 1, 1),
    (1840, 12, 31),  # MUMPS
    (1899, 12, 30),  # Excel and Delphi
    (1899, 12, 31),
    (1900, 1, 0),  # Excel's day 0
    (1900, 1, 1),  # SQL Server's empty date
    (2079, 6, 6),  # SQL Server's smalldatetime
}
_UNIX_ZERO = datetime(1970, 1, 1, tzinfo=UTC)
_BEFORE_UNIX_ZERO = date(1969, 12, 31)

# Where the Buddhist or a Hijri calendar is usual, its years look like Gregorian ones.
_OTHER_CALENDARS = dict.fromkeys(("th", "lo", "km"), range(2400, 2800)) | dict.fromkeys(
    ("ar", "fa", "ps", "ur"), range(1200, 1600)
)

# How many years past the capture a year of two digits may lie.
_AHEAD = {"past": 0, "": 20, "future": 80}

_PLAIN = re.compile(r"(\d\d?)([./])(\d\d?)\2(\d{4})|(\d{4})-(\d\d)-(\d\d)", re.ASCII)
_EPOCH = re.compile(r"/?date\((-?\d+)(?:[+-]\d{4})?\)/?|(-?\d{11,13})")
_COMPACT = re.compile(r"^((?:1[789]|2\d|99)\d\d)([01]\d)([0-3]\d)(\d{4}|\d{6})?(?!\d)")
_XML_ZONE = re.compile(r"(?<=^\d{4}-\d\d-\d\d)(?:z|\+\d\d:\d\d|-(?:0\d|1[0-2]):[03]0)$")  # with no time
_DASH = re.compile(r" ?[–—] ?| - ?|- |(?<=[\d.])-(?=\d)")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|\.?[º°])(?![a-z])")
_DOUBT = re.compile(r"[<>≤≥~≈?&+]")
_NOT_WHOLE = "is not a whole date"


class _Day(NamedTuple):
    """A day of the calendar, with 0 for a month or a day that is not known."""

    year: int
    month: int = 0
    day: int = 0


class _Vocabulary(NamedTuple):
    token: re.Pattern[str]
    months: dict[str, set[int]]
    weekdays: dict[str, set[int]]
    fillers: set[str]


@dataclass(frozen=True, slots=True)
class DateReader:
    """Reads dates as ISO 8601 text. Each method raises ValueError, with a cause that repeats no text."""

    locale: Locale
    zone: ZoneInfo
    today: date  # the day of the capture
    tense: str = ""
    refuses_placeholders: bool = False

    def read_date(self, text: str) -> str:
        """Return the day as it is written, whatever time and zone stand beside it."""
        return date(*self._read(text, is_partial=False)[0]).isoformat()

    def read_partial_date(self, text: str) -> str:
        """Return as much as the text gives: "1981", "1981-03" or "1981-03-04"."""
        year, *rest = self._read(text, is_partial=True)[0]
        return "-".join([f"{year:04}", *(f"{part:02}" for part in rest if part)])

    def read_datetime(self, text: str) -> str:
        """Return the instant with its offset, which is the region's unless the text gives one."""
        day, when = self._read(text, is_partial=False)
        instant = self._instant(day, when)
        if self.refuses_placeholders and instant == _UNIX_ZERO:
            raise ValueError(PLACEHOLDER)
        if (instant.utcoffset() or timedelta()).seconds % 60:  # ISO 8601 has no offset with seconds
            instant = instant.astimezone(UTC)
        return instant.isoformat(timespec="seconds")

    def _instant(self, day: _Day, when: Times | datetime) -> datetime:
        return when if isinstance(when, datetime) else moment(date(*day), when, self.locale, self.zone)

    def _read(self, text: str, *, is_partial: bool) -> tuple[_Day, Times | datetime]:
        text = fold(text)
        when: Times | datetime
        weekdays: list[set[int]] = []
        # 202603041430 is a day and a time. Twelve digits are milliseconds if they make a quarter of an hour.
        is_compact = _COMPACT.fullmatch(text) and not (len(text) == 12 and int(text) % 900_000 == 0)
        if not is_compact and (epoch := _EPOCH.fullmatch(text)):
            utc = _UNIX_ZERO + timedelta(milliseconds=int(epoch[1] or epoch[2]))
            when = utc.astimezone(self.zone)
            # A date with no time is sent as midnight in UTC, which is the day before in the west.
            day = _Day(*(when if utc.timestamp() % 86_400 else utc).timetuple()[:3])
        else:
            text = _COMPACT.sub(lambda at: f"{at[1]}-{at[2]}-{at[3]}" + (f"t{at[4]}" if at[4] else ""), text)
            rest, when = split_times(_ORDINAL.sub("", _XML_ZONE.sub("", text)), self.locale)
            is_partial = is_partial and not when.clocks
            day, weekdays = self._day(rest, is_partial=is_partial)
        if self.refuses_placeholders and self._is_placeholder(day, when):
            raise ValueError(PLACEHOLDER)
        self._check(day, weekdays, is_partial=is_partial)
        return day, when

    def _day(self, text: str, *, is_partial: bool) -> tuple[_Day, list[set[int]]]:
        """Return the day in a text that has no time, and the meanings of each weekday that it names."""
        vocabulary = _vocabulary(self.locale)
        if is_partial:
            text = re.sub(r"(?<![\w?])(?:xx|\?\?)(?![\w?])", "00", text)
        tokens = _tokens(text, vocabulary)
        start, dash, end = text.replace(" - ", " – ").partition(" – ")
        if dash and _tokens(start, vocabulary) == _tokens(end, vocabulary):  # a range within one day
            text, tokens = start, _tokens(start, vocabulary)
        numbers = [token for token in tokens if token.isdecimal()]
        words = [token for token in tokens if not token.isdecimal()]
        name = _month_name(words, vocabulary, is_needed=len(numbers) < 3)
        if name:
            words.remove(name)
        words = [word for word in words if word not in vocabulary.fillers]
        if _DOUBT.search(text) or not all(word in vocabulary.weekdays for word in words):
            raise ValueError("is not a date" if is_partial else _NOT_WHOLE)
        weekdays = [vocabulary.weekdays[word] for word in words]
        month = str(*vocabulary.months[name]) if name else ""
        if len(numbers) + bool(name) != 3:
            if not is_partial:
                raise ValueError(_NOT_WHOLE)
            return _year_and_month(text, numbers, month), weekdays
        if name:
            year, day = self._beside_month(text, numbers, is_month_last=tokens[-1] == name)
        else:
            year, month, day = self._in_order(text, numbers)
        if len(year) not in (2, 4) or max(len(day), len(month)) > 2:
            raise ValueError(_NOT_WHOLE)
        found = _Day(int(year), int(month), int(day))
        return found if len(year) == 4 else self._in_century(found), weekdays

    def _beside_month(self, text: str, numbers: list[str], *, is_month_last: bool) -> tuple[str, str]:
        """Return the year and the day of a date that names its month."""
        first, second = numbers
        if re.search(r"\d\.? ?[-–—/] ?\d", text):
            raise ValueError(_NOT_WHOLE)
        if len(first) == 4:
            return first, second
        if len(second) < 4 and (is_month_last or len(_dashes(text)) == 1):  # two days, and no year
            raise ValueError(_NOT_WHOLE)
        if len(second) < 4 and self.locale.names_year_first:
            raise ValueError("may have its day or its year first")
        return second, first

    def _in_order(self, text: str, numbers: list[str]) -> tuple[str, str, str]:
        """Return the year, the month and the day of a date in digits."""
        first, second, third = numbers
        order = self.locale.order
        dashes = _dashes(text)
        is_nordic = re.search(r"\d/\d+-\d", text) and len(third) == 4  # 4/3-2026
        if dashes and dashes != dashes[:1] * 2 and not is_nordic:  # a range, as in "3-4/2026"
            raise ValueError(_NOT_WHOLE)
        if len(first) == 4:
            return first, second, third
        if order == "ymd" and len(third) < 4:
            # Canada and Sweden write 26-03-04, but 04/03/26 too.
            marks = set(re.findall("[-./]", text)) - set(self.locale.cldr.date_formats["short"].pattern)
            if marks and not self.locale.names_year_first:
                raise ValueError("may have its day or its year first")
            return first, second, third
        if order not in ("mdy", "dmy") and int(first) != int(second) and max(int(first), int(second)) <= 12:
            raise ValueError(
                "may have its day or its month first. Give the region a locale, like 'locale: en-US'"
            )
        is_day_first = order == "dmy" or (order != "mdy" and int(first) > 12)
        return (third, second, first) if is_day_first else (third, first, second)

    def _in_century(self, day: _Day) -> _Day:
        latest = self.today + relativedelta(years=_AHEAD[self.tense], days=1)
        day = day._replace(year=day.year + latest.year // 100 * 100)
        return day._replace(year=day.year - 100) if day > latest.timetuple()[:3] else day

    def _is_placeholder(self, day: _Day, when: Times | datetime) -> bool:
        if day == (1969, 12, 31):  # a true date, unless it is Unix's zero on a western clock
            with contextlib.suppress(ValueError):
                return self._instant(day, when) == _UNIX_ZERO
        is_turn_of_century = day.year % 100 in (99, 0) and day[1:] in ((1, 1), (12, 31))
        return day in _PLACEHOLDERS or day.year >= 2999 or (day.year >= 2099 and is_turn_of_century)

    def _check(self, day: _Day, weekdays: list[set[int]], *, is_partial: bool) -> None:
        if day.year in _OTHER_CALENDARS.get(self.locale.cldr.language, ()):
            raise ValueError("seems to be of another calendar than the Gregorian")
        is_open = is_partial and not day.day
        try:
            first = date(day.year, day.month or 1, 1) if is_open else date(*day)
        except ValueError:
            raise ValueError("is no day of the calendar") from None
        if any(is_open or first.weekday() not in meanings for meanings in weekdays):
            raise ValueError("names a weekday that is not that date's")
        if self.tense == "past" and first > self.today + timedelta(1):
            raise ValueError("lies in the future")


def read_plain(text: str, locale: Locale, today: date, tense: str) -> str | None:
    """Return a day like 3/4/1980 or 1980-03-04 as a DateReader would, in a fifth of the time.

    Return None for any text that needs a closer look.
    """
    if not (found := _PLAIN.fullmatch(text)):
        return None
    first, _, second, year, *iso = found.groups()
    if year and locale.order not in ("mdy", "dmy"):
        return None
    parts = iso if not year else (year, first, second) if locale.order == "mdy" else (year, second, first)
    try:
        day = date(*map(int, parts))
    except ValueError:
        return None
    is_usual = 1900 < day.year < 2079 and day != _BEFORE_UNIX_ZERO  # no placeholder, and no other calendar
    return day.isoformat() if is_usual and (tense != "past" or day <= today) else None


def is_before(first: str, second: str, zone: ZoneInfo) -> bool:
    """Return whether one value of any type of date is certainly earlier than another.

    They are compared as exactly as both are known, so "1981" is not before "1981-03-04".
    """
    if "T" in first and "T" in second:
        return datetime.fromisoformat(first) < datetime.fromisoformat(second)
    size = min(len(first), len(second))
    return max(_days(first, zone))[:size] < min(_days(second, zone))[:size]


def _days(value: str, zone: ZoneInfo) -> list[str]:
    """Return the day of a value as it is written and, if it has a time, as it is in the region."""
    local = [datetime.fromisoformat(value).astimezone(zone).date().isoformat()] if "T" in value else []
    return [value[:10], *local]


@functools.cache
def _vocabulary(locale: Locale) -> _Vocabulary:
    words = any_word([*locale.months, *locale.weekdays, *locale.fillers])
    return _Vocabulary(
        re.compile(rf"{words}|\d+|[^\W\d_]+"),
        {word_key(word): months for word, months in locale.months.items()},
        {word_key(word): days for word, days in locale.weekdays.items()},
        set(map(word_key, locale.fillers)),
    )


def _tokens(text: str, vocabulary: _Vocabulary) -> list[str]:
    """Return the numbers and the words of a text, without the words that can only be fillers."""
    tokens = map(word_key, vocabulary.token.findall(text))
    return [token for token in tokens if token not in vocabulary.fillers or token in vocabulary.months]


def _dashes(text: str) -> list[str]:
    """Return the dashes that stand between a text's first number and its last, and not within a word."""
    return _DASH.findall(re.sub(r"^\D+|\D+$", "", text))


def _month_name(words: list[str], vocabulary: _Vocabulary, *, is_needed: bool) -> str:
    """Return the word that names the month. Italian "mar" is March only if no other word can be the month."""
    names = [word for word in words if word in vocabulary.months] if is_needed else []
    certain = [word for word in names if word not in vocabulary.weekdays and word not in vocabulary.fillers]
    months = {month for word in certain or names for month in vocabulary.months[word]}
    return (certain or names)[0] if len(months) == 1 else ""


def _year_and_month(text: str, numbers: list[str], month: str) -> _Day:
    """Return a date that has no day. Its year needs four digits, since "March 26" may be a day."""
    years = [number for number in numbers if len(number) == 4]
    months = [number for number in (*numbers, month) if 0 < len(number) <= 2]
    is_unsure = re.search(
        r"^-|[-/]$|[–—]| - |\.\.|\(\d\d?\)|^\d{4}\.[1-9]$", text
    )  # a range, a note or a decimal
    if len(years) != 1 or len(months) > 1 or len(numbers) + bool(month) != 1 + len(months) or is_unsure:
        raise ValueError("is not a date")
    found = _Day(int(years[0]), *map(int, months))
    if re.fullmatch(rf"{found.year} ?/ ?{(found.year + 1) % 100:02}", text):
        raise ValueError("may be a month or two years")
    return found
