"""These fixtures run PostgreSQL, Temporal and an object store on loopback."""

import contextlib
import itertools
import json
import os
import signal
import tempfile
from pathlib import Path

import pytest
from fakeweb import until
from paths import ROOT

from gleanery.demo import services
from gleanery.model.errors import MissingExtraError

KEY, SECRET = "desk", "hush-of-the-bucket"

# Where make services puts them.
os.environ["PATH"] += os.pathsep + str(ROOT / ".venv/services/bin")
_databases = itertools.count()


@contextlib.contextmanager
def scratch():
    """Make a folder that PostgreSQL can reach. A test that lacks a program is skipped, but not in CI."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        try:
            yield Path(name)
        except MissingExtraError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def sql(url, command):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(command)
        return cursor.fetchall() if cursor.description else None


def succeeds(function):
    try:
        function()
    except Exception:
        return False
    return True


@pytest.fixture(scope="session")
def postgres():
    with scratch() as folder:
        service, service_url = services.postgres(folder, services.free_port())
        service.url = service_url
        with service:
            until(lambda: succeeds(lambda: sql(service.url, "SELECT 1")), pause=0.1)
            # The tests kill the server but never the machine, so what the kernel holds is safe.
            sql(service.url, "ALTER SYSTEM SET fsync = off")
            sql(service.url, "SELECT pg_reload_conf()")
            yield service


@pytest.fixture
def on_postgres(postgres, monkeypatch):
    """Make a database for this test alone, and name it in GLEANERY_STORE."""
    sql(postgres.url, f"CREATE DATABASE {(name := f'test{next(_databases)}')}")
    monkeypatch.setenv("GLEANERY_STORE", url := f"{postgres.url.rpartition('/')[0]}/{name}")
    yield url
    sql(postgres.url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, monkeypatch):
    """Run the test once on SQLite and once on PostgreSQL."""
    if request.param == "postgres":
        request.getfixturevalue("on_postgres")
    else:
        monkeypatch.delenv("GLEANERY_STORE", raising=False)  # which --postgres has set
    return request.param


@pytest.fixture
def temporal(monkeypatch):
    with scratch() as folder, services.temporal(folder, services.free_port()) as service:
        service.stop_signal = signal.SIGKILL
        monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{service.port}")
        yield service


@pytest.fixture
def objects(monkeypatch):
    """Start SeaweedFS, with one bucket that GLEANERY_SEGMENTS names."""
    import boto3
    from botocore.config import Config

    with scratch() as folder:
        identity = {
            "name": KEY,
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": services.free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        options = "-dir=. -ip=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0 -master.telemetry=false"
        options += " -master.volumeSizeLimitMB=64 -volume.max=20 -master.raftHashicorp"
        command = [
            services.find_program("weed", "SeaweedFS"),
            "server",
            *options.split(),
            *(f"-{k}={v}" for k, v in ports.items()),
        ]
        with services.Service(folder, ports["s3.port"], *command, env={"no_proxy": "*"}) as service:
            service.stop_signal = signal.SIGKILL
            settings = {
                "AWS_ACCESS_KEY_ID": KEY,
                "AWS_SECRET_ACCESS_KEY": SECRET,
                "GLEANERY_SEGMENTS": "s3://shelf/ours",
            }
            for name, value in (settings | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{service.port}"}).items():
                monkeypatch.setenv(name, value)
            service.client = boto3.Session().client("s3", config=Config(proxies={}))
            until(lambda: succeeds(lambda: service.client.create_bucket(Bucket="shelf")), pause=0.2)
            yield service
