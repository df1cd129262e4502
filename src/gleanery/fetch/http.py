"""HTTP requests through libcurl, with each exchange captured byte for byte."""

import functools
import os
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import certifi
import pycurl

from gleanery.fetch.dns import Resolver
from gleanery.fetch.request_head import RequestHeadBuilder
from gleanery.fetch.routing import Routes
from gleanery.fetch.timeouts import Timeouts, TransferTimer, no_connection
from gleanery.model import urls
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request
from gleanery.model.secrets import Secrets
from gleanery.model.settings import Settings
from gleanery.model.units import size

# Headers that libcurl would add by itself. The archive must show all that was sent.
_SUPPRESSED = [b"Expect:", b"Content-Type:"]
_TRUNCATED = {Kind.TOO_LARGE: "length", Kind.UNWANTED: "length", Kind.TOO_SLOW: "time", Kind.TIMEOUT: "time"}
_NEVER = 2**31 - 1  # milliseconds, in place of libcurl's own limit on connecting
_NO_CONNECTION = (
    pycurl.E_COULDNT_CONNECT,
    pycurl.E_GOT_NOTHING,
    pycurl.E_OPERATION_TIMEDOUT,  # the system's own limit
    pycurl.E_PARTIAL_FILE,
    pycurl.E_RECV_ERROR,
    pycurl.E_SEND_ERROR,
    pycurl.E_SSL_CONNECT_ERROR,
)

# Given a request and its response's head, returns why the body is not wanted, or "" if it is.
Unwanted = Callable[[Request, Head], str]
OnBody = Callable[[Request, int], None]  # gets the number of bytes so far


class _Transfer:
    """The state that libcurl's callbacks collect for one request."""

    def __init__(
        self,
        request: Request,
        limit: int,
        scratch: Path,
        routes: Routes | None,
        unwanted: Unwanted,
        timer: TransferTimer,
    ) -> None:
        self.request, self.limit = request, limit
        self.timer = timer
        self.lines: list[bytes] = []
        self.body = Body(folder=scratch)
        self.failure: Failure | None = None
        self.disk_error: OSError | None = None
        self._routes = routes  # None behind a proxy, whose own address is exempt
        self._unwanted = unwanted
        self.on_body: OnBody | None = None

    def connected(self, *addresses: object) -> int:
        """Note that the connection is made, and let libcurl send the request."""
        self.timer.note_progress()
        return int(pycurl.PREREQFUNC_OK)

    def write_header(self, line: bytes) -> None:
        """Store a line of the head."""
        self.timer.note_progress()
        self.lines.append(line)

    def write(self, chunk: bytes) -> int:
        """Store a chunk of the body and return how many bytes were taken. Fewer ends the transfer."""
        self.timer.note_progress()
        if not self.body.size and (reason := self._unwanted(self.request, self.head)):
            self.failure = Failure(Kind.UNWANTED, reason)
            return 0
        taken = chunk[: self.limit - self.body.size]
        try:
            self.body.write(taken)
        except OSError as error:
            self.disk_error = error
            return 0
        if self.on_body:
            self.on_body(self.request, self.body.size)
        if len(taken) < len(chunk):
            self.failure = Failure(Kind.TOO_LARGE, f"the body is over the limit of {size(self.limit)}")
        return len(taken)

    def open_socket(self, purpose: int, address: Any) -> Any:
        """Return a socket for libcurl to connect with, unless the address is refused."""
        # The check is made on the very address to be connected to, so that no second look-up can differ.
        if self._routes and self._routes.refuses(self.request.url, address.addr[0]):
            self.failure = _private_address_failure(self.request.url)
            return pycurl.SOCKET_BAD
        try:
            return socket.socket(address.family, address.socktype, address.protocol)
        except OSError:  # such as IPv6 on a machine without it; libcurl tries the next address
            return pycurl.SOCKET_BAD

    @functools.cached_property
    def head(self) -> Head:
        """Return the final response's head, without a proxy's reply, 1xx responses or trailers."""
        starts = [index for index, line in enumerate(self.lines) if line.startswith(b"HTTP/")]
        lines = self.lines[starts[-1] :] if starts else []
        end = next((index for index, line in enumerate(lines) if not line.strip(b"\r\n")), None)
        return Head(b"" if end is None else b"".join(lines[: end + 1]))


class Fetcher:
    """An HTTP client that keeps up to `connections` open, and writes large bodies to the folder `scratch`."""

    def __init__(self, settings: Settings, secrets: Secrets, scratch: Path, connections: int) -> None:
        self._settings, self._scratch = settings, scratch
        self._routes = Routes(settings.private, secrets.proxy, secrets.proxies)
        self._heads = RequestHeadBuilder(settings.user_agent, secrets)
        self._ca_file = os.environ.get("SSL_CERT_FILE") or certifi.where()
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, connections)
        self._resolver, self._timeouts = Resolver(), Timeouts()
        self._idle: list[pycurl.Curl] = []
        self.on_body: OnBody | None = None

    async def close(self) -> None:
        """Close all connections and stop the DNS look-ups."""
        self._resolver.close()
        await self._multi.aclose()

    async def fetch(self, request: Request, unwanted: Unwanted, archived: Request | None = None) -> Capture:
        """Make the request once, and follow no redirect. A failure is returned in the capture.

        `unwanted` can decline the body once the head has come. If the request holds secrets, `archived` is
        what the capture is to show as sent. OSError is raised if the body cannot be written to disk.
        """
        url = request.url
        started = time.time()
        if self._routes.refuses(url):
            return Capture(url, failure=_private_address_failure(url))
        proxy = self._routes.proxy(url, request.profile)
        request_head = self._heads.build(request, started, archived)
        try:
            dns_entries = [] if proxy else await self._look_up(url)
        except OSError as error:
            return Capture(
                url, failure=self._lookup_failure(url, error), time=started, sent=request_head.record
            )
        limit = self._settings.size_limit(request.role)
        timer = TransferTimer(self._timeouts, self._settings, request.role)
        transfer = _Transfer(request, limit, self._scratch, None if proxy else self._routes, unwanted, timer)
        transfer.on_body = self.on_body
        curl = self._idle.pop() if self._idle else self._new_handle()
        self._configure(curl, transfer, proxy, request_head.lines)
        if dns_entries:
            curl.setopt(pycurl.RESOLVE, dns_entries)
        has_extra_certificates = self._add_certificates(curl, url)
        failure = None
        try:
            async with self._timeouts.until(timer.deadline):
                await self._multi.perform(curl)
        except TimeoutError:
            failure = transfer.failure or timer.failure()
        except pycurl.error as error:
            failure = transfer.failure or self._curl_failure(curl, transfer, proxy, *error.args)
        if transfer.disk_error:
            raise transfer.disk_error
        status = curl.getinfo(pycurl.RESPONSE_CODE)
        address = "" if proxy else curl.getinfo(pycurl.PRIMARY_IP)
        body, transfer.body = transfer.body, Body()  # an idle handle still holds its callbacks
        if not has_extra_certificates:
            self._idle.append(curl)

        received = transfer.head if transfer.head.status == status >= 200 else Head(b"")
        head = self._heads.redact_cookies(received, url, started)
        if not failure and not head.status:
            failure = Failure(Kind.CONNECTION, "the connection closed before a whole reply came")
        return Capture(
            url,
            head,
            body,
            failure,
            time=started,
            sent=request_head.record,
            address=address,
            truncated=_TRUNCATED.get(failure.kind, "disconnect") if failure else "",
            redacted=request_head.redacted + (() if head is received else ("set-cookie",)),
        )

    async def _look_up(self, url: str) -> list[str]:
        deadline = self._timeouts.now + self._settings.connect_timeout
        async with self._timeouts.until(lambda: deadline):
            return await self._resolver.curl_entries(url)

    def _new_handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)  # what WARC can record
        curl.setopt(pycurl.HTTP_CONTENT_DECODING, 0)
        curl.setopt(pycurl.PATH_AS_IS, 1)
        curl.setopt(pycurl.NOSIGNAL, 1)
        curl.setopt(pycurl.DNS_CACHE_TIMEOUT, 2)  # each request scans this cache, and Resolver has its own
        curl.setopt(pycurl.NOPROXY, "")  # Routes has decided already
        curl.setopt(pycurl.USERAGENT, self._settings.user_agent.encode())  # for a proxy's CONNECT
        curl.setopt(pycurl.CAINFO, self._ca_file)
        curl.unsetopt(pycurl.CAPATH)  # with a folder set, libcurl parses the file anew for each connection
        curl.setopt(pycurl.BUFFERSIZE, 64 * 1024)
        curl.setopt(pycurl.CONNECTTIMEOUT_MS, _NEVER)
        return curl

    def _configure(self, curl: pycurl.Curl, transfer: _Transfer, proxy: str, lines: list[bytes]) -> None:
        request = transfer.request
        has_type = any(name.lower() == "content-type" for name, _ in request.headers)
        curl.setopt(pycurl.URL, request.url)
        curl.setopt(pycurl.PROXY, proxy)
        curl.setopt(pycurl.HTTPHEADER, lines + _SUPPRESSED[: 1 if has_type else 2])
        curl.setopt(pycurl.HTTPGET, 1)
        if request.body:
            curl.setopt(pycurl.POSTFIELDS, request.body)
        if request.method == "HEAD":
            curl.setopt(pycurl.NOBODY, 1)
        curl.setopt(pycurl.CUSTOMREQUEST, request.method)
        curl.setopt(pycurl.PREREQFUNCTION, transfer.connected)
        curl.setopt(pycurl.HEADERFUNCTION, transfer.write_header)
        curl.setopt(pycurl.WRITEFUNCTION, transfer.write)
        curl.setopt(pycurl.OPENSOCKETFUNCTION, transfer.open_socket)

    def _add_certificates(self, curl: pycurl.Curl, url: str) -> bool:
        """Trust the certificates that the user gave for this host, and return whether there are any.

        A handle that has them must not be reused for another host.
        """
        files = [
            file
            for domain, file in self._settings.certificates.items()
            if urls.within(urls.host(url), domain)
        ]
        if files:
            curl.setopt(pycurl.CAINFO_BLOB, b"\n".join(Path(f).read_bytes() for f in [self._ca_file, *files]))
        return bool(files)

    def _lookup_failure(self, url: str, error: OSError) -> Failure:
        if isinstance(error, TimeoutError):
            return no_connection(self._settings)
        return Failure(Kind.DNS, f"the name {urls.host(url)} cannot be found")

    def _curl_failure(
        self, curl: pycurl.Curl, transfer: _Transfer, proxy: str, code: int, text: str = ""
    ) -> Failure:
        host = urls.host(transfer.request.url)
        tunnel = curl.getinfo(pycurl.HTTP_CONNECTCODE) if proxy else 0
        if tunnel >= 300:
            kind = Kind.CONNECTION if tunnel >= 500 else Kind.PROXY
            return Failure(kind, f"the proxy answered {Failure.of_status(tunnel).reason}")
        if proxy and code in (pycurl.E_COULDNT_RESOLVE_PROXY, pycurl.E_COULDNT_CONNECT):
            return Failure(Kind.CONNECTION, "the proxy cannot be reached")
        if (
            proxy
            and code in (pycurl.E_UNSUPPORTED_PROTOCOL, pycurl.E_URL_MALFORMAT)
            and "proxy" in text.lower()
        ):
            return Failure(Kind.PROXY, "the proxy's address is not valid")  # libcurl's text would repeat it
        if code == pycurl.E_COULDNT_RESOLVE_HOST:  # as a SOCKS proxy may say
            return self._lookup_failure(transfer.request.url, OSError())
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            if "local issuer" in text:
                text = (
                    "its issuer is unknown. The server probably omits an intermediate certificate: "
                    f"get that from the issuer, and give it with --certificate '{host} FILE'"
                )
            return Failure(Kind.CERTIFICATE, f"the certificate of {host} is not trusted: {text}")
        if code in _NO_CONNECTION and curl.getinfo(pycurl.RESPONSE_CODE):
            return Failure(Kind.CUT_SHORT, f"the reply broke off after {size(transfer.body.size)}")
        if code in _NO_CONNECTION:
            return Failure(Kind.CONNECTION, f"the connection failed: {text}")
        return Failure(Kind.PROTOCOL, f"the reply is not valid HTTP: {text}")


def _private_address_failure(url: str) -> Failure:
    name = urls.authority(url)
    return Failure(
        Kind.PRIVATE_ADDRESS, f"{name} is a private address. To allow it, add --allow-private {name}"
    )
