"""PostgreSQL and Temporal on loopback, for trying a cluster on one machine."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Self

from gleanery.model.errors import InputError, MissingExtraError, WorkerError

START_TIMEOUT = 60  # seconds


def free_port() -> int:
    """Return a port on loopback that nothing listens on at present."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def find_program(name: str, advice: str) -> str:
    """Return a program's path, from PATH or from Debian's PostgreSQL folders.

    Raises MissingExtraError, which tells the user to install `advice`.
    """
    debian_paths = sorted(
        Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3])
    )
    if found := shutil.which(name) or (debian_paths and str(debian_paths[-1])):
        return found
    raise MissingExtraError(f"{name} is not on PATH. Install {advice}.")


class Service:
    """A server program that runs for the length of a `with` block. `options` go to `subprocess.Popen`."""

    stop_signal = signal.SIGTERM  # the signal that `stop` sends

    def __init__(self, folder: Path, port: int, *command: str | Path, **options: Any) -> None:
        self.folder, self.port, self.command, self._options = folder, port, list(command), options
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        """Start the program, and wait until it listens. Its output goes to the file `log` in its folder."""
        if self._listens():
            raise InputError(
                f"port {self.port} is taken. End the cluster that has it, or give another --port."
            )
        log = self.folder / "log"
        with log.open("ab") as file:
            # It gets a process session of its own, so that after Ctrl-C it outlasts the workers.
            self.process = subprocess.Popen(
                self.command,
                stdout=file,
                stderr=file,
                cwd=self.folder,
                start_new_session=True,
                **self._options,
            )
        deadline = time.monotonic() + START_TIMEOUT
        while self.process.poll() is None and time.monotonic() < deadline:
            if self._listens():
                return
            time.sleep(0.1)
        self.stop(signal.SIGKILL)
        raise WorkerError(f"{Path(self.command[0]).name} did not start. {log} tells why.")

    def stop(self, how: int | None = None) -> None:
        """Send the program its stop signal, or the signal `how`, and wait until it exits."""
        self.process.send_signal(how or self.stop_signal)
        self.process.wait()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def postgres(folder: Path, port: int) -> tuple[Service, str]:
    """Return a PostgreSQL service that is not yet started, and its URL. A new folder gets a database.

    PostgreSQL refuses to run as root, so for root it runs as the user nobody.
    """
    server = find_program("postgres", "PostgreSQL 14 or later")
    data, secret = folder / "data", folder / "password"
    user: dict[str, Any] = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    settings = ("-p", str(port), "-h", "127.0.0.1", "-k", "", "-c", "max_connections=200")
    service = Service(folder, port, server, "-D", data, *settings, **user)
    service.stop_signal = signal.SIGINT  # after SIGTERM it would wait for its clients to leave
    if not (data / "PG_VERSION").exists():
        secret.touch(0o600)
        secret.write_text(secrets.token_hex(16))
        if user:
            shutil.chown(folder, "nobody")
            shutil.chown(secret, "nobody")
        options = ("-U", "gleanery", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", f"--pwfile={secret}")
        command: list[str | Path] = [Path(server).with_name("initdb"), "-D", data, *options]
        if (done := subprocess.run(command, capture_output=True, text=True, cwd="/", **user)).returncode:
            raise WorkerError(f"PostgreSQL cannot keep its files in {folder}: {done.stderr.strip()}")
    return service, f"postgresql://gleanery:{secret.read_text()}@127.0.0.1:{port}/postgres"


def temporal(folder: Path, port: int) -> Service:
    """Return Temporal's development server, not yet started, with its check for new versions turned off."""
    server = find_program("temporal", "Temporal's command line, which conda-forge has as temporalio-cli")
    options = (
        f"server start-dev --ip 127.0.0.1 --port {port} --headless --db-filename temporal.db "
        "--log-level error --dynamic-config-value frontend.enableServerVersionCheck=false"
    )
    settings = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "no_proxy": "*"}
    return Service(folder, port, server, *options.split(), env=settings)
