"""A PDF's title, author and date, and its reservation of text and data mining rights."""

import re
from typing import NamedTuple

from gleanery.page.metadata import Metadata, dates, names, titles, xmp
from gleanery.page.metadata.authors import MAX_AUTHORS
from gleanery.page.metadata.wording import one_line
from gleanery.page.text import plain_text

_DC = "http://purl.org/dc/elements/1.1/"
_CREATED = "http://ns.adobe.com/xap/1.0/ CreateDate"
_PRISM = re.compile(r"http://prismstandard\.org/namespaces/basic/[\d.]+/ (?:publicationDate|coverDate)")
# TDMRep gives the namespace with "/" for PDF, and with "#" elsewhere. Files have both.
_RESERVATION = re.compile(r"https?://www\.w3\.org/ns/tdmrep[/#]? reservation")
_MADE_BY_PROGRAM = re.compile(
    r"(?i)^Microsoft (?:Office )?\w+ - |^[a-z]:\\|^(?:file:|/|\\\\)|^[^ ]*_[^ ]*$|^[\W\d]*$"
    r"|\.(?:docx?|dot|rtf|txt|od[tps]|pptx?|xlsx?|pdf|e?ps|dvi|tex|indd|qx[dp]|pmd|p65|cdr|ai|fm|wpd|tiff?|jpe?g)$"
    r"|^(?:do[ck]ument[oe]?|doc|slide|folie|diapositiv[ae]|presentation|book|sheet|layout|scan|print|title"
    r"|unbenannt|sans titre|sin título|senza titolo|без названия|無題|无标题|unknown|unspecified)[ -]?\d*$"
    r"|^(?:\w+ (?:de |do |di )?PowerPoint|PowerPoint[ -]\w+|scanned (?:document|image))$"
)


class Pdf(NamedTuple):
    """What is read from a PDF."""

    text: str
    metadata: Metadata
    is_reserved: bool | None  # against text and data mining. None if its XMP says neither yes nor no


def read(content: bytes) -> Pdf:
    """Return a PDF's paragraphs and metadata. Raise ContentError if it is damaged or needs a password."""
    from gleanery.page.formats.pdf import pdfium

    with pdfium.opened(content) as document:
        info = {key: document.info(key) for key in ("Title", "Author", "CreationDate")}
        found = xmp.properties(document.xmp())
        text = plain_text.of_pdf_pages(map(document.plain_text, range(1, document.page_count + 1)))
    reservations = {"0", "1"}.intersection(_values(found, _RESERVATION))  # any other value counts as unset
    return Pdf(text, _metadata(info, found), "1" in reservations if reservations else None)


def _metadata(info: dict[str, str], found: dict[str, list[str]]) -> Metadata:
    given = map(one_line, [*found.get(f"{_DC} title", [])[:1], info.get("Title", "")])
    title = next(
        (text for text in given if not (_MADE_BY_PROGRAM.search(text) or titles.is_placeholder(text))), ""
    )
    authors = _names(found.get(f"{_DC} creator", [])) or _names([info.get("Author", "")])
    days = [*_values(found, _PRISM), *found.get(_CREATED, []), info.get("CreationDate", "")]
    published = next(filter(None, (dates.of_declared(one_line(day)) for day in days[:10])), "")
    return Metadata(title, "; ".join(authors), published)


def _values(found: dict[str, list[str]], pattern: re.Pattern[str]) -> list[str]:
    return [value for name, values in found.items() if pattern.fullmatch(name) for value in values]


def _names(bylines: list[str]) -> list[str]:
    listed = (name for byline in bylines[:MAX_AUTHORS] for name in names.of_byline(one_line(byline)))
    return list(dict.fromkeys(listed))[:MAX_AUTHORS]
