"""What decides a run's texts and their languages, and the advice for a run that is resumed with another."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from gleanery.export.text_formats import shell_quote
from gleanery.jobs.crawl.config import JOB, SOURCES, Config
from gleanery.model.progress import PAGES, log
from gleanery.model.request import Json, digest
from gleanery.page.text import extractors
from gleanery.store import runs
from gleanery.store.database import Db
from gleanery.workspace.folder import Workspace

_SAMPLE = (
    1024 * 1024
)  # bytes from each end of a model. Its words are at one, and its labels' weights at the other.


class Extraction(NamedTuple):
    """One way of making documents from pages. The first release stored no version and no digest."""

    text_extractor: str
    languages: list[str]
    model: str | None
    version: int | None = None
    model_digest: int | None = None

    @classmethod
    def of(cls, config: Config) -> "Extraction":
        """Return the way in which these options make documents now."""
        model, languages = config.custom_fasttext_langid, sorted(config.langs_of_interest)
        return cls(config.text_extractor, languages, model, extractors.VERSION, _digest_of(model))


def to_store(config: Config, path: Path | None, earlier: runs.Run | None) -> Json:
    """Return what a run stores of this. `earlier` is the run as it was, if it has pages already."""
    used, current = _used_by(earlier) if earlier else [], Extraction.of(config)
    return {
        "extractions": [one._asdict() for one in used + [current] * (current not in used)],
        "path": path and os.fsencode(path.absolute()).decode(errors="replace"),
    }


def changes(run: runs.Run, config: Config) -> list[str]:
    """Return a clause for each way in which some of a run's pages were read otherwise than they are now."""
    now, clauses = Extraction.of(config), []
    for old in _used_by(run):
        if old.text_extractor != now.text_extractor:
            clauses.append(f"text_extractor has changed from {old.text_extractor} to {now.text_extractor}")
        elif old.version != now.version:
            clauses.append("the extractor has changed with gleanery's version")
        if old.languages != now.languages:
            before, after = ", ".join(old.languages), ", ".join(now.languages)
            clauses.append(f"langs_of_interest has changed from [{before}] to [{after}]")
        if old.model_digest != now.model_digest if old.model_digest else old.model != now.model:
            clauses.append("the model that tells languages has changed")
    return list(dict.fromkeys(clauses))


def warn_of_changes(workspace: Workspace, db: Db, run: runs.Run, config: Config) -> None:
    """Tell how to extract everything again, if a resumed run holds texts that it would not make now."""
    if not runs.counter_values(db, run.id, [PAGES])[PAGES]:
        return
    command = _command(workspace, run)
    if clauses := changes(run, config):
        log.warning(
            "%s. The pages that were read before keep their old text, or their lack of one. "
            "To extract everything again, with no request: %s",
            " and ".join(clauses),
            command,
        )
    if (newest := runs.list_all(db, JOB)[-1]).id != run.id and SOURCES in newest.config:
        log.warning(
            "exports give run %s, which was read from an archive and lacks what run %s finds now. "
            "Afterwards, export with --run %s or extract everything again: %s",
            *(newest.id, run.id, run.id, command),
        )


def _used_by(run: runs.Run) -> list[Extraction]:
    if "extractions" in run.config:
        return [Extraction(**stored) for stored in run.config["extractions"]]
    old = Config(**run.config["options"])
    return [Extraction(old.text_extractor, sorted(old.langs_of_interest), old.custom_fasttext_langid)]


def _command(workspace: Workspace, run: runs.Run) -> str:
    """Return the command, or else the call in Python, that reads a run's pages again."""
    sources = [_shortest(path) for path in run.config.get(SOURCES) or [workspace.folder]]
    # The first release stored only the file's name, as the run's.
    path = run.config.get("path", run.name if run.name.endswith((".yaml", ".yml")) else None)
    if not path:
        return f"gleanery.crawl(config, from_warc={sources if sources[1:] else sources[0]!r})"
    flags = "".join(f" --from-warc {shell_quote(source)}" for source in sources)
    return f"gleanery crawl {shell_quote(_shortest(path))}{flags}"


def _shortest(given: str | Path) -> str:
    path = Path(given)
    with contextlib.suppress(ValueError):
        path = path.relative_to(Path.cwd())
    return f"./{path}" if str(path).startswith("-") else str(path)


def _digest_of(model: str | None) -> int | None:
    if model is None:
        return None
    try:
        with Path(model).open("rb") as file:
            start, size = file.read(_SAMPLE), file.seek(0, os.SEEK_END)
            file.seek(max(size - _SAMPLE, 0))
            return digest(str(size), start + file.read())
    except OSError:  # Loading the model reports that.
        return None
