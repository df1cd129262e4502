"""A deposit at Zenodo, which makes a version public and gives it a DOI."""

import hashlib
import json
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from gleanery.fetch.api_client import ApiClient
from gleanery.jobs.archive.capture_period import capture_period
from gleanery.jobs.archive.services.memento import RemoteJob
from gleanery.jobs.archive.specs.names import Name, names_in
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.archive.version import ResourceResult, Version
from gleanery.model.errors import InputError
from gleanery.model.units import iso

MAX_SIZE = 50 * 10**9

_DEPOSITIONS = "/api/deposit/depositions"


def creators(spec: Spec) -> list[str]:
    """Return the spec's creators, or else its authors. Raises InputError if it names neither."""
    if not (names := names_in(spec, "creator") or names_in(spec, "author")):
        raise InputError(
            "Zenodo needs a creator. Add a line like 'creator=Family, Given' above the first URL."
        )
    return list(map(_creator, names))


@dataclass(frozen=True, slots=True)
class Zenodo:
    """The persistence provider that publishes a WACZ file at Zenodo."""

    service: ApiClient
    licence: str

    def __call__(self, spec: Spec, wacz: Path, version: Version, remote_job: RemoteJob) -> str:
        """Publish a version's WACZ file, and return the URL of its DOI. Raises ServiceError.

        An interrupted deposit continues with the draft that `remote_job` names, so no version gets two
        DOIs.
        """
        metadata = self._metadata(spec, version)
        if wacz.stat().st_size > MAX_SIZE:
            raise self.service.error("takes at most 50 GB")
        draft = (
            self._call("GET", f"{_DEPOSITIONS}/{remote_job.id}", may_be_gone=True) if remote_job.id else {}
        )
        if not draft:
            draft = self._call("POST", _DEPOSITIONS, {})
            remote_job.remember(str(draft["id"]))
        if not draft.get("submitted"):
            stored = self._call("PUT", f"{draft['links']['bucket']}/archive.wacz", wacz)
            with wacz.open("rb") as file:
                if stored.get("checksum") != f"md5:{hashlib.file_digest(file, 'md5').hexdigest()}":
                    raise self.service.error("received another file than was sent. Nothing was published")
            self._call("PUT", f"{_DEPOSITIONS}/{draft['id']}", {"metadata": metadata})
            draft = self._call("POST", f"{_DEPOSITIONS}/{draft['id']}/actions/publish")
        if not re.fullmatch(r"10\.\d+/\S+", str(draft.get("doi"))):
            raise self.service.error("gave no DOI")
        return f"https://doi.org/{draft['doi']}"

    def record_url(self, draft: str) -> str:
        """Return the URL of the page at which a published draft is shown."""
        return f"{self.service.url}/records/{draft}"

    def _metadata(self, spec: Spec, version: Version) -> dict[str, Any]:
        if (period := capture_period(version)) is None:
            raise self.service.error("was sent nothing, since no page of this version was captured")
        about = f"A web archive in the WACZ format, with the id {version.id}. It was captured {period}."
        listed = dict.fromkeys(f"<li>{escape(_describe(version, result))}</li>" for result in version.results)
        return {
            "upload_type": "dataset",
            "title": f"Web archive of {version.title}",
            "publication_date": str(period.last),  # Zenodo's own citation takes its year from this
            "dates": [{"type": "Collected", "start": str(period.first), "end": str(period.last)}],
            "creators": [{"name": name} for name in creators(spec)],
            "description": f"<p>{about}</p><ul>{''.join(listed)}</ul>",
            "access_right": "open",
            "license": self.licence,
        }

    def _call(self, method: str, path: str, body: Any = None, *, may_be_gone: bool = False) -> dict[str, Any]:
        if isinstance(body, Path):
            reply = self.service.call(method, path, body, "application/octet-stream")
        else:
            sent = b"" if body is None else json.dumps(body).encode()
            reply = self.service.call(method, path, sent, "application/json" if sent else "")
        data = reply.data if isinstance(reply.data, dict) else {}
        if may_be_gone and reply.status in (404, 410):
            return {}
        if reply.status >= 300 or not data or "message" in data:
            details = f" {json.dumps(data['errors'])}" if data.get("errors") else ""
            advice = " Check GLEANERY_ZENODO_TOKEN and its scopes." if reply.status in (401, 403) else ""
            raise self.service.error(f"answered {reply.status}: {data.get('message', '')}{details}{advice}")
        return data


def _creator(name: Name) -> str:
    """Return a name as "Family, Given". Zenodo splits any name that has exactly one comma."""
    if not name.given:
        return name.family.replace(",", "") if name.family.count(",") == 1 else name.family
    parts = (f"{name.particle} {name.family} {name.suffix}", f"{name.given} {name.dropping_particle}")
    return ", ".join(" ".join(part.replace(",", " ").split()) for part in parts)


def _describe(version: Version, result: ResourceResult) -> str:
    """Return a resource's URL with the time of its capture, or else with why the file does not hold it."""
    if (time := version.time_of(result)) is None:
        return f"{result.url} (not captured)"
    if result.final_url:
        return f"{result.url} (captured at {iso(time)})"
    place = result.ready[0].link or "another archive"
    return f"{result.url} (captured at {iso(time)}, and kept not in this file but at {place})"
