"""The checks that a download is the kind of file that was expected."""

import re

from gleanery.model.capture import Capture
from gleanery.page.document import Page, looks_like_html
from gleanery.page.navigation.links import refresh, scripted_redirect

COUNTDOWN = 60  # seconds. A page that refreshes later is taken to be ending a session

_DOCUMENTS = re.compile(
    r"pdf|e?ps|epub|rtf|docx?|xlsx?|pptx?|od[tsp]|csv|tsv|xml|json|txt|bib|ris|cif|zip|gz|tgz|bz2|xz|7z|tar"
    r"|png|jpe?g|gif|tiff?|svg|webp|mp[34]|mov|avi|wav"
)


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
