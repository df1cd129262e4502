"""Lists of URLs: one on each line, or a column of a spreadsheet's CSV."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from gleanery.inputs.text import read_text
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.units import MB

MAX_SIZE = 500 * MB

_DOI = re.compile(r"(?i)(?:doi:\s*)?(10\.\d{4,9}/\S+)")
_SCHEME = re.compile(r"(?i)https?://")
_CREDENTIALS = re.compile(r"(?<=//)[^/?#]*@")
_MEANT_AS_URL = re.compile(r"(?i)://|^\w+:/|^https?:|^www\.|^[\w.-]+\.[a-z]{2,}(/|$)")
_MARKS = "\u0300-\u1dff"  # accents and the vowel signs of Asian scripts, which \w leaves out
_HOST = re.compile(rf"[\w{_MARKS}.-]+\.[^\W\d_][\w{_MARKS}-]+(:\d+)?([/?].*)?")
_HEADING = re.compile(r"(?i)(urls?|links?|uri|address)")

_DELIMITERS = ("\t", ";", ",", "|", "")

_Layout = tuple[int, str, int]  # the first row, the delimiter if there is one, and the column


@dataclass(slots=True)
class UrlList:
    """The URLs of a list in their order, with its bad lines and the notes for the user."""

    entries: list[str | None] = field(default_factory=list)  # each entry's URL, or None for a bad line
    bad: dict[str, str] = field(default_factory=dict)  # what is wrong with each bad line, by its position
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, texts: Iterable[str], *, hosts: bool = False) -> "UrlList":
        """Return a list of these URLs, whose problems are reported as "URL 1", "URL 2" and so on."""
        listed = cls()
        for number, text in enumerate(texts, 1):
            listed.add(str(text), f"URL {number}", hosts=hosts)
        return listed

    @property
    def urls(self) -> list[str]:
        """The valid URLs, each once."""
        return list(dict.fromkeys(filter(None, self.entries)))

    @property
    def problems(self) -> list[str]:
        """A message for each bad line."""
        return [f"{where}: {problem}" for where, problem in self.bad.items()]

    def add(self, text: str, where: str, *, hosts: bool = False) -> None:
        """Append a URL, or record under `where` why the text is none. `hosts` is as for `parse_url`."""
        try:
            self.entries.append(parse_url(text, hosts=hosts))
        except InputError as error:
            self.entries.append(None)
            self.bad[where] = str(error)


def parse_url(text: str, *, hosts: bool = False) -> str:
    """Return the URL that a person means by a text, or raise InputError.

    A DOI stands for its URL at doi.org. With `hosts`, a bare host name stands for its home page.
    """
    if not (text := _bare(text)):
        raise InputError("has no URL. Give it one, or remove it.")
    text = with_scheme(text) if hosts else text
    if doi := _DOI.fullmatch(text):
        text = "https://doi.org/" + quote(doi[1], safe="/:;()")
    shown = repr(_CREDENTIALS.sub("...@", text)[:120])
    if not _SCHEME.match(text):
        raise InputError(f"{shown} is not a web address. It must start with https:// or http://.")
    if _CREDENTIALS.match(text, text.index("//") + 2):
        raise InputError(f"{shown} holds a password, which would be archived. Send it in a header instead.")
    if re.search(r"(?i)\shttps?://", text):
        raise InputError(f"{shown} holds more than one URL. Put each on a line of its own.")
    if (url := urls.routed(text)) is None:
        raise InputError(f"{shown} is not a valid URL. Check its host, its port and its length.")
    return url


def read_urls(path: Path, *, hosts: bool = False) -> UrlList:
    """Return the list in a file. A bad line is reported in the result and stops nothing."""
    return parse_urls(read_text(path, MAX_SIZE), path, hosts=hosts)


def parse_urls(text: str, path: Path, *, hosts: bool = False) -> UrlList:
    """Return the list in a text, which messages call `path`. Raise InputError if it has no entry."""
    lines = text.split("\n")
    start, delimiter, column = _named_column(lines, hosts) or _unnamed_column(lines, path, hosts)
    listed = UrlList()
    if any(line.strip() and not line.lstrip().startswith("#") for line in lines[:start]):
        listed.notes.append(f"{path}: what stands above line {start + 1} is taken as a heading.")
    for number, cells in _rows(lines, start, delimiter):
        if any(cells) and not (cells[0].startswith("#") and not any(map(_is_url, cells[1:]))):
            listed.add(cells[column] if column < len(cells) else "", f"{path}, line {number}", hosts=hosts)
    if not listed.entries:
        raise InputError(f"{path}: holds no URL. Put one on each line, starting with https:// or http://.")
    return listed


def with_scheme(text: str) -> str:
    """Return a bare host name, with any path, as a URL. Any other text is returned as it is."""
    return f"http://{_bare(text)}" if _is_host(text) else text


def _bare(text: str) -> str:
    """Strip the quotes, invisible marks and trailing note that pasting leaves around a URL."""
    text = re.split(r"\s#|\t", text.strip(), maxsplit=1)[0].strip().strip("\ufeff\u200b")
    return text[1:-1].strip() if text[:1] + text[-1:] in ('""', "''", "<>", "“”") else text


def _is_url(text: str) -> bool:
    text = _bare(text)
    return bool(_SCHEME.match(text) or _DOI.fullmatch(text))


def _is_host(text: str) -> bool:
    return bool(_HOST.fullmatch(_bare(text)))


def _cells(line: str, delimiter: str) -> list[str]:
    if not delimiter:
        return [line.strip()]
    return [
        cell.strip()
        for cell in next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
    ]


def _rows(lines: list[str], at: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row, from the index `at` on.

    A quoted cell may span lines. A row with broken quotes is cut to its first line, so no other row is
    lost.
    """
    broken_until = 0  # where the last broken row ended: reading up to there again would take quadratic time
    while at < len(lines):
        cells, length = _cells(lines[at], delimiter), 1
        if delimiter and '"' in lines[at] and at >= broken_until:
            ahead = (lines[number] + "\n" for number in range(at, len(lines)))
            reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                cells, length = [cell.strip() for cell in next(reader)], reader.line_num
            except csv.Error:
                broken_until = at + reader.line_num - 1
        yield at + 1, cells
        at += length


def _has_url(line: str, hosts: bool) -> bool:
    if (line := line.strip()).startswith("#"):
        return False
    has_host = hosts and any(map(_is_host, re.split(r"[\t;,|]", line)))
    return has_host or bool(_MEANT_AS_URL.search(line) or _DOI.search(line))


def _named_column(lines: list[str], hosts: bool) -> _Layout | None:
    """Return the layout that a heading such as "url" gives, if one stands above the first URL."""
    for number, line in enumerate(itertools.takewhile(lambda line: not _has_url(line, hosts), lines)):
        for delimiter in _DELIMITERS:
            titles = _cells(line, delimiter)
            if (len(titles) > 1 or not delimiter) and (named := list(filter(_HEADING.fullmatch, titles))):
                return number + 1, delimiter, titles.index(named[0])
    return None


def _unnamed_column(lines: list[str], path: Path, hosts: bool) -> _Layout:
    """Guess the layout from the first line with a URL.

    A URL may hold commas, so they divide a line only if something else shows that the file is a table.
    """
    start = next((number for number, line in enumerate(lines) if _has_url(line, hosts)), len(lines))
    heading = next(
        (line for line in reversed(lines[:start]) if line.strip() and not line.startswith("# ")), ""
    )
    for delimiter in _DELIMITERS if start < len(lines) else ():
        cells = _cells(lines[start].partition(" #")[0], delimiter)
        columns = [index for index, cell in enumerate(cells) if _is_url(cell)]
        if hosts and not columns:  # Beside a URL, a name like a.example is only a title.
            columns = [index for index, cell in enumerate(cells) if _is_host(cell)]
        is_table = delimiter in heading or (path.suffix.lower() == ".csv" and not heading) or columns != [0]
        if len(cells) > 1 and columns and (is_table or delimiter == "\t"):
            if len(columns) > 1:
                which = " and ".join(str(index + 1) for index in columns)
                raise InputError(
                    f"{path}, line {start + 1}: columns {which} hold URLs. Head the one to use with 'url'."
                )
            return start, delimiter, columns[0]
    return start, "", 0
