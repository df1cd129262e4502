"""The regions of stored nights, each compiled from its own files when it is first needed."""

import json
from collections.abc import Iterable
from pathlib import Path

from gleanery.jobs.ingest.definitions import region
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.model.errors import DefinitionError
from gleanery.store import nights
from gleanery.store.database import Db
from gleanery.store.nights import Night


class StoredRegions:
    def __init__(self, db: Db, chosen: Iterable[Night]) -> None:
        digests = {night.region: night.definition for night in chosen}
        texts = nights.texts(db, (digest for own in digests.values() for digest in own.values()))
        self._files = {
            code: {path: texts[digest] for path, digest in own.items()} for code, own in digests.items()
        }
        self._regions: dict[str, Region] = {}

    def __getitem__(self, code: str) -> Region:
        if code not in self._regions:
            self._regions[code] = region.load(Project(Path(), self._files[code]), code)
        return self._regions[code]

    def __getstate__(self) -> object:
        return self.__dict__ | {"_regions": {}}  # native objects do not pass to a worker


def region_of(db: Db, night: Night) -> Region:
    return StoredRegions(db, [night])[night.region]


def rolling_runs(db: Db, of_region: Iterable[Night]) -> set[int]:
    """Return the runs in which a region's definition said that its site lists only the latest records."""
    by_definition: dict[frozenset[str], list[Night]] = {}
    for night in of_region:
        by_definition.setdefault(frozenset(night.definition.values()), []).append(night)
    found: set[int] = set()
    for digests, alike in by_definition.items():
        # Compiling is slow for an export of many regions, and needless unless a file has the word.
        has_word = any("rolling" in text.lower() for text in nights.texts(db, digests).values())
        if has_word and region_of(db, alike[0]).rolling:
            found.update(night.run for night in alike)
    return found


def check_keys(db: Db, one: Region) -> None:
    """Records are filed under their keys' names. With none left, all would be doubled, even the erased."""
    last, digests = nights.last(db, one.code, nights.WRITTEN), set(map(nights.digest_of, one.files.values()))
    if last is None or not last.summary["seen"] or set(last.definition.values()) == digests:
        return
    if not set(keys := region_of(db, last).root.keys) & set(one.root.keys):
        named = " and ".join(map("/".join, keys[0]))
        raise DefinitionError(
            f"{one.code}: its records are known by {named}, which is no longer among the schema's keys. "
            "Keep it beside the new key, or ingest into another workspace."
        )


def keep(db: Db, chosen: Iterable[Region]) -> dict[str, tuple[dict[str, str], str]]:
    """Store these regions' files. Returns the definition and the layout that a night of each names."""
    layouts = {one.code: (one.files, _layout(one.root)) for one in chosen}
    nights.keep_files(db, (text for files, layout in layouts.values() for text in (*files.values(), layout)))
    return {
        code: ({path: nights.digest_of(text) for path, text in files.items()}, nights.digest_of(layout))
        for code, (files, layout) in layouts.items()
    }


def _layout(root: EntityType) -> str:
    """Return what exports need to know of a schema, so that they need not compile it."""
    return json.dumps(
        {
            own.name: {
                "parent": own.parent and own.parent.name,
                "single": own.is_single,
                "fields": {name: field.type for name, field in own.fields.items()},
                "lists": [name for name, field in own.fields.items() if field.is_list],
                "private": [name for name, field in own.fields.items() if field.private],
                "key_fields": sorted({path[0] for key in own.keys for path in key if len(path) == 1}),
            }
            for own in root.walk()
        }
    )
