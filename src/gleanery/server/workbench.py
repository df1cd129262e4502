"""The workbench, which tries a definition on one archived page. It requests and saves nothing."""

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
from gleanery.page.selectors import selector_suggestions
from gleanery.page.tree import line_of
from gleanery.server import capture_viewer
from gleanery.store import captures, nights, requests, runs
from gleanery.workspace.folder import Workspace

TIMEOUT = 10  # seconds
MAX_VALUES = 20  # of one field


def files(workspace: Workspace, capture: str) -> dict[str, str]:
    """Return the texts of the definitions that read a capture, by file name, or else one to start from."""
    stored = capture_viewer.find(workspace, capture)
    if source := _ingest_source(workspace, capture):
        definitions = {
            path: text for path, text in source[0].files.items() if path.startswith((REGIONS, VENDORS))
        }
        return dict(sorted(definitions.items(), key=lambda pair: "pages:" not in pair[1].lower()))
    with workspace.store.read() as db:
        stored_definitions = runs.get(db, captures.run_of(db, capture)).config.get("definitions", {})
    chosen = definition.choose(
        (definition.parse(data, name) for name, data in stored_definitions.items()), stored.url
    )
    host = urls.host(urls.fetchable(stored.url) or "http://example/")
    blank = {"url": re.escape(host).replace("\\-", "-"), "elements": {"title": {"css": "title"}}}
    text = json.dumps(chosen.data if chosen else blank, indent=2, ensure_ascii=False)
    return {chosen.name if chosen else "definition.json": text}


def evaluate(folder: Path, capture: str, edited: dict[str, str]) -> Json:
    """Apply edited definitions to a capture, and return each field's first values or why it has none."""
    with Workspace(folder) as workspace:
        page = capture_viewer.load(workspace, capture)
        if source := _ingest_source(workspace, capture):
            return _evaluate_region(*source, page, edited)
    if len(edited) != 1:
        raise InputError("give the text of one definition.")
    ((name, text),) = edited.items()
    parsed = definition.parse(parse_json(text, name), name)
    followed = dict.fromkeys(["", *(element.follow for element in parsed.elements)])
    document = safe_display.page_of(page, guesses=False)
    readings = {key: extraction.read(parsed, document, key) for key in followed}
    fields = []
    for element in parsed.elements:
        if element.is_shown:
            name, reading = element.name, readings[element.follow]
            fields.append(_field(name, reading.values.get(name, []), reading.hints.get(name, "")))
    notes = ["its url does not match this page."] if parsed.fit(page.url) is None else []
    return {"fields": fields, "notes": notes}


def suggest(folder: Path, capture: str, place: int | None, words: str) -> Json:
    """Return selectors for the element of a captured page that has the index `place`, or shows `words`."""
    with Workspace(folder) as workspace:
        page = safe_display.page_of(capture_viewer.load(workspace, capture), guesses=False)
        is_ingest = bool(_ingest_source(workspace, capture))
    if (element := selector_suggestions.pick(page, place, words)) is None:
        raise InputError("the page does not show that. Click an element, or type other words from it.")
    suggestions = selector_suggestions.suggest(page, element, by_words=is_ingest)
    return {
        "text": line_of(element)[:200],
        "suggestions": [suggestion._asdict() for suggestion in suggestions],
    }


def _ingest_source(workspace: Workspace, capture: str) -> tuple[region.Region, Request] | None:
    """Return the region and the request behind a capture, or None if no ingest made it."""
    with workspace.store.read() as db:
        entry = requests.get(db, capture_viewer.find(workspace, capture).request)
        night = entry and "page" in entry.request.context and nights.get(db, entry.run, entry.request.profile)
        return (region_of(db, night), entry.request) if entry and night else None


def _evaluate_region(
    original: region.Region, request: Request, page: Capture, edited: dict[str, str]
) -> Json:
    if stray := next((path for path in edited if path not in original.files or path.endswith(".py")), None):
        raise InputError(f"{stray} is not one of this region's definitions.")
    # Edited files may name only the Python hooks that the region already uses.
    hooks = [
        name for name in original.locals.hooks if name.rpartition(":")[0].removeprefix("./") not in edited
    ]
    changed = region.load(Project(Path(), {**original.files, **edited}, hooks), original.code)
    if added := sorted(changed.secrets.keys() - original.secrets.keys()):
        raise changed.secrets[added[0]].error("uses env(), which only the server's own project may do.")
    values: dict[str, list[str]] = {}
    hints: dict[str, str] = {}

    def observe(spec: RecordSpec, context: Context, name: str, pieces: list[Piece]) -> None:
        label = f"{spec.type.name}.{name}"
        values.setdefault(label, []).extend(text for text, _ in pieces)
        if not pieces and label not in hints:
            hints[label] = hint(spec.fields[name], context)

    page.content = safe_display.content_of(page)
    outcome = IngestHandler({original.code: changed}, observe=observe)(request, page, {})
    fields = [_field(label, texts, hints.get(label, "")) for label, texts in values.items()]
    for name in dict.fromkeys(link.context["page"] for link in outcome.requests):
        targets = [link.url for link in outcome.requests if link.context["page"] == name]
        fields.append(_field(f"leads to {name}", targets, ""))
    return {
        "fields": fields,
        "notes": [f"the page would count as missed: {outcome.failure.reason}."] if outcome.failure else [],
    }


def _field(name: str, values: list[object] | list[str], hint: str) -> Json:
    texts = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values[:MAX_VALUES]
    )
    return {
        "name": name,
        "count": len(values),
        "values": [" ".join(text.split())[:300] for text in texts],
        "hint": hint,
    }
