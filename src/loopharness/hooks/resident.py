"""The resident process: a cache of imports. It keeps one forked worker ready, and ends when idle or out of date."""

import contextlib
import fcntl
import gc
import os
import resource
import select
import signal
import socket
import sys
import time
from pathlib import Path
from typing import NoReturn

from loopharness.support import locations
from loopharness.support.files import private_folder

IDLE_SECONDS = 15 * 60
_CHECK_SECONDS = 5
_USUAL_CALL_SECONDS = 0.05
_CLIENT_EXIT_SECONDS = 0.0005
_TAKEN, _STALE = b"t", b"s"
_INHERITED_LIMITS = (resource.RLIMIT_FSIZE, resource.RLIMIT_CPU, resource.RLIMIT_AS)


def main(socket_path: Path) -> None:
    if any(resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in _INHERITED_LIMITS):
        return  # one caller's `ulimit` must not become every later caller's
    folder = private_folder(socket_path.parent)
    if folder.stat().st_uid != os.getuid():
        return
    folder.chmod(0o700)
    os.chdir(folder)
    if (lock := _claim(socket_path.with_suffix(".lock"), tries=10)) is None:  # an outdated one may be on its way out
        return
    _clear_dead_residents(folder)
    os.ftruncate(lock, 0)
    os.write(lock, b"%d\n" % os.getpid())

    started = time.time_ns()
    from loopharness.hooks import dispatch, worker  # noqa: F401

    dispatch.preload()
    code = _code_files()
    version = _version(code)
    if any(started <= changed <= time.time_ns() for changed in version):
        return  # the code changed while we were loading it
    gc.collect()
    gc.freeze()  # a collection in a worker would otherwise copy every page

    socket_path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(socket_path.name)
        listener.listen(256)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            while _lend_worker(listener, lock, socket_path, code, version):
                pass
        finally:
            socket_path.unlink(missing_ok=True)


def _claim(path: Path, *, tries: int = 1) -> int | None:
    """The locked file's descriptor, or None when another process holds it."""
    for attempt in range(tries):
        time.sleep(0.02 if attempt else 0)
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        with contextlib.suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(lock), path.stat()):  # else it was cleared away while we waited
                return lock
        os.close(lock)
    return None


def _clear_dead_residents(folder: Path) -> None:
    for path in folder.glob("*.lock"):
        if (lock := _claim(path)) is not None:
            path.with_suffix(".sock").unlink(missing_ok=True)
            path.unlink()
            os.close(lock)


def _lend_worker(listener: socket.socket, lock: int, socket_path: Path, code: list[str], version: list[int]) -> bool:
    """Fork a worker and wait until a call takes it. False when it is time to end."""
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        ours.close()
        os.close(lock)
        _stand_by(listener, theirs, code, version)
    theirs.close()
    with ours:
        for _ in range(IDLE_SECONDS // _CHECK_SECONDS):
            if select.select([ours], [], [], _CHECK_SECONDS)[0]:
                if ours.recv(1) != _TAKEN:
                    return False
                # Readying the next worker would slow this one. Wait until it is done, or until another call comes.
                select.select([ours, listener], [], [], _USUAL_CALL_SECONDS)
                return True
            if not socket_path.exists():
                break
    return False


def _stand_by(listener: socket.socket, parent: socket.socket, code: list[str], version: list[int]) -> NoReturn:
    from loopharness.hooks import worker

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if not select.select([listener], [], [], 0)[0]:
            worker.rehearse()
            _version(code)
        if parent not in select.select([listener, parent], [], [])[0]:
            connection, _ = listener.accept()
            listener.close()
            current = _version(code) == version
            parent.send(_TAKEN if current else _STALE)
            if current:
                worker.serve(connection)
                time.sleep(_CLIENT_EXIT_SECONDS)  # the host waits for that, and freeing our memory would delay it
            parent.close()
    finally:
        os._exit(0)


def _code_files() -> list[str]:
    package = str(locations.PACKAGE)
    files = {
        file
        for module in list(sys.modules.values())
        if (file := getattr(module, "__file__", None) or "").startswith(package)
    }
    return [*files, os.path.join(sys.prefix, "pyvenv.cfg")]


def _version(code: list[str]) -> list[int]:
    try:
        return [os.stat(path).st_mtime_ns for path in code]
    except OSError:
        return []


if __name__ == "__main__":
    main(Path(sys.argv[1]))
