"""Plays one id in a build's own Python, through its library's `make` and with no worker.

    VENV/bin/python direct.py NAME SETTINGS OUT

A gym package gets the bridge, without which it would not import. The actions that were drawn go to
OUT.json, and what came of them to OUT.npy. This runs on Python 3.6.
"""

import importlib
import inspect
import json
import os
import random
import sys
from typing import Any, List

import numpy as np

SEED = 7
STEPS = 30
WORKER = os.path.join(
    os.path.dirname(os.path.abspath(__file__)), "../../crates/envpull-python/worker"
)


def numbers(value: Any) -> List[Any]:
    """Every number in a value, as flat arrays in a fixed order."""
    if isinstance(value, dict):
        return [part for key in sorted(value) for part in numbers(value[key])]
    if isinstance(value, (list, tuple)):
        return [part for item in value for part in numbers(item)]
    if isinstance(value, str):
        value = list(value.encode())
    return [np.asarray(value, np.float64).astype(np.float32).ravel()]


def plain(action: Any) -> Any:
    if isinstance(action, dict):
        return {key: plain(part) for key, part in action.items()}
    return (
        [plain(part) for part in action]
        if isinstance(action, (list, tuple))
        else np.asarray(action).tolist()
    )


def make(name: str, settings: Any) -> Any:
    sys.path.insert(0, WORKER)
    registrations = importlib.import_module("envpull_worker.registrations")
    registrations.prepare(settings)
    library = importlib.import_module("gym" if settings["gym"] else "gymnasium")
    for module in settings["modules"]:
        importlib.import_module(module)
    if not registrations.own_specs():
        registrations.run_hooks()
    seed_globals(0)
    return library.make(next(id for id in registrations.own_specs() if id.split("/")[-1] == name))


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def main() -> None:
    name, settings, out = sys.argv[1:]
    env = make(name, json.loads(settings))
    seed_globals(SEED)
    if "seed" in inspect.signature(env.unwrapped.reset).parameters:
        first = env.reset(seed=SEED)
        first = first[0] if isinstance(first, tuple) and isinstance(first[-1], dict) else first
    else:
        env.unwrapped.seed(SEED)
        first = env.reset()
    space = env.action_space
    # Copies, so that drawing actions leaves the environment's own spaces as they were.
    drawn = importlib.import_module("copy").deepcopy(
        list(space) if isinstance(space, list) else [space]
    )
    for number, part in enumerate(drawn):
        part.seed(number)
    actions, seen = [], numbers(first)
    for _ in range(STEPS):
        action = [part.sample() for part in drawn] if isinstance(space, list) else drawn[0].sample()
        observation, reward, *endings, _ = env.step(action)
        actions.append(plain(action))
        seen += numbers([observation, np.sum(reward)])
        if any(np.any(ending) for ending in endings):
            break
    env.close()
    with open(out + ".json", "w") as file:
        json.dump(actions, file)
    np.save(out + ".npy", np.concatenate(seen))
    # Threads that a package left running would keep an orderly exit waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
