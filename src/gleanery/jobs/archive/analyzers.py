"""The default analyzers. Each says where it found what, and a property of the spec outranks any page."""

import re
from collections.abc import Iterable, Iterator

from gleanery.jobs.archive import page_metadata
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.page import text
from gleanery.page.document import Page
from gleanery.page.tree import line_of

Pages = Iterable[tuple[str, str]]  # each resource's URL and text
Claim = tuple[int, str, str]  # how sure it is, a field, and its value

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
_PROFILE = re.compile(
    r"https?://(?:\w+\.)?(?:(?:github|gitlab|codeberg|twitter|x|instagram|facebook)\.\w+/[\w.-]+"
    r"|(?:linkedin\.\w+/in|bsky\.\w+/profile|researchgate\.\w+/profile)/[\w.%-]+|[\w.-]+/@\w+)/?"
)


def general(spec: Spec, found: Pages) -> Json:
    described = [
        {
            "url": page.url,
            "title": page_metadata.title(page),
            "description": page_metadata.meta(page, "description", "og:description"),
            "author": page_metadata.meta(page, "citation_author", "author"),
            "published": page_metadata.meta(
                page, "citation_publication_date", "article:published_time", "dc.date"
            ),
            "language": text.language(page),
            "words": text.count_words(text.tidy(line_of(page.root))),
        }
        for page in _parsed(found)
    ]
    return {"pages": [{key: value for key, value in one.items() if value} for one in described]}


def software(spec: Spec, found: Pages) -> Json:
    given = {"name": spec.get("name"), "version": spec.get("version"), "repository": spec.get("repository")}
    given["licence"] = spec.get("licence") or spec.get("license")
    best = {field: (STATED + 1, value, "the spec") for field, value in given.items() if value}
    for page in _parsed(found):
        for rank, field, value in _of_software(page):
            if value and rank > best.get(field, (0,))[0]:
                best[field] = rank, value[:200], page.url
    values = dict.fromkeys(_SOFTWARE) | {field: value for field, (_, value, _) in best.items()}
    return values | {"sources": {field: source for field, (_, _, source) in best.items()}}


def person(spec: Spec, found: Pages) -> Json:
    """Only what pages say of their own subject counts: a list of publications links to many others."""
    names, links = dict.fromkeys(spec.all("name"), "the spec"), {r.url: "the spec" for r in spec.resources}
    profiles = [url for url in links if _PROFILE.fullmatch(url)]
    for page in _parsed(found):
        own = list(page_metadata.things(page, ["Person"]))
        said = [
            word
            for one in own
            for key in ("name", "alternateName")
            for word in page_metadata.words_of(one.get(key))
        ]
        said += [page_metadata.first(page, ".h-card .p-name, .vcard .fn, .vcard-names .p-name")]
        parts = (page_metadata.meta(page, f"profile:{part}_name") for part in ("first", "last"))
        said += [" ".join(parts).strip()]
        names = names | dict.fromkeys(filter(None, said), page.url) | names
        same = [
            word
            for one in own
            for key in ("sameAs", "@id", "identifier")
            for word in page_metadata.words_of(one.get(key))
        ]
        same += page_metadata.targets(
            page, page.root.select("[rel~=me][href], .authority-control a, #t-wikibase a")
        )
        shown = list(page_metadata.targets(page, page.root.select("a[href]")))
        for pattern in _IDENTIFIERS.values():  # the only one of its kind on the page
            same += only if len(only := [url for url in shown if re.search(pattern, url)]) == 1 else []
        same = [url for url in same if urls.fetchable(url)]
        profiles += [
            *same,
            *(url for url in shown if _PROFILE.fullmatch(url) and urls.site(url) != urls.site(page.url)),
        ]
        links = links | dict.fromkeys(same, page.url) | links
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


def _parsed(found: Pages) -> Iterator[Page]:
    return (Page(content, url) for url, content in found)


def _of_software(page: Page) -> Iterator[Claim]:
    for thing in page_metadata.things(page, ("SoftwareSourceCode", "SoftwareApplication", "WebApplication")):
        for field, keys in _SOFTWARE.items():
            yield from (
                (STATED, field, word) for key in keys for word in page_metadata.words_of(thing.get(key))
            )
    if page_metadata.is_pypi(page.url):
        yield from zip((STATED, STATED), ("name", "version"), page_metadata.release_of(page), strict=True)
    shown = page_metadata.targets(page, page.root.select("a[href]"))
    yield LABELLED, "repository", page_metadata.repository_of(page.url)
    for url, label in shown.items():
        is_named = re.match(r"(?i)(source|repository|code)\b", label)
        yield (
            (LABELLED, "repository", page_metadata.repository_of(url) or url)
            if is_named
            else (MENTIONED, "repository", page_metadata.repository_of(url))
        )
    tags = [
        url for url in (page.url, *shown) if "/releases/" in url and urls.site(url) == urls.site(page.url)
    ]
    labelled = page_metadata.beside(
        page, "Version", "Latest version", "Current version", "Stable release", "Release"
    )
    yield LABELLED, "version", _search(rf"({_VERSION})", " ".join([labelled, *map(urls.path, tags[:1])]))
    yield LABELLED, "licence", page_metadata.beside(page, "License Expression", "License", "Licence")
    words = line_of(page.root)
    yield MENTIONED, "version", _search(rf"[^\W\d] v?({_VERSION})(?![.\d])", text.title(page))
    yield MENTIONED, "version", _search(rf"(?i)(?<!license )(?<!license, )\bversion ({_VERSION})", words)
    yield MENTIONED, "licence", _search(_LICENCE, words)


def _search(pattern: str | re.Pattern[str], words: str) -> str:
    return found[1] if (found := re.search(pattern, words)) else ""
