"""The definitions that are stored with nights, and the regions that are compiled from them."""

import json
from collections.abc import Iterable
from pathlib import Path

from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.definitions.region import Region, load
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.model.errors import DefinitionError
from gleanery.store import nights
from gleanery.store.database import Db
from gleanery.store.nights import Night


class StoredRegions:
    """The regions of some nights, by code. Each is compiled from its stored files when first needed."""

    def __init__(self, db: Db, chosen: Iterable[Night]) -> None:
        digests = {night.region: night.definition for night in chosen}
        texts = nights.file_texts(
            db, (digest for definition in digests.values() for digest in definition.values())
        )
        self._files = {
            code: {path: texts[digest] for path, digest in definition.items()}
            for code, definition in digests.items()
        }
        self._regions: dict[str, Region] = {}

    def __getitem__(self, code: str) -> Region:
        if code not in self._regions:
            self._regions[code] = load(Project(Path(), self._files[code]), code)
        return self._regions[code]

    def __getstate__(self) -> object:
        return self.__dict__ | {"_regions": {}}  # native objects do not pass to a worker


def region_of(db: Db, night: Night) -> Region:
    """Return a night's region, compiled from the files that the night was read with."""
    return StoredRegions(db, [night])[night.region]


def rolling_runs(db: Db, of_region: Iterable[Night]) -> set[int]:
    """Return the runs in which a region's definition said that its site lists only the latest records."""
    by_definition: dict[frozenset[str], list[Night]] = {}
    for night in of_region:
        by_definition.setdefault(frozenset(night.definition.values()), []).append(night)
    rolling: set[int] = set()
    for digests, alike in by_definition.items():
        # Compiling is slow for an export of many regions, and needless unless a file has the word.
        has_word = any("rolling" in text.lower() for text in nights.file_texts(db, digests).values())
        if has_word and region_of(db, alike[0]).rolling:
            rolling.update(night.run for night in alike)
    return rolling


def check_keys(db: Db, region: Region) -> None:
    """Raise DefinitionError if the schema has dropped every key that the region's records are stored under.

    No listing would match a stored record, so all would be added again, even those of erased people.
    """
    last, digests = (
        nights.last(db, region.code, nights.WRITTEN),
        set(map(nights.digest_of, region.files.values())),
    )
    if last is None or not last.summary["seen"] or set(last.definition.values()) == digests:
        return
    if not set(keys := region_of(db, last).root.keys) & set(region.root.keys):
        named = " and ".join(map("/".join, keys[0]))
        raise DefinitionError(
            f"{region.code}: its records are known by {named}, which is no longer among the schema's keys. "
            "Keep it beside the new key, or ingest into another workspace."
        )


def save_definitions(db: Db, chosen: Iterable[Region]) -> dict[str, tuple[dict[str, str], str]]:
    """Store these regions' files and layouts, and return the digests that a night refers to them by.

    The result has, by region code, the digest of each file by its path, and the digest of the layout.
    """
    layouts = {region.code: (region.files, _layout(region.root)) for region in chosen}
    nights.save_files(db, (text for files, layout in layouts.values() for text in (*files.values(), layout)))
    return {
        code: ({path: nights.digest_of(text) for path, text in files.items()}, nights.digest_of(layout))
        for code, (files, layout) in layouts.items()
    }


def _layout(root: EntityType) -> str:
    """Return what exports need to know of a schema, so that they need not compile it."""
    return json.dumps(
        {
            entity.name: {
                "parent": entity.parent and entity.parent.name,
                "single": entity.is_single,
                "fields": {name: field.type for name, field in entity.fields.items()},
                "lists": [name for name, field in entity.fields.items() if field.is_list],
                "private": [name for name, field in entity.fields.items() if field.private],
                "key_fields": sorted({path[0] for key in entity.keys for path in key if len(path) == 1}),
            }
            for entity in root.walk()
        }
    )
