"""The demo's web: a proxy on loopback that answers for its made-up hosts, and forwards nothing."""

import contextlib
import http.server
import json
import mimetypes
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from gleanery.demo import bookshop, register
from gleanery.export.text_formats import shell_quote
from gleanery.model.errors import InputError

DOI = "http://doi.example/10.5555/hedge.12"

_HERE = Path(__file__).parent
_REGISTER = "http://register.example/"
_REDIRECTS = {
    DOI: "http://fieldnotes.example/articles/hedgerows.html",
    "http://orchard.example/pdf/frost.pdf": "http://orchard.example/sign-in.html",
}


def copy_inputs(folder: Path) -> None:
    """Copy the demo's inputs into a folder. An existing file stays, since the user may have edited it."""
    from gleanery.workspace.folder import disk_errors  # it loads the store, which serving does not need

    with disk_errors(folder):
        for source in filter(Path.is_file, (_HERE / "inputs").rglob("*")):
            if not (copy := folder / source.relative_to(_HERE / "inputs")).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(source.read_text().replace("CRAWL_FOLDER", json.dumps(str(folder / "crawl"))))


def own_command() -> str:
    """Return the shell command that runs gleanery, which is not on PATH under `make demo`."""
    if shutil.which("gleanery"):
        return "gleanery"
    if Path(sys.argv[0]).name == "gleanery":
        return shell_quote(min(sys.argv[0], os.path.join(".", os.path.relpath(sys.argv[0])), key=len))  # noqa: PTH118
    return f"{shell_quote(sys.executable)} -m gleanery"


@contextlib.contextmanager
def serve(night: int = 1, port: int = 0) -> Iterator[str]:
    """Serve the sites as they are on a night, and yield the proxy's URL.

    A request that is made to that URL directly, and not through it as a proxy, gets the register.
    """
    web = _HERE / "web"
    files = {f"http://{path.relative_to(web).as_posix()}": path for path in web.rglob("*") if path.is_file()}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path.startswith(("/", _REGISTER)):
                body = (register.page(self.path, night) or "").encode()
            elif self.path.startswith(bookshop.SITE):
                body = (bookshop.page(self.path) or "").encode()
            else:
                file = (night > 1 and files.get(f"{self.path}.later")) or files.get(self.path)
                body = file.read_bytes() if file else b""
            self.send_response(200 if body else 302 if self.path in _REDIRECTS else 404)
            if self.path in _REDIRECTS:
                self.send_header("Location", _REDIRECTS[self.path])
            self.send_header("Content-Type", mimetypes.guess_type(self.path)[0] or "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used: {error.strerror}. Choose another with --port."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
