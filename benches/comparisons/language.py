"""Environments for language agents

The tests' OpenEnv environment, which appends a line to a page, through `envpull.make` and through
OpenEnv's own client and server on loopback. A step's cost is the CPU time of both processes, resets
included, after a warm-up. Memory is the proportional set size of the worker or the server, with 100
sessions open.
"""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import ROOT, Row, beside, binary, call, fresh_home, output, venv

ID, SESSIONS, STEPS, LENGTH = "notebook/notebook-v0", 100, 3000, 20
NOTE = {"text": "a line of text"}
SERVER = f"""
import functools, notebook, sys, uvicorn
sys.path.append(notebook.__path__[0])
from notebook.server.app import Note, Notebook, Page, create_app
Notebook.SUPPORTS_CONCURRENT_SESSIONS = True
factory = functools.partial(Notebook, {LENGTH})
uvicorn.run(create_app(factory, Note, Page, max_concurrent_envs={SESSIONS}), port=0)
"""


def descendants(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return children + [below for child in children for below in descendants(child)]


def cpu_seconds() -> float:
    """Of this process and all below it."""
    threads = (it for pid in descendants(os.getpid()) for it in Path(f"/proc/{pid}/task").iterdir())
    running = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)
    return time.process_time() + running / 1e9


def memory_below() -> float:
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in descendants(os.getpid()))
    return sum(1024 * int(size) for text in texts for size in re.findall(r"\nPss: +(\d+)", text))


def cost(reset: Callable[[], Any], is_over_after_step: Callable[[], bool]) -> float:
    def play(steps: int) -> None:
        for _ in range(steps):
            if is_over_after_step():
                reset()

    reset()
    play(STEPS // 5)
    start = cpu_seconds()
    play(STEPS)
    return (cpu_seconds() - start) / STEPS


def pulled(what: str) -> float:
    import envpull

    if what == "step":
        env = envpull.make(ID, length=LENGTH)
        return cost(env.reset, lambda: env.step(NOTE)[2])
    envs = envpull.make_vec(ID, SESSIONS, num_threads=1, length=LENGTH)
    envs.reset()
    envs.step([NOTE] * SESSIONS)
    return memory_below()


def served(what: str) -> float:
    from openenv.core.generic_client import GenericEnvClient

    command = [sys.executable, "-c", SERVER]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        found = (re.search(r"http://\S+", line) for line in server.stderr or ())
        address = next(filter(None, found))[0]
        for _ in range(1 if what == "step" else SESSIONS):
            client = stack.enter_context(GenericEnvClient(address).sync())
            client.reset()
            client.step(NOTE)
        if what == "step":
            return cost(client.reset, lambda: client.step(NOTE).done)
        return memory_below()


def run() -> Iterator[Row]:
    with fresh_home() as folder:
        output(binary(), "pull", ROOT / "python/tests/packages/notebook")
        # A build keeps no bytecode where Python looks, and the server's is slow to compile.
        os.environ.update(PYTHONPYCACHEPREFIX=str(folder / "bytecode"), no_proxy="127.0.0.1")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        [python] = folder.glob("home/**/venv/bin/python")
        ours, peer = venv("python", "gymnasium", envpull=True), "OpenEnv's client and server"
        pair = beside(lambda: call(ours, pulled, "step"), lambda: call(python, served, "step"))
        yield Row("A step", pair[0], peer, pair[1], target=5, unit="s")
        sizes = call(ours, pulled, "memory"), call(python, served, "memory")
        yield Row(f"{SESSIONS} sessions", sizes[0], "OpenEnv's server", sizes[1], unit="B")
