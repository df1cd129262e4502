"""The default spec proxy: a spec from one page."""

import re

from gleanery.jobs.archive import page_metadata
from gleanery.jobs.archive.specs.spec import COMMENT, Resource, Spec, as_text
from gleanery.model import urls
from gleanery.page.document import Page
from gleanery.page.text import boilerplate

MAX_LINKS = 50

Links = dict[str, str]  # each URL's label

_SHARING = re.compile(r"(?i)/(share(r|article)?|intent|submit|log-?in|sign-?(in|up))\b")
_PROJECT_LABEL = re.compile(
    r"(?i)(home ?page|home|website|source( code)?|repository|code|git(hub|lab)|documentation|docs|change ?log"
    r"|release notes|changes|download|(bug |issue )?tracker|issues)\b.{0,12}"
)
_INFOBOX_LABELS = {
    "software": ("Stable release", "Repository", "Developer(s)"),
    "person": ("Born",),
    "event": ("Date",),
}


def spec_proxy(url: str, html: str) -> Spec:
    """Return a spec of a page and its most telling links.

    Wiki articles, PyPI projects and repositories have rules of their own. Any other page gives the links of
    its main text.
    """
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
    boilerplate.remove(page)
    links = page_metadata.link_targets(page, (page.root.select_one("main") or page.root).select("a[href]"))
    return _spec(
        page,
        {"title": title},
        {target: label for target, label in links.items() if not _SHARING.search(target)},
    )


def _article(page: Page) -> Spec:
    """Return the spec of a wiki article: this revision and the subject's pages, but no references."""
    kind = ""
    if box := page.root.select_one(".infobox"):
        rows = {" ".join(heading.text.split()) for heading in box.select("th")}
        kind = next((name for name, labels in _INFOBOX_LABELS.items() if rows.intersection(labels)), "")
    title = page_metadata.first_text(page, "#firstHeading") or page_metadata.title(page)
    links = dict.fromkeys(
        page_metadata.link_targets(page, page.root.select("#t-permalink a")), "This revision"
    )
    page.root.remove(".references, .reflist, .reference, .navbox, .authority-control, .sistersitebox")
    for selector in (".infobox a.external", "#mw-content-text li a.external"):
        links = links | _external_links(page, selector) | links  # a URL keeps its first label
    return _spec(page, {"title": title, "type": kind}, links)


def _package(page: Page) -> Spec:
    """Return the spec of a project at PyPI from its page, since robots.txt closes the JSON API."""
    name, version = page_metadata.release_of(page)
    facts = {"title": f"{name} {version}", "type": "software", "version": version}
    facts["license"] = page_metadata.beside_label(page, "License Expression", "License")
    release = f"{urls.origin(page.url)}/project/{page.url.split('/')[4]}/{version}/"
    links = {release: "This release"} if re.fullmatch(r"[\w.!+-]+", version) else {}
    page.root.remove("footer, .project-description, .sponsors")
    listed = _external_links(page, ".sidebar-section a.vertical-tabs__tab[rel~=nofollow]")
    named = {
        url: label
        for url, label in _external_links(page, "a[href]").items()
        if _PROJECT_LABEL.fullmatch(label)
    }
    return _spec(page, facts, links | listed | named)


def _repository(page: Page) -> Spec:
    """Return the spec of a repository: its licence, latest release, website and documentation."""
    home, links = page.url.rstrip("/"), Links()
    page_links = page_metadata.link_targets(page, page.root.select("a[href]"))
    for label, path in {
        "Licence": r"/(-/)?(blob|src)/.+/(LICEN[CS]E|COPYING)[\w.-]*",
        "Citation": r"/(-/)?(blob|src)/.+/CITATION\.cff",
        "Latest release": r"/(-/releases|releases/tag)/[^/]+",
    }.items():
        links |= dict.fromkeys(
            [url for url in page_links if re.fullmatch(re.escape(home) + path, url)][:1], label
        )
    links |= dict.fromkeys(
        _external_links(page, ".BorderGrid a[rel~=nofollow], .repo-description a, #repo-desc a"), "Website"
    )
    readme = _external_links(page, "article a[href], .readme a[href], #readme a[href]")
    links = links | {url: label for url, label in readme.items() if _PROJECT_LABEL.fullmatch(label)} | links
    return _spec(page, {"title": home.rpartition("/")[2], "type": "software", "repository": home}, links)


def _external_links(page: Page, selector: str) -> Links:
    """Return the links that match a selector and lead to other sites."""
    links = page_metadata.link_targets(page, page.root.select(selector))
    return {url: label for url, label in links.items() if urls.site(url) != urls.site(page.url)}


def _spec(page: Page, facts: dict[str, str], links: Links) -> Spec:
    properties = [(key, value if key == "repository" else as_text(value)) for key, value in facts.items()]
    resources = [Resource(url, as_text(label, 80)) for url, label in links.items() if url != page.url]
    spec = Spec(
        [Resource(page.url), *resources[:MAX_LINKS]], properties=[pair for pair in properties if pair[1]]
    )
    if more := resources[MAX_LINKS:1000]:
        spec.resources[-1].properties += [
            (COMMENT, "# The page has more links:"),
            *((COMMENT, f"# {resource}") for resource in more),
        ]
    return spec
