"""A deposit at Zenodo, which gives a DOI and can never be withdrawn."""

import hashlib
import json
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from gleanery.fetch.api_client import ApiClient
from gleanery.jobs.archive.exports.citations import authors
from gleanery.jobs.archive.services.memento import RemoteJob
from gleanery.jobs.archive.specs.spec import Spec, time_of
from gleanery.model.errors import InputError
from gleanery.model.units import iso

MAX_SIZE = 50 * 10**9

_DEPOSITIONS = "/api/deposit/depositions"


def creators(spec: Spec) -> list[str]:
    """Return the spec's creators, or else its authors. Raises InputError if it names neither."""
    if not (names := authors(spec, "creator") or authors(spec)):
        raise InputError(
            "Zenodo needs a creator. Add a line like 'creator=Family, Given' above the first URL."
        )
    return names


@dataclass(frozen=True, slots=True)
class Zenodo:
    """The persistence provider that publishes a WACZ file at Zenodo."""

    service: ApiClient
    licence: str

    def __call__(self, spec: Spec, wacz: Path, remote_job: RemoteJob) -> str:
        """Publish a WACZ file, and return the URL of its DOI. Raises ServiceError.

        An interrupted deposit continues with the draft that `remote_job` names, so no version gets two
        DOIs.
        """
        metadata = self._metadata(spec, wacz)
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

    def _metadata(self, spec: Spec, wacz: Path) -> dict[str, Any]:
        about = f"<p>A web archive in the WACZ format, with the id {escape(wacz.stem)}, of these pages:</p>"
        listed = "".join(f"<li>{escape(resource.url)}</li>" for resource in spec.resources)
        return {
            "upload_type": "dataset",
            "title": f"Web archive of {spec.get('title') or spec.resources[0].url}",
            "publication_date": iso(time_of(spec.timestamp))[:10],
            "creators": [{"name": name} for name in creators(spec)],
            "description": f"{about}<ul>{listed}</ul>",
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
