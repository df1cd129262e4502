"""Secrets taken out of a response, before a handler reads it and before anything of it is stored.

The handler sees references where the site repeated a secret, so the links that it follows still work.
What is archived, and what the handler found, has placeholders. See `model/secret_references.py`.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import webencodings

from gleanery.engine.commit import FetchResult
from gleanery.fetch import secret_search
from gleanery.model import secret_references, urls
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.errors import ContentError
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import Item
from gleanery.model.request import Request
from gleanery.model.secret_references import PASSWORD, Grant, bytes_to_placeholders, to_placeholders
from gleanery.model.secrets import Secrets
from gleanery.model.settings import Settings
from gleanery.page.navigation import postback

Rewrite = Callable[[bytes], bytes]

_OF_THE_ORIGINAL = re.compile(
    rb"(?im)^(?:content-(?:length|encoding|md5|digest)|transfer-encoding|(?:repr-)?digest)\s*:.*\n"
)
# What says how to read a response: the status, the name of each field, and the whole of these fields.
_FRAMING = re.compile(
    rb"(?im)(\AHTTP/\S+ +\d+|^(?:content-(?:length|encoding)|transfer-encoding|retry-after)\s*:.*"
    rb"|^content-type\s*:[^;\n]*|^[\w-]+:)"
)
_DECLARED_CHARSET = re.compile(rb"""(?i)(?:charset|encoding)\s*=\s*["']?([\w.:-]+)""")
_IN_A_QUERY = re.compile(rb"(?:[?&]|&amp;|\\u0026)[\w.-]+=\Z")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}


class Redactor:
    """Knows a worker's secrets, and keeps them out of what the worker stores."""

    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings, self._secrets = settings, secrets
        self._passwords: dict[str, str] = {}  # by token. Those that came from a page are nowhere else

    def concerns(self, request: Request) -> bool:
        """Return whether the response to this request may repeat a secret."""
        return bool(request.grants) or request.profile in self._secrets.variables

    def remember(self, passwords: Mapping[Grant, str]) -> None:
        """Keep in memory the passwords that a page's forms are to send."""
        self._passwords |= {grant.token: value for grant, value in passwords.items()}

    def values(self, request: Request, grants: Iterable[Grant]) -> dict[Grant, str]:
        """Return the secret of each of these grants that this worker knows."""
        found: dict[Grant, str] = {}
        for grant in grants:
            if grant.name != PASSWORD:
                value = self._secrets.variables.get(request.profile, {}).get(grant.name)
            elif grant.fixed is not None:
                value = dict(enumerate(self._secrets.fixed.get(request.profile, ()))).get(grant.fixed)
            else:
                value = self._passwords.get(grant.token)
            found |= {grant: value} if value else {}
        return found

    def redact(
        self, request: Request, capture: Capture, more: Iterable[Grant] = ()
    ) -> tuple[Request, Capture]:
        """Return the request with a grant for each secret that was repeated, and the capture without them.

        `more` has the grants of passwords that the request itself does not know of yet.
        """
        search = _Search(self._sought(request, [*request.grants, *more]), request, capture.head)
        head = _rewrite_head(capture.head, search.replace)
        failure = _rewrite_failure(capture.failure, search.replace)
        capture = replace(capture, head=head, failure=failure, echoed=_changed_fields(capture.head, head))
        capture = self._redact_body(request, capture, search)
        # A site that shows a secret knows it, so it may have it back.
        shown = [(grant, grant._replace(origin=urls.origin(request.url))) for grant in search.found]
        grants = dict.fromkeys([*request.grants, *(grant for pair in shown for grant in pair)])
        return replace(request, grants=tuple(grants)), replace(capture, url=request.url)

    def _sought(self, request: Request, grants: list[Grant]) -> dict[Grant, str]:
        """Return the secrets to look for, each with the grant whose token its references are to have.

        An ordinary word counts only if it is from the environment and has been sent. Otherwise it is
        the page's own, and redacting it would spoil the page and give the secret away.
        """
        origin, sent = urls.origin(request.url), {grant.name for grant in grants} - {PASSWORD}
        names = self._secrets.variables.get(request.profile, {}).keys() - sent
        unsent = [Grant(name, secret_references.new_token(), origin) for name in sorted(names)]
        newest = {value: grant for grant, value in self.values(request, [*unsent, *grants]).items()}
        return {
            grant: value
            for value, grant in newest.items()
            if grant.name in sent or not secret_search.is_ordinary(value)
        }

    def _redact_body(self, request: Request, capture: Capture, search: "_Search") -> Capture:
        try:
            content = b"".join(capture.decoded(self._settings.size_limit(request.role)))
        except ContentError as error:  # what cannot be searched cannot be kept
            return _without_body(capture, str(error))
        search.expect_charset_of(content)
        search.uncertain.clear()
        redacted = _rewrite_content(content, capture.head, search.replace)
        if search.uncertain:
            return _without_body(
                capture,
                f"it holds the value of {min(search.uncertain)}, which is too short or ordinary to tell from "
                "the page's own text, so it was not read or kept. Use a longer secret, of letters and digits",
            )
        return capture if redacted == content else _with_body(capture, redacted)


class _Search:
    """Replaces the secrets in the parts of one response, and notes which it has found."""

    def __init__(self, secrets: Mapping[Grant, str], request: Request, head: Head) -> None:
        self._secrets = secrets
        self.found: dict[Grant, None] = {}
        self.uncertain: set[str] = set()  # the names of those that may have been the page's own words
        sent = secret_references.REFERENCE.finditer(request.url + request.body.decode("latin-1"))
        self._labels = ["utf-8", head.charset or "", *(found["charset"] for found in sent), "windows-1252"]

    def expect_charset_of(self, content: bytes) -> None:
        self._labels += [label.decode() for label in _DECLARED_CHARSET.findall(content[:2048])]

    def replace(self, data: bytes) -> bytes:
        names = (found.name for found in map(webencodings.lookup, self._labels) if found)
        charsets = tuple(name for name in dict.fromkeys(names) if not name.startswith(("utf-16", "repl")))
        every = [
            (occurrence, grant)
            for grant, secret in self._secrets.items()
            for occurrence in secret_search.find(data, secret, charsets)
        ]
        pieces, end = [], 0
        for occurrence, grant in sorted(every, key=lambda pair: (pair[0].start, -pair[0].end, pair[0].form)):
            if occurrence.start >= end:
                text = secret_references.reference(
                    grant.name, grant.token, occurrence.form, occurrence.charset, occurrence.depth
                )
                pieces += [data[end : occurrence.start], text.encode()]
                end = occurrence.end
                self._note(grant, occurrence, data)
        return b"".join([*pieces, data[end:]])

    def _note(self, grant: Grant, occurrence: secret_search.Occurrence, data: bytes) -> None:
        self.found[grant] = None
        secret = self._secrets[grant]
        is_text = (
            secret_search.is_ordinary(secret)
            and not secret_search.forms_of(secret)[occurrence.form].is_encoded
        )
        # In a link's query it does no harm, since the link is followed as it was written.
        if is_text and not _IN_A_QUERY.search(data[max(occurrence.start - 100, 0) : occurrence.start]):
            self.uncertain.add(grant.name)


def for_storage(result: FetchResult) -> FetchResult:
    """Return the result with placeholders for references, in all but the requests that it leads to."""
    if capture := result.capture:
        head = _rewrite_head(capture.head, bytes_to_placeholders)
        capture = replace(capture, url=to_placeholders(capture.url), head=head)
        if "body" in capture.echoed:
            content = _rewrite_content(b"".join(capture.body), head, bytes_to_placeholders)
            capture = _with_body(capture, content)
    update = result.update._replace(
        failure=_rewrite_failure(result.update.failure, bytes_to_placeholders),
        note=to_placeholders(result.update.note),
        location=to_placeholders(result.update.location),
    )
    outcome = replace(result.outcome, items=[_plain_item(item) for item in result.outcome.items])
    robots = result.robots and result.robots._replace(text=to_placeholders(result.robots.text))
    return replace(result, update=update, capture=capture, outcome=outcome, robots=robots)


def _plain_item(item: Item) -> Item:
    data = json.loads(to_placeholders(json.dumps(item.data)))
    return item._replace(data=data, text=bytes_to_placeholders(item.text))


def _rewrite_failure(failure: Failure | None, rewrite: Rewrite) -> Failure | None:
    return failure and replace(failure, reason=rewrite(failure.reason.encode(errors="replace")).decode())


def _rewrite_head(head: Head, rewrite: Rewrite) -> Head:
    pieces = _FRAMING.split(head.raw)
    pieces[::2] = map(rewrite, pieces[::2])
    return Head(b"".join(pieces))


def _rewrite_content(content: bytes, head: Head, rewrite: Rewrite) -> bytes:
    """Rewrite a decoded body, also where it is in UTF-16 or states the lengths of its parts."""
    declared = webencodings.lookup(head.charset or "")
    charset = _UTF_16.get(content[:2]) or (declared.name if declared else "")
    if charset.startswith("utf-16"):
        before = content.decode(charset, "replace").encode()
        return content if (after := rewrite(before)) == before else after.decode().encode(charset)
    return postback.rewrite_parts(content, rewrite) or rewrite(content)


def _changed_fields(before: Head, after: Head) -> tuple[str, ...]:
    return tuple(name for name, values in after.fields.items() if values != before.fields.get(name))


def _with_body(capture: Capture, content: bytes) -> Capture:
    """Return the capture with this body, uncompressed, and without the fields that described the old one."""
    fields = _OF_THE_ORIGINAL.sub(b"", capture.head.raw).rstrip(b"\r\n")
    head = Head(b"%b\r\nContent-Length: %d\r\n\r\n" % (fields, len(content)))
    echoed = tuple(dict.fromkeys([*capture.echoed, "body"]))
    return replace(capture, head=head, body=Body([content]), echoed=echoed)


def _without_body(capture: Capture, reason: str) -> Capture:
    """Its record is marked as truncated, so that nobody who reads it later takes it for an empty page."""
    failure = capture.failure or (None if capture.head.location else Failure(Kind.CONTENT, reason))
    return replace(_with_body(capture, b""), failure=failure, truncated=capture.truncated or "unspecified")
