"""A whole job in one file, which keeps the title of each page. It shows what a new job has to write."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gleanery.engine import frontier, run_status
from gleanery.export import text_formats
from gleanery.export.options import Export
from gleanery.jobs import driver
from gleanery.jobs.base import Execution, Job
from gleanery.jobs.submission import Submission
from gleanery.model.outcome import Item, Outcome
from gleanery.model.request import Request
from gleanery.model.secrets import Secrets
from gleanery.model.settings import Settings
from gleanery.page.document import Page
from gleanery.page.text import plain_text
from gleanery.store import scopes

SCOPE = "all"


def read_title(request, capture, state):
    title = plain_text.title(Page(capture.content, capture.url))
    return Outcome(items=[Item("title", {"url": capture.url, "title": title})])


@dataclass
class TitleReport:
    output: Path
    run: int
    state: str

    @property
    def ok(self):
        return self.state == "done"


class TitleExecution(Execution):
    def perform(self, fetch):
        fetch()
        with self.workspace.store.write() as db:
            ended = run_status.conclude(db, self.run.id, "")
        return TitleReport(self.workspace.folder, ended.id, ended.state.value)


class TitleExport(Export):
    formats = ("jsonl", "csv")

    def write(self, workspace):
        with workspace.store.read() as db, self.open() as file:
            rows = [item.data for item in scopes.items_in(db, self.newest, [SCOPE])]
            if self.format == "jsonl":
                text_formats.write_jsonl(file, rows)
            else:
                text_formats.write_csv(file, ["url", "title"], (list(row.values()) for row in rows))


class Titles(Submission):
    job: Literal["titles"]
    urls: list[str]

    def prepare(self, workspace, server):
        def open_run(db):
            spec = driver.RunSpec(self.job, self.urls[0], Settings(delay=0), {"access": {}})
            run = driver.open_run(db, spec)
            frontier.seed(db, run, (Request(url, scope=SCOPE) for url in self.urls))
            return run

        return open_run


class TitleJob(Job):
    name = "titles"

    def restore(self, workspace, run):
        return TitleExecution(workspace, run, read_title, Secrets())

    def export_type(self):
        return TitleExport

    def submission_type(self):
        return Titles

    def details(self, db, run):
        return {"titles": len(list(scopes.items_in(db, run.id, [SCOPE])))}
