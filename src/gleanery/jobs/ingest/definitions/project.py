"""A project's files, read from its folder or from the copies that a run stored."""

import csv
import functools
import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from gleanery.inputs import hooks, yaml_loader
from gleanery.inputs.suggestions import suggest
from gleanery.inputs.table import read_table
from gleanery.inputs.text import read_text
from gleanery.inputs.yaml_loader import Yaml
from gleanery.model.errors import DefinitionError, InputError

SETTINGS, REGIONS, VENDORS, SCHEMAS = "project", "regions", "vendors", "schemas"
SHIPPED = Path(__file__).parent.parent / SCHEMAS

_SUFFIXES = (".yaml", ".yml")
_HEADING = re.compile(r"(?i)(sur|last|first|full|family|given)?[ _]?names?|last|first")

_parse = functools.lru_cache(maxsize=256)(
    yaml_loader.parse
)  # so that a vendor's regions share what is compiled


class Project:
    """The files of a project. Paths are relative to its folder, with forward slashes."""

    def __init__(
        self, folder: Path, texts: Mapping[str, str] | None = None, hooks: Collection[str] | None = None
    ) -> None:
        """With `texts`, the files' contents by path, the folder is not read.

        With `hooks`, a definition may name only those Python functions.
        """
        self.folder, self._is_stored, self.hooks = folder, texts is not None, hooks
        self.texts = dict(texts or {})
        self._names: dict[str, dict[str, str]] = {}

    @classmethod
    def open(cls, folder: Path) -> "Project":
        """Return the project in a folder. Raise InputError if the folder has no `regions/`."""
        if not (folder / REGIONS).is_dir():
            raise InputError(
                f"{folder}: is not a project, as it holds no {REGIONS}/ folder. Make one with gleanery new."
            )
        return cls(folder)

    def names(self, kind: str) -> dict[str, str]:
        """Return the paths of the YAML files in a subfolder, by their stems in lower case.

        `kind` is the subfolder, or "" for the project's folder. Schemas include those that ship with
        gleanery.
        """
        if kind not in self._names:
            paths: dict[str, str] = {}
            for path in self._paths(kind):
                name, suffix = posixpath.splitext(posixpath.basename(path).lower())
                if (
                    suffix in _SUFFIXES
                    and not name.startswith((".", "~"))
                    and paths.setdefault(name, path) != path
                ):
                    raise DefinitionError(f"{self.folder / path}: has the name of {paths[name]}. Rename one.")
            if kind == SCHEMAS:
                for shipped in sorted(SHIPPED.glob("*.yaml")):
                    if shipped.stem not in paths:
                        paths[shipped.stem] = f"{SCHEMAS}/{shipped.name}"
                        self.texts[paths[shipped.stem]] = read_text(shipped)
            self._names[kind] = paths
        return self._names[kind]

    def choose(self, codes: list[str]) -> list[str]:
        """Return the codes of the named regions, or of all if none is named.

        Raise InputError for a region that the project lacks.
        """
        known = self.names(REGIONS)
        chosen = [re.sub(r"\.ya?ml$", "", Path(code).name.lower()) for code in codes] or list(known)
        if not known:
            raise InputError(f"{self.folder / REGIONS}: holds no region. Add one with gleanery new.")
        for code in chosen:
            if code not in known:
                raise InputError(f"{self.folder / REGIONS}: holds no region {code!r}. {suggest(code, known)}")
        return list(dict.fromkeys(chosen))

    def text(self, path: str) -> str:
        """Return a file's text, which is read only once."""
        if path not in self.texts:
            self.texts[path] = read_text(self.folder / path)
        return self.texts[path]

    def yaml(self, path: str) -> Yaml:
        """Return a parsed YAML file. A file with nothing but comments is an empty mapping."""
        if all(line.strip()[:1] in ("", "#") for line in self.text(path).split("\n")):
            return Yaml({}, "the file", str(self.folder / path), 1)
        return _parse(self.text(path), str(self.folder / path))

    def find(self, name: str, node: Yaml) -> str:
        """Return the path of a file that `node` names. Raise DefinitionError if the project lacks it."""
        path = posixpath.normpath(name.replace("\\", "/"))
        if path.startswith(("/", "../")):
            raise node.error(f"names {name}, which lies outside the project. Move it inside.")
        if path not in self.texts and (self._is_stored or not (self.folder / path).is_file()):
            raise node.error(
                f"names {name}, and {self.folder / path} is not there. Give its path in the project."
            )
        return path

    def _paths(self, kind: str) -> list[str]:
        if self._is_stored:
            return [path for path in self.texts if (path.partition("/")[0] if "/" in path else "") == kind]
        files = (self.folder / kind).rglob("*") if kind else self.folder.iterdir()
        return sorted(path.relative_to(self.folder).as_posix() for path in files if path.is_file())


@functools.lru_cache(maxsize=64)
def name_list(text: str, file: str) -> list[Any]:
    """Return the entries of a `list` file: its lines or, for a CSV file with several columns, its rows."""
    lines = [line.strip() for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    try:
        names = _cells(lines) if file.lower().endswith((".csv", ".tsv")) else _below_heading(lines)
    except csv.Error as error:
        raise DefinitionError(f"{file}: is not valid CSV: {error}. Check its quotes.") from None
    if not names:
        raise DefinitionError(f"{file}: holds no name. Put one on each line.")
    return names


def _cells(lines: list[str]) -> list[Any]:
    headings, rows = read_table("\n".join(lines))
    if sum(map(bool, headings)) < 2:
        return _below_heading(["".join(row) for row in (headings, *rows) if row])
    if _HEADING.fullmatch(lines[0]) and not any(map(_HEADING.search, headings)):
        return [line.strip('"') for line in lines[1:]]  # names like Doe, Jane, whose commas are not quoted
    return [dict(zip(headings, row, strict=False)) for row in rows]


def _below_heading(lines: list[str]) -> list[str]:
    heading = next((place for place, line in enumerate(lines[:3]) if _HEADING.fullmatch(line)), -1)
    return lines[heading + 1 :]


def hook(source: str, file: str, name: str, node: Yaml) -> Callable[[str], Any]:
    """Return the function `name` from a hook file's source. Raise DefinitionError if it is not defined."""
    functions = {key: value for key, value in vars(hooks.load(source, file)).items() if callable(value)}
    if name not in functions:
        raise node.error(f"names {name!r}, which {file} does not define. {suggest(name, functions)}")
    function: Callable[[str], Any] = functions[name]
    return function
