"""URLs as a browser reads them (WHATWG), and the sites that they belong to."""

import functools
import ipaddress
import re
from urllib.parse import quote_from_bytes

import can_ada
import webencodings
from publicsuffixlist import PublicSuffixList

MAX_LENGTH = 32_768
MAX_HOST = 253  # as in the DNS. Hosts name queues, and PostgreSQL cannot index a long name

_ASCII = bytes(range(128))
_VISIT_IN_PATH = re.compile(
    r"(?i);(jsessionid|phpsessid|sessionid|sid)=[^/;]*|/\((?:[a-z]\([\w-]+\))+\)(?=/)"
)
_NOISE = re.compile(
    r"""(?ix) (utm_\w+ | [fg]\w?clid | [gw]braid | (d|ms|tt|tw|y)(clid|clkid) | gad_source | srsltid | igshid
        | mc_[ce]id | _ga | _gl | _hs(enc|mi) | mkt_tok | (pk|mtm)_(campaign|source|medium|kwd|content)
        | jsessionid | phpsessid | aspsessionid\w* | cfid | cftoken | oscsid | zenid
        | replytocom | showcomment)=
    # These names also serve for content, so only a long token counts.
    | (sid | sess(ion)?_?id)=[\w-]{24,}$"""
)
_QUERY = re.compile(r"(?s)^([^?#]*\?)([^#]*)")


def resolve(reference: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """Return the absolute URL that a link names, of any scheme, or None if it is not a URL."""
    if not reference.isascii() and not encoding.lower().startswith("utf"):
        reference = _QUERY.sub(lambda parts: parts[1] + _encode_query(parts[2], encoding), reference)
    try:
        return (_parsed(base) + reference if base else can_ada.parse(reference)).href
    except (ValueError, TypeError):  # TypeError is can_ada's answer to a lone surrogate
        return None


def fetchable(reference: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """Return the URL to request for a link, with no fragment or credentials, or None if it is not HTTP."""
    url = resolve(reference, base, encoding)
    if url is None or len(url) > MAX_LENGTH or not url.startswith(("http://", "https://")):
        return None
    url = url.partition("#")[0]
    if "@" in url:
        scheme, _, authority, path = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{path}"
    return None if len(url) > MAX_HOST and len(host(url).removesuffix(".")) > MAX_HOST else url


def routed(reference: str) -> str | None:
    """Return what `fetchable` does, but keep a fragment that chooses a page, such as #/article/1."""
    if (url := fetchable(reference)) is None or "#" not in reference:
        return url
    fragment = (resolve(reference) or "").partition("#")[2]
    return f"{url}#{fragment}" if fragment.startswith(("/", "!")) else url


def escape_bytes(data: bytes) -> str:
    """Percent-encode what is not ASCII, byte for byte."""
    return quote_from_bytes(data, safe=_ASCII)


_parsed = functools.lru_cache(maxsize=1)(can_ada.parse)  # a page's links share one base


def _encode_query(query: str, encoding: str) -> str:
    # A path is always UTF-8, but a query takes the encoding of its page.
    data = webencodings.encode(query, encoding, errors="xmlcharrefreplace")
    return escape_bytes(re.sub(rb"&#(\d+);", rb"%26%23\1%3B", data))


# The functions below take what `fetchable` returns, so slicing is enough.


def origin(url: str) -> str:
    """Return a URL's scheme, host and port."""
    return url[: url.index("/", 8)]


def authority(url: str) -> str:
    """Return a URL's host, with its port unless that is the scheme's default."""
    return url.split("/", 3)[2]


def host(url: str) -> str:
    """Return a URL's host, without its port."""
    name = authority(url)
    return name if name.endswith("]") else name.rsplit(":", 1)[0]


def target(url: str) -> str:
    """Return a URL's path and query."""
    return url[url.index("/", 8) :]


def path(url: str) -> str:
    """Return a URL's path, without its query."""
    return target(url).partition("?")[0]


def plain(url: str) -> str:
    """Return a URL without its session ids, tracking parameters and links to single comments."""
    if "?" not in url and ";" not in url and "/(" not in url:
        return url
    start, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if pair and not _NOISE.match(pair)]
    return _VISIT_IN_PATH.sub("", start) + ("?" + "&".join(kept) if kept else "")


def site(url: str) -> str:
    """Return a URL's registrable domain. An IP address or a public suffix is its own site."""
    return _site_of(url.split("/", 3)[2])


def address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return the IP address that a host spells out, or None if it is a name."""
    try:
        return ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return None


def within(name: str, domain: str) -> bool:
    """Return whether a host is this domain or lies under it."""
    return name == domain or (name.endswith(f".{domain}") and address(name) is None)


def is_suffix(domain: str) -> bool:
    """Return whether a domain is a public suffix, under which strangers can register names."""
    return bool(_suffixes().is_public(domain))


@functools.lru_cache(maxsize=20_000)
def _site_of(authority: str) -> str:
    name = host(f"http://{authority}/").removesuffix(".")
    return name if address(name) else _suffixes().privatesuffix(name) or name


@functools.cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
