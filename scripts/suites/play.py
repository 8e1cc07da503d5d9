"""Plays one task, directly or through envpull, and writes a line of JSON for all that it gives.

    PYTHON play.py TASK OUT

TASK is the JSON of a `Request`. A direct run is in the build's own Python, and uses no code of
envpull's. Both ways draw their actions alike, from the spaces that they see.
"""

from __future__ import annotations

import enum
import hashlib
import importlib
import json
import random
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

Moment = dict[str, Any]
RESULTS = ["observation", "reward", "terminated", "truncated", "info"]


class Request(NamedTuple):
    api: str
    # An id of envpull's or, with `module`, what the package itself calls it.
    name: str
    module: str | None
    kwargs: dict[str, Any]
    steps: int


def exact(value: Any) -> Any:
    """JSON that differs if the value does in any type, dtype, shape, key or bit."""
    # NumPy 2 has renamed `bool_`, and a build may have another NumPy than its caller.
    kind = "bool" if isinstance(value, np.bool_) else type(value).__name__
    if isinstance(value, np.ndarray) and value.dtype == object:
        return [kind, value.shape, exact(value.tolist())]
    if isinstance(value, (np.ndarray, np.generic)):
        content = value.tobytes()
        shown = content.hex() if len(content) <= 8 else hashlib.sha256(content).hexdigest()[:16]
        return f"{kind} {value.dtype} {value.shape} {shown}"
    if isinstance(value, enum.Enum):
        return f"{kind}.{value.name}"
    if isinstance(value, Mapping):
        # Gymnasium's episode statistics hold a reading of the clock.
        if {"r", "l", "t"} <= set(value):
            value = {**value, "t": None}
        return [kind, {repr(key): exact(item) for key, item in value.items()}]
    if isinstance(value, (list, tuple)):
        return [kind, [exact(item) for item in value]]
    if value is None or isinstance(value, (bool, int, float, str, bytes)):
        return repr(value)
    raise TypeError(f"a {kind} cannot be compared")


def draw(space: Any, rng: random.Random, mask: Any = None) -> Any:
    """An action. A space's own `sample` depends on the versions of Gymnasium and NumPy."""
    kind = type(space).__name__
    if kind == "Discrete":
        allowed = range(int(space.n)) if mask is None else np.flatnonzero(mask).tolist()
        return int(getattr(space, "start", 0)) + rng.choice(allowed)
    if kind == "Dict":
        return {key: draw(part, rng) for key, part in space.spaces.items()}
    if kind == "Box":
        bounds = zip(*(np.clip(it, -1e3, 1e3).ravel().tolist() for it in (space.low, space.high)))
        numbers = [rng.uniform(low, high) for low, high in bounds]
    elif kind in ("MultiDiscrete", "MultiBinary"):
        counts = np.broadcast_to(getattr(space, "nvec", 2), space.shape)
        numbers = [rng.randrange(count) for count in counts.ravel().tolist()]
    else:
        raise TypeError(f"no action is drawn from a {kind}")
    return np.array(numbers, space.dtype).reshape(space.shape)


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def seeds() -> Iterator[int]:
    """One for each episode. envpull gives a reset's seed to the global generators too."""
    for seed in range(sys.maxsize):
        seed_globals(seed)
        yield seed


def single(env: Any, rng: random.Random) -> Iterator[Moment]:
    for seed in seeds():
        observation, info = env.reset(seed=seed)
        # No action has been given, so an info with one follows from a draw that nobody could seed.
        yield {"observation": observation, "info": list(info) if "action" in info else info}
        is_over = False
        while not is_over:
            action = draw(env.action_space, rng)
            moment = dict(zip(RESULTS, env.step(action)), action=action)
            is_over = moment["terminated"] or moment["truncated"]
            yield moment


def vector(envs: Any, rng: random.Random) -> Iterator[Moment]:
    yield dict(zip(["observation", "info"], envs.reset(seed=next(seeds()))))
    while True:
        action = draw(envs.action_space, rng)
        yield dict(zip(RESULTS, envs.step(action)), action=action)


def parallel(env: Any, rng: random.Random) -> Iterator[Moment]:
    for seed in seeds():
        yield dict(zip(["observation", "info"], env.reset(seed=seed)))
        while env.agents:
            action = {agent: draw(env.action_space(agent), rng) for agent in env.agents}
            yield dict(zip(RESULTS, env.step(action)), action=action)


def turns(env: Any, rng: random.Random) -> Iterator[Moment]:
    for seed in seeds():
        env.reset(seed=seed)
        for agent in env.agent_iter():
            moment: Moment = dict(zip(RESULTS, env.last()), agent=agent, action=None)
            if not (moment["terminated"] or moment["truncated"]):
                moment["action"] = draw(
                    env.action_space(agent), rng, moment["observation"]["action_mask"]
                )
            yield moment
            env.step(moment["action"])


class OldGym:
    """The present API, over that of gym before 0.26. The constructor has been given the seed."""

    def __init__(self, env: Any) -> None:
        self.env, self.action_space, self.close = env, env.action_space, env.close

    def reset(self, seed: int) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(), {}

    def step(self, action: Any) -> tuple[Any, ...]:
        observation, reward, done, info = self.env.step(action)
        return observation, reward, done, False, info


def make_directly(api: str, name: str, module: str, kwargs: dict[str, Any]) -> Any:
    if api in ("parallel", "aec"):
        game = importlib.import_module(f"{module}.{name}")
        seed_globals(0)
        return (game.env if api == "aec" else game.parallel_env)(**kwargs)
    importlib.import_module(module)
    library = importlib.import_module("gym" if api == "gym" else "gymnasium")
    seed_globals(0)
    if api == "gym":
        return OldGym(library.make(name, **kwargs))
    if api == "vector":
        return library.make_vec(name, **kwargs)
    return library.make(name, disable_env_checker=True, **kwargs)


def make_pulled(api: str, id: str, kwargs: dict[str, Any]) -> Any:
    envpull = importlib.import_module("envpull")
    maker = {"parallel": "make_parallel", "aec": "make_aec", "vector": "make_vec"}.get(api, "make")
    seed_globals(0)
    return getattr(envpull, maker)(id, **kwargs)


def main() -> None:
    api, name, module, kwargs, steps = Request(*json.loads(sys.argv[1]))
    env = make_directly(api, name, module, kwargs) if module else make_pulled(api, name, kwargs)
    play = {"parallel": parallel, "aec": turns, "vector": vector}.get(api, single)
    with open(sys.argv[2], "w") as out:
        for moment in play(env, random.Random(0)):
            print(json.dumps({key: exact(value) for key, value in moment.items()}), file=out)
            steps -= "action" in moment
            if steps == 0:
                break
    env.close()


if __name__ == "__main__":
    main()
