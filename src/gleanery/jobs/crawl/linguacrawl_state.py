"""The `.state` pickles of a linguacrawl crawl, read without running any code in them."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gleanery.model import urls
from gleanery.model.errors import InputError

VISITED = "linguacrawl fetched it"


class OldState(NamedTuple):
    visited: list[str]
    pending: list[str]


class _DataOnly(pickle.Unpickler):
    """A pickle runs code only through the names that it asks for, and here it gets none but `set`."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("builtins", "__builtin__") and name == "set":
            return set
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def read(path: Path) -> OldState:
    try:
        with path.open("rb") as file:
            state = _DataOnly(file).load()
        visited, pending = list(_urls(state["visited"])), list(_urls(state["pendingurls"]))
    except Exception as error:  # a torn pickle can raise nearly anything
        cause = (
            error
            if isinstance(error, pickle.UnpicklingError | OSError)
            else "it is cut short, or of another kind"
        )
        raise InputError(f"{path}: is not a linguacrawl state, so its site starts afresh: {cause}.") from None
    # linguacrawl also lists as visited the links that it only passed on to other sites.
    domain = path.name.removesuffix(".state").removesuffix(".").lower()
    own = [url for url in visited if urls.within(urls.host(url), domain)]
    # It took the last slash off every path.
    slashed = [
        f"{url}/" for url in own if "?" not in url and "." not in urls.path(url) and not url.endswith("/")
    ]
    return OldState([*own, *slashed], [*pending, *sorted(set(visited) - set(own))])


def _urls(texts: Any) -> Iterator[str]:
    return filter(None, (urls.fetchable(text) for text in texts if isinstance(text, str)))
