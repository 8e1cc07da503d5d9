"""From Python

CartPole-v1 is stepped from a Python loop, with actions drawn beforehand and resets included. Every
step returns new arrays. The import is timed inside a fresh process, after Gymnasium's, with 100 ids
installed beside the core ones; a ratio of 10 means that it adds 10%.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from harness import Row, beside, call, fresh_home, output, rate, venv

ID = "CartPole-v1"
NUM_ENVS = 4096

IMPORTS = """
import time
start = time.perf_counter()
import gymnasium
middle = time.perf_counter()
import envpull
end = time.perf_counter()
assert sum(id.startswith("bench/") for id in gymnasium.registry) == 100
print(middle - start, end - middle)
"""


def single(library: str) -> float:
    import numpy as np

    env = importlib.import_module(library).make(ID)
    env.reset(seed=0)
    actions = list(np.random.default_rng(0).integers(2, size=1000))

    def play() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return rate(play, len(actions))


def vector(library: str) -> float:
    import numpy as np

    module = importlib.import_module(library)
    envs: Any
    if library == "envpool":
        envs = module.make_gymnasium(ID, num_envs=NUM_ENVS, num_threads=1)
    elif library == "gymnasium":
        envs = module.make_vec(ID, NUM_ENVS, vectorization_mode="vector_entry_point")
    else:
        envs = module.make_vec(ID, NUM_ENVS, num_threads=1)
    envs.reset()
    dtype = np.int32 if library == "envpool" else np.int64
    batches = list(np.random.default_rng(0).integers(2, size=(32, NUM_ENVS), dtype=dtype))

    def play() -> None:
        for actions in batches:
            envs.step(actions)

    return rate(play, len(batches) * NUM_ENVS)


def install_ids() -> None:
    envpull = importlib.import_module("envpull")
    for number in range(100):
        envpull.derive(ID, f"bench/Pole{number}-v0", max_episode_steps=number + 1)


def import_times(python: Path) -> list[float]:
    with fresh_home() as folder:
        call(python, install_ids)
        # Compiling the sources in every run would swell Gymnasium's time, and flatter the ratio.
        cached = {"PYTHONDONTWRITEBYTECODE": ""}
        runs = [output(python, "-c", IMPORTS, env=cached, cwd=folder).split() for _ in range(15)]
    return [median(map(float, column)) for column in zip(*runs)]


def run() -> Iterator[Row]:
    python = venv("python", "gymnasium", envpull=True)
    envpool = venv("envpool", "envpool")
    with fresh_home():
        ours, theirs = beside(
            lambda: call(python, single, "envpull"), lambda: call(python, single, "gymnasium")
        )
        yield Row("One CartPole", ours, "`gymnasium.make`", theirs, target=10)
        ours, numpy, pooled = beside(
            lambda: call(python, vector, "envpull"),
            lambda: call(python, vector, "gymnasium"),
            lambda: call(envpool, vector, "envpool"),
        )
    case = f"CartPole x{NUM_ENVS}, one thread"
    yield Row(case, ours, "Gymnasium's NumPy vector", numpy, target=6)
    yield Row(case, ours, "EnvPool", pooled, target=50)
    theirs, ours = import_times(python)
    yield Row("`import envpull`", ours, "`import gymnasium`", theirs, target=10, unit="s")
