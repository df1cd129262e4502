"""The words and marks with which a locale writes dates, times and numbers, from Babel's CLDR data."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import babel
import babel.dates
import babel.units

# Babel lacks CLDR's patterns for a date "at" a time, so the words that lead to a time are listed here.
_BEFORE_TIME = {
    "ca": "a les",
    "cs": "v ve od",
    "da": "kl klokken",
    "de": "um von",
    "el": "στις",
    "en": "at from between",
    "es": "a la las",
    "fi": "klo kello",
    "fr": "à",
    "id": "pukul",
    "it": "alle dalle ore",
    "nb": "kl klokka",
    "nl": "om van",
    "no": "kl klokka",
    "pl": "o od godz godzinie",
    "pt": "às das",
    "ro": "la ora",
    "ru": "в с",
    "sk": "o od",
    "sv": "kl klockan",
    "tr": "saat",
    "uk": "о об",
    "vi": "lúc",
}
# Words that people write in a date, and that CLDR's patterns leave out.
_FILLERS = {
    "de": "am den",
    "es": "el",
    "fr": "le",
    "it": "il",
    "nl": "op",
    "pl": "r roku",
    "ru": "года",
    "sv": "den",
    "uk": "року",
    "vi": "ngày năm",
}
_COMMON_FILLERS = "of on the de del 年 月 日"
_ENGLISH_MONTHS = {"sept": 9}
_ENGLISH_WEEKDAYS = {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}

_STYLES = ("short", "medium", "long", "full")
_ALL_HOURS = range(24)
_MARKS = str.maketrans("’‘ʼ−‐‑،", "'''---,")
_ACCENTS = re.compile("[\u0300-\u036f]")
_LITERAL_WORD = re.compile(r"[^\s\d.,:/()\[\]{}'-]+")


def simplify(text: str) -> str:
    """Return the text with ASCII digits and punctuation, single spaces, and no invisible marks."""
    if not text.isascii():
        text = "".join(map(_simple_character, text)).translate(_MARKS)
    return " ".join(text.split())


def fold(text: str) -> str:
    """Return the simplified text in lower case and without accents, as words are compared."""
    text = simplify(text).casefold()
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text)).replace("ı", "i")
    return unicodedata.normalize("NFC", bare)


def word_key(word: str) -> str:
    """Return what the spellings of a folded word share, so that "p. m." is looked up as "pm"."""
    return word.replace(".", "").replace(" ", "")


def any_word(words: Iterable[str]) -> str:
    """Return a pattern for the longest of these folded words, with or without their dots and spaces."""
    options = []
    for word in sorted(set(words), key=lambda word: (-len(word_key(word)), word)):
        if parts := word.replace(".", " ").split():
            # Other scripts attach words to each other, so only Latin letters and digits need a boundary.
            end = r"(?!\d)" if parts[-1][-1].isdigit() else "(?![a-z])" * parts[-1][-1].isascii()
            options.append(r"\.?\s?".join(map(re.escape, parts)) + end)
    return f"(?<![a-z])(?:{'|'.join(options)})" if options else "(?!)"


class ZoneName(NamedTuple):
    """One meaning of the name of a time zone."""

    zones: tuple[str, ...]  # their IANA names
    season: str  # "standard", "daylight" or "generic"


class Locale:
    """A region's way of writing. English words are understood too, unless the locale has its own meaning."""

    def __init__(self, name: str) -> None:
        """Raise ValueError if Babel has no such locale. An empty name means that the region gave none."""
        try:
            self.cldr = babel.Locale.parse(name.replace("-", "_") or "en")
        except babel.UnknownLocaleError:
            raise ValueError(name) from None
        self.is_given = bool(name)
        self._sources = (babel.Locale("en"), self.cldr)

    @functools.cached_property
    def order(self) -> str:
        """The order of day, month and year in a date of digits, like "mdy". It is empty if unknown."""
        return _order(self.cldr.date_formats["short"]) if self.is_given else ""

    @functools.cached_property
    def names_year_first(self) -> bool:
        """Whether the year comes first in a date that names its month."""
        return _order(self.cldr.date_formats["long"]).startswith("y")

    @functools.cached_property
    def months(self) -> dict[str, set[int]]:
        """The months that each word may name. One such as "3月" is read as a number and a filler instead."""
        named = self._meanings([source.months for source in self._sources], _ENGLISH_MONTHS)
        named = {word: months for word, months in named.items() if not re.search(r"\d", word)}
        # A pattern may attach an ending to the name, as Basque does in "otsailaren".
        endings = re.findall(r"MMMM'([a-z]+)", self.cldr.date_formats["long"].pattern)
        return {word + ending: months for ending in endings for word, months in named.items()} | named

    @functools.cached_property
    def weekdays(self) -> dict[str, set[int]]:
        """The days that each word may name, with Monday as 0."""
        return self._meanings([source.days for source in self._sources], _ENGLISH_WEEKDAYS)

    @functools.cached_property
    def fillers(self) -> set[str]:
        """The words that stand in a date and add nothing to it, like the Spanish "de"."""
        cldr = self.cldr
        patterns = [cldr.date_formats[style] for style in _STYLES]
        patterns += [cldr.datetime_formats[style] for style in _STYLES]
        patterns += [
            skeleton for key, skeleton in cldr.datetime_skeletons.items() if re.fullmatch("yM*E*d?", key)
        ]
        texts = [text for pattern in patterns for kind, text in _tokens(pattern) if kind == "chars"]
        texts += [word for _, word in _names(cldr.months) if re.search(r"\d", word)]
        texts += [_COMMON_FILLERS, _FILLERS.get(cldr.language, "")]
        common_era = fold(cldr.eras["abbreviated"][1])
        return {common_era, *(word for text in texts for word in _LITERAL_WORD.findall(fold(text)))}

    @functools.cached_property
    def day_periods(self) -> dict[str, set[int]]:
        """The hours of the day that each word such as "pm" or "in the evening" covers."""
        found = {"a.m": set(_ALL_HOURS[:12]), "p.m": set(_ALL_HOURS[12:])}
        for source in self._sources:
            hours_by_word = defaultdict[str, set[int]](set)
            for period, word in _names(source.day_periods):
                hours_by_word[word].update(_hours_of(period, source))
            found |= {word: hours for word, hours in hours_by_word.items() if hours}
        return found

    @functools.cached_property
    def time_patterns(self) -> list[str]:
        """CLDR's patterns for a time of day, like "HH 'h' mm"."""
        skeletons = self.cldr.datetime_skeletons
        patterns = [self.cldr.time_formats[style] for style in _STYLES]
        patterns += [skeletons[key] for key in skeletons if re.fullmatch("B?[hH]m?s?", str(key))]
        return [str(pattern) for pattern in patterns]

    def words_after(self, fields: str) -> set[str]:
        """Return the words that follow these fields of a time, like "Uhr" after "Hh". "^" is its start."""
        found = set()
        for pattern in self.time_patterns:
            last = "^"
            for kind, token in _tokens(pattern):
                if kind == "field":
                    last = token[0]
                elif last in fields:
                    found.update(_LITERAL_WORD.findall(fold(token)))
        return found

    @functools.cached_property
    def words_before_time(self) -> set[str]:
        """The words that lead to a time of day, like "at" and "kl."."""
        listed = f"{_BEFORE_TIME['en']} {_BEFORE_TIME.get(self.cldr.language, '')}"
        return {*fold(listed).split(), *self.words_after("^")}

    @functools.cached_property
    def hour_words(self) -> set[str]:
        """The words that make a number an hour of the day, like "h", "Uhr" and "時"."""
        spelled = (
            babel.units.format_unit(hours, "duration-hour", length, locale=source)
            for source in self._sources
            for hours in (1, 14)
            for length in ("long", "short", "narrow")
        )
        units = {word for text in spelled for word in _LITERAL_WORD.findall(fold(text))}
        return {
            "hrs",
            "hs",
            "o'clock",
            *self.words_after("HhKk"),
            *(units - self.fillers - set(self.weekdays)),
        }

    @functools.cached_property
    def zone_names(self) -> dict[str, set[ZoneName]]:
        """The meanings of each name of a time zone. Abbreviations are the locale's alone, as they clash."""
        members, found = defaultdict(list), defaultdict(set)
        for zone, group in babel.core.get_global("meta_zones").items():
            members[group].append(zone)
            found[fold(zone)].add(ZoneName((zone,), "generic"))
        for source in self._sources:
            entries = [(members[group], names) for group, names in source.meta_zones.items()]
            entries += [([zone], names) for zone, names in source.time_zones.items()]
            for zones, names in entries:
                for width in ("long", "short") if source is self.cldr else ("long",):
                    for season, name in names.get(width, {}).items():
                        found[fold(name)].add(ZoneName(tuple(zones), season))
        return dict(found)

    @staticmethod
    def _meanings(tables: list[Any], common: Mapping[str, int]) -> dict[str, set[int]]:
        """Return the numbers that each name stands for. A later table replaces an earlier one's meaning."""
        found = {word: {number} for word, number in common.items()}
        for table in tables:
            numbers_by_word = defaultdict(set)
            for number, word in _names(table):
                numbers_by_word[word].add(number)
            found |= numbers_by_word
        return found


@functools.cache
def locale(name: str) -> Locale:
    """Return the locale with a name like "de-DE". Raise ValueError if there is none."""
    return Locale(name)


def _simple_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if "\uff01" <= character <= "\uff5e":  # the full-width forms of ASCII
        return unicodedata.normalize("NFKC", character)
    return "" if unicodedata.category(character) == "Cf" else character


def _tokens(pattern: object) -> list[tuple[str, Any]]:
    return babel.dates.tokenize_pattern(str(pattern))


def _order(pattern: object) -> str:
    letters = (token[0].lower() for kind, token in _tokens(pattern) if kind == "field")
    return "".join(letter for letter in letters if letter in "dmy")


def _names(table: Any) -> Iterator[tuple[Any, str]]:
    """Yield each key of a table of months, days or periods, with each of its names, folded."""
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated", "short"):
            for key, name in table[context].get(width, {}).items():
                yield key, fold(name).rstrip(".")


def _hours_of(period: str, source: babel.Locale) -> Iterable[int]:
    fixed = {"am": _ALL_HOURS[:12], "pm": _ALL_HOURS[12:], "midnight": [0], "noon": [12]}
    if period in fixed:
        return fixed[period]
    hours: list[int] = []
    for rule in source.day_period_rules.get(None, {}).get(period, ()):
        start, end = rule["from"] // 3600, rule["before"] // 3600
        hours += range(start, end) if start < end else [*_ALL_HOURS[start:], *_ALL_HOURS[:end]]
    return hours
