"""What commands print. A job may have a module here, under its name, with `describe` and `show`."""

import importlib
import importlib.util
from types import ModuleType


def for_job(name: str) -> ModuleType:
    """Return the module that prints a job's progress and report, or else the one that serves any job."""
    is_own = importlib.util.find_spec(f"{__name__}.{name}") is not None
    return importlib.import_module(f"{__name__}.{name if is_own else 'common'}")
