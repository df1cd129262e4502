"""The loader of Python files in which users write hooks."""

import functools
import sys
import traceback
import types

from gleanery.model.errors import DefinitionError
from gleanery.model.request import digest


@functools.lru_cache(maxsize=64)
def load(source: str, file: str) -> types.ModuleType:
    """Run a file's source as a new module. Raise DefinitionError, with the line, if that fails."""
    module = types.ModuleType(f"gleanery_hooks_{abs(digest(source)):x}")
    sys.modules[module.__name__] = module  # A dataclass looks its module up while it is defined.
    try:
        exec(compile(source, file, "exec"), module.__dict__)
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
        ]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise DefinitionError(
            f"{file}, line {line}: cannot be loaded: {type(error).__name__}: {error}."
        ) from None
    return module
