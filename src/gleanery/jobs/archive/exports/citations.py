"""Citations of a version. Each format escapes the text that comes from a spec or from the web."""

import functools
import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any
from urllib.parse import quote

from gleanery.jobs.archive import addresses
from gleanery.jobs.archive.capture_period import CapturePeriod, capture_period
from gleanery.jobs.archive.specs.names import Name, guesses, names_in
from gleanery.jobs.archive.version import Version
from gleanery.model import urls
from gleanery.model.units import iso

# BibTeX counts even escaped braces, so they are spelled out.
_TEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_"}
    | {
        mark: f"\\text{name}{{}}"
        for mark, name in zip(
            "\\{}^~<>|",
            "backslash braceleft braceright asciicircum asciitilde less greater bar".split(),
            strict=True,
        )
    }
)


@dataclass(frozen=True)
class Cited:
    """A version with the URLs by which it is cited."""

    version: Version
    url: str
    views: Mapping[str, str]  # the URL that shows each resource's capture, by the resource's URL

    @functools.cached_property
    def period(self) -> CapturePeriod | None:
        """The days on which the pages were captured, or None if none was."""
        return capture_period(self.version)

    @property
    def doi(self) -> str:
        """The DOI, if the persistent URL is one."""
        return addresses.doi_of(self.url)

    @property
    def year(self) -> str:
        """The year of the last capture, or nothing."""
        return str(period.last.year) if (period := self.period) else ""

    @property
    def key(self) -> str:
        """The citation key, made of the title's first words, the year and the start of the id."""
        letters = unicodedata.normalize("NFKD", self.version.title).encode("ascii", "ignore").decode()
        words = re.findall(r"[a-z0-9]+", letters.lower())[:3]
        return "-".join(filter(None, [*words, self.year, self.version.id[:8]]))

    @property
    def captured(self) -> str:
        """The sentence, without its full stop, that says when the pages were captured."""
        return f"Captured {period}" if (period := self.period) else "No page could be captured"

    @property
    def note(self) -> str:
        """The note that says how the version was archived, and when its pages were captured."""
        return f"Archived with gleanery. {self.captured}"

    @property
    def guessed_names(self) -> str:
        """The sentences, without the last full stop, on the names that may be misread, or nothing."""
        return guesses(self.version.spec)

    def warning(self, *, with_views: bool = True) -> str:
        """Return why readers could not follow the citation or, `with_views`, its Robust Links, if so."""
        for url in (self.url, *(self.views.values() if with_views else ())):
            if addresses.is_loopback(url):
                what = "the citation leads" if url == self.url else "the Robust Links lead"
                return f"{what} to {urls.origin(url)}, which opens only on the machine that serves it"
        return ""


def plain_text(cited: Cited) -> str:
    """Return a reference on one line, to paste into a document."""
    spec = cited.version.spec
    authors = "; ".join(map(_listed_name, names_in(spec, "author")))
    release = spec.get("version") and f" (version {spec.get('version')})"
    work, year = f"{cited.version.title}{release} [Web archive]", f"({cited.year or 'n.d.'})"
    opening = f"{authors} {year}. {work}" if authors else f"{work} {year}"
    return _one_line(f"{opening}. {cited.captured}. {cited.url}") + "\n"


def bibtex(cited: Cited) -> str:
    """Return a BibTeX @misc entry. It has no field for a day or a range, so the note gives those."""
    fields = {"howpublished": f"\\url{{{_quoted_url(cited.url)}}}", "year": cited.year}
    return _entry("misc", cited, fields)


def biblatex(cited: Cited) -> str:
    """Return a BibLaTeX @online entry."""
    days = "/".join(map(str, period.days)) if (period := cited.period) else ""
    fields = {"url": _quoted_url(cited.url), "date": days, "urldate": days}
    return _entry("online", cited, fields | {"version": _tex(cited.version.spec.get("version"))})


def csl_json(cited: Cited) -> str:
    """Return a CSL-JSON list of one item, as Zotero and Pandoc read it."""
    spec, period = cited.version.spec, cited.period
    days = period and {"date-parts": [[day.year, day.month, day.day] for day in period.days]}
    item = {
        "id": cited.key,
        "type": "software" if spec.get("type").lower() == "software" else "webpage",
        "title": cited.version.title,
        "author": list(map(_csl_name, names_in(spec, "author"))),
        "version": spec.get("version"),
        "issued": days,
        "accessed": days,
        "URL": cited.url,
        "DOI": cited.doi,
        "note": cited.note,
    }
    return json.dumps([_filled(item)], ensure_ascii=False, indent=2) + "\n"


def robust_links(cited: Cited) -> str:
    """Return an HTML link in the Robust Links form for each resource that was archived."""
    version = cited.version
    lines = []
    for resource, result in zip(version.spec.resources, version.results, strict=True):
        if (time := version.time_of(result)) is not None:
            data = {"href": result.url, "data-originalurl": result.url, "data-versiondate": iso(time)[:10]}
            data["data-versionurl"] = cited.views.get(result.url, "")
            attributes = " ".join(f'{name}="{escape(value)}"' for name, value in data.items() if value)
            shown = version.capture_to_show(result.final_url)
            lines.append(
                f"<a {attributes}>{escape(resource.label or (shown and shown.title) or result.url)}</a>\n"
            )
    return "".join(lines)


# Each format's display name, its file name in a site, and its writer.
STYLES: dict[str, tuple[str, str, Callable[[Cited], str]]] = {
    "text": ("Plain text", "citation.txt", plain_text),
    "bibtex": ("BibTeX", "bibtex.bib", bibtex),
    "biblatex": ("BibLaTeX", "biblatex.bib", biblatex),
    "csl-json": ("CSL-JSON", "csl.json", csl_json),
    "robust-links": ("Robust Links", "robust-links.txt", robust_links),
}


def _entry(kind: str, cited: Cited, extra_fields: dict[str, str]) -> str:
    spec = cited.version.spec
    fields = {
        "title": f"{{{_tex(cited.version.title)}}}",
        "author": " and ".join(map(_bibtex_name, names_in(spec, "author"))),
        "type": _tex(spec.get("type")),
        **extra_fields,
        "doi": _quoted_url(cited.doi),
        "note": cited.note,
    }
    lines = "".join(f",\n  {name} = {{{value}}}" for name, value in fields.items() if value)
    return f"@{kind}{{{cited.key}{lines}\n}}\n"


def _listed_name(name: Name) -> str:
    """Return a name as a list of references has it, with the family name first."""
    if name.is_family_first:
        return f"{name.family} {name.given}"
    given = f"{name.given} {name.dropping_particle}".strip()
    return ", ".join(filter(None, (f"{name.particle} {name.family}".strip(), given, name.suffix)))


def _csl_name(name: Name) -> dict[str, Any]:
    if not name.given:
        return {"literal": name.family}
    particles = {"non-dropping-particle": name.particle, "dropping-particle": name.dropping_particle}
    return _filled({"family": name.family, "given": name.given, **particles, "suffix": name.suffix})


def _bibtex_name(name: Name) -> str:
    """Return a name as "von Last, Jr, First", with braces around whatever BibTeX must not split."""
    if not name.given or name.is_family_first:
        return f"{{{_tex(_listed_name(name))}}}"
    # BibTeX takes a word for a particle if its first ASCII letter is a small one, as in "Álvarez".
    is_plain = re.fullmatch(r"(?!.*\b(?i:and)\b)([A-Z][^\s,]* )*[^\s,]+", name.family)
    family = _tex(name.family) if is_plain else f"{{{_tex(name.family)}}}"
    given = f"{{{_tex(name.given)}}}" if re.search(r"(?i),|\band\b", name.given) else _tex(name.given)
    last = " ".join(filter(None, (_tex(name.dropping_particle), _tex(name.particle), family)))
    return ", ".join(filter(None, (last, _tex(name.suffix), given)))


def _filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _one_line(text: str) -> str:
    """Return the text without line breaks or control characters. Joiners stay, as Persian needs them."""
    return "".join(mark for mark in " ".join(text.split()) if mark.isprintable() or mark in "\u200c\u200d")


def _tex(text: str) -> str:
    return _one_line(text).translate(_TEX)


def _quoted_url(url: str) -> str:
    return quote(url, safe=":/?#[]@!$&'()*+,;=%")
