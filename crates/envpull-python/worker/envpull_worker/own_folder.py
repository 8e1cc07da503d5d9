"""Gives a package that writes among its own files a copy of them, which ends with the worker.

A build is shared and never changes, so each worker finds the package as it was just after its
installation. The probe learns which packages need this.
"""

import contextlib
import errno
import os
import re
import shutil
import sys
import tempfile
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, Dict, Iterator, List, Optional, Set

from . import imports

# The keeper clears this folder without a word, and keeps what lies beside it.
FOLDER = "envpull-package"
# Larger files are linked, unless the probe saw them written.
MAX_COPIED_BYTES = 1 << 20
# What compiled code says, which Python does not see open a file.
DENIAL = re.compile(r"Permission denied|Read-only file|readonly database|unable to open database")
WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# Audit events, and which of their arguments are paths that they change.
CHANGES = {"os.mkdir": [0], "os.remove": [0], "os.rmdir": [0], "os.rename": [0, 1], "os.chmod": [0]}

# The paths in the virtual environment that the probe has refused to change.
DENIED: List[str] = []


def inside(path: Any) -> Optional[str]:
    """A path as the virtual environment names it, if it lies there."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return None
    name = os.path.relpath(os.path.realpath(os.fsdecode(path)), os.path.realpath(sys.prefix))
    return None if name.partition(os.sep)[0] == ".." else name


def guard() -> None:
    """Notes and refuses changes to the build, even if the package hides that or has no sandbox."""

    def audit(event: str, arguments: Any) -> None:
        if event == "open":
            places = [0] if arguments[2] & WRITES else []
        elif event in CHANGES and arguments[-1] in (-1, None):
            places = CHANGES[event]
        else:
            return
        for path in (arguments[at] for at in places):
            name = inside(path)
            if name is not None and not (event == "os.mkdir" and os.path.exists(path)):
                DENIED.append(name)
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(audit)


def wanted_by(error: BaseException) -> List[str]:
    """What must be writable for this error to go away. `.` is the package, in no known file."""
    named = inside(error.filename) if isinstance(error, PermissionError) else None
    return [*DENIED, *filter(None, [named])] or (["."] if DENIAL.search(str(error)) else [])


class Copy:
    """The finder of the modules that have been copied. All else in the copy is a link."""

    def __init__(self, written: List[str]) -> None:
        self.root = os.path.join(tempfile.mkdtemp(dir=self.folder()), "venv")
        self.written = set(written)
        self.paths = [name for name in map(inside, filter(None, sys.path)) if name is not None]
        self.copied: Set[str] = set()
        for path in self.paths:
            below = (name[len(path) + 1 :] for name in written if name.startswith(path + os.sep))
            tops = {name.partition(os.sep)[0] for name in below}
            tops.update(name + ending for name in imports.OWN for ending in ("", ".py"))
            self.copied.update(os.path.join(path, top) for top in tops)
        self.copied.update(name for name in written if name != "." and not self.is_copied(name))
        self.mirror("")
        self.stamps: Dict[str, Any] = {}

    @staticmethod
    def folder() -> str:
        folder = os.path.join(tempfile.gettempdir(), FOLDER)
        os.makedirs(folder, exist_ok=True)
        return folder

    def is_copied(self, name: str) -> bool:
        return any((name + os.sep).startswith(top + os.sep) for top in self.copied)

    def mirror(self, folder: str) -> None:
        os.mkdir(os.path.join(self.root, folder))
        for entry in os.scandir(os.path.join(sys.prefix, folder)):
            name = os.path.join(folder, entry.name)
            copy, is_copied = os.path.join(self.root, name), self.is_copied(name)
            leads_to_copy = any(top.startswith(name + os.sep) for top in self.copied)
            if entry.is_dir(follow_symlinks=False) and (is_copied or leads_to_copy):
                self.mirror(name)
            elif is_copied and entry.is_file() and self.is_worth_copying(name, entry):
                shutil.copy2(entry.path, copy)
                os.chmod(copy, entry.stat().st_mode | 0o200)
            else:
                os.symlink(entry.path, copy)

    def is_worth_copying(self, name: str, entry: Any) -> bool:
        is_needed = name in self.written or name.endswith((".py", ".db", ".sqlite", ".sqlite3"))
        return is_needed or entry.stat().st_size <= MAX_COPIED_BYTES

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        places = (os.path.join(each, name) for each in self.paths if path is None)
        if not any({place, place + ".py"} & self.copied for place in places):
            return None
        return PathFinder.find_spec(name, [os.path.join(self.root, each) for each in self.paths])

    def files(self) -> Iterator[Any]:
        for folder, _, names in os.walk(self.root):
            for path in (os.path.join(folder, name) for name in names):
                if not os.path.islink(path):
                    about = os.stat(path)
                    yield path, (about.st_mtime_ns, about.st_size)


COPIES: List[Copy] = []


def install(written: List[str]) -> None:
    if written and not COPIES:
        COPIES.append(Copy(written))
        finder: Any = COPIES[0]
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)


def installed_name(path: str) -> str:
    """What the virtual environment calls a file of the build or its copy; empty for others."""
    for copy in COPIES:
        if path.startswith(copy.root + os.sep):
            return os.path.relpath(path, copy.root)
    return inside(path) or ""


def settle() -> None:
    """What has been written up to now is settings and caches, which the next worker makes again."""
    for copy in COPIES:
        copy.stamps = dict(copy.files())


def keep_results() -> None:
    """Moves what has been written since to where the keeper saves it for the user."""
    for copy in COPIES:
        with contextlib.suppress(OSError):
            for path, stamp in list(copy.files()):
                if copy.stamps and copy.stamps.get(path) != stamp:
                    name = re.sub(r"^.*?/(site-packages|venv/package)/", "", path)
                    os.renames(path, os.path.join(tempfile.gettempdir(), name.lstrip(os.sep)))
