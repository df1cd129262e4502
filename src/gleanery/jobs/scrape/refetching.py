"""Which URLs a repeated command must fetch afresh, because the archive's pages cannot be trusted for them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from gleanery.model import urls
from gleanery.model.cookies import Cookie
from gleanery.model.failure import Kind
from gleanery.model.request import Role
from gleanery.model.secrets import Header, Secrets
from gleanery.store import requests
from gleanery.store.database import Db
from gleanery.store.scopes import Scope, State


def credential_marks(secrets: Secrets) -> dict[str, str]:
    """Return a mark for each site that has cookies or headers, which changes when they do.

    A mark is stored, so it is slow to work out and too short to tell a secret from its many wrong guesses.
    """
    by_site = defaultdict(list)
    credentials: list[Header | Cookie] = [*secrets.headers, *secrets.cookies]
    for given in credentials:
        by_site[urls.site(f"http://{given.domain}/")].append((given.domain, given.name, given.value))
    return {
        site: hashlib.pbkdf2_hmac("sha256", ascii(sorted(given)).encode(), site.encode(), 1000, 4).hex()
        for site, given in by_site.items()
    }


def with_new_credentials(db: Db, run: int, kept: list[Scope], sites: Collection[str]) -> set[str]:
    """Return the URLs that had an answer from a site whose cookies or headers are new.

    Any page may have been the signed-out one. Only a URL that got its expected files is known to be whole.
    """
    asked, with_files = set(), set()
    for entry in requests.of_scopes(db, run, [scope.name for scope in kept] if sites else []):
        request = entry.request
        if entry.state is requests.State.DONE and urls.site(request.url) in sites:
            asked.add(request.scope)
            if request.role is Role.DOWNLOAD and request.context["expected"]:
                with_files.add(request.scope)
    return asked - (with_files & {scope.name for scope in kept if scope.state == State.DONE})


def signed_out(db: Db, run: int, failed: Iterable[str], sites: Collection[str]) -> set[str]:
    """Return the URLs that a site with a login sent to another page, which a retry would only fetch again."""
    return {
        entry.request.scope
        for entry in requests.of_scopes(db, run, failed if sites else [])
        if entry.failure and entry.request.via and entry.queue in sites
        if entry.failure.kind is Kind.EXPIRED
        or (entry.failure.kind is Kind.CONTENT and "expected" in entry.request.context)
    }


def paged_by_session(db: Db, run: int, names: Iterable[str]) -> set[str]:
    """Return the listings that got several pages by one request, of which the archive gives only the last."""
    answers = Counter(
        (entry.request.scope, entry.request.fingerprint)
        for entry in requests.of_scopes(db, run, names)
        if entry.capture and not entry.location and "link" not in entry.request.context
        if entry.request.role is Role.PAGE
    )
    return {scope for (scope, _), number in answers.items() if number > 1}
