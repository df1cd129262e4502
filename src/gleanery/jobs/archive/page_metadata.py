"""Readers of a page's metadata: meta tags, labels and links."""

import re
from collections.abc import Iterable

from gleanery.model import urls
from gleanery.page.document import Element, Page
from gleanery.page.labels import label_lookup
from gleanery.page.metadata import declarations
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
    tags = declarations.meta_tags(page)
    return next((" ".join(tags[name][0].split()) for name in names if name in tags), "")


def title(page: Page) -> str:
    """Return a page's title as it gives it for citing, which may name the site, or else its heading."""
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
