"""The addresses at which a version is published, and the choice of the one that is cited.

A version's links hold the cited one as "url". It is chosen again whenever another of them changes.
"""

import re
from urllib.parse import unquote

from gleanery.jobs.archive.config import persistent_url
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model import urls
from gleanery.model.request import Json
from gleanery.store import archives, runs
from gleanery.store.archives import ArchiveEntry
from gleanery.store.database import Db

TEST_PREFIX = "10.5072/"  # of the DOIs that a sandbox gives, which are never registered

# These keys of a version's links hold its URL under the user's base URL, and its URL in the app.
_SITE, _SERVER = "site_url", "server_url"


def doi_of(url: str) -> str:
    """Return the DOI that a URL resolves, or nothing."""
    match = re.fullmatch(r"https?://(?:dx\.|www\.)?doi\.org/(10\..+)", url)
    return unquote(match[1]) if match else ""


def is_test_doi(url: str) -> bool:
    """Return whether a URL is that of a test DOI."""
    return doi_of(url).startswith(TEST_PREFIX)


def is_loopback(url: str) -> bool:
    """Return whether a URL leads each reader to their own machine."""
    host = urls.host(urls.fetchable(url) or url).removesuffix(".")
    if address := urls.address(host):
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified
    return urls.within(host, "localhost")


def cited_url(entry: ArchiveEntry, served_at: str = "") -> str:
    """Return the URL to cite in a copy that is served at another URL, if one is given. A DOI outranks it."""
    url: str = entry.links["url"]
    return url if doi_of(url) else served_at or url


def base_url_of(entry: ArchiveEntry) -> str:
    """Return the base URL of a version's site, or nothing if it is unknown or not to be cited."""
    if entry.links.get("deposited") and not doi_of(entry.links["url"]):
        return ""  # a base URL that is given outranks such a deposit, but a stored one does not
    url: str = entry.links.get(_SITE) or entry.links["url"]
    return url.removesuffix(f"{entry.id}/") if url.endswith(f"/{entry.id}/") else ""


def set_base_url(versions: VersionStore, entry: ArchiveEntry, base_url: str) -> ArchiveEntry:
    """Record that the user publishes a version under a base URL, and return its new entry."""
    url = persistent_url(base_url, entry.id)
    is_known = url == (entry.links.get(_SITE) or entry.links["url"])
    return entry if is_known else _update(versions, entry, {_SITE: url})


def add_deposit(versions: VersionStore, entry: ArchiveEntry, url: str, notes: Json) -> ArchiveEntry:
    """Record a deposit at a URL, with `notes` for the links, and return the version's new entry.

    The URL is cited from now on, unless it is a test DOI or the version has a DOI already.
    """
    entry = versions.entry(entry.id) or entry  # an upload may take long, and another may have ended first
    is_cited = not is_test_doi(url) and not doi_of(entry.links["url"])
    return _update(versions, entry, notes | ({"url": url, "deposited": True} if is_cited else {}))


def follow_server(versions: VersionStore, base_url: str) -> None:
    """Record that the app now serves every version under a base URL. It writes only what has changed."""
    for entry in versions.entries():
        url = persistent_url(base_url, entry.id)
        if entry.links.get(_SERVER) != url or entry.links["url"] != _choose(entry.links):
            _update(versions, entry, {_SERVER: url})


def _update(versions: VersionStore, entry: ArchiveEntry, changes: Json) -> ArchiveEntry:
    """Change a version's links, and choose its cited URL again."""
    with versions.workspace.store.write() as db:
        entry = archives.get(db, entry.id) or entry
        links = _first_addresses(db, entry) | entry.links | changes
        links["url"] = _choose(links)
        archives.set_links(db, entry.id, links)
    return entry._replace(links=links)


def _first_addresses(db: Db, entry: ArchiveEntry) -> Json:
    """Return whose address a version was made with: the app's, the user's, or neither's."""
    url = entry.links["url"]
    if _SITE in entry.links or entry.links.get("deposited"):
        return {_SITE: "", _SERVER: ""}
    is_servers = is_loopback(url) or runs.get(db, entry.run).managed
    return {_SITE: "", _SERVER: url} if is_servers else {_SITE: url, _SERVER: ""}


def _choose(links: Json) -> str:
    """Return a deposit's URL, or else the first that others can open of those where the version is."""
    if links.get("deposited"):
        return str(links["url"])
    keys = (_SERVER, _SITE) if links.get("published") else (_SITE, _SERVER)
    return str(min(filter(None, map(links.get, keys)), key=is_loopback, default=links["url"]))
