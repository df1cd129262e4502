"""The record that an argument of `erase` stands for, also once its values are gone."""

from collections.abc import Iterable
from typing import NamedTuple

from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.fetch.page_reader import RECORDS
from gleanery.jobs.ingest.records import erasure, erasure_search, keys, name_search
from gleanery.jobs.ingest.records.entities import Hasher
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.model.capture import new_id
from gleanery.model.errors import InputError, NotFoundError
from gleanery.store import erasures, nights, records, scopes
from gleanery.store.database import Db
from gleanery.store.records import Record
from gleanery.workspace import erasure_status
from gleanery.workspace.folder import Workspace


class Choice(NamedTuple):
    """The records that the arguments of `erase` name."""

    records: list[Record]
    selectors: dict[str, list[int]]  # by id, the keyed hashes of the FIELD=VALUE arguments that chose it


def choose(workspace: Workspace, db: Db, arguments: Iterable[str]) -> Choice:
    """Return the records that these ids and FIELD=VALUE arguments stand for, each once."""
    reader, chosen = RecordReader(workspace, db), {}
    selectors: dict[str, list[int]] = {}
    for argument in arguments:
        if "=" not in argument or not reader.roots:
            record = reader.find(argument)
            chosen[record.id] = record
            continue
        field, _, value = argument.partition("=")
        field, words = field.strip().lower(), " ".join(sorted(keys.words(value)))
        selector = Hasher(nights.secret(db)).number(f"selector {field} {words}")
        for record in _by_value(workspace, db, reader, field, value, selector):
            chosen[record.id] = record
            selectors.setdefault(record.id, []).append(selector)
    return Choice(list(chosen.values()), selectors)


def _by_value(
    workspace: Workspace, db: Db, reader: RecordReader, field: str, value: str, selector: int
) -> list[Record]:
    """Return the one record that has this value, or else the erased ones that are known to have had it."""
    ids = [record for of_region in erasures.erased_by_region(db).values() for record in of_region]
    erased = sorted(records.by_id(db, ids).values())
    earlier = [record for record in erased if selector in record.data.get("selectors", ())]
    try:
        found = reader.find(f"{field}={value}")
    except NotFoundError as error:
        if earlier := earlier or _fitting_hashes(db, erased, field, value):
            return earlier
        if erasure_status.find(workspace, db):
            command = erasure_status.erase_command(workspace, erasures.unfinished_records(db))
            raise InputError(f"{error} An earlier erasure is unfinished. Finish it with: {command}") from None
        raise
    if earlier:  # a repeated command must not erase a namesake, or the next holder of an id
        raise InputError(
            f"{earlier[0].id} was erased by that {field}, and now {found.id} ({found.region}) has it. "
            "Name the one that you mean by its id."
        )
    return [found]


def _fitting_hashes(db: Db, erased: list[Record], field: str, value: str) -> list[Record]:
    """Return the erased records that had this value as a name or as a key, going by their hashes."""
    found, named = [], name_search.of_names([value], Hasher(nights.secret(db)))
    item = _item_with(field, value)
    for code in sorted({record.region for record in erased}):
        region = region_of(db, night := erasure.last_night(db, code))
        of_region = [record for record in erased if record.region == code]
        if field in name_search.name_fields(region.root):
            found += [record for record in of_region if named & erasure_search.traces_of(record)]
        else:
            matches = erasure_search.match_drafts(db, region, night.run, [item])
            fits = {record_id for match in matches.values() if match for record_id in match.records}
            found += [record for record in of_region if record.id in fits]
    return found


def _item_with(field: str, value: str) -> scopes.StoredItem:
    """Return an item as a page would give it that showed only this value."""
    capture = new_id()
    data = {"records": [{"fields": {field: [value.strip(), capture]}}], "single": True}
    return scopes.StoredItem(id=0, scope="", kind=RECORDS, capture=capture, data=data, text=b"")
