"""A spec that Python code gives as a dict."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from gleanery.inputs.urllist import parse_url
from gleanery.jobs.archive.specs.spec import Resource, Spec, read_timestamp
from gleanery.model.errors import DefinitionError, InputError

_ANY_URL = "https://example.org/"


def spec_of(given: Mapping[str, Any]) -> Spec:
    """Return the spec with a dict's `resources` and `timestamp`, whose other keys are its properties.

    A resource is a URL, or a dict of `url`, `label` and properties. Raises DefinitionError, naming the key.
    """
    keys = dict(given)
    resources, timestamp = _as_list(keys.pop("resources", None)), keys.pop("timestamp", None)
    if not resources:
        raise DefinitionError(f"spec: has no resources. Add them, like 'resources': ['{_ANY_URL}'].")
    try:
        timestamp = read_timestamp(str(timestamp)) if timestamp else ""
    except InputError as error:
        raise DefinitionError(f"spec['timestamp']: {error}") from None
    listed = [_resource(one, f"spec['resources'][{index}]") for index, one in enumerate(resources)]
    return Spec(listed, timestamp, properties=_properties(keys, "spec"))


def _resource(given: Any, place: str) -> Resource:
    keys = dict(given) if isinstance(given, Mapping) else {"url": given}
    url, label = keys.pop("url", None), " ".join(str(keys.pop("label", None) or "").split())
    if not isinstance(url, str):
        raise DefinitionError(f"{place}: has no URL. Write it like {{'url': '{_ANY_URL}'}}.")
    try:
        parse_url(url := url.strip().replace(" ", "%20"))
    except InputError as error:
        raise DefinitionError(f"{place}: {error}") from None
    resource = Resource(url, label)
    if _read_back(Spec([resource]), place).resources != [resource]:
        raise DefinitionError(f"{place}: a spec cannot hold this label with this URL. Use plain words.")
    resource.properties = _properties(keys, place)
    return resource


def _properties(keys: Mapping[Any, Any], place: str) -> list[tuple[str, str]]:
    """Return a property for each key, or for each item of its list."""
    properties = []
    for key, values in keys.items():
        for value in _as_list(values):
            here = f"{place}[{key!r}]"
            if not isinstance(value, str | int | float | os.PathLike):
                raise DefinitionError(f"{here}: must be a text, a number, True or False, or a list of them.")
            pair = str(key), str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
            if _read_back(Spec([Resource(_ANY_URL)], properties=[pair]), here).properties != [pair]:
                raise DefinitionError(f"{here}: a spec cannot hold this property. Use plain words.")
            properties.append(pair)
    return properties


def _read_back(spec: Spec, place: str) -> Spec:
    """Return a spec as its text is read, which checks it and shows whether the text means the same."""
    try:
        return Spec.parse(str(spec), "")
    except DefinitionError as error:
        raise DefinitionError(f"{place}: {str(error).splitlines()[0].partition(': ')[2]}") from None


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    return [] if value is None else [value]
