"""The settings for PostgreSQL, S3 and a cluster. Each comes from a flag, or else from the environment."""

import os
import re
from urllib.parse import parse_qsl, quote, urlencode

from gleanery.model.errors import InputError

STORE, SEGMENTS, CLUSTER, LEASE = (f"GLEANERY_{name}" for name in ("STORE", "SEGMENTS", "CLUSTER", "LEASE"))

_flags: dict[str, str] = {}  # keyed by the environment variable that each flag overrides


def set_flag(name: str, value: str) -> None:
    """Make a flag of this process, such as `store`, override its environment variable."""
    _flags[f"GLEANERY_{name.upper()}"] = value


def stay_local() -> None:
    """Make this process and its children use SQLite and the local disk, whatever the environment says."""
    _flags.update(dict.fromkeys((STORE, SEGMENTS, CLUSTER), ""))


def flags_as_variables() -> dict[str, str]:
    """Return the flags for a child's environment, since anyone could read a password in its arguments."""
    return dict(_flags)


def _setting(variable: str) -> str:
    return _flags.get(variable, os.environ.get(variable, "")).strip()


def store() -> str:
    """Return the URL of the PostgreSQL store, or "" if none is set."""
    scheme, _, rest = _setting(STORE).partition("://")
    if scheme and not re.fullmatch(r"(?i)postgres(ql)?(\+psycopg)?", scheme):
        raise InputError("the store is not PostgreSQL's URL. Write it like postgresql://user@host/database.")
    if rest.partition("/")[0].count("@") > 1 or "@" in rest.partition("?")[0].partition("/")[2]:
        raise InputError("the store's password holds a / or an @. Write those as %2F and %40.")
    return scheme and f"postgresql://{rest}"


def without_secrets(url: str) -> str:
    """Return a URL without its password and without the query parameters that hold secrets."""
    base, _, query = re.sub(r"(://[^:/@]*):[^/@]*@", r"\1@", url).partition("?")
    kept = [(key, value) for key, value in parse_qsl(query) if not re.search("password|secret|_key$", key)]
    return base + (f"?{urlencode(kept, safe='/', quote_via=quote)}" if kept else "")


def segments() -> str:
    """Return the S3 URL under which a new workspace keeps its WARC segments, or "" if none is set."""
    url = _setting(SEGMENTS).rstrip("/")
    if url and not re.fullmatch(r"(?i)s3://[\w.-]+(/[^\s@?]+)?", url):
        raise InputError(
            "--segments is not an S3 URL. Write it like s3://bucket/prefix, with no credentials."
        )
    return url


def is_requested() -> bool:
    """Return whether the user asked for the run to be done by a cluster."""
    return _setting(CLUSTER).lower() not in ("", "0", "no", "false", "off")


def lease() -> float:
    """Return how many seconds a silent worker keeps its queues."""
    text = _setting(LEASE) or "30"
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", text) or not 3 <= float(text) <= 3600:
        raise InputError(f"{LEASE} is {text!r}. Give a number of seconds from 3 to 3600.")
    return float(text)
