"""The places of archived responses, in any WARC file or workspace, and the reading of a response from one."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from gleanery.model.capture import Capture
from gleanery.model.errors import InputError, WorkspaceError
from gleanery.store import captures
from gleanery.warc import reader
from gleanery.warc.files import WarcFile
from gleanery.warc.splitter import Splitter
from gleanery.warc.url_index import complete_revisit, mark_as_copy, mask_undone_encoding
from gleanery.workspace.folder import Workspace

PLACES = "places"  # the key in a request's context for the place of its record, and of a revisit's original


class Place(NamedTuple):
    """Where a record is: at an offset of a file, or under a capture's id in a workspace."""

    path: str  # of the file or the workspace. It is empty for the run's own workspace.
    offset: int = 0
    length: int = 0
    start: int = 0  # the offset at which the WARC file begins, if `path` is a package
    capture: str = ""


class PlaceReader:
    """Reads responses for a run in a workspace. It keeps other workspaces open until it is closed."""

    def __init__(self, workspace: Workspace) -> None:
        self._scratch = workspace.scratch
        self._workspaces = {"": workspace}
        self._closing = contextlib.ExitStack()

    def close(self) -> None:
        """Close the workspaces that it has opened."""
        self._closing.close()

    def workspace(self, path: str) -> Workspace:
        """Return the workspace that a place's path names."""
        if path not in self._workspaces:
            self._workspaces[path] = self._closing.enter_context(Workspace(Path(path)))
        return self._workspaces[path]

    def read(self, url: str, place: Place, original: Place | None = None) -> Capture:
        """Return the response for a URL, marked as a copy unless it is the workspace's own.

        `original` holds the body if the record is a revisit. Raise WorkspaceError if either is lost.
        """
        capture = self._read(place)
        if capture.url != url:
            raise WorkspaceError(f"{place.path}: has changed since it was listed.")
        if original:
            complete_revisit(capture, self._read(original))
        if place.path:
            mask_undone_encoding(capture)
            mark_as_copy(capture)
        return capture

    def _read(self, place: Place) -> Capture:
        try:
            return self._read_capture(place) if place.capture else self._read_record(place)
        except OSError as error:
            raise WorkspaceError(f"{place.path}: cannot be read: {error.strerror}.") from None
        except InputError as error:  # The workspace has gone.
            raise WorkspaceError(str(error)) from None

    def _read_capture(self, place: Place) -> Capture:
        source = self.workspace(place.path)
        with source.store.read() as db:
            stored = captures.by_id(db, [place.capture]).get(place.capture)
        if stored is None or stored.erased:
            raise WorkspaceError(f"{source.folder}: no longer holds capture {place.capture}.")
        return source.load(stored)

    def _read_record(self, place: Place) -> Capture:
        path = Path(place.path)
        with path.open("rb", buffering=0) as file:
            warc = WarcFile(place.path, path, place.start, place.offset + place.length)
            data = Splitter(file, warc).read(place.offset, place.length)
        return reader.parse(data, path, place.offset).capture(self._scratch)
