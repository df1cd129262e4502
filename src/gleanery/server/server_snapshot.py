"""A server's policy and project, kept in the store so that the cluster can open runs while it is down."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from gleanery.inputs.text import read_text
from gleanery.jobs.submission import ServerConfig
from gleanery.model.request import Json
from gleanery.store import nights, workspace_metadata
from gleanery.store.database import Db

_NAME = "charter"


def take(policy: ServerConfig, project: Mapping[str, str]) -> tuple[Json, list[str]]:
    """The charter, and the texts of the files that it names."""
    files = {f"project/{path}": text for path, text in project.items()}
    files |= {"archive.yaml": read_text(policy.archive_config)} if policy.archive_config else {}
    about = {"url": policy.url, "allow_private": list(policy.allow_private), "contact": policy.contact}
    return about | {"files": {path: nights.digest_of(text) for path, text in files.items()}}, [
        *files.values()
    ]


def save(db: Db, charter: Json | None, texts: list[str]) -> None:
    nights.keep_files(db, texts)
    workspace_metadata.put(db, _NAME, json.dumps(charter))


def read(db: Db) -> Json | None:
    found: Json | None = json.loads(workspace_metadata.get(db, _NAME) or "null")
    return found


def unpack(db: Db, charter: Json, folder: Path) -> ServerConfig:
    """Write its files into a worker's stand-in for the workspace."""
    project, config, texts = (
        folder / "project",
        folder / "archive.yaml",
        nights.texts(db, charter["files"].values()),
    )
    shutil.rmtree(project, ignore_errors=True)
    config.unlink(missing_ok=True)
    for path, digest in charter["files"].items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(texts[digest], "utf-8")
    project_or_none, config_or_none = (path if path.exists() else None for path in (project, config))
    private = tuple(charter["allow_private"])
    return ServerConfig(
        folder, charter["url"], project_or_none, config_or_none, private, charter["contact"], cluster=True
    )
