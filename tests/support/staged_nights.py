"""Write nights of one region straight to the store, a day apart, with no site and no worker."""

import time
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from ingesting import region

from gleanery.jobs.ingest import corrections, report, startup
from gleanery.jobs.ingest.definitions import stored_regions
from gleanery.jobs.ingest.definitions.project import Project
from gleanery.jobs.ingest.fetch.page_reader import RECORDS
from gleanery.jobs.ingest.records import night_writer, preparation, rebuild, review_cases
from gleanery.jobs.ingest.records.record_reader import RecordReader
from gleanery.jobs.ingest.records.spells import Cutoff
from gleanery.model.capture import Capture
from gleanery.model.outcome import Item
from gleanery.model.request import QueuedRequest, Request
from gleanery.store import captures, nights, runs, scopes
from gleanery.workspace.folder import Workspace

PAGES = "pages: {start: {url: 'http://jail.test/', record: {person_id: //p}}}\n"
ANYTHING_GOES = "max_drop: 100\nmax_new: 1000000\nmax_fill_drop: 100\n"


class Row(NamedTuple):
    """A row holds what the site shows of one person."""

    person_id: str = ""
    full_name: str = ""
    birthdate: str = ""
    booking_id: str = ""
    charge: str = ""
    gender: str = ""
    age: str = ""
    admission_date: str = ""

    def draft(self, capture):
        def fields(**texts):
            return {"fields": {name: [text, capture] for name, text in texts.items() if text}}

        booking = fields(booking_id=self.booking_id, admission_date=self.admission_date)
        booking["children"] = {"charge": [fields(name=self.charge)]}
        own = ("person_id", "full_name", "birthdate", "gender", "age")
        return fields(**{name: getattr(self, name) for name in own}) | {"children": {"booking": [booking]}}


def day_of(run):
    return str(date(2026, 3, 1) + timedelta(run - 1))


class County:
    def __init__(self, settings=ANYTHING_GOES, folder="output", pages=PAGES):
        region(pages + settings)
        project = Project.open(Path("project"))
        (self.region,) = startup.load(project, [])
        self.settings = startup.settings_for(project, [self.region], None)
        self.workspace, self.last_run = Workspace(Path(folder), create=True), 0

    def __enter__(self):
        self.workspace.__enter__()
        return self

    def __exit__(self, *error):
        self.workspace.__exit__(*error)

    def night(self, *rows, gaps=()):
        """Store and return a night in which each row is on a page of its own."""
        with self.workspace.store.write() as db:
            night = self.stage(db, rows, gaps)
            with closing(preparation.prepare(db, night, self.region)) as prepared:
                return report.night_of(db, night_writer.write_at_once(db, prepared))

    def stage(self, db, rows, gaps=()):
        """Store the pages of a new run, and return its night, which is yet to be written."""
        nights.ensure_secret(db)
        self.last_run = run = runs.create(db, "ingest", "county", self.settings, {}, None)
        definition, layout = stored_regions.save_definitions(db, [self.region])["county"]
        night = nights.Night(run, "county", time.time(), self.day_of(run), definition, layout)
        pages = [self.page(run, number) for number in range(len(rows))]
        captures.add(
            db, [captures.to_row(run, QueuedRequest(0, Request(one.url)), one, None, None) for one in pages]
        )
        items = [
            (one.id, item) for row, one in zip(rows, pages, strict=True) for item in self.items_of(row, one)
        ]
        scopes.add_items(db, [scopes.item_row(run, night.scope(), *item) for item in items])
        return replace(night, gaps=list(gaps))

    def items_of(self, row, capture):
        return [Item(RECORDS, {"records": [row.draft(capture.id)], "single": True})]

    def day_of(self, run):
        return day_of(run)

    def page(self, run, number):
        return Capture(f"http://jail.test/{number}")

    def nights(self):
        return corrections.list_nights(self.workspace, ["county"])

    def records(self, run=None):
        with self.workspace.store.read() as db:
            return list(RecordReader(self.workspace, db).records(Cutoff(run)))

    def held(self):
        with self.workspace.store.read() as db:
            return list(review_cases.waiting(db))

    def decided(self):
        with self.workspace.store.read() as db:
            return [one.review.id for one in review_cases.decided(db)]

    def decide(self, case, same_as=None):
        return corrections.decide(self.workspace, case.review.id, same_as)

    def undo(self, review):
        corrections.undo(self.workspace, review)

    def accept(self, run):
        corrections.accept(self.workspace, ["county"], run)

    def redo(self, run):
        """Do what `gleanery redo` does, once it has found the same drafts in the archive."""
        with self.workspace.store.write() as db:
            nights.save(db, replace(nights.get(db, run, "county"), accepted=False))
            rebuild.rebuild(db, "county", run)


def charges_of(record):
    return sorted(charge["name"] for booking in record["booking"] for charge in booking["charge"])
