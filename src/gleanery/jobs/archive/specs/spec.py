"""A spec, and the reading and writing of it in Micrawler's text format."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from gleanery.inputs.urllist import parse_url
from gleanery.model.errors import DefinitionError, InputError

MAX_RESOURCES = 10_000
MAX_LINE = 100_000
MAX_ERRORS = 20
COMMENT = "#"

_URL = r"<?(?:https?://|doi:10\.|10\.\d{4,9}/)"
_LABELLED = re.compile(rf"(?i)(.*?)(?:^|:|(?<=\s)|(?<=[,;]))({_URL}.*)")
_PROPERTY = re.compile(r"([^=:]+)=(.*)")
_NEVER_A_LABEL = ("title", "type", "author", "description", "prefix")


@dataclass(slots=True, kw_only=True)
class _HasProperties:
    """The `key=value` properties that a spec and each of its resources can have."""

    # The properties are in their written order, with each comment or blank line as ("#", line).
    properties: list[tuple[str, str]] = field(default_factory=list)

    def get(self, key: str) -> str:
        """Return the last value of a property, or an empty string."""
        return ["", *self.all(key)][-1]

    def all(self, key: str) -> list[str]:
        """Return every value of a property. The case of its key does not matter."""
        return [value for name, value in self.properties if name.lower() == key.lower()]

    def _lines(self) -> list[str]:
        return [value if key == COMMENT else f"{key}={value}" for key, value in self.properties]


@dataclass(slots=True)
class Resource(_HasProperties):
    """One URL of a spec, with its label and its properties."""

    url: str  # as it was written
    label: str = ""
    meta: list[str] = field(default_factory=list)  # the columns after the URL, such as those of a CDX line

    def __str__(self) -> str:
        line = " ".join([*([f"{self.label}:"] if self.label else []), self.url, *self.meta])
        return "\n".join([line, *self._lines()])


@dataclass(slots=True)
class Spec(_HasProperties):
    """The URLs that describe one thing. `str(spec)` gives its text."""

    resources: list[Resource] = field(default_factory=list)
    timestamp: str = ""  # digits, in UTC

    @classmethod
    def parse(cls, text: str, file: str = "the spec") -> "Spec":
        """Read a spec's text. Raises DefinitionError, with the number and the fix of each bad line."""
        spec = cls()
        errors: list[str] = []
        for number, line in enumerate(re.split(r"\r\n?|\n", text.lstrip("\ufeff").rstrip()), 1):
            try:
                spec._add(line.strip())
            except InputError as error:
                errors.append(f"{file}, line {number}: {error}")
            if len(errors) == MAX_ERRORS or len(spec.resources) > MAX_RESOURCES:
                errors = errors or [f"{file}: has over {MAX_RESOURCES:,} URLs. Split it."]
                break
        if errors or not spec.resources:
            raise DefinitionError("\n".join(errors) or f"{file}: holds no URL. Put one on each line.")
        return spec

    def __str__(self) -> str:
        stamp = [f"@{self.timestamp}"] if self.timestamp else []
        return "\n".join([*stamp, *self._lines(), *map(str, self.resources)]) + "\n"

    def _add(self, line: str) -> None:
        properties = (self.resources[-1] if self.resources else self).properties
        if len(line) > MAX_LINE:
            raise InputError(f"is over {MAX_LINE:,} characters long. Check that this is the right file.")
        if not line or line.startswith(COMMENT):
            properties.append((COMMENT, line))
            return
        labelled, assignment = _LABELLED.fullmatch(line), _PROPERTY.fullmatch(line)
        is_label = (
            labelled
            and re.search(r":\s+$", labelled[1])
            and not (assignment and assignment[1].strip().lower() in _NEVER_A_LABEL)
        )
        if assignment and not is_label:
            properties.append((assignment[1].strip(), assignment[2].strip()))
            _check_property(*properties[-1])
        elif labelled:
            self.resources.append(_resource(labelled[1], labelled[2]))
        elif not line.startswith("@"):
            raise InputError(_explain_bad_line(line))
        elif self.timestamp or self.resources:
            raise InputError("a @timestamp belongs on the first line, and only there.")
        else:
            self.timestamp = read_timestamp(line[1:])


def read_timestamp(text: str) -> str:
    """Return a user's time as a timestamp: digits stay, and an ISO date is converted. Raises InputError."""
    text = text.strip()
    try:
        if not text.isdecimal():
            moment = datetime.fromisoformat(text.upper())
            text = timestamp_of(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        time_of(text)
    except (ValueError, OverflowError):
        raise InputError(f"{text[:40]!r} is not a time. Write it like 20171025120000, in UTC.") from None
    return text


def time_of(timestamp: str) -> float:
    """Return a timestamp in seconds since the epoch. Raises ValueError.

    As in Micrawler, a year alone means its first of June.
    """
    if not re.fullmatch(r"[0-9]{4,14}", timestamp):
        raise ValueError(timestamp)
    given = [int(timestamp[at : at + 2]) for at in range(4, len(timestamp), 2)]
    month, day, hour, minute, second = [*given, *(6, 1, 0, 0, 0)[len(given) :]]
    return datetime(int(timestamp[:4]), month, day, hour, minute, second, tzinfo=UTC).timestamp()


def timestamp_of(time: float) -> str:
    """Return seconds since the epoch as a timestamp of 14 digits, in UTC."""
    return f"{datetime.fromtimestamp(time, UTC):%Y%m%d%H%M%S}"


def address(resource: Resource) -> str:
    """Return the URL that is fetched for a resource, which may be written as a DOI."""
    return parse_url(resource.url)


def as_text(words: str, max_length: int = 200) -> str:
    """Make text from the web safe as a label or a value, so that it cannot pass for a URL or a property."""
    words = re.sub(r"(?i)(https?://|doi:(?=10\.))", "", " ".join(words.split()))
    words = re.sub(r"\b(10\.\d{4,9})/", r"\1 ", "".join(filter(str.isprintable, words)))
    return words.replace("=", "＝")[:max_length].strip(" #@:")


def _resource(label: str, rest: str) -> Resource:
    rest, *note = re.split(r"\s(?=#)", rest, maxsplit=1)
    url, *meta = rest.split()
    if meta and re.match(_URL, meta[0], re.IGNORECASE):
        raise InputError("holds more than one URL. Put each on a line of its own.")
    parse_url(url)
    label = label.strip()
    label = label[:-1].strip() if label.endswith(":") else label.strip(" \t-–*•,;")
    return Resource(url, label, meta, properties=[(COMMENT, line) for line in note])


def _check_property(key: str, value: str) -> None:
    match key.lower():
        case "depth" if not re.fullmatch(r"[0-9]{1,3}", value):
            raise InputError("depth must be a number of links to follow, like depth=1.")
        case "headless" if value.lower() not in ("true", "false"):
            raise InputError("headless must be true or false.")
        case "prefix":
            parse_url(value)


def _explain_bad_line(line: str) -> str:
    """Return the message for a line that cannot be read, with the likeliest fix."""
    label, colon, rest = line.partition(": ")
    if colon and label.lower() in _NEVER_A_LABEL:
        return f"is no URL. For a property, write {label.lower()}={rest[:60].strip()}"
    if len(words := (rest if colon else line).split()) == 1 and re.search(r".[.:].", words[0]):
        return f"{line[:80]!r} has no web address. One must start with https:// or http://."
    return f"{line[:80]!r} is neither a URL, 'Label: URL' nor 'key=value'. Start a comment with #."
