"""Which URLs a crawl may ask for."""

import functools
import re
from collections import Counter

from gleanery.jobs.crawl.config import Config
from gleanery.model import urls
from gleanery.model.capture import mime_of

MAX_REPEATS = 3  # of one folder's name in a path

HTML = ("text/html", "application/xhtml+xml")
READABLE = (*HTML, "text/plain", "application/pdf")

_DOMAIN = re.compile(r"(?:\*?\.)?([\w-]+(?:\\?\.[\w-]+)*)\.?")
_FILES = frozenset(
    """7z avi bmp css deb dmg doc docx epub exe flac flv gif gz ico iso jpeg jpg js m4a mkv mov mp3 mp4
    mpeg mpg odp ods odt ogg pdf png ppt pptx ps rar rpm svg tar tgz tif tiff ttf wav webm webp wmv woff
    woff2 xls xlsx xz zip""".split()
)


class CrawlScope:
    def __init__(self, config: Config) -> None:
        self.seeds = frozenset(map(urls.plain, config.seed_urls))
        self._tlds = tuple(f".{tld}" for tld in config.accepted_tlds)
        self._depth = config.max_folder_tree_depth
        self._content = re.compile(config.accepted_content, re.IGNORECASE)
        self._prefixes = [re.compile(prefix) for prefix in config.prefix_filter if prefix]
        self._domains, self._patterns = [], []
        for entry in filter(None, config.url_blacklist):
            if domain := _DOMAIN.fullmatch(entry):
                self._domains.append((entry, f".{_ascii(domain[1])}."))
            else:
                self._patterns.append(re.compile(entry.removeprefix("*")))
        self._unwanted = _FILES - {"pdf"} if self.accepts("application/pdf") else _FILES
        self._place = self._refusals = "", ""  # the last folder and home that were judged

    @functools.cached_property
    def _sites(self) -> frozenset[str]:
        return frozenset(map(urls.site, self.seeds))

    @functools.cached_property
    def _origins(self) -> frozenset[str]:
        return frozenset(map(urls.origin, self.seeds))

    def accepts(self, content_type: str) -> bool:
        """Whether the user wants documents of this type, and we can read them."""
        return (mime := mime_of(content_type)) in READABLE and bool(
            self._content.search(content_type) or (mime in HTML and self._content.search(HTML[0]))
        )

    def refusal(self, url: str, home: str = "", written: str = "", *, is_page: bool = True) -> str:
        """Why not, or nothing. `home` is a site that is always allowed; `written`, the link as it stood."""
        if url in self.seeds:
            return ""
        folder, _, name = url.partition("?")[0].rpartition("/")
        if self._place != (folder, home):  # most of a page's links follow one in the same folder
            self._place = folder, home
            self._refusals = self._of_host(url, home), self._of_folders(folder.split("/")[3:])
        of_host, of_folders = self._refusals
        if of_host:
            return of_host
        for pattern in self._patterns:
            if pattern.search(url):
                return f"url_blacklist has {pattern.pattern!r}"
        for prefix in self._prefixes:
            if prefix.match(url) or (written and prefix.match(written)):
                return f"prefix_filter has {prefix.pattern!r}"
        if of_folders:
            return of_folders
        if is_page and "." in name and (extension := name.rpartition(".")[2].lower()) in self._unwanted:
            return f"accepted_content does not admit .{extension} files"
        return ""

    def ban(self, url: str) -> str:
        """Why no page of this URL's origin can be wanted, so that not even its rules need be asked for."""
        reason = self._blacklisted(urls.host(url).removesuffix("."))
        return reason if reason and urls.origin(url) not in self._origins else ""

    def _of_host(self, url: str, home: str) -> str:
        host = urls.host(url).removesuffix(".")
        if not host.endswith(self._tlds) and (site := urls.site(url)) != home and site not in self._sites:
            return "it is outside accepted_tlds and the seeds' sites"
        return self._blacklisted(host)

    def _blacklisted(self, host: str) -> str:
        for entry, domain in self._domains:
            if domain in f".{host}.":
                return f"url_blacklist has {entry!r}"
        return ""

    def _of_folders(self, folders: list[str]) -> str:
        if len(folders) > self._depth:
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
    """As it stands in URLs."""
    name = domain.replace("\\", "").lower()
    return name if name.isascii() else urls.host(urls.fetchable(f"http://{name}/") or "http://-/")
