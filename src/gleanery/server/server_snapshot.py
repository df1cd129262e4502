"""A copy of a server's config and project in the store, so that the cluster can open runs without it."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from gleanery.inputs.text import read_text
from gleanery.jobs.submission import ServerConfig
from gleanery.model.request import Json
from gleanery.store import nights, workspace_metadata
from gleanery.store.database import Db

_KEY = "charter"  # the snapshot's key in the workspace's metadata


def take(server_config: ServerConfig, project: Mapping[str, str]) -> tuple[Json, list[str]]:
    """Return a snapshot, which names files by digest, and the texts of those files.

    `project` holds the text of each of the project's files, by path.
    """
    files = {f"project/{path}": text for path, text in project.items()}
    if server_config.archive_config:
        files["archive.yaml"] = read_text(server_config.archive_config)
    snapshot = {
        "url": server_config.url,
        "allow_private": list(server_config.allow_private),
        "contact": server_config.contact,
        "files": {path: nights.digest_of(text) for path, text in files.items()},
    }
    return snapshot, list(files.values())


def save(db: Db, snapshot: Json | None, texts: list[str]) -> None:
    """Store a snapshot and its files' texts. None removes the snapshot."""
    nights.save_files(db, texts)
    workspace_metadata.put(db, _KEY, json.dumps(snapshot))


def read(db: Db) -> Json | None:
    """Return the stored snapshot, or None if no server has left its schedules to the cluster."""
    snapshot: Json | None = json.loads(workspace_metadata.get(db, _KEY) or "null")
    return snapshot


def unpack(db: Db, snapshot: Json, folder: Path) -> ServerConfig:
    """Write a snapshot's files into a worker's temporary folder, and return a config that points to them."""
    project = folder / "project"
    archive_config = folder / "archive.yaml"
    texts = nights.file_texts(db, snapshot["files"].values())
    shutil.rmtree(project, ignore_errors=True)
    archive_config.unlink(missing_ok=True)
    for path, digest in snapshot["files"].items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(texts[digest], "utf-8")
    return ServerConfig(
        folder,
        snapshot["url"],
        project if project.exists() else None,
        archive_config if archive_config.exists() else None,
        tuple(snapshot["allow_private"]),
        snapshot["contact"],
        cluster=True,
    )
