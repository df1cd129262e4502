"""The crawl scope, in Heritrix's sense: the rules for which URLs a crawl may fetch."""

import functools
import re
from collections import Counter

from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.endings import Endings
from gleanery.model import urls
from gleanery.model.capture import mime_of
from gleanery.page.responses import HTML

MAX_REPEATS = 3  # of one folder's name in a path

READABLE = (*HTML, "text/plain", "application/pdf")

_DOMAIN = re.compile(r"(?:\*?\.)?([\w-]+(?:\\?\.[\w-]+)*)\.?")


class CrawlScope:
    """Decides from a crawl's options which URLs may be fetched, and which types may be kept.

    It has nothing to do with `Request.scope`, which names a group of requests.
    """

    def __init__(self, config: Config) -> None:
        self.seeds = frozenset(map(urls.plain, config.seed_urls))
        self._tlds = tuple(f".{tld}" for tld in config.accepted_tlds)
        self._max_depth = config.max_folder_tree_depth
        self._content = re.compile(config.accepted_content, re.IGNORECASE)
        self._prefixes = [re.compile(prefix) for prefix in config.prefix_filter if prefix]
        self._domains, self._patterns = [], []
        for entry in filter(None, config.url_blacklist):
            if domain := _DOMAIN.fullmatch(entry):
                self._domains.append((entry, f".{_ascii(domain[1])}."))
            else:
                self._patterns.append(re.compile(entry.removeprefix("*")))
        self.endings = Endings(accepts_pdf=self.accepts("application/pdf"))
        # Most links share a folder with the link before them, so the last verdicts are kept.
        self._last_judged = self._last_refusals = "", ""

    @functools.cached_property
    def _seed_sites(self) -> frozenset[str]:
        return frozenset(map(urls.site, self.seeds))

    @functools.cached_property
    def _seed_origins(self) -> frozenset[str]:
        return frozenset(map(urls.origin, self.seeds))

    def accepts(self, content_type: str) -> bool:
        """Return whether the user wants documents of this type, and they can be read."""
        return (mime := mime_of(content_type)) in READABLE and bool(
            self._content.search(content_type) or (mime in HTML and self._content.search(HTML[0]))
        )

    def refusal(self, url: str, allowed_site: str = "", href: str = "") -> str:
        """Return why a URL may not be fetched, or "" if it may.

        `allowed_site` counts as a seed's site. `href` is the link as its page wrote it, which prefix_filter
        sees too.
        """
        if url in self.seeds:
            return ""
        folder = url.partition("?")[0].rpartition("/")[0]
        if self._last_judged != (folder, allowed_site):
            self._last_judged = folder, allowed_site
            self._last_refusals = (
                self._host_refusal(url, allowed_site),
                self._folder_refusal(folder.split("/")[3:]),
            )
        host_refusal, folder_refusal = self._last_refusals
        if host_refusal:
            return host_refusal
        for pattern in self._patterns:
            if pattern.search(url):
                return f"url_blacklist has {pattern.pattern!r}"
        for prefix in self._prefixes:
            if prefix.match(url) or (href and prefix.match(href)):
                return f"prefix_filter has {prefix.pattern!r}"
        return folder_refusal

    def ban(self, url: str) -> str:
        """Return why no page of a URL's origin may be fetched, nor even its robots.txt, or else ""."""
        reason = self._blacklisted(urls.host(url).removesuffix("."))
        return reason if reason and urls.origin(url) not in self._seed_origins else ""

    def _host_refusal(self, url: str, allowed_site: str) -> str:
        host = urls.host(url).removesuffix(".")
        if (
            not host.endswith(self._tlds)
            and (site := urls.site(url)) != allowed_site
            and site not in self._seed_sites
        ):
            return "it is outside accepted_tlds and the seeds' sites"
        return self._blacklisted(host)

    def _blacklisted(self, host: str) -> str:
        for entry, domain in self._domains:
            if domain in f".{host}.":
                return f"url_blacklist has {entry!r}"
        return ""

    def _folder_refusal(self, folders: list[str]) -> str:
        if len(folders) > self._max_depth:
            return "it is deeper than max_folder_tree_depth"
        folder = _repeated(folders)
        return "" if folder is None else f"a trap: its path repeats /{folder}/"


def repeated_folder(url: str) -> str | None:
    """Return the folder that a URL's path repeats too often, as the links of a trap do, if there is one."""
    return _repeated(url.partition("?")[0].split("/")[3:-1])


def _repeated(folders: list[str]) -> str | None:
    counts = Counter(folders).items() if len(folders) > MAX_REPEATS else ()
    # Numbers are left out, since /2001/01/01/01/01/ is a date and a time.
    return next((folder for folder, times in counts if times > MAX_REPEATS and not folder.isdecimal()), None)


def _ascii(domain: str) -> str:
    """Return a domain as it is written in URLs."""
    name = domain.replace("\\", "").lower()
    return name if name.isascii() else urls.host(urls.fetchable(f"http://{name}/") or "http://-/")
