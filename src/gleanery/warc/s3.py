"""Segments in S3-compatible storage. It cannot append, so each batch is a segment of its own."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import boto3
import urllib3
from botocore import exceptions
from botocore.config import Config

from gleanery.model.availability import retry_while_unavailable
from gleanery.model.errors import InputError, UnavailableError, WorkspaceError

_CONFIG = Config(
    connect_timeout=5,
    read_timeout=60,
    retries={"total_max_attempts": 1},
    proxies={},  # http_proxy is for the web
    request_checksum_calculation="when_required",  # not every S3-compatible server knows checksums
    response_checksum_validation="when_required",
)
_CONNECTION_ERRORS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.HTTPError,
)
# Errors with these words look like a lost connection, but waiting will not mend them.
_PERMANENT_ERRORS = {
    "doesn't match| mismatch": "its certificate is for another name. Check AWS_ENDPOINT_URL.",
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted. Set AWS_CA_BUNDLE.",
    r"SSL validation.*\[(Errno (2|13|21)\]|X509)": "AWS_CA_BUNDLE cannot be read. Name a PEM file.",
    "WRONG_VERSION_NUMBER": "does not speak TLS. Check AWS_ENDPOINT_URL.",
    "Invalid header value": "the AWS_ credentials hold a line break. Remove it.",
}


class S3Storage:
    """A SegmentStorage under an s3:// URL, configured by the usual AWS_ settings.

    While the server is unavailable, reads wait for it. If `waits` is false, they raise UnavailableError
    instead.
    """

    can_append = False

    def __init__(self, url: str, scratch: Path, *, waits: bool = True) -> None:
        self._url = url
        self._scratch = scratch
        self._waits = waits
        self._bucket, _, self._prefix = f"{url[5:]}/".partition("/")
        self._download = retry_while_unavailable(self._try_to_download, waits=waits)
        try:
            self._client = boto3.Session().client("s3", config=_CONFIG)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise InputError(
                f"{url}: cannot be used ({type(error).__name__}). Check the AWS_ settings."
            ) from None

    def address(self, name: str) -> str:
        return f"{self._url}/{name}"

    def names(self) -> set[str]:
        return retry_while_unavailable(self._try_to_list, waits=self._waits)()

    def _try_to_list(self) -> set[str]:
        with self._translating_errors():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix
            )
            return {
                entry["Key"].removeprefix(self._prefix)
                for page in pages
                for entry in page.get("Contents", ())
            }

    def create(self, name: str) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._scratch)

    @retry_while_unavailable
    def persist(self, name: str, file: IO[bytes]) -> None:
        file.seek(0)
        with self._translating_errors():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=file)
        file.seek(0, 2)

    @contextlib.contextmanager
    def local_file(self, name: str, start: int = 0, end: int | None = None) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "segment")
            self._download(name, path, start, end)
            try:
                yield path
            except WorkspaceError as error:
                raise WorkspaceError(str(error).replace(str(path), self.address(name))) from None

    def truncate(self, name: str, length: int) -> None:
        if length == 0:
            with self._translating_errors():
                self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def _try_to_download(self, name: str, path: Path, start: int, end: int | None) -> None:
        span = {"Range": f"bytes={start}-{end - 1 if end else ''}"} if start or end else {}
        with self._translating_errors():
            try:
                body = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name, **span)["Body"]
            except exceptions.ClientError as error:
                if (code := error.response["Error"].get("Code")) not in ("NoSuchKey", "InvalidRange"):
                    raise
                if code == "InvalidRange":  # the segment exists, and ends before the range
                    path.touch()
                return
            with contextlib.closing(body), path.open("wb") as file:
                file.seek(start)  # the hole costs no disk
                shutil.copyfileobj(body, file)

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Replace boto3's errors with ours, since its messages may repeat a key's id or a password."""
        try:
            yield
        except exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            code = error.response["Error"].get("Code")
            if status >= 500 or status in (408, 429) or code == "RequestTimeout":
                raise UnavailableError(self._url, f"it answers {status}") from None
            raise InputError(
                f"{self._url}: answers {code}. Check the bucket and the AWS_ credentials."
            ) from None
        except (exceptions.BotoCoreError, *_CONNECTION_ERRORS) as error:
            for pattern, message in _PERMANENT_ERRORS.items():
                if re.search(pattern, str(error)):
                    raise InputError(f"{self._url}: {message}") from None
            if isinstance(error, _CONNECTION_ERRORS):
                raise UnavailableError(self._url, "it does not answer") from None
            raise InputError(
                f"{self._url}: cannot be used ({type(error).__name__}). Check the AWS_ settings."
            ) from None
