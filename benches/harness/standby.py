"""Work that is slow to set up, kept ready in a process of its own and timed in turns."""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .setup import ROOT, output
from .timing import rate

# Sets up, yields its work and how many items one call handles, and tidies up when it is resumed.
Work = Iterator[tuple[Callable[[], object], int]]
Setup = Callable[..., Work]

_SERVE = f"import sys; sys.path.insert(0, sys.argv[1]); import {__name__} as it; it.serve()"


class Standby:
    """Runs a section's top-level `setup` in another Python, which then waits for its turns."""

    def __init__(self, python: Path, setup: Setup, *arguments: object) -> None:
        call = json.dumps([setup.__module__, setup.__name__, arguments])
        command = [str(python), "-c", _SERVE, str(ROOT / "benches"), call]
        self._name = f"{setup.__name__}{arguments}"
        # Simulators print warnings, and leave logs in their working folder.
        self._folder = tempfile.TemporaryDirectory(prefix="envpull-bench-")
        self._log, pipe = Path(self._folder.name) / "output", subprocess.PIPE
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder.name, stdin=pipe, stdout=pipe, stderr=log, text=True
            )

    def begin(self, duration: float) -> None:
        print(duration, file=self._process.stdin, flush=True)

    def result(self) -> float:
        """Items per second in the turn that was begun."""
        line = self._process.stdout and self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"{self._name} has ended:\n{self._log.read_text()[-4000:]}")
        return float(line)

    def memory(self) -> int:
        """The resident bytes of the largest process that it has started, or else of its own."""
        lines = output("ps", "-A", "-o", "pid=,ppid=,rss=").splitlines()
        processes = [tuple(map(int, line.split())) for line in lines]
        family = [process for process in processes if process[0] == self._process.pid]
        for member in family:
            family.extend([process for process in processes if process[1] == member[0]])
        return 1024 * max(process[2] for process in family[1:] or family)

    def close(self) -> None:
        self._process.communicate()
        self._folder.cleanup()


def turn(processes: Sequence[Standby], duration: float) -> float:
    """Their items per second together, when all work at once."""
    for process in processes:
        process.begin(duration)
    return sum(process.result() for process in processes)


def serve() -> None:
    # Libraries print greetings, which must not pass for results.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    module, name, arguments = json.loads(sys.argv[2])
    for work, items in getattr(importlib.import_module(module), name)(*arguments):
        for duration in sys.stdin:
            print(rate(work, items, float(duration)), file=results, flush=True)
