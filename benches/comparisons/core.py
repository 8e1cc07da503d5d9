"""Core environments beside Gymnasium and EnvPool

envpull steps 4,096 environments on one thread, under `envpull bench`. Each peer gets the best of
its forms. For Gymnasium those are a bare environment, SyncVectorEnv, AsyncVectorEnv and, for
CartPole, its NumPy vector environment. For EnvPool they are 256 and 4,096 environments, on one
thread and on all. Actions are drawn beforehand, and a reset counts as a step. EnvPool's Taxi is v3.
"""

from __future__ import annotations

import importlib
import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

from harness import Row, bench, beside, binary, call, output, rate, venv

DURATION = 0.25


def vector_rate(envs: Any, space: Any, count: int) -> float:
    batched = importlib.import_module("gymnasium.vector.utils").batch_space(space, count)
    actions = itertools.cycle([batched.sample() for _ in range(64)])
    envs.reset()
    result = rate(lambda: envs.step(next(actions)), count, DURATION)
    envs.close()
    return result


def bare_rate(env: Any) -> float:
    actions = [env.action_space.sample() for _ in range(200)]

    def play() -> None:
        for action in actions:
            if env.step(action)[2]:
                env.reset()

    env.reset()
    return rate(play, len(actions), DURATION)


def gymnasium_rates(env_id: str) -> dict[str, float]:
    gymnasium = importlib.import_module("gymnasium")
    forms = {"sync": 64, "async": os.cpu_count() or 1}
    if gymnasium.spec(env_id).vector_entry_point:
        forms["vector_entry_point"] = 4096
    rates = {"bare": bare_rate(gymnasium.make(env_id).unwrapped)}
    for mode, count in forms.items():
        envs = gymnasium.make_vec(env_id, count, vectorization_mode=mode)
        rates[mode.partition("_")[0]] = vector_rate(envs, envs.single_action_space, count)
    return rates


def envpool_rates(env_id: str) -> dict[str, float]:
    envpool = importlib.import_module("envpool")
    name, rates = env_id.replace("Taxi-v4", "Taxi-v3"), {}
    for count, threads in itertools.product([256, 4096], {1, os.cpu_count() or 1}):
        envs = envpool.make_gymnasium(name, num_envs=count, num_threads=threads)
        space = envs.spec.gymnasium_action_space
        rates[f"{count} on {threads}"] = vector_rate(envs, space, count)
    return rates


def compare(env_id: str) -> Iterator[Row]:
    python = venv("envpool", "envpool==1.2.5", "gymnasium==1.4.0")
    [ours] = beside(lambda: bench(env_id, 4096), rounds=3)
    for peer, measure in [("Gymnasium", gymnasium_rates), ("EnvPool", envpool_rates)]:
        rates: dict[str, float] = call(python, measure, env_id)
        form = max(rates, key=rates.__getitem__)
        yield Row(env_id, ours, f"{peer}, {form}", rates[form], target=1)


def run() -> Iterator[Row]:
    for spec in json.loads(output(binary(), "list", "--json")):
        # MiniGrid is among the real suites.
        if spec["kind"] == "core" and "MiniGrid" not in spec["id"]:
            yield from compare(spec["id"].removeprefix("envpull/"))
