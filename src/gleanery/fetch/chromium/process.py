"""Starting and ending a headless Chromium that has no network."""

import asyncio
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from typing import Self

from gleanery.fetch.chromium.protocol import Connection
from gleanery.model import processes
from gleanery.model.errors import BrowserError

_EXIT_SECONDS = 5  # after which a browser that was told to exit is killed

# Chromium takes its pipe as the descriptors 3 and 4, and exits when that closes. The shell then removes its
# profile, also if gleanery was killed.
_LAUNCHER = '"$@" 3<&0 4>&0 </dev/null; rm -rf -- "$0"'

_UNWANTED_FEATURES = (
    # These would change what a page asks for or shows.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "ThirdPartyStoragePartitioning"),
    # Each window would load its toolbar and its address bar as web pages, at over a second of CPU.
    *(
        "InitialWebUI",
        "WebUIReloadButton",
        "WebUIOmniboxPopup",
        "WebUIOmniboxAimPopup",
        "PreloadTopChromeWebUI",
    ),
    # These start a process that no page uses, and build a frame anew for each page.
    *("SpareRendererForSitePerProcess", "RenderDocument"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "OptimizationHints", "Translate"),
)
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-startup-window", "--no-first-run"),
    # It can reach nothing by itself.
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"),
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    # A page looks the same on each machine. WebGL runs on the CPU.
    *("--disable-gpu", "--enable-unsafe-swiftshader", "--force-color-profile=srgb", "--hide-scrollbars"),
    # No page is slowed down, or kept once it is left.
    *(
        "--disable-renderer-backgrounding",
        "--disable-backgrounding-occluded-windows",
        "--disable-hang-monitor",
    ),
    *("--disable-background-timer-throttling", "--disable-ipc-flooding-protection"),
    "--disable-back-forward-cache",
    # It does no work of its own, and leaves the user's keys and speakers alone.
    *(
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-breakpad",
    ),
    *(
        "--disable-extensions",
        "--disable-component-extensions-with-background-pages",
        "--disable-default-apps",
    ),
    *("--password-store=basic", "--use-mock-keychain", "--mute-audio", "--disable-field-trial-config"),
    "--animation-duration-scale=0",  # of its own tabs and toolbar, and not of pages
    "--disable-dev-shm-usage",  # which is too small in a container
    f"--disable-features={','.join(_UNWANTED_FEATURES)}",
)
_HAS_MOUSE = "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
# The protocol's own way to capture a whole page first shrinks the window to a pixel, and pages react.
_PAINTS_WHOLE_PAGE = "mainFrameClipsContent=false"


class Chromium:
    """A browser's processes, which form a group of their own. `start` makes one."""

    def __init__(self, program: str, flags: list[str], pipe: socket.socket) -> None:
        self._profile = tempfile.mkdtemp(prefix="gleanery-chromium-")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._launcher = subprocess.Popen(
            ["/bin/sh", "-c", _LAUNCHER, self._profile, program, f"--user-data-dir={self._profile}", *flags],
            stdin=pipe.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            start_new_session=True,  # so Ctrl-C does not reach it either
        )
        self._connection = Connection(self._explain_end)
        self.session = self._connection.browser
        self.has_answered = False

    @classmethod
    async def start(cls, program: str, user_agent: str = "", *, takes_screenshots: bool = True) -> Self:
        """Start a browser. If it cannot run, its first command raises BrowserError."""
        flags = [*_FLAGS, f"--blink-settings={_HAS_MOUSE}" + f",{_PAINTS_WHOLE_PAGE}" * takes_screenshots]
        flags += [f"--user-agent={user_agent}"] if user_agent else []
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium has no sandbox for root
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                chromium = cls(program, flags, theirs)
        except OSError as error:
            raise BrowserError(f"it cannot be started: {error.strerror}") from None
        await asyncio.get_running_loop().create_unix_connection(lambda: chromium._connection, sock=ours)
        return chromium

    def processes(self) -> list[processes.Usage]:
        """Return what each of its processes has used so far."""
        return processes.in_group(self._launcher.pid)

    def kill(self) -> None:
        """End its processes at once."""
        self._connection.close()
        if self._launcher.poll() is None:
            with contextlib.suppress(OSError):
                os.killpg(self._launcher.pid, signal.SIGKILL)
            self._launcher.wait()
        shutil.rmtree(self._profile, ignore_errors=True)
        self._log.close()

    async def close(self) -> None:
        """Let it exit, and wait until it has."""
        self._connection.close()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._launcher.wait, _EXIT_SECONDS)
        finally:
            self.kill()

    def _explain_end(self) -> str:
        """Return why the pipe has closed. Only a browser that could not start says why in its last words."""
        if self.has_answered or self._log.closed:
            return "it has exited"
        lines = os.pread(self._log.fileno(), 100_000, 0).decode(errors="replace").strip().splitlines()
        fatal = [line for line in lines if "FATAL" in line] or lines[-1:]
        return ": ".join(["it has exited", *(line[:300] for line in fatal[:1])])
