"""The default analyzers. Each records the source of its facts, and the spec's properties outrank any page."""

import re
from collections.abc import Iterable, Iterator

from gleanery.jobs.archive import page_metadata
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.page import metadata
from gleanery.page.document import Page
from gleanery.page.metadata import json_ld
from gleanery.page.text import plain_text
from gleanery.page.tree import line_of

Pages = Iterable[tuple[str, str]]  # each resource's URL and text
Claim = tuple[int, str, str]  # a rank, a field, and its value

# A claim's rank: it is in structured data, or beside a label, or merely somewhere in the page.
STATED, LABELLED, MENTIONED = 3, 2, 1

_SOFTWARE = {
    "name": ("name",),
    "version": ("softwareVersion", "version"),
    "licence": ("license",),
    "repository": ("codeRepository",),
}
_VERSION = r"\d+(?:\.\d+)+(?:[.-]?(?:a|b|rc|dev|post|alpha|beta)\.?\d*)?"
_LICENCE = re.compile(
    r"\b((?:MIT|ISC|BSD[ -]\d-Clause|Apache[ -]2\.0|MPL-2\.0|[AL]?GPL[ -]?v?\d(?:\.\d)?(?:-only|-or-later)?)"
    r"(?=\s+[Ll]icen[cs]e)|GNU (?:Affero |Lesser )?General Public License|Apache License,? Version 2\.0)"
)
_IDENTIFIERS = {
    "orcid": r"orcid\.\w+/((?:\d{4}-){3}\d{3}[\dX])",
    "wikidata": r"wikidata\.\w+/(?:wiki|entity)/(?:Special:EntityPage/)?(Q\d+)",
    "viaf": r"viaf\.\w+/viaf/(\d+)",
    "isni": r"isni\.\w+/(?:isni/)?(\d{15}[\dX])",
    "gnd": r"d-nb\.\w+/gnd/([\dX-]+)",
    "google_scholar": r"scholar\.google\.[\w.]+/citations\?(?:.*&)?user=([\w-]+)",
    "dblp": r"dblp\.[\w.-]+/pid/(\w+/[\w-]+)",
}
_DATE_TAGS = ("citation_publication_date", "article:published_time", "dc.date")
_PROFILE = re.compile(
    r"https?://(?:\w+\.)?(?:(?:github|gitlab|codeberg|twitter|x|instagram|facebook)\.\w+/[\w.-]+"
    r"|(?:linkedin\.\w+/in|bsky\.\w+/profile|researchgate\.\w+/profile)/[\w.%-]+|[\w.-]+/@\w+)/?"
)


def general(spec: Spec, pages: Pages) -> Json:
    """Return each page's title, description, author, date, language and number of words."""
    described = []
    for page in _parsed(pages):
        found = metadata.of_page(page)
        described.append(
            {
                "url": page.url,
                "title": page_metadata.title(page),
                "description": page_metadata.meta(page, "description", "og:description"),
                # A citation may have the site as its author, and keeps the time that a tag gives.
                "author": found.author or page_metadata.meta(page, "citation_author", "author"),
                "published": page_metadata.meta(page, *_DATE_TAGS) or found.published,
                "language": plain_text.language(page),
                "words": plain_text.count_words(plain_text.tidy(line_of(page.root))),
            }
        )
    return {"pages": [{key: value for key, value in facts.items() if value} for facts in described]}


def software(spec: Spec, pages: Pages) -> Json:
    """Return a program's name, version, licence and repository, each from its most reliable source."""
    given = {"name": spec.get("name"), "version": spec.get("version"), "repository": spec.get("repository")}
    given["licence"] = spec.get("licence") or spec.get("license")
    best = {field: (STATED + 1, value, "the spec") for field, value in given.items() if value}
    for page in _parsed(pages):
        for rank, field, value in _software_claims(page):
            if value and rank > best.get(field, (0,))[0]:
                best[field] = rank, value[:200], page.url
    values = dict.fromkeys(_SOFTWARE) | {field: value for field, (_, value, _) in best.items()}
    return values | {"sources": {field: source for field, (_, _, source) in best.items()}}


def person(spec: Spec, pages: Pages) -> Json:
    """Return a person's names, profiles and identifiers, such as an ORCID, with their sources.

    Only what a page says of its own subject counts, since a list of publications links to many other
    people.
    """
    # Both of these map a value to its first source.
    names = dict.fromkeys(spec.all("name"), "the spec")
    links = {resource.url: "the spec" for resource in spec.resources}
    profiles = [url for url in links if _PROFILE.fullmatch(url)]
    for page in _parsed(pages):
        people = list(json_ld.of_types(page, ["Person"]))
        page_names = [
            word
            for item in people
            for key in ("name", "alternateName")
            for word in json_ld.strings(item.get(key))
        ]
        page_names += [page_metadata.first_text(page, ".h-card .p-name, .vcard .fn, .vcard-names .p-name")]
        parts = (page_metadata.meta(page, f"profile:{part}_name") for part in ("first", "last"))
        page_names += [" ".join(parts).strip()]
        for name in filter(None, page_names):
            names.setdefault(name, page.url)
        same_as = [
            word
            for item in people
            for key in ("sameAs", "@id", "identifier")
            for word in json_ld.strings(item.get(key))
        ]
        same_as += page_metadata.link_targets(
            page, page.root.select("[rel~=me][href], .authority-control a, #t-wikibase a")
        )
        page_links = list(page_metadata.link_targets(page, page.root.select("a[href]")))
        for pattern in _IDENTIFIERS.values():
            matching = [url for url in page_links if re.search(pattern, url)]
            if len(matching) == 1:  # the only identifier of its kind on a page is taken for the subject's
                same_as += matching
        same_as = [url for url in same_as if urls.fetchable(url)]
        profiles += [
            *same_as,
            *(url for url in page_links if _PROFILE.fullmatch(url) and urls.site(url) != urls.site(page.url)),
        ]
        for url in same_as:
            links.setdefault(url, page.url)
    matches = [
        (kind, re.search(pattern, url), url)
        for kind, pattern in _IDENTIFIERS.items()
        for url in reversed(links)
    ]
    return {
        "names": list(names) or spec.all("title"),
        "profiles": list(dict.fromkeys(profiles)),
        "identifiers": {kind: match[1] for kind, match, _ in matches if match},
        "sources": names | {kind: links[url] for kind, match, url in matches if match},
    }


def _parsed(pages: Pages) -> Iterator[Page]:
    return (Page(content, url) for url, content in pages)


def _software_claims(page: Page) -> Iterator[Claim]:
    """Yield each value that a page gives for a program's name, version, licence or repository."""
    for item in json_ld.of_types(page, ("SoftwareSourceCode", "SoftwareApplication", "WebApplication")):
        for field, keys in _SOFTWARE.items():
            yield from ((STATED, field, word) for key in keys for word in json_ld.strings(item.get(key)))
    if page_metadata.is_pypi(page.url):
        yield from zip((STATED, STATED), ("name", "version"), page_metadata.release_of(page), strict=True)
    page_links = page_metadata.link_targets(page, page.root.select("a[href]"))
    yield LABELLED, "repository", page_metadata.repository_of(page.url)
    for url, label in page_links.items():
        if re.match(r"(?i)(source|repository|code)\b", label):
            yield LABELLED, "repository", page_metadata.repository_of(url) or url
        else:
            yield MENTIONED, "repository", page_metadata.repository_of(url)
    tags = [
        url
        for url in (page.url, *page_links)
        if "/releases/" in url and urls.site(url) == urls.site(page.url)
    ]
    labelled = page_metadata.beside_label(
        page, "Version", "Latest version", "Current version", "Stable release", "Release"
    )
    yield LABELLED, "version", _search(rf"({_VERSION})", " ".join([labelled, *map(urls.path, tags[:1])]))
    yield LABELLED, "licence", page_metadata.beside_label(page, "License Expression", "License", "Licence")
    words = line_of(page.root)
    yield MENTIONED, "version", _search(rf"[^\W\d] v?({_VERSION})(?![.\d])", plain_text.title(page))
    yield MENTIONED, "version", _search(rf"(?i)(?<!license )(?<!license, )\bversion ({_VERSION})", words)
    yield MENTIONED, "licence", _search(_LICENCE, words)


def _search(pattern: str | re.Pattern[str], words: str) -> str:
    return match[1] if (match := re.search(pattern, words)) else ""
