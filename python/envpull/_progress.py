"""Shows how a package operation goes: a line for each stage, and a live line where one can be."""

from __future__ import annotations

import os
import sys
import time
import warnings
from types import FrameType


def warn(text: str) -> None:
    """Warns on behalf of the nearest caller outside envpull."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "envpull":
        level, frame = level + 1, frame.f_back
    warnings.warn(text, stacklevel=level)


def show(stream: str, text: str) -> None:
    """Writes what an environment printed to `sys.stdout` or `sys.stderr`, as they are now."""
    file = getattr(sys, stream)
    if file is not None:
        encoding = getattr(file, "encoding", None) or "utf-8"
        file.write(text.encode(encoding, "backslashreplace").decode(encoding))
        file.flush()


def read_line() -> str:
    """A line for an environment's debugger. A notebook answers `input`, and has no stdin."""
    try:
        return input() + "\n"
    except EOFError:
        return ""


class Display:
    """The native module calls this for each event, on any thread."""

    def __init__(self) -> None:
        # A notebook shows stderr as if all of it were errors. It obeys `\r`, but is no terminal.
        in_notebook = type(sys.stdout).__module__.startswith(("ipykernel", "google.colab"))
        self._stream = sys.stdout if in_notebook else sys.stderr
        self._is_live = in_notebook or (self._stream is not None and self._stream.isatty())
        self._live_width = 0
        self._next_update = 0.0

    def stage(self, verb: str, subject: str) -> None:
        self.line(f"{verb} {subject}")

    def warning(self, text: str) -> None:
        self.line(f"warning: {text}")

    def detail(self, text: str) -> None:
        self._live(" ".join(text.split()))

    def advance(self, done: int, total: int | None, unit: str) -> None:
        if time.monotonic() < self._next_update and done != total:
            return
        self._next_update = time.monotonic() + 0.1
        counts = [done] if total is None else [done, total]
        if unit == "bytes":
            self._live(" of ".join(f"{count / 2**20:.1f} MiB" for count in counts))
        else:
            self._live(f"{' of '.join(map(str, counts))} {unit}")

    def line(self, text: str) -> None:
        self.clear()
        self._write(f"{text}\n")

    def clear(self) -> None:
        """Takes the live line away."""
        if self._live_width:
            self._write(f"\r{' ' * self._live_width}\r")
        self._live_width, self._next_update = 0, 0.0

    def _live(self, text: str) -> None:
        if not self._is_live:
            return
        text = f"  {text}"[: self._columns() - 1].ljust(self._live_width)
        self._live_width = len(text)
        self._write(f"\r{text}")

    def _columns(self) -> int:
        try:
            return os.get_terminal_size(self._stream.fileno()).columns or 80
        except (OSError, ValueError):
            return 80

    def _write(self, text: str) -> None:
        if self._stream is not None:
            self._stream.write(text)
            self._stream.flush()
