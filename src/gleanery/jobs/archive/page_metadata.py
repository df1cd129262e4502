"""Readers of a page's metadata: meta tags, JSON-LD, labels and links."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.page.document import Element, Page
from gleanery.page.labels import label_lookup
from gleanery.page.navigation import links
from gleanery.page.tables.table_lookup import normalize_label
from gleanery.page.text import plain_text
from gleanery.page.tree import Tree, line_of

_REPOSITORY = re.compile(
    r"https?://(?:www\.)?(?:github|gitlab|codeberg|bitbucket|git\.sr|salsa\.debian|framagit)\.\w+"
    r"/(?!(?:sponsors|orgs|topics|features|about|site|users|groups|login|apps|marketplace)/)[\w.~-]+/[\w.-]+"
)
# At GitLab, groups hold groups. A project's own pages start with one of these names, which it reserves.
_SUBGROUPS = re.compile(
    r"(?:/(?!(?:-|blob|tree|raw|blame|commits?|issues|merge_requests|tags|releases|wikis|badges)(?![\w.-]))[\w.-]+)*"
)


def repository_of(url: str) -> str:
    """Return the home page of the repository that a URL lies in, or nothing if it is on no known forge."""
    if not (match := _REPOSITORY.match(url)):
        return ""
    is_gitlab = re.search(r"gitlab|salsa|framagit", url.split("/")[2])
    deeper = _SUBGROUPS.match(url, match.end()) if is_gitlab else None
    return url[: (deeper or match).end()].removesuffix(".git")


def is_pypi(url: str) -> bool:
    """Return whether a URL is a project's page at PyPI."""
    return "pypi" in urls.host(url).split(".") and urls.path(url).startswith("/project/")


def release_of(page: Page) -> tuple[str, str]:
    """Return the name and the version in the heading of a project's page at PyPI."""
    name, _, version = first_text(page, "h1").partition(" ")
    return name, version


def first_text(page: Page, selector: str) -> str:
    """Return the text of the first element that matches a CSS selector and is not blank."""
    return next(filter(None, map(line_of, page.root.select(selector))), "")


def meta(page: Page, *names: str) -> str:
    """Return the content of the meta tag with the first of these names that the page has."""
    tags = (
        page.root.select_one(f'meta[name="{name}" i][content], meta[property="{name}" i][content]')
        for name in names
    )
    return next((" ".join((tag.attr("content") or "").split()) for tag in tags if tag is not None), "")


def title(page: Page) -> str:
    """Return a page's title, from its meta tags, its title element or its first heading."""
    return meta(page, "citation_title", "og:title") or plain_text.title(page) or first_text(page, "h1")


def beside_label(page: Page, *wanted: str) -> str:
    """Return the text beside the first of these labels that the page has."""
    elements = label_lookup.values_of(Tree("", page), page.root, list(map(normalize_label, wanted)))
    return next(filter(None, map(line_of, elements)), "")


def link_targets(page: Page, anchors: Iterable[Element]) -> dict[str, str]:
    """Return the URLs that these anchors lead to, other than the page's own, each with its first label."""
    targets: dict[str, str] = {}
    for anchor in anchors:
        url = urls.fetchable(anchor.attr("href") or "", page.base, page.encoding)
        if url and url != page.url and not targets.get(url):
            targets[url] = " ".join(links.label(anchor).split())
    return targets


def json_ld_subjects(page: Page, types: Collection[str]) -> Iterator[Json]:
    """Yield the JSON-LD objects of these types that a page is about, and not those that they refer to."""
    waiting: list[Any] = list(page.root.json_ld())
    while waiting:
        if isinstance(item := waiting.pop(0), list):
            waiting += item
        elif isinstance(item, dict):
            waiting += [item.get("@graph"), item.get("mainEntity")]
            if any(kind in types for kind in json_ld_strings(item.get("@type"))):
                yield item


def json_ld_strings(value: Any) -> list[str]:
    """Return the strings in a JSON-LD value, which may be a string, a number, an object or a list."""
    if isinstance(value, list):
        return [string for item in value for string in json_ld_strings(item)]
    if isinstance(value, dict):
        return json_ld_strings(
            next(filter(None, map(value.get, ("name", "value", "@value", "url", "@id"))), None)
        )
    return [] if value in (None, "") else [str(value)]
