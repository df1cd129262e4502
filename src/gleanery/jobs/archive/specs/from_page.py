"""The default spec proxy: a spec from one page."""

import re

from gleanery.jobs.archive import page_metadata
from gleanery.jobs.archive.specs.spec import COMMENT, Resource, Spec, as_text
from gleanery.model import urls
from gleanery.page import maintext
from gleanery.page.document import Page

MOST_LINKS = 50

Links = dict[str, str]  # each URL's label

_SHARING = re.compile(r"(?i)/(share(r|article)?|intent|submit|log-?in|sign-?(in|up))\b")
_OF_A_PROJECT = re.compile(
    r"(?i)(home ?page|home|website|source( code)?|repository|code|git(hub|lab)|documentation|docs|change ?log"
    r"|release notes|changes|download|(bug |issue )?tracker|issues)\b.{0,12}"
)
_TYPES = {
    "software": ("Stable release", "Repository", "Developer(s)"),
    "person": ("Born",),
    "event": ("Date",),
}


def spec_proxy(url: str, html: str) -> Spec:
    page = Page(html, url)
    if "wikipedia" in urls.host(url).split(".") or page_metadata.meta(page, "generator").startswith(
        "MediaWiki"
    ):
        return _article(page)
    if page_metadata.is_pypi(url):
        return _package(page)
    if page_metadata.repository_of(url) == url.rstrip("/") or page_metadata.meta(
        page, "go-import", "forge:summary"
    ):
        return _repository(page)
    title = page_metadata.title(page)
    maintext.strip(page)
    found = page_metadata.targets(page, (page.root.select_one("main") or page.root).select("a[href]"))
    return _spec(page, {"title": title}, {u: label for u, label in found.items() if not _SHARING.search(u)})


def _article(page: Page) -> Spec:
    """This revision, and the subject's own pages. References are about what is said, so they stay out."""
    kind = ""
    if box := page.root.select_one(".infobox"):
        rows = {" ".join(heading.text.split()) for heading in box.select("th")}
        kind = next((name for name, labels in _TYPES.items() if rows.intersection(labels)), "")
    title = page_metadata.first(page, "#firstHeading") or page_metadata.title(page)
    found = dict.fromkeys(page_metadata.targets(page, page.root.select("#t-permalink a")), "This revision")
    page.root.remove(".references, .reflist, .reference, .navbox, .authority-control, .sistersitebox")
    for selector in (".infobox a.external", "#mw-content-text li a.external"):
        found = found | _outside(page, selector) | found
    return _spec(page, {"title": title, "type": kind}, found)


def _package(page: Page) -> Spec:
    """By its page, since PyPI's robots.txt closes its JSON API."""
    name, version = page_metadata.release_of(page)
    about = {"title": f"{name} {version}", "type": "software", "version": version}
    about["license"] = page_metadata.beside(page, "License Expression", "License")
    release = f"{urls.origin(page.url)}/project/{page.url.split('/')[4]}/{version}/"
    found = {release: "This release"} if re.fullmatch(r"[\w.!+-]+", version) else {}
    page.root.remove("footer, .project-description, .sponsors")
    listed = _outside(page, ".sidebar-section a.vertical-tabs__tab[rel~=nofollow]")
    named = {url: label for url, label in _outside(page, "a[href]").items() if _OF_A_PROJECT.fullmatch(label)}
    return _spec(page, about, found | listed | named)


def _repository(page: Page) -> Spec:
    """Its licence, its latest release and its website, and what its README calls its documentation."""
    home, found = page.url.rstrip("/"), Links()
    own = page_metadata.targets(page, page.root.select("a[href]"))
    for label, path in {
        "Licence": r"/(-/)?(blob|src)/.+/(LICEN[CS]E|COPYING)[\w.-]*",
        "Citation": r"/(-/)?(blob|src)/.+/CITATION\.cff",
        "Latest release": r"/(-/releases|releases/tag)/[^/]+",
    }.items():
        found |= dict.fromkeys([url for url in own if re.fullmatch(re.escape(home) + path, url)][:1], label)
    found |= dict.fromkeys(
        _outside(page, ".BorderGrid a[rel~=nofollow], .repo-description a, #repo-desc a"), "Website"
    )
    readme = _outside(page, "article a[href], .readme a[href], #readme a[href]")
    found = found | {url: label for url, label in readme.items() if _OF_A_PROJECT.fullmatch(label)} | found
    return _spec(page, {"title": home.rpartition("/")[2], "type": "software", "repository": home}, found)


def _outside(page: Page, selector: str) -> Links:
    found = page_metadata.targets(page, page.root.select(selector))
    return {url: label for url, label in found.items() if urls.site(url) != urls.site(page.url)}


def _spec(page: Page, about: dict[str, str], found: Links) -> Spec:
    properties = [(key, value if key == "repository" else as_text(value)) for key, value in about.items()]
    resources = [Resource(url, as_text(label, 80)) for url, label in found.items() if url != page.url]
    spec = Spec(
        [Resource(page.url), *resources[:MOST_LINKS]], properties=[pair for pair in properties if pair[1]]
    )
    if more := resources[MOST_LINKS:1000]:
        spec.resources[-1].properties += [
            (COMMENT, "# The page has more links:"),
            *((COMMENT, f"# {r}") for r in more),
        ]
    return spec
