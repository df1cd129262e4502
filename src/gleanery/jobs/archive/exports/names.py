"""The names of captures in a site, and the names under which a browser saves them.

A web host chooses a file's type by its extension, so a site has only extensions that run no code.
"""

import hashlib
import re
from urllib.parse import quote

from gleanery.export import file_names
from gleanery.jobs.archive.version import Kind, VersionCapture
from gleanery.jobs.archive.version_store import VersionStore
from gleanery.model import urls

SVG = "image/svg+xml"

# Published URLs depend on this list, so it never changes.
_IN_PLAIN_NAMES = re.compile(
    r"png|jpe?g|gif|webp|avif|bmp|ico|woff2?|[ot]tf|pdf|mp[34]|webm|og[gv]|wav|vtt|csv|zip|gz|tgz|bz2|xz|whl|epub"
    r"|docx|xlsx|pptx|od[tsp]"
)
_HARMLESS = re.compile(
    rf"(?i){_IN_PLAIN_NAMES.pattern}|txt|md|rst|tsv|json|jsonl|geojson|ya?ml|toml|bib|ris|tex|ics|tar|zst|7z|rar"
    r"|doc|xls|ppt|rtf|e?ps|tiff?|mov|avi|mkv|flac|m4a|parquet|sqlite|h5|nc|dta|sav|rds|ipynb|deb|rpm|iso|bin"
)
# Apache acts on any extension in a name, such as the first of "a.php.zip". None starts with a digit.
_INNER_DOT = re.compile(r"\.(?!\d|tar\.|[^.]*$)")
_SHOWN_IN_A_SANDBOX = re.compile(r"(image|audio|video)/.*|text/plain|application/json")


def plain_name(capture: VersionCapture) -> str:
    """Return the name that every capture has in a site, which takes only an extension from its URL."""
    if capture.is_html or capture.kind == Kind.STYLE or capture.mime == SVG:
        extension = "css" if capture.kind == Kind.STYLE else "html"
    else:
        from_url = (
            "" if capture.kind == Kind.SCREENSHOT else urls.path(capture.url).lower().rpartition(".")[2]
        )
        candidates = (capture.mime.rpartition("/")[2], from_url)
        extension = next(filter(_IN_PLAIN_NAMES.fullmatch, candidates), "txt" if is_text(capture) else "bin")
    return f"{hashlib.sha256(capture.id.encode()).hexdigest()[:16]}.{extension}"


def is_text(capture: VersionCapture) -> bool:
    """Return whether a capture's type is one of text."""
    return capture.mime.startswith("text/") or capture.mime.endswith(("json", "xml", "javascript"))


def own_name(versions: VersionStore, capture: VersionCapture) -> str:
    """Return the name that a file had on its site, in a form that any file system takes."""
    return file_names.safe_name(file_names.offered_name(versions.load(capture)), set())


def named_path(capture: VersionCapture, name: str) -> str:
    """Return a path that ends with a file's own name, changed only where a web host might run it."""
    folder, _, harmless = plain_name(capture).partition(".")
    if "." not in name or not _HARMLESS.fullmatch(name.rpartition(".")[2]):
        name = f"{name}.{harmless}"
    return f"{folder}/{_INNER_DOT.sub('_', name)}"


def saving_headers(versions: VersionStore, capture: VersionCapture | None) -> dict[str, str]:
    """Return the header that gives a served file its own name (RFC 6266), or none for a page or a style.

    A browser's viewer of PDFs does not work in a sandbox, so such files are saved and not shown.
    """
    if capture is None or capture.kind != Kind.FILE or capture.mime.endswith("html"):
        return {}
    is_shown = _SHOWN_IN_A_SANDBOX.fullmatch(capture.mime) or capture.mime.endswith(("/xml", "+xml"))
    name = quote(own_name(versions, capture), safe="")
    return {"Content-Disposition": f"{'inline' if is_shown else 'attachment'}; filename*=UTF-8''{name}"}
