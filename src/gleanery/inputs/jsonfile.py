"""JSON files that people write by hand."""

import json
from pathlib import Path
from typing import Any

from gleanery.inputs.text import read_text
from gleanery.model.errors import InputError

MAX_DEPTH = 100


def read_json(path: Path) -> Any:
    """Return the data in a JSON file. Raise InputError if it cannot be read or parsed."""
    return parse_json(read_text(path), str(path))


def parse_json(text: str, path: str) -> Any:
    """Return the data in a JSON text. Raise InputError with `path`, the position and a likely fix."""
    try:
        _check_depth(data := json.loads(text))
        json.dumps(data, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: is not JSON. {_suggest_fix(error)}"
        ) from None
    except UnicodeEncodeError:
        raise InputError(f"{path}: has half of a \\u surrogate pair. Write the character itself.") from None
    except RecursionError:
        raise InputError(
            f"{path}: is nested over {MAX_DEPTH} deep. Check that it is the right file."
        ) from None
    except ValueError:
        raise InputError(
            f"{path}: has a number with too many digits. Check that it is the right file."
        ) from None
    return data


def _check_depth(data: Any, depth: int = 0) -> None:
    """Raise RecursionError for data that the parser manages, but that would overflow when it is stored."""
    if depth > MAX_DEPTH:
        raise RecursionError
    for part in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        _check_depth(part, depth + 1)


def _suggest_fix(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "The file is empty."
    if "escape" in error.msg:
        return "Write each backslash twice, as in \\\\. or \\\\d."
    if "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("}", "]"))):
        return "Remove the comma before the closing bracket."
    if after.startswith(("//", "/*", "#")):
        return 'JSON has no comments: use a "comment" key.'
    if after.startswith(("'", "“", "”")):
        return 'Use straight double quotes (").'
    if "',' delimiter" in error.msg:
        return (
            "A comma is missing here, or a quote or a bracket is."
            if after
            else "A closing bracket is missing."
        )
    return f"{error.msg.removesuffix(' at').removesuffix(' starting')}."
