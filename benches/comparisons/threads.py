"""Threads

The same batch may use two threads, and then one. Small batches must lose nothing by it, and their
target of 0.95 allows for noise. The maze is `examples/maze`, a pulled crate with a very cheap step.
Two virtual CPUs are not always two cores, so the last row shows what two processes that share
nothing gain.
"""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import ROOT, Row, bench, beside, binary, fresh_home, output

LARGE = 65536
CASES = [
    ("CartPole-v1", LARGE, 1.6),
    ("Acrobot-v1", 4096, 1.6),
    ("Taxi-v4", LARGE, 1.6),
    ("example/Maze-v0", 16384, 1.6),
    ("CartPole-v1", 4096, 0.95),
    ("Acrobot-v1", 512, 0.95),
    ("example/Maze-v0", 64, 0.95),
    ("example/Maze-v0", 8, 0.95),
]
# Many short rounds, since the machine's speed changes from one second to the next.
ROUNDS = 21
briefly = partial(bench, seconds=0.15)


def two_processes() -> float:
    with ThreadPoolExecutor() as pool:
        return sum(pool.map(partial(briefly, "CartPole-v1"), [LARGE // 2] * 2))


def run() -> Iterator[Row]:
    with fresh_home():
        output(binary(), "pull", ROOT / "examples/maze")
        for env_id, count, target in CASES:
            measures = (partial(briefly, env_id, count, threads) for threads in (2, 1))
            two, one = beside(*measures, rounds=ROUNDS)
            yield Row(f"{env_id} x {count}, two threads", two, "one thread", one, target)
    two, one = beside(two_processes, partial(briefly, "CartPole-v1", LARGE), rounds=ROUNDS)
    yield Row(f"CartPole-v1 x {LARGE}, two processes", two, "one", one)
