"""A Python environment in a worker

The environment's step does nothing but return an array that it already has, so the figures are the
cost of the round trip. Both sides have one worker with one environment, and shared memory. envpull
is measured under `envpull bench` and from Python, where every step returns new arrays, as
AsyncVectorEnv's does.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import Row, bench, beside, binary, call, fresh_home, output, rate, venv

PROJECT = """
[project]
name = "idle"
version = "1.0.0"
dependencies = ["gymnasium"]
"""

MODULE = """
import gymnasium
import numpy as np

class Idle(gymnasium.Env):
    def __init__(self, shape, dtype):
        self.observation_space = gymnasium.spaces.Box(0, 1, shape, np.dtype(dtype).type)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.observation = np.ones(shape, dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}

gymnasium.register("bench/Small-v0", "idle:Idle", kwargs={"shape": [4], "dtype": "float32"})
gymnasium.register("bench/Large-v0", "idle:Idle", kwargs={"shape": [480, 640, 3], "dtype": "uint8"})
"""

CASES = [("bench/Small-v0", "4 floats", 4), ("bench/Large-v0", "480x640x3", 1)]


def vector_rate(envs: Any) -> float:
    actions = envs.action_space.sample()

    def play() -> None:
        for _ in range(20):
            envs.step(actions)

    envs.reset(seed=0)
    result = rate(play, 20)
    envs.close()
    return result


def async_rate(env_id: str, package: str) -> float:
    sys.path.insert(0, package)
    importlib.import_module("idle")
    gymnasium = importlib.import_module("gymnasium")
    spec = gymnasium.spec(env_id)
    bare = partial(gymnasium.envs.registration.load_env_creator(spec.entry_point), **spec.kwargs)
    return vector_rate(gymnasium.vector.AsyncVectorEnv([bare]))


def binding_rate(env_id: str) -> float:
    return vector_rate(importlib.import_module("envpull").make_vec(env_id, num_envs=1))


def run() -> Iterator[Row]:
    python = venv("workers", "gymnasium", envpull=True)
    with fresh_home() as folder:
        package = folder / "idle"
        package.mkdir()
        (package / "pyproject.toml").write_text(PROJECT)
        (package / "idle.py").write_text(MODULE)
        output(binary(), "pull", package)
        for env_id, what, target in CASES:
            command, binding, peer = beside(
                partial(bench, env_id, 1),
                partial(call, python, binding_rate, env_id),
                partial(call, python, async_rate, env_id, str(package)),
            )
            yield Row(what, command, "AsyncVectorEnv", peer, target)
            yield Row(f"{what}, from Python", binding, "AsyncVectorEnv", peer, target)
