"""Gives the nodes of a Ray cluster the environments of the driver's project."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable

from envpull import _native
from envpull.errors import _error

__all__ = ["runtime_env"]

_LOCK = "envpull.lock"


def runtime_env(project: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """The `runtime_env` for `ray.init` with which each node installs a project's lock.

    A worker installs what its node lacks before it runs any task, so nodes that join later are
    served too. The project is `project`, or else the one that envpull uses here.

    - Each node needs envpull, access to the sources, and the tools that they build with. A failure
      ends the worker, and Ray prints envpull's message on the driver.
    - The lock is kept under `~/.cache/envpull/locks`, unless the node has the project at the
      driver's path. A folder source or an editable package works only in that second case.
    - You can add other keys to the dict. Under `ray job submit`, make the call in your script.
    """
    folder = Path(project or _native.project() or ".").resolve()
    folder = folder.parent if folder.name == _LOCK else folder
    try:
        lock = (folder / _LOCK).read_bytes()
    except OSError as cause:
        hint = "run `envpull init` in your project, then pull its environments"
        raise _error("lock", f"could not read {folder / _LOCK}: {cause.strerror}", hint) from None
    return {"worker_process_setup_hook": _installer(str(folder), lock)}


def _installer(project: str, lock: bytes) -> Callable[[], None]:
    # Ray sends this function whole. It must not refer to envpull, whose import reads the lock that
    # the function is about to choose.
    def install_lock() -> None:
        import hashlib
        import subprocess
        import sys

        # Folder sources are relative to the project, so it is used in place if the node shares it.
        path = Path(project, _LOCK)
        if not (os.access(path, os.R_OK) and path.read_bytes() == lock):
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            path = cache / "envpull" / "locks" / hashlib.sha256(lock).hexdigest()[:32] / _LOCK
            path.parent.mkdir(parents=True, exist_ok=True)
            # Workers start together, and none may read half a lock.
            draft = path.with_name(os.urandom(8).hex())
            draft.write_bytes(lock)
            draft.replace(path)
        os.environ["ENVPULL_PROJECT"] = str(path.parent)
        command = [sys.executable, "-m", "envpull", "sync", "--locked", "--quiet"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"envpull could not install the driver's lock:\n{done.stderr}")

    return install_lock
