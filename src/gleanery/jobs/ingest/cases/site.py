"""A test case's saved pages, which answer a definition's requests in place of the site."""

import difflib
import email.parser
import email.policy
import json
import mimetypes
from collections import defaultdict
from urllib.parse import parse_qsl

from gleanery.jobs.ingest.cases.case import CASE, Case, Form, SavedPage
from gleanery.jobs.ingest.fetch.replay import Recorded
from gleanery.model.capture import Capture, Head, mime_of
from gleanery.model.errors import InputError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Outcome
from gleanery.model.request import Request
from gleanery.model.units import MB, size
from gleanery.page.navigation.forms import URLENCODED

MAX_PAGE = 200 * MB
MAX_REPEATS = 10_000  # answers beyond one for each saved page, so that a definition that loops is stopped
LONG_FIELD = 200  # characters. A longer field of a form is a page's state, such as __VIEWSTATE

FILE_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine

_Address = tuple[str, str, tuple[tuple[str, str], ...]]


class SavedSite:
    """Answers each request with the saved page that fits it, and notes what was used and what was lacking."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._by_address: dict[_Address, list[SavedPage]] = defaultdict(list)
        for page in case.pages:
            self._by_address[_address(page.method, page.url)].append(page)
        self._served: dict[str, SavedPage] = {}  # by the id of the capture that was made of it
        self._redirecting: set[str] = set()  # the captures whose target is the same saved page's file
        self.used: dict[SavedPage, None] = {}  # in the order of their first use
        self.unsaved: list[Request] = []

    def answer(self, request: Request, parent: str, /) -> Capture | Recorded:
        """Return the saved answer to a request. A request that has none is noted in `unsaved`."""
        is_target = parent in self._redirecting
        page = self._served[parent] if is_target else self._find(request, self._served.get(parent))
        if page is None:
            self.unsaved.append(request)
            return Recorded(Outcome())
        self.used[page] = None
        if page.redirect and not is_target:
            return self._redirect(request, page)
        if page.error:
            return Recorded(Outcome(failure=Failure(Kind.CONNECTION, page.error)))
        content = self._content(page)
        content_type = page.content_type or _guess_type(page.file, content)
        capture = self._capture(request, page, page.status, f"Content-Type: {content_type}")
        capture.content = content
        return capture

    def explain_unsaved(self, request: Request) -> str:
        """Return a sentence that names a request that has no saved page, and the nearest that has one."""
        asked = _describe(request.method, request.identity, readable_fields(request), body_of(request))
        spare = [page for page in self._case.pages if page not in self.used]
        saved = [_describe(page.method, page.url, page.form, page.body) for page in spare[:200]]
        near = difflib.get_close_matches(asked, saved, n=1)
        advice = f" The nearest page that is saved and not used is {near[0]}" if near else ""
        return f"the definition asks for {asked}, and no page is saved for that.{advice}"

    def _find(self, request: Request, parent: SavedPage | None) -> SavedPage | None:
        """Return the page that says most about the request. Pages that say the same are served in turn."""
        form, body = form_of(request), body_of(request)
        fitting = [
            page
            for page in self._by_address.get(_address(request.method, request.identity), ())
            if (not page.parent or (parent is not None and page.parent == parent.file))
            and all(_lines(form.get(name, [])) == _lines(values) for name, values in page.form.items())
            and (not page.body or _plain_body(page.body) == _plain_body(body))
        ]
        most = max(map(_detail, fitting), default=0)
        fitting = [page for page in fitting if _detail(page) == most]
        return next((page for page in fitting if page not in self.used), fitting[-1] if fitting else None)

    def _redirect(self, request: Request, page: SavedPage) -> Capture:
        is_own_status = page.status in (301, 302, 303, 307, 308)
        status = page.status if is_own_status else 302
        capture = self._capture(request, page, status, f"Location: {page.redirect}")
        if not is_own_status and (page.file or page.error or page.status != 200):
            self._redirecting.add(capture.id)
        return capture

    def _capture(self, request: Request, page: SavedPage, status: int, header: str) -> Capture:
        if len(self._served) > len(self._case.pages) * 2 + MAX_REPEATS:
            raise InputError(
                f"{self._case.folder / CASE}: its pages were asked for over {MAX_REPEATS:,} times. "
                "Give the case a 'limit', or check the definition for a loop."
            )
        time = page.time or self._case.time
        # Conversions take the day from a capture's id, so it holds the time as a real one does.
        stamp = f"{round(time * 1000):012x}"
        name = f"{stamp[:8]}-{stamp[8:]}-7000-8000-{len(self._served):012x}"
        self._served[name] = page
        return Capture(
            request.url, Head(f"HTTP/1.1 {status}\r\n{header}\r\n\r\n".encode()), id=name, time=time
        )

    def _content(self, page: SavedPage) -> bytes:
        if not page.file:
            return b""
        path = self._case.folder / page.file
        try:
            if path.stat().st_size > MAX_PAGE:
                raise InputError(f"{path}: is over the limit of {size(MAX_PAGE)}. Keep a part of it.")
            return path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def form_of(request: Request) -> Form:
    """Return the fields that a request's body sends, which are none if it is not a form."""
    content_type = _content_type(request)
    fields: dict[str, list[str]] = {}
    if mime_of(content_type) == URLENCODED:
        for name, value in parse_qsl(_body_text(request), keep_blank_values=True, errors="backslashreplace"):
            fields.setdefault(name, []).append(value)
    elif mime_of(content_type) == "multipart/form-data":
        message = f"Content-Type: {content_type}\r\n\r\n{_body_text(request)}"
        for part in email.parser.Parser(policy=email.policy.HTTP).parsestr(message).iter_parts():
            name = str(part.get_param("name", header="content-disposition"))
            fields.setdefault(name, []).append(str(part.get_payload()))
    return fields


def readable_fields(request: Request) -> Form:
    """Return the fields of a request's form that a person can read, and so those that a case names."""
    return {
        name: values
        for name, values in form_of(request).items()
        if all(len(text) <= LONG_FIELD and text.isprintable() for text in (name, *values))
    }


def body_of(request: Request) -> str:
    """Return the text of a request's body, or "" if it is a form."""
    is_form = mime_of(_content_type(request)) in (URLENCODED, "multipart/form-data")
    return "" if is_form else _body_text(request)


def _content_type(request: Request) -> str:
    return next((value for name, value in request.headers if name.lower() == "content-type"), "")


def _body_text(request: Request) -> str:
    return request.body.decode(errors="backslashreplace")


def _address(method: str, url: str) -> _Address:
    """Return what two requests share if they differ only in the order or the escapes of their queries."""
    path, _, query = url.partition("?")
    return method, path, tuple(sorted(parse_qsl(query, keep_blank_values=True, errors="backslashreplace")))


def _detail(page: SavedPage) -> int:
    return len(page.form) + bool(page.body) + bool(page.parent)


def _lines(texts: list[str]) -> list[str]:
    return [" ".join(text.split()) for text in texts]


def _plain_body(text: str) -> object:
    """Return a body without the spacing and, for JSON, the order of keys that it was written with."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text.split()


def _guess_type(file: str, content: bytes) -> str:
    """Return the type for a page that names none. One that was written by hand seldom declares its UTF-8."""
    mime = FILE_TYPES.guess_type(file)[0] or ""
    try:
        content.decode()
    except UnicodeDecodeError:
        return mime
    return f"{mime}; charset=utf-8"


def _describe(method: str, url: str, form: Form, body: str) -> str:
    sent = ", ".join(f"{name}={value}" for name, values in form.items() for value in values) or body
    return f"{method} {url}" + (f" with {sent[:300]}" if sent else "")
