"""Ends the wait of an environment whose engine has died.

A package that starts a program and then opens a pipe to it waits for ever if the program exits at
once, as one with a window does when there is no display.
"""

import contextlib
import os
import subprocess
import sys
import threading
import time
from types import FrameType
from typing import Any, Callable, Optional, Set, Tuple

from . import imports
from .failures import DISPLAY_HINT, Failure, has_display

PATIENCE_SECONDS = 8


def install(fail: Callable[[Failure], None]) -> None:
    """Watches from the moment that the package first starts a program, and costs nothing before."""
    if not os.path.isdir("/proc/self"):
        return
    start = subprocess.Popen.__init__

    def start_watched(process: Any, *args: Any, **kwargs: Any) -> None:
        if imports.is_own(sys._getframe(1).f_globals.get("__name__")):
            subprocess.Popen.__init__ = start  # type: ignore[method-assign]
            threading.Thread(target=watch, args=(group(), fail), daemon=True).start()
        start(process, *args, **kwargs)

    subprocess.Popen.__init__ = start_watched  # type: ignore[assignment, method-assign]


def group() -> Set[str]:
    """The living processes that are in this one's group, or are its children."""
    found = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as file:
            state, parent, process_group = file.read().rpartition(b")")[2].split()[:3]
            is_ours = int(process_group) == os.getpgrp() or int(parent) == os.getpid()
            if is_ours and state != b"Z":
                found.add(pid)
    return found


def place_in_reset() -> Optional[Tuple[FrameType, int]]:
    """The instruction that the main thread is at, if it is within a reset."""
    top = sys._current_frames()[threading.main_thread().ident or 0]
    frame: Optional[FrameType] = top
    while frame is not None and frame.f_code.co_name != "reset":
        frame = frame.f_back
    return None if frame is None else (top, top.f_lasti)


def watch(before: Set[str], fail: Callable[[Failure], None]) -> None:
    last, seconds = None, 0
    while seconds < PATIENCE_SECONDS:
        used = time.process_time()
        time.sleep(1)
        place, is_idle = place_in_reset(), time.process_time() - used < 0.05
        is_stuck = place is not None and place == last and is_idle and group() <= before
        last, seconds = place, seconds + 1 if is_stuck else 0
    problem = "a program that it started has exited, and reset() still waits for it"
    if has_display():
        fail(Failure("environment", problem))
    else:
        fail(
            Failure(
                "missing-tool", problem + "; there is no display, which it may need", DISPLAY_HINT
            )
        )
    os._exit(1)
