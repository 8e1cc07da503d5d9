"""Notices an environment that keeps state in a file, which no copy or checkpoint would have."""

import builtins
import functools
import io
import os
import struct
import tempfile
from typing import Any, Dict, List, Optional, Set

from . import failures

MAX_PATHS = 10_000
SLOTS = 1 << 20
# A path's hash, and a random mark of the last write to it.
SLOT = struct.Struct("q8s")
# What has been opened for writing since the environments were made.
WRITTEN: Set[Any] = set()
# The first of those that was then read.
REREAD: List[Any] = []


class Overwritten(BaseException):
    """No `Exception`, which a package might take for a missing file and go on."""


class Writers:
    """Who wrote each file last. A copy from before the first reread has its original's files."""

    def __init__(self) -> None:
        # A file of slots that a worker and its copies share.
        self.table: Optional[int] = None
        # The marks of this process's writes; empty where the content is not its own alone.
        self.marks: Dict[str, bytes] = {}

    def share(self) -> int:
        if self.table is None:
            with tempfile.TemporaryFile() as file:
                self.table = os.dup(file.fileno())
            os.ftruncate(self.table, SLOTS * SLOT.size)
        return self.table

    def is_foreign(self, path: str) -> bool:
        if self.table is None:
            return False
        known, mark = SLOT.unpack(os.pread(self.table, SLOT.size, hash(path) % SLOTS * SLOT.size))
        return bool(known == hash(path) and mark != self.marks.get(path))

    def note(self, path: str, is_replaced: bool) -> None:
        is_own, mark = is_replaced or not self.is_foreign(path), b""
        if self.table is not None:
            mark = os.urandom(8)
            os.pwrite(self.table, SLOT.pack(hash(path), mark), hash(path) % SLOTS * SLOT.size)
        self.marks[path] = mark if is_own else b""
        if len(self.marks) > MAX_PATHS:
            del self.marks[next(iter(self.marks))]


WRITERS = Writers()


class Opener:
    """Python's `open`. Like that, it never becomes a method."""

    def __init__(self) -> None:
        self.open = open
        functools.update_wrapper(self, open)

    def __call__(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        opened = self.open(file, mode, *args, **kwargs)
        if isinstance(file, int):
            return opened
        path = os.path.abspath(os.fsdecode(file))
        if "r" in mode or "a+" in mode:
            if path in WRITERS.marks and WRITERS.is_foreign(path):
                opened.close()
                raise Overwritten(os.path.basename(path))
            if path in WRITTEN and not REREAD:
                REREAD.append(path)
        if set(mode) & set("wax+") and not path.startswith(("/dev/", "/proc/")):
            WRITERS.note(path, is_replaced="w" in mode)
            if len(WRITTEN) == MAX_PATHS:
                WRITTEN.pop()
            WRITTEN.add(path)
        return opened


def explain(error: BaseException) -> Optional[failures.Failure]:
    if not isinstance(error, Overwritten):
        return None
    problem = (
        f"it keeps state in the file {error}, which a copy of it, or its original, has changed"
    )
    return failures.Failure("no-copy", problem, "make a new environment in place of each copy")


def install() -> None:
    module: Any = builtins
    module.open = io.open = Opener()
    failures.EXPLAINERS.append(explain)


def begin() -> None:
    """What a constructor has written, such as a model or a cache, stays as it is."""
    WRITTEN.clear()
    REREAD.clear()


def flaw() -> Optional[str]:
    return f"it keeps state in the file {os.path.basename(REREAD[0])}" if REREAD else None
