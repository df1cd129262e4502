"""A definition tried on one archived page. Nothing is requested, and nothing is saved."""

import json
import re
from pathlib import Path

from gleanery.engine import safe_display
from gleanery.inputs.jsonfile import parse_json
from gleanery.jobs.ingest.definitions import region
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.pages import RecordSpec
from gleanery.jobs.ingest.definitions.project import REGIONS, VENDORS, Project
from gleanery.jobs.ingest.definitions.stored_regions import region_of
from gleanery.jobs.ingest.definitions.values import Piece
from gleanery.jobs.ingest.fetch.handler import IngestHandler
from gleanery.jobs.ingest.hints import hint
from gleanery.jobs.scrape import definition, extraction
from gleanery.model import urls
from gleanery.model.capture import Capture
from gleanery.model.errors import InputError
from gleanery.model.request import Json, Request
from gleanery.page import selector_suggestions
from gleanery.page.tree import line_of
from gleanery.server import capture_viewer
from gleanery.store import captures, nights, requests, runs
from gleanery.workspace.folder import Workspace

SECONDS = 10
MOST_VALUES = 20  # of one field


def files(workspace: Workspace, capture: str) -> dict[str, str]:
    """What read this page, or else a definition to start from."""
    stored = capture_viewer.find(workspace, capture)
    if found := _of_ingest(workspace, capture):
        own = {path: text for path, text in found[0].files.items() if path.startswith((REGIONS, VENDORS))}
        return dict(sorted(own.items(), key=lambda pair: "pages:" not in pair[1].lower()))
    with workspace.store.read() as db:
        known = runs.get(db, captures.run_of(db, capture)).config.get("definitions", {})
    chosen = definition.choose((definition.parse(data, name) for name, data in known.items()), stored.url)
    host = urls.host(urls.fetchable(stored.url) or "http://example/")
    blank = {"url": re.escape(host).replace("\\-", "-"), "elements": {"title": {"css": "title"}}}
    text = json.dumps(chosen.data if chosen else blank, indent=2, ensure_ascii=False)
    return {chosen.name if chosen else "definition.json": text}


def evaluate(folder: Path, capture: str, edited: dict[str, str]) -> Json:
    """Each field's first values, or the hint for one that has none."""
    with Workspace(folder) as workspace:
        page = capture_viewer.load(workspace, capture)
        if found := _of_ingest(workspace, capture):
            return _ingest(*found, page, edited)
    if len(edited) != 1:
        raise InputError("give the text of one definition.")
    ((name, text),) = edited.items()
    parsed = definition.parse(parse_json(text, name), name)
    followed = dict.fromkeys(["", *(element.follow for element in parsed.elements)])
    whole = safe_display.page_of(page)
    readings = {key: extraction.read(parsed, whole, key) for key in followed}
    fields = [
        _field(one.name, (own := readings[one.follow]).values.get(one.name, []), own.hints.get(one.name, ""))
        for one in parsed.elements
        if one.is_shown
    ]
    return {"fields": fields, "notes": ["its url does not match this page."] * (parsed.fit(page.url) is None)}


def suggest(folder: Path, capture: str, place: int | None, words: str) -> Json:
    with Workspace(folder) as workspace:
        page, is_ingest = (
            safe_display.page_of(capture_viewer.load(workspace, capture)),
            bool(_of_ingest(workspace, capture)),
        )
    if (element := selector_suggestions.pick(page, place, words)) is None:
        raise InputError("the page does not show that.")
    found = selector_suggestions.suggest(page, element, by_words=is_ingest)
    return {"text": line_of(element)[:200], "suggestions": [one._asdict() for one in found]}


def _of_ingest(workspace: Workspace, capture: str) -> tuple[region.Region, Request] | None:
    with workspace.store.read() as db:
        entry = requests.get(db, capture_viewer.find(workspace, capture).request)
        night = entry and "page" in entry.request.context and nights.get(db, entry.run, entry.request.profile)
        return (region_of(db, night), entry.request) if entry and night else None


def _ingest(was: region.Region, request: Request, page: Capture, edited: dict[str, str]) -> Json:
    if stray := next((path for path in edited if path not in was.files or path.endswith(".py")), None):
        raise InputError(f"{stray} is not one of this region's definitions.")
    # The operator's Python stays as it is, and no other function of it can be named.
    hooks = [name for name in was.locals.hooks if name.rpartition(":")[0].removeprefix("./") not in edited]
    now = region.load(Project(Path(), {**was.files, **edited}, hooks), was.code)
    if added := sorted(now.secrets.keys() - was.secrets.keys()):
        raise now.secrets[added[0]].error("uses env(), which only the server's own project may do.")
    values, hints = dict[str, list[str]](), dict[str, str]()

    def observe(spec: RecordSpec, context: Context, name: str, found: list[Piece]) -> None:
        values.setdefault(label := f"{spec.type.name}.{name}", []).extend(text for text, _ in found)
        if not found and label not in hints:
            hints[label] = hint(spec.fields[name], context)

    page.content = safe_display.content_of(page)
    outcome = IngestHandler({was.code: now}, observe=observe)(request, page, {})
    fields = [_field(label, texts, hints.get(label, "")) for label, texts in values.items()]
    for name in dict.fromkeys(one.context["page"] for one in outcome.requests):
        fields.append(
            _field(
                f"leads to {name}", [one.url for one in outcome.requests if one.context["page"] == name], ""
            )
        )
    return {
        "fields": fields,
        "notes": [f"the page would count as missed: {outcome.failure.reason}."] if outcome.failure else [],
    }


def _field(name: str, values: list[object] | list[str], hint: str) -> Json:
    texts = (
        one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in values[:MOST_VALUES]
    )
    return {
        "name": name,
        "count": len(values),
        "values": [" ".join(text.split())[:300] for text in texts],
        "hint": hint,
    }
