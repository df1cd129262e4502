"""The head of a request, once as it is sent and once as it is archived, without the user's secrets."""

import re
from typing import NamedTuple

from gleanery.model import content_encoding, cookies, urls
from gleanery.model.capture import Head
from gleanery.model.request import Request, Role
from gleanery.model.secrets import Secrets

REDACTED = "[redacted]"

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_SET_COOKIE = re.compile(rb"(?im)^(set-cookie\s*:\s*)([^=;\r\n]*)=([^;\r\n]*)([^\r\n]*)")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class RequestHead(NamedTuple):
    """A request's header lines to send, and the whole request as it is archived."""

    lines: list[bytes]  # for the wire
    record: bytes  # for the archive
    redacted: tuple[str, ...]  # the names of the parts in which the two differ


class RequestHeadBuilder:
    """A builder of request heads that adds the user's secret headers and cookies for their domains."""

    def __init__(self, user_agent: str, secrets: Secrets) -> None:
        self._user_agent = user_agent.encode().decode("latin-1")
        self._headers = [header for header in secrets.headers if header.name.lower() != "cookie"]
        self._jar = secrets.cookies + tuple(
            cookies.Cookie(*_split(pair), header.domain, subdomains=True)
            for header in secrets.headers
            if header.name.lower() == "cookie"
            for pair in header.value.split(";")
            if pair.strip()
        )

    def build(self, request: Request, now: float, archived: Request | None = None) -> RequestHead:
        """Return the head for a request. With `archived`, the archive's copy is made from that instead."""
        sent = self._build(request, now)
        if archived is None:
            return sent
        shown = self._build(archived, now)
        changed = ["target"] if archived.url != request.url else []
        changed += [
            line.partition(b":")[0].decode().lower() for line in sent.lines if line not in shown.lines
        ]
        if archived.body != request.body:
            changed.append("body")
        return RequestHead(sent.lines, shown.record, tuple(dict.fromkeys([*shown.redacted, *changed])))

    def _build(self, request: Request, now: float) -> RequestHead:
        url = request.url
        # Each field has its name, the value to send and the value to archive.
        fields = {name.lower(): (name, value, value) for name, value in self._public_fields(request)}
        for domain, name, value in self._headers:
            if urls.within(urls.host(url), domain):
                fields[name.lower()] = (name, value, REDACTED)
        if self._jar or request.cookies:
            pairs = [(c.pair, f"{c.name}={REDACTED}") for c in cookies.for_url(self._jar, url, now)]
            pairs += [(c.pair, c.pair) for c in cookies.for_url(request.cookies, url, now)]
            if pairs:
                fields["cookie"] = ("Cookie", "; ".join(p[0] for p in pairs), "; ".join(p[1] for p in pairs))
        head = "".join(f"{name}: {shown}\r\n" for name, _, shown in fields.values())
        return RequestHead(
            [f"{name}: {value}".encode("latin-1") for name, value, _ in fields.values()],
            f"{request.method} {urls.target(url)} HTTP/1.1\r\n{head}\r\n".encode("latin-1") + request.body,
            tuple(key for key, (_, value, shown) in fields.items() if value != shown),
        )

    def redact_cookies(self, head: Head, url: str, now: float) -> Head:
        """Return a response's head with any new values of the user's own cookies redacted.

        A site that sets such a cookie again is renewing a secret, so the new value is kept in memory only.
        """
        if not self._jar or "set-cookie" not in head.fields:
            return head
        user_cookies = {c.name for c in self._jar if urls.site(f"http://{c.domain}/") == urls.site(url)}

        def redact(line: re.Match[bytes]) -> bytes:
            cookie = cookies.parse(line[0][len(line[1]) :].decode("latin-1"), url, now)
            if line[2].strip().decode("latin-1") not in user_cookies:
                return line[0]
            if cookie:
                # The new cookie replaces the user's whatever its path, since a Cookie header gives none.
                kept = [c for c in self._jar if c.name != cookie.name or not c.goes_to(url, now)]
                self._jar = cookies.merge(kept, [cookie], now)
            return b"X-Archive-Orig-%s%s=%s%s" % (line[1], line[2], REDACTED.encode(), line[4])

        raw = _SET_COOKIE.sub(redact, head.raw)
        return head if raw == head.raw else Head(raw)

    def _public_fields(self, request: Request) -> list[tuple[str, str]]:
        fields = [
            ("Host", urls.authority(request.url)),
            ("User-Agent", self._user_agent),
            ("Accept", ACCEPT if request.role is Role.PAGE else "*/*"),
            ("Accept-Encoding", content_encoding.ACCEPTED),
        ]
        if referrer := _referrer(request):
            fields.append(("Referer", referrer))
        if request.body or request.method in ("POST", "PUT"):
            fields.append(("Content-Length", str(len(request.body))))
        # A job may fill these from a page, so a line break in one must not start another.
        return fields + [
            (name, cookies.CONTROL.sub(" ", value).encode().decode("latin-1"))
            for name, value in request.headers
            if _TOKEN.fullmatch(name) and value.strip()
        ]


def _split(pair: str) -> tuple[str, str]:
    name, _, value = pair.strip().partition("=") if "=" in pair else ("", "", pair.strip())
    return name, value


def _referrer(request: Request) -> str:
    """Return the Referer to send, by browsers' default policy, strict-origin-when-cross-origin."""
    source, url = request.referrer, request.url
    if not source or (source.startswith("https:") and url.startswith("http:")):
        return ""
    return source if urls.origin(source) == urls.origin(url) else urls.origin(source) + "/"
