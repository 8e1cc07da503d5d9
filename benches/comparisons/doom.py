"""Doom through a worker

ppaquette/DoomBasic-v0 plays random actions, with each frame of 480x640x3 handed to the host: under
`envpull bench`, and from Python, where each frame is a new array. Beside it, the same build's
Python constructs the environment and steps it in a loop, with no worker and no copy.
"""

from __future__ import annotations

import importlib
import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

from harness import ROOT, Row, bench, beside, binary, call, fresh_home, output, rate, venv

ID = "ppaquette/DoomBasic-v0"
DURATION = 1


def plain_rate(scratch: str) -> float:
    # The engine writes files where it stands.
    os.chdir(scratch)
    # The package is from 2017, and cannot be imported without the bridge that a worker gives it.
    sys.path.insert(0, str(ROOT / "crates/envpull-python/worker"))
    settings = {"gym": True, "bridged": True, "substituted": ["doom-py"], "modules": []}
    settings.update(writable=[], linked=[])
    importlib.import_module("envpull_worker.registrations").prepare(settings)
    return _rate(importlib.import_module("ppaquette_gym_doom").DoomBasicEnv())


def made_rate() -> float:
    import envpull

    return _rate(envpull.make(ID))


def _rate(env: Any) -> float:
    actions = itertools.cycle([env.action_space.sample() for _ in range(1024)])
    ended = True

    def play() -> None:
        nonlocal ended
        if ended:
            env.reset()
            ended = False
        else:
            ended = any(env.step(next(actions))[2:-1])

    try:
        return rate(play, duration=DURATION)
    finally:
        env.close()


def run() -> Iterator[Row]:
    with fresh_home() as folder:
        output(binary(), "pull", "pypi:ppaquette-gym-doom==0.0.6")
        [python] = folder.glob("home/**/venv/bin/python")
        ours = venv("python", "gymnasium", envpull=True)
        for what, measure in [
            (ID, lambda: bench(ID, 1, seconds=DURATION)),
            (f"{ID}, from Python", lambda: call(ours, made_rate)),
        ]:
            pair = beside(measure, lambda: call(python, plain_rate, str(folder)), rounds=31)
            yield Row(what, pair[0], "plain Python", pair[1], target=0.9)
