"""Drafts, which are definitions that a user is making by pointing at a few sampled pages.

A draft lives in the server's memory, and its pages in a temporary workspace. Its work is done in a helper
process of its own, since a site can be slow and a selector can hang.
"""

import re
import secrets
import tempfile
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import Field

from gleanery.inputs import cluster
from gleanery.inputs.urllist import parse_url
from gleanery.jobs.editing import Edit, Editor, Preview
from gleanery.jobs.ingest.definitions import stored_regions
from gleanery.jobs.ingest.learning.editor import RegionEditor
from gleanery.jobs.ingest.learning.simple_region import first_url
from gleanery.jobs.ingest.submission import Ingest, default_contact
from gleanery.jobs.scrape.learning import printing
from gleanery.jobs.scrape.learning.editor import TableEditor
from gleanery.jobs.scrape.learning.kept_sampler import KeptSampler
from gleanery.jobs.scrape.submission import Scrape
from gleanery.jobs.submission import Model, ServerConfig, Submission
from gleanery.model import urls
from gleanery.model.errors import ConflictError, GleaneryError, InputError, NotFoundError
from gleanery.model.request import Json
from gleanery.page.replay.value_marks import Wanted
from gleanery.runners.helper_process import HelperProcess
from gleanery.server import capture_viewer, names, submissions
from gleanery.server.wording import without_commands
from gleanery.store import definitions, nights
from gleanery.store.database import Db
from gleanery.store.definitions import Definition
from gleanery.workspace.folder import Workspace

MAX_DRAFTS = 8  # beyond which the one that was used longest ago is dropped
MAX_STYLE_SHEETS = 4  # that are fetched to show a page
TIMEOUT = 240  # seconds for one step, which may fetch several pages politely

T = TypeVar("T")


class DraftRequest(Model):
    """The page that a draft starts from, or else the saved definition that it changes."""

    url: str = ""
    definition: str | None = Field(default=None, description="The name of a saved scrape or region.")
    job: Literal["scrape", "ingest"] = Field(
        default="scrape", description="A table, or a region of a register."
    )
    schema_name: str | None = Field(
        default=None,
        alias="schema",
        description="Such as jail. Without one, a region has the list's own columns.",
    )
    headless: bool = Field(default=False, description="Whether a table's page needs its scripts.")
    per_minute: float | None = Field(default=None, ge=0.001, le=1e6)
    contact: str | None = None


class _Site(NamedTuple):
    """All that a helper process needs in order to work on a draft."""

    request: DraftRequest
    folder: Path
    server: ServerConfig
    stored: frozenset[str]  # the fields of the records that a saved region has

    def sampler(self) -> KeptSampler:
        cluster.stay_local()
        given = self.request.model_dump(include={"per_minute", "contact", "headless"}, exclude_defaults=True)
        return KeptSampler(self.folder, self.server, **given)

    def editor(self) -> Editor:
        asked = self.request
        if asked.job == "scrape":
            return TableEditor(asked.url, self.sampler())
        return RegionEditor(
            asked.url, self.sampler(), asked.schema_name or None, asked.per_minute, self.stored
        )


class Draft:
    """A definition's text with its earlier texts, and what it gives on the sampled pages."""

    def __init__(
        self,
        request: DraftRequest,
        server: ServerConfig,
        saved: Definition | None,
        name: str,
        stored: frozenset[str],
    ) -> None:
        self.id, self.saved, self._name = secrets.token_hex(8), saved, name
        self._folder = tempfile.TemporaryDirectory(prefix="gleanery-")
        self._helper, self._lock = HelperProcess(), threading.Lock()
        self._site = _Site(request, Path(self._folder.name), server, stored)
        self._texts: list[str] = []
        self._notes: list[str] = []
        self._preview = Preview([], [], 0, [], False)

    def begin(self, text: str = "") -> None:
        """Fetch the first pages, and propose a definition unless a text is given."""
        text, self._notes, self._preview = self._call(_begin, text)
        self._texts = [text]

    def edit(self, edit: Edit) -> None:
        """Make a change, or take the last one back. If it is refused, the draft stays as it was."""
        with self._lock:
            texts = self._texts
            if edit.action == "undo":
                if len(texts) == 1:
                    raise InputError("there is nothing to undo.")
                texts, edit = texts[:-2], Edit(action="rewrite", value=texts[-2])
            text, self._preview = self._call(_edit, self._texts[-1], edit)
            self._texts = texts if texts[-1:] == [text] else [*texts, text]
            if edit.action in ("rows", "next", "locale", "rewrite"):  # which is what the notes were about
                self._notes = []

    def page(self, number: int) -> tuple[str, bytes]:
        """Return the content type and the body of a sampled page, in a form that is safe to show."""
        if number >= len(self._preview.pages):
            raise NotFoundError("the draft has no such page.")
        return self._call(_show, self._preview.pages[number].capture)

    def describe(self) -> Json:
        """Return the draft as the API has it."""
        asked, preview = self._site.request, self._preview
        return asdict(preview) | {
            "id": self.id,
            "job": asked.job,
            "url": asked.url,
            "definition": self.saved and self.saved.name,
            "name": self._name,
            "headless": asked.headless,
            "per_minute": asked.per_minute,
            "contact": asked.contact,
            "text": self._texts[-1],
            "may_undo": len(self._texts) > 1,
            "warnings": list(dict.fromkeys(map(without_commands, (*self._notes, *preview.warnings)))),
            **{
                key: [one._asdict() for one in getattr(preview, key)]
                for key in ("columns", "unfilled", "pages")
            },
        }

    def submission(self, name: str, more_urls: str = "") -> Submission:
        """Return the submission that runs the draft. A new region gets its code from `name`.

        Raise ConflictError if that code is another region's, whose records would be mixed with these.
        """
        asked, text = self._site.request, self._texts[-1]
        if self.saved:
            key = "definitions" if asked.job == "scrape" else "definition"
            return submissions.parse(self.saved.order | {key: text})
        if asked.job == "scrape":
            pace = asked.model_dump(include={"per_minute", "contact"}, exclude_defaults=True)
            return Scrape(job="scrape", urls=f"{asked.url}\n{more_urls}".strip(), definitions=text, **pace)
        code = region_code(name)
        with Workspace(self._site.server.folder) as workspace, workspace.store.read() as db:
            if nights.recent(db, code, 1):
                raise ConflictError(f"a region named {code} has records already. Choose another name.")
        return Ingest(job="ingest", regions=[code], definition=text, contact=asked.contact)

    def close(self) -> None:
        """End its helper process, and delete its pages."""
        self._helper.close()
        self._folder.cleanup()

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return self._helper.call(TIMEOUT, function, self._site, *arguments)
        except GleaneryError as error:
            # Such an error is about the site that the user named, and no failure of the server.
            raise (InputError(str(error)) if type(error) is GleaneryError else error) from None


class Drafts:
    """A server's drafts, by id."""

    def __init__(self, workspace: Workspace, server: ServerConfig) -> None:
        self._workspace, self._server = workspace, server
        self._drafts: dict[str, Draft] = {}  # the one that was used last comes last
        self._lock = threading.Lock()

    def begin(self, request: DraftRequest) -> Draft:
        """Return a new draft. Raise InputError if its page cannot be fetched, or gives nothing."""
        saved, text = None, ""
        if request.definition:
            with self._workspace.store.read() as db:
                saved = submissions.find_definition(db, request.definition)
            request, text = _request_for(saved)
        if not request.url.strip():
            raise InputError("the address is empty. Fill it in.")
        url = parse_url(request.url, hosts=True)
        contact = (request.contact or "").strip() or default_contact(self._server)
        if request.job == "ingest" and not contact:
            raise InputError(
                "give your e-mail address as the contact, so that the site's owner can reach you."
            )
        if request.job == "ingest" and request.headless:
            raise InputError("a register's pages are read without their scripts. Make a table of this one.")
        with self._workspace.store.read() as db:
            taken = {one.name for one in definitions.list_newest(db)}
            stored = _stored_fields(db, saved)
        name = names.unused(urls.host(url).removeprefix("www."), taken)
        request = request.model_copy(update={"url": url, "contact": contact})
        draft = Draft(request, self._server, saved, name, stored)
        try:
            draft.begin(text)
        except BaseException:
            draft.close()
            raise
        with self._lock:
            self._drafts[draft.id] = draft
            dropped = list(self._drafts)[:-MAX_DRAFTS]
        for old in dropped:
            self.drop(old)
        return draft

    def find(self, name: str) -> Draft:
        """Return the draft with this id, or raise NotFoundError."""
        with self._lock:
            if name not in self._drafts:
                raise NotFoundError(
                    "that draft is gone: it was saved, or the server was restarted. Start again."
                )
            self._drafts[name] = self._drafts.pop(name)
            return self._drafts[name]

    def drop(self, name: str) -> None:
        """Close the draft with this id, if there is one."""
        with self._lock:
            draft = self._drafts.pop(name, None)
        if draft:
            draft.close()

    def close(self) -> None:
        """Close every draft."""
        for name in list(self._drafts):
            self.drop(name)


def region_code(name: str) -> str:
    """Return the code of a new region whose definition has this name."""
    return "-".join(re.findall(r"\w+", name.lower())) or "region"


def _stored_fields(db: Db, saved: Definition | None) -> frozenset[str]:
    """Return the fields of a saved region's records. There are none until a night has written some."""
    code = submissions.region_defined_by(saved.order) if saved else ""
    last = nights.last(db, code, nights.WRITTEN)
    if last is None or not last.summary["seen"]:
        return frozenset()
    return frozenset(stored_regions.region_of(db, last).root.fields)


def _request_for(saved: Definition) -> tuple[DraftRequest, str]:
    """Return the request for the first page of a saved definition, and that definition's text."""
    order = submissions.parse(saved.order)
    if isinstance(order, Ingest) and order.definition:
        return DraftRequest(
            job="ingest", url=first_url(order.definition), contact=order.contact
        ), order.definition
    if isinstance(order, Scrape) and len(compiled := order.compiled()) == 1:
        request = DraftRequest(
            url=order.url_list().urls[0],
            headless=order.headless or compiled[0].headless,
            per_minute=order.per_minute,
            contact=order.contact,
        )
        return request, printing.as_text(compiled[0].data)
    raise InputError(f"{saved.name} is no single table or region, so it cannot be changed by clicking.")


def _begin(site: _Site, text: str) -> tuple[str, list[str], Preview]:
    editor = site.editor()
    text, notes = (text, []) if text else editor.propose()
    return text, notes, editor.preview(text)


def _edit(site: _Site, text: str, edit: Edit) -> tuple[str, Preview]:
    editor = site.editor()
    text = edit.value if edit.action == "rewrite" else editor.apply(text, edit)
    return text, editor.preview(text)


def _show(site: _Site, capture: str) -> tuple[str, bytes]:
    """Return a sampled page with its style sheets, without which it is often hard to recognise."""
    sampler = site._replace(request=site.request.model_copy(update={"headless": False})).sampler()
    for page in [sample.page for sample in sampler.samples.values() if sample.capture.id == capture]:
        links = page.root.select("link[rel~=stylesheet][href]:not([media=print])")[:MAX_STYLE_SHEETS]
        sampler.fetch(
            filter(None, (urls.fetchable(page.resolve(link.attr("href") or "") or "") for link in links))
        )
    return capture_viewer.read_marked(site.folder, capture, Wanted(""))
