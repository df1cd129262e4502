"""Calls of `env('NAME')`, by which a definition takes a secret from the environment."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gleanery.inputs.yaml_loader import Yaml
from gleanery.model import urls
from gleanery.page.selectors.xpath import tokens

_TEXT = r"""\s*(?:'[^']*'|"[^"]*")\s*"""
_CALL = re.compile(rf"(?i)\s*env\s*\(({_TEXT}(?:,{_TEXT})*)\)\s*")
_IN_BRACES = re.compile(r"(?i)\{\s*env\s*\(")

_WHERE = "in a page's url, query, headers, data or json, or in a way's fill"


class Secret(NamedTuple):
    """A call of `env`. It is a part of a template, not an XPath function, so no expression can read it."""

    name: str
    origins: tuple[str, ...]  # where it may be sent, besides the origins of the region's URLs


def read_call(source: str, node: Yaml) -> Secret | None:
    """Return the secret that the text between a template's braces names, if it is a call of `env`."""
    if not (call := _CALL.fullmatch(source)):
        return None
    name, *sites = (text.strip()[1:-1].strip() for text in re.findall(_TEXT, call[1]))
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        # It may be the secret itself, so the message does not repeat it.
        raise node.error("must give env() the name of an environment variable, like {env('SITE_PASSWORD')}.")
    return Secret(name, tuple(_origin(site, node) for site in sites))


def refuse_in_xpath(source: str, node: Yaml) -> None:
    """Raise DefinitionError if an XPath expression calls `env`."""
    if any(token["call"] is not None and token["name"].lower() == "env" for token, _ in tokens(source)):
        raise node.error(
            "uses env() where a secret could end up in a record. "
            f"Write it alone in braces, like {{env('NAME')}}, {_WHERE}."
        )


def refuse_in_variables(given: Mapping[str, Yaml]) -> None:
    """Raise DefinitionError if a variable calls `env`, since the call would be sent as plain text."""
    for node in given.values():
        if _IN_BRACES.search(node.text()):
            raise node.error(f"uses env(), but a variable could end up in a record. Use it {_WHERE}.")


def _origin(site: str, node: Yaml) -> str:
    if (url := urls.fetchable(site if "://" in site else f"https://{site}")) is None:
        raise node.error("must name a site after the variable, like {env('NAME', 'login.example')}.")
    return urls.origin(url)
