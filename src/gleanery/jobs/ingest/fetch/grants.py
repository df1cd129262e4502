"""Which secrets a region's requests may carry, and to which sites."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.pages import Fields
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.secrets import Secret
from gleanery.jobs.ingest.definitions.templates import Template
from gleanery.model import secret_references, urls
from gleanery.model.errors import ContentError
from gleanery.model.secret_references import Grant
from gleanery.page.selectors.xpath import Query

_WHOLE_HOST = re.compile(r"(?i)\s*https?://[^/?#]+[/?#]")


class FixedField(NamedTuple):
    """A field whose value the definition spells out, by itself or through `vars`."""

    name: str
    value: str
    where: str


def for_secrets(region: Region, secrets: Iterable[Secret], url: str, token: str) -> list[Grant]:
    """Return a grant for each secret that may go to this URL. A page never decides where one goes."""
    return [
        Grant(secret.name, token, origin)
        for secret in secrets
        if any(secret_references.is_same_site(named, url) for named in (*secret.origins, *_origins(region)))
        for origin in (urls.origin(url), *secret.origins)
    ]


def require(region: Region, templates: Iterable[Template], url: str, token: str) -> list[Grant]:
    """Return the grants for the secrets in these templates. Raises ContentError if `url` may not get one."""
    grants = []
    for template in templates:
        for secret in template.secrets:
            if not (granted := for_secrets(region, [secret], url, token)):
                origin = urls.origin(url)
                raise ContentError(
                    f"it would send {secret.name} to {origin}, which the definition does not name. "
                    f"If that is right, write env('{secret.name}', '{origin}') ({template.where})"
                )
            grants += granted
    return grants


def fixed_fields(region: Region) -> list[FixedField]:
    """Return the fields of forms and queries that have the same value on every visit."""
    fixed = []
    for name, templates in (entry for fields in _all_fields(region) for entry in fields.items()):
        for template in templates:
            text, is_whole = _fixed_start(template, region.variables)
            if text and is_whole:
                fixed.append(FixedField(name, text, template.where))
    return fixed


def _all_fields(region: Region) -> Iterator[Fields]:
    for page in region.pages.values():
        yield from (follow.fill for follow in (*page.follows, *page.next, *page.narrow))
        if page.address:
            yield page.address.query
            if isinstance(page.address.data, Mapping):
                yield page.address.data


def _origins(region: Region) -> Iterator[str]:
    """Yield the origin of each page's URL whose host the definition spells out."""
    for address in (page.address for page in region.pages.values() if page.address):
        text, is_whole = _fixed_start(address.url, region.variables)
        if (is_whole or _WHOLE_HOST.match(text)) and (url := urls.fetchable(text)):
            yield urls.origin(url)


def _fixed_start(template: Template, variables: Mapping[str, str]) -> tuple[str, bool]:
    """Return a template's text up to the first part that may vary, and whether that is all of it."""
    text, fixed = "", {f"${name}": value for name, value in variables.items()}
    for part in template.parts:
        if isinstance(part, str):
            text += part
        elif isinstance(part, Query) and part.source.strip() in fixed:
            text += fixed[part.source.strip()]
        else:
            return text, False
    return text, True
