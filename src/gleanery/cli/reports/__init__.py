"""The output of commands.

A job may have a module here, under the job's name, with `describe(progress)` and `show(report)`. `common`
serves any job that has none.
"""

import importlib
import importlib.util
from types import ModuleType


def for_job(name: str) -> ModuleType:
    """Return the module that prints a job's progress and report, which is `common` unless it has its own."""
    has_module = importlib.util.find_spec(f"{__name__}.{name}") is not None
    return importlib.import_module(f"{__name__}.{name if has_module else 'common'}")
