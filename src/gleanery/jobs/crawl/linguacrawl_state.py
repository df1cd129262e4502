"""The `.state` pickles of a linguacrawl crawl, read without running any code in them."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gleanery.model import urls
from gleanery.model.errors import InputError

VISITED = "linguacrawl fetched it"


class LinguacrawlState(NamedTuple):
    """The URLs of one site that linguacrawl has fetched, and those that it had yet to fetch."""

    visited: list[str]
    pending: list[str]


class _DataUnpickler(pickle.Unpickler):
    """An unpickler that resolves no name but `set`, since a pickle runs code only through names."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("builtins", "__builtin__") and name == "set":
            return set
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def read(path: Path) -> LinguacrawlState:
    """Return the state in a `.state` file. Raise InputError if the file is not one of linguacrawl's."""
    try:
        with path.open("rb") as file:
            state = _DataUnpickler(file).load()
        visited, pending = list(_urls(state["visited"])), list(_urls(state["pendingurls"]))
    except Exception as error:  # A truncated pickle can raise nearly anything.
        cause = (
            error
            if isinstance(error, pickle.UnpicklingError | OSError)
            else "it is cut short, or of another kind"
        )
        raise InputError(f"{path}: is not a linguacrawl state, so its site starts afresh: {cause}.") from None
    # linguacrawl also lists as visited the links that it only passed on to other sites.
    domain = path.name.removesuffix(".state").removesuffix(".").lower()
    on_site = [url for url in visited if urls.within(urls.host(url), domain)]
    # linguacrawl strips the last slash from every path, so both forms count as visited.
    slashed = [
        f"{url}/" for url in on_site if "?" not in url and "." not in urls.path(url) and not url.endswith("/")
    ]
    return LinguacrawlState([*on_site, *slashed], [*pending, *sorted(set(visited) - set(on_site))])


def _urls(texts: Any) -> Iterator[str]:
    return filter(None, (urls.fetchable(text) for text in texts if isinstance(text, str)))
