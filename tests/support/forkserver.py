"""Start gleanery's processes as forks of a server that has done the imports, which saves a second each.

`patches` replaces the standard library's two ways to start a program, so neither the tests nor gleanery
have to know. A fork becomes a child of the process that asks, as if that had started it. This takes Linux.
"""

import atexit
import contextlib
import ctypes
import fcntl
import gc
import os
import pickle
import resource
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from typing import NamedTuple

# These commands start interpreters of their own, so each gets a server of its own.
PARENT_COMMANDS = {"serve", "worker", "demo"}
# An interpreter reads these as it starts, so a fork cannot take other values for them.
_STARTUP_VARIABLES = ("PYTHON", "LC_", "LANG")
_SET_CHILD_SUBREAPER = 36

_fork_exec, _posix_spawn = subprocess._fork_exec, os.posix_spawn
_lock = threading.Lock()  # since being a subreaper is a setting of the whole process
_servers = {}  # by the id of the process that each one serves


class Launch(NamedTuple):
    """A launch holds what a new interpreter would have been started with."""

    arguments: list[str]
    env: dict[str, str]
    cwd: str
    descriptors: list[int]
    new_session: bool
    blocked_signals: set[int]
    limits: dict[int, tuple[int, int]]


def patches():
    """Return the object, the attribute and the replacement for each way to start a program."""
    if sys.platform != "linux":
        return []
    return [(subprocess, "_fork_exec", _popen), (os, "posix_spawn", _spawn)]


def _popen(*given):
    line, _, _, kept, cwd, variables, stdin, _, _, stdout, _, stderr, _, error_pipe, _, new_session = given[
        :16
    ]
    env = os.environ if variables is None else dict(os.fsdecode(one).split("=", 1) for one in variables)
    is_plain = all(option in (None, -1) for option in given[16:22])  # no group, user, umask or preexec_fn
    if not (is_plain and _can_fork(line, env)):
        return _fork_exec(*given)
    files = {place: file for place, file in enumerate([stdin, stdout, stderr]) if file != -1}
    return _fork(line, env, files | {file: file for file in kept if file != error_pipe}, cwd, new_session)


def _spawn(path, line, env, *, file_actions=(), setsid=False, **options):
    if options or not _can_fork(line, env) or any(one[0] != os.POSIX_SPAWN_DUP2 for one in file_actions):
        return _posix_spawn(path, line, env, file_actions=file_actions, setsid=setsid, **options)
    return _fork(line, env, {place: file for _, file, place in file_actions}, new_session=setsid)


def _can_fork(line, env):
    """Say whether this is a command of gleanery's, or an interpreter that gleanery starts."""
    program, *arguments = map(os.fsdecode, line)
    is_ours = arguments[:2] == ["-m", "gleanery"] or arguments[:1] == ["-P"]
    return (
        program == sys.executable
        and is_ours
        and _startup_settings(env) == _STARTUP_SETTINGS
        and (os.getpid() in _servers or os.getpid() == _first_process)
    )


def _startup_settings(env):
    return {k: v for k, v in env.items() if k.startswith(_STARTUP_VARIABLES) and k != "PYTHONPATH"}


_STARTUP_SETTINGS, _first_process = _startup_settings(os.environ), os.getpid()


def _fork(line, env, files, cwd=None, new_session=False):
    """Return the id of a new child that runs the command line. `files` gives each descriptor's source."""
    files = {0: 0, 1: 1, 2: 2} | files
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    folder = os.path.abspath(cwd or ".")  # noqa: PTH100
    limits = {kind: resource.getrlimit(kind) for kind in (resource.RLIMIT_FSIZE, resource.RLIMIT_NOFILE)}
    arguments = [os.fsdecode(word) for word in line[1:]]
    launch = Launch(arguments, dict(env), folder, list(files), new_session, blocked, limits)
    with _lock:
        if os.getpid() not in _servers:
            _servers[os.getpid()], theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:  # the server ends when our end closes
                _fork.server = subprocess.Popen(
                    [sys.executable, __file__], stdin=theirs, stdout=subprocess.DEVNULL
                )
        server, prctl = _servers[os.getpid()], ctypes.CDLL(None).prctl
        prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            socket.send_fds(server, [pickle.dumps(tuple(launch))], list(files.values()))
            return int(server.recv(20))
        finally:
            prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _serve(client):
    """Fork for each request of the client. Only the forks return, each with its launch."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    while True:
        message, files, *_ = socket.recv_fds(client, 1 << 18, 16)
        if not message:
            os._exit(0)
        launch, (reader, writer) = Launch(*pickle.loads(message)), os.pipe()
        if not (middle := os.fork()):
            if os.fork():
                os._exit(0)  # which leaves the fork to the client, as its subreaper
            if launch.new_session:
                os.setsid()
            os.write(writer, b"%d" % os.getpid())
            copies = [fcntl.fcntl(file, fcntl.F_DUPFD, max(launch.descriptors) + 1) for file in files]
            for file in (client.detach(), reader, writer, *files):
                os.close(file)
            for copy, place in zip(copies, launch.descriptors, strict=True):
                os.dup2(copy, place)
                os.close(copy)
            return launch
        for file in (writer, *files):
            os.close(file)
        os.waitpid(middle, 0)
        with contextlib.suppress(OSError):
            client.send(os.read(reader, 20))
        os.close(reader)


def _with_own_server(launch):
    """Give this process a server. Return its own launch here, and theirs in that server's forks."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if os.fork():
        theirs.close()
        _servers[os.getpid()] = ours
        for patch in patches():
            setattr(*patch)
        return launch
    ours.close()
    nothing = os.open(os.devnull, os.O_RDWR)
    for place in launch.descriptors:  # or a reader of the command's output would wait for the server too
        os.dup2(nothing, place)
    os.close(nothing)
    return _serve(theirs)


def _run(launch):
    """Do what an interpreter does with the launch, apart from freeing its objects at the end."""
    os.environ.clear()
    os.environ.update(launch.env)
    os.chdir(launch.cwd)
    for kind, limit in launch.limits.items():
        resource.setrlimit(kind, limit)
    time.tzset()
    tempfile.tempdir = None
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    arguments = launch.arguments
    sys.path[:0] = filter(None, launch.env.get("PYTHONPATH", "").split(os.pathsep))
    if arguments[0] == "-P":
        del arguments[0]
    else:
        sys.path.insert(0, launch.cwd)
    flag, target, *rest = arguments
    sys.argv, status = [flag, *rest], 0
    signal.pthread_sigmask(signal.SIG_SETMASK, launch.blocked_signals)
    try:
        if flag == "-m":
            if target != "gleanery":  # runpy warns of a module that is imported already
                sys.modules.pop(target, None)
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            exec(target, {"__name__": "__main__"})
    except SystemExit as ending:
        if not isinstance(ending.code, int | None):
            raise
        status = ending.code or 0
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    import preload

    preload.everything()
    gc.freeze()  # or a collection would copy every page that the forks share
    _first_process = None
    request = _serve(socket.socket(fileno=os.dup(0)))
    if request.arguments[:2] == ["-m", "gleanery"] and PARENT_COMMANDS.intersection(request.arguments[2:3]):
        request = _with_own_server(request)
    _run(request)
