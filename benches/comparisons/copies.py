"""Copies

An environment is copied in mid-episode and the copy dropped, over and over. Gymnasium's figure is
`copy.deepcopy` of what `gymnasium.make` gives. Its copies of HalfCheetah and Breakout are fresh
environments and not exact, and it cannot copy LunarLander, which stands beside a new `make`.
"""

from __future__ import annotations

import copy
import functools
import importlib
import os
from collections.abc import Iterator

from harness import ROOT, Row, beside, binary, call, fresh_home, output, rate, venv

PEERS = ("ale-py", "box2d", "gymnasium[mujoco]", "minigrid", "pygame-ce")
# Our id, Gymnasium's, and the most seconds that a copy of ours may take.
CASES = [
    ("CartPole-v1", "CartPole-v1", 20e-6),
    ("Taxi-v4", "Taxi-v4", 20e-6),
    ("real/MiniGrid-DoorKey-5x5-v0", "minigrid:MiniGrid-DoorKey-5x5-v0", 5e-3),
    ("real/LunarLander-v3", "LunarLander-v3", 5e-3),
    ("real/HalfCheetah-v5", "HalfCheetah-v5", 5e-3),
    ("real/BreakoutNoFrameskip-v4", "ale_py:BreakoutNoFrameskip-v4", 5e-3),
]


def seconds_a_copy(library: str, id: str) -> float:
    make = functools.partial(importlib.import_module(library).make, id)
    env = make()
    env.reset(seed=0)
    env.step(env.action_space.sample())

    def copies() -> None:
        for _ in range(10):
            make() if (library, id) == ("gymnasium", "LunarLander-v3") else copy.deepcopy(env)

    return 1 / rate(copies, 10)


def in_rust(id: str) -> float:
    program = ["cargo", "bench", "--bench=time_make", "--"]
    return float(output(*program, os.environ["ENVPULL_HOME"], id, "copy"))


def run() -> Iterator[Row]:
    python = venv("copies", *PEERS, envpull=True)
    with fresh_home():
        output(binary(), "pull", ROOT / "python/tests/packages/real")
        for id, their_id, limit in CASES:
            ours, theirs = beside(
                functools.partial(call, python, seconds_a_copy, "envpull", id),
                functools.partial(call, python, seconds_a_copy, "gymnasium", their_id),
                rounds=3,
            )
            name = id.removeprefix("real/")
            yield Row(f"{name}, from Python", ours, "Gymnasium", theirs, unit="s", most=limit)
            if name == id:
                yield Row(f"{name}, in Rust", in_rust(id), "Gymnasium", theirs, unit="s", most=1e-6)
