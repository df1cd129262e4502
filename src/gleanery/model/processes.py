"""What the system tells of other processes, for limits that do not depend on how busy it is."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    """A process, and the seconds of CPU that it has used."""

    pid: int
    cpu: float
    command: str


def is_asleep(pid: int) -> bool:
    """Return whether all of a process's threads sleep, so that none is merely waiting for its turn."""
    try:
        if sys.platform == "linux":
            states = {_status(path)[0] for path in Path(f"/proc/{pid}/task").glob("*/stat")}
        else:
            states = {_ps("-o", "state=", "-p", str(pid)).strip()[:1]}
    except (OSError, IndexError):  # a thread ended meanwhile
        return False
    return states <= {"S", "I"}


def in_group(group: int) -> list[Usage]:
    """Return the processes of a process group, without those that have ended."""
    found = []
    if sys.platform == "linux":
        for pid in (int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()):
            with contextlib.suppress(OSError, IndexError):  # it ended meanwhile
                if os.getpgid(pid) == group and (status := _status(Path(f"/proc/{pid}/stat")))[0] != "Z":
                    cpu = (int(status[11]) + int(status[12])) / os.sysconf("SC_CLK_TCK")
                    found.append(Usage(pid, cpu, Path(f"/proc/{pid}/cmdline").read_text(errors="replace")))
    else:
        listing = _ps("-Aww", *(f"-o{column}=" for column in ("pgid", "pid", "state", "time", "command")))
        for number, time, command in re.findall(
            rf"(?m)^ *{group} +(\d+) +[^Z ]\S* +([\d:.]+) +(.*)", listing
        ):
            cpu = sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))
            found.append(Usage(int(number), cpu, command))
    return found


def _status(path: Path) -> list[str]:
    """Return the fields of a `stat` file from the state on, since the name before it may hold anything."""
    return path.read_text(errors="replace").rpartition(") ")[2].split()


def _ps(*options: str) -> str:
    return subprocess.run(["/bin/ps", *options], capture_output=True, errors="replace", check=False).stdout
