"""The user's headers, cookie file, proxy and certificates. No message here repeats a secret value."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gleanery.inputs.text import read_text
from gleanery.model import urls
from gleanery.model.cookies import CONTROL, Cookie
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.model.secrets import Header, Secrets

_HEADER = re.compile(r"(?:(\S*[^\s:])[ \t]+)?([\w!#$%&'*+.^`|~-]+):[ \t]*(\S.*)", re.ASCII)
_RESERVED_HEADERS = {
    "accept-encoding",
    "connection",
    "content-length",
    "host",
    "transfer-encoding",
    "user-agent",
}


@dataclass(frozen=True, slots=True, repr=False)
class Access:
    """Secrets as the user gave them. A header is `[DOMAIN ]Name: value`, or `@FILE` of such lines."""

    headers: Sequence[str] = ()
    cookies: str | os.PathLike[str] | None = None
    proxy: str | None = None
    site: str | None = None  # where a header that names no domain goes, if all the URLs are on one site

    @classmethod
    def from_reference(cls, run: int, reference: Json | None) -> "Access":
        """Rebuild a run's access from what `reference` returned. Raise InputError if that was None."""
        if reference is None:
            raise InputError(
                f"run {run} was given secrets, which are never stored. Resume it with its own command."
            )
        return cls(**reference)

    def read(self) -> Secrets:
        """Read the named files and return the secrets. Raise InputError for a mistake in any."""
        if self.proxy and not is_proxy(self.proxy):
            raise InputError("the proxy is not a URL. Write it like http://proxy.example:3128.")
        headers = tuple(_header(line, where, self.site) for line, where in _lines(self.headers))
        jar = tuple(_cookies(Path(self.cookies))) if self.cookies else ()
        if self.cookies and not jar:
            raise InputError(
                f"{self.cookies}: holds no cookie. Sign in to the site, and export the file again."
            )
        return Secrets(headers, jar, self.proxy)

    def reference(self) -> Json | None:
        """Return what the store may keep for resuming, or None if that would include a secret."""
        if "@" in (self.proxy or "") or not all(header.startswith("@") for header in self.headers):
            return None
        return {
            "headers": [f"@{Path(header[1:]).absolute()}" for header in self.headers],
            "cookies": self.cookies and str(Path(self.cookies).absolute()),
            "proxy": self.proxy,
            "site": self.site,
        }


def is_proxy(text: str) -> bool:
    """Return whether a text is the URL of an HTTP or SOCKS proxy."""
    return re.match(r"(?i)(https?|socks(4a?|5h?))://[^\s/]+/?$", text) is not None


def read_certificates(entries: Iterable[str]) -> dict[str, str]:
    """Return the absolute path of each domain's PEM file, from entries like `DOMAIN FILE`."""
    certificates = {}
    for entry in entries:
        name, _, file = entry.strip().partition(" ")
        if not (file := file.strip()):
            raise InputError(
                f"the certificate {entry!r} names no domain. Write it like 'journal.example issuer.pem'."
            )
        if "-----BEGIN CERTIFICATE-----" not in read_text(Path(file)):
            raise InputError(f"{file}: holds no certificate. Give one in the PEM format.")
        certificates[_domain(name, entry)] = str(Path(file).absolute())
    return certificates


def _domain(text: str, where: str) -> str:
    """Return a domain as it is written in URLs, from a name or a URL."""
    if (url := urls.fetchable(text if "://" in text else f"http://{text.lstrip('*.')}")) is None:
        raise InputError(f"{where}: the domain is not valid. Write it like journal.example.")
    return urls.host(url)


def _lines(headers: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each header with its position for messages, reading the lines of each `@FILE`."""
    for number, header in enumerate(headers, 1):
        if not header.startswith("@"):
            yield header.strip(), f"header {number}"
            continue
        lines = enumerate(map(str.strip, read_text(Path(header[1:])).split("\n")), 1)
        if not (
            in_file := [(line, f"{header[1:]}, line {n}") for n, line in lines if line and line[0] != "#"]
        ):
            raise InputError(f"{header[1:]}: holds no header. Write them like 'journal.example Name: value'.")
        yield from in_file


def _header(line: str, where: str, site: str | None) -> Header:
    if not (parts := _HEADER.fullmatch(line)) or CONTROL.search(line):
        raise InputError(
            f"{where}: is not a header. Write it on one line, like 'journal.example Name: value'."
        )
    domain, name, value = parts.groups()
    if name.lower() in _RESERVED_HEADERS:
        raise InputError(f"{where}: gleanery sets {name} itself. To say who you are, give a contact address.")
    if not (domain or site):
        raise InputError(
            f"{where}: your URLs lead to several sites, and a header goes to only one. "
            f"Name it first, like 'journal.example {name}: ...'."
        )
    return Header(_domain(domain, where) if domain else site or "", name, _as_sent(value))


def _cookies(path: Path) -> Iterator[Cookie]:
    """Yield the cookies of a file in Netscape's format, which curl, wget and browser extensions write."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        fields = line.split("\t" if "\t" in line else None, 6)
        if len(fields) < 6 or not re.fullmatch(r"(-?[0-9]+(\.[0-9]+)?)?", fields[4]) or CONTROL.search(line):
            raise InputError(
                f"{path}, line {number}: is not a cookie. Export the file in Netscape's cookies.txt format, "
                "which has seven fields on a line, with tabs between them."
            )
        host, subdomains, folder, secure, expires, name, value = [*fields, ""][:7]
        yield Cookie(
            _as_sent(name),
            _as_sent(value),
            host.lower().removeprefix("."),
            folder,
            subdomains.upper() == "TRUE",
            secure.upper() == "TRUE",
            seconds if (seconds := float(expires or 0)) > 0 else None,
        )


def _as_sent(text: str) -> str:
    """Return a text's UTF-8 bytes as Latin-1 characters, which is how headers are held."""
    return text.encode(errors="surrogateescape").decode("latin-1")
