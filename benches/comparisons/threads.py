"""Threads

The same batch may use two threads, and then one. Small batches must lose nothing by it, and their
target of 0.95 allows for noise.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness import Row, bench, beside

CASES = [
    ("CartPole-v1", 65536, 1.6),
    ("Acrobot-v1", 4096, 1.6),
    ("Taxi-v4", 65536, 1.6),
    ("CartPole-v1", 4096, 0.95),
    ("CartPole-v1", 256, 0.95),
    ("CartPole-v1", 8, 0.95),
    ("Acrobot-v1", 512, 0.95),
]


def run() -> Iterator[Row]:
    for env_id, count, target in CASES:
        two, one = beside(*(partial(bench, env_id, count, threads) for threads in (2, 1)))
        yield Row(f"{env_id} x {count}, two threads", two, "one thread", one, target)
