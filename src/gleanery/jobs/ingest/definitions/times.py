"""Times of day and time zones, found in the text of a date."""

import functools
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import babel.core

from gleanery.jobs.ingest.definitions.locales import Locale, ZoneName, any_word, fold, word_key

_CUT = "\0"  # stands where a time was, so that what stood beside it can be told
_RANGE = r"(?:[-–—~〜]|(?<![a-z])(?:to|until|till|and|bis|a|as|alle|tot|til|do|hasta|ate)(?![a-z])|до|至)"
_OFFSET = re.compile(
    rf"(?:(?<![a-z])(?:utc|gmt) ?|(?<![^{_CUT} (\[]))([+-])(0?\d|1[0-4])(?::?(00|30|45))?(?![\d:]|[-./]\d)"
)
_UTC = re.compile(rf"(?<![a-z])(?:utc|gmt)(?![a-z])|(?<={_CUT}) ?z(?![a-z])")
_IANA_NAME = re.compile(r"\[[a-z_]+/[a-z_/-]+\]")  # as Java adds it to an offset
_ABBREVIATION = re.compile(rf"(?<={_CUT})[ .(]*([a-z]{{1,5}})(?![a-z])")
_ISO_TIME = re.compile(r"(?<=\d)t(\d\d|\d(?=:)):?(\d\d)(?::?(\d\d)(?:[.,]\d+)?)?(?![\d:])")
_MILITARY_TIME = re.compile(  # four digits are a time only after a whole date
    r"(?P<date>(?:\d([-./])\w+\2\d+|[a-z]\.?(?: \d\d?)?,? \d{4}),?(?: at| @)?) "
    r"(?P<start>(?:[01]\d|2[0-3])[0-5]\d)(?:(?: ?[-–] ?| to )(?P<end>\d{4}))?(?=$| ?[a-z])"
)


class Clock(NamedTuple):
    """A time of day as it was written."""

    hour: int
    minute: int = 0
    second: int = 0
    period: frozenset[int] = frozenset()  # the hours that its "pm" or the like covers


_VAGUE = Clock(0, period=frozenset(range(24)))  # it fits more than one hour, so it names no instant


class Times(NamedTuple):
    """What the text of a date says about the time."""

    clocks: tuple[Clock, ...] = ()
    offset: timedelta | None = None
    zone_name: str = ""


class _Grammar(NamedTuple):
    """A locale's words, as patterns."""

    clock: re.Pattern[str]
    period: re.Pattern[str]
    month: re.Pattern[str]
    date_word: re.Pattern[str]
    time_word: re.Pattern[str]
    leads_to_time: re.Pattern[str]
    periods: dict[str, frozenset[int]]
    has_dotted_seconds: bool


def split_times(text: str, locale: Locale) -> tuple[str, Times]:
    """Return a folded text without its times and its zone, and what those were."""
    grammar = _grammar(locale)
    text = _ISO_TIME.sub(lambda found: f" {found[1]}:{found[2]}:{found[3] or '00'}", text)
    text = _MILITARY_TIME.sub(_with_colons, text)
    name = _zone_name(text, locale, grammar)  # first, as "heure d'été" begins with a word of the clock
    rest, clocks = _cut_clocks(text.replace(name, " ") if name else text, grammar)
    if not clocks:
        return text, Times()
    rest, offset = _cut_offset(rest)
    if not name:
        rest, name = _cut_abbreviation(rest, locale, grammar)
    rest = re.sub(rf"{_CUT}[ .]*{_RANGE}(?=[^\d{_CUT}]*{_CUT})", _CUT, rest)
    rest = re.sub(rf"{_CUT}[ .]*{_RANGE}(?=.*{_CUT})", " – ", rest)  # another date stands between the times
    rest = grammar.time_word.sub(" ", rest)
    return rest.replace(_CUT, " "), Times(tuple(clocks), offset, name)


def moment(day: date, times: Times, locale: Locale, zone: ZoneInfo) -> datetime:
    """Return the one instant that a day and its times name. Raise ValueError, with the cause."""
    if not times.clocks:
        raise ValueError("has no time of day. If the site gives none, make the field a date")
    if len(times.clocks) > 1:
        raise ValueError("has more than one time of day")
    wall = datetime.combine(day, time()) + _since_midnight(times.clocks[0])
    if times.offset is not None:
        return wall.replace(tzinfo=timezone(times.offset))
    if times.zone_name:
        offsets = _named_offsets(times.zone_name, wall, locale, zone)
        cause = "names a time zone whose offset on that day is not certain"
    else:
        offsets = {local.utcoffset() for local in _readings(wall, zone)}
        cause = "is a time that the region's clocks skipped or showed twice"
    if len(offsets) != 1 or (offset := offsets.pop()) is None:
        raise ValueError(cause)
    return wall.replace(tzinfo=timezone(offset))


@functools.cache
def _grammar(locale: Locale) -> _Grammar:
    periods, not_a_month = locale.day_periods, _not_a_month(locale)
    time_words = {"local time", *locale.words_before_time, *locale.hour_words, *locale.words_after("msaB")}
    date_words = {*locale.months, *locale.weekdays, *locale.fillers}
    lone_periods = (word for word in periods if not {word, word_key(word)} & date_words)
    return _Grammar(
        _clock_pattern(locale),
        re.compile(rf"(?<!\w){not_a_month}{any_word(lone_periods)}(?!\w)"),
        re.compile(any_word(locale.months)),
        re.compile(any_word(date_words)),
        re.compile(rf"(?<!\w){not_a_month}{any_word(time_words - date_words)}(?!\w)"),
        re.compile(rf"(?<!\w)(?!{_RANGE} $){any_word(locale.words_before_time)}\.? ?$"),
        {word_key(word): frozenset(hours) for word, hours in periods.items()},
        any("m.s" in pattern.replace("'", "") for pattern in locale.time_patterns),
    )


def _clock_pattern(locale: Locale) -> re.Pattern[str]:
    """Return a pattern for all that may be a time: "2:30:05 pm", "14 h 30", "9.30 Uhr", "午後2時", "9"."""
    period = _not_a_month(locale) + any_word(locale.day_periods)
    is_period_first = any(re.search("[aB].*[hK]", re.sub("'.*?'", "", cldr)) for cldr in locale.time_patterns)
    # The German "am" leads to a date, as in "12:30 am 4. März", and then says nothing about the hour.
    not_a_filler = r"(?!am[ ](?:\w+\W+)?\d)" if "am" in locale.fillers else ""
    hour_word = f"{_not_a_month(locale)}(?!{period}){any_word(locale.hour_words)}"
    minute_word = any_word({"min", "m", *locale.words_after("m")} - set(locale.day_periods))
    second_word = any_word({"s", *locale.words_after("s")})
    pattern = rf"""
        (?:(?P<before>{period if is_period_first else "(?!)"})\.?[ ]?)?
        (?<![\d/])(?<!\d\.)(?P<hour>\d\d?)
        (?:  # with a colon or a dot
            (?P<mark>[:.])(?P<minute>\d\d)(?:(?::|(?P=mark))(?P<second>\d\d)(?:[.,:]\d+)?)?(?!\d|[./]\d)
            (?:[ ]?(?P<suffix>{hour_word})\.?)?
        |   # with words, where the minutes must not be the start of a date
            [ ]?(?P<unit>{hour_word})
            (?:[ ]?(?P<minutes>\d\d|\d(?=[ ]?{minute_word}))(?!\d|[./]\d|-\d+-)
                (?:[ ]?{minute_word}(?:[ ]?(?P<seconds>\d\d?)[ ]?{second_word})?)?
            )?
        |   # the hour alone
            (?![\d:/]|\.\d)
        )
        (?(before)|(?:  # a period after it, unless that leads to the true time
            [ ]?{not_a_filler}(?P<after>{period})(?(mark)|(?![ ]?\d+[:.]\d))
        |   (?:[ ](?=[ap]$))?(?P<letter>[ap])(?![a-z])
        )?)
    """
    return re.compile(pattern, re.VERBOSE)


def _not_a_month(locale: Locale) -> str:
    """Return a pattern that keeps the start of a month, in any script, from passing for a short word."""
    return f"(?!{any_word(set(locale.months) - set(locale.day_periods))})"


def _with_colons(found: re.Match[str]) -> str:
    times = (f"{digits[:2]}:{digits[2:]}" for digits in found.group("start", "end") if digits)
    return f"{found['date']} {' to '.join(times)}"


def _cut_clocks(text: str, grammar: _Grammar) -> tuple[str, list[Clock]]:
    """Return the text with a mark in place of each time of day, and those times."""
    rest, clocks, position = "", list[Clock](), 0
    for found in grammar.clock.finditer(text):
        before = rest + text[position : found.start()]
        if _is_clock(found, before, grammar):
            clocks.append(_clock(found, grammar))
            rest, position = before + _CUT, found.end()
    rest += text[position:]
    # Of the words that stand alone only "noon" is exact, as "midnight" may start the day or end it.
    for word in grammar.period.findall(rest):
        clocks.append(Clock(12) if grammar.periods[word_key(word)] == {12} else _VAGUE)
    return grammar.period.sub(_CUT, rest), clocks


def _clock(found: re.Match[str], grammar: _Grammar) -> Clock:
    hour = int(found["hour"])
    word = found["before"] or found["after"] or (found["letter"] and f"{found['letter']}m")
    if hour <= 12 and not (word or found["mark"] or found["unit"]):  # "at 2" may be in the afternoon
        return _VAGUE
    minute, second = found["minute"] or found["minutes"], found["second"] or found["seconds"]
    period = grammar.periods[word_key(word)] if word else frozenset()
    return Clock(hour, int(minute or 0), int(second or 0), period)


def _is_clock(found: re.Match[str], before: str, grammar: _Grammar) -> bool:
    """Return whether digits that look like a time are one, and not a part of a date or of an offset."""
    text = found.string
    is_labelled = any(found[name] for name in ("before", "after", "letter", "unit", "suffix"))
    if found["mark"] == ":":
        # "9:00-11:00" is a range, but after seconds or a zone's name the same digits are an offset.
        is_offset = re.search(r"(?:\+|(?:gmt|utc|:\d\d:\d\d(?:[.,]\d+)?) ?-)$", text[: found.start()])
        return is_labelled or bool(found["second"]) or not is_offset
    if int(found["hour"]) > 24:
        return False
    follows_date = len(re.findall(r"\d+", before)) + bool(grammar.month.search(before)) >= 3
    if is_labelled:
        return follows_date or not re.search(rf"\d ?{_RANGE} ?$", before)
    # "05.03" or a bare "9" could belong to a date, so it counts only beside one that is whole without it.
    after = text[found.end() :]
    starts_range = bool(re.match(rf"\.? ?{_RANGE} ?\d", after))
    is_announced = bool(grammar.leads_to_time.search(before))
    if re.search(rf"[^{_CUT} ] ?{_RANGE} ?$", before):
        return False
    if not found["mark"]:
        return follows_date and before.endswith(" ") and (starts_range or is_announced)
    if found["second"] and not grammar.has_dotted_seconds:
        return False
    if follows_date:
        return True
    precedes_date = is_announced or (grammar.month.search(after) and len(re.findall(r"\d+", after)) >= 2)
    return bool(precedes_date) and not starts_range and not re.search(r"\d", before)


def _zone_name(text: str, locale: Locale, grammar: _Grammar) -> str:
    """Return the longest name of a time zone in the text. An abbreviation such as "AT" may be a word."""
    if not re.search(r"[a-z]{3}|[^ -~]", grammar.date_word.sub(" ", text)):
        return ""
    written = (name for name in locale.zone_names if name in text and re.search(any_word([name]), text))
    return max((name for name in written if not re.fullmatch("[a-z]{1,5}", name)), key=len, default="")


def _cut_offset(text: str) -> tuple[str, timedelta | None]:
    """Return the text without its offset from UTC, and that offset."""
    found = _OFFSET.search(text)
    if found and not re.fullmatch(r"-[1-9]\d?", found[0]):  # a bare "-11" may end a range of hours
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        rest = _IANA_NAME.sub("", f"{text[: found.start()]} {text[found.end() :]}")
        return _UTC.sub(" ", rest), -offset if found[1] == "-" else offset
    rest, count = _UTC.subn(" ", text)
    return rest, timedelta() if count else None


def _cut_abbreviation(text: str, locale: Locale, grammar: _Grammar) -> tuple[str, str]:
    """Return the text without a short word after its last time, and that word, which is taken for a zone."""
    if not (found := _ABBREVIATION.search(text, text.rindex(_CUT))):
        return text, ""
    word, after = found[1], text[found.end() :]
    is_known = grammar.date_word.match(text, found.start(1)) or grammar.time_word.match(text, found.start(1))
    ends_in_zone = word in locale.zone_names and not after.strip(" )")
    if (is_known or re.fullmatch(_RANGE, word)) and not ends_in_zone:
        return text, ""
    return text[: found.start()] + after, word


def _since_midnight(clock: Clock) -> timedelta:
    hours = {clock.hour}
    if clock.period:
        hours = ({clock.hour % 12, clock.hour % 12 + 12} if clock.hour <= 12 else hours) & clock.period
    if len(hours) != 1 or max(clock.minute, clock.second) > 59 or clock[:3] > (24, 0, 0):
        raise ValueError("has no certain time of day")
    return timedelta(hours=hours.pop(), minutes=clock.minute, seconds=clock.second)


def _readings(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """Return the instants at which the zone's clocks showed this time: none, or two, when they change."""
    candidates = (wall.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    return [
        instant
        for instant in candidates
        if instant.astimezone(UTC).astimezone(zone).replace(tzinfo=None) == wall
    ]


def _named_offsets(name: str, wall: datetime, locale: Locale, zone: ZoneInfo) -> set[timedelta | None]:
    """Return the offsets that a zone's name may mean: in the region, else in its country, else anywhere."""
    if in_region := {
        instant.utcoffset() for instant in _readings(wall, zone) if fold(instant.tzname() or "") == name
    }:
        return in_region
    meanings = locale.zone_names.get(name, set())
    region = babel.core.get_global("zone_aliases").get(zone.key, zone.key)
    country = babel.core.get_global("territory_zones").get(locale.cldr.territory or "", ())
    everywhere = [key for meaning in meanings for key in meaning.zones]
    for keys in ([region], country, everywhere):
        if near := [(key, meaning) for meaning in meanings for key in meaning.zones if key in keys]:
            return {
                instant.utcoffset() for key, meaning in near for instant in _in_season(wall, key, meaning)
            }
    return set()


def _in_season(wall: datetime, key: str, meaning: ZoneName) -> Iterable[datetime]:
    """Return the readings in a zone at which it kept the standard or daylight time that was named."""
    try:
        zone = ZoneInfo(key)
    except ZoneInfoNotFoundError:  # CLDR and the system's zones are released apart
        return []
    # dst() cannot tell, since Ireland's is negative in winter.
    standard = min(zone.utcoffset(wall.replace(month=month, day=1)) or timedelta() for month in (1, 7))
    return [
        instant
        for instant in _readings(wall, zone)
        if meaning.season in ("generic", "standard" if instant.utcoffset() == standard else "daylight")
    ]
