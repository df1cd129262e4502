"""A project that Python code gives as a dict. It stands for the files that a run stores."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gleanery.inputs import dicts
from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.project import REGIONS, SCHEMAS, SETTINGS, VENDORS, Project
from gleanery.jobs.ingest.definitions.region import PROJECT_KEYS
from gleanery.model.errors import DefinitionError, InputError

FILES = "files"
_PARTS = (REGIONS, VENDORS, SCHEMAS, FILES)


class DictProject(Project):
    """The keys of `project.yaml`, with `regions`, `vendors` and `schemas` by name, and `files` by path."""

    def __init__(self, project: Mapping[str, Any]) -> None:
        for key in map(str, project):
            if key not in _PARTS and key.lower() not in PROJECT_KEYS:
                known = [*_PARTS, *PROJECT_KEYS]
                raise DefinitionError(f"project: {key} is not a key of a project. {suggest(key, known)}")
        settings = {key: value for key, value in project.items() if key not in _PARTS}
        texts = {f"{SETTINGS}.yaml": dicts.as_yaml(settings, "project")}
        self._places = {f"{SETTINGS}.yaml": "project"}  # how messages name each file that a dict stands for
        for kind in (REGIONS, VENDORS, SCHEMAS):
            for name, keys in _part(project, kind, Mapping, "{'name': {...}}").items():
                place = f"project[{kind!r}][{name!r}]"
                if (path := f"{kind}/{str(name).lower()}.yaml") in texts:
                    raise DefinitionError(f"{place}: has the name of {self._places[path]}. Rename one.")
                if not re.fullmatch(r"\w[\w.-]*", str(name)):
                    raise DefinitionError(f"{place}: is not a plain name. Use letters, digits, - and _.")
                texts[path], self._places[path] = dicts.as_yaml(keys, place), place
        if not project.get(REGIONS):
            raise DefinitionError("project: has no regions. Add them, like 'regions': {'name': {...}}.")
        files = _part(project, FILES, str, "{'names.txt': 'the text'}")
        super().__init__(Path(), {Path(str(path)).as_posix(): text for path, text in files.items()} | texts)
        self._trees: dict[str, Yaml] = {}

    def yaml(self, path: str) -> Yaml:
        if path not in self._trees:
            tree = super().yaml(path)
            self._trees[path] = dicts.placed(tree, self._places[path]) if path in self._places else tree
        return self._trees[path]

    @contextlib.contextmanager
    def naming_keys(self) -> Iterator[None]:
        """Make an error about a whole file name the dict that stands for that file."""
        try:
            yield
        except InputError as error:
            message = str(error).replace("Add a line like", "Add a key like")
            for path, place in self._places.items():
                message = re.sub(rf"(?m)^{re.escape(path)}(, line \d+)?:", lambda _: f"{place}:", message)  # noqa: B023
            raise type(error)(message) from None


def _part(project: Mapping[str, Any], key: str, kind: type, example: str) -> Mapping[Any, Any]:
    part = project.get(key) or {}
    if not isinstance(part, Mapping) or not all(isinstance(value, kind) for value in part.values()):
        raise DefinitionError(f"project: {key} must be a dict like {example}.")
    return part
