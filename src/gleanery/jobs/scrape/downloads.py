"""The checks that a download is the kind of file that was expected, and the choice of its file name."""

import email.message
import email.utils
import functools
import itertools
import mimetypes
import re
from urllib.parse import unquote

from pathvalidate import sanitize_filename

from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.page.document import Page, looks_like_html
from gleanery.page.navigation.links import refresh, scripted_redirect

MAX_NAME = 200  # bytes; most file systems take 255
COUNTDOWN = 60  # seconds. A page that refreshes later is taken to be ending a session

_types = functools.cache(mimetypes.MimeTypes)  # Python's own table, the same on every machine
_DOCUMENTS = re.compile(
    r"pdf|e?ps|epub|rtf|docx?|xlsx?|pptx?|od[tsp]|csv|tsv|xml|json|txt|bib|ris|cif|zip|gz|tgz|bz2|xz|7z|tar"
    r"|png|jpe?g|gif|tiff?|svg|webp|mp[34]|mov|avi|wav"
)
_EXTENSION = re.compile(r"(?s)(.+?)((?:\.tar)?\.[A-Za-z0-9]{1,10})?")
_SCRIPTS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi", ".cfm", ".do")


def expected(element: str, rename: str, url: str) -> str:
    """Return the extension that `rename`, the element's name or the URL leads one to expect, or ""."""
    for name in (rename, url.partition("?")[0].rpartition("/")[2] if "//" in url else ""):
        extension = name.rpartition(".")[2].lower() if "." in name else ""
        if _DOCUMENTS.fullmatch(extension):
            return extension
        if name is rename and (extension or re.search(r"(?i)(?<![a-z])pdf", element)):
            return "" if extension else "pdf"
    return ""


def mismatch(extension: str, capture: Capture) -> str:
    """Return why a capture is not a file with this extension, or "" if it may be.

    The bytes decide, since servers label pages as files and files as pages.
    """
    if extension == "pdf" and b"%PDF-" in capture.content[:1024]:
        return ""
    labelled = capture.head.mime in ("text/html", "application/xhtml+xml")
    is_markup = extension in ("xml", "svg")  # Their tags may be named like HTML's.
    if extension and looks_like_html(capture.content) and (labelled or not is_markup):
        return f"a web page came in place of the {extension.upper()}; it may ask you to sign in"
    if extension == "pdf":
        return f"what came is not a PDF but {capture.head.mime if capture.content else 'empty'}".rstrip()
    return ""


def moved_to(extension: str, capture: Capture) -> str | None:
    """Return where the file is, if a page such as "Your download will begin" came in place of it."""
    content, head = capture.content, capture.head
    is_page = (
        looks_like_html(content) or not content.strip() or ("html" in head.mime and b"<" in content[:200])
    )
    if (
        not is_page
        or content.startswith(b"%PDF-")
        or head.get("content-disposition").startswith("attachment")
    ):
        return None
    page = Page(content, capture.url, charset=head.charset)
    return refresh(page, head, COUNTDOWN) or (
        scripted_redirect(page) if mismatch(extension, capture) else None
    )


def offered_name(capture: Capture) -> str:
    """Return the name in Content-Disposition (RFC 6266) or else in the URL, with a fitting extension."""
    name = _disposition_name(capture) or unquote(
        urls.path(capture.url).rstrip("/").rpartition("/")[2], errors="replace"
    )
    name = re.split(r"[/\\]", name)[-1] or "download"
    stem, extension = split(name)
    mime = "application/pdf" if capture.content.startswith(b"%PDF-") else capture.head.mime
    fitting = _types().guess_extension(mime, strict=False) if mime != "application/octet-stream" else None
    if fitting and extension.lower() in _SCRIPTS:
        return stem + fitting
    # What follows the last dot of "journal.pone.0115884" is no extension.
    return name + fitting if fitting and (not extension or re.search(r"\d\d", extension)) else name


def split(name: str) -> tuple[str, str]:
    """Return a file name's stem and its extension, which may be double like .tar.gz."""
    parts = _EXTENSION.fullmatch(name)
    return (parts[1], parts[2] or "") if parts else ("", "")


def safe_name(name: str, taken: set[str]) -> str:
    """Return a name that any file system takes and that `taken` lacks, and add it to `taken`."""
    stem, extension = split("".join(letter for letter in name if letter.isprintable()).strip(". "))
    stem = stem.encode()[: MAX_NAME - len(extension)].decode(errors="ignore").lstrip("-")
    stem = sanitize_filename(stem, replacement_text="_", platform="universal") or "download"
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{extension}" for number in itertools.count(1))
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _disposition_name(capture: Capture) -> str:
    message = email.message.Message()
    message["content-disposition"] = urls.escape_bytes(
        capture.head.get("content-disposition")[:4096].encode("latin-1")  # The parser takes quadratic time.
    )
    try:
        names = [value for key, value in message.get_params([], "content-disposition") if key == "filename"]
        encoded = [name for name in names if isinstance(name, tuple)]  # filename* outranks filename.
        return (
            email.utils.collapse_rfc2231_value(encoded[0]) if encoded else unquote(names[0]) if names else ""
        )
    except (TypeError, ValueError):  # A malformed header must not cost the download.
        return ""
