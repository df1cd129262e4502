"""Citations of a version. Each format escapes the text that comes from a spec or from the web."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from urllib.parse import quote

from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.archive.version import Version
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


@dataclass(frozen=True, slots=True)
class Cited:
    """A version with the URLs by which it is cited."""

    version: Version
    url: str
    views: Mapping[str, str]  # the URL that shows each resource's capture, by the resource's URL

    @property
    def day(self) -> str:
        """The date of the anchor, as YYYY-MM-DD."""
        return iso(self.version.time)[:10]

    @property
    def doi(self) -> str:
        """The DOI, if the persistent URL is one."""
        return self.url.removeprefix("https://doi.org/") if self.url.startswith("https://doi.org/") else ""

    @property
    def key(self) -> str:
        """The citation key, made of the title's first words, the year and the start of the id."""
        letters = unicodedata.normalize("NFKD", self.version.title).encode("ascii", "ignore").decode()
        return "-".join([*re.findall(r"[a-z0-9]+", letters.lower())[:3], self.day[:4], self.version.id[:8]])

    @property
    def note(self) -> str:
        """The note that says how and when the version was archived."""
        return f"Archived with gleanery at {iso(self.version.time)}"


def authors(spec: Spec, key: str = "author") -> list[str]:
    """Return the names in a spec's property, which may be repeated or hold semicolons between names."""
    return [name.strip() for line in spec.all(key) for name in line.split(";") if name.strip()]


def bibtex(cited: Cited) -> str:
    """Return a BibTeX @misc entry."""
    fields = {"howpublished": f"\\url{{{_quoted_url(cited.url)}}}", "year": cited.day[:4]}
    return _entry("misc", cited, fields)


def biblatex(cited: Cited) -> str:
    """Return a BibLaTeX @online entry."""
    fields = {"url": _quoted_url(cited.url), "date": cited.day, "urldate": cited.day}
    return _entry("online", cited, fields | {"version": _tex(cited.version.spec.get("version"))})


def csl_json(cited: Cited) -> str:
    """Return a CSL-JSON list of one item, as Zotero and Pandoc read it."""
    spec = cited.version.spec
    day = {"date-parts": [list(map(int, cited.day.split("-")))]}
    names = [name.partition(",") for name in authors(spec)]
    item = {
        "id": cited.key,
        "type": "software" if spec.get("type").lower() == "software" else "webpage",
        "title": cited.version.title,
        "author": [
            {"family": family.strip(), "given": given.strip()} if comma else {"literal": family}
            for family, comma, given in names
        ],
        "version": spec.get("version"),
        "issued": day,
        "accessed": day,
        "URL": cited.url,
        "DOI": cited.doi,
        "note": cited.note,
    }
    return (
        json.dumps([{key: value for key, value in item.items() if value}], ensure_ascii=False, indent=2)
        + "\n"
    )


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
    "bibtex": ("BibTeX", "bibtex.bib", bibtex),
    "biblatex": ("BibLaTeX", "biblatex.bib", biblatex),
    "csl-json": ("CSL-JSON", "csl.json", csl_json),
    "robust-links": ("Robust Links", "robust-links.txt", robust_links),
}


def _entry(kind: str, cited: Cited, extra_fields: dict[str, str]) -> str:
    spec = cited.version.spec
    fields = {"title": f"{{{_tex(cited.version.title)}}}", "author": " and ".join(map(_name, authors(spec)))}
    fields |= {
        "type": _tex(spec.get("type")),
        **extra_fields,
        "doi": _quoted_url(cited.doi),
        "note": cited.note,
    }
    lines = "".join(f",\n  {name} = {{{value}}}" for name, value in fields.items() if value)
    return f"@{kind}{{{cited.key}{lines}\n}}\n"


def _name(name: str) -> str:
    """Return an author's name for BibTeX, in braces if BibTeX would take it for several names."""
    is_one = name.count(",") < 2 and not re.search(r"(?i)(^|\s)and(\s|$)|,$", name)
    return _tex(name) if is_one else f"{{{_tex(name)}}}"


def _tex(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split()))).translate(_TEX)


def _quoted_url(url: str) -> str:
    return quote(url, safe=":/?#[]@!$&'()*+,;=%")
