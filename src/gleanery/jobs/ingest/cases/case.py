"""A test case's files, and the format of its `case.yaml`.

tests/REGION/CASE/case.yaml       the date, and for each saved page the request that it answers
tests/REGION/CASE/expected.json   the records that the pages must give
tests/REGION/CASE/pages/          the pages, as the site sent them
"""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

from ruamel.yaml import YAML

from gleanery.inputs import yaml_loader
from gleanery.inputs.text import read_text
from gleanery.inputs.yaml_loader import Yaml
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.request import Json

TESTS, CASE, EXPECTED, PAGES = "tests", "case.yaml", "expected.json", "pages"

_CASE_KEYS = ("date", "limit", "partial", "pages")
_PAGE_KEYS = ("url", "method", "form", "body", "from", "redirect", "status", "type", "file", "error", "date")
_NOT_CASES = (".", "_")  # the first letters of folders such as __pycache__

Form = Mapping[str, list[str]]


@dataclass(frozen=True, slots=True, eq=False)
class SavedPage:
    """A request, and the site's answer to it."""

    url: str
    method: str = "GET"
    form: Form = field(default_factory=dict)  # the request may send more fields than these
    body: str = ""  # of a request that is not a form
    parent: str = ""  # the file of the page that leads here, where the request alone does not tell
    redirect: str = ""
    status: int = 200
    content_type: str = ""
    file: str = ""  # relative to the case's folder
    error: str = ""  # why no response came
    time: float | None = None  # if not the case's


@dataclass(frozen=True, slots=True)
class Case:
    """One test case, as its `case.yaml` describes it."""

    folder: Path
    time: float
    pages: list[SavedPage]
    limit: int | None = None  # how many pages of a kind are followed from each page
    is_partial: bool = False  # whether requests that have no saved page are skipped


def find_cases(project: Path) -> dict[str, list[Path]]:
    """Return the folders of a project's cases, by the name of their region in lower case.

    A folder with only some of a case's files counts, so that a damaged case fails and is not overlooked.
    """
    found: dict[str, list[Path]] = {}
    for region in _subfolders(project / TESTS):
        for folder in (region, *_subfolders(region)):
            if any((folder / name).exists() for name in (CASE, EXPECTED)):
                found.setdefault(region.name.lower(), []).append(folder)
    return found


def new_folder(project: Path, region: str, name: str) -> Path:
    """Return the folder for a new case, without making it. Raises InputError if the name cannot be used."""
    if not re.fullmatch(r"[^\W_][\w.-]{0,99}", name):
        raise InputError(f"{name!r} cannot name a test case. Use letters, digits, - and _.")
    if (folder := project / TESTS / region / name).exists():
        raise InputError(f"{folder}: is there already. Choose another name, or remove that folder first.")
    return folder


def read_case(folder: Path, project: Path, zone: ZoneInfo, base: str) -> Case:
    """Read a `case.yaml`. Its dates are in `zone`, and its URLs may be relative to `base`."""
    path = folder / CASE
    keys = yaml_loader.parse(read_text(path), str(path)).fields(_CASE_KEYS, "a key of a test case")
    if "date" not in keys:
        raise InputError(f"{path}: has no date. Give the day of its pages, like 'date: 2026-01-31'.")
    nodes = keys["pages"].items() if "pages" in keys else []
    if not nodes:
        raise InputError(f"{path}: has no pages. List them under 'pages', each with its url and its file.")
    pages = [_read_page(node, folder, project, zone, base) for node in nodes]
    files = {page.file for page in pages}
    for node, page in zip(nodes, pages, strict=True):
        if page.parent and page.parent not in files:
            raise node.error(f"has 'from: {page.parent}', which is no page's file. Correct it, or remove it.")
    return Case(
        folder,
        _read_time(keys["date"], zone),
        pages,
        round(keys["limit"].number(1, 1e9)) if "limit" in keys else None,
        "partial" in keys and keys["partial"].boolean(),
    )


def write_case(case: Case, zone: ZoneInfo) -> None:
    """Write a case's `case.yaml`."""
    settings = {"date": _write_time(case.time, zone), "limit": case.limit, "partial": case.is_partial}
    document = {key: value for key, value in settings.items() if value}
    writer, text = YAML(pure=True), io.StringIO()
    writer.width = 1_000_000  # so that no URL is folded
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(document | {"pages": [_write_page(page, zone) for page in case.pages]}, text)
    (case.folder / CASE).write_text(text.getvalue(), encoding="utf-8", newline="\n")


def _subfolders(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [entry for entry in entries if entry.is_dir() and not entry.name.startswith(_NOT_CASES)]


def _read_page(node: Yaml, folder: Path, project: Path, zone: ZoneInfo, base: str) -> SavedPage:
    keys = node.fields(_PAGE_KEYS, "a key of a saved page")
    if "url" not in keys:
        raise node.error("has a page with no url. Give it the address that the definition asks for.")
    if not keys.keys() & {"file", "redirect", "status", "error"}:
        raise node.error("has a page with no answer. Give it a file, a redirect, a status or an error.")
    texts = {key: keys[key].text() for key in ("body", "from", "type", "error") if key in keys}
    url = _read_url(keys["url"], base)
    method = "POST" if "form" in keys or "body" in keys else "GET"
    fields = keys["form"].mapping() if "form" in keys else {}
    return SavedPage(
        url,
        keys["method"].choice(("GET", "POST", "PUT"), "a method") if "method" in keys else method,
        {name: [value.text() for value in given.items()] or [""] for name, given in fields.items()},
        texts.get("body", ""),
        texts.get("from", "").replace("\\", "/"),
        _read_url(keys["redirect"], url) if "redirect" in keys else "",
        round(keys["status"].number(200, 999)) if "status" in keys else 200,
        " ".join(texts.get("type", "").split()),
        _read_file_name(keys["file"], folder, project) if "file" in keys else "",
        texts.get("error", ""),
        _read_time(keys["date"], zone) if "date" in keys else None,
    )


def _read_url(node: Yaml, base: str) -> str:
    if (url := urls.fetchable(node.text(), base)) is None:
        raise node.error("is not a web address. Start it with https://, http:// or /.")
    return url


def _read_file_name(node: Yaml, folder: Path, project: Path) -> str:
    name = node.text().replace("\\", "/")
    try:
        path = (folder / name).resolve(strict=True)
    except (OSError, RuntimeError):  # the latter is for a loop of symbolic links
        raise node.error(f"names {name}, which is not in {folder}. Give its path from there.") from None
    if not path.is_relative_to(project.resolve()):
        raise node.error(f"names {name}, which lies outside the project. Move it inside.")
    if not path.is_file():
        raise node.error(f"names {name}, which is not a file. Name the saved page itself.")
    return name


def _read_time(node: Yaml, zone: ZoneInfo) -> float:
    text = node.text().strip().upper()
    try:
        is_day = len(text) <= len("2026-01-31")
        moment = (
            datetime.combine(date.fromisoformat(text), time(12)) if is_day else datetime.fromisoformat(text)
        )
    except ValueError:
        raise node.error("is not a date. Write it like 2026-01-31 or 2026-01-31T21:00.") from None
    if not 1971 <= moment.year <= 2999:
        raise node.error("must lie between the years 1971 and 2999.")
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def _write_page(page: SavedPage, zone: ZoneInfo) -> Json:
    is_method_implied = page.method == ("POST" if page.form or page.body else "GET")
    keys = {
        "url": page.url,
        "method": "" if is_method_implied else page.method,
        "form": {name: values[0] if len(values) == 1 else values for name, values in page.form.items()},
        "body": page.body,
        "from": page.parent,
        "redirect": page.redirect,
        "status": None if page.status == 200 else page.status,
        "type": page.content_type,
        "file": page.file,
        "error": page.error,
        "date": page.time and _write_time(page.time, zone),
    }
    return {key: value for key, value in keys.items() if value}


def _write_time(seconds: float, zone: ZoneInfo) -> str:
    """Return the time to the millisecond, rounded as `$now` is."""
    moment = datetime.fromtimestamp(round(seconds * 1000) / 1000, UTC).astimezone(zone)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")
