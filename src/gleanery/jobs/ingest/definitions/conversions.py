"""The conversion of a site's texts to typed values, by a region's time zone, locale and enums."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from zoneinfo import ZoneInfo

from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions import dates, durations, lists, numbers
from gleanery.jobs.ingest.definitions.locales import Locale as Locale
from gleanery.jobs.ingest.definitions.locales import locale as locale
from gleanery.jobs.ingest.definitions.locales import simplify
from gleanery.page.selectors.regex import Regex
from gleanery.page.selectors.xpath import compile_regex

TEXTS = ("text", "id", "name")
DATES = ("date", "datetime", "partial_date")
TYPES = (*TEXTS, "int", "number", "money", *DATES, "duration", "bool")
LIST = "list"  # short for a list of texts
# Schemas could give these names to their enums before they were types, so such an enum comes first.
SHADOWED_TYPES = ("datetime", "partial_date", LIST)
IGNORE = "ignore"
NAME_SUFFIXES = ("jr", "sr", "ii", "iii", "iv")
MAX_LENGTH = 200  # in characters, of a text that is converted to another type
# Dates in definitions are read as of this day, so that a year of two digits is of this century.
ANY_DAY = date(2070, 1, 1)

Item = str | int | float | bool
FieldValue = Item | list[Item] | None

_NO_ID = re.compile(r"(?i)n[/.]?a\.?|none|null|unknown|tbd|pending|not (available|assigned)|[\W_]*")
_YEAR_ONE = re.compile(r"0?1[/.]0?1[/.]0001.*|0001-01-01.*")
_NOTHING = re.compile(rf"(?i)n/?a|none|null|unknown|tbd|[\W_]*|0+[/.-]0+[/.-]0+(?!\d).*|{_YEAR_ONE.pattern}")
_TRUTHS = dict.fromkeys(("y", "yes", "t", "true", "1", "x"), True) | dict.fromkeys(
    ("n", "no", "f", "false", "0"), False
)
_SUFFIX = re.compile(rf"(?i)({'|'.join(NAME_SUFFIXES)})\.?")


@dataclass(slots=True)
class Enum:
    """An enum's members, with the words and patterns by which sites write them."""

    members: list[str] = field(default_factory=list)
    words: dict[str, str] = field(default_factory=dict)  # the member that each word names, or IGNORE
    patterns: list[tuple[Regex, str]] = field(default_factory=list)  # later layers come first

    def read(self, text: str) -> str | None:
        """Return the member that a text names, or None if the text is ignored or says that there is none.

        Raise ValueError for any other text.
        """
        found = self.words.get(_normalise(text)) or next(
            (member for pattern, member in self.patterns if pattern.start(text) is not None), None
        )
        if found is None and not _NOTHING.fullmatch(text):
            raise ValueError("is none of its enum's words. Add it under 'enums'")
        return None if found == IGNORE else found


@functools.lru_cache(maxsize=256)
def enums(declared: tuple[Yaml, ...], added: tuple[Yaml, ...]) -> dict[str, Enum]:
    """Compile the enums that schemas declare, with the words that vendors and regions add.

    Where two layers give the same word, the later one wins.
    """
    compiled: dict[str, Enum] = {}
    for layer in (*declared, *added):
        for name, node in layer.mapping().items():
            if layer not in declared:
                name = Yaml(name, "enums", node.file, node.line).choice(compiled, "an enum of the schema")
            enum = compiled.setdefault(name, Enum())
            members = (
                {item.text(): Yaml(None, item.text(), item.file, item.line) for item in node.items()}
                if isinstance(node.value, list)
                else node.mapping()
            )
            for member, words in members.items():
                if member.lower() == IGNORE:
                    member = IGNORE
                elif layer not in declared:
                    member = Yaml(member, name, words.file, words.line).choice(
                        enum.members, "one of its members"
                    )
                elif member not in enum.members:
                    enum.members.append(member)
                    enum.words[_normalise(member)] = member
                _add_words(enum, member, words.items())
    return compiled


@dataclass(frozen=True, slots=True)
class Conventions:
    """How a region writes its values: its time zone, its locale and its enums."""

    zone: ZoneInfo
    locale: Locale
    enums: Mapping[str, Enum]

    def day(self, time: float) -> date:
        """Return the region's local date at a Unix time."""
        return datetime.fromtimestamp(time, self.zone).date()

    def read(
        self, kind: str, text: str, today: date, tense: str = "", *, refuses_placeholders: bool = False
    ) -> Item | None:
        """Return a text's value, or None if it says that there is none.

        Raise ValueError, with a cause that repeats no text. A date such as 9999-12-31 is an error only
        with `refuses_placeholders`, since a schema may give it on purpose.
        """
        if kind in TEXTS:
            return read_text(kind, text)
        if enum := self._enum(kind):
            return enum.read(text)
        if kind == "date" and (day := dates.read_plain(text, self.locale, today, tense)):
            return day
        if refuses_placeholders and kind in DATES and _YEAR_ONE.fullmatch(text):
            raise ValueError(dates.PLACEHOLDER)
        if _NOTHING.fullmatch(text := simplify(text)):
            return None
        if len(text) > MAX_LENGTH:
            raise ValueError(f"is too long for a {kind}")
        reader = dates.DateReader(self.locale, self.zone, today, tense, refuses_placeholders)
        try:
            match kind:
                case "date":
                    return reader.read_date(text)
                case "datetime":
                    return reader.read_datetime(text)
                case "partial_date":
                    return reader.read_partial_date(text)
                case "duration":
                    return durations.read_days(text, today)
                case "bool":
                    return _read_truth(text)
                case _:
                    return numbers.read_number(text, kind, self.locale)
        except OverflowError:
            raise ValueError("is out of range") from None

    def split(self, kind: str, text: str, today: date, separators: Sequence[str] = ()) -> Iterator[str]:
        """Yield the texts of a list's items. An enum's word, or a date with a comma, is never cut."""
        enum = self._enum(kind)

        def is_one_item(text: str) -> bool:
            if text.lower() == "n/a":
                return True
            if enum:  # a pattern may match one item of many, so only words count
                return _normalise(text) in enum.words
            if kind not in DATES or separators or re.search("[;|]", text):
                return False
            try:
                return self.read(kind, text, today) is not None
            except ValueError:
                return False

        separator = lists.chosen_separator(separators) if separators else lists.default_separator(kind)
        return lists.split_items(text, separator, is_one_item)

    def _enum(self, kind: str) -> Enum | None:
        if kind in SHADOWED_TYPES and kind not in self.enums:
            return next((enum for name, enum in self.enums.items() if name.lower() == kind), None)
        return self.enums.get(kind)


def read_text(kind: str, text: str) -> str | None:
    """Return the value of a text, an id or a name."""
    # "None" may be a surname, but as an id it would make one record of many.
    return None if kind == "id" and not text[-1:].isdecimal() and _NO_ID.fullmatch(text) else text


def split_name(name: str) -> tuple[str, str, str]:
    """Return the surname, the given name and the middle names. All are blank if the name has no comma."""
    surname, comma, rest = name.partition(",")
    words = list(itertools.filterfalse(_SUFFIX.fullmatch, rest.replace(",", " ").split()))
    return (surname.strip(), words[0], " ".join(words[1:])) if comma and words else ("", "", "")


def join_name(surname: str, given: str, middle: str) -> str:
    """Return a whole name in the form "Surname, Given Middle"."""
    return ", ".join(filter(None, (surname, f"{given} {middle}".strip())))


def _read_truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise ValueError("is neither yes nor no")
    return _TRUTHS[text.lower()]


def _normalise(word: str) -> str:
    """Return a word in upper case with spaces for its punctuation, or unchanged if it is all punctuation."""
    return " ".join(re.findall(r"[^\W_]+\+?", word.upper())) or word


def _add_words(enum: Enum, member: str, words: Iterable[Yaml]) -> None:
    for word in words:
        if not isinstance(word.value, dict):
            enum.words[_normalise(word.text())] = member
        elif source := word.fields(["regex"]).get("regex"):
            text = source.text()
            with source.locate_errors():
                enum.patterns.insert(0, (compile_regex(text, "i"), member))
