"""The engine's requests for what is clicked on a page, with passwords kept out of all that is stored."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gleanery.model import secret_references, urls
from gleanery.model.request import Json, Request, Unredacted
from gleanery.model.secret_references import PASSWORD, Grant
from gleanery.page.navigation import postback
from gleanery.page.navigation.forms import Click

MAX_PASSWORDS = 16  # that a request inherits. A site may ask for one on every page, so the oldest are dropped


class RequestBuilder:
    """Builds the requests that one page leads to.

    `parent` is the page's own request. `parent_id` must tell it from other pages that submit the same form.
    """

    def __init__(self, parent: Request, parent_id: object) -> None:
        self._parent, self._parent_id = parent, parent_id
        self._password_count = 0

    def build(
        self,
        click: Click,
        *,
        headers: Iterable[tuple[str, str]] = (),
        context: Json | None = None,
        tag: str = "",
        priority: int = 0,
        grants: Iterable[Grant] = (),
        fixed_values: Sequence[str] = (),
    ) -> Request:
        """Return the request for a click, with the parent as its referrer, and with its cookies and grants.

        The values of password fields are replaced by references. Pass `passwords_of(requests)` as the
        outcome's `passwords`, so that the engine can send them. `fixed_values` are the values that a
        definition spells out, as in `Secrets.fixed`, where a resumed run can find such a password again.
        """
        context = dict(context or {})
        if click.button:
            context[postback.BUTTON] = click.button
        content_type = [("Content-Type", click.content_type)] if click.content_type else []
        request = self._parent.child(
            click.url,
            method=click.method,
            body=click.body,
            headers=(*content_type, *headers),
            context=context,
            tag=tag,
            priority=priority,
            grants=tuple(dict.fromkeys([*self._parent.grants, *grants])),
        )
        return self._redact(request, click, fixed_values) if click.passwords else request

    def _redact(self, request: Request, click: Click, fixed_values: Sequence[str]) -> Request:
        assert click.redacted
        passwords, tags = {}, [request.tag]
        for token, value in click.passwords:
            if (names := set(secret_references.names_in(value))) - {PASSWORD}:  # it is from the environment
                continue
            index = fixed_values.index(value) if value in fixed_values else None
            if not names:
                passwords[Grant(PASSWORD, token, urls.origin(request.url), index)] = value
            # Requests that differ only in a password must stay apart, though not by a digest of it.
            self._password_count += 1
            tags.append(f"{self._parent_id}.{self._password_count}" if index is None else str(index))
        headers = request.headers
        if click.content_type:  # a multipart boundary is made from the values, so it changes with them
            headers = (("Content-Type", click.redacted.content_type), *headers[1:])
        oldest = [grant for grant in request.grants if grant.name == PASSWORD][:-MAX_PASSWORDS]
        return replace(
            request,
            url=click.redacted.url,
            body=click.redacted.body,
            headers=headers,
            tag=" ".join(tags),
            grants=(*(grant for grant in request.grants if grant not in oldest), *passwords),
            unredacted=Unredacted(passwords, request),
        )


def passwords_of(requests: Iterable[Request]) -> dict[Grant, str] | None:
    """Return the passwords that were taken out of these requests, or None if none submits a password."""
    forms = [request.unredacted for request in requests if request.unredacted]
    return {grant: value for form in forms for grant, value in form.passwords.items()} if forms else None
