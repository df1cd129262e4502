"""What a page says of itself, in the usual places."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.page import labels, links, text
from gleanery.page.document import Element, Page
from gleanery.page.tables import wording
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
    """The home of the repository that this URL lies in, on a well-known forge."""
    if not (found := _REPOSITORY.match(url)):
        return ""
    is_gitlab = re.search(r"gitlab|salsa|framagit", url.split("/")[2])
    deeper = _SUBGROUPS.match(url, found.end()) if is_gitlab else None
    return url[: (deeper or found).end()].removesuffix(".git")


def is_pypi(url: str) -> bool:
    return "pypi" in urls.host(url).split(".") and urls.path(url).startswith("/project/")


def release_of(page: Page) -> tuple[str, str]:
    """The name and the version in the heading of a project at PyPI."""
    name, _, version = first(page, "h1").partition(" ")
    return name, version


def first(page: Page, selector: str) -> str:
    return next(filter(None, map(line_of, page.root.select(selector))), "")


def meta(page: Page, *names: str) -> str:
    found = (
        page.root.select_one(f'meta[name="{n}" i][content], meta[property="{n}" i][content]') for n in names
    )
    return next((" ".join((one.attr("content") or "").split()) for one in found if one is not None), "")


def title(page: Page) -> str:
    return meta(page, "citation_title", "og:title") or text.title(page) or first(page, "h1")


def beside(page: Page, *wanted: str) -> str:
    """What stands beside the first of these labels."""
    found = labels.beside(Tree("", page), page.root, list(map(wording, wanted)))
    return next(filter(None, map(line_of, found)), "")


def targets(page: Page, anchors: Iterable[Element]) -> dict[str, str]:
    """Each web address, with the words of its first link."""
    found: dict[str, str] = {}
    for anchor in anchors:
        url = urls.fetchable(anchor.attr("href") or "", page.base, page.encoding)
        if url and url != page.url and not found.get(url):
            found[url] = " ".join(links.label(anchor).split())
    return found


def things(page: Page, types: Collection[str]) -> Iterator[Json]:
    """The page's JSON-LD objects of these types: those that it is about, and not those that they name."""
    waiting: list[Any] = list(page.root.json_ld())
    while waiting:
        if isinstance(one := waiting.pop(0), list):
            waiting += one
        elif isinstance(one, dict):
            waiting += [one.get("@graph"), one.get("mainEntity")]
            if any(kind in types for kind in words_of(one.get("@type"))):
                yield one


def words_of(value: Any) -> list[str]:
    """A JSON-LD value, which may be a text, a number, an object or a list of them."""
    if isinstance(value, list):
        return [word for one in value for word in words_of(one)]
    if isinstance(value, dict):
        return words_of(next(filter(None, map(value.get, ("name", "value", "@value", "url", "@id"))), None))
    return [] if value in (None, "") else [str(value)]
