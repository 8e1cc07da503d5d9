"""Lets the user's own package read from the caller's keyboard, which a debugger needs."""

import io
import os
import stat
import sys
from typing import Any


class Keyboard(io.RawIOBase):
    """Asks the host for each line with one byte. The answer is a `u32` length and the line."""

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self.descriptor = descriptor
        self.answers = open(descriptor, "rb")  # noqa: SIM115
        self.unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.unread:
            os.write(self.descriptor, b"?")
            self.unread = self.answers.read(int.from_bytes(self.answers.read(4), "little"))
        given, self.unread = self.unread[: len(buffer)], self.unread[len(buffer) :]
        buffer[: len(given)] = given
        return len(given)


def skip_breakpoint(*_: object, **__: object) -> None:
    sys.stderr.write("breakpoint() stops only in a folder that you pulled with --editable\n")


def install() -> None:
    if not stat.S_ISSOCK(os.fstat(0).st_mode):
        sys.breakpointhook = skip_breakpoint
        return
    sys.stdin = io.TextIOWrapper(io.BufferedReader(Keyboard(os.dup(0))), encoding="utf-8")
    # A program that the package starts does not know how to ask, and would wait for ever.
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
