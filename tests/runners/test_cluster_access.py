"""TLS and credentials for PostgreSQL, Temporal and S3."""

import asyncio
import contextlib
import gzip
import os
import shutil
import ssl
import subprocess
import threading
import traceback
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trustme
from fakeweb import until
from scraping import FAST, inputs, read_json
from services import SECRET, sql, succeeds

from gleanery.demo.services import find_program
from gleanery.model.errors import InputError
from gleanery.runners.temporal import ClusterTask, TemporalWorker
from gleanery.workspace.folder import Workspace

# HTTP/2's Huffman code gives each of these two letters one whole byte, so the key can be seen undecoded.
API_KEY = "XZZXZXXZZZXZXXXZ"
SENT_KEY = API_KEY.encode().translate(bytes.maketrans(b"XZ", b"\xfc\xfd"))
WRONG = "not-the-right-one"
HEADERS, SETTINGS = 1, 4


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


async def check_key(reader, writer):
    """What the client has sent, if its first call has the key. Else that call is UNAUTHENTICATED."""
    sent, head = await reader.readexactly(24), bytes(9)
    while head[3] != HEADERS:
        head = await reader.readexactly(9)
        sent += head + await reader.readexactly(int.from_bytes(head[:3]))
    if SENT_KEY in sent:
        return sent
    fields = (b":status", b"200"), (b"content-type", b"application/grpc"), (b"grpc-status", b"16")
    block = b"".join(bytes([0, len(name), *name, len(value), *value]) for name, value in fields)
    writer.write(frame(SETTINGS, 0, 0) + frame(HEADERS, 5, int.from_bytes(head[5:]), block))
    await reader.read()
    raise ConnectionError


async def pump(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)


@pytest.fixture
def authority():
    """Ours, in ca.pem. Nobody here has a certificate from other.pem."""
    ours = trustme.CA()
    ours.cert_pem.write_to_path("ca.pem")
    trustme.CA().cert_pem.write_to_path("other.pem")
    return ours


@pytest.fixture
def front(authority):
    """Put TLS before a port. Temporal's also wants a client certificate and the API key."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def start(port, *, is_temporal=False):
        async def relay(reader, writer):
            with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
                sent = await check_key(reader, writer) if is_temporal else b""
                answers, onward = await asyncio.open_connection("127.0.0.1", port)
                onward.write(sent)
                await asyncio.gather(pump(reader, onward), pump(answers, writer))

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("temporal.test" if is_temporal else "127.0.0.1").configure_cert(context)
        if is_temporal:
            context.set_alpn_protocols(["h2"])
            context.verify_mode = ssl.CERT_REQUIRED
            authority.configure_trust(context)
        serving = asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
        servers.append(server := asyncio.run_coroutine_threadsafe(serving, loop).result())
        return f"127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def close():
        for server in servers:
            server.close()
        for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    servers = []
    yield start
    asyncio.run_coroutine_threadsafe(close(), loop).result()
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture
def password(postgres, on_postgres, authority, monkeypatch):
    """PostgreSQL's, which is moved from the URL to PGPASSWORD. The URL then insists on TLS."""
    data, secret = postgres.folder / "data", urlsplit(on_postgres).password
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(data / "server.key")
    (data / "server.key").chmod(0o600)
    shutil.chown(data / "server.key", data.owner())
    sql(postgres.url, "ALTER SYSTEM SET ssl_cert_file = 'server.key'")
    tls = f"?sslmode=verify-full&sslrootcert={Path('ca.pem').resolve()}"

    def switch(ssl):
        sql(postgres.url, f"ALTER SYSTEM SET ssl = {ssl}")
        sql(postgres.url, "SELECT pg_reload_conf()")

    switch("on")
    until(lambda: succeeds(lambda: sql(on_postgres + tls, "SELECT 1")), pause=0.05)
    monkeypatch.setenv("GLEANERY_STORE", on_postgres.replace(f":{secret}", "") + tls)
    monkeypatch.setenv("PGPASSWORD", secret)
    yield secret
    switch("off")


@pytest.fixture
def guarded(password, temporal, objects, authority, front, monkeypatch):
    """All three behind TLS, and the settings that open them."""
    client = authority.issue_cert("worker.test")
    client.cert_chain_pems[0].write_to_path("client.pem")
    client.private_key_pem.write_to_path("client.key")
    for name, value in {
        "AWS_ENDPOINT_URL": f"https://{front(objects.port)}",
        "AWS_CA_BUNDLE": "ca.pem",
        "TEMPORAL_ADDRESS": front(temporal.port, is_temporal=True),
        "TEMPORAL_API_KEY": API_KEY,
        "TEMPORAL_TLS_SERVER_NAME": "temporal.test",
        "TEMPORAL_TLS_SERVER_CA_CERT_PATH": "ca.pem",
        "TEMPORAL_TLS_CLIENT_CERT_PATH": "client.pem",
        "TEMPORAL_TLS_CLIENT_KEY_PATH": "client.key",
    }.items():
        monkeypatch.setenv(name, value)


@contextlib.contextmanager
def changed(**settings):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.delenv(name) if value is None else patch.setenv(name, value)
        yield


def check_refusals(attempt, *faults):
    """In this process, since a command for each would take a second. Returns the messages."""
    said = ""
    for settings, words in faults:
        with changed(**settings), pytest.raises(InputError, match=words) as caught:
            attempt()
        said += "".join(traceback.format_exception(caught.value, limit=0))
    return said


def join():
    asyncio.run(asyncio.wait_for(TemporalWorker(None, None, ClusterTask("dispatch"))._work(), 20))


# One test, since the services take most of its time to start.
def test_right_credentials_work_wrong_ones_are_named_and_none_shows(
    web, cli, guarded, password, objects, temporal, caplog
):
    web["http://a.test/"] = "<h1>Moths</h1>"
    worker, submitter = cli.start("worker"), cli.start(*inputs(["http://a.test/"]), "-n", *FAST, "--cluster")
    store, endpoint = os.environ["GLEANERY_STORE"], os.environ["AWS_ENDPOINT_URL"]
    said = check_refusals(
        lambda: Workspace(Path("refused"), create=True),
        ({"PGPASSWORD": WRONG}, "password authentication failed"),
        ({"GLEANERY_STORE": store.replace("@", f":{WRONG}@")}, "password authentication failed"),
        ({"GLEANERY_STORE": store.replace("@", f":a?b@{WRONG}@")}, "Write those as %2F and %40"),
        ({"GLEANERY_STORE": "postgresql://db..test/gleanery"}, "its host is not a name"),
        ({"GLEANERY_STORE": f"{store}&password={WRONG}"}, "password authentication failed"),
        ({"GLEANERY_STORE": store.replace("ca.pem", "other.pem")}, "certificate verify failed"),
        ({"AWS_SECRET_ACCESS_KEY": WRONG}, "SignatureDoesNotMatch. Check the bucket and the AWS_"),
        ({"AWS_ACCESS_KEY_ID": f"{WRONG}\n."}, "hold a line break"),
        ({"AWS_CA_BUNDLE": "other.pem"}, "not trusted. Set AWS_CA_BUNDLE"),
        ({"AWS_CA_BUNDLE": "missing.pem"}, "AWS_CA_BUNDLE cannot be read"),
        ({"AWS_ENDPOINT_URL": endpoint.replace("127.0.0.1", "localhost")}, "for another name"),
    )
    said += check_refusals(
        join,
        ({"TEMPORAL_API_KEY": WRONG}, "Check TEMPORAL_API_KEY"),
        ({"TEMPORAL_NAMESPACE": "missing"}, "Check its namespace"),
        ({"TEMPORAL_TLS_SERVER_CA_CERT_PATH": "other.pem"}, "not trusted"),
        ({"TEMPORAL_TLS_SERVER_NAME": "other.test"}, "for another name"),
        ({"TEMPORAL_TLS_CLIENT_KEY_PATH": "ca.pem"}, "client certificate and its key"),
        ({"TEMPORAL_TLS_CLIENT_KEY_PATH": None}, "client certificate and its key"),
        ({"TEMPORAL_ADDRESS": f"127.0.0.1:{temporal.port}"}, "does not speak TLS"),
        ({"TEMPORAL_ADDRESS": "127.0.0.1:port"}, "not valid"),
    )
    with changed(TEMPORAL_TLS_CLIENT_CERT_PATH=None, TEMPORAL_TLS_CLIENT_KEY_PATH=None):
        asyncio.run(
            TemporalWorker(None, None, ClusterTask("dispatch"))._connect()
        )  # it hangs up, as in a restart
    assert "it may want TEMPORAL_TLS or a client certificate" in caplog.text
    said += cli("worker", env=os.environ | {"TEMPORAL_API_KEY": WRONG}, status=2).stderr

    said += submitter.communicate(timeout=100)[1]
    assert read_json("output/1/results.json") == {"title": {"value": ["Moths"]}}, said
    worker.terminate()
    dump = subprocess.check_output([find_program("pg_dump", "PostgreSQL's client"), store])
    assert b"http://a.test/" in dump
    kept = [
        dump,
        (said + worker.communicate(timeout=60)[1]).encode(),
        *(path.read_bytes() for path in Path("output").rglob("*") if path.is_file()),
        *(path.read_bytes() for path in temporal.folder.glob("temporal.db*")),
        *(
            gzip.decompress(objects.client.get_object(Bucket="shelf", Key=one["Key"])["Body"].read())
            for one in objects.client.list_objects_v2(Bucket="shelf")["Contents"]
        ),
    ]
    for secret in (password, SECRET, API_KEY, WRONG, "Traceback"):
        assert not any(secret.encode() in data for data in kept), secret
