"""Micrawler's links, which carry a spec in `?spec=` and an anchor in `time=`."""

import re
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from gleanery.jobs.archive.specs.spec import read_timestamp
from gleanery.model.errors import InputError
from gleanery.model.units import MB

MAX_SIZE = 10 * MB

_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+-$"
_TIME = re.compile(r"(?<=[?&])time=([^&#]*)&?")


class SpecLink(NamedTuple):
    """The parameters of a `?spec=` link."""

    value: str  # a spec's text, or the URL to make one from
    timestamp: str  # the anchor, or empty


def read_link(link: str) -> SpecLink | None:
    """Return what a `?spec=` link carries, or None for any other URL.

    Other sites have a parameter of that name too, so a value that is no URL and no spec also gives None.
    """
    time = _TIME.search(link)
    if not (match := re.search(r"(?s)[?&]spec=(.*?)&?$", _TIME.sub("", link))):
        return None
    # A URL that stands there unescaped keeps its own parameters. Any other value ends at the next one.
    given = match[1] if re.match(r"(?i)https?://[^&]*\?", match[1]) else re.split(r"[&#]", match[1])[0]
    value = unquote(given)
    if is_url(value):
        pass
    elif "://" in value:
        value = value if "%20" in given else unquote_plus(given)
    elif re.fullmatch(r"[A-Za-z0-9+$ -]{16,}", value):
        # Micrawler took a bare URL with a query for a property, and wrote a space after its "=".
        value = re.sub(r"(?m)^(https?://\S+=) +", r"\1", decompress(value.replace(" ", "+")))
    else:
        return None
    return SpecLink(value, read_timestamp(unquote(time[1])) if time and time[1] else "")


def is_url(text: str) -> bool:
    """Return whether the text is a single URL or DOI."""
    return re.fullmatch(r"(?i)(https?://|doi:|10\.\d{4,9}/)\S+", text.strip()) is not None


def decompress(packed: str) -> str:
    """Return the text that lz-string compressed for a URL. Raises InputError.

    The format is LZW over UTF-16 units, with six bits to a letter.
    """
    bits = (_ALPHABET.index(letter) >> shift & 1 for letter in packed for shift in range(5, -1, -1))

    def read(width: int) -> int:
        return sum([next(bits) << place for place in range(width)])

    words, parts, size = ["", "", ""], list[str](), 0  # the first three codes are commands
    try:
        while (code := read(len(words).bit_length())) != 2 and size <= MAX_SIZE:
            if code < 2:
                words.append(chr(read(16 if code else 8)))
                code = len(words) - 1
            word = parts[-1] + parts[-1][0] if code == len(words) else words[code]
            words += [parts[-1] + word[0]] if parts else []
            parts.append(word)
            size += len(word)
        if code == 2 and parts:
            return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16")
    except (StopIteration, IndexError, UnicodeError):
        pass
    raise InputError(
        "the link's ?spec= is cut short, or is no spec. Copy the whole link, or put the URL in a spec file."
    )
