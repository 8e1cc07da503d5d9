"""Ways to take one measurement, and to take ours and a peer's under the same conditions."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .setup import ROOT, binary, output

_CALL = """
import importlib, json, sys
sys.path.insert(0, sys.argv[1])
function = getattr(importlib.import_module(sys.argv[2]), sys.argv[3])
print("\\n" + json.dumps(function(*json.loads(sys.argv[4]))))
"""


def beside(*measures: Callable[[], float], rounds: int = 5) -> list[float]:
    """Each measure's median. They take turns, so a change in the machine's load hits them alike.

    Two measures give the round whose ratio is the median, so both figures had the same load.
    """
    results = [[measure() for measure in measures] for _ in range(rounds)]
    if len(measures) == 2:
        return sorted(results, key=lambda pair: pair[0] / pair[1])[rounds // 2]
    return [statistics.median(column) for column in zip(*results)]


def call(python: Path, function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a section's top-level function in another Python. Arguments and result are JSON."""
    names = [ROOT / "benches", function.__module__, function.__name__]
    return json.loads(output(python, "-c", _CALL, *names, json.dumps(arguments)).splitlines()[-1])


def rate(work: Callable[[], object], items: int = 1, duration: float = 0.5) -> float:
    """Items per second of `work`, which handles `items` a call, after a warm-up.

    The clock is read after each call, so `work` should loop over anything shorter than 10 µs.
    """

    def repeat(limit: float) -> float:
        calls, start = 0, time.perf_counter()
        while True:
            work()
            calls += 1
            elapsed = time.perf_counter() - start
            if elapsed >= limit:
                return calls * items / elapsed

    repeat(duration / 5)
    return repeat(duration)


def seconds(*command: object) -> float:
    """The time that a command takes from start to exit."""
    start = time.perf_counter()
    output(*command)
    return time.perf_counter() - start


def bench_report(
    env_id: str, num_envs: int, threads: int = 1, *flags: str, seconds: float = 0.5
) -> dict[str, float]:
    """What `envpull bench --json` prints."""
    settings = [f"--num-envs={num_envs}", f"--threads={threads}", f"--seconds={seconds}", *flags]
    return dict(json.loads(output(binary(), "bench", env_id, "--json", *settings)))


def bench(env_id: str, num_envs: int, threads: int = 1, *flags: str, seconds: float = 0.5) -> float:
    """Steps per second, as `envpull bench` measures them."""
    return bench_report(env_id, num_envs, threads, *flags, seconds=seconds)["steps_per_second"]
