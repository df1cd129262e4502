"""Decoding CSS, and replacing the URLs in it."""

from collections.abc import Callable, Collection
from typing import Any

import tinycss2
import webencodings
from tinycss2.bytes import decode_stylesheet_bytes
from tinycss2.serializer import serialize_string_value

from gleanery.model.errors import ContentError
from gleanery.page.replay import selectors

_URL_FUNCTIONS = ("url", "src", "image-set", "-webkit-image-set")

Replace = Callable[[str, bool], str]  # gets a URL, and whether it is imported as a style sheet


def decode(content: bytes, charset: str | None, of_page: str) -> str:
    """Return a style sheet's text. `of_page` is its page's encoding, which applies if it declares none."""
    return str(decode_stylesheet_bytes(content, charset, webencodings.lookup(of_page))[0])


def rewrite(css: str, replace: Replace, tags: Collection[str] = ()) -> str:
    """Return CSS for a copy, with each URL replaced. `tags` are those that the copy may have replaced.

    Raises ContentError if it cannot be parsed or written again.
    """
    try:
        _walk(tokens := tinycss2.parse_component_value_list(css), replace)
        selectors.rewrite_rules(tokens, tags)
        return str(tinycss2.serialize(tokens))
    except RecursionError:
        raise ContentError("its CSS is nested too deeply") from None
    except ValueError:
        raise ContentError("its CSS has an endless number") from None


def _walk(tokens: list[Any], replace: Replace, rule: str = "", function: str = "") -> None:
    for token in tokens:
        if token.type == "at-keyword":
            rule = token.lower_value
        elif token == ";" or token.type == "{} block":
            rule = ""
        if rule == "namespace":  # it looks like a URL, and is only a name
            continue
        if token.type == "url" or (
            token.type == "string" and (rule == "import" or function in _URL_FUNCTIONS)
        ):
            quoted = f'"{serialize_string_value(replace(token.value, rule == "import"))}"'
            token.representation = f"url({quoted})" if token.type == "url" else quoted
        elif token.type == "function":
            _walk(token.arguments, replace, rule if token.lower_name == "url" else "", token.lower_name)
        elif token.type.endswith("block"):
            _walk(token.content, replace)
