"""A request as it goes on the wire, with each secret in place of its reference."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import quote, quote_plus

import webencodings

from gleanery.fetch import secret_search
from gleanery.model import secret_references, urls
from gleanery.model.failure import Failure, Kind
from gleanery.model.request import Request
from gleanery.model.secret_references import REFERENCE, Grant

Escape = Callable[[bytes], bytes]

_LEFT_IN_URLS = "!$%&'()*+,/:;=?@[]^|"
_XML_MARKS = re.compile(rb"[&<>\"']")
_BASIC = re.compile(r"(?i)(basic +)(.*:.*)")


class Substitution:
    """The insertion of secrets into one request. `values` has the secret of each grant, where known."""

    def __init__(self, request: Request, values: Mapping[Grant, str]) -> None:
        self._request = request
        self._values = {
            (grant.name, grant.token): values.get(grant)
            for grant in request.grants
            if secret_references.is_same_site(grant.origin, request.url)
        }
        self._headers = [(name, value) for name, value in request.headers if not self._withheld(value)]

    def refusal(self) -> Failure | None:
        """Return why the request cannot be made, if it cannot."""
        request = self._request
        body = request.body.decode("latin-1")
        if withheld := self._withheld(body):  # sent without the secret, it would ask for something else
            secret = "a password" if withheld["name"] == secret_references.PASSWORD else withheld["name"]
            origin = urls.origin(request.url)
            return Failure(Kind.REDIRECT, f"it would send {secret} to {origin}, for which it is not meant")
        headers = (value for _, value in self._headers)
        cookies = (cookie.value for cookie in request.cookies)
        for reference in REFERENCE.finditer(" ".join([request.url, body, *headers, *cookies])):
            if self._values.get(_key(reference), "") is None:
                return Failure(Kind.EXPIRED, "its password was known only to a worker that has ended")
        return None

    def for_the_wire(self) -> Request:
        """Return the request with its secrets. One that may not go to this site stays a placeholder."""
        request = self._request
        return replace(
            request,
            url=self._url(request.url),
            body=self._text(request.body.decode("latin-1"), self._body_escape(), in_form=True).encode(
                "latin-1"
            ),
            headers=tuple((name, self._header(name, value)) for name, value in self._headers),
            cookies=tuple(
                cookie._replace(name=self._text(cookie.name), value=self._text(cookie.value))
                for cookie in request.cookies
            ),
            referrer=self._url(request.referrer),
        )

    def for_the_archive(self) -> Request:
        """Return the same request with placeholders for its secrets."""
        request = self._request
        plain = secret_references.to_placeholders
        return replace(
            request,
            url=plain(request.url),
            body=secret_references.bytes_to_placeholders(request.body),
            headers=tuple((name, plain(value)) for name, value in self._headers),
            cookies=tuple(
                cookie._replace(name=plain(cookie.name), value=plain(cookie.value))
                for cookie in request.cookies
            ),
            referrer=plain(request.referrer),
        )

    def _withheld(self, text: str) -> re.Match[str] | None:
        """Return the first reference to a secret that may not go to this request's site."""
        return next(
            (reference for reference in REFERENCE.finditer(text) if _key(reference) not in self._values), None
        )

    def _url(self, url: str) -> str:
        path, mark, query = url.partition("?")
        return self._text(path, _in_url) + mark + self._text(query, _in_url, in_form=True)

    def _header(self, name: str, value: str) -> str:
        filled = self._text(value.encode().decode("latin-1")).encode("latin-1").decode(errors="replace")
        if filled != value and name.lower() == "authorization" and (basic := _BASIC.fullmatch(filled)):
            return basic[1] + base64.b64encode(basic[2].encode()).decode()  # a definition cannot encode it
        return filled

    def _body_escape(self) -> Escape:
        """Return how the body escapes text. Of two Content-Type headers, the later one decides."""
        for kind in (value.lower() for name, value in self._headers[::-1] if name.lower() == "content-type"):
            if "json" in kind:
                return _in_json
            if "xml" in kind:
                return _in_xml
            if "urlencoded" in kind:
                return _in_form
        return bytes

    def _text(self, text: str, escape: Escape = bytes, *, in_form: bool = False) -> str:
        """Fill in a text that has a character for each byte. `escape` is for what is not percent-encoded."""

        def fill(reference: re.Match[str]) -> str:
            forms = secret_search.forms_of(value) if (value := self._values.get(_key(reference))) else ()
            if int(reference["form"]) >= len(forms):
                return reference[0]
            data = bytes(
                webencodings.encode(
                    forms[int(reference["form"])].text, reference["charset"], "xmlcharrefreplace"
                )
            )
            depth = secret_references.depth_of(reference)
            for _ in range(depth):
                data = _in_form(data) if in_form else quote(data, safe="").encode()
            return (data if depth else escape(data)).decode("latin-1")

        return secret_references.to_placeholders(REFERENCE.sub(fill, text))  # no reference is ever sent


def _key(reference: re.Match[str]) -> tuple[str, str]:
    return reference["name"], reference["token"]


def _in_url(data: bytes) -> bytes:
    return quote(data, safe=_LEFT_IN_URLS).encode()


def _in_form(data: bytes) -> bytes:
    return quote_plus(data, safe="*").replace("~", "%7E").encode()


def _in_json(data: bytes) -> bytes:
    return json.dumps(data.decode(errors="replace"))[1:-1].encode()


def _in_xml(data: bytes) -> bytes:
    return _XML_MARKS.sub(lambda mark: b"&#%d;" % ord(mark[0]), data)
