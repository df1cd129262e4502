"""Parts that are installed only on request."""

import importlib.util

from gleanery.model.errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> None:
    """Raise MissingExtraError, naming the extra to install, unless a module can be imported."""
    if importlib.util.find_spec(module) is None:
        raise MissingExtraError(
            f"{purpose} needs the extra '{extra}'. Install it from the checkout: pip install '.[{extra}]'."
        )
