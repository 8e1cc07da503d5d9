"""Memory

The figures are the resident memory of `envpull bench` with CartPole-v1, which includes the batches
of actions that it draws beforehand. A ratio of 1 means flat over time, and linear in the number of
environments. Memory per environment leaves out what a single one takes.
"""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Iterator

from harness import Row, bench, binary, output

STEPS = 100_000_000


def watch(count: int, seconds: float) -> tuple[list[int], float]:
    """The bytes resident at eight moments of a run, and the steps from the first to the last."""
    command = [str(binary()), "bench", "CartPole-v1", f"--num-envs={count}", "--json"]
    with subprocess.Popen([*command, f"--seconds={seconds}"], stdout=subprocess.PIPE) as process:
        sizes = []
        for _ in range(8):
            time.sleep(seconds / 10)
            sizes.append(1024 * int(output("ps", "-o", "rss=", "-p", process.pid)))
        report = json.loads(process.communicate()[0])
    return sizes, report["steps_per_second"] * seconds * 0.7


def run() -> Iterator[Row]:
    sizes, steps = watch(4096, max(3, 3 * STEPS / bench("CartPole-v1", 4096)))
    assert steps >= STEPS, f"the run was too short: {steps} steps"
    what = f"4,096 environments, {steps / 1e6:,.0f} million steps later"
    yield Row(what, max(sizes[1:]), "at the start", sizes[0], target=0.99, unit="B")

    base, tenth, million = (max(watch(count, 2)[0]) for count in (1, 100_000, 1_000_000))
    each, each_of_few = (million - base) / 1_000_000, (tenth - base) / 100_000
    yield Row("Each of a million", each, "each of 100,000", each_of_few, target=0.9, unit="B")
