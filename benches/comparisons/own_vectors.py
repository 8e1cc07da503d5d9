"""A package's own vector

ale-py's C++ vector plays 16 preprocessed Pongs with random actions: in a worker, asked for with
`vectorization_mode="vector_entry_point"`, and called directly in the same build's Python.
"""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Iterator
from typing import Any

from harness import Row, beside, binary, call, fresh_home, output, rate, venv

COUNT = 16


def direct_rate() -> float:
    import gymnasium

    importlib.import_module("ale_py")
    return _rate(gymnasium.make_vec("ALE/Pong-v5", COUNT))


def pulled_rate() -> float:
    import envpull

    return _rate(envpull.make_vec("ale-py/Pong-v5", COUNT, "vector_entry_point"))


def _rate(envs: Any) -> float:
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = itertools.cycle([envs.action_space.sample() for _ in range(256)])
    try:
        return rate(lambda: envs.step(next(actions)), COUNT, duration=2)
    finally:
        envs.close()


def run() -> Iterator[Row]:
    with fresh_home() as folder:
        output(binary(), "pull", "pypi:ale-py")
        [python] = folder.glob("home/**/venv/bin/python")
        ours = venv("python", "gymnasium", envpull=True)
        pair = beside(lambda: call(ours, pulled_rate), lambda: call(python, direct_rate), rounds=7)
        yield Row(f"Pong x{COUNT}, preprocessed", pair[0], "ale-py's vector", pair[1], target=0.95)
