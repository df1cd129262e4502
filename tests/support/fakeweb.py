"""A local server answers for every host of the tests, whether it is asked as a proxy or directly."""

import contextlib
import itertools
import socketserver
import threading
import time
from dataclasses import dataclass
from http import HTTPStatus

HTML = "text/html; charset=utf-8"
CLOSE = object()  # in a streamed reply: hang up here


@dataclass
class Hit:
    method: str
    url: str
    head: bytes
    headers: dict
    body: bytes
    connection: int
    start: float
    end: float = 0

    @property
    def host(self):
        return self.url.split("/")[2]

    @property
    def path(self):
        return "/" + self.url.split("/", 3)[3]


def reply(body="", status=200, kind=HTML, headers=()):
    """Return a whole HTTP response. Each character of a header is one byte on the wire."""
    if isinstance(body, str):
        body = body.encode()
    head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n"
    for field in (f"Content-Type: {kind}", *headers, f"Content-Length: {len(body)}"):
        head += f"{field}\r\n"
    return b"%b\r\n%b" % (head.encode("latin-1"), body)


def redirect(location, *headers, status=302):
    return reply("", status, headers=[f"Location: {location}", *headers])


def text(body):
    return reply(body, kind="text/plain")


def pdf(content="", *headers):
    return reply(f"%PDF-1.4\n{content}", kind="application/pdf", headers=headers)


def in_turn(*replies):
    """Return a route that gives each reply once, and the last from then on."""
    turns = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda hit: next(turns)


class Web:
    """A route is a page's HTML, a whole reply, pieces of one, or a function of the hit that gives these."""

    def __init__(self, tls=None):
        self.routes, self.hits = {}, []
        self.other = lambda hit: reply("", 404)
        self.closing = threading.Event()
        web, connections = self, itertools.count()

        class Handler(socketserver.StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self):
                connection = next(connections)
                with contextlib.suppress(OSError):
                    while web._exchange(self.rfile, self.wfile, connection):
                        pass

        class Server(socketserver.ThreadingTCPServer):
            daemon_threads = True
            request_queue_size = 256

        self._scheme = "https" if tls else "http"
        self._server = Server(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.url = f"{self._scheme}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __setitem__(self, url, route):
        self.routes[url] = route

    def paths(self, host=None):
        return [hit.path for hit in self.hits if host in (None, hit.host) and hit.path != "/robots.txt"]

    def gaps(self, host):
        """Return the seconds from the end of each reply to the start of the next request."""
        hits = sorted((hit for hit in self.hits if hit.host == host), key=lambda hit: hit.start)
        return [after.start - before.end for before, after in itertools.pairwise(hits)]

    def wait_for(self, count, seconds=150):
        until(lambda: len(self.hits) >= count, seconds)

    def _exchange(self, reader, writer, connection):
        head = b"".join(iter(lambda: reader.readline() or b"\r\n", b"\r\n"))
        if not head:
            return False
        first, *lines = head.decode("latin-1").removesuffix("\r\n").split("\r\n")
        method, target, _ = first.split(" ")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        if method == "CONNECT":
            writer.write(reply("", 403))
            return False
        url = (
            target if "://" in target.partition("?")[0][:8] else f"{self._scheme}://{headers['host']}{target}"
        )
        body = reader.read(int(headers.get("content-length", 0)))
        hit = Hit(method, url, head + b"\r\n", headers, body, connection, time.monotonic())
        self.hits.append(hit)
        answer = self.routes.get(
            url, (lambda hit: reply("", 404)) if hit.path == "/robots.txt" else self.other
        )
        answer = answer(hit) if callable(answer) else answer
        answer = reply(answer) if isinstance(answer, str) else answer
        for piece in [answer] if isinstance(answer, bytes) else answer:
            hit.end = time.monotonic()  # before the write: the client cannot have it sooner
            if piece is CLOSE:
                return False
            writer.write(piece)
        return True


def until(condition, seconds=150, pause=0.01):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
