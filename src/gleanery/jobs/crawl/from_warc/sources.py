"""The WARC files and the workspaces that the paths of `--from-warc` stand for."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gleanery.jobs.crawl.config import JOB, SOURCES
from gleanery.model.errors import InputError
from gleanery.model.request import digest
from gleanery.store import captures, output_paths, runs
from gleanery.store.database import Db
from gleanery.warc import files
from gleanery.warc.files import WarcFile
from gleanery.workspace.folder import Workspace
from gleanery.workspace.location import LOCATION_FILE, STORE_FILE


@dataclass(slots=True)
class Sources:
    """What some paths hold."""

    paths: list[str]  # as they were given, but absolute
    files: list[WarcFile] = field(default_factory=list)
    workspaces: dict[str, int] = field(default_factory=dict)  # the number of captures of each, by its folder
    has_own: bool = False  # whether the run's own workspace is among them. It is not in `workspaces`.
    problems: list[str] = field(default_factory=list)  # a sentence for each file or folder that is unreadable
    cautions: list[str] = field(default_factory=list)

    def files_stamp(self) -> int:
        """Return a digest that changes if a file is added, removed or written to."""
        listed = [(str(file.path), file.start, file.end, _modified(file.path)) for file in self.files]
        return digest(json.dumps(listed))

    def captures_stamp(self, db: Db, run: int | None) -> list[int]:
        """Return numbers that change if a workspace gains a capture. Those that `run` copies do not count."""
        return [*self.workspaces.values(), captures.count_archived(db, run) if self.has_own else 0]


def find(paths: Iterable[str | os.PathLike[str]], output: Path) -> Sources:
    """Return what the paths hold, for a run in the folder `output`. Raise InputError if one holds nothing."""
    given = list({path.resolve(): path for path in map(_existing, paths)}.values())
    if not given:
        raise InputError("from_warc is empty. Name a workspace, a WARC or WACZ file, or a folder of them.")
    finder = _Finder(Sources(sorted(str(path.resolve()) for path in given)), output.resolve())
    for path in sorted(given, key=Path.resolve):
        if not finder.add(path.parent if path.name == "warc" and _is_workspace(path.parent) else path):
            raise InputError(
                f"{path}: holds no workspace, and no file that ends in .warc, .warc.gz or .wacz."
            )
    return finder.sources


def _modified(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # A crawler that is at work has renamed it, which the listing will tell.
        return 0


def _existing(given: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(given))  # noqa: PTH111
    if "://" in (text := os.fspath(given)):
        raise InputError(f"{text}: is a URL, and --from-warc makes no request. Download the file first.")
    if not text or not os.path.exists(path):  # noqa: PTH110
        raise InputError(
            f"{text or repr(text)}: there is no such file or folder. "
            "Name a workspace, a WARC or WACZ file, or a folder of them."
        )
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: is a pipe or a device, which cannot be read twice. Save it to a file.")
    return path


def _is_workspace(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (STORE_FILE, LOCATION_FILE))  # noqa: PTH113


class _Finder:
    def __init__(self, sources: Sources, output: Path) -> None:
        self.sources, self._output = sources, output
        self._seen: set[Path] = set()

    def add(self, path: Path) -> bool:
        """Add a file, a workspace or what a folder holds, and return whether there was anything."""
        if (resolved := path.resolve()) in self._seen:
            return True
        self._seen.add(resolved)
        if not path.is_dir():
            self._add_file(path)
            return True
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            self.sources.problems.append(f"{path}: cannot be read: {error.strerror}.")
            return True
        # What the run itself writes must not turn up among its sources when it is resumed.
        children = [
            child
            for child in children
            if (child.name != ".gleanery" and child.resolve() != self._output)
            if child.is_dir() or files.is_archive_name(child.name)
        ]
        if is_workspace := _is_workspace(path):
            children = self._add_workspace(path, children)
        return sum(map(self.add, children)) > 0 or is_workspace

    def _add_file(self, path: Path) -> None:
        try:
            str(path.resolve()).encode()
            self.sources.files += files.warcs_in(path)
        except UnicodeEncodeError:
            self.sources.problems.append(f"{str(path)!a}: has a name that is not UTF-8. Rename it.")
        except InputError as error:
            self.sources.problems.append(str(error))

    def _add_workspace(self, folder: Path, children: list[Path]) -> list[Path]:
        """Add a workspace, and return the children that are not gleanery's, such as linguacrawl's files."""
        with Workspace(folder) as workspace, workspace.store.read() as db:
            if folder.resolve() == self._output:
                self.sources.has_own = True
            else:
                self.sources.workspaces[str(folder.resolve())] = captures.count_archived(db)
            read = {path for run in runs.list_all(db, JOB) for path in run.config.get(SOURCES, ())}
            own = {"warc", *output_paths.claimed(db, [child.name for child in children])}
        if others := sorted(
            read - {str(folder.resolve()), str(folder.resolve() / "warc"), *self.sources.paths}
        ):
            named = others[0] + (f" and {len(others) - 1:,} more" if others[1:] else "")
            self.sources.cautions.append(
                f"{folder}: of the pages in {named}, it holds only those that were kept. "
                "For the others, name that source too."
            )
        return [child for child in children if child.name not in own]
