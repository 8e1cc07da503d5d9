"""Notices an environment that keeps state in a file, which no copy or checkpoint would have."""

import builtins
import functools
import io
import os
from typing import Any, List, Optional, Set

MAX_PATHS = 10_000
# What has been opened for writing since the environments were made.
WRITTEN: Set[Any] = set()
# The first of those that was then read.
REREAD: List[Any] = []


class Opener:
    """Python's `open`. Like that, it never becomes a method."""

    def __init__(self) -> None:
        self.open = open
        functools.update_wrapper(self, open)

    def __call__(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        opened = self.open(file, mode, *args, **kwargs)
        if not (isinstance(file, int) or REREAD):
            path = os.path.abspath(os.fsdecode(file))
            if path in WRITTEN and ("r" in mode or "a+" in mode):
                REREAD.append(path)
            elif set(mode) & set("wax+") and not path.startswith(("/dev/", "/proc/")):
                if len(WRITTEN) == MAX_PATHS:
                    WRITTEN.pop()
                WRITTEN.add(path)
        return opened


def install() -> None:
    module: Any = builtins
    module.open = io.open = Opener()


def begin() -> None:
    """What a constructor has written, such as a model or a cache, stays as it is."""
    WRITTEN.clear()
    REREAD.clear()


def flaw() -> Optional[str]:
    return f"it keeps state in the file {os.path.basename(REREAD[0])}" if REREAD else None
